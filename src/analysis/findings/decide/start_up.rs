//! A wait before the steady steps that is longer than all of them, and so would mislead in any total.

use super::timing::cut;
use crate::analysis::findings::fault::{Cost, Fault, Timing, What};
use crate::analysis::findings::measure::Peers;

/// Starting any job can take this many nanoseconds.
const SHORTEST_WAIT: f64 = 1e9;

pub fn start_up(peers: &Peers<'_>) -> Option<Fault> {
    let waited = |row: &usize| peers.gpus[*row].start_up.communication();
    let longest = (0..peers.gpus.len()).max_by_key(waited)?;
    let (wait, step) = (waited(&longest) as f64, peers.budget.step.total());
    (wait > (step * peers.budget.steady_steps as f64).max(SHORTEST_WAIT)).then(|| Fault {
        what: What::StartUp { gpu: peers.budget.gpus[longest], wait },
        cost: Cost { time: 0.0, step, has_steps: true },
        timing: Timing::Always,
        since: None,
        range: None,
        cut: cut(peers, longest, 0, false),
    })
}
