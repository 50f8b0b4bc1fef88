//! The stack trace inside a `Throwable`.
//!
//! Its `backtrace` field is an `Object[]`. The first element is a `long[]` with a method and a bytecode index for each
//! frame. The others are the `Class` objects of those methods that could be unloaded, which keeps them alive (VM3).

use midden_classfile::BasicType;

use crate::known::{OBJECT, throwable};
use crate::{Class, Handle, Method, Result, StackFrame, Thread, vm};

/// Records and reads stack traces.
pub struct Backtrace;

/// The frames, and the unloadable classes, that a trace made without allocating can mention; it ends before any more.
const RESERVED_FRAMES: usize = 1024;
const RESERVED_CLASSES: usize = 64;
const USUAL_FRAMES: usize = 128;
/// A user-space address fits below this bit, and a bytecode index above it.
const BCI_SHIFT: u32 = 48;
/// Set in the first entry if hidden frames above it were left out. A method's address is even.
const UNDER_HIDDEN: u64 = 1;

impl Backtrace {
    /// Stores the current stack in `throwable`, without the frames that are busy making it.
    pub fn record(thread: &mut Thread, throwable: Handle) -> Result<()> {
        let class = throwable.class(thread);
        let is_own =
            |frame: &StackFrame, name: &str| frame.method.name == name && class.is_subtype_of(frame.method.holder);
        let frames =
            thread.frames().skip_while(|it| is_own(it, "fillInStackTrace")).skip_while(|it| is_own(it, "<init>"));
        let (entries, classes) = encode(frames, vm().options.max_trace_depth, usize::MAX);
        Self::allocate(thread, throwable, entries.len(), classes.len())?;
        Self::fill(thread, throwable, &entries, &classes);
        Ok(())
    }

    /// Gives `throwable` room for a trace that will be recorded when the heap is full.
    pub(crate) fn reserve(thread: &mut Thread, throwable: Handle) -> Result<()> {
        Self::allocate(thread, throwable, RESERVED_FRAMES, RESERVED_CLASSES)
    }

    pub(crate) fn record_in_reserve(thread: &Thread, throwable: Handle) {
        let max_frames = vm().options.max_trace_depth.min(RESERVED_FRAMES);
        let (entries, classes) = encode(thread.frames(), max_frames, RESERVED_CLASSES);
        Self::fill(thread, throwable, &entries, &classes);
    }

    /// The frames recorded in `throwable`, innermost first. They are valid while it lives.
    pub fn frames(thread: &Thread, throwable: Handle) -> Vec<StackFrame> {
        Self::decode(thread, throwable::BACKTRACE.get(thread, throwable), throwable::DEPTH.get(thread, throwable))
    }

    /// The same, from the throwable's two fields.
    pub fn decode(thread: &Thread, backtrace: Option<Handle>, depth: i32) -> Vec<StackFrame> {
        let entries = backtrace.and_then(|trace| trace.get(thread).element(0));
        let mut entries: Vec<i64> = entries.map(|entries| entries.to_vec()).unwrap_or_default();
        entries.truncate(depth as usize);
        let decode = |entry: u64| StackFrame {
            // SAFETY: `encode` stored a method's address, and the trace keeps that method's class alive.
            method: unsafe { &*((entry & ((1 << BCI_SHIFT) - 1) & !UNDER_HIDDEN) as *const Method) },
            bci: (entry >> BCI_SHIFT) as u16,
        };
        entries.into_iter().map(|entry| decode(entry as u64)).collect()
    }

    /// The frame that `throwable` was made in, unless that is a hidden one.
    pub fn origin(thread: &Thread, throwable: Handle) -> Option<StackFrame> {
        let frame = Self::frames(thread, throwable).into_iter().next()?;
        let mut first = [0i64];
        throwable::BACKTRACE.get(thread, throwable)?.get(thread).element(0)?.read_values(0, &mut first);
        (first[0] as u64 & UNDER_HIDDEN == 0).then_some(frame)
    }

    fn allocate(thread: &mut Thread, throwable: Handle, depth: usize, classes: usize) -> Result<()> {
        let entries = thread.allocate_array(Class::primitive(BasicType::Long), depth as i32)?;
        let trace = thread.allocate_array(OBJECT.get(), 1 + classes as i32)?;
        trace.set_element(thread, 0, Some(entries));
        throwable::DEPTH.set(thread, throwable, 0);
        throwable::BACKTRACE.set(thread, throwable, Some(trace));
        Ok(())
    }

    fn fill(thread: &Thread, throwable: Handle, entries: &[i64], classes: &[&'static Class]) {
        let trace = throwable::BACKTRACE.get(thread, throwable).expect("the trace was allocated").get(thread);
        for (index, class) in classes.iter().enumerate() {
            trace.set_element(1 + index, Some(class.mirror_object(thread)));
        }
        trace.element(0).expect("the trace was allocated").write_values(0, entries);
        throwable::DEPTH.set(thread, throwable, entries.len() as i32);
    }
}

/// The entries for the visible frames, and the unloadable classes among them.
fn encode(
    frames: impl Iterator<Item = StackFrame>,
    max_frames: usize,
    max_classes: usize,
) -> (Vec<i64>, Vec<&'static Class>) {
    let (mut entries, mut classes) = (Vec::with_capacity(USUAL_FRAMES), Vec::new());
    for (depth, frame) in frames.enumerate().filter(|(_, frame)| !frame.method.is_hidden()).take(max_frames) {
        let holder = frame.method.holder;
        if holder.is_unloadable() && !classes.contains(&holder) {
            if classes.len() == max_classes {
                break;
            }
            classes.push(holder);
        }
        let mark = if entries.is_empty() && depth > 0 { UNDER_HIDDEN } else { 0 };
        entries.push((std::ptr::from_ref(frame.method) as u64 | mark | u64::from(frame.bci) << BCI_SHIFT) as i64);
    }
    (entries, classes)
}
