//! Starting the JMX agent, which is the JDK's own.

use midden_jdk::settings::settings;
use midden_runtime::known::KnownMethod;
use midden_runtime::{Result, Thread};

const AGENT: &str = "jdk/internal/agent/Agent";
static START: KnownMethod = KnownMethod::new(AGENT, "startAgent", "()V");
static START_LOCAL: KnownMethod = KnownMethod::new(AGENT, "startLocalManagementAgent", "()V");
static LOAD_MODULE: KnownMethod =
    KnownMethod::new("jdk/internal/module/Modules", "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");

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
    thread.scope(|thread| {
        // A program that is a module may have been started without it.
        let module = thread.new_string("jdk.management.agent")?;
        LOAD_MODULE.call(thread, &[module.into()])?;
        method.call(thread, &[]).map(drop)
    })
}
