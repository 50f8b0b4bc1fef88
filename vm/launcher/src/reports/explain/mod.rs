//! `-Xlog:gc+explain`: the heap's decisions, each in a sentence with its numbers.

mod pauses;
mod sizes;

use std::sync::Arc;

use midden_gc::events::Pause;
use midden_gc::{Bytes, Event, EventSink, Flag, Flags, Scheduler};
use parking_lot::Mutex;

use crate::reports::xlog::{Level, Log, TagSet};

pub struct Explanations {
    log: Arc<Log>,
    clock: Arc<dyn Scheduler>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    flags: Flags,
    /// The pause before, if the next is in the same stop.
    previous: Option<Box<Pause>>,
}

impl Explanations {
    pub fn new(log: Arc<Log>, clock: Arc<dyn Scheduler>) -> Self {
        Self { log, clock, state: Mutex::default() }
    }
}

impl EventSink for Explanations {
    fn record(&self, event: &Event) {
        let state = &mut *self.state.lock();
        match event {
            Event::Started(startup) => {
                state.flags = startup.flags.clone();
                for sentence in sizes::explain(startup) {
                    self.log.write(self.clock.now(), Level::Info, TagSet::GC_EXPLAIN, sentence);
                }
            }
            Event::Pause(pause) => {
                for sentence in pauses::explain(pause, state.previous.as_deref(), &state.flags) {
                    let line = format_args!("GC({}) {sentence}", pause.id);
                    self.log.write(pause.end(), Level::Info, TagSet::GC_EXPLAIN, line);
                }
                state.previous = pause.followed_by.map(|_| pause.clone());
            }
            _ => {}
        }
    }
}

/// In the logs' kilobytes, unless that would hide it.
fn size(bytes: Bytes) -> String {
    match bytes.get() {
        few @ 1..1024 => format!("{few} bytes"),
        many => format!("{}K", many >> 10),
    }
}

/// Such as `NewRatio=2`.
fn setting(flags: &Flags, flag: &Flag) -> String {
    match flag.kind {
        midden_gc::flags::FlagKind::Choice(_) => format!("{}={}", flag.name, flags.word(flag)),
        _ => format!("{}={}", flag.name, flags.number(flag)),
    }
}
