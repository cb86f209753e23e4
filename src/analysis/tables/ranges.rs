//! The table of the families of ranges.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::sheet::{Cell, Heading, Sheet};
use super::unevenness::Unevenness;
use crate::analysis::analysed_process::merged_name;
use crate::analysis::overview::Overview;
use crate::analysis::per_process::{Family, Quantiles, RangeSums};

type ByProcess<'a> = Vec<(usize, &'a Family)>;

impl Overview {
    pub(super) fn ranges_table(&self) -> Sheet<'_> {
        let mut by_key: BTreeMap<&str, (RangeSums, ByProcess<'_>)> = BTreeMap::new();
        for (index, process) in self.processes.iter().enumerate() {
            for family in &process.profile.families {
                let (sums, parts) = by_key.entry(&family.key).or_default();
                sums.merge(&family.sums);
                parts.push((index, family));
            }
        }
        let mut rows = Vec::from_iter(by_key.into_values());
        rows.sort_by_key(|(sums, _)| Reverse((sums.larger_time(), sums.host)));
        let processes = self.processes.iter().filter(|process| !process.profile.families.is_empty()).count();
        let mut columns = vec![
            Heading::both("name", "name"),
            Heading::both("count", "count"),
            Heading::both("host_ns", "host"),
            Heading::both("self_ns", "self"),
            Heading::both("gpu_ns", "GPU"),
            Heading::for_programs("compute_ns"),
            Heading::both("comm_ns", "comm"),
            Heading::for_programs("copy_ns"),
            Heading::both("median_ns", "median"),
            Heading::for_programs("median_is_exact"),
            Heading::both("slowest_ns", "max"),
            Heading::for_programs("slowest_rank"),
            Heading::both("slowest", "slowest"),
        ];
        columns.extend(Unevenness::headings(processes > 1));
        Sheet::of_items("ranges", columns, rows, move |(sums, parts)| {
            Ok(self.family_row(sums, parts, processes))
        })
    }

    /// `parts` has the family of each process that has it, and is not empty.
    fn family_row(&self, sums: &RangeSums, parts: &[(usize, &Family)], processes: usize) -> Vec<Cell> {
        let families = || parts.iter().map(|(_, family)| *family);
        let is_exact = families().all(|family| family.elapsed.is_exact());
        let (owner, slowest) =
            parts.iter().min_by_key(|(_, family)| Reverse(family.slowest_elapsed)).unwrap_or(&parts[0]);
        let time = if sums.host >= sums.gpu() { |own: &RangeSums| own.host } else { RangeSums::gpu };
        let mut unevenness = Unevenness::default();
        parts.iter().for_each(|(process, family)| {
            unevenness.add(*process, time(&family.sums).try_into().unwrap_or(u64::MAX))
        });
        let mut cells = vec![
            Cell::text(merged_name(families())),
            Cell::Count(sums.count),
            Cell::Nanoseconds(sums.host),
            Cell::Nanoseconds(sums.own),
            Cell::Nanoseconds(sums.gpu()),
            Cell::Nanoseconds(sums.compute),
            Cell::Nanoseconds(sums.communication),
            Cell::Nanoseconds(sums.copy),
            Cell::Estimate(Quantiles::median_of(families().map(|family| &family.elapsed)), is_exact),
            Cell::Flag(is_exact),
            Cell::Nanoseconds(slowest.slowest_elapsed.into()),
            Cell::process(&self.processes[*owner]),
            Cell::Text(slowest.slowest.clone()),
        ];
        cells.extend(unevenness.cells(time(sums) as f64 / processes as f64, &self.processes));
        cells
    }
}
