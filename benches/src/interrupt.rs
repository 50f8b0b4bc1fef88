//! Ctrl-C and its kin end the lab at once, unless it has something of its own to stop first.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{fmt, io};

use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));
static HAS_ARRIVED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// SIGHUP is left alone, so that `nohup` works.
pub fn install() -> io::Result<()> {
    for signal in [SIGINT, SIGQUIT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&IS_IDLE))?;
        flag::register(signal, Arc::clone(&HAS_ARRIVED))?;
    }
    Ok(())
}

/// While this lives a signal is only noted, and the holder must poll [`Deferral::check`].
pub struct Deferral {
    was_idle: bool,
}

impl Deferral {
    pub fn begin() -> Self {
        Self { was_idle: IS_IDLE.swap(false, Ordering::SeqCst) }
    }

    pub fn check(&self) -> Result<(), Interrupted> {
        if HAS_ARRIVED.load(Ordering::SeqCst) { Err(Interrupted) } else { Ok(()) }
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        IS_IDLE.store(self.was_idle, Ordering::SeqCst);
    }
}

#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
