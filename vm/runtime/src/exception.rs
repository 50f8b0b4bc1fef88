//! Throwing and catching from Rust.
//!
//! A thrown exception waits in its thread, where the collector sees it, while [`Thrown`] travels up the Rust stack.

use std::fmt::Display;

use midden_classfile::Name;

use crate::exhaustion::fail_to_boot;
use crate::known::throwable;
use crate::{Class, Handle, Loader, Thread, errors, vm};

/// Proof that the current thread has an exception pending.
#[derive(Debug)]
#[must_use]
pub struct Thrown(());

/// The result of anything that may throw a Java exception.
pub type Result<T> = std::result::Result<T, Thrown>;

impl Thread {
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
    pub(crate) fn throw_with(&mut self, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown {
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
        if !vm().spares.are_made() {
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

    /// Throws ArrayIndexOutOfBoundsException.
    #[cold]
    pub fn throw_index(&mut self, index: i32, length: u32) -> Thrown {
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

    /// Takes the pending exception, if there is one.
    #[inline]
    pub fn take_pending(&self) -> Option<Handle> {
        self.check_exception().err().map(|thrown| self.catch(thrown))
    }

    /// Fails if an exception is pending, as one may be when foreign code returns.
    pub fn check_exception(&self) -> Result<()> {
        if self.exception_slot().load().is_some() { Err(Thrown(())) } else { Ok(()) }
    }

    /// Runs `body` as if no exception were pending.
    pub fn with_exception_aside(&mut self, body: impl FnOnce(&mut Self)) {
        let pending = self.take_pending();
        body(self);
        if let Some(exception) = pending {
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
