//! Starting the JMX agent, which is the JDK's own.

use midden_jdk::settings::settings;
use midden_runtime::known::KnownMethod;
use midden_runtime::{Result, Thread};

use crate::modules;

const AGENT: &str = "jdk/internal/agent/Agent";
static START: KnownMethod = KnownMethod::new(AGENT, "startAgent", "()V");
static START_LOCAL: KnownMethod = KnownMethod::new(AGENT, "startLocalManagementAgent", "()V");

/// As in HotSpot, any of its properties on the command line starts it. It reads them itself.
pub(crate) fn start_if_configured(thread: &mut Thread) -> Result<()> {
    let is_configured = settings().properties.iter().any(|(name, _)| name.starts_with("com.sun.management"));
    if is_configured { call(thread, &START) } else { Ok(()) }
}

/// Starts it for clients on this machine. It leaves its address among the agent properties.
pub(crate) fn start_local(thread: &mut Thread) -> Result<()> {
    call(thread, &START_LOCAL)
}

fn call(thread: &mut Thread, method: &KnownMethod) -> Result<()> {
    modules::load(thread, "jdk.management.agent")?;
    method.call(thread, &[]).map(drop)
}
