//! Properties in the format of `Properties.store`, which the tools load again.

use midden_runtime::known::KnownMethod;
use midden_runtime::{Result, Thread};

const SUPPORT: &str = "jdk/internal/vm/VMSupport";
static OF_SYSTEM: KnownMethod = KnownMethod::new(SUPPORT, "serializePropertiesToByteArray", "()[B");
static OF_AGENTS: KnownMethod = KnownMethod::new(SUPPORT, "serializeAgentPropertiesToByteArray", "()[B");

pub(crate) fn of_system(thread: &mut Thread) -> Result<String> {
    stored_by(thread, &OF_SYSTEM)
}

pub(crate) fn of_agents(thread: &mut Thread) -> Result<String> {
    stored_by(thread, &OF_AGENTS)
}

/// The bytes are ASCII, since the format escapes all else.
fn stored_by(thread: &mut Thread, method: &KnownMethod) -> Result<String> {
    let array = method.call(thread, &[])?.reference();
    let bytes: Vec<i8> = thread.non_null(array)?.get(thread).to_vec();
    Ok(bytes.into_iter().map(|byte| char::from(byte.cast_unsigned())).collect())
}
