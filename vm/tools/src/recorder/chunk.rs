//! A chunk: a header, events, the constants that they refer to, and metadata. A recording is any number of them.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use midden_jdk::settings::settings;
use rustc_hash::FxHashMap;

use super::encoding::{Datum, data, encode, put_event, put_number};
use super::metadata::METADATA;
use super::types::Type;

const HEADER_SIZE: usize = 68;
const METADATA_EVENT: u64 = 0;
const CONSTANTS_EVENT: u64 = 1;

/// Readers keep constants from one chunk to the next, so no key is used twice. 0 is null.
static NEXT_KEY: AtomicU64 = AtomicU64::new(1);

pub(super) struct Chunk {
    pub start: Duration,
    events: Vec<u8>,
    /// The key of each value, by its bytes.
    pools: BTreeMap<Type, FxHashMap<Vec<u8>, u64>>,
    /// The keys of methods, by the number of the class and the method's index.
    pub methods: FxHashMap<(u64, u16), u64>,
    pooled_bytes: usize,
}

impl Chunk {
    pub fn new(start: Duration) -> Self {
        Self { start, events: Vec::new(), pools: BTreeMap::new(), methods: FxHashMap::default(), pooled_bytes: 0 }
    }

    pub fn size(&self) -> usize {
        self.events.len() + self.pooled_bytes
    }

    /// `fields` are in the order of the type's, with those of any that is not pooled in its place.
    pub fn add(&mut self, event: Type, fields: &[Datum]) {
        put_event(&mut self.events, event.id(), &encode(fields));
    }

    /// The key of a value of a pooled type.
    pub fn intern(&mut self, ty: Type, fields: &[Datum]) -> u64 {
        *self.pools.entry(ty).or_default().entry(encode(fields)).or_insert_with_key(|bytes| {
            self.pooled_bytes += bytes.len();
            NEXT_KEY.fetch_add(1, Relaxed)
        })
    }

    pub fn finish(self, end: Duration) -> Vec<u8> {
        let mut bytes = [vec![0; HEADER_SIZE], self.events].concat();

        // Its time and duration, the distance to an earlier such event, its kind, and the pools.
        let mut constants = encode(data![end, 0_u64, 0_u64, 0_u64, self.pools.len()]);
        for (ty, pool) in &self.pools {
            constants.extend(encode(data![ty.id(), pool.len()]));
            for (value, &key) in pool {
                put_number(&mut constants, key);
                constants.extend(value);
            }
        }
        let constants_at = bytes.len();
        put_event(&mut bytes, CONSTANTS_EVENT, &constants);

        // Its time, its duration and its id.
        let metadata_at = bytes.len();
        put_event(&mut bytes, METADATA_EVENT, &[&encode(data![end, 0_u64, 1_u64]), &METADATA[..]].concat());

        let places = [bytes.len(), constants_at, metadata_at].map(|it| it as u64);
        let times = [settings().started + self.start, end - self.start, self.start, Duration::from_secs(1)];
        let numbers = places.into_iter().chain(times.map(|it| it.as_nanos() as u64)).flat_map(u64::to_be_bytes);
        // Version 2.1; and last, that the chunk is finished and its numbers are compressed.
        let header: Vec<u8> = b"FLR\0\0\x02\0\x01".iter().copied().chain(numbers).chain([0, 0, 0, 1]).collect();
        bytes[..HEADER_SIZE].copy_from_slice(&header);
        bytes
    }
}
