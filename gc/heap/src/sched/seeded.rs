//! The seeded scheduler, and its watchdog.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};
use std::thread::{self, Builder, Thread};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::Scheduler;
use crate::memory::os::{self, CpuTime};

/// One step in so many ends a turn.
const STEPS_IN_TURN: u32 = 8;
/// The watchdog looks this often, and takes the turn from a thread that it has found asleep so many times running.
const WATCH_INTERVAL: Duration = Duration::from_millis(5);
const PATIENCE: u32 = 4;

/// A scheduler under which a seed decides everything: one thread runs at a time, and the clock counts work.
///
/// Threads are the operating system's, but each runs only while it has the *turn*, and gives that up only inside a call
/// to the scheduler. So as long as those calls come at repeatable points, the order of all events is repeatable.
///
/// One thing is not: a thread that has the turn may block in the kernel, on a pipe or a socket. A watchdog then takes
/// the turn away. The thread is *outside* until it next calls the scheduler, and meanwhile, when no other can run, the
/// clock follows real time. That is safe, since the heap and the VM synchronise as if all threads ran at once.
///
/// The thread that makes it has the first turn.
pub struct SeededScheduler {
    seed: u64,
    shared: Arc<Shared>,
}

struct Shared {
    nanoseconds: AtomicU64,
    table: Mutex<Table>,
}

struct Table {
    random: fastrand::Rng,
    /// In the order of their making.
    members: Vec<Member>,
    /// Counts the changes of turn and the steps, for the watchdog.
    activity: u64,
}

struct Member {
    thread: Thread,
    /// The kernel's number for it, once it has called the scheduler.
    kernel_id: Option<i32>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    HasTurn,
    Ready,
    /// On the word at this address, perhaps until a time.
    Blocked(usize, Option<Duration>),
    Outside,
}

impl SeededScheduler {
    /// Its clock starts at zero.
    pub fn new(seed: u64) -> io::Result<SeededScheduler> {
        let first = Member { thread: thread::current(), kernel_id: None, state: State::HasTurn };
        let table = Table { random: fastrand::Rng::with_seed(seed), members: vec![first], activity: 0 };
        let shared = Arc::new(Shared { nanoseconds: AtomicU64::new(0), table: Mutex::new(table) });
        let watched = Arc::downgrade(&shared);
        Builder::new().name("Seed watchdog".to_owned()).spawn(move || watch(&watched))?;
        Ok(SeededScheduler { seed, shared })
    }
}

impl Table {
    /// The calling thread's entry. One that is new here begins outside.
    fn me(&mut self) -> &mut Member {
        let thread = thread::current();
        let index = self.members.iter().position(|member| member.thread.id() == thread.id()).unwrap_or_else(|| {
            self.members.push(Member { thread, kernel_id: None, state: State::Outside });
            self.members.len() - 1
        });
        let me = &mut self.members[index];
        me.kernel_id.get_or_insert_with(os::thread_id);
        me
    }

    fn has(&self, state: State) -> bool {
        self.members.iter().any(|member| member.state == state)
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.members
            .iter()
            .filter_map(|it| if let State::Blocked(_, deadline) = it.state { deadline } else { None })
            .min()
    }
}

impl Shared {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Acquire))
    }

    fn spend(&self, time: Duration) {
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Release);
    }

    /// If nobody has the turn, gives it to one of the threads that are ready. If none is, or ever will be without
    /// it, the clock jumps to the next deadline.
    fn pass_turn(&self, table: &mut Table) {
        if table.has(State::HasTurn) {
            return;
        }
        if !table.has(State::Ready)
            && !table.has(State::Outside)
            && let Some(deadline) = table.next_deadline()
        {
            self.spend(deadline.saturating_sub(self.now()));
        }
        let is_ready = |member: &&mut Member| match member.state {
            State::Blocked(_, deadline) => deadline.is_some_and(|deadline| deadline <= self.now()),
            state => state == State::Ready,
        };
        let mut ready: Vec<&mut Member> = table.members.iter_mut().filter(is_ready).collect();
        if !ready.is_empty() {
            let next = ready.swap_remove(table.random.usize(..ready.len()));
            next.state = State::HasTurn;
            next.thread.unpark();
            table.activity += 1;
        }
    }

    /// Puts the calling thread in `state`, and returns when it has the turn again.
    fn wait_as(&self, mut table: MutexGuard<'_, Table>, state: State) {
        table.me().state = state;
        self.pass_turn(&mut table);
        await_turn(table);
    }

    fn leave(&self) {
        let (mut table, me) = (self.table.lock(), thread::current().id());
        table.members.retain(|member| member.thread.id() != me);
        self.pass_turn(&mut table);
    }
}

fn await_turn(mut table: MutexGuard<'_, Table>) {
    while matches!(table.me().state, State::Ready | State::Blocked(..)) {
        MutexGuard::unlocked(&mut table, thread::park);
    }
}

fn watch(shared: &Weak<Shared>) {
    let (mut last_activity, mut asleep_for) = (0, 0);
    loop {
        thread::sleep(WATCH_INTERVAL);
        let Some(shared) = shared.upgrade() else { return };
        let running = |table: &Table| table.members.iter().find(|it| it.state == State::HasTurn).map(|it| it.kernel_id);
        let (activity, holder) = {
            let table = shared.table.lock();
            (table.activity, running(&table).flatten())
        };
        let is_stuck = activity == last_activity && holder.is_some_and(os::is_asleep);
        last_activity = activity;
        asleep_for = if is_stuck { asleep_for + 1 } else { 0 };

        let table = &mut *shared.table.lock();
        if asleep_for >= PATIENCE && table.activity == activity {
            for it in table.members.iter_mut().filter(|it| it.state == State::HasTurn) {
                it.state = State::Outside;
            }
        } else if running(table).is_none() && table.has(State::Outside) {
            shared.spend(WATCH_INTERVAL);
        }
        shared.pass_turn(table);
    }
}

impl Scheduler for SeededScheduler {
    /// Reading the clock does not move it, so logging changes nothing.
    fn now(&self) -> Duration {
        self.shared.now()
    }

    fn cpu_time(&self) -> CpuTime {
        CpuTime { user: self.now(), system: Duration::ZERO }
    }

    fn spawn(&self, thread: Builder, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        // Locked until the thread is listed, so that it cannot look for itself too soon.
        let (mut table, shared) = (self.shared.table.lock(), Arc::clone(&self.shared));
        let spawned = thread.spawn(move || {
            await_turn(shared.table.lock());
            body();
            shared.leave();
        })?;
        table.members.push(Member { thread: spawned.thread().clone(), kernel_id: None, state: State::Ready });
        self.shared.pass_turn(&mut table);
        Ok(())
    }

    fn block(&self, word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        let table = self.shared.table.lock();
        // A waker takes the lock after it has changed the word.
        if word.load(Relaxed) == expected {
            // A wait of more than a century is one for ever, and cannot make the clock overflow.
            let deadline = timeout.filter(|it| it.as_secs() < 1 << 32).map(|timeout| self.now() + timeout);
            self.shared.wait_as(table, State::Blocked(word.as_ptr().addr(), deadline));
        }
    }

    fn wake(&self, word: &AtomicU32) {
        let table = &mut *self.shared.table.lock();
        let is_woken =
            |it: &&mut Member| matches!(it.state, State::Blocked(address, _) if address == word.as_ptr().addr());
        for member in table.members.iter_mut().filter(is_woken) {
            member.state = State::Ready;
        }
        self.shared.pass_turn(table);
    }

    fn yield_now(&self) {
        self.shared.wait_as(self.shared.table.lock(), State::Ready);
    }

    fn spend(&self, time: Duration) {
        self.shared.spend(time);
    }

    fn end_step(&self) {
        let mut table = self.shared.table.lock();
        table.activity += 1;
        if table.me().state != State::HasTurn || table.random.u32(..STEPS_IN_TURN) == 0 {
            self.shared.wait_as(table, State::Ready);
        }
    }

    fn leave(&self) {
        self.shared.leave();
    }

    fn seed(&self) -> Option<u64> {
        Some(self.seed)
    }

    fn pick_worker(&self, count: usize) -> Option<usize> {
        Some(self.shared.table.lock().random.usize(..count))
    }
}
