//! Which monitors a thread holds.
//!
//! Locking records nothing but the owner, so those of a frame are worked out from its code when somebody asks.
//! Those that foreign code enters belong to no frame, and are listed as it enters them.

use super::{Activation, Part, Thread, ThreadState};
use crate::{Global, Handle, Result};

impl Thread {
    /// JNI's `MonitorEnter`.
    pub fn enter_foreign_monitor(&mut self, object: Handle) {
        self.enter_monitor(object);
        self.foreign_monitors.borrow_mut().push(Global::new(self, object));
    }

    /// JNI's `MonitorExit`.
    pub fn exit_foreign_monitor(&mut self, object: Handle) -> Result<()> {
        self.exit_monitor(object)?;
        let mut held = self.foreign_monitors.borrow_mut();
        if let Some(latest) = held.iter().rposition(|it| self.object_in(it.slot()) == Some(object.get(self))) {
            held.remove(latest);
        }
        Ok(())
    }

    /// JNI promises this of a thread that detaches. Otherwise the next thread to get its id would own them.
    pub(super) fn release_foreign_monitors(&mut self) {
        for held in self.foreign_monitors.take() {
            let object = held.handle(self);
            // Bytecode may have left it already.
            if let Err(thrown) = self.exit_monitor(object) {
                self.catch(thrown);
            }
        }
    }
}

impl ThreadState {
    /// The monitors that it owns, each with the depth of the frame that entered it, or `None` if JNI did.
    /// The thread is the asker, or is stopped.
    pub fn held_monitors(&self, asker: &Thread, part: Part) -> Vec<(Handle, Option<usize>)> {
        let mut monitors = self.entered_monitors(asker, part);
        monitors.retain(|(object, _)| self.holds_lock(object.get(asker)));
        monitors
    }

    /// The same, with any that it has given up for `wait`, or is still waiting to enter. Innermost first.
    pub fn entered_monitors(&self, asker: &Thread, part: Part) -> Vec<(Handle, Option<usize>)> {
        let frames = self.activations(part).enumerate();
        let of_frames =
            frames.flat_map(|(depth, frame)| frame.locks(asker).into_iter().map(move |it| (it, Some(depth))));
        let foreign = self.foreign_monitors.borrow();
        of_frames.chain(foreign.iter().map(|held| (held.handle(asker), None))).collect()
    }
}

impl Activation<'_> {
    /// The objects of the synchronized blocks and method that it is in, innermost first.
    pub fn locks(self, asker: &Thread) -> Vec<Handle> {
        let method = self.method();
        let registers = match method.code().zip(self.index()) {
            Some((code, index)) => code.lock_registers(method, index),
            None if !method.is_synchronized() => Vec::new(),
            None if method.is_static() => return vec![method.holder.mirror(asker)],
            None => vec![0],
        };
        registers.into_iter().filter_map(|register| self.reference(asker, register)).collect()
    }
}
