//! Thin locks: one compare and swap to take a free lock, and a plain store to enter again or to leave.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use midden_gc::Lock;
use midden_runtime::compiled::layout::{HELD_MONITORS, LOCK_OWNER};
use midden_runtime::compiled::leaves;
use midden_runtime::vm;

use super::Lowering;
use super::memory::flags;
use crate::ir::{SiteId, Type, Value};

impl Lowering<'_> {
    pub(super) fn enter_monitor(&mut self, object: Value, site: SiteId) {
        let (address, slow, held) = (self.read(object), self.cold_block(), self.out.create_block());
        let (cell, owner) = self.owner_of(address);
        self.leave_if(owner, held);
        let (nobody, own) = (self.out.ins().iconst(types::I16, 0), self.load_thread(types::I16, LOCK_OWNER));
        let found = self.out.ins().atomic_cas(flags(), cell, nobody, own);
        self.leave_if(found, slow);
        self.count_monitor(1);
        self.or_else(None, held, |this| {
            this.require_own(owner, slow);
            let reentries = this.load_word(types::I8, address, Lock::REENTRIES_OFFSET);
            this.change_reentries(address, reentries, 1, slow);
            None
        });
        self.or_call_runtime(address, slow, site);
    }

    pub(super) fn exit_monitor(&mut self, object: Value, site: SiteId) {
        let (address, nested) = (self.read(object), self.out.create_block());
        let (slow, wake) = (self.cold_block(), self.cold_block());
        let (cell, owner) = self.owner_of(address);
        self.require_own(owner, slow);
        let reentries = self.load_word(types::I8, address, Lock::REENTRIES_OFFSET);
        self.leave_if(reentries, nested);
        let nobody = self.out.ins().iconst(types::I16, 0);
        self.out.ins().store(flags(), nobody, cell, 0);
        self.count_monitor(-1);
        let first_byte = self.out.ins().atomic_load(types::I8, flags(), address);
        let has_entrants = self.out.ins().band_imm_u(first_byte, i64::from(Lock::HAS_ENTRANTS));
        self.leave_if(has_entrants, wake);
        self.or_else(None, wake, |this| {
            let thread = this.thread();
            this.call_c(leaves::wake_entrant as *const () as usize, &[thread, address], None)
        });
        self.or_else(None, nested, |this| {
            this.change_reentries(address, reentries, -1, slow);
            None
        });
        self.or_call_runtime(address, slow, site);
    }

    fn count_monitor(&mut self, change: i64) {
        if vm().has_continuations() {
            let count = self.load_thread(types::I32, HELD_MONITORS);
            let (changed, thread) = (self.out.ins().iadd_imm_s(count, change), self.thread());
            self.out.ins().store(flags(), changed, thread, HELD_MONITORS as i32);
        }
    }

    /// Where the object names its lock's owner, and whom it names.
    fn owner_of(&mut self, address: clif::Value) -> (clif::Value, clif::Value) {
        let cell = self.out.ins().iadd_imm_u(address, Lock::OWNER_OFFSET as i64);
        (cell, self.out.ins().atomic_load(types::I16, flags(), cell))
    }

    fn require_own(&mut self, owner: clif::Value, slow: clif::Block) {
        let own = self.load_thread(types::I16, LOCK_OWNER);
        let is_other = self.out.ins().icmp(IntCC::NotEqual, owner, own);
        self.leave_if(is_other, slow);
    }

    /// At the most that the byte can count, the runtime has the rest.
    fn change_reentries(&mut self, address: clif::Value, reentries: clif::Value, change: i64, slow: clif::Block) {
        let is_most = self.out.ins().icmp_imm_u(IntCC::Equal, reentries, i64::from(u8::MAX));
        self.leave_if(is_most, slow);
        let changed = self.out.ins().iadd_imm_s(reentries, change);
        self.out.ins().store(flags(), changed, address, Lock::REENTRIES_OFFSET as i32);
    }

    fn or_call_runtime(&mut self, address: clif::Value, slow: clif::Block, site: SiteId) {
        self.or_else(None, slow, |this| {
            let operand = this.compress(address);
            this.call_runtime(site, &[operand], Type::Void)
        });
    }
}
