//! PyTorch's profiler writes a file for each cycle of its schedule. The cycles of one rank are one process.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use regex::bytes::Regex;

use crate::model::{Host, Process};
use crate::read::inputs::Head;
use crate::read::source::{Cycle, StoredRows};
use crate::support::sorting::ColdSort;

/// The cycles that have been found so far of one run of a process.
struct Run {
    /// The position of the first cycle.
    first: usize,
    end: u64,
    highest_step: Option<u64>,
}

/// Traces that overlap in time are no cycles of one process.
pub fn find_cycles(traces: &[(&Process, &dyn StoredRows)]) -> Vec<Cycle> {
    let mut order = Vec::from_iter((0..traces.len()).filter(|position| traces[*position].0.pid != 0));
    // A copy that was renamed may have lost its host, so it comes after its original.
    let unknown = Host::unknown();
    order.cold_sort_by_key(|position| (traces[*position].0.first_event, traces[*position].0.host == unknown));
    let originals = originals(&order, traces);

    let mut cycles = Vec::new();
    let mut has_other_cycles = vec![false; traces.len()];
    // Several runs may have one host, pid and rank.
    let mut runs = HashMap::<_, Vec<Run>>::default();
    for position in order.into_iter().filter(|position| originals[*position].is_none()) {
        let (Process { host, pid, variables, first_event, last_event, .. }, rows) = traces[position];
        let (start, end) = (first_event.unwrap_or(0), last_event.unwrap_or(0));
        let (lowest_step, highest_step) = rows.steps().unzip();
        let runs = runs.entry((host, pid, variables)).or_default();
        let latest = runs.iter_mut().filter(|run| run.end <= start).max_by_key(|run| run.end);
        // The profiler counts its steps through all cycles, so another run shows by counting them again.
        match latest.filter(|run| run.highest_step.zip(lowest_step).is_none_or(|(last, next)| last < next)) {
            Some(run) => {
                (run.end, run.highest_step) = (end, highest_step.or(run.highest_step));
                (has_other_cycles[run.first], has_other_cycles[position]) = (true, true);
                cycles.push(Cycle::Later { position, first: run.first });
            }
            None => runs.push(Run { first: position, end, highest_step }),
        }
    }
    // The plan finds the copies of whole processes, but it cannot know the copy of a single cycle.
    let is_copy = |position: &usize| originals[*position].is_some_and(|original| has_other_cycles[original]);
    cycles.extend((0..traces.len()).filter(is_copy).map(|position| Cycle::Copy { position }));
    cycles
}

/// Returns for each trace the position of the trace that it is a copy of, which comes earlier in `order`.
fn originals(order: &[usize], traces: &[(&Process, &dyn StoredRows)]) -> Vec<Option<usize>> {
    let mut originals = vec![None; traces.len()];
    let mut alike = HashMap::<_, Vec<usize>>::default();
    for &position in order {
        let Process { host, pid, first_event, fingerprint, .. } = traces[position].0;
        let earlier = alike.entry((pid, first_event, fingerprint)).or_default();
        let may_be_on_host = |original: &usize| traces[*original].0.host == *host || *host == Host::unknown();
        originals[position] = earlier.iter().copied().find(may_be_on_host);
        earlier.push(position);
    }
    originals
}

/// The result is equal for all files that may be cycles of one process.
pub fn hash_of_rank(head: &Head) -> u64 {
    static RANK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""distributedInfo"\s*:(?s-u:.)*?"rank"\s*:\s*"?([0-9]+)"#).expect("it is valid")
    });
    FixedState::default().hash_one(RANK.captures(head.text()).map(|groups| groups[1].to_vec()))
}
