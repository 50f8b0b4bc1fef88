//! Running out of heap, metadata or stack, when there may be no room to make the error that says so.

use std::fmt::Display;
use std::io::{Write, stdout};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use midden_classfile::Name;
use midden_gc::OutOfMemory;
use parking_lot::Mutex;

use crate::known::{KnownClass, thread, throwable};
use crate::{Backtrace, Global, Result, Thread, Thrown, errors, vm};

static OUT_OF_MEMORY: KnownClass = KnownClass::new(errors::OUT_OF_MEMORY);
static STACK_OVERFLOW: KnownClass = KnownClass::new(errors::STACK_OVERFLOW);

/// Errors made at boot, to throw when the heap has no room for a new one.
#[derive(Default)]
pub(crate) struct Spares {
    /// Each has room for a stack trace, and is thrown once.
    with_trace: Mutex<Vec<Global>>,
    /// One for each cause, thrown again and again when those are used up. Until they exist, no exception can be made.
    last: OnceLock<Vec<(OutOfMemory, Global)>>,
    /// Whether some of `with_trace` have been thrown and not replaced.
    is_short: AtomicBool,
}

const SPARES_WITH_TRACE: usize = 4;

impl Spares {
    /// Whether booting has come far enough for exceptions to be made.
    pub fn are_made(&self) -> bool {
        self.last.get().is_some()
    }
}

impl Thread {
    /// Makes the errors that a full heap or stack will need. From here on, exceptions can be thrown.
    pub fn prepare_exceptions(&mut self) -> Result<()> {
        STACK_OVERFLOW.initialized(self)?;
        OUT_OF_MEMORY.initialized(self)?;
        self.stock_spare_errors()?;
        let mut last = Vec::new();
        for &cause in OutOfMemory::OF_ALLOCATION {
            let (error, message) = (self.allocate(OUT_OF_MEMORY.get())?, self.intern(Name::of(cause.message()))?);
            throwable::MESSAGE.set(self, error, Some(message));
            last.push((cause, Global::new(self, error)));
        }
        vm().spares.last.get_or_init(|| last);
        Ok(())
    }

    fn stock_spare_errors(&mut self) -> Result<()> {
        while vm().spares.with_trace.lock().len() < SPARES_WITH_TRACE {
            let error = self.allocate(OUT_OF_MEMORY.get())?;
            Backtrace::reserve(self, error)?;
            vm().spares.with_trace.lock().push(Global::new(self, error));
        }
        Ok(())
    }

    /// Replaces the spare errors that have been thrown, once the program has made room, so that later ones have
    /// traces too.
    #[inline]
    pub(crate) fn restock_spare_errors(&mut self) {
        let has_room = || {
            let usage = vm().heap.usage();
            usage.max.is_none_or(|max| usage.used.get() < max.get() / 2)
        };
        let is_short = &vm().spares.is_short;
        if is_short.load(Relaxed) && self.check_exception().is_ok() && has_room() && is_short.swap(false, Relaxed) {
            self.scope(|thread| thread.stock_spare_errors().unwrap_or_else(|thrown| _ = thread.catch(thrown)));
        }
    }

    /// The library's `finally` that undoes a binding may itself fail now, so it is made to read them from the stack.
    fn forget_scoped_values(&self) {
        if let Some(current) = self.current_thread()
            && thread::SCOPED_VALUE_BINDINGS.find().is_some()
        {
            thread::SCOPED_VALUE_BINDINGS.set(self, current, None);
            self.set_scoped_values(None);
        }
    }

    /// Throws StackOverflowError. No constructor runs, as there is no stack to run it on.
    #[cold]
    pub(crate) fn throw_stack_overflow(&mut self) -> Thrown {
        let thrown = self.scope(|thread| {
            thread.forget_scoped_values();
            let error = thread.allocate(STACK_OVERFLOW.get())?;
            Backtrace::record(thread, error)?;
            Ok(thread.throw_object(error))
        });
        thrown.unwrap_or_else(|out_of_memory| out_of_memory)
    }

    /// Throws OutOfMemoryError for a full heap, without allocating.
    #[cold]
    pub(crate) fn throw_heap_exhausted(&mut self, cause: OutOfMemory) -> Thrown {
        let Some(last) = vm().spares.last.get() else { fail_to_boot(self, "Too small maximum heap") };
        let (_, last) = last.iter().find(|(it, _)| *it == cause).expect("each cause has an error");
        report_exhaustion(self, cause.message());
        let spare = vm().spares.with_trace.lock().pop();
        vm().spares.is_short.store(true, Relaxed);
        self.scope(|thread| {
            thread.forget_scoped_values();
            let error = spare.as_ref().unwrap_or(last).handle(thread);
            if spare.is_some() {
                let message = throwable::MESSAGE.get(thread, last.handle(thread));
                throwable::MESSAGE.set(thread, error, message);
                Backtrace::record_in_reserve(thread, error);
            }
            thread.throw_object(error)
        })
    }

    /// Throws OutOfMemoryError for a limit of the VM's other than a full heap.
    #[cold]
    pub(crate) fn throw_exhausted(&mut self, message: &str) -> Thrown {
        report_exhaustion(self, message);
        self.throw(errors::OUT_OF_MEMORY, message)
    }
}

fn report_exhaustion(thread: &mut Thread, message: &str) {
    // Until exceptions can be made, there is too little of the VM to report on.
    if vm().spares.are_made() {
        vm().library.report_out_of_memory(thread, message);
    }
}

/// For a failure so early that no exception can be made to describe it.
pub(crate) fn fail_to_boot(thread: &Thread, cause: impl Display) -> ! {
    _ = writeln!(stdout(), "Error occurred during initialization of VM\n{cause}");
    vm().library.exit(thread, 1)
}
