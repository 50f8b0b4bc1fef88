//! Implicit null checks: a test for null goes, if an access that follows at once would fault on it. The signal's handler
//! then takes the thread where the test would have.

use iced_x86::{Code, FlowControl, Instruction, Mnemonic, OpKind, Register};
use midden_runtime::compiled::layout::NULL_PAGE;

use super::listing::{Label, Listing};
use super::liveness::{Effects, FLAGS, Registers, bit_of};

/// How many instructions may lie between the test and the access.
const MOST_BETWEEN: usize = 3;
/// How many may lie between a failed test and its call of the runtime.
const LONGEST_FAILURE: usize = 200;

/// `never_returns` tells of the call that returns to a label. Only such a failure is rare enough for a signal.
pub fn make_implicit(listing: &mut Listing, never_returns: impl Fn(Label) -> bool) {
    let mut effects = Effects::new();
    // From the end, so that a register which is tested twice loses both tests.
    for index in (0..listing.lines.len()).rev() {
        if let Some(test) = listing.lines[index].instruction
            && test.code() == Code::Test_rm64_r64
            && test.op0_register() == test.op1_register()
            && let Some(jump) = listing.next_in_block(index + 1)
            && listing.lines[jump].instruction.is_some_and(|it| it.mnemonic() == Mnemonic::Je)
            && listing.lines[jump].live_after & FLAGS == 0
            && let Some(failure) = listing.lines[jump].target()
            && let needed = listing.lines[listing.index_of(failure)].live_before
            && let Some(access) = find_access(listing, jump, test.op0_register(), needed, &mut effects)
            && call_after(listing, failure).is_some_and(&never_returns)
        {
            listing.lines[access].on_null = Some(failure);
            (listing.lines[index].instruction, listing.lines[jump].instruction) = (None, None);
            for line in &mut listing.lines[jump..access] {
                line.live_after |= needed;
            }
        }
    }
}

/// The line after `jump` that uses `pointer` as an address, if nothing before that disturbs what is `needed` on failure.
fn find_access(
    listing: &Listing,
    jump: usize,
    pointer: Register,
    needed: Registers,
    effects: &mut Effects,
) -> Option<usize> {
    let mut index = jump;
    for _ in 0..=MOST_BETWEEN {
        index = listing.next_in_block(index + 1)?;
        let it = listing.lines[index].instruction?;
        let touches_memory = it.mnemonic() != Mnemonic::Lea && it.op_kinds().any(|kind| kind == OpKind::Memory);
        if touches_memory && it.memory_base() == pointer {
            let is_near = it.memory_index() == Register::None && it.memory_displacement64() < NULL_PAGE as u64 / 2;
            return (is_near && it.flow_control() == FlowControl::Next).then_some(index);
        }
        if !is_harmless(&it, touches_memory) || effects.of(&it).writes & (needed | bit_of(pointer)) != 0 {
            return None;
        }
    }
    None
}

/// Whether it cannot fault, and writes only a general register and the flags.
fn is_harmless(it: &Instruction, touches_memory: bool) -> bool {
    use Mnemonic::*;
    matches!(it.mnemonic(), Mov | Movzx | Movsx | Movsxd | Lea | Add | Sub | And | Xor | Shl)
        && it.op0_kind() == OpKind::Register
        && (!touches_memory || it.memory_base() == Register::RSP)
}

/// The label that the first call from `start` on returns to, if the way there has no fork.
fn call_after(listing: &Listing, start: Label) -> Option<Label> {
    let mut index = listing.index_of(start);
    for _ in 0..LONGEST_FAILURE {
        let line = &listing.lines[index];
        index = match line.instruction.map_or(FlowControl::Next, |it| it.flow_control()) {
            FlowControl::Next => index + 1,
            FlowControl::UnconditionalBranch => listing.index_of(line.target()?),
            FlowControl::Call => return line.instruction.map(|call| call.next_ip32()),
            _ => return None,
        };
    }
    None
}
