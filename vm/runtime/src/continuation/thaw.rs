//! Bringing frozen frames back to the carrier's stacks, one at a time.

use super::Mount;
use super::chunk::{self, FrozenFrame, Place, References, Top, copy_image};
use crate::compiled::CompiledCall;
use crate::interpreter::{self, Writes};
use crate::thread::Frame;
use crate::{Handle, Method, Result, Thread};

impl Thread {
    /// Runs the frames from the innermost, which is given `outcome`, until the last has returned or one freezes again.
    pub(super) fn thaw_all(&mut self, mount: &Mount, chunk: Handle, mut outcome: Result<u64>) -> Result<()> {
        while let Some(frame) = mount.frozen().innermost() {
            let method = frame.outermost_method();
            let registers = self.stack.free_registers();
            if !self.stack.has_room(registers, method.register_count()) {
                // Only a continuation that is entered from a nearly full stack comes here. It loses the frame.
                self.pop_frozen(mount, frame, |_| {});
                outcome = Err(self.throw_stack_overflow());
                continue;
            }
            if frame.callers.top.words == 0 {
                // The library asserts that a continuation which ends is empty.
                Top::default().store_in(self, chunk);
            }
            // SAFETY: there is room, and the frame is the innermost. A reference in `outcome` is fresh, since nothing
            // has collected since its callee returned.
            outcome = unsafe {
                match frame.place {
                    Place::Interpreted(_, index) => self.thaw_interpreted(mount, frame, registers, index, outcome),
                    Place::Compiled(call) => self.thaw_compiled(mount, frame, registers, call, outcome),
                }
            };
        }
        outcome.map(drop)
    }

    /// Pops a frame from the chunk. `fill` may take its references, one after another.
    #[inline(always)]
    fn pop_frozen(&self, mount: &Mount, frame: FrozenFrame, fill: impl FnOnce(&mut dyn FnMut() -> u64)) {
        let (references, mut next) = (References::of(self, frame.callers), frame.callers.top.references);
        fill(&mut || {
            next += 1;
            references.take(next - 1)
        });
        // A keeper may stay, since it holds nothing but code, and will probably be frozen in the same place again.
        let has_keeper = matches!(frame.place, Place::Compiled(_));
        for index in next..mount.top.get().references - usize::from(has_keeper) {
            references.take(index);
        }
        mount.top.set(frame.callers.top);
    }

    /// # Safety
    /// The frame is the mount's innermost, the stack has room for it at `registers`, and `outcome` is its callee's.
    unsafe fn thaw_interpreted(
        &mut self,
        mount: &Mount,
        frame: FrozenFrame,
        registers: *mut u64,
        index: u32,
        outcome: Result<u64>,
    ) -> Result<u64> {
        let method = frame.outermost_method();
        // SAFETY: the caller's promise. The image is no larger than the frame, and the rest of the registers are dead.
        unsafe {
            copy_image(frame.callers.word(frame.callers.top.words), registers, frame.size.words);
            self.pop_frozen(mount, frame, |next_reference| {
                chunk::each_reference(method, index, frame.size.words, |it| registers.add(it).write(next_reference()));
            });
            // A native method's frame is there only for stack traces.
            let Some(code) = method.code() else { return outcome };
            registers.add(frame.size.words).write_bytes(0, code.register_count() - frame.size.words);
            let mut pc = code.insns().as_ptr().add(index as usize);
            if let Ok(result) = outcome {
                if code.writes(index) != Writes::Nothing {
                    registers.add((*pc).a().into()).write(result);
                }
                pc = pc.add(1);
            }
            self.stack.push(Frame { method, pc, registers });
            interpreter::resume(self, self.stack.top.get())
        }
    }

    /// Compiled code runs in place of a record, as when the interpreter [hands one over](Thread::hand_over).
    ///
    /// # Safety
    /// As for [`Thread::thaw_interpreted`].
    unsafe fn thaw_compiled(
        &mut self,
        mount: &Mount,
        frame: FrozenFrame,
        registers: *mut u64,
        call: CompiledCall,
        outcome: Result<u64>,
    ) -> Result<u64> {
        if outcome.is_err() && !call.catches() {
            self.pop_frozen(mount, frame, |_| {});
            return outcome;
        }
        // SAFETY: the caller's promise. The image is this call's, and each of its roots is filled in before the code runs.
        // Deoptimisation leaves the record with a `pc`, and perhaps with callees on top.
        unsafe {
            self.stack.push(Frame { method: call.method(), pc: std::ptr::null(), registers });
            let record = self.stack.top.get();
            let (image, words) = (frame.callers.word(frame.callers.top.words), frame.size.words);
            let result = call.resume(self.state(), (image, words), outcome.unwrap_or(0), |stack_pointer| {
                self.pop_frozen(mount, frame, |next_reference| {
                    for &offset in call.roots() {
                        stack_pointer.add(offset.into()).cast::<u32>().write(next_reference() as u32);
                    }
                });
            });
            if (*record).pc.is_null() && self.stack.top.get() == record {
                self.stack.pop();
                return self.check_exception().map(|()| result);
            }
            interpreter::resume(self, record)
        }
    }
}

impl FrozenFrame {
    fn outermost_method(self) -> &'static Method {
        match self.place {
            Place::Interpreted(method, _) => method,
            Place::Compiled(call) => call.method(),
        }
    }
}
