//! The mutators' side of a [`ConcurrentMarker`](crate::trace::ConcurrentMarker).

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, fence};

use parking_lot::RwLock;

use super::{SlowRead, ThreadLog, ThreadState};
use crate::emit::ReadStrength;
use crate::memory::LiveMap;
use crate::setup::Setup;
use crate::{Layout, ObjectRef, StartError, Strength};

/// A thread hands its log over when it is so long.
const BATCH: usize = 512;

/// What a snapshot-at-the-beginning barrier (SATB; Yuasa, 1990) calls from its slow paths.
///
/// While the marker traces, the barrier must [log](SatbLog::log) each reference that is overwritten. From then until the
/// first pause after the marker is done, it must pass every read that is not strong to [`SatbLog::admit`]. It must
/// [flush](SatbLog::flush) when it synchronises or detaches a thread.
pub struct SatbLog {
    log: ThreadLog,
    /// Those of the last marking to begin.
    marks: RwLock<Option<Arc<LiveMap>>>,
    /// The objects that only a finalizer can reach, until they have joined the others.
    pub(crate) finalizable: LiveMap,
    /// Whether the trace is over, so that what is white is dead.
    is_sealed: AtomicBool,
}

impl SatbLog {
    /// One for the heap, which has been reserved.
    pub fn new(setup: &Setup) -> Result<SatbLog, StartError> {
        let heap = *setup.reserved.get().expect("the heap is reserved first");
        Ok(SatbLog {
            log: ThreadLog::new(setup),
            marks: RwLock::default(),
            finalizable: LiveMap::new(heap).map_err(setup.cannot_reserve())?,
            is_sealed: AtomicBool::new(false),
        })
    }

    /// Keeps `object` alive in the marking in progress.
    #[inline]
    pub fn log(&self, thread: &ThreadState, object: ObjectRef) {
        if self.log.push(thread, object) >= BATCH {
            self.flush(thread);
        }
    }

    /// Hands what the thread has logged to the marker.
    pub fn flush(&self, thread: &ThreadState) {
        let mut logged = self.log.take(thread);
        if !logged.is_empty() {
            let marks = self.marks.read();
            let marks = marks.as_ref().expect("nothing is logged outside a marking");
            logged.retain(|object| !marks.is_live(object.address()));
            self.log.publish(logged);
        }
    }

    /// The object of a weak read or a peek. During the trace, a weak read keeps it alive. Afterwards one that is about
    /// to be cleared reads as null already, so no thread brings a dead object back.
    ///
    /// `is_new` says whether a reference object was allocated since the marking began. This marking will not clear such a
    /// one, though a thread may have got its referent from a weak handle when only a finalizer could reach that.
    pub fn admit(&self, thread: &ThreadState, read: SlowRead, is_new: impl Fn(ObjectRef) -> bool) -> Option<ObjectRef> {
        let object = read.slot.load()?;
        if !self.is_sealed.load(Acquire) {
            if read.strength == ReadStrength::Weak {
                self.log(thread, object);
            }
            return Some(object);
        }
        let outlasts_finalizer = |reference: ObjectRef| {
            matches!(reference.shape().layout(), Layout::Reference { strength: Strength::Phantom, .. })
                || is_new(reference)
        };
        // The marker moves an object from the one map to the other only after it has cleared the weak references to it,
        // and its memory is used again only after all have been. So the slot is read last.
        let is_finalizable =
            self.finalizable.is_live(object.address()) && read.reference.is_none_or(outlasts_finalizer);
        fence(Acquire);
        let is_marked = self.marks.read().as_ref().is_some_and(|marks| marks.is_live(object.address()));
        fence(Acquire);
        if is_finalizable || is_marked { read.slot.load() } else { None }
    }

    pub(crate) fn begin(&self, marks: Arc<LiveMap>) {
        // What was logged after the last trace ended may have moved since.
        self.log.take_published();
        *self.marks.write() = Some(marks);
        self.is_sealed.store(false, Release);
    }

    pub(crate) fn seal(&self) {
        self.is_sealed.store(true, Release);
    }

    pub(crate) fn take_published(&self) -> Vec<ObjectRef> {
        self.log.take_published()
    }
}
