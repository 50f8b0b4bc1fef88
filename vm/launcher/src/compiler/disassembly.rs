//! Lists x86-64 machine code in Intel's syntax, with the names of the thread's fields.
//!
//! Jump tables and constants lie among the instructions. Each is found through the instruction that addresses it,
//! which comes before it, so one pass from the first byte tells code from data.

use std::collections::{BTreeMap, BTreeSet};

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic, Register};
use midden_gc::barrier::ThreadState;
use midden_runtime::compiled::layout;

const THREAD: Register = Register::R15;
/// The width of the column of instructions.
const WIDTH: usize = 44;
const WORD: usize = size_of::<u64>();
const TABLE_ENTRY: usize = size_of::<i32>();

/// A line for each instruction of `code`, which lies at `start`. `comments` takes the offset of its end.
pub fn listing(code: &[u8], start: u64, comments: impl Fn(u32) -> Vec<String>) -> String {
    let mut lister = Lister { code, start, ..Lister::default() };
    let mut formatter = formatter();
    while lister.offset < code.len() {
        match lister.data.remove(&lister.offset) {
            Some(Data::JumpTable) => lister.jump_table(),
            Some(Data::Constant) => lister.bytes_until(lister.next_landmark()),
            None => lister.instruction(&mut formatter, &comments),
        }
    }
    lister.text
}

fn formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    formatter
}

enum Data {
    /// Distances from its own start to each case. Its address is taken, where a constant is loaded.
    JumpTable,
    Constant,
}

#[derive(Default)]
struct Lister<'a> {
    code: &'a [u8],
    start: u64,
    /// Of the first byte that has not been listed.
    offset: usize,
    /// The offsets to which what has been listed jumps.
    targets: BTreeSet<usize>,
    /// The offsets at which it reads.
    data: BTreeMap<usize, Data>,
    /// The register that the thread was last copied to, as Cranelift does before a use, until it is overwritten.
    thread_copy: Register,
    text: String,
}

impl Lister<'_> {
    fn instruction(&mut self, formatter: &mut IntelFormatter, comments: impl Fn(u32) -> Vec<String>) {
        let limit = self.next_landmark();
        let bytes = &self.code[self.offset..limit];
        let instruction = Decoder::with_ip(64, bytes, self.start + self.offset as u64, DecoderOptions::NONE).decode();
        let is_padding = bytes.iter().all(|&byte| byte == 0);
        if instruction.is_invalid() || is_padding {
            return self.bytes_until(limit);
        }
        self.targets.extend(self.offset_of(instruction.near_branch_target()));
        if instruction.is_ip_rel_memory_operand()
            && let Some(offset) = self.offset_of(instruction.ip_rel_memory_address())
        {
            let is_table = instruction.mnemonic() == Mnemonic::Lea;
            self.data.insert(offset, if is_table { Data::JumpTable } else { Data::Constant });
        }
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        let mut remarks = comments((self.offset + instruction.len()) as u32);
        remarks.extend(thread_field(&instruction, self.thread_copy));
        let target = instruction.op0_register().full_register();
        if instruction.mnemonic() == Mnemonic::Mov && instruction.op1_register() == THREAD {
            self.thread_copy = target;
        } else if target == self.thread_copy
            || matches!(instruction.mnemonic(), Mnemonic::Call | Mnemonic::Jmp | Mnemonic::Ret)
        {
            self.thread_copy = Register::None;
        }
        self.line(instruction.len(), &text, &remarks);
    }

    /// A table has no length. It ends where a jump lands, or at a word that leads out of the code.
    fn jump_table(&mut self) {
        let table = self.start + self.offset as u64;
        while !self.targets.contains(&self.offset)
            && let Some(&entry) = self.code[self.offset..self.next_landmark()].first_chunk::<TABLE_ENTRY>()
            && let case = table.wrapping_add_signed(i32::from_le_bytes(entry).into())
            && let Some(target) = self.offset_of(case)
        {
            self.targets.insert(target);
            self.line(TABLE_ENTRY, &format!("case {case:#x}"), &[]);
        }
    }

    fn bytes_until(&mut self, end: usize) {
        for chunk in self.code[self.offset..end].chunks(WORD) {
            let bytes: Vec<_> = chunk.iter().map(|byte| format!("{byte:02x}")).collect();
            self.line(chunk.len(), &format!("data {}", bytes.join(" ")), &[]);
        }
    }

    /// The next offset at which something is known to begin, or else the end.
    fn next_landmark(&self) -> usize {
        let target = self.targets.range(self.offset + 1..).next();
        let data = self.data.range(self.offset + 1..).next().map(|(offset, _)| offset);
        target.into_iter().chain(data).copied().min().unwrap_or(self.code.len())
    }

    fn offset_of(&self, address: u64) -> Option<usize> {
        address.checked_sub(self.start).map(|offset| offset as usize).filter(|&offset| offset < self.code.len())
    }

    /// Lists the next `size` bytes as `text`, with the comments one under another.
    fn line(&mut self, size: usize, text: &str, comments: &[String]) {
        let address = format!("  {:#x}:  ", self.start + self.offset as u64);
        self.text += &match comments {
            [] => format!("{address}{text}\n"),
            _ => {
                let next_line = format!("\n{} ; ", " ".repeat(address.len() + WIDTH));
                format!("{address}{text:WIDTH$} ; {}\n", comments.join(&next_line))
            }
        };
        self.offset += size;
    }
}

/// The name of the part of the thread's state that an instruction addresses, if it addresses one.
fn thread_field(instruction: &Instruction, thread_copy: Register) -> Option<String> {
    let base = instruction.memory_base();
    if base == Register::None || base != THREAD && base != thread_copy || instruction.memory_index() != Register::None {
        return None;
    }
    let offset = instruction.memory_displacement64() as usize;
    let element = |name: &str, first: usize, count: usize| {
        let index = offset.checked_sub(first)? / WORD;
        (index < count).then(|| format!("{name}[{index}]"))
    };
    let name = match offset {
        layout::CURSOR => "tlab_cursor".to_owned(),
        layout::LIMIT => "tlab_limit".to_owned(),
        layout::ENTRY_LIMIT => "entry_limit".to_owned(),
        layout::POLL => "poll".to_owned(),
        layout::EXCEPTION => "exception".to_owned(),
        layout::LOCK_OWNER => "lock_owner".to_owned(),
        layout::PARKER => "parker".to_owned(),
        layout::CURRENT_THREAD => "current_thread".to_owned(),
        layout::HELD_MONITORS => "held_monitors".to_owned(),
        _ => element("operands", layout::OPERANDS, layout::OPERAND_COUNT)
            .or_else(|| element("barrier_state", layout::BARRIER_STATE, ThreadState::WORDS))?,
    };
    Some(format!("thread.{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(code: &[&[u8]], comments: impl Fn(u32) -> Vec<String>) -> Vec<String> {
        let listing = listing(&code.concat(), 0x1000, comments);
        listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    #[test]
    fn calls_and_thread_fields_have_comments() {
        let load = |offset: usize| [&[0x49, 0x8b, 0x87], &(offset as u32).to_le_bytes()[..]].concat();
        let (cursor, state, operand) = (layout::CURSOR, layout::BARRIER_STATE + WORD, layout::OPERANDS + 2 * WORD);
        let code = [&[0xff, 0xd0], &load(cursor)[..], &load(state), &load(operand)];
        let comments = |offset| if offset == 2 { vec!["invoke".to_owned(), "at A.b".to_owned()] } else { Vec::new() };
        let lines = lines(&code, comments);
        assert_eq!(lines[..2], ["0x1000: call rax ; invoke", "; at A.b"]);
        let fields: Vec<_> = lines[2..].iter().map(|line| line.split_once("] ; ").unwrap().1).collect();
        assert_eq!(fields, ["thread.tlab_cursor", "thread.barrier_state[1]", "thread.operands[2]"]);
    }

    #[test]
    fn data_is_not_taken_for_instructions() {
        let code: [&[u8]; _] = [
            &[0x48, 0x8d, 0x05, 2, 0, 0, 0],
            &[0xff, 0xe0],
            &[14, 0, 0, 0, 8, 0, 0, 0],
            &[0x8b, 0x05, 5, 0, 0, 0],
            &[0xc3],
            &[0, 0, 0, 0],
            &[0x90, 0x90, 0x90, 0x90],
        ];
        let expected = [
            "0x1000: lea rax, [0x1009]",
            "0x1007: jmp rax",
            "0x1009: case 0x1017",
            "0x100d: case 0x1011",
            "0x1011: mov eax, [0x101c]",
            "0x1017: ret",
            "0x1018: data 00 00 00 00",
            "0x101c: data 90 90 90 90",
        ];
        assert_eq!(lines(&code, |_| Vec::new()), expected);
    }
}
