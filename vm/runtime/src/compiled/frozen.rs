//! What a [continuation](crate::continuation) needs of compiled code: to copy a frame, to go on in a copy, and to keep
//! the code in the meantime.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use midden_gc::Slot;
use midden_gc::barrier::ReadStrength;
use parking_lot::Mutex;

use super::cache::Installed;
use super::frame::MachineFrame;
use super::{Action, CompiledCall, CompiledFrame, arch};
use crate::continuation::copy_image;
use crate::known::OBJECT;
use crate::{Class, Global, Handle, Method, Result, Thread, ThreadState, Weak};

/// The objects that stand for a piece of code in the chunks that have a frame of it. The code is freed only when all have
/// died. There is just one, unless the code runs on for long after it has been retired.
#[derive(Default)]
pub(super) struct Keepers {
    /// The slot of the last, or null.
    latest: AtomicPtr<u32>,
    /// Each is held strongly until the code has been retired, so that it need not be made again and again.
    all: Mutex<Vec<(Weak, Option<Global>)>>,
}

impl Keepers {
    /// For retired code: whether a chunk may still have a frame of it.
    pub fn are_alive(&self) -> bool {
        let mut all = self.all.lock();
        for (_, strong) in all.iter_mut() {
            *strong = None;
        }
        all.iter().any(|(weak, _)| !weak.is_cleared())
    }
}

impl CompiledFrame {
    /// The address and the number of the words that are the frame, and the registers that its call has saved.
    pub fn image(self) -> (*const u64, usize) {
        let bytes = self.code.artifact.frame_size as usize + self.saved_bytes();
        ((self.stack_pointer() - self.saved_bytes()) as *const u64, bytes / size_of::<u64>())
    }
}

impl CompiledCall {
    /// An address, whose lowest bit is clear, and an index.
    pub fn to_parts(self) -> (u64, u32) {
        let index = self.code.artifact.sites.element_offset(self.site).expect("the site is the code's");
        (std::ptr::from_ref(self.code) as u64, index as u32)
    }

    /// # Safety
    /// They came from [`CompiledCall::to_parts`], and the code's [keeper](CompiledCall::keeper) is alive.
    pub unsafe fn from_parts(address: u64, index: u32) -> Self {
        // SAFETY: the caller's promise.
        let code = unsafe { &*(address as *const Installed) };
        Self { code, site: &code.artifact.sites[index as usize] }
    }

    /// The method that was compiled.
    pub fn method(self) -> &'static Method {
        self.code.request.method
    }

    pub fn catches(self) -> bool {
        self.site.catches
    }

    /// The classes that must live as long as a frame of the code does (J4).
    pub fn unloadable_classes(self) -> impl Iterator<Item = &'static Class> {
        self.code.artifact.classes.iter().copied().filter(|class| class.is_unloadable())
    }

    /// An object that keeps the code from being freed.
    #[inline]
    pub fn keeper(self, thread: &mut Thread) -> Result<Handle> {
        let keepers = &self.code.keepers;
        let slot = keepers.latest.load(Acquire);
        // SAFETY: it is the slot of a `Weak` that lasts as long as the code, and what is read from it is fresh.
        unsafe {
            if !slot.is_null()
                && let Some(keeper) = thread.mutator.read(ReadStrength::Weak, None, Slot::from_ptr(slot))
            {
                return Ok(thread.object(keeper).handle());
            }
        }
        let keeper = thread.allocate(OBJECT.get())?;
        let (weak, strong) = (Weak::new(thread, keeper), Global::new(thread, keeper));
        keepers.latest.store(weak.slot().as_ptr(), Release);
        keepers.all.lock().push((weak, Some(strong)));
        Ok(keeper)
    }

    /// A method's call saves no register (J1). The only other at which a frame is frozen is to enter a monitor.
    fn saved_bytes(self) -> usize {
        if matches!(self.site.action, Action::Invoke) { 0 } else { arch::SAVED_BYTES + size_of::<MachineFrame>() }
    }

    /// Puts an [image](CompiledFrame::image) on the machine stack, and returns `result` to it. Gives what the frame then
    /// returns. `fill_roots` is given the frame's stack pointer before the code runs.
    ///
    /// # Safety
    /// The image is of a frame at this call, `fill_roots` writes every root, and the rest is as for
    /// [`arch::call_compiled`].
    #[inline]
    pub unsafe fn resume(
        self,
        thread: &ThreadState,
        (image, words): (*const u64, usize),
        result: u64,
        mut fill_roots: impl FnMut(*mut u8),
    ) -> u64 {
        self.code.note_seen();
        let saved = self.saved_bytes();
        // SAFETY: `resume_compiled` gives room for the words. Among the saved registers is the frame pointer, which must
        // point at the frame's new end.
        let mut fill = |place: *mut u64| unsafe {
            copy_image(image, place, words);
            if saved != 0 {
                place.byte_add(arch::SAVED_BYTES).write(place.add(words) as u64);
            }
            fill_roots(place.cast::<u8>().add(saved));
        };
        let code = match saved {
            0 => self.code.start + self.site.return_offset as usize,
            _ => arch::leave_stub as *const () as usize,
        };
        // SAFETY: the caller's promise.
        unsafe { arch::resume_compiled(&mut (&mut fill as _), thread, words * size_of::<u64>(), code, result) }
    }
}
