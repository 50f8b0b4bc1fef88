//! `StackWalker`. The VM hands the library a first batch of frames and calls it back; during that call the library
//! asks for more. The frames being walked lie under the call, so they stay as they are and keep their classes alive.
//! A walk reads only as far down as it is asked to, so the top frame costs the same at any depth.

use std::cell::RefCell;

use midden_runtime::known::{KnownMethod, member_name};
use midden_runtime::{Class, Handle, Result, StackFrame, Thread, Value, errors, known_fields};

use super::reflect::{IS_CONSTRUCTOR, IS_METHOD, METHOD_FLAGS};
use super::{trace, unsupported};
use crate::entry::{Jobject, exports};

// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const GET_CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN_FRAMES: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";

static DO_STACK_WALK: KnownMethod = KnownMethod::new(WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");

known_fields! {
    mod frame_info = "java/lang/StackFrameInfo" {
        MEMBER_NAME: Option<Handle> = "memberName";
        BCI: i32 = "bci";
    }
}

thread_local! {
    /// The frames that each open walk has yet to give. Walks nest, and a walk's *anchor* is its place here, from 1.
    static WALKS: RefCell<Vec<Box<dyn Iterator<Item = StackFrame>>>> = const { RefCell::new(Vec::new()) };
}

/// A request for up to `count` frames, to go into `buffer` from `start`.
#[derive(Clone, Copy)]
struct Batch {
    mode: i64,
    count: i32,
    start: i32,
    buffer: Handle,
}

exports! {
    fn JVM_CallStackWalk(
        thread, walker: Handle, mode: i64, skip: i32, count: i32, start: i32, buffer: Handle,
    ) -> Option<Handle> {
        walk(thread, walker, skip, Batch { mode, count, start, buffer })
    }

    fn JVM_MoreStackWalk(
        thread, _walker: Jobject, mode: i64, anchor: i64, count: i32, start: i32, buffer: Handle,
    ) -> i32 {
        fill(thread, anchor, Batch { mode, count, start, buffer })
    }

    fn JVM_InitStackTraceElement(thread, element: Handle, info: Handle) -> () {
        let frame = frame_of(thread, info);
        let frame = thread.non_null(frame)?;
        trace::describe(thread, element, frame)
    }
}

fn walk(thread: &mut Thread, walker: Handle, skip: i32, first: Batch) -> Result<Option<Handle>> {
    if first.mode & LIVE_FRAMES != 0 {
        return Err(unsupported(thread, "JVM_CallStackWalk", "reading the locals of a frame"));
    }
    let shows_hidden = first.mode & (SHOW_HIDDEN_FRAMES | GET_CALLER_CLASS) == SHOW_HIDDEN_FRAMES;
    let frames = thread.state().frames().skip_while(|frame| is_walker(frame.method.holder)).skip(skip as usize);
    let frames = frames.filter(move |frame| shows_hidden || !frame.method.is_hidden());
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(Box::new(frames));
        walks.len() as i64
    });
    let result = fill(thread, anchor, first).and_then(|end| {
        let arguments = [walker.into(), anchor.into(), skip.into(), first.count.into(), first.start.into(), end.into()];
        DO_STACK_WALK.call(thread, &arguments)
    });
    WALKS.with_borrow_mut(Vec::pop);
    result.map(Value::reference)
}

fn is_walker(class: &'static Class) -> bool {
    class.name == "java/lang/StackWalker" || class.lineage().take(2).any(|class| class.name == WALKER)
}

/// Gives the next frames of a walk, and returns the index after the last.
fn fill(thread: &mut Thread, anchor: i64, Batch { mode, count, start, buffer }: Batch) -> Result<i32> {
    if start < 0 || count < 0 || start as usize + count as usize > buffer.length(thread) {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "not enough space in buffers"));
    }
    let frames: Option<Vec<StackFrame>> = WALKS.with_borrow_mut(|walks| {
        walks.get_mut((anchor as usize).wrapping_sub(1)).map(|rest| rest.take(count as usize).collect())
    });
    let frames = frames.ok_or_else(|| thread.throw(errors::INTERNAL, "doStackWalk: corrupted buffers"))?;
    let first = frames.first().map(|frame| frame.method);
    if let Some(method) = first.filter(|method| mode & GET_CALLER_CLASS != 0 && method.is_caller_sensitive()) {
        let message = format!("StackWalker::getCallerClass called from @CallerSensitive {method} method");
        return Err(thread.throw(errors::UNSUPPORTED_OPERATION, message));
    }
    for (index, &frame) in (start as usize..).zip(&frames) {
        thread.scope(|thread| {
            if mode & CLASSES_ONLY != 0 {
                buffer.set_element(thread, index, Some(frame.method.holder.mirror(thread)));
                return Ok(());
            }
            let info = thread.non_null(buffer.element(thread, index))?;
            set_frame(thread, info, frame)
        })?;
    }
    Ok(start + frames.len() as i32)
}

/// Describes `frame` in a `StackFrameInfo`. Its `MemberName` is never invoked, so it is left unresolved: it has the
/// method's name, its descriptor, and its place in its class.
fn set_frame(thread: &mut Thread, info: Handle, StackFrame { method, bci }: StackFrame) -> Result<()> {
    let member = thread.non_null(frame_info::MEMBER_NAME.get(thread, info))?;
    let (name, descriptor) = (thread.intern(method.name)?, thread.intern(method.descriptor.text())?);
    let kind = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    member_name::CLASS.set(thread, member, Some(method.holder.mirror(thread)));
    member_name::NAME.set(thread, member, Some(name));
    member_name::TYPE.set(thread, member, Some(descriptor));
    member_name::FLAGS.set(thread, member, kind | i32::from(method.flags & METHOD_FLAGS));
    member_name::VM_INDEX.set(thread, member, method.index.into());
    frame_info::BCI.set(thread, info, bci.into());
    Ok(())
}

fn frame_of(thread: &Thread, info: Handle) -> Option<StackFrame> {
    let member = frame_info::MEMBER_NAME.get(thread, info)?;
    let holder = Class::from_mirror(thread, member_name::CLASS.get(thread, member)?);
    let method = holder.methods().get(member_name::VM_INDEX.get(thread, member) as usize)?;
    Some(StackFrame { method, bci: frame_info::BCI.get(thread, info) as u16 })
}
