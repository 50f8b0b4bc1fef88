//! Marking the whole heap, into a side bitmap. It reads each live object once, and leaves mark words alone.

use super::live_map::LiveMap;
use super::queue::{PartialArrays, PrefetchStack};
use super::{Discovered, Tracer, scan_irregular};
use crate::memory::{Address, Bytes, Region, SideTable, arch};
use crate::object::Kind;
use crate::world::Stopped;
use crate::{ObjectRef, Slot};

/// About as many cache misses as a core can have in flight.
const PREFETCH_DEPTH: usize = 16;

/// For each block, the furthest object that a live slot in it refers to. Compaction leaves the bottom of a space
/// in place, and need not read those blocks there whose references stay below the first object that moves.
pub(super) struct Reach {
    pub(super) furthest: SideTable<u32>,
    origin: u32,
}

impl Reach {
    /// How far above the bottom of the space an address is. Those below it wrap round, and count as beyond its top.
    #[inline(always)]
    pub(super) fn distance(&self, address: Address) -> u32 {
        address.compress().wrapping_sub(self.origin)
    }

    #[inline(always)]
    fn note(&mut self, slot: Slot, target: ObjectRef) {
        let (index, distance) = (self.furthest.index_of(slot.address()), self.distance(target.address()));
        if let Some(furthest) = self.furthest.get_mut(index) {
            *furthest = distance.max(*furthest);
        }
    }
}

/// A [`Tracer`] that finds all live objects and moves none. Its tables are mapped for one collection, so between
/// collections they take no memory.
pub struct Marker {
    pub(super) live: LiveMap,
    pub(super) reach: Reach,
    pub(super) live_bytes: Bytes,
    pub(super) live_objects: u64,
    /// Objects whose first word is marked, and that have yet to be scanned.
    grey: PrefetchStack<ObjectRef, PREFETCH_DEPTH>,
    arrays: PartialArrays,
    discovered: Discovered,
}

impl Marker {
    /// Starts marking `heap`, in which `oldest` is the occupied part of the space that compaction fills first.
    pub fn new(world: &Stopped, heap: Region, oldest: Region) -> Marker {
        let no_tables = "cannot map the tables for a full collection";
        Marker {
            live: LiveMap::new(heap).expect(no_tables),
            reach: Reach { furthest: SideTable::new(oldest).expect(no_tables), origin: oldest.start.compress() },
            live_bytes: Bytes::ZERO,
            live_objects: 0,
            grey: PrefetchStack::new(),
            arrays: PartialArrays::default(),
            discovered: Discovered::new(world),
        }
    }

    #[inline(always)]
    fn blacken(&mut self, object: ObjectRef) {
        let shape = object.shape();
        let size = shape.size_for(object.length());
        self.live.mark(Region::at(object.address(), size));
        self.live_bytes += size;
        self.live_objects += 1;

        if let Some(anchor) = shape.anchor().and_then(Slot::load) {
            self.shade(anchor);
        }
        shape.each_mapped_slot(object, |slot| self.visit(slot));
        match shape.kind() {
            Kind::Plain => {}
            // SAFETY: that is what it is, and marking moves nothing.
            Kind::ReferenceArray => unsafe { self.arrays.begin(object) }.each_slot(|slot| self.visit(slot)),
            Kind::Irregular => scan_irregular(self, object),
        }
    }

    #[inline(always)]
    fn shade(&mut self, object: ObjectRef) {
        if self.live.claim(object.address()) {
            self.grey.push(object);
        }
    }
}

impl Tracer for Marker {
    const WHOLE_HEAP: bool = true;

    #[inline(always)]
    fn visit(&mut self, slot: Slot) {
        // SAFETY: the bits were in a slot (O2).
        if let Some(object) = unsafe { ObjectRef::from_bits(slot.bits_in_pause()) } {
            self.reach.note(slot, object);
            self.shade(object);
        }
    }

    #[inline(never)]
    fn drain(&mut self) {
        // An object may start at the end of a cache line, and have its class word and first fields in the next.
        let prefetch = |object: ObjectRef| {
            arch::prefetch(object.address().plus(Bytes::WORD));
            arch::prefetch(object.address().plus(Bytes::WORD * 3));
        };
        loop {
            while let Some(object) = self.grey.pop(prefetch) {
                self.blacken(object);
            }
            let Some(chunk) = self.arrays.next() else { break };
            chunk.each_slot(|slot| self.visit(slot));
        }
    }

    fn is_alive(&self, object: ObjectRef) -> bool {
        self.live.is_live(object.address())
    }

    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }
}
