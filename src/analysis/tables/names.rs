//! The tables of kernels, calls and copies.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::sheet::{Cell, Heading, Sheet};
use super::unevenness::Unevenness;
use crate::analysis::overview::Overview;
use crate::analysis::per_process::{Class, Sum, TotalId};

impl Overview {
    pub(super) fn kernels_table(&self) -> Sheet<'_> {
        self.names_table("kernels", &[Class::Kernel])
    }

    pub(super) fn calls_table(&self) -> Sheet<'_> {
        self.names_table("calls", &[Class::Call, Class::FileCall])
    }

    pub(super) fn copies_table(&self) -> Sheet<'_> {
        self.names_table("copies", &[Class::Copy])
    }

    /// By falling total. Also returns how many processes have any.
    fn name_rows(&self, classes: &[Class]) -> (Vec<(TotalId, Unevenness)>, usize) {
        let ids = classes.iter().flat_map(|class| self.totals.ids_of(*class));
        let mut rows = Vec::from_iter(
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
                let row = rows.partition_point(|(own, _)| *own < id);
                rows[row].1.add(index, time);
            }
        }
        rows.sort_unstable_by_key(|(id, _)| (Reverse(self.totals.sum(*id).durations.total), *id));
        (rows, with_any)
    }

    fn names_table(&self, name: &'static str, classes: &[Class]) -> Sheet<'_> {
        let (rows, processes) = self.name_rows(classes);
        let whole: u128 = rows.iter().map(|(id, _)| self.totals.sum(*id).durations.total).sum();
        let (has_bytes, has_steps) = (classes == [Class::Copy], classes == [Class::Kernel]);
        let mut columns = vec![
            Heading::both("name", "name"),
            Heading::both("calls", "calls"),
            Heading::both("total_ns", "total"),
            Heading::both("percent", "share"),
            Heading::both("mean_ns", "mean"),
            Heading::both("min_ns", "min"),
            Heading::both("max_ns", "max"),
            Heading::both("stddev_ns", "stddev"),
        ];
        columns.extend(
            [Heading::both("bytes", "bytes"), Heading::both("bytes_per_second", "bandwidth")]
                .iter()
                .filter(|_| has_bytes),
        );
        columns.extend(Unevenness::headings(processes > 1));
        columns.extend(["step_ns", "step_error_ns"].map(Heading::for_programs).iter().filter(|_| has_steps));
        let budget = self.budget().filter(|_| has_steps);
        let in_steps = budget.map(|budget| budget.kernels(&self.processes)).unwrap_or_default();
        Sheet::of_items(name, columns, rows, move |(id, unevenness)| {
            let Sum { durations, bytes, sized_ns } = *self.totals.sum(*id);
            let mut cells = vec![
                Cell::Text(self.totals.name(*id)?.into()),
                Cell::Count(durations.count),
                Cell::Nanoseconds(durations.total),
                Cell::percent(durations.total, whole),
                Cell::Statistic(durations.mean()),
                Cell::Nanoseconds(durations.min.into()),
                Cell::Nanoseconds(durations.max.into()),
                Cell::Statistic(durations.standard_deviation()),
            ];
            if has_bytes {
                cells.push(if bytes > 0 || sized_ns > 0 { Cell::Bytes(bytes) } else { Cell::Missing });
                cells.push(if sized_ns > 0 {
                    Cell::BytesPerSecond(bytes as f64 / (sized_ns as f64 / 1e9))
                } else {
                    Cell::Missing
                });
            }
            cells.extend(unevenness.cells(durations.total as f64 / processes as f64, &self.processes));
            if has_steps {
                let entry = in_steps.get(id);
                cells.push(Cell::statistic(entry.map(|entry| entry.parts.total())));
                cells.push(Cell::statistic(
                    budget.zip(entry).and_then(|(budget, entry)| budget.error_of_entry(entry)),
                ));
            }
            Ok(cells)
        })
    }
}
