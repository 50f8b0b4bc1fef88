//! Parallel work that is no trace of the usual kind, such as the decrements of reference counts.

use super::parallel::PREFETCH_DEPTH;
use super::stealing::{Grey, drain_together};
use crate::sched::Workers;

/// One worker's state and policy in a [`Backlog`].
#[allow(unused_variables)]
pub trait Processor<T>: Send {
    /// Starts to bring into the cache what an item will need, a few items before its turn.
    #[inline(always)]
    fn prefetch(&self, item: T) {}

    /// Does a bounded amount of work for an item. It may add others to the list.
    fn process(&mut self, list: &mut WorkList<T>, item: T);
}

/// One worker's part of a [`Backlog`].
// Aligned so that no two share a cache line.
#[repr(align(128))]
pub struct WorkList<T>(Grey<T, PREFETCH_DEPTH>);

impl<T: Copy> WorkList<T> {
    /// Adds an item, which this worker or a thief will take.
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.0.stack.push(item);
    }
}

/// Items of any kind, which a team works off by stealing from each other. It can be put down and taken up again, by
/// another team too, so it may span slices and pauses.
///
/// ```
/// # use midden_gc::{collector::Workers, trace::{Backlog, Processor, WorkList}};
/// struct Nodes(u64);
///
/// impl Processor<u32> for Nodes {
///     fn process(&mut self, list: &mut WorkList<u32>, depth: u32) {
///         self.0 += 1;
///         if depth > 0 {
///             list.push(depth - 1);
///             list.push(depth - 1);
///         }
///     }
/// }
///
/// /// Counts the nodes of a binary tree of this depth.
/// fn count(workers: &Workers, depth: u32) -> u64 {
///     let mut backlog = Backlog::default();
///     backlog.extend([depth]);
///     let mut team: Vec<_> = (0..workers.count()).map(|_| Nodes(0)).collect();
///     backlog.drain(workers, &mut team, || false);
///     team.iter().map(|nodes| nodes.0).sum()
/// }
/// ```
pub struct Backlog<T>(Vec<WorkList<T>>);

impl<T: Copy> Default for Backlog<T> {
    fn default() -> Self {
        Backlog(vec![WorkList(Grey::new())])
    }
}

impl<T: Copy> Extend<T> for Backlog<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.0[0].push(item);
        }
    }
}

impl<T: Copy + Send> Backlog<T> {
    /// Adds items. That is faster than [`Extend`].
    pub fn append(&mut self, items: Vec<T>) {
        self.0[0].0.stack.append(items);
    }

    /// How many items are left, without those that they will lead to.
    pub fn len(&self) -> usize {
        self.0.iter().map(|list| list.0.stack.len()).sum()
    }

    /// Whether no item is left.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|list| list.0.is_empty())
    }

    /// For a check: those that are.
    pub fn items(&self) -> impl Iterator<Item = T> {
        self.0.iter().flat_map(|list| list.0.stack.items())
    }

    /// Has the `team`, which has a member for each of the `workers`, process the items and all that they lead to. Returns
    /// true when none is left, or false soon after `should_stop` does.
    pub fn drain<P: Processor<T>>(
        &mut self,
        workers: &Workers,
        team: &mut [P],
        should_stop: impl Fn() -> bool + Sync,
    ) -> bool {
        for mut resting in self.0.split_off(self.0.len().min(workers.count())) {
            self.0[0].0.take_over(&mut resting.0);
        }
        self.0.resize_with(workers.count(), || WorkList(Grey::new()));
        let mut team: Vec<_> = team[..workers.count()].iter_mut().zip(&mut self.0).collect();
        let step = |(member, list): &mut (&mut P, &mut WorkList<T>), count: usize| {
            for _ in 0..count {
                let Some(item) = list.0.stack.pop(|item| member.prefetch(item)) else { return };
                member.process(list, item);
            }
        };
        drain_together((workers, &mut team), |(_, list)| &mut list.0, step, should_stop)
    }
}
