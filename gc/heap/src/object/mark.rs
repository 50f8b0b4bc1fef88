//! The mark word, and its whole protocol.
//!
//! ```text
//!  63          33 32          6 5   2 1 0
//! |     hash     |     lock    | age |0 0|  an object; all zero when fresh
//! |     hash     |     lock    | age |1 0|  an object that could not be evacuated, and stays where it is
//! |  the copy (63..32)  |            |0 1|  an object that was evacuated; its copy has its mark
//! |          0          |            |0 1|  an object that a thread has claimed, and is copying
//! |  size in words (63..32)  |       |1 1|  no object: a gap, of one word or more
//! ```
//!
//! Hash and lock have bits of their own, so nothing is ever displaced or preserved on the side. Mutators see only
//! the first form. The four bits of the age are the collector's, which may [use them otherwise](HeaderBits).

use std::num::NonZeroU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::ObjectRef;
use crate::Bytes;

const STATE: u64 = 0b11;
const FORWARDED: u64 = 0b01;
const FAILED: u64 = 0b10;
const GAP: u64 = 0b11;

const AGE_SHIFT: u32 = 2;
const LOCK_SHIFT: u32 = 6;
const LOCK_MASK: u64 = (1 << 27) - 1;
const HASH_SHIFT: u32 = 33;
const PAYLOAD_SHIFT: u32 = 32;

/// Within the lock bits: set for a monitor's index, clear for an owner above a depth.
const INFLATED: u32 = 1 << 26;
const OWNER_SHIFT: u32 = 6;

/// The first word of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Mark(pub(super) u64);

/// The state of an object's lock. The heap only carries it along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    /// Not held.
    Free,
    /// Held without contention.
    Thin {
        /// From 1 to [`Lock::MAX_OWNER`].
        owner: u32,
        /// From 1 to [`Lock::MAX_DEPTH`].
        depth: u32,
    },
    /// Kept by a monitor of the VM's.
    Inflated {
        /// From 0 to [`Lock::MAX_MONITOR`].
        monitor: u32,
    },
}

impl Lock {
    /// The greatest owner of a thin lock.
    pub const MAX_OWNER: u32 = (1 << 20) - 1;
    /// The deepest that a thin lock nests.
    pub const MAX_DEPTH: u32 = (1 << OWNER_SHIFT) - 1;
    /// The greatest index of a monitor.
    pub const MAX_MONITOR: u32 = INFLATED - 1;
}

impl Mark {
    /// Ages stop counting here.
    pub const MAX_AGE: usize = 15;
    /// For compiled code: the word shifted right by this is the identity hash, or 0.
    pub const HASH_SHIFT: u32 = HASH_SHIFT;
    /// For compiled code: the bits of the lock, which are all zero while it is free.
    pub const LOCK_BITS: u64 = LOCK_MASK << LOCK_SHIFT;

    /// The mark of an object that is being copied.
    pub(crate) const CLAIMED: Mark = Mark(FORWARDED);

    /// For compiled code: the value of [`Mark::LOCK_BITS`] that stands for `lock`.
    pub fn lock_bits(lock: Lock) -> u64 {
        Mark(0).with_lock(lock).0
    }

    #[inline(always)]
    pub(crate) fn from_bits(bits: u64) -> Mark {
        Mark(bits)
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    /// The identity hash, once there is one.
    #[inline]
    pub fn hash(self) -> Option<NonZeroU32> {
        NonZeroU32::new((self.0 >> HASH_SHIFT) as u32)
    }

    /// With this identity hash, which must fit 31 bits.
    #[inline]
    #[must_use]
    pub fn with_hash(self, hash: NonZeroU32) -> Mark {
        debug_assert!(hash.get() < 1 << 31);
        Mark(self.0 & ((1 << HASH_SHIFT) - 1) | u64::from(hash.get()) << HASH_SHIFT)
    }

    /// The lock.
    #[inline]
    pub fn lock(self) -> Lock {
        match (self.0 >> LOCK_SHIFT & LOCK_MASK) as u32 {
            0 => Lock::Free,
            bits if bits & INFLATED != 0 => Lock::Inflated { monitor: bits & Lock::MAX_MONITOR },
            bits => Lock::Thin { owner: bits >> OWNER_SHIFT, depth: bits & Lock::MAX_DEPTH },
        }
    }

    /// With this lock.
    #[inline]
    #[must_use]
    pub fn with_lock(self, lock: Lock) -> Mark {
        let bits = match lock {
            Lock::Free => 0,
            Lock::Thin { owner, depth } => {
                debug_assert!((1..=Lock::MAX_OWNER).contains(&owner) && (1..=Lock::MAX_DEPTH).contains(&depth));
                owner << OWNER_SHIFT | depth
            }
            Lock::Inflated { monitor } => {
                debug_assert!(monitor <= Lock::MAX_MONITOR);
                INFLATED | monitor
            }
        };
        Mark(self.0 & !(LOCK_MASK << LOCK_SHIFT) | u64::from(bits) << LOCK_SHIFT)
    }

    /// How often the object has been copied to a survivor space, if its collector [keeps ages](crate::collector::Setup::claim_age).
    #[inline]
    pub fn age(self) -> usize {
        (self.0 >> AGE_SHIFT) as usize & Mark::MAX_AGE
    }

    /// With its age one higher, up to [`Mark::MAX_AGE`].
    #[inline]
    #[must_use]
    pub fn older(self) -> Mark {
        Mark(self.0 + (u64::from(self.age() < Mark::MAX_AGE) << AGE_SHIFT))
    }

    /// Whether this is the form that mutators may see.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        self.0 & STATE == 0
    }

    #[inline]
    pub(crate) fn forwarding_to(copy: ObjectRef) -> Mark {
        Mark(u64::from(copy.bits()) << PAYLOAD_SHIFT | FORWARDED)
    }

    /// Where the object that has this mark, `original`, lives now, if an evacuation has dealt with it.
    #[inline(always)]
    pub(crate) fn forwardee(self, original: ObjectRef) -> Option<ObjectRef> {
        match self.0 & STATE {
            0 => None,
            // SAFETY: this form has a copy's bits, or zeros while the object is claimed.
            FORWARDED => unsafe { ObjectRef::from_bits((self.0 >> PAYLOAD_SHIFT) as u32) },
            _ => Some(original),
        }
    }

    pub(crate) fn with_failed_evacuation(self, failed: bool) -> Mark {
        Mark(self.0 & !STATE | if failed { FAILED } else { 0 })
    }

    pub(super) fn gap(size: Bytes) -> Mark {
        Mark(((size.get() / Bytes::WORD.get()) as u64) << PAYLOAD_SHIFT | GAP)
    }

    /// The size of the gap that starts with this word, if it starts one.
    #[inline]
    pub(crate) fn gap_size(self) -> Option<Bytes> {
        (self.0 & STATE == GAP).then(|| Bytes::WORD * (self.0 >> PAYLOAD_SHIFT) as usize)
    }
}

/// A field of the mark word that a collector has [claimed](crate::collector::Setup::claim_header_bits). It is zero in a
/// new object, moves with the object, and lies in the object's first byte.
#[derive(Clone, Copy, Debug)]
pub struct HeaderBits {
    mask: u64,
}

impl HeaderBits {
    /// How many bits a collector has in all.
    pub const AVAILABLE: u32 = LOCK_SHIFT - AGE_SHIFT;

    pub(crate) fn new(first: u32, count: u32) -> HeaderBits {
        assert!(count > 0 && first + count <= Self::AVAILABLE, "a collector has only {} header bits", Self::AVAILABLE);
        HeaderBits { mask: ((1 << count) - 1) << (AGE_SHIFT + first) }
    }

    /// Its bits within the object's first byte, for a barrier to test.
    #[inline(always)]
    pub fn mask(self) -> usize {
        self.mask as usize
    }

    /// Its value in a mark.
    #[inline(always)]
    pub fn get(self, mark: Mark) -> u8 {
        ((mark.0 & self.mask) >> self.mask.trailing_zeros()) as u8
    }

    /// The mark with another value, cut to the field's width.
    #[inline(always)]
    #[must_use]
    pub fn with(self, mark: Mark, value: u8) -> Mark {
        Mark(mark.0 & !self.mask | u64::from(value) << self.mask.trailing_zeros() & self.mask)
    }

    /// Sets it in an object, atomically, since another thread may be locking that. Returns the value that it had.
    #[inline]
    pub fn swap(self, object: ObjectRef, value: u8) -> u8 {
        let change = |bits| Some(self.with(Mark(bits), value).0).filter(|&changed| changed != bits);
        let (Ok(before) | Err(before)) = object.mark_word().fetch_update(AcqRel, Acquire, change);
        self.get(Mark(before))
    }

    /// Sets it in an object whose mark no other thread is changing, as when a worker has just won it in a pause.
    #[inline(always)]
    pub fn set(self, object: ObjectRef, value: u8) {
        let word = object.mark_word();
        word.store(self.with(Mark(word.load(Relaxed)), value).0, Relaxed);
    }
}
