//! Side exits: a compiled activation becomes interpreter frames, one for each method that was inlined into it.

use super::remake::remake;
use super::{CompiledFrame, Exit, ExitReason, Position, TierEvent};
use crate::interpreter;
use crate::thread::Frame;
use crate::{Result, Thread};

/// Gives what the compiled code must return.
///
/// Code that the interpreter entered goes back to it, with the new frames in place of the one that it left. So a loop
/// that is entered and left again and again takes no more stack. Otherwise the frames are run here.
///
/// # Safety
/// `frame` is the innermost, `exit` is its call site's, and the thread's operands are as the code left them.
pub(super) unsafe fn take(thread: &mut Thread, frame: CompiledFrame, exit: &Exit) -> Result<u64> {
    let stack = &thread.state().stack;
    let mut positions: Vec<Position> = frame.inlined().collect();
    positions.reverse();
    let returns_to_interpreter = frame.caller().is_none();

    // SAFETY: a stack keeps room for the frames of one exit in reserve, and `exit` has their live registers. The
    // interpreter enters compiled code with the method's own frame on top.
    unsafe {
        let mut registers = stack.free_registers();
        if returns_to_interpreter {
            registers = (*stack.top.get()).registers;
            stack.pop();
        }
        for (&Position { method, index, .. }, live) in positions.iter().zip(&exit.frames) {
            let code = method.code().expect("only interpreted methods are compiled");
            let insn = &code.insns()[index as usize];
            registers.write_bytes(0, code.register_count());
            live.iter().for_each(|&(register, source)| *registers.add(register.into()) = frame.read(thread, source));
            stack.push(Frame { method, pc: insn, registers });
            // If this is a call, its arguments are the next frame's first registers.
            registers = registers.add(insn.b.into());
        }
    }

    if let (ExitReason::WrongGuess, Some(place)) = (exit.reason, positions.last()) {
        place.method.code().into_iter().for_each(|code| code.tier.note_wrong_guess(place.index));
    }
    let outermost = stack.top.get().wrapping_add(positions.len() - 1);
    if !exit.objects.is_empty() || !exit.locks.is_empty() {
        let frames: Vec<_> = (0..positions.len()).map(|depth| outermost.wrapping_sub(depth)).collect();
        // SAFETY: they have just been pushed, each with its `pc`, and nothing above can collect.
        thread.scope(|thread| unsafe { remake(thread, frame, exit, &frames) });
    }
    let event = TierEvent::Exit { id: frame.code.id, resumes_at: frame.code.request.resumes_at };
    thread.with_exception_aside(|thread| thread.warm(frame.code.request.method, event));
    if returns_to_interpreter {
        thread.check_exception().map(|()| 0)
    } else {
        // SAFETY: the frames have just been pushed, each at an instruction of its code.
        unsafe { interpreter::resume(thread, outermost) }
    }
}
