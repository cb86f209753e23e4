//! Gathers the suspects of all groups.

use super::{bottleneck, hidden_wait, slow_peers};
use crate::analysis::findings::evidence::Evidence;
use crate::analysis::findings::measure::{MOST_SUSPECTS, Peers, Suspect};
use crate::support::sorting::ColdSort;

/// The GPUs that may keep others waiting, the most suspicious first. The replay then tells whether they do.
pub fn suspects(evidence: &Evidence<'_>, groups: &[Peers<'_>]) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for (group, peers) in groups.iter().enumerate() {
        let mut found = slow_peers::suspects(group, peers);
        if found.is_empty() && peers.budget.steps.is_some() {
            found.extend(hidden_wait::suspect(group, peers));
        }
        let slower = Vec::from_iter(found.iter().flat_map(|suspect| suspect.rows.iter().copied()));
        suspects
            .extend(bottleneck::suspect(evidence, group, groups, &slower).map_or(found, |whole| vec![whole]));
    }
    let share = |suspect: &Suspect| suspect.estimate / groups[suspect.group].budget.step.total();
    suspects.cold_sort_by(|a, b| share(b).total_cmp(&share(a)));
    suspects.truncate(MOST_SUSPECTS);
    suspects
}
