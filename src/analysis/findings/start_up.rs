//! A wait before the steady steps that is longer than all of them, and so would mislead in any total.

use super::evidence::Evidence;
use super::finding::{Finding, FindingKind};
use crate::analysis::units::time;

/// Starting any job can take this many nanoseconds.
const SHORTEST_WAIT: f64 = 1e9;

pub fn find(evidence: &Evidence<'_>) -> Option<Finding> {
    let waited = |gpu: &usize| evidence.gpus[*gpu].start_up.communication();
    let longest = (0..evidence.gpus.len()).max_by_key(waited)?;
    let wait = waited(&longest) as f64;
    let steady = evidence.budget.step.total() * evidence.budget.steady_steps as f64;
    (wait > steady.max(SHORTEST_WAIT)).then(|| Finding {
        kind: FindingKind::StartUp,
        cost: 0.0,
        text: format!(
            "Before its steady steps, {} waits for {} in communication, as ranks do that start or begin to \
             record at different times. That costs the steps nothing, but it is in the totals of the \
             kernels.",
            evidence.who(&[longest]),
            time(wait)
        ),
        culprits: Vec::new(),
        since: None,
        range: None,
        cut: evidence.cut(longest, Some(0), false),
    })
}
