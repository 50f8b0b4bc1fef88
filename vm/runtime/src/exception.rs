//! Throwing and catching from Rust.
//!
//! A thrown exception waits in its thread, where the collector sees it, while [`Thrown`] travels up the Rust stack.

use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use midden_classfile::Name;
use midden_gc::OutOfMemory;
use parking_lot::Mutex;

use crate::known::{KnownClass, throwable};
use crate::{Backtrace, Class, Global, Handle, Loader, Thread, errors, vm};

/// Proof that the current thread has an exception pending.
#[derive(Debug)]
#[must_use]
pub struct Thrown(());

/// The result of anything that may throw a Java exception.
pub type Result<T> = std::result::Result<T, Thrown>;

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

    /// Throws an exception that already exists.
    pub fn throw_object(&self, exception: Handle) -> Thrown {
        self.exception_slot().store(Some(exception.get(self).raw()));
        Thrown(())
    }

    /// Throws a new exception of a boot class, with a message.
    #[cold]
    pub fn throw(&mut self, class: &str, message: impl Display) -> Thrown {
        self.throw_with(class, Some(&message.to_string()), None)
    }

    /// Throws a new exception of a boot class, with no message.
    #[cold]
    pub fn throw_bare(&mut self, class: &str) -> Thrown {
        self.throw_with(class, None, None)
    }

    /// Throws a new exception of a boot class. If that cannot be made, whatever went wrong is thrown instead.
    #[cold]
    pub fn throw_with(&mut self, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown {
        self.scope(|thread| match thread.new_exception(class, message, cause) {
            Ok(exception) => thread.throw_object(exception),
            Err(thrown) => thrown,
        })
    }

    pub(crate) fn new_exception(
        &mut self,
        class: &str,
        message: Option<&str>,
        cause: Option<Handle>,
    ) -> Result<Handle> {
        if vm().spares.last.get().is_none() {
            fail_to_boot(self, format_args!("{}: {}", class.replace('/', "."), message.unwrap_or_default()));
        }
        let class = Loader::boot().resolve(self, Name::of(class))?;
        let exception = match message {
            Some(message) => {
                let message = self.new_string(message)?;
                self.construct(class, "(Ljava/lang/String;)V", &[message.into()])?
            }
            None => self.construct(class, "()V", &[])?,
        };
        if cause.is_some() {
            throwable::CAUSE.set(self, exception, cause);
        }
        Ok(exception)
    }

    /// Throws StackOverflowError. No constructor runs, as there is no stack to run it on.
    #[cold]
    pub(crate) fn throw_stack_overflow(&mut self) -> Thrown {
        let thrown = self.scope(|thread| {
            let error = thread.allocate(STACK_OVERFLOW.get())?;
            Backtrace::record(thread, error)?;
            Ok(thread.throw_object(error))
        });
        thrown.unwrap_or_else(|out_of_memory| out_of_memory)
    }

    #[cold]
    pub(crate) fn throw_index(&mut self, index: i32, length: u32) -> Thrown {
        self.throw(errors::ARRAY_INDEX, format_args!("Index {index} out of bounds for length {length}"))
    }

    #[cold]
    pub(crate) fn throw_divide_by_zero(&mut self) -> Thrown {
        self.throw(errors::ARITHMETIC, "/ by zero")
    }

    #[cold]
    pub(crate) fn throw_failed_cast(&mut self, class: &'static Class, target: &'static Class) -> Thrown {
        let message = class.describe_failed_cast(self, target);
        self.throw(errors::CLASS_CAST, message)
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

    /// The value, or else NullPointerException.
    pub fn non_null<T>(&mut self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.throw_bare(errors::NULL_POINTER))
    }

    /// Takes the pending exception.
    pub fn catch(&self, _proof: Thrown) -> Handle {
        let exception = self.pending_exception().expect("`Thrown` proves that an exception is pending");
        self.exception_slot().store(None);
        exception
    }

    /// Takes the pending exception if it is an instance of the boot class `class`.
    pub fn catch_only(&self, thrown: Thrown, class: &str) -> Result<Handle> {
        let pending = self.pending_exception().map(|exception| exception.class(self));
        match (pending, Loader::boot().find(Name::of(class))) {
            (Some(pending), Some(class)) if pending.is_subtype_of(class) => Ok(self.catch(thrown)),
            _ => Err(thrown),
        }
    }

    /// Fails if an exception is pending, as one may be when foreign code returns.
    pub fn check_exception(&self) -> Result<()> {
        if self.exception_slot().load().is_some() { Err(Thrown(())) } else { Ok(()) }
    }

    /// Runs `body` as if no exception were pending.
    pub(crate) fn with_exception_aside(&mut self, body: impl FnOnce(&mut Self)) {
        let pending = self.check_exception().map_err(|thrown| self.catch(thrown));
        body(self);
        if let Err(exception) = pending {
            self.exception_slot().store(Some(exception.get(self).raw()));
        }
    }

    /// The pending exception, which stays pending.
    pub fn pending_exception(&self) -> Option<Handle> {
        self.object_in(self.exception_slot()).map(crate::Object::handle)
    }

    /// An exception's class and message, read without running Java code.
    pub fn describe_exception(&self, exception: Handle) -> String {
        let class = exception.class(self).java_name();
        match throwable::MESSAGE.get(self, exception) {
            Some(message) => format!("{class}: {}", message.text(self)),
            None => class,
        }
    }
}

fn report_exhaustion(thread: &mut Thread, message: &str) {
    // Until exceptions can be made, there is too little of the VM to report on.
    if vm().spares.last.get().is_some() {
        vm().library.report_out_of_memory(thread, message);
    }
    if vm().options.exits_on_out_of_memory {
        println!("Terminating due to java.lang.OutOfMemoryError: {message}");
        vm().library.exit(thread, 3);
    }
}

/// For a failure so early that no exception can be made to describe it.
fn fail_to_boot(thread: &Thread, cause: impl Display) -> ! {
    println!("Error occurred during initialization of VM\n{cause}");
    vm().library.exit(thread, 1)
}
