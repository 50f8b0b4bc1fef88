//! Properties in the format of `Properties.store`, which the tools load again.

use midden_runtime::known::KnownMethod;
use midden_runtime::{Result, Thread};

const SUPPORT: &str = "jdk/internal/vm/VMSupport";
static OF_SYSTEM: KnownMethod = KnownMethod::new(SUPPORT, "serializePropertiesToByteArray", "()[B");
static OF_AGENTS: KnownMethod = KnownMethod::new(SUPPORT, "serializeAgentPropertiesToByteArray", "()[B");

pub(crate) fn of_system(thread: &mut Thread) -> Result<String> {
    super::reply_of(thread, &OF_SYSTEM, &[])
}

pub(crate) fn of_agents(thread: &mut Thread) -> Result<String> {
    super::reply_of(thread, &OF_AGENTS, &[])
}
