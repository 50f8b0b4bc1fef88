//! Takes any bytes through the parser, the format checks and the verifier. The fuzzer uses this file too.

use midden_classfile::bytecode::Instruction;
use midden_classfile::{ClassFile, Code, Hierarchy, LoadFailed, MemberRef, Name};

/// A hierarchy in which every class extends every other, so that the verifier gets as far as it can.
struct Lenient;

impl Hierarchy for Lenient {
    fn is_interface(&mut self, class: Name<'_>) -> Result<bool, LoadFailed> {
        if class.0.len() == 1 { Err(LoadFailed) } else { Ok(class.0.ends_with(b"able")) }
    }

    fn is_subclass(&mut self, _: Name<'_>, _: Name<'_>) -> Result<bool, LoadFailed> {
        Ok(true)
    }

    fn is_protected_elsewhere(&mut self, _: Name<'_>, member: MemberRef<'_>) -> Result<bool, LoadFailed> {
        Ok(member.name == "clone")
    }
}

/// The stage that refused some bytes, if any did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unparsed,
    Malformed,
    Unverified,
    Verified,
}

/// Panics if a stage does, or if the verifier accepts code that the interpreter could not follow.
pub fn exercise(bytes: &[u8]) -> Outcome {
    let Ok(file) = ClassFile::parse(bytes) else { return Outcome::Unparsed };
    file.attributes.has_annotation(&file.pool, "Ljava/lang/Deprecated;");
    // The verifier runs even on a malformed file: that proves nothing, but reaches more of it.
    match (file.check_format(), file.verify(file.name, &mut Lenient)) {
        (Err(_), _) => Outcome::Malformed,
        (Ok(()), Err(_)) => Outcome::Unverified,
        (Ok(()), Ok(())) => {
            let bodies = file.methods.iter().filter_map(|method| method.attributes.code(&file.pool).unwrap());
            for code in bodies {
                code.line_at(&file.pool, 0);
                assert_confined(&code);
            }
            Outcome::Verified
        }
    }
}

/// Control stays on the method's instructions, and they stay within its locals.
fn assert_confined(code: &Code<'_>) {
    let mut starts = Vec::new();
    let mut targets: Vec<u16> = code.handlers.iter().map(|handler| handler.target).collect();
    let mut bci = 0;
    while usize::from(bci) < code.bytes.len() {
        let (instruction, next) = Instruction::decode(code.bytes, bci).unwrap();
        instruction.each_target(|target| targets.push(target));
        if instruction.falls_through() {
            targets.push(next);
        }
        if let Instruction::Load(ty, local) | Instruction::Store(ty, local) = instruction {
            assert!(u32::from(local) + u32::from(ty.slots()) <= code.max_locals.into(), "local {local} at {bci}");
        }
        starts.push(bci);
        bci = next;
    }
    assert!(targets.iter().all(|target| starts.binary_search(target).is_ok()), "control leaves the instructions");
}
