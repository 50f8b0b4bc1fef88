//! The launcher's answers to tools: the flags as they are now, changes to them, and the logs' layouts.

use std::path::PathBuf;

use midden_gc::events::Snapshot;
use midden_gc::flags::{BadValue, FlagKind, Value};
use midden_gc::{Flag, Scheduler};
use midden_jdk::{Controls, ErrorCommands, FlagState};
use midden_runtime::vm;
use parking_lot::Mutex;

use crate::clock::Epoch;
use crate::flags::runtime_flags::HEAP_DUMP_ON_OUT_OF_MEMORY_ERROR;
use crate::flags::{HEAP_DUMP_PATH, ON_ERROR, ON_OUT_OF_MEMORY_ERROR, Settings};
use crate::reports::gc_log;
use crate::spool;

pub struct RunControls {
    /// For the flags that take text, and HotSpot's. The heap has the values of the others.
    settings: Mutex<Settings>,
    error_commands: ErrorCommands,
    epoch: Epoch,
}

impl RunControls {
    pub fn new(settings: Settings, clock: &dyn Scheduler) -> Self {
        let commands = |flag| settings.text(flag).map(str::to_owned);
        let error_commands =
            ErrorCommands { on_error: commands(&ON_ERROR), on_out_of_memory: commands(&ON_OUT_OF_MEMORY_ERROR) };
        Self { settings: Mutex::new(settings), error_commands, epoch: Epoch::of(clock) }
    }
}

impl Controls for RunControls {
    fn flags(&self) -> Vec<FlagState> {
        self.settings.lock().states(vm().heap.flags())
    }

    fn flag_listing(&self) -> String {
        self.settings.lock().listing(vm().heap.flags())
    }

    fn set_flag(&self, name: &str, value: &str) -> Result<(), String> {
        if name == HEAP_DUMP_PATH.name {
            self.settings.lock().change_text(&HEAP_DUMP_PATH, value);
            return Ok(());
        }
        let manageable = self.settings.lock().table.manageable(name);
        let Some(flag) = manageable else {
            if self.flags().iter().any(|flag| flag.name == name) {
                return Err(format!("flag '{name}' cannot be changed"));
            }
            return Err(format!("flag {name} does not exist"));
        };
        vm().heap.change_flag(flag, parse(flag, value)?).map_err(|bad| match bad {
            BadValue::OutOfRange { min, max, .. } => format!("{name} error: must have value in range [{min}...{max}]"),
            bad => format!("{name} error: {bad}"),
        })
    }

    fn heap_dump_path(&self) -> Option<PathBuf> {
        let is_wanted = vm().heap.flags().is_on(&HEAP_DUMP_ON_OUT_OF_MEMORY_ERROR);
        is_wanted.then(|| self.settings.lock().text(&HEAP_DUMP_PATH).unwrap_or_default().into())
    }

    fn error_commands(&self) -> &ErrorCommands {
        &self.error_commands
    }

    fn heap_summary(&self, heap: &Snapshot) -> String {
        gc_log::heap_info(heap).into_iter().map(|line| line + "\n").collect()
    }

    fn flush_logs(&self) {
        spool::catch_up();
    }

    fn local_time(&self, format: &str) -> String {
        self.epoch.local(vm().sched.now()).strftime(format).to_string()
    }
}

fn parse(flag: &Flag, value: &str) -> Result<Value, &'static str> {
    match (flag.kind, value.to_ascii_lowercase().as_str()) {
        (FlagKind::Bool, "1" | "true") => Ok(Value::Bool(true)),
        (FlagKind::Bool, "0" | "false") => Ok(Value::Bool(false)),
        (FlagKind::Bool, _) => Err("flag value must be a boolean (1/0 or true/false)"),
        (_, number) => number.parse().map(Value::Number).map_err(|_| "flag value must be an unsigned integer"),
    }
}
