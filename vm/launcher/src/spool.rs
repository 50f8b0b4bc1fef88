//! A thread that writes the log files, so that no thread of the program waits for a disk.
//!
//! The process does not end, by an exit or by a crash, until that thread has caught up.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;

/// With so many writes waiting, the disk has fallen behind for good, and the program waits for it.
const BACKLOG: usize = 16 << 10;
const STACK: usize = 256 << 10;

type Write = Box<dyn FnOnce() + Send>;

static QUEUE: OnceLock<Mutex<SyncSender<Write>>> = OnceLock::new();
static SUBMITTED: AtomicU64 = AtomicU64::new(0);
static WRITTEN: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static IS_WRITER: Cell<bool> = const { Cell::new(false) };
}

/// Starts the thread. Until then, whoever submits a write does it.
pub fn start() -> io::Result<()> {
    let (sender, receiver) = sync_channel::<Write>(BACKLOG);
    thread::Builder::new().name("Log Writer".to_owned()).stack_size(STACK).spawn(|| {
        IS_WRITER.set(true);
        for write in receiver {
            write();
            WRITTEN.fetch_add(1, SeqCst);
        }
    })?;
    QUEUE.set(Mutex::new(sender)).expect("a process has one VM");
    // SAFETY: `catch_up` only reads atomics and sleeps, which a signal handler may do.
    unsafe { midden_jdk::at_end(catch_up) };
    Ok(())
}

/// Has `write` run after all that were submitted before.
pub fn submit(write: impl FnOnce() + Send + 'static) {
    let Some(queue) = QUEUE.get() else { return write() };
    // Counted under the lock, so that the count is this write's place in the queue.
    let queue = queue.lock();
    queue.send(Box::new(write)).expect("the writer never ends");
    SUBMITTED.fetch_add(1, SeqCst);
}

/// Returns once all that has been submitted so far is written.
pub fn catch_up() {
    let goal = SUBMITTED.load(SeqCst);
    while WRITTEN.load(SeqCst) < goal && !IS_WRITER.get() {
        thread::sleep(Duration::from_micros(100));
    }
}
