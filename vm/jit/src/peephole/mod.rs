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
pub fn optimize(artifact: &mut Artifact, switches: &[Range<u32>], has_implicit_null_checks: bool) -> Result<(), String> {
    let mut listing = Listing::decode(&artifact.code, switches)?;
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
