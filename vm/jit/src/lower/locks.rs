//! Thin locks: one compare and swap of the mark word, while the lock is free or this thread's.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use midden_gc::{Lock, Mark};
use midden_runtime::compiled::layout::THIN_LOCK;

use super::Lowering;
use super::memory::flags;
use crate::ir::{SiteId, Type, Value};

/// What each entry after the first adds to the mark word.
fn level() -> i64 {
    let at = |depth: u32| Mark::lock_bits(Lock::Thin { owner: 1, depth });
    (at(2) - at(1)) as i64
}

impl Lowering<'_> {
    pub(super) fn enter_monitor(&mut self, object: Value, site: SiteId) {
        self.change_lock(object, site, |this, lock, once, slow| {
            let held = this.out.create_block();
            this.leave_if(lock, held);
            this.or_else(Some(once), held, |this| Some(this.nested(lock, once, Lock::MAX_DEPTH - 1, level(), slow)))
        });
    }

    pub(super) fn exit_monitor(&mut self, object: Value, site: SiteId) {
        self.change_lock(object, site, |this, lock, once, slow| {
            let (is_other, other) = (this.out.ins().icmp(IntCC::NotEqual, lock, once), this.out.create_block());
            this.leave_if(is_other, other);
            let release = this.out.ins().ineg(once);
            this.or_else(Some(release), other, |this| Some(this.nested(lock, once, Lock::MAX_DEPTH, -level(), slow)))
        });
    }

    /// Goes on with `change` if the thread holds the lock at most `depth` times, and to `slow` if not.
    fn nested(
        &mut self,
        lock: clif::Value,
        once: clif::Value,
        depth: u32,
        change: i64,
        slow: clif::Block,
    ) -> clif::Value {
        let levels = self.out.ins().isub(lock, once);
        let is_ours = self.out.ins().icmp_imm_u(IntCC::UnsignedLessThan, levels, i64::from(depth) * level());
        self.proceed_if(is_ours, slow);
        self.out.ins().iconst(types::I64, change)
    }

    /// Adds to the mark word what `change` works out from its lock bits and those of a lock that the thread holds once.
    fn change_lock(
        &mut self,
        object: Value,
        site: SiteId,
        change: impl FnOnce(&mut Self, clif::Value, clif::Value, clif::Block) -> Option<clif::Value>,
    ) {
        let (address, slow) = (self.read(object), self.cold_block());
        let mark = self.out.ins().atomic_load(types::I64, flags(), address);
        let lock = self.out.ins().band_imm_u(mark, Mark::LOCK_BITS as i64);
        let once = self.load_thread(types::I64, THIN_LOCK);
        let change = change(self, lock, once, slow).expect("both ways give a change");
        let changed = self.out.ins().iadd(mark, change);
        let found = self.out.ins().atomic_cas(flags(), address, mark, changed);
        let has_stored = self.out.ins().icmp(IntCC::Equal, found, mark);
        self.proceed_if(has_stored, slow);
        self.or_else(None, slow, |this| {
            let operand = this.compress(address);
            this.call_runtime(site, &[operand], Type::Void)
        });
    }
}
