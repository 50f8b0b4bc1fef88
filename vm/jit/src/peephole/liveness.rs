//! Which general registers, and whether the flags, may be needed before and after each instruction.

use iced_x86::{
    FlowControl, Instruction, InstructionInfoFactory, InstructionInfoOptions, OpAccess, Register, RflagsBits,
};

use super::listing::Listing;

/// A bit for each general register, and then [`FLAGS`].
pub type Registers = u32;

pub const FLAGS: Registers = 1 << 16;

pub fn bit_of(register: Register) -> Registers {
    if register.is_gpr() { 1 << register.full_register().number() } else { 0 }
}

fn bits_of<const N: usize>(registers: [Register; N]) -> Registers {
    registers.into_iter().map(bit_of).sum()
}

/// What an instruction does with registers.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub reads: Registers,
    /// In whole or in part, always or sometimes.
    pub writes: Registers,
    /// Those of which nothing is left.
    pub kills: Registers,
}

pub struct Effects(InstructionInfoFactory);

impl Effects {
    pub fn new() -> Self {
        Self(InstructionInfoFactory::new())
    }

    pub fn of(&mut self, instruction: &Instruction) -> Effect {
        use Register::*;
        const STATUS: u32 = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::CF | RflagsBits::PF;
        let mut effect = Effect::default();
        for used in self.0.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE).used_registers() {
            let (bit, access) = (bit_of(used.register()), used.access());
            if !matches!(access, OpAccess::Write | OpAccess::CondWrite) {
                effect.reads |= bit;
            }
            if !matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess) {
                effect.writes |= bit;
            }
            if access == OpAccess::Write && used.register().size() >= size_of::<u32>() {
                effect.kills |= bit;
            }
        }
        effect.reads |= if instruction.rflags_read() != 0 { FLAGS } else { 0 };
        effect.writes |= if instruction.rflags_modified() != 0 { FLAGS } else { 0 };
        effect.kills |= if instruction.rflags_modified() & STATUS == STATUS { FLAGS } else { 0 };
        match instruction.flow_control() {
            // Only stubs are called directly. They take no register but these, and preserve all but the flags.
            FlowControl::Call => {
                effect.reads |= bits_of([RBP, R15]);
                effect.kills |= FLAGS;
            }
            // Java's convention and C's agree on the arguments, and neither preserves these.
            FlowControl::IndirectCall => {
                let arguments = bits_of([RDI, RSI, RDX, RCX, R8, R9]);
                effect.reads |= arguments | bits_of([RBP, R15]);
                effect.kills |= arguments | bits_of([RAX, R10, R11]) | FLAGS;
            }
            FlowControl::Return => effect.reads |= bits_of([RAX, RBP, R15]),
            _ => {}
        }
        effect.writes |= effect.kills;
        effect
    }
}

pub fn find(listing: &mut Listing) {
    let mut effects = Effects::new();
    let effects: Vec<Effect> =
        listing.lines.iter().map(|line| line.instruction.map(|it| effects.of(&it)).unwrap_or_default()).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (index, effect) in effects.iter().enumerate().rev() {
            let line = &listing.lines[index];
            let mut live = if line.falls_through() { listing.lines[index + 1].live_before } else { 0 };
            for &target in line.target().iter().chain(&line.cases) {
                live |= listing.lines[listing.index_of(target)].live_before;
            }
            let line = &mut listing.lines[index];
            has_changed |= line.live_after != live;
            (line.live_after, line.live_before) = (live, live & !effect.kills | effect.reads);
        }
    }
}
