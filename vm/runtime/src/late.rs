//! A value that is set once, just after the structure that holds it has its address.

use std::ops::Deref;
use std::sync::OnceLock;

/// Lets a class and its members point at each other. It is set before any other thread can see it.
pub(crate) struct Late<T>(OnceLock<T>);

impl<T> Late<T> {
    pub fn set(&self, value: T) {
        assert!(self.0.set(value).is_ok(), "a late value is set once");
    }

    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }
}

impl<T> Default for Late<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Deref for Late<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get().expect("a late value is set before it is shared")
    }
}
