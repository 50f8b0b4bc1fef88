//! How error messages speak of classes, in HotSpot's words.

use crate::{Class, Thread};

impl Class {
    /// `class`, `abstract class` or `interface`.
    pub(crate) fn describe_kind(&self) -> &'static str {
        match (self.is_interface(), self.is_instantiable() || self.is_array()) {
            (true, _) => "interface",
            (false, true) => "class",
            (false, false) => "abstract class",
        }
    }

    fn describe_home(&self, thread: &Thread) -> String {
        let module = match self.named_module() {
            None => "unnamed module".to_owned(),
            Some(module) => {
                let is_of_jdk = module.location.as_ref().is_some_and(|it| it.starts_with("jrt:"));
                match &module.version {
                    Some(version) if !is_of_jdk => format!("module {}@{version}", module.name),
                    _ => format!("module {}", module.name),
                }
            }
        };
        format!("{module} of loader {}", self.loader.describe(thread))
    }

    /// `java.lang.String is in module java.base of loader 'bootstrap'`
    fn describe_place(&self, thread: &Thread) -> String {
        format!("{} is in {}", self.java_name(), self.describe_home(thread))
    }

    /// The same, with the parent of a loader that is not built in.
    pub(super) fn describe_origin(&self, thread: &Thread) -> String {
        let place = self.describe_place(thread);
        if self.loader.is_permanent() {
            return place;
        }
        format!("{place}, parent loader {}", self.loader.parent(thread).describe(thread))
    }

    /// Where two classes are, as HotSpot's messages put it.
    pub(crate) fn describe_places(&self, thread: &Thread, other: &Self) -> String {
        match self.describe_home(thread) {
            home if home == other.describe_home(thread) => {
                format!("{} and {} are in {home}", self.java_name(), other.java_name())
            }
            _ => format!("{}; {}", self.describe_place(thread), other.describe_place(thread)),
        }
    }

    /// The message of the ClassCastException for a cast from this class to `target`.
    pub(crate) fn describe_failed_cast(&self, thread: &Thread, target: &Self) -> String {
        let places = self.describe_places(thread, target);
        format!("class {} cannot be cast to class {} ({places})", self.java_name(), target.java_name())
    }
}
