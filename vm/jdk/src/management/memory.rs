//! The figures of memory pools and of collections.

use std::ffi::c_char;

use midden_gc::{Bytes, Usage};
use midden_runtime::known::KnownClass;
use midden_runtime::{Handle, Result, Thread, Value, errors, vm};

use super::beans::{MANAGERS, POOLS, is_listed, manages};
use super::history::{self, Collections, HISTORY};
use crate::entry::{FromForeign, Jobject, entry};

pub(super) static MEMORY_USAGE: KnownClass = KnownClass::new("java/lang/management/MemoryUsage");

/// A `GcInfo` must have an attribute of the collector's own. HotSpot's only one is `GcThreadCount`.
pub(super) const EXTRA_ATTRIBUTES: i32 = 1;

/// `jmmExtAttributeInfo`
#[repr(C)]
pub(super) struct ExtraAttribute {
    name: *const c_char,
    type_letter: u8,
    description: *const c_char,
}

/// `jmmGCStat`. The caller provides the arrays.
#[repr(C)]
pub(super) struct GcStat {
    number: i64,
    start_millis: i64,
    end_millis: i64,
    before: Jobject,
    after: Jobject,
    extras_capacity: i32,
    extras: *mut u64,
    extras_count: i32,
}

entry! {
    /// Those of a manager, or all.
    pub(super) fn GetMemoryPools(thread, manager: Option<Handle>) -> Handle {
        let manager = manager.map(|bean| MANAGERS.number_of(thread, bean)).transpose()?;
        POOLS.array(thread, |pool| manager.is_none_or(|manager| manages(manager, pool)))
    }

    /// Those of a pool, or all.
    pub(super) fn GetMemoryManagers(thread, pool: Option<Handle>) -> Handle {
        let pool = pool.map(|bean| POOLS.number_of(thread, bean)).transpose()?;
        MANAGERS.array(thread, |manager| is_listed(manager) && pool.is_none_or(|pool| manages(manager, pool)))
    }

    pub(super) fn GetMemoryUsage(thread, of_heap: bool) -> Handle {
        let usage = if of_heap { thread.outside_heap(|| vm().heap.usage()) } else { usage_outside_heap() };
        usage_object(thread, usage)
    }

    pub(super) fn GetMemoryPoolUsage(thread, pool: Handle) -> Handle {
        let pool = POOLS.number_of(thread, pool)?;
        let usage = current_usages(thread)[pool];
        usage_object(thread, usage)
    }

    pub(super) fn GetPeakMemoryPoolUsage(thread, pool: Handle) -> Handle {
        let (pool, now) = (POOLS.number_of(thread, pool)?, current_usages(thread));
        HISTORY.lock().raise_peaks(&now);
        let peak = HISTORY.lock().peaks[pool];
        usage_object(thread, peak)
    }

    pub(super) fn GetPoolCollectionUsage(thread, pool: Handle) -> Option<Handle> {
        let pool = POOLS.number_of(thread, pool)?;
        let usage = HISTORY.lock().after_collection.get(pool).copied();
        usage.map(|usage| usage_object(thread, usage)).transpose()
    }

    pub(super) fn GetGCExtAttributeInfo(
        _thread, _collector: Handle, attributes: *mut ExtraAttribute, capacity: i32,
    ) -> i32 {
        let (name, description) = (c"GcThreadCount".as_ptr(), c"Number of GC threads".as_ptr());
        if capacity >= EXTRA_ATTRIBUTES {
            // SAFETY: the caller has room for `capacity` of them.
            unsafe { attributes.write(ExtraAttribute { name, type_letter: b'I', description }) };
        }
        Ok(capacity.min(EXTRA_ATTRIBUTES))
    }

    pub(super) fn GetLastGCStat(thread, collector: Handle, stat: *mut GcStat) -> () {
        // SAFETY: libmanagement_ext passes one on its stack, with its arrays set.
        unsafe { describe_last_collection(thread, collector, &mut *stat) }
    }
}

pub(super) fn current_usages(thread: &mut Thread) -> Vec<Usage> {
    history::usages(&thread.outside_heap(|| vm().heap.pools()), vm().metadata_usage(), history::code_usage())
}

fn usage_outside_heap() -> Usage {
    let metadata = vm().metadata_usage();
    let Some(code) = history::code_usage() else { return metadata };
    Usage {
        initial: metadata.initial + code.initial,
        used: metadata.used + code.used,
        committed: metadata.committed + code.committed,
        max: metadata.max.zip(code.max).map(|(metadata, code)| Bytes::new(metadata.get().saturating_add(code.get()))),
    }
}

pub(super) fn usage_object(thread: &mut Thread, usage: Usage) -> Result<Handle> {
    let class = MEMORY_USAGE.load(thread)?;
    thread.construct(class, "(JJJJ)V", &valid_figures(usage).map(Value::Long))
}

/// The library insists that `used <= committed <= max`. Figures that are read while threads allocate need not agree,
/// and a space may hold more than a limit that has just been lowered.
fn valid_figures(usage: Usage) -> [i64; 4] {
    let long = |bytes: Bytes| i64::try_from(bytes.get()).unwrap_or(i64::MAX);
    let committed = usage.committed.max(usage.used);
    [long(usage.initial), long(usage.used), long(committed), usage.max.map_or(-1, |max| long(max.max(committed)))]
}

pub(super) fn reset_peak(thread: &mut Thread, pool: Handle) -> Result<()> {
    let pool = POOLS.number_of(thread, pool)?;
    let now = current_usages(thread)[pool];
    HISTORY.lock().peaks[pool] = now;
    Ok(())
}

/// Reads from the history of the collector that a bean stands for.
pub(super) fn collections<T>(thread: &mut Thread, bean: Option<Handle>, read: fn(&Collections) -> T) -> Result<T> {
    let bean = thread.non_null(bean)?;
    let number = MANAGERS.number_of(thread, bean)?;
    // Another thread may have collected, and not yet have reported it.
    vm().heap.deliver_events();
    let found = HISTORY.lock().collectors.get(number).map(read);
    found.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "not a garbage collector"))
}

/// # Safety
/// `before` and `after` are valid references to arrays with an element for each pool; `extras` has its capacity.
unsafe fn describe_last_collection(thread: &mut Thread, collector: Handle, stat: &mut GcStat) -> Result<()> {
    // Zero tells the caller to look no further, also if this throws.
    stat.number = 0;
    let Some(last) = collections(thread, Some(collector), |it| it.last.clone())? else { return Ok(()) };
    for (array, usages) in [(stat.before, last.before), (stat.after, last.after)] {
        // SAFETY: the caller's promise.
        let array = unsafe { Handle::from_foreign(thread, array) }?;
        for (pool, usage) in usages.into_iter().enumerate() {
            let usage = usage_object(thread, usage)?;
            array.set_element(thread, pool, Some(usage));
        }
    }
    stat.extras_count = stat.extras_capacity.min(EXTRA_ATTRIBUTES);
    if stat.extras_count > 0 {
        // SAFETY: the caller's promise.
        unsafe { stat.extras.write(last.threads as u64) };
    }
    (stat.start_millis, stat.end_millis) = (last.start.as_millis() as i64, last.end.as_millis() as i64);
    stat.number = last.number as i64;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_usage_becomes_one_that_the_library_accepts() {
        let figures = |used, committed, max: Option<usize>| {
            let [initial, used, committed] = [1, used, committed].map(Bytes::new);
            valid_figures(Usage { initial, used, committed, max: max.map(Bytes::new) })
        };
        assert_eq!(figures(2, 3, Some(4)), [1, 2, 3, 4]);
        assert_eq!(figures(2, 5, Some(4)), [1, 2, 5, 5]);
        assert_eq!(figures(6, 3, Some(4)), [1, 6, 6, 6]);
        assert_eq!(figures(6, 3, None), [1, 6, 6, -1]);
        assert_eq!(figures(2, 3, Some(usize::MAX - 7)), [1, 2, 3, i64::MAX]);
    }
}
