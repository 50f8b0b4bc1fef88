//! A collector under real threads.

use std::num::NonZeroU32;
use std::thread;

use super::{Rig, flags_from};
use crate::{CollectorInfo, HeapConfig, ObjectRef};

/// Each thread keeps a window of its newest objects in one shared array, and knows each by its hash.
///
/// # Panics
/// If the collector loses one.
pub fn conformance_under_threads(collector: &'static CollectorInfo) {
    const THREADS: usize = 4;
    const WINDOW: usize = 300;
    const OBJECTS: usize = 12_000;
    let label = |thread: usize, count: usize| NonZeroU32::MIN.saturating_add((count * THREADS + thread) as u32);

    for tlab in ['+', '-'] {
        let collects = collector.managers.iter().any(|manager| !manager.pauses.is_empty());
        let max = if collects { "4m" } else { "32m" };
        let flags = format!("-XX:{tlab}UseTLAB -Xms2m -Xmx{max} -XX:+VerifyAfterGC");
        let mut config = HeapConfig::new(flags_from(&flags));
        config.collectors = vec![collector];
        let rig = &Rig::with_config(config).unwrap();
        rig.root(0).store(rig.thread().new_array(THREADS * WINDOW).ok());
        let shared = || -> ObjectRef { rig.root(0).load().unwrap() };

        thread::scope(|scope| {
            for me in 0..THREADS {
                scope.spawn(move || {
                    let thread = rig.thread();
                    for count in 0..OBJECTS {
                        thread.poll();
                        let object = thread.new_bytes(count % 500).unwrap();
                        object.compare_exchange_mark(object.mark(), object.mark().with_hash(label(me, count))).unwrap();
                        let slot = thread.slot(shared(), count % WINDOW * THREADS + me);
                        let evicted = thread.swap(shared(), slot, Some(object));
                        let expected = count.checked_sub(WINDOW).map(|old| (Some(label(me, old)), old as u32 % 500));
                        assert_eq!(evicted.map(|object| (object.mark().hash(), object.length())), expected);
                    }
                });
            }
        });
        rig.verify().unwrap();
        assert_eq!(rig.take_pauses().len() > 3, collects, "{} with {flags}", collector.name);
    }
}
