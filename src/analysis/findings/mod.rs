//! Finds the large losses in the time budget of a step, each with its cause and its cost.
//!
//! Time that one finding explains is taken from what the later ones may claim. First come the ranks that keep the
//! others waiting, then a step that grows longer, and then what all ranks lose alike.

mod blame;
mod change;
mod evidence;
mod excess_over_median;
mod finding;
mod hidden_wait;
mod losses;
mod moving_delay;
mod start_up;
mod straggler;
mod trend;
mod wording;

use anyhow::Result;

pub use evidence::Evidence;
pub use finding::{Finding, FindingKind};

pub fn find(evidence: &Evidence<'_>) -> Result<Vec<Finding>> {
    let blamed = blame::blame(evidence);
    let mut findings =
        blamed.iter().map(|blame| straggler::finding(evidence, blame)).collect::<Result<Vec<_>>>()?;
    let mut losses = losses::Losses::left_by(&blamed, evidence);
    findings.extend(trend::find(evidence, &mut losses)?);
    findings.extend(losses.findings()?);
    findings.extend(start_up::find(evidence));
    Ok(findings)
}
