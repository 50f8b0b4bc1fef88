//! Peephole optimisation (McKeeman, 1965) of the machine code that Cranelift has made.
//!
//! Cranelift cannot address memory from its pinned register or from a scaled index alone, makes no short jumps, rotates
//! no loops, and has no way back from a fault. These passes know nothing of Java, only which registers are live.

mod combine;
mod listing;
mod liveness;
mod null_checks;
mod rotation;

use std::ops::Range;

use listing::Listing;
use midden_runtime::compiled::{Action, Artifact};

/// Rewrites the artifact's code, and moves all that names a place in it. Each jump table ends one of the `switches`.
pub fn optimize(
    artifact: &mut Artifact,
    switches: &[Range<u32>],
    has_implicit_null_checks: bool,
) -> Result<(), String> {
    let mut listing = Listing::decode(&artifact.code, switches)?;
    if listing.takes_frame_address() {
        return Err("its frame would hold its own address, so a continuation could not move it".to_owned());
    }
    liveness::find(&mut listing);
    combine::pairs(&mut listing);
    if has_implicit_null_checks {
        let never_returns = |return_offset: u32| {
            let found = artifact.sites.binary_search_by_key(&return_offset, |site| site.return_offset);
            found.is_ok_and(|it| matches!(artifact.sites[it].action, Action::ThrowNullPointer | Action::Deoptimize(_)))
        };
        null_checks::make_implicit(&mut listing, never_returns);
        combine::pairs(&mut listing);
    }
    rotation::rotate(&mut listing);

    let assembly = listing.assemble(&artifact.code)?;
    for site in &mut artifact.sites {
        site.return_offset = assembly.return_offset(site.return_offset)?;
    }
    for watched in &mut artifact.watched {
        watched.return_offset = assembly.return_offset(watched.return_offset)?;
    }
    for (displacement, _) in &mut artifact.runtime_calls {
        *displacement = assembly.return_offset(*displacement + 4)? - 4;
    }
    (artifact.code, artifact.null_checks) = (assembly.code, assembly.null_checks.into());
    Ok(())
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions};
    use midden_runtime::compiled::{CallSite, Stub};

    use super::*;

    const RETURN: &[u8] = &[0xc3];

    fn optimized(parts: &[&[u8]], failure: Option<Action>) -> (Vec<String>, Artifact) {
        let mut artifact = Artifact { code: parts.concat(), ..Artifact::default() };
        if let Some(action) = failure {
            artifact.code.extend([0xe8, 0, 0, 0, 0, 0x0f, 0x0b]);
            let return_offset = artifact.code.len() as u32 - 2;
            artifact.runtime_calls.push((return_offset - 4, Stub::Action));
            artifact.sites = [CallSite { return_offset, catches: false, position: 0, roots: 0..0, action }].into();
        }
        optimize(&mut artifact, &[], true).unwrap();
        let text = Decoder::new(64, &artifact.code, DecoderOptions::NONE).into_iter().map(|it| it.to_string());
        (text.collect(), artifact)
    }

    #[test]
    fn a_copy_goes_only_if_nothing_else_needs_it() {
        let (copy, load) = (&[0x4c, 0x89, 0xf9][..], &[0x8b, 0x41, 0x08][..]);
        assert_eq!(optimized(&[copy, load, RETURN], None).0, ["mov eax,[r15+8]", "ret"]);
        let later_use = &[0x48, 0x01, 0xc8];
        assert_eq!(optimized(&[copy, load, later_use, RETURN], None).0[..2], ["mov rcx,r15", "mov eax,[rcx+8]"]);
    }

    #[test]
    fn a_null_check_is_implicit_only_if_its_failure_is_rare_and_the_access_faults() {
        let test_and = |access: &[u8], action: Action| {
            let test = [0x48, 0x85, 0xc9, 0x0f, 0x84, access.len() as u8 + 1, 0, 0, 0];
            optimized(&[&[0x48, 0xc1, 0xe1, 0x03], &test, access, RETURN], Some(action))
        };
        let (near, far) = ([0x8b, 0x41, 0x0c], [0x8b, 0x81, 0, 0x10, 0, 0]);
        let (text, artifact) = test_and(&near, Action::ThrowNullPointer);
        assert_eq!(text[..2], ["mov eax,[rcx*8+0Ch]", "ret"]);
        assert_eq!((&artifact.null_checks[..], artifact.sites[0].return_offset), (&[(0, 8)][..], 13));
        for (text, artifact) in [test_and(&far, Action::ThrowNullPointer), test_and(&near, Action::Poll)] {
            assert_eq!((&*text[1], artifact.null_checks.len()), ("test rcx,rcx", 0));
        }
    }

    #[test]
    fn a_loop_is_rotated() {
        let (test, step) = (&[0x39, 0xf0, 0x0f, 0x8d, 7, 0, 0, 0][..], &[0xff, 0xc0][..]);
        let text = optimized(&[test, step, &[0xe9, 0xf1, 0xff, 0xff, 0xff], RETURN], None).0;
        let mnemonics: Vec<&str> = text.iter().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(mnemonics, ["cmp", "jge", "inc", "cmp", "jl", "ret"]);
        assert_eq!(text[4], "jl short 4");
    }
}
