//! The profiler writes a file for each cycle of its schedule. Those of one rank are one process.

use std::any::Any;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use regex::bytes::Regex;

use super::parsed_trace::ParsedTrace;
use crate::model::{Host, Process};
use crate::read::inputs::Head;
use crate::read::source::StoredRows;

/// In the order of their times. There is at least one.
pub struct Cycles(pub Vec<ParsedTrace>);

impl Cycles {
    fn of(rows: &mut Box<dyn StoredRows>) -> Option<&mut Self> {
        (&mut **rows as &mut dyn Any).downcast_mut()
    }

    /// The profiler counts its steps through all cycles, so another run shows by counting them again.
    fn is_continued_by(&self, later: &Self) -> bool {
        let steps = self.0.iter().rev().find_map(|trace| trace.steps).zip(later.0[0].steps);
        steps.is_none_or(|((_, highest), (lowest, _))| highest < lowest)
    }
}

/// Why a file's process is none of its own.
#[derive(Clone, Copy)]
pub enum Joined {
    /// The process at this position has taken its rows.
    LaterCycleOf(usize),
    /// It is a copy of a file that was joined with others.
    Copy,
}

/// Moves the rows of each later cycle to the first of its process, and says for each process what became of it.
/// Traces that overlap in time are no cycles.
pub fn join_cycles(processes: &mut [(Process, Box<dyn StoredRows>)]) -> Vec<Option<Joined>> {
    let mut order = Vec::from_iter(0..processes.len());
    order.retain(|position| {
        processes[*position].0.pid != 0 && Cycles::of(&mut processes[*position].1).is_some()
    });
    // A copy that was renamed may have lost its host, so it comes after its original.
    order.sort_by_cached_key(|position| {
        let process = &processes[*position].0;
        (process.first_event, process.host == Host::unknown())
    });
    let originals = originals(&order, processes);

    let mut joined = vec![None; processes.len()];
    let mut has_other_cycles = vec![false; processes.len()];
    // Several runs may have one host, pid and rank. These are the position of each one's first cycle, and its end.
    let mut runs = HashMap::<_, Vec<(usize, u64)>>::default();
    for position in order.into_iter().filter(|position| originals[*position].is_none()) {
        let Process { host, pid, variables, first_event, last_event, .. } = &processes[position].0;
        let (start, end) = (first_event.unwrap_or(0), last_event.unwrap_or(0));
        let runs = runs.entry((host.clone(), *pid, variables.clone())).or_default();
        let latest =
            runs.iter_mut().filter(|(_, run_end)| *run_end <= start).max_by_key(|(_, run_end)| *run_end);
        if let Some((first, run_end)) = latest
            && let Ok([(process, earlier), (_, later)]) = processes.get_disjoint_mut([*first, position])
            && let Some((earlier, later)) = Cycles::of(earlier).zip(Cycles::of(later))
            && earlier.is_continued_by(later)
        {
            earlier.0.append(&mut later.0);
            (process.last_event, *run_end) = (Some(end), end);
            joined[position] = Some(Joined::LaterCycleOf(*first));
            (has_other_cycles[*first], has_other_cycles[position]) = (true, true);
        } else {
            runs.push((position, end));
        }
    }
    // The plan finds all other copies, but it cannot know one of a part of a process.
    for (joined, original) in joined.iter_mut().zip(originals) {
        if original.is_some_and(|original| has_other_cycles[original]) {
            *joined = Some(Joined::Copy);
        }
    }
    joined
}

/// For each process, the position of the one that it is a copy of, which comes earlier in `order`.
fn originals(order: &[usize], processes: &[(Process, Box<dyn StoredRows>)]) -> Vec<Option<usize>> {
    let mut originals = vec![None; processes.len()];
    let mut alike = HashMap::<_, Vec<usize>>::default();
    for &position in order {
        let Process { host, pid, first_event, fingerprint, .. } = &processes[position].0;
        let earlier = alike.entry((pid, first_event, fingerprint)).or_default();
        let may_be_on_host = |other: &usize| processes[*other].0.host == *host || *host == Host::unknown();
        originals[position] = earlier.iter().copied().find(may_be_on_host);
        earlier.push(position);
    }
    originals
}

/// Equal for all files that may be cycles of one process, so that one task of an MPI job gets them all.
pub fn cycle_hint(path: &Path) -> Option<u64> {
    static RANK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""distributedInfo"\s*:(?s-u:.)*?"rank"\s*:\s*"?([0-9]+)"#).expect("it is valid")
    });
    let text = Head::of(path).ok()?.trace_text()?;
    Some(FixedState::default().hash_one(RANK.captures(&text).map(|groups| groups[1].to_vec())))
}
