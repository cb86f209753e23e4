//! The limits that all kinds of findings share.

use crate::analysis::findings::measure::Peers;

/// A cost below this share of a step is not worth a finding.
pub const LEAST_SHARE: f64 = 0.05;
/// More sites than this would make a finding hard to read.
pub const MOST_SITES_NAMED: usize = 3;
/// A site is named only if it has this share of the time of the finding's largest site.
pub const LEAST_SHARE_TO_NAME: f64 = 0.2;

/// The least cost that is worth a finding.
pub fn least_cost(peers: &Peers<'_>) -> f64 {
    (LEAST_SHARE * peers.budget.step.total()).max(1.0)
}
