//! Whether a collector leaves pinned objects where they are.

use super::{Rig, Turns, ensure};
use crate::{CollectorInfo, OutOfMemory};

/// So many objects live on, scattered among garbage, so that a collector wants to move them.
const KEPT: usize = 256;
const PINNED_ONE_IN: usize = 16;
const GARBAGE_BYTES: usize = 30_000;
/// Enough to go through the heap several times.
const ROUNDS: usize = 3000;
/// A collector need never be idle.
const MOST_STEPS: usize = 1000;

/// Pins objects while a collector with [brief pauses](crate::collector::Concurrent::has_brief_pauses) takes its steps.
/// Any other passes at once, since the heap holds its pauses up instead.
pub fn conformance_of_pinning(collector: &'static CollectorInfo) -> Result<(), String> {
    let rig = Rig::on(Turns::new(1), &[collector], "-Xms32m -Xmx32m").map_err(|error| error.to_string())?;
    let thread = rig.thread();
    let no_room = |_: OutOfMemory| format!("{} ran out of memory in an all but empty heap", collector.name);
    rig.root(0).store(Some(thread.new_array(KEPT).map_err(no_room)?));
    let kept = |index: usize| thread.get(rig.root(0).load()?, index);

    for round in 0..ROUNDS {
        // Nothing is pinned meanwhile, since a full collection would wait for this thread.
        thread.new_bytes(GARBAGE_BYTES).map_err(no_room)?;
        let object = thread.new_bytes(8).map_err(no_room)?;
        thread.set(rig.root(0).load().expect("a root is never lost"), round % KEPT, Some(object));

        let pinned: Vec<_> = (0..KEPT).step_by(PINNED_ONE_IN).filter_map(|index| Some((index, kept(index)?))).collect();
        if !pinned.iter().all(|&(_, object)| rig.pin(object)) {
            return Ok(());
        }
        for _ in 0..MOST_STEPS {
            if !rig.step_concurrently() {
                break;
            }
        }
        for (index, object) in pinned {
            ensure!(kept(index) == Some(object), "{} has moved {object:?}, which was pinned", collector.name);
            rig.unpin(object);
        }
    }
    rig.verify().map_err(|violation| violation.to_string())
}
