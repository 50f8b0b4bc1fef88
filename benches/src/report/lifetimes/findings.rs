//! What a profile of lifetimes says, in words.

use super::profile::{Cohort, Fate, Profile, Tenure};
use crate::text::size;

const NAMED_SITES: usize = 3;
const NEARLY_ALL: f64 = 0.9;

pub fn findings(profile: &Profile, program: &str) -> Vec<String> {
    let (run, all, young_age) = (&profile.run, profile.all(), profile.young_age());
    let young = all.only(|it| it.died_before(young_age));
    let mut findings = vec![format!(
        "{program} allocated {}. {} of those bytes, and {} of the objects, died young: before {} more was allocated.",
        size(run.allocated_bytes),
        percent(100.0 * young.bytes() / all.bytes()),
        percent(100.0 * young.objects() / all.objects()),
        size(young_age),
    )];
    findings.extend(promotion(profile));
    findings.extend(survivors(profile));
    let sampling = match run.sample_interval_bytes {
        0.0 => format!("All {} objects were followed.", all.samples()),
        interval => format!("Amounts are estimated from {} samples, one in about {}.", all.samples(), size(interval)),
    };
    findings.push(format!(
        "The resolution is {}: deaths were looked for about that often, and never more than {} apart ({} \
         traces). {sampling}",
        size(run.resolution_bytes),
        size(run.worst_resolution_bytes),
        run.traces,
    ));
    findings
}

fn promotion(profile: &Profile) -> Vec<String> {
    let (collector, all) = (&profile.run.collector, profile.all());
    if !profile.has_generations() {
        return vec![format!("The {collector} collector has one generation, so it promotes nothing.")];
    }
    let (promoted, wasted) = (all.only(|it| it.tenure == Tenure::Promoted), all.only(Cohort::died_promoted));
    let outcome = match (promoted.samples(), wasted.samples()) {
        (0, _) => "No sampled object was promoted.".to_owned(),
        (_, 0) => format!("{} was promoted, and none of its samples died.", size(promoted.bytes())),
        _ => format!(
            "{} was promoted, and {} of that ({}) then died.",
            size(promoted.bytes()),
            percent(promoted.share(Cohort::died)),
            size(wasted.bytes())
        ),
    };
    let in_young = percent(all.share(|it| it.died() && it.tenure == Tenure::Young));
    let mut findings =
        vec![format!("Under {collector}, {in_young} of the bytes died in the young generation. {outcome}")];
    // A site with a sliver of the total is noise in a summary.
    for site in wasted.by_site().iter().take(NAMED_SITES).filter(|site| site.bytes() >= wasted.bytes() / 20.0) {
        findings.push(format!(
            "Promoted and then died: {} of {} from {}, with a median lifetime {}.",
            size(site.bytes()),
            site.first().class,
            site.first().place(),
            match site.median_lifetime().filter(|&median| median >= profile.run.resolution_bytes) {
                Some(median) if median >= NEARLY_ALL * profile.run.allocated_bytes => {
                    format!("of {}, which is nearly the whole run", size(median))
                }
                Some(median) => format!("of {}", size(median)),
                None => "below the resolution".to_owned(),
            }
        ));
    }
    findings
}

fn survivors(profile: &Profile) -> Option<String> {
    let all = profile.all();
    let alive = all.only(|it| !it.died());
    let sites = alive.by_site();
    let largest = sites.first()?;
    let dropped = match alive.only(|it| it.fate == Fate::DroppedAtExit).bytes() {
        0.0 => String::new(),
        bytes => format!(", counting {} that was let go in the program's last moments", size(bytes)),
    };
    Some(format!(
        "{} ({}) was alive at exit{dropped}. The largest part is {} of {} from {}.",
        size(alive.bytes()),
        percent(all.share(|it| !it.died())),
        size(largest.bytes()),
        largest.first().class,
        largest.first().place()
    ))
}

/// Never rounds some to none.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.05 { "<0.1%".to_owned() } else { format!("{:.1}%", share + 0.0) }
}
