//! Tells apart the runs whose files lie in one folder, as after a second attempt or a pass for each group of counters.

use std::collections::{BTreeMap, BTreeSet};

use super::analysed_process::AnalysedProcess;

#[derive(Default)]
struct Run {
    ranks: BTreeSet<u64>,
    processes: Vec<usize>,
}

/// The indexes of each run's processes that use a GPU, the earliest run first.
pub fn runs(processes: &[AnalysedProcess]) -> Vec<Vec<usize>> {
    let with_gpus =
        Vec::from_iter((0..processes.len()).filter(|index| !processes[*index].profile.gpus.is_empty()));
    let ranks: BTreeSet<_> = with_gpus.iter().filter_map(|index| processes[*index].rank).collect();
    if ranks.len() == with_gpus.len() {
        return Vec::from_iter((!with_gpus.is_empty()).then_some(with_gpus));
    }
    let mut by_host: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for index in with_gpus {
        by_host
            .entry(&processes[index].host)
            .or_default()
            .push((processes[index].profile.times.unwrap_or_default(), index));
    }
    let mut runs: Vec<Run> = Vec::new();
    for mut own in by_host.into_values() {
        own.sort_unstable();
        let (mut until, mut first_free) = (0, 0);
        let overlapping = own.chunk_by(|(before, _), (next, _)| {
            until = before.end.max(until);
            next.start <= until
        });
        for together in overlapping {
            let ranks = || together.iter().filter_map(|(_, index)| processes[*index].rank);
            let is_free = |run: &Run| !ranks().any(|rank| run.ranks.contains(&rank));
            let place = first_free + runs[first_free..].iter().take_while(|run| !is_free(run)).count();
            if place == runs.len() {
                runs.push(Run::default());
            }
            runs[place].ranks.extend(ranks());
            runs[place].processes.extend(together.iter().map(|(_, index)| *index));
            first_free = place + 1;
        }
    }
    runs.iter_mut().for_each(|run| run.processes.sort_unstable());
    runs.into_iter().map(|run| run.processes).collect()
}
