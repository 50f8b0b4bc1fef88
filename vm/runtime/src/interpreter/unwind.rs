//! Finding the handler of a thrown exception (JVMS 2.10).

use super::code::{Code, Handler};
use crate::thread::Frame;
use crate::{Class, Handle, JavaValue, Result, Thread, Thrown};

/// Pops frames until one has a handler, and leaves that frame at the handler with the exception on its stack.
/// If there is none down to `outermost`, pops that too, and the exception stays pending.
///
/// # Safety
/// The frames from the top to `outermost` are interpreted and have their `pc` saved, or are handed over.
#[cold]
pub(super) unsafe fn unwind(thread: &mut Thread, thrown: Thrown, outermost: *mut Frame) -> Result<()> {
    let stack = &thread.state().stack;
    thread.scope(|thread| {
        let mut exception = thread.catch(thrown);
        loop {
            let top = stack.top.get();
            // SAFETY: the caller's promise.
            unsafe {
                if !(*top).is_handed_over() && enter_handler(thread, top, &mut exception) {
                    // A handler that throws to itself is a loop.
                    thread.poll();
                    return Ok(());
                }
                stack.pop();
            }
            if top == outermost {
                return Err(thread.throw_object(exception));
            }
        }
    })
}

/// Moves the frame to its handler, if it has one.
///
/// # Safety
/// The frame is on top, is interpreted, and has its `pc` saved.
unsafe fn enter_handler(thread: &mut Thread, frame: *mut Frame, exception: &mut Handle) -> bool {
    // SAFETY: the caller's promise; a frame has as many registers as its code says.
    unsafe {
        let Frame { method, pc, registers } = *frame;
        let code = method.code().expect("the frame is interpreted");
        // The operand stack is void, but still in this instruction's reference map, and a callee may have left
        // anything in it.
        let operands = registers.add(code.stack_base.into());
        operands.write_bytes(0, code.register_count() - usize::from(code.stack_base));
        let Some(handler) = find_handler(thread, method.holder, code, code.index_of(pc), exception) else {
            return false;
        };
        handler.note_catch();
        operands.write(exception.to_bits(thread));
        (*frame).pc = code.insns.as_ptr().add(handler.target as usize);
        true
    }
}

/// If a handler's class cannot be resolved, that error takes the exception's place, and the search goes on.
fn find_handler<'c>(
    thread: &mut Thread,
    holder: &'static Class,
    code: &'c Code,
    index: usize,
    exception: &mut Handle,
) -> Option<&'c Handler> {
    for handler in code.handlers_of(index as u32) {
        let caught = if handler.class == 0 { Ok(None) } else { holder.resolve_class(thread, handler.class).map(Some) };
        match caught {
            Ok(Some(class)) if !exception.class(thread).is_subclass_of(class) => {}
            Ok(_) => return Some(handler),
            Err(thrown) => *exception = thread.catch(thrown),
        }
    }
    None
}
