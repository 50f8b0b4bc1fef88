//! `Thread.dump_to_file`, which the library carries out. It lists virtual threads too, and does not stop the program.

use midden_jdk::settings::settings;
use midden_runtime::known::KnownMethod;
use midden_runtime::{Result, Thread, errors};

use super::syntax::Arguments;

const DUMPER: &str = "jdk/internal/vm/ThreadDumper";
static AS_TEXT: KnownMethod = KnownMethod::new(DUMPER, "dumpThreads", "(Ljava/lang/String;Z)[B");
static AS_JSON: KnownMethod = KnownMethod::new(DUMPER, "dumpThreadsToJson", "(Ljava/lang/String;Z)[B");

pub(super) fn dump(thread: &mut Thread, arguments: &Arguments) -> Result<String> {
    if settings().release.feature < 21 {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Thread.dump_to_file needs JDK 21 or later"));
    }
    let method = match arguments.get("-format") {
        None | Some("plain") => &AS_TEXT,
        Some("json") => &AS_JSON,
        Some(other) => {
            return Err(thread.throw(errors::ILLEGAL_ARGUMENT, format!("-format is plain or json, not {other}")));
        }
    };
    thread.scope(|thread| {
        let path = thread.new_string(arguments.get("filepath").expect("it is mandatory"))?;
        super::reply_of(thread, method, &[path.into(), arguments.is_on("-overwrite").into()])
    })
}
