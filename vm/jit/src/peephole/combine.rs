//! Making one instruction of two, where the first only prepares a register for the second.

use iced_x86::{Code, Instruction, MemoryOperand, Mnemonic, OpKind, Register};

use super::listing::{Line, Listing};
use super::liveness::{Effects, FLAGS, Registers, bit_of};

pub fn pairs(listing: &mut Listing) {
    let mut effects = Effects::new();
    // The lines that have been passed since the last one that something jumps to, and are still there.
    let mut block: Vec<usize> = Vec::new();
    for index in 0..listing.lines.len() {
        if listing.lines[index].is_target {
            block.clear();
        }
        let Some(mut second) = listing.lines[index].instruction else { continue };
        shorten_immediate(&mut second);
        // Where a null check fails, the first one's register would not have been set.
        let on_null = listing.lines[index].on_null.map_or(0, |it| listing.lines[listing.index_of(it)].live_before);
        while let Some(&previous) = block.last()
            && let Line { instruction: Some(first), on_null: None, .. } = listing.lines[previous]
            && let pair = (Pair { first, second, live_after: listing.lines[index].live_after, on_null })
            && let Some(mut both) = pair.combine(&mut effects)
        {
            both.set_next_ip(second.next_ip());
            second = both;
            listing.lines[previous].instruction = None;
            block.pop();
        }
        listing.lines[index].instruction = Some(second);
        block.push(index);
    }
}

fn shorten_immediate(add: &mut Instruction) {
    let (code, kind, immediate) = match add.code() {
        Code::Add_rm32_imm32 | Code::Add_EAX_imm32 => (Code::Add_rm32_imm8, OpKind::Immediate8to32, add.immediate32()),
        Code::Add_rm64_imm32 | Code::Add_RAX_imm32 => (Code::Add_rm64_imm8, OpKind::Immediate8to64, add.immediate32()),
        _ => return,
    };
    if let Ok(small) = i8::try_from(immediate as i32) {
        add.set_code(code);
        add.set_op1_kind(kind);
        add.set_immediate8(small as u8);
    }
}

struct Pair {
    first: Instruction,
    second: Instruction,
    live_after: Registers,
    /// What is live where the second goes if it faults.
    on_null: Registers,
}

impl Pair {
    fn combine(&self, effects: &mut Effects) -> Option<Instruction> {
        let Self { first, second, .. } = self;
        let temporary = first.op0_register();
        if first.op0_kind() != OpKind::Register || !temporary.is_gpr() || temporary.size() < size_of::<u32>() {
            return None;
        }
        let both = match (first.mnemonic(), first.op1_kind()) {
            (Mnemonic::Add, _) if temporary == Register::RSP && self.restores_stack() => return Some(*second),
            (Mnemonic::Mov, OpKind::Register) if temporary.is_gpr64() => match scale_of(second) {
                Some(scale) if second.op0_register() == temporary && self.live_after & FLAGS == 0 => {
                    let scaled = MemoryOperand::with_index_scale_displ_size(first.op1_register(), scale, 0, 8);
                    return Instruction::with2(Code::Lea_r64_m, temporary, scaled).ok();
                }
                _ => self.with_register(first.op1_register())?,
            },
            (Mnemonic::Mov, OpKind::Memory) if !first.is_ip_rel_memory_operand() => self.with_memory()?,
            (Mnemonic::Movzx | Mnemonic::Movsx, OpKind::Memory) => self.with_byte()?,
            (Mnemonic::Lea, _) if first.memory_base() == Register::None && first.memory_displacement64() == 0 => {
                self.with_index(first.memory_index(), first.memory_index_scale())?
            }
            // If it faults, the register is null, shifted or not.
            (Mnemonic::Shl, _) => {
                let both = self.with_index(temporary, scale_of(first)?)?;
                let effect = effects.of(second);
                let mut without = both;
                without.set_memory_index(Register::None);
                let is_needed =
                    (self.live_after & !effect.kills | effects.of(&without).reads) & (bit_of(temporary) | FLAGS);
                return (is_needed == 0 && self.on_null & FLAGS == 0).then_some(both);
            }
            _ => return None,
        };
        // The first one's result must have been for the second alone.
        let effect = effects.of(&both);
        let needed = self.live_after & !effect.kills | self.on_null;
        let is_own_source =
            [first.memory_base(), first.memory_index()].into_iter().any(|it| bit_of(it) == bit_of(temporary));
        let is_used = effect.reads & bit_of(temporary) != 0 && !(is_own_source && self.uses_once(effects));
        (needed & bit_of(temporary) == 0 && !is_used).then_some(both)
    }

    /// Whether the second has no use for the first one's result but the operand that is replaced.
    fn uses_once(&self, effects: &mut Effects) -> bool {
        let (second, temporary) = (&self.second, bit_of(self.first.op0_register()));
        if self.first.mnemonic() == Mnemonic::Lea {
            let mut without = *second;
            without.set_memory_base(Register::None);
            return effects.of(&without).reads & temporary == 0;
        }
        // What a load is folded into has no other operand in that register, but a call has its arguments.
        second.mnemonic() != Mnemonic::Call
    }

    /// An epilogue frees the frame twice.
    fn restores_stack(&self) -> bool {
        let second = &self.second;
        second.mnemonic() == Mnemonic::Mov
            && (second.op0_register(), second.op1_register()) == (Register::RSP, Register::RBP)
            && self.live_after & FLAGS == 0
    }

    fn has_memory_operand(&self) -> bool {
        self.second.op_kinds().any(|kind| kind == OpKind::Memory)
    }

    /// The first is a copy of `original`.
    fn with_register(&self, original: Register) -> Option<Instruction> {
        let (mut both, copy) = (self.second, self.first.op0_register());
        if self.has_memory_operand() && both.memory_base() == copy {
            both.set_memory_base(original);
        } else if both.mnemonic() == Mnemonic::Cmp && both.op0_kind() == OpKind::Register && both.op0_register() == copy
        {
            both.set_op0_register(original);
        } else {
            return None;
        }
        Some(both)
    }

    /// The first gives `index` times `scale`.
    fn with_index(&self, index: Register, scale: u32) -> Option<Instruction> {
        let mut both = self.second;
        if !self.has_memory_operand()
            || (both.memory_base(), both.memory_index()) != (self.first.op0_register(), Register::None)
        {
            return None;
        }
        both.set_memory_base(Register::None);
        both.set_memory_index(index);
        both.set_memory_index_scale(scale);
        both.set_memory_displ_size(8);
        Some(both)
    }

    /// The first is a load of a whole register.
    fn with_memory(&self) -> Option<Instruction> {
        let (second, loaded, memory) = (&self.second, self.first.op0_register(), memory_of(&self.first));
        if self.has_memory_operand() {
            return None;
        }
        let [left, right] = [second.op0_register(), second.op1_register()];
        let by_width = |narrow: Code, wide: Code| if loaded.is_gpr64() { wide } else { narrow };
        let both = match (second.mnemonic(), second.op1_kind()) {
            (Mnemonic::Call, _) if left == loaded => Instruction::with1(Code::Call_rm64, memory),
            (Mnemonic::Cmp, OpKind::Register) if right == loaded && left != loaded => {
                Instruction::with2(by_width(Code::Cmp_r32_rm32, Code::Cmp_r64_rm64), left, memory)
            }
            (Mnemonic::Cmp, OpKind::Register) if left == loaded && right != loaded => {
                Instruction::with2(by_width(Code::Cmp_rm32_r32, Code::Cmp_rm64_r64), memory, right)
            }
            (Mnemonic::Test, OpKind::Register) if left == loaded && right == loaded => {
                Instruction::with2(by_width(Code::Cmp_rm32_imm8, Code::Cmp_rm64_imm8), memory, 0)
            }
            (Mnemonic::Cmp, OpKind::Immediate32) if left == loaded => {
                Instruction::with2(Code::Cmp_rm32_imm32, memory, second.immediate32())
            }
            _ => return None,
        };
        both.ok()
    }

    /// The first is a load of a byte, such as a flag.
    fn with_byte(&self) -> Option<Instruction> {
        let (first, second) = (&self.first, &self.second);
        let keeps_sign = first.mnemonic() == Mnemonic::Movsx && second.code() == Code::Test_rm32_r32;
        let is_tested = (keeps_sign || second.code() == Code::Test_rm8_r8)
            && second.op0_kind() == OpKind::Register
            && second.op0_register() == second.op1_register()
            && bit_of(second.op0_register()) == bit_of(first.op0_register());
        if !is_tested || first.memory_size().size() != 1 || first.is_ip_rel_memory_operand() {
            return None;
        }
        Instruction::with2(Code::Cmp_rm8_imm8, memory_of(first), 0).ok()
    }
}

/// Of a shift that an address can stand in for.
fn scale_of(shift: &Instruction) -> Option<u32> {
    let is_fit = shift.code() == Code::Shl_rm64_imm8 && shift.op0_kind() == OpKind::Register && shift.immediate8() <= 3;
    is_fit.then(|| 1 << shift.immediate8())
}

fn memory_of(it: &Instruction) -> MemoryOperand {
    let (scale, displacement) = (it.memory_index_scale(), it.memory_displacement64() as i64);
    let size = it.memory_displ_size();
    MemoryOperand::with_base_index_scale_displ_size(it.memory_base(), it.memory_index(), scale, displacement, size)
}
