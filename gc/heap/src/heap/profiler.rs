//! Takes samples, and follows them to their ends.
//!
//! # Invariants
//! - L1. Each sample owns a weak handle, which is freed when the sample leaves the list.
//! - L2. The state is never locked across a request to stop the world.

use parking_lot::Mutex;

use crate::events::Work;
use crate::events::lifetimes::{Cohorts, Specimen};
use crate::lifetimes::{Fate, Moment, Options, Pace, Profile, Tenure};
use crate::trace::Reachable;
use crate::world::Stopped;
use crate::{Bytes, Event, Heap, Mutator, ObjectRef, OutOfMemory, Shape, Slot};

pub(crate) struct Profiler {
    sample_interval: Bytes,
    tick: Bytes,
    /// None once the profile has been sent.
    state: Mutex<Option<State>>,
}

struct State {
    random: fastrand::Rng,
    pace: Pace,
    samples: Vec<(Slot, Specimen)>,
    cohorts: Cohorts,
    /// Every sample that is older than this was alive then.
    last_trace: Bytes,
    traces: u64,
    longest_gap: Bytes,
    sum_of_squared_gaps: f64,
}

impl Profiler {
    pub(crate) fn new(options: Options, seed: u64) -> Profiler {
        let pace = Pace::new(options.resolution);
        Profiler {
            sample_interval: options.sample_interval,
            tick: pace.tick(),
            state: Mutex::new(Some(State {
                random: fastrand::Rng::with_seed(seed),
                pace,
                samples: Vec::new(),
                cohorts: Cohorts::default(),
                last_trace: Bytes::ZERO,
                traces: 0,
                longest_gap: Bytes::ZERO,
                sum_of_squared_gaps: 0.0,
            })),
        }
    }

    fn with_state<R>(&self, work: impl FnOnce(&mut State) -> R) -> Option<R> {
        self.state.lock().as_mut().map(work)
    }

    /// An allocation that has met the fence, or the end of the buffer.
    pub(crate) fn allocate(
        &self,
        heap: &Heap,
        mutator: &Mutator,
        shape: Shape,
        length: u32,
    ) -> Result<ObjectRef, OutOfMemory> {
        heap.count_allocation(mutator);
        self.trace_if_due(heap, shape.size_for(length));
        let mut sampled_byte = mutator.sampled_byte.get().unwrap_or_else(|| mutator.allocated() + self.draw_gap());

        let result = heap.allocate_beyond_fence(mutator, shape, length);
        heap.count_allocation(mutator);
        if let Ok(object) = result
            && mutator.allocated() > sampled_byte
        {
            self.follow(heap, object);
            sampled_byte = mutator.allocated() + self.draw_gap();
        }
        mutator.sampled_byte.set(Some(sampled_byte));
        mutator.fence((sampled_byte - mutator.allocated()).min(self.tick));
        result
    }

    /// Gaps are exponential, so every byte is as likely to be hit, whatever the pattern of the program's allocations.
    fn draw_gap(&self) -> Bytes {
        let uniform = self.with_state(|state| state.random.f64()).unwrap_or(0.5);
        Bytes::new((-(1.0 - uniform).ln() * self.sample_interval.get() as f64) as usize)
    }

    fn follow(&self, heap: &Heap, object: ObjectRef) {
        let (site, size) = (heap.services.roots.runtime.allocation_site(object.shape()), object.size());
        // Weighing by the inverse of the chance of a hit makes every sum unbiased. At an interval of 0 the chance is 1.
        let chance = -(-(size.get() as f64) / self.sample_interval.get() as f64).exp_m1();
        let specimen = Specimen { site, size, objects: chance.recip(), birth: heap.allocated(), tenure: None };
        self.with_state(|state| state.samples.push((heap.new_weak(object), specimen)));
    }

    fn trace_if_due(&self, heap: &Heap, size: Bytes) {
        let scheduler = &*heap.services.scheduler;
        let is_due = || self.with_state(|state| state.pace.is_due(heap.allocated(), size, scheduler)) == Some(true);
        if !is_due() {
            return;
        }
        let start = Moment::now(scheduler);
        heap.stop_world("FollowLifetimes", |world| {
            // Another thread may have traced while this one waited to stop the world.
            if is_due() {
                self.with_state(|state| {
                    state.trace(heap, world, |is_reachable, _| (!is_reachable).then_some(Fate::Died));
                    state.pace.note_trace(heap.allocated(), start, Moment::now(scheduler));
                });
            }
        });
    }

    /// Notes what the collector has promoted and freed. Every stop begins with this, so no move goes unseen.
    pub(crate) fn observe(&self, heap: &Heap, world: &Stopped) {
        world.each_mutator(|mutator| heap.count_allocation(mutator));
        let is_generational = heap.info().is_generational();
        self.with_state(|state| {
            state.retire(heap, |object, specimen| {
                let Some(object) = object else { return Some(Fate::Died) };
                specimen.tenure = Some(match specimen.tenure {
                    _ if !is_generational => Tenure::NoGenerations,
                    None | Some(Tenure::Young) if heap.collector.is_young(object.address()) => Tenure::Young,
                    None => Tenure::BornOld,
                    Some(Tenure::Young) => Tenure::Promoted,
                    Some(old) => old,
                });
                None
            });
        });
    }

    fn finish(&self, heap: &Heap, world: &Stopped) -> Option<Profile> {
        let mut state = self.state.lock().take()?;
        let last_trace = state.last_trace;
        state.trace(heap, world, |is_reachable, specimen| {
            if is_reachable {
                Some(Fate::AliveAtExit)
            } else if specimen.birth <= last_trace {
                Some(Fate::DroppedAtExit)
            } else {
                Some(Fate::Died)
            }
        });
        let mean_gap = state.sum_of_squared_gaps / heap.allocated().get().max(1) as f64;
        Some(Profile {
            collector: heap.info().name,
            allocated: heap.allocated(),
            sample_interval: self.sample_interval,
            traces: state.traces,
            resolution: state.pace.fixed_resolution().unwrap_or(Bytes::new(mean_gap as usize)),
            worst_resolution: state.longest_gap,
            cohorts: state.cohorts.take_sorted(),
        })
    }
}

impl State {
    /// `judge` is told whether each sample is reachable.
    fn trace(&mut self, heap: &Heap, world: &Stopped, judge: impl Fn(bool, &Specimen) -> Option<Fate>) {
        heap.settle(world);
        let reachable = Reachable::find(world);
        self.retire(heap, |object, specimen| judge(object.is_some_and(|it| reachable.contains(it)), specimen));
        // So that a seeded run's traces are paced too.
        heap.services.scheduler.spend(Work { objects_marked: reachable.objects, ..Work::default() }.logical_time());

        let gap = heap.allocated() - std::mem::replace(&mut self.last_trace, heap.allocated());
        self.traces += 1;
        self.longest_gap = self.longest_gap.max(gap);
        self.sum_of_squared_gaps += (gap.get() as f64).powi(2);
    }

    /// Stops following the samples that `judge` gives a fate. It sees no object if the collector has freed it.
    fn retire(&mut self, heap: &Heap, mut judge: impl FnMut(Option<ObjectRef>, &mut Specimen) -> Option<Fate>) {
        let now = heap.allocated();
        self.samples.retain_mut(|(handle, specimen)| {
            let Some(fate) = judge(handle.load(), specimen) else { return true };
            let earliest = if fate == Fate::AliveAtExit { now } else { self.last_trace };
            self.cohorts.add(specimen, fate, earliest..=now);
            // SAFETY: the handle is this sample's, which leaves the list here (L1).
            unsafe { heap.free_weak(*handle) };
            false
        });
    }
}

impl Heap {
    /// If lifetimes are being followed: stops the world for a last trace, and sends [`Event::Lifetimes`]. Only the
    /// first call sends it.
    pub fn finish_lifetimes(&self) {
        let Some(profiler) = &self.lifetimes else { return };
        self.stop_world("FollowLifetimes", |world| {
            if let Some(profile) = profiler.finish(self, world) {
                self.post(Event::Lifetimes(Box::new(profile)));
            }
        });
    }
}
