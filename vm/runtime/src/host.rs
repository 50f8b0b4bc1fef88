//! The VM as the heap sees it: threads to stop, and roots to trace from.

use std::sync::Arc;

use midden_gc::lifetimes::AllocationSite;
use midden_gc::{ARRAY_BASE, Mutator, ObjectRef, Root, Runtime, Shape, Usage};

use crate::vm::started_vm;
use crate::{Class, ThreadState, known, vm};

pub(crate) struct Host;

// SAFETY: `Threads::stop` returns only when every other mutator is outside the heap, with its references in the
// slots that `each_root` reports (V1, V2). Registers and handles belong to one thread, so none is reported twice.
unsafe impl Runtime for Host {
    fn stop_mutators(&self) {
        vm().threads.stop();
    }

    fn resume_mutators(&self) {
        known::set_soft_clock(vm().sched.now().as_millis() as i64);
        if vm().heap.has_pending_references() {
            vm().threads.wake_reference_handler();
        }
        vm().tiers.sweep();
        vm().threads.resume();
    }

    fn while_stopped(&self, wait: &mut dyn FnMut()) {
        vm().threads.while_stopped(wait);
    }

    fn each_root(&self, visit: &mut dyn FnMut(Root)) {
        vm().threads.each_stopped(|thread| thread.each_root(visit));
    }

    fn each_mutator(&self, visit: &mut dyn FnMut(&Mutator)) {
        vm().threads.each_stopped(|thread| visit(&thread.mutator));
    }

    fn soft_clock(&self) -> i64 {
        known::soft_clock()
    }

    fn metadata(&self) -> Usage {
        started_vm().map(|vm| vm.metadata_usage()).unwrap_or_default()
    }

    fn describe(&self, shape: Shape) -> String {
        Class::of_shape(shape).java_name()
    }

    fn describe_part(&self, holder: ObjectRef, offset: usize) -> String {
        let class = Class::of_shape(holder.shape());
        if class.is_array() {
            return format!("element {}", (offset - ARRAY_BASE) / size_of::<u32>());
        }
        let declared = class.lineage().flat_map(Class::all_fields).filter(|field| !field.is_static());
        let statics = Class::mirrored_by(holder).into_iter().flat_map(Class::fields).filter(|field| field.is_static());
        match declared.chain(statics).find(|field| field.offset == offset) {
            Some(field) => format!("field {}.{}", field.holder.java_name(), field.name),
            None => format!("offset {offset}"),
        }
    }

    fn store_site(&self) -> u32 {
        ThreadState::current().map_or(0, |thread| vm().store_site(thread.frames()))
    }

    fn describe_site(&self, site: u32) -> String {
        vm().describe_store_site(site)
    }

    fn allocation_site(&self, shape: Shape) -> Arc<AllocationSite> {
        let frames = ThreadState::current().into_iter().flat_map(ThreadState::frames);
        vm().allocation_sites.name(Class::of_shape(shape), frames)
    }

    fn unload(&self, dead: &[Shape]) {
        vm().tiers.forget(dead);
        vm().classes.condemn(dead);
    }
}
