//! For `VerifyBarriers`: numbers for the places in the program that load and store references.

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::{StackFrame, Vm};

#[derive(Default)]
pub(crate) struct AccessSites(RwLock<Sites>);

#[derive(Default)]
struct Sites {
    /// By class number, method index and bytecode index.
    numbers: FxHashMap<(u64, u16, u16), u32>,
    /// As text, since a class may be unloaded before its store is reported.
    names: Vec<String>,
}

impl Vm {
    /// The number, from 1, of the innermost of these frames that has source code. For a store by `arraycopy`, `Unsafe`
    /// or a var handle, that is its caller. With no such frame it is 0.
    pub fn access_site(&self, mut frames: impl Iterator<Item = StackFrame>) -> u32 {
        let is_plumbing = |frame: &StackFrame| {
            let method = frame.method;
            let is_library = |prefix: &str| method.holder.loader.is_boot() && method.holder.name.starts_with(prefix);
            method.is_native()
                || method.is_hidden()
                || is_library("java/lang/invoke/VarHandle")
                || is_library("jdk/internal/misc/Unsafe")
        };
        let Some(frame) = frames.find(|frame| !is_plumbing(frame)) else { return 0 };
        let key = (frame.method.holder.number, frame.method.index, frame.bci);
        let known = self.access_sites.0.read().numbers.get(&key).copied();
        known.unwrap_or_else(|| {
            let Sites { numbers, names } = &mut *self.access_sites.0.write();
            *numbers.entry(key).or_insert_with(|| {
                names.push(frame.to_string());
                names.len() as u32
            })
        })
    }

    pub(crate) fn describe_access_site(&self, site: u32) -> String {
        self.access_sites.0.read().names[site as usize - 1].clone()
    }
}
