//! The mark word, and its whole protocol.
//!
//! ```text
//!  63          33 31          6 5   2 1 0
//! |     hash     |     lock    | age |0 0|  an object; all zero when fresh
//! |     hash     |     lock    | age |1 0|  an object that could not be evacuated, and stays where it is
//! |  the copy (63..32)  |            |0 1|  an object that was evacuated; its copy has its mark
//! |          0          |            |0 1|  an object that a thread has claimed, and is copying
//! |  size in words (63..32)  |       |1 1|  no object: a gap, of one word or more
//! ```
//!
//! Hash and lock have bits of their own, so nothing is ever displaced or preserved on the side. Mutators see only
//! the first two forms. The four bits of the age are the collector's, which may [use them otherwise](HeaderBits).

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
const LOCK_MASK: u64 = (1 << 26) - 1;
const HASH_SHIFT: u32 = 33;
const PAYLOAD_SHIFT: u32 = 32;

/// The first word of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Mark(pub(super) u64);

/// The state of an object's lock. The heap only carries it along.
///
/// The lock's owner may write the mark's second, third and fourth bytes with plain stores. So while mutators run, change
/// a mark only by compare and swap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    /// The thread that holds it, or 0.
    pub owner: u16,
    /// How many more times than once it is held.
    pub reentries: u8,
    /// Whether a thread must be woken when it becomes free.
    pub has_entrants: bool,
    /// Whether a thread may be waiting to be notified.
    pub has_waiters: bool,
}

impl Lock {
    /// For compiled code: the offset of [`Lock::reentries`] in an object.
    pub const REENTRIES_OFFSET: usize = 1;
    /// For compiled code: the offset of [`Lock::owner`].
    pub const OWNER_OFFSET: usize = 2;
    /// For compiled code: the bit of [`Lock::has_entrants`] in the first byte.
    pub const HAS_ENTRANTS: u8 = 1 << LOCK_SHIFT;
    /// For compiled code: the bit of [`Lock::has_waiters`].
    pub const HAS_WAITERS: u8 = 2 << LOCK_SHIFT;
}

impl Mark {
    /// Ages stop counting here.
    pub const MAX_AGE: usize = 15;
    /// For compiled code: the word shifted right by this is the identity hash, or 0.
    pub const HASH_SHIFT: u32 = HASH_SHIFT;
    pub(crate) const LOCK_BITS: u64 = LOCK_MASK << LOCK_SHIFT;

    /// The mark of an object that is being copied.
    pub(crate) const CLAIMED: Mark = Mark(FORWARDED);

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
        let [flags, reentries, low, high, ..] = self.0.to_le_bytes();
        Lock {
            owner: u16::from_le_bytes([low, high]),
            reentries,
            has_entrants: flags & Lock::HAS_ENTRANTS != 0,
            has_waiters: flags & Lock::HAS_WAITERS != 0,
        }
    }

    /// With this lock.
    #[inline]
    #[must_use]
    pub fn with_lock(self, Lock { owner, reentries, has_entrants, has_waiters }: Lock) -> Mark {
        let flags = (u8::from(has_entrants) * Lock::HAS_ENTRANTS) | (u8::from(has_waiters) * Lock::HAS_WAITERS);
        let [low, high] = owner.to_le_bytes();
        Mark(self.0 & !Self::LOCK_BITS | u64::from(u32::from_le_bytes([flags, reentries, low, high])))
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

    /// Whether no evacuation has touched it.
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
