//! What compiled code asks of the runtime.

use std::sync::atomic::Ordering::SeqCst;

use super::arch::Reply;
use super::deoptimize::deoptimize;
use super::frame::{FrameAnchor, Landing, MachineFrame};
use super::{Action, CompiledFrame};
use crate::{Class, Handle, JavaValue, Method, Result, Thread, ThreadState, errors};

/// Runs a method that compiled code has called, with the arguments in the thread's operands.
///
/// # Safety
/// Only the stub calls it, with its own frame.
pub(super) unsafe extern "C" fn interpret(
    method: &'static Method,
    state: &'static ThreadState,
    stub: *const MachineFrame,
) -> Reply {
    let arguments = &state.linkage.operands[..method.argument_slots().into()];
    let fill = |_: &Thread, registers: *mut u64| {
        for (index, bits) in arguments.iter().enumerate() {
            // SAFETY: `call_with` has made room for the arguments.
            unsafe { registers.add(index).write(bits.get()) };
        }
    };
    // SAFETY: the caller's promise; by VM5 the arguments fit the method.
    unsafe { with_anchor(state, stub, |thread| thread.call_with(method, fill)) }
}

/// Does the action of the call site that the stub returns to.
///
/// # Safety
/// Only the stub calls it, with its own frame.
pub(super) unsafe extern "C" fn serve(state: &'static ThreadState, stub: *const MachineFrame) -> Reply {
    // SAFETY: the caller's promise; and the operands are what the action says.
    unsafe {
        let frame = CompiledFrame::caller_of(stub).expect("only compiled code calls the runtime stub");
        with_anchor(state, stub, |thread| thread.scope(|thread| act(thread, frame)))
    }
}

/// # Safety
/// Only the stub calls it, with the operands that [`Stub::Leaf`](super::Stub::Leaf) describes.
pub(super) unsafe extern "C" fn leaf(state: &'static ThreadState) -> Reply {
    let [function, a, b, c, d, e, f] = std::array::from_fn(|index| state.linkage.operands[index].get());
    // SAFETY: the caller's promise. By the C convention, a function that takes or gives less ignores the registers.
    let function = unsafe { std::mem::transmute::<u64, extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64>(function) };
    Reply { result: function(a, b, c, d, e, f), unwinds: false }
}

/// Runs `body` with the compiled frames under `stub` visible to the stack walker.
///
/// # Safety
/// `state` is the current thread's, and `stub` is the live frame of a stub.
#[inline(always)]
unsafe fn with_anchor(
    state: &'static ThreadState,
    stub: *const MachineFrame,
    body: impl FnOnce(&mut Thread) -> Result<u64>,
) -> Reply {
    let linkage = &state.linkage;
    let anchor = FrameAnchor { stub, records: state.stack.top.get(), previous: linkage.anchor.get() };
    linkage.anchor.set(&raw const anchor);
    // SAFETY: compiled code runs only on a running thread, and whoever entered it gave up its `&mut Thread`.
    let outcome = body(&mut unsafe { Thread::new(state) });
    linkage.anchor.set(anchor.previous);
    if let Ok(result) = outcome {
        return Reply { result, unwinds: false };
    }
    // SAFETY: the caller's promise.
    let landing = unsafe { Landing::under(stub) };
    if let Some(landing) = landing {
        linkage.landing.set(landing);
    }
    Reply { result: 0, unwinds: landing.is_some() }
}

/// # Safety
/// The thread's operands are those of the frame's action.
unsafe fn act(thread: &mut Thread, frame: CompiledFrame) -> Result<u64> {
    let operands = &thread.state().linkage.operands;
    let [first, second] = [0, 1].map(|index| operands[index].get());
    // SAFETY: the actions that use it have a class first, and the frame or an object keeps that alive.
    let class = || unsafe { &*(first as *const Class) };
    let object = |thread: &Thread| -> Handle {
        // SAFETY: the actions that use it have a reference first, and nothing has collected since.
        unsafe { thread.object_from_bits(first) }.expect("compiled code has checked for null").handle()
    };
    let bits = |thread: &Thread, object: Handle| object.to_bits(thread);
    match frame.site.action {
        Action::Invoke | Action::Barrier => unreachable!("neither calls the runtime stub"),
        Action::Enter => {
            // Before the poll, so that a pause which begins in between trips it again.
            thread.linkage.entry_limit.store(thread.stack.machine_limit(), SeqCst);
            thread.poll();
            thread.check_machine_stack().map(|()| 0)
        }
        Action::Poll => {
            thread.poll();
            Ok(0)
        }
        Action::Allocate(class) => {
            // SAFETY: the class's shape was defined with that size.
            if let Some(object) = unsafe { thread.mutator.try_allocate(class.shape(), class.instance_size()) } {
                return Ok(crate::object::reference_bits(Some(object)));
            }
            let object = thread.allocate(class)?;
            thread.mutator.make_fresh(object.get(thread).raw());
            Ok(bits(thread, object))
        }
        Action::AllocateArray => thread.allocate_array_of_class(class(), second as i32).map(|it| bits(thread, it)),
        Action::AllocateMultiArray(class) => {
            let lengths: Vec<i32> = operands[1..][..first as u32 as usize].iter().map(|it| it.get() as i32).collect();
            thread.allocate_multi_array(class, &lengths).map(|array| bits(thread, array))
        }
        Action::EnterMonitor => {
            thread.enter_monitor_from_bytecode(object(thread));
            Ok(0)
        }
        Action::ExitMonitor => thread.exit_monitor(object(thread)).map(|()| 0),
        Action::RegisterFinalizer => thread.register_finalizer(object(thread)).map(|()| 0),
        Action::Select => {
            // SAFETY: the second operand is a method that the frame's class or a method handle keeps alive.
            let resolved = unsafe { &*(second as *const Method) };
            class().select(thread, resolved).map(|selected| std::ptr::from_ref(selected) as u64)
        }
        Action::Rethrow => thread.check_exception().map(|()| 0),
        Action::ThrowNullPointer => {
            thread.note_null_thrown(frame.code);
            Err(thread.throw_bare(errors::NULL_POINTER))
        }
        Action::ThrowIndex => Err(thread.throw_index(first as i32, second as u32)),
        Action::ThrowDivideByZero => Err(thread.throw_divide_by_zero()),
        Action::ThrowCast(target) => Err(thread.throw_failed_cast(object(thread).class(thread), target)),
        Action::ThrowArrayStore => Err(thread.throw(errors::ARRAY_STORE, object(thread).class(thread).java_name())),
        // SAFETY: the caller's promise.
        Action::Deoptimize(ref state) => unsafe { deoptimize(thread, frame, state) },
    }
}
