//! Sums up the censuses of the selected processes for `--list`.

use std::collections::{BTreeMap, BTreeSet};

use crate::job::{Job, most_frequent};
use crate::options::AgentIndex;
use crate::report::{Clocks, ListedGpu, ListedProcess, Listing, Skipped};
use crate::timeline::AgentKind;

pub fn listing(job: &Job, numbering: AgentIndex, clocks: Clocks, skipped: Vec<Skipped>) -> Listing {
    let censuses = || job.selected().filter_map(|member| Some((member, member.census.as_ref()?)));
    let mut gpus: BTreeMap<_, (u64, BTreeSet<_>)> = BTreeMap::new();
    let mut processes = Vec::new();
    for (member, census) in censuses() {
        let (process, rows) = (&member.process, census.tally.rows().read);
        for gpu in census.agents.iter().filter(|agent| agent.kind == AgentKind::Gpu) {
            let name = gpu.name_with_model(numbering);
            let own_rows = census.tally.gpus.get(&name).copied().unwrap_or(0);
            let (rows, hosts) = gpus.entry((gpu.number(numbering), name)).or_default();
            *rows += own_rows;
            hosts.insert(process.host.name.clone());
        }
        processes.push(ListedProcess {
            file: member.file.clone(),
            host: process.host.name.clone(),
            pid: process.pid,
            rank: process.rank,
            rows,
        });
    }
    let categories = censuses().flat_map(|(_, census)| &census.tally.categories);
    let markers = censuses().flat_map(|(_, census)| &census.markers);
    Listing {
        rank_variable: job.rank_variable.clone(),
        processes,
        gpus: gpus
            .into_iter()
            .map(|((_, name), (rows, hosts))| ListedGpu { name, hosts: hosts.into_iter().collect(), rows })
            .collect(),
        clocks,
        times_ns: job.recorded_times(),
        categories: most_frequent(categories.map(|(name, rows)| (name.as_str(), *rows))),
        markers: most_frequent(markers.map(|(name, count)| (name.as_str(), *count))),
        skipped,
    }
}
