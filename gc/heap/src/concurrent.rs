//! Work beside the program: the thread that does it, and how it keeps out of the way of pauses.
//!
//! Concurrent work comes in *slices*. A slice and a pause never overlap, so a slice sees nothing move and no table
//! change hands; it races only with mutators. When a pause is wanted, the slice in progress soon ends.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};
use std::thread::Builder;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::collector::Goal;
use crate::events::{ConcurrentPhase, CpuTime, CycleEnd};
use crate::world::Stopped;
use crate::{Cause, Event, Heap, PhaseInfo, StartError};

/// What a slice counts as, in logical time.
const LOGICAL_SLICE: Duration = Duration::from_micros(10);

/// The part of a collector that works while the program runs.
pub trait Concurrent: Sync {
    /// Takes one bounded step. The heap's own thread calls this again and again.
    fn step(&self, beside: &Beside) -> Next;

    /// Class metadata has passed its threshold. Sees to it that a cycle starts soon, unless one is running, and says
    /// whether that will unload classes. If not, the whole heap is collected at once.
    fn start_unloading(&self, _world: &Stopped) -> bool {
        false
    }
}

/// When to take the next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// At once.
    Now,
    /// After the next pause, or else after so long.
    AfterPause(Duration),
}

/// What a slice of a cycle has led to.
pub(crate) enum Advance<Due> {
    /// Another slice.
    Continue(Next),
    /// A pause, which the cycle cannot go on without.
    Pause(Due),
}

/// What a heap keeps for concurrent work.
#[derive(Default)]
pub(crate) struct Background {
    /// Held by a slice, and throughout a stop.
    turn: Mutex<()>,
    /// How many threads are stopping the world, or waiting to.
    stoppers: AtomicU32,
    /// Changes when a stop ends, and when the heap is dropped. It wakes the concurrent thread.
    signal: Arc<AtomicU32>,
    /// Changes when a cycle ends. Were this the signal, a cycle's end would start the next with no wait.
    endings: AtomicU32,
    has_thread: AtomicBool,
    /// Cycles are numbered from 1. These are the last that was asked for, that began, and that ended.
    requested: AtomicU64,
    begun: AtomicU64,
    ended: AtomicU64,
    /// The pause that began the last cycle.
    cycle_id: AtomicU64,
    /// With the processor time at its start.
    phase: Mutex<Option<(ConcurrentPhase, CpuTime)>>,
}

impl Background {
    /// Asks the slice in progress to end, and no other to begin until [`Heap::admit_slices`].
    pub(crate) fn interrupt_slices(&self) {
        self.stoppers.fetch_add(1, SeqCst);
    }

    /// Waits for the slice in progress, and keeps slices out until the guard is dropped.
    pub(crate) fn exclude_slices(&self) -> MutexGuard<'_, ()> {
        self.turn.lock()
    }

    pub(crate) fn begin_cycle(&self, id: u64) {
        self.begun.fetch_add(1, SeqCst);
        self.cycle_id.store(id, SeqCst);
    }

    fn is_cycle_requested(&self) -> bool {
        self.requested.load(SeqCst) > self.begun.load(SeqCst)
    }

    pub(crate) fn cycle_id(&self) -> u64 {
        self.cycle_id.load(SeqCst)
    }
}

impl Heap {
    pub(crate) fn start_thread(self: &Arc<Heap>) -> Result<(), StartError> {
        let (heap, signal) = (Arc::downgrade(self), Arc::clone(&self.background.signal));
        match self
            .scheduler
            .spawn(Builder::new().name("Concurrent GC".to_owned()), Box::new(move || serve(&heap, &signal)))
        {
            Ok(()) => self.background.has_thread.store(true, SeqCst),
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
            Err(error) => return Err(StartError::NoThreads(error.to_string())),
        }
        Ok(())
    }

    /// Takes one step of the collector's concurrent work, if it has any, and says whether another is due at once. This
    /// is for a heap whose [`Scheduler`](crate::Scheduler) makes no threads. It may stop the world.
    pub fn step_beside(&self) -> bool {
        self.collector.concurrent().is_some_and(|collector| collector.step(&Beside { heap: self }) == Next::Now)
    }

    pub(crate) fn admit_slices(&self) {
        self.background.stoppers.fetch_sub(1, SeqCst);
        self.signal();
    }

    pub(crate) fn signal(&self) {
        if self.background.has_thread.load(SeqCst) {
            self.background.signal.fetch_add(1, SeqCst);
            self.scheduler.wake(&self.background.signal);
        }
    }

    /// Notes that the cycles that have begun have ended, and returns the number of the last that had before.
    fn end_cycles(&self) -> u64 {
        let background = &self.background;
        let ended_before = background.ended.swap(background.begun.load(SeqCst), SeqCst);
        background.endings.fetch_add(1, SeqCst);
        self.scheduler.wake(&background.endings);
        ended_before
    }

    /// Returns when the cycles that have been asked for so far have ended.
    pub(crate) fn await_requested_cycle(&self) {
        let background = &self.background;
        let awaited = background.requested.load(SeqCst);
        loop {
            let endings = background.endings.load(SeqCst);
            if background.ended.load(SeqCst) >= awaited {
                // The caller must find the cycle in the logs and beans.
                return self.deliver_events();
            }
            match background.has_thread.load(SeqCst) {
                true => self.runtime.while_stopped(&mut || self.scheduler.block(&background.endings, endings, None)),
                false => _ = self.step_beside(),
            }
        }
    }

    fn end_phase(&self) {
        if let Some((mut phase, cpu_at_start)) = self.background.phase.lock().take() {
            phase.duration = self.scheduler.now() - phase.start;
            phase.cpu = self.scheduler.cpu_time().since(cpu_at_start);
            self.outbox.post(Event::ConcurrentEnd(phase));
        }
    }
}

/// The body of the thread. It holds the heap only during a step, and ends when that is gone.
fn serve(heap: &Weak<Heap>, signal: &AtomicU32) {
    // There is nothing to collect yet, and the runtime may still be starting.
    let mut next = Next::AfterPause(Duration::from_millis(100));
    let (Some(scheduler), mut seen) = (heap.upgrade().map(|heap| Arc::clone(&heap.scheduler)), 0) else { return };
    loop {
        match next {
            Next::Now => scheduler.end_step(),
            Next::AfterPause(timeout) => scheduler.block(signal, seen, Some(timeout)),
        }
        seen = signal.load(SeqCst);
        let Some(heap) = heap.upgrade() else { return };
        next = match heap.collector.concurrent() {
            Some(_) if heap.background.stoppers.load(SeqCst) != 0 => Next::AfterPause(Duration::from_secs(1)),
            Some(collector) => collector.step(&Beside { heap: &heap }),
            None => return,
        };
    }
}

/// What a collector can do from its own thread.
pub struct Beside<'heap> {
    heap: &'heap Heap,
}

impl Beside<'_> {
    /// Runs `work` with no pause in progress.
    pub fn slice<R>(&self, work: impl FnOnce(&Slice) -> R) -> R {
        let (heap, turn) = (self.heap, self.heap.background.turn.lock());
        let start = heap.scheduler.now();
        let result = work(&Slice { heap });
        heap.scheduler.spend(LOGICAL_SLICE);
        if let Some((phase, _)) = &mut *heap.background.phase.lock() {
            phase.busy += heap.scheduler.now() - start.max(phase.start);
        }
        drop(turn);
        heap.deliver_events();
        result
    }

    /// Stops the world. Another thread's pause may come first, and change what was due.
    pub fn stop<R>(&self, cause: Cause, work: impl FnOnce(&Stopped) -> R) -> R {
        Stopped::run(self.heap, "ConcurrentCycle", |world| {
            world.set_request(cause, Goal::WholeHeap);
            work(world)
        })
    }
}

/// Proof that no pause is in progress, though mutators run.
pub struct Slice<'heap> {
    heap: &'heap Heap,
}

impl Slice<'_> {
    /// Ends the phase in progress, if there is one, and begins `phase` unless that is the one.
    pub fn enter(&self, phase: PhaseInfo) {
        let (heap, background) = (self.heap, &self.heap.background);
        if background.phase.lock().is_none_or(|(current, _)| current.name != phase.name) {
            heap.end_phase();
            let (start, zero, cpu) = (heap.scheduler.now(), Duration::ZERO, CpuTime::default());
            let begun =
                ConcurrentPhase { id: background.cycle_id(), name: phase.name, start, duration: zero, busy: zero, cpu };
            heap.outbox.post(Event::ConcurrentStart(begun));
            *background.phase.lock() = Some((begun, heap.scheduler.cpu_time()));
        }
    }

    /// Ends the phase in progress.
    pub fn leave(&self) {
        self.heap.end_phase();
    }

    /// Ends the phase in progress, and with it the cycle.
    pub fn end_cycle(&self) {
        self.leave();
        let (id, heap) = (self.heap.background.cycle_id(), self.heap.snapshot());
        self.heap.outbox.post(Event::CycleEnd(CycleEnd { id, time: self.now(), heap }));
        self.heap.end_cycles();
    }

    /// Whether a thread waits for a cycle that has not begun.
    pub fn is_cycle_requested(&self) -> bool {
        self.heap.background.is_cycle_requested()
    }

    /// The time since the heap started.
    pub fn now(&self) -> Duration {
        self.heap.scheduler.now()
    }

    /// How long the program has run with no pause.
    pub fn since_last_pause(&self) -> Duration {
        self.now().saturating_sub(self.heap.timeline.lock().last_pause_end)
    }

    /// Says whether the slice should end. Without a thread of its own, a slice is always one step.
    pub(crate) fn interruption(&self) -> impl Fn() -> bool + Sync {
        let background = &self.heap.background;
        let takes_turns = self.heap.scheduler.pick_worker(1).is_some() || !background.has_thread.load(SeqCst);
        move || takes_turns || background.stoppers.load(SeqCst) != 0
    }
}

impl Stopped<'_> {
    /// Has the thread that asked for this collection wait, after the stop, for a whole cycle that begins later.
    pub fn request_cycle(&self) {
        let background = &self.heap.background;
        background.requested.store(background.begun.load(SeqCst) + 1, SeqCst);
    }

    /// Whether a thread waits for a cycle that has not begun.
    pub(crate) fn is_cycle_requested(&self) -> bool {
        self.heap.background.is_cycle_requested()
    }

    /// Notes that the pause in progress does the work of any cycle that has begun or been asked for.
    pub fn supersede_cycle(&self) {
        let background = &self.heap.background;
        self.heap.end_phase();
        let begun = background.begun.fetch_max(background.requested.load(SeqCst), SeqCst);
        self.report().interrupted_cycle = self.heap.end_cycles() < begun;
    }
}
