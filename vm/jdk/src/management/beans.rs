//! The one Java object that stands for each memory pool and each memory manager.
//!
//! Both are numbered as in the heap's registry entry. The areas outside the heap follow the pools, and the
//! manager of each follows the managers.

use std::sync::OnceLock;

use midden_gc::events::{ManagerInfo, PauseRole};
use midden_runtime::known::{KnownClass, KnownMethod};
use midden_runtime::{Global, Handle, Result, Thread, Value, errors, vm};

use crate::settings::settings;

const HELPER: &str = "sun/management/ManagementFactoryHelper";
static NEW_POOL: KnownMethod =
    KnownMethod::new(HELPER, "createMemoryPool", "(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;");
static NEW_MANAGER: KnownMethod =
    KnownMethod::new(HELPER, "createMemoryManager", "(Ljava/lang/String;)Ljava/lang/management/MemoryManagerMXBean;");
static NEW_COLLECTOR: KnownMethod = KnownMethod::new(
    "com/sun/management/internal/GarbageCollectorExtImpl",
    "createGarbageCollector",
    "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;",
);

/// The names of a pool and of its manager.
type Area = (&'static str, &'static str);
const METASPACE: Area = ("Metaspace", "Metaspace Manager");
const CODE_CACHE: Area = ("CodeCache", "CodeCacheManager");

pub(super) static POOLS: Beans = Beans::new("java/lang/management/MemoryPoolMXBean", new_pools);
pub(super) static MANAGERS: Beans = Beans::new("java/lang/management/MemoryManagerMXBean", new_managers);

/// All the beans of one kind, made at the first request.
pub(super) struct Beans {
    interface: KnownClass,
    make: fn(&mut Thread) -> Result<Vec<Global>>,
    made: OnceLock<Vec<Global>>,
}

impl Beans {
    const fn new(interface: &'static str, make: fn(&mut Thread) -> Result<Vec<Global>>) -> Self {
        Self { interface: KnownClass::new(interface), make, made: OnceLock::new() }
    }

    fn all(&self, thread: &mut Thread) -> Result<&[Global]> {
        if let Some(beans) = self.made.get() {
            return Ok(beans);
        }
        // Outside the lock, because it runs Java. The loser of a race drops its beans unseen.
        let beans = (self.make)(thread)?;
        Ok(self.made.get_or_init(|| beans))
    }

    /// The bean with this number.
    pub fn get(&self, thread: &mut Thread, number: usize) -> Result<Handle> {
        Ok(self.all(thread)?[number].handle(thread))
    }

    /// The number of a bean.
    pub fn number_of(&self, thread: &mut Thread, bean: Handle) -> Result<usize> {
        let number = self.all(thread)?.iter().position(|known| known.handle(thread).is_same(thread, bean));
        number.ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "not one of this VM's memory beans"))
    }

    /// An array of the beans whose numbers are `wanted`.
    pub fn array(&self, thread: &mut Thread, wanted: impl Fn(usize) -> bool) -> Result<Handle> {
        let (interface, all) = (self.interface.load(thread)?, self.all(thread)?);
        let numbers: Vec<usize> = (0..all.len()).filter(|&number| wanted(number)).collect();
        thread.new_object_array(interface, numbers, |thread, number| Ok(Some(all[number].handle(thread))))
    }
}

/// Whether it counts only the pauses inside concurrent cycles.
pub(super) fn is_within_cycles(manager: &ManagerInfo) -> bool {
    !manager.pauses.is_empty() && manager.pauses.iter().all(|kind| kind.role() == PauseRole::InCycle)
}

/// Whether a program is shown a manager.
pub(super) fn is_listed(manager: usize) -> bool {
    settings().release.has_bean_within_cycles || !vm().heap.info().managers.get(manager).is_some_and(is_within_cycles)
}

/// Whether a manager manages a pool.
pub(super) fn manages(manager: usize, pool: usize) -> bool {
    let info = vm().heap.info();
    match info.managers.get(manager) {
        Some(collector) => collector.pools.contains(&pool),
        None => pool == info.pools.len() + (manager - info.managers.len()),
    }
}

fn areas_outside_heap() -> &'static [Area] {
    if vm().options.compilation.is_some() { &[METASPACE, CODE_CACHE] } else { &[METASPACE] }
}

fn new_bean(thread: &mut Thread, factory: &KnownMethod, name: &str, arguments: &[Value]) -> Result<Global> {
    let name = thread.new_string(name)?;
    let bean = factory.call(thread, &[&[name.into()], arguments].concat())?.reference();
    thread.non_null(bean).map(|bean| Global::new(thread, bean))
}

fn new_pools(thread: &mut Thread) -> Result<Vec<Global>> {
    let threshold = |is_supported: bool| Value::Long(if is_supported { 0 } else { -1 });
    let heap_pools = vm().heap.info().pools.iter().map(|pool| (pool.name, true, pool.usage_threshold));
    let new_pool = |(name, is_heap, usage_threshold): (&str, bool, bool)| {
        new_bean(thread, &NEW_POOL, name, &[is_heap.into(), threshold(usage_threshold), threshold(is_heap)])
    };
    let other_pools = areas_outside_heap().iter().map(|&(name, _)| (name, false, true));
    heap_pools.chain(other_pools).map(new_pool).collect()
}

fn new_managers(thread: &mut Thread) -> Result<Vec<Global>> {
    let collectors = vm().heap.info().managers.iter();
    let mut beans: Vec<Global> =
        collectors.map(|it| new_bean(thread, &NEW_COLLECTOR, it.name, &[Value::NULL])).collect::<Result<_>>()?;
    for (_, manager) in areas_outside_heap() {
        beans.push(new_bean(thread, &NEW_MANAGER, manager, &[])?);
    }
    Ok(beans)
}
