//! Sums up the prescan of the selected processes for `--list`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::clocks::AlignedJob;
use crate::api::{ListedGpu, ListedProcess, Listing, Skipped};
use crate::model::AgentIndex;
use crate::support::sorting::ColdSort;

pub fn listing(
    aligned: AlignedJob,
    numbering: AgentIndex,
    skipped: Vec<Skipped>,
    salvaged: Vec<Skipped>,
) -> Listing {
    let job = &aligned.job;
    let mut gpus: BTreeMap<_, (u64, BTreeSet<_>)> = BTreeMap::new();
    let mut categories: BTreeMap<String, u64> = BTreeMap::new();
    let mut processes = Vec::new();
    for (member, prescan) in job.selected() {
        let process = &member.process;
        for (gpu, rows_in_process) in &prescan.contents.rows_by_gpu {
            let (rows, hosts) =
                gpus.entry((gpu.number(numbering), gpu.name_with_model(numbering))).or_default();
            *rows += rows_in_process;
            hosts.insert(process.host.name.clone());
        }
        for (category, rows) in &prescan.contents.rows_by_category {
            *categories.entry(category.clone()).or_default() += rows;
        }
        processes.push(ListedProcess {
            file: member.file.clone(),
            host: process.host.name.clone(),
            pid: process.pid,
            rank: process.rank,
            rows: prescan.contents.rows_by_category.values().sum(),
        });
    }
    let mut categories: Vec<_> = categories.into_iter().collect();
    categories.cold_sort_by_key(|(_, rows)| Reverse(*rows));
    let gpus = gpus.into_iter().map(|((_, name), (rows, hosts))| ListedGpu {
        name,
        hosts: hosts.into_iter().collect(),
        rows,
    });
    Listing {
        rank_variable: job.rank_variable.clone(),
        processes,
        gpus: gpus.collect(),
        times_ns: job.times().map(|times| (times.start, times.end)),
        categories,
        markers: job.shared.families.most_frequent(),
        markers_left_out: job.shared.families.left_out(),
        clocks: aligned.clocks,
        skipped,
        salvaged,
    }
}
