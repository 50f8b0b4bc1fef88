//! Changes to the module graph that agents need.

use midden_runtime::known::KnownMethod;
use midden_runtime::{Handle, Result, Thread};

const MODULES: &str = "jdk/internal/module/Modules";
static LOAD: KnownMethod = KnownMethod::new(MODULES, "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");
static TRANSFORMED: KnownMethod = KnownMethod::new(MODULES, "transformedByAgent", "(Ljava/lang/Module;)V");

/// A program that is a module may have been started without it.
pub(crate) fn load(thread: &mut Thread, name: &str) -> Result<()> {
    thread.scope(|thread| {
        let name = thread.new_string(name)?;
        LOAD.call(thread, &[name.into()]).map(drop)
    })
}

/// Lets a named module read the unnamed ones in which an agent's own classes are.
pub(crate) fn open_to_agents(thread: &mut Thread, module: Handle) -> Result<()> {
    TRANSFORMED.call(thread, &[module.into()]).map(drop)
}
