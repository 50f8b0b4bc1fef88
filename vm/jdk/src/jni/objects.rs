//! What can be done with any object.

use midden_runtime::known::KnownClass;
use midden_runtime::{Class, Handle};

use super::Status;
use crate::entry::{Peeked, entry};

static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/BaseVirtualThread");

entry! {
    pub(super) fn IsVirtualThread(thread, object: Option<Handle>) -> bool {
        Ok(object.is_some_and(|object| VIRTUAL_THREAD.is_instance(thread, object)))
    }

    pub(super) fn AllocObject(thread, class: &'static Class) -> Handle {
        thread.instantiate(class)
    }

    pub(super) fn GetObjectClass(thread, object: Handle) -> &'static Class {
        Ok(object.class(thread))
    }

    /// As in a cast, null is an instance of every class.
    pub(super) fn IsInstanceOf(thread, object: Option<Handle>, class: &'static Class) -> bool {
        Ok(object.is_none_or(|object| object.class(thread).is_subtype_of(class)))
    }

    /// This is how a weak global reference is tested, which must not keep its object alive.
    pub(super) fn IsSameObject(_thread, one: Peeked, other: Peeked) -> bool {
        Ok(one == other)
    }

    pub(super) fn MonitorEnter(thread, object: Handle) -> Status {
        thread.enter_foreign_monitor(object);
        Ok(Status::OK)
    }

    pub(super) fn MonitorExit(thread, object: Handle) -> Status {
        thread.exit_foreign_monitor(object).map(|()| Status::OK)
    }
}
