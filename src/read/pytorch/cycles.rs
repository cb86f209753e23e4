//! The profiler writes a file for each cycle of its schedule. Those of one rank are one process.

use std::any::Any;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use regex::bytes::Regex;

use super::parsed_trace::ParsedTrace;
use crate::model::{Interval, Process};
use crate::read::inputs::Head;
use crate::read::source::Rows;

/// In the order of their times. There is at least one.
pub struct Cycles(pub Vec<ParsedTrace>);

impl Cycles {
    fn of(rows: &mut Box<dyn Rows>) -> Option<&mut Self> {
        (&mut **rows as &mut dyn Any).downcast_mut()
    }

    fn times(&self) -> Interval {
        Interval { start: self.0[0].times.start, end: self.0[self.0.len() - 1].times.end }
    }
}

/// Moves the rows of each later cycle to the first of its process. Returns, for each process, the position of the one
/// that has taken its rows. Traces that overlap in time are no cycles.
pub fn join_cycles(processes: &mut [(&Process, &mut Box<dyn Rows>)]) -> Vec<Option<usize>> {
    let mut order = Vec::from_iter(0..processes.len());
    order.sort_unstable_by_key(|position| (processes[*position].0.first_event, *position));
    let mut joined_to = vec![None; processes.len()];
    let mut firsts = HashMap::default();
    for position in order {
        let process = processes[position].0;
        let first = *firsts.entry((&process.host, process.pid, &process.variables)).or_insert(position);
        let Ok([(_, earlier), (_, later)]) = processes.get_disjoint_mut([first, position]) else { continue };
        if let Some((earlier, later)) = Cycles::of(earlier).zip(Cycles::of(later))
            && process.pid != 0
            && earlier.times().end <= later.times().start
        {
            earlier.0.append(&mut later.0);
            joined_to[position] = Some(first);
        }
    }
    joined_to
}

/// Equal for all files that may be cycles of one process, so that one task of an MPI job gets them all.
pub fn cycle_hint(path: &Path) -> Option<u64> {
    static RANK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""distributedInfo"\s*:(?s-u:.)*?"rank"\s*:\s*"?([0-9]+)"#).expect("it is valid")
    });
    let text = Head::of(path).ok()?.trace_text()?;
    Some(FixedState::default().hash_one(RANK.captures(&text).map(|groups| groups[1].to_vec())))
}
