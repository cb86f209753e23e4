//! The table of ROCTx and PyTorch ranges. It has a row for each family, whose texts differ only in their numbers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::unevenness::Unevenness;
use crate::analysis::analysed_process::merged_name;
use crate::analysis::overview::Overview;
use crate::analysis::per_process::{Family, Quantiles, RangeSums};
use crate::api::{Condition, Fills, RangeRow, SummaryTable, Table};
use crate::support::sorting::ColdSort;

/// One family in the whole job.
#[derive(Default)]
struct JobFamily<'a> {
    sums: RangeSums,
    /// The index of each process that has the family, with its occurrences. It is never empty.
    by_process: Vec<(usize, &'a Family)>,
}

impl Fills<RangeRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, RangeRow>> {
        let mut by_key: BTreeMap<&str, JobFamily<'_>> = BTreeMap::new();
        for (index, process) in self.processes.iter().enumerate() {
            for family in &process.profile.families {
                let merged = by_key.entry(&family.key).or_default();
                merged.sums.merge(&family.sums);
                merged.by_process.push((index, family));
            }
        }
        let mut families = Vec::from_iter(by_key.into_values());
        families.cold_sort_by_key(|family| Reverse((family.sums.larger_time(), family.sums.host)));
        let processes = self.processes.iter().filter(|process| !process.profile.families.is_empty()).count();
        let rows = Table::of_items(families, move |family| Ok(self.range_row(family, processes)));
        Ok(rows.with(Condition::SeveralProcesses, processes > 1))
    }
}

impl Overview {
    fn range_row(&self, JobFamily { sums, by_process }: &JobFamily<'_>, processes: usize) -> RangeRow {
        let families = || by_process.iter().map(|(_, family)| *family);
        let slowest = by_process.iter().min_by_key(|(_, family)| Reverse(family.slowest_elapsed));
        let (slowest_process, slowest) = slowest.unwrap_or(&by_process[0]);
        let time = if sums.host >= sums.gpu() { |sums: &RangeSums| sums.host } else { RangeSums::gpu };
        let mut unevenness = Unevenness::default();
        for (process, family) in by_process {
            unevenness.add(*process, time(&family.sums).try_into().unwrap_or(u64::MAX));
        }
        let [least, most] = unevenness.least_and_most();
        RangeRow {
            name: merged_name(families()).unwrap_or_default(),
            count: sums.count,
            host_ns: sums.host,
            self_ns: Some(sums.exclusive),
            gpu_ns: sums.gpu(),
            compute_ns: sums.compute,
            comm_ns: sums.communication,
            copy_ns: sums.copy,
            median_ns: Quantiles::median_of(families().map(|family| &family.elapsed)),
            median_is_exact: families().all(|family| family.elapsed.is_exact()),
            slowest_ns: slowest.slowest_elapsed,
            slowest_rank: self.processes[*slowest_process].rank,
            slowest: slowest.slowest.clone(),
            imbalance: unevenness.imbalance(time(sums), processes),
            least_rank: self.processes[least.process].rank,
            least_total_ns: Some(least.time.into()),
            most_rank: self.processes[most.process].rank,
            most_pid: self.processes[most.process].pid,
            most_total_ns: Some(most.time.into()),
        }
    }
}
