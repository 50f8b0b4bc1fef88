//! Stopping the world.
//!
//! A thread is *running* while it may touch the heap. One that blocks or calls foreign code stops running first, so a
//! pause need not wait for it. A running thread polls at each method entry and loop header. The interpreter looks at
//! `attention` there, which is set whenever `poll` is.
//!
//! The handshake is Dekker's. A thread sets `running` and then reads `poll`; a pause sets `poll` and then reads
//! `running`. All four are sequentially consistent, so at least one side sees the other.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::Mutex;

use super::{Parker, Thread, ThreadState};
use crate::sched::Signal;
use crate::{Handle, vm};

/// The attached threads, and the state of the pause.
#[derive(Default)]
pub(crate) struct Threads {
    /// In order of attachment. It changes only while `exclusive` is held.
    pub(super) attached: Mutex<Vec<&'static ThreadState>>,
    /// Parkers of threads that have ended, and the number ever made.
    pub(super) spare_parkers: Mutex<(Vec<&'static Parker>, u16)>,
    pub(super) reference_handler: Mutex<Option<&'static Parker>>,
    /// What the threads that have left `attached` allocated.
    pub(super) allocated_by_ended: Mutex<midden_gc::Bytes>,
    /// 1 while a thread is pausing the others, or changing `attached`.
    exclusive: AtomicU32,
    /// Raised by a thread that stops while a pause waits for it.
    arrival: Signal,
    /// Counts the pauses that have ended; stopped threads wait for it to change.
    resumptions: AtomicU32,
}

impl Threads {
    /// Keeps pauses and changes of membership out. The caller is not running, or a pause would wait for it.
    pub(super) fn exclude(&self) {
        while self.exclusive.swap(1, SeqCst) == 1 {
            vm().sched.wait_while(&self.exclusive, 1);
        }
    }

    pub(super) fn admit(&self) {
        self.exclusive.store(0, SeqCst);
        vm().sched.wake(&self.exclusive);
    }

    /// Returns when no thread is running. The caller, if it is a mutator, counts as stopped until `resume`.
    pub fn stop(&self) {
        if let Some(caller) = ThreadState::current() {
            caller.stop_running();
        }
        self.exclude();
        let attached = self.attached.lock().clone();
        for thread in &attached {
            thread.poll.store(true, SeqCst);
            thread.attention.store(true, Relaxed);
            thread.linkage.trip_entry_check();
        }
        for thread in attached {
            // A thread that is computing stops within a microsecond, which is sooner than we could sleep and wake.
            const SPINS: usize = 200;
            for _ in 0..SPINS {
                if !thread.running.load(SeqCst) {
                    break;
                }
                std::hint::spin_loop();
            }
            while thread.running.load(SeqCst) {
                self.arrival.wait(&vm().sched, None);
            }
        }
    }

    pub fn resume(&self) {
        for thread in self.attached.lock().iter() {
            thread.attention.store(vm().sched.is_seeded(), Relaxed);
            thread.poll.store(false, SeqCst);
        }
        // Before the next pause can begin, so that the caller gets to use what this one made room for.
        if let Some(caller) = ThreadState::current() {
            caller.running.store(true, SeqCst);
        }
        self.resumptions.fetch_add(1, SeqCst);
        self.admit();
        vm().sched.wake(&self.resumptions);
    }

    /// Runs `wait`. The caller, if it is a mutator, counts as stopped meanwhile.
    pub fn while_stopped(&self, wait: &mut dyn FnMut()) {
        if let Some(thread) = ThreadState::current() {
            thread.stop_running();
        }
        wait();
        if let Some(thread) = ThreadState::current() {
            thread.start_running();
        }
    }

    pub fn count(&self) -> usize {
        self.attached.lock().len()
    }

    /// One of them, between `stop` and `resume`.
    pub fn stopped(&self, index: usize) -> &'static ThreadState {
        self.attached.lock()[index]
    }

    /// Visits every thread, between `stop` and `resume`.
    pub fn each_stopped(&self, mut visit: impl FnMut(&'static ThreadState)) {
        let attached = self.attached.lock().clone();
        for thread in attached {
            visit(thread);
        }
    }
}

impl ThreadState {
    #[inline]
    pub(super) fn stop_running(&self) {
        self.running.store(false, SeqCst);
        if self.poll.load(SeqCst) {
            vm().threads.arrival.raise(&vm().sched);
        }
    }

    #[inline]
    pub(super) fn start_running(&self) {
        self.running.store(true, SeqCst);
        if self.poll.load(SeqCst) {
            self.sit_out_pause();
        }
    }

    #[cold]
    fn sit_out_pause(&self) {
        let threads = &vm().threads;
        loop {
            let resumptions = threads.resumptions.load(SeqCst);
            if !self.poll.load(SeqCst) {
                return;
            }
            self.stop_running();
            vm().sched.wait_while(&threads.resumptions, resumptions);
            self.running.store(true, SeqCst);
        }
    }

    /// Whether [`Thread::poll`] has anything to do.
    #[inline(always)]
    pub(crate) fn must_poll(&self) -> bool {
        self.attention.load(Relaxed)
    }

    /// Runs VM code on behalf of foreign code.
    ///
    /// # Safety
    /// This is the calling thread's state, and the thread is inside [`Thread::outside_heap`] or newly attached.
    #[inline]
    pub unsafe fn enter<T>(&'static self, body: impl FnOnce(&mut Thread) -> T) -> T {
        if self.critical_regions.get() == 0 {
            self.start_running();
        }
        // SAFETY: the thread is running, and `outside_heap` has the `&mut` of any earlier `Thread`.
        let result = body(&mut unsafe { Thread::new(self) });
        if self.critical_regions.get() == 0 {
            self.stop_running();
        }
        result
    }
}

impl Thread {
    /// Lets a waiting pause happen; and under a seed, counts towards the end of the thread's step.
    #[cold]
    pub fn poll(&mut self) {
        if self.critical_regions.get() != 0 {
            return;
        }
        if vm().sched.is_seeded() && self.allowance.replace(self.allowance.get() - 1) <= 1 {
            let allowance = self.outside_heap(|| vm().sched.end_step());
            self.allowance.set(allowance);
        }
        self.sit_out_pause();
    }

    /// Runs code that may block for long and stays off the heap. Pauses go ahead meanwhile.
    #[inline]
    pub fn outside_heap<T>(&mut self, body: impl FnOnce() -> T) -> T {
        self.stop_running();
        let result = body();
        self.start_running();
        result
    }

    /// Opens a JNI critical region: the thread keeps running in foreign code, so pauses wait and nothing moves.
    pub fn open_critical_region(&self) {
        self.critical_regions.set(self.critical_regions.get() + 1);
    }

    pub(crate) fn is_in_critical_region(&self) -> bool {
        self.critical_regions.get() != 0
    }

    /// Closes the innermost JNI critical region.
    pub fn close_critical_region(&self) {
        self.critical_regions.set(self.critical_regions.get().saturating_sub(1));
    }

    /// Shows `inspect` every thread, all stopped, so that it may walk their stacks.
    pub fn with_world_stopped<T>(&mut self, inspect: impl FnOnce(&Self, &[&ThreadState]) -> T) -> T {
        vm().heap.with_world_stopped("ThreadDump", || {
            let attached = vm().threads.attached.lock().clone();
            inspect(self, &attached)
        })
    }

    /// The `java.lang.Thread` of every thread that has one, in order of attachment. They keep running.
    pub fn java_threads(&self) -> Vec<Handle> {
        vm().threads.attached.lock().iter().filter_map(|state| state.java_thread_for(self)).collect()
    }
}
