//! The tables of kernels, calls and copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::unevenness::Unevenness;
use crate::analysis::overview::Overview;
use crate::analysis::per_process::{Class, Sum, TotalId};
use crate::analysis::units::{rounded, share};
use crate::api::{Condition, Fills, NameRow, SummaryTable, Table};

impl Fills<NameRow> for Overview {
    fn fill(&self, table: SummaryTable) -> Result<Table<'_, NameRow>> {
        let (has_kernels, has_copies) = (table == SummaryTable::Kernels, table == SummaryTable::Copies);
        let (names, processes) = self.names_by_falling_total(match table {
            SummaryTable::Kernels => &[Class::Kernel],
            SummaryTable::Copies => &[Class::Copy],
            _ => &[Class::Call, Class::FileCall],
        });
        let whole: u128 = names.iter().map(|(id, _)| self.totals.sum(*id).durations.total).sum();
        let budget = self.budget().filter(|_| has_kernels);
        let in_steps = budget.map(|budget| budget.kernels(&self.processes)).unwrap_or_default();
        let rows = Table::of_items(names, move |(id, unevenness)| {
            let Sum { durations, bytes, sized_ns } = *self.totals.sum(*id);
            let [least, most] = unevenness.least_and_most();
            let in_step = in_steps.get(id);
            Ok(NameRow {
                name: self.totals.name(*id)?.into(),
                calls: durations.count,
                total_ns: durations.total,
                percent: 100.0 * share(durations.total as f64, whole as f64),
                mean_ns: durations.mean(),
                min_ns: durations.min,
                max_ns: durations.max,
                stddev_ns: durations.standard_deviation(),
                bytes: (has_copies && (bytes > 0 || sized_ns > 0)).then_some(bytes),
                bytes_per_second: (has_copies && sized_ns > 0)
                    .then(|| bytes as f64 / (sized_ns as f64 / 1e9)),
                imbalance: unevenness.imbalance(durations.total, processes),
                least_rank: self.processes[least.process].rank,
                least_total_ns: least.time.into(),
                most_rank: self.processes[most.process].rank,
                most_pid: self.processes[most.process].pid,
                most_total_ns: most.time.into(),
                step_ns: in_step.map(|entry| rounded(entry.parts.total())),
                step_error_ns: in_step.and_then(|entry| budget?.error_of_mean_time(entry)).map(rounded),
                site: self.totals.site(*id)?.map(Into::into),
            })
        });
        Ok(rows
            .with(Condition::Kernels, has_kernels)
            .with(Condition::Calls, table == SummaryTable::Calls)
            .with(Condition::NoSites, table != SummaryTable::Calls || self.logged().next().is_none())
            .with(Condition::Copies, has_copies)
            .with(Condition::SeveralProcesses, processes > 1))
    }
}

impl Overview {
    /// Also returns how many processes have any name of these classes.
    fn names_by_falling_total(&self, classes: &[Class]) -> (Vec<(TotalId, Unevenness)>, usize) {
        let ids = classes.iter().flat_map(|class| self.totals.ids_of(*class));
        let mut names = Vec::from_iter(
            ids.filter(|id| self.totals.sum(*id).durations.count > 0).map(|id| (id, Unevenness::default())),
        );
        let mut with_any = 0;
        for (index, process) in self.processes.iter().enumerate() {
            let mut times: BTreeMap<TotalId, u64> = BTreeMap::new();
            for total in process.profile.totals_of(classes) {
                let time = times.entry(total.id).or_default();
                *time = time.saturating_add(total.time);
            }
            with_any += usize::from(!times.is_empty());
            for (id, time) in times {
                let position = names.partition_point(|(name, _)| *name < id);
                names[position].1.add(index, time);
            }
        }
        names.sort_unstable_by_key(|(id, _)| (Reverse(self.totals.sum(*id).durations.total), *id));
        (names, with_any)
    }
}
