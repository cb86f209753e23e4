//! Decides which of the measured differences are faults. Every limit here has a name, and a reason.

mod bottleneck;
mod communication;
mod gaps;
mod hidden_wait;
mod losses;
mod slow_peers;
mod start_up;
mod straggler;
mod timing;
mod trend;
mod unequal_work;

pub use losses::Losses;
pub use start_up::start_up;
pub use straggler::straggler;
pub use trend::trend;

use super::Evidence;
use super::measure::{MOST_SUSPECTS, Peers, SiteTable, Suspect};
use crate::support::sorting::ColdSort;

/// A cost below this share of a step is not worth a finding.
const LEAST_SHARE: f64 = 0.05;
/// More sites than this would make a finding hard to read.
const MOST_SITES_NAMED: usize = 3;
/// A site is named only if it has this share of the time of the finding's largest site.
const LEAST_SHARE_TO_NAME: f64 = 0.2;

/// The least cost that is worth a finding.
fn least_cost(peers: &Peers<'_>) -> f64 {
    (LEAST_SHARE * peers.budget.step.total()).max(1.0)
}

/// The GPUs that may keep others waiting, the most suspicious first. The replay then tells whether they do.
pub fn suspects(evidence: &Evidence<'_>, groups: &[Peers<'_>], sites: &[SiteTable]) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for (group, (peers, sites)) in groups.iter().zip(sites).enumerate() {
        let found = slow_peers::suspects(group, peers, sites);
        let slower = Vec::from_iter(found.iter().flat_map(|suspect| suspect.rows.iter().copied()));
        suspects
            .extend(bottleneck::suspect(evidence, group, groups, &slower).map_or(found, |whole| vec![whole]));
    }
    let share = |suspect: &Suspect| suspect.estimate / groups[suspect.group].budget.step.total();
    suspects.cold_sort_by(|a, b| share(b).total_cmp(&share(a)));
    suspects.truncate(MOST_SUSPECTS);
    suspects
}
