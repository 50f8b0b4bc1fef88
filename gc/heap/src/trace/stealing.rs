//! Sharing the grey part of a trace among workers.
//!
//! A worker keeps its grey items on a private stack, which costs no atomic operation. Only while another is idle does
//! it put a packet of them in its deque, to be stolen (Chase and Lev, 2005; Acar, Charguéraud and Rainey, 2013).

use crossbeam_deque::{Stealer, Worker as Deque};

use super::queue::{Chunk, PartialArrays, PrefetchStack};
use crate::sched::protocols::Termination;
use crate::sched::{Step, Workers};

/// The most items in one packet.
const PACKET: usize = 1024;
/// A trace that takes no more steps than this is over before another thread would have woken.
const STEPS_ALONE: usize = 4;

enum Packet<T> {
    Items(Vec<T>),
    Array(Chunk),
}

/// One worker's part of what is grey.
pub(super) struct Grey<T, const N: usize> {
    pub(super) stack: PrefetchStack<T, N>,
    pub(super) arrays: PartialArrays,
    offered: Deque<Packet<T>>,
}

impl<T: Copy, const N: usize> Grey<T, N> {
    pub(super) fn new() -> Self {
        Grey { stack: PrefetchStack::new(), arrays: PartialArrays::default(), offered: Deque::new_lifo() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.stack.len() == 0 && self.arrays.pieces().is_empty()
    }

    /// Takes over all that another worker has.
    pub(super) fn take_over(&mut self, other: &mut Self) {
        while let Some(item) = other.stack.pop(|_| {}) {
            self.stack.push(item);
        }
        while let Some(piece) = other.arrays.take_half() {
            self.arrays.add(piece);
        }
    }

    fn offer(&mut self) {
        if let Some(piece) = self.arrays.take_half() {
            return self.offered.push(Packet::Array(piece));
        }
        let items = self.stack.take_half(PACKET);
        if !items.is_empty() {
            self.offered.push(Packet::Items(items));
        }
    }

    fn take(&mut self, others: &[Stealer<Packet<T>>]) -> bool {
        match self.offered.pop().or_else(|| others.iter().find_map(|other| other.steal().success())) {
            Some(Packet::Items(items)) => self.stack.append(items),
            Some(Packet::Array(piece)) => self.arrays.add(piece),
            None => return false,
        }
        true
    }
}

/// Has a team drain what is grey, by `step`s of at most so many items. Returns true when nothing is, or false soon
/// after `should_stop` does; all that is left is then private again.
pub(super) fn drain_together<W: Send, T: Copy + Send, const N: usize>(
    (workers, team): (&Workers, &mut [W]),
    grey_of: fn(&mut W) -> &mut Grey<T, N>,
    step: impl Fn(&mut W, usize) + Sync,
    should_stop: impl Fn() -> bool + Sync,
) -> bool {
    let grain = workers.grain();
    let is_over = |team: &mut [W]| team.iter_mut().all(|worker| grey_of(worker).is_empty());
    for _ in 0..STEPS_ALONE {
        let Some(worker) = team.iter_mut().position(|worker| !grey_of(worker).is_empty()) else { return true };
        step(&mut team[worker], grain);
        workers.count_alone(1);
        if is_over(team) {
            return true;
        }
        if should_stop() {
            break;
        }
    }
    let stealers: Vec<_> = team.iter_mut().map(|worker| grey_of(worker).offered.stealer()).collect();
    let termination: Termination = Termination::new(team.len());
    let mut states: Vec<(&mut W, bool)> = team.iter_mut().map(|worker| (worker, false)).collect();
    workers.run(&mut states, |(worker, is_idle)| {
        let outcome = if grey_of(worker).is_empty() {
            termination.seek(is_idle, || grey_of(worker).take(&stealers), || stealers.iter().any(|it| !it.is_empty()))
        } else {
            step(worker, grain);
            if termination.has_idle_worker() && grey_of(worker).offered.is_empty() {
                grey_of(worker).offer();
            }
            Step::Worked
        };
        if should_stop() { Step::Done } else { outcome }
    });
    for worker in team.iter_mut() {
        while grey_of(worker).take(&[]) {}
    }
    is_over(team)
}
