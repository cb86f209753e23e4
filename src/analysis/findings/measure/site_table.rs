//! The local time (compute, copy and idle) of a group's GPUs, by step and by site.

use std::array::from_fn;
use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::peers::Peers;
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{CauseId, GpuProfile, ReplayRecord, Site};
use crate::analysis::step_table::StepTable;
use crate::analysis::units::share;
use crate::support::id::Id;
use crate::support::sorting::ColdSort;
use crate::support::statistics::{lower_median, mean};

pub const SITES: usize = 16;
/// The first entries of the table each pool all other sites of a part.
const POOLS: [Part; 3] = [Part::Compute, Part::Copy, Part::Idle];
/// A site is chosen for how much its time varies. This share of the time itself counts too, so that long sites come next.
const WEIGHT_OF_LENGTH: f64 = 0.05;

/// The nanoseconds in a step, for each entry of [`SiteTable::sites`].
pub type SiteTimes = [f32; SITES];

pub struct SiteTable {
    pub sites: Vec<Site>,
    /// For each GPU and cause, the entry of its site. It is 0 for the causes that are pooled.
    entries: Vec<Vec<u8>>,
    /// The times of each GPU in each column of the group's steps.
    times: Vec<Vec<Option<SiteTimes>>>,
}

impl SiteTable {
    pub fn of(peers: &Peers<'_>) -> Result<Self> {
        let mut sites = Vec::from(POOLS.map(|part| Site::of_work(part, None)));
        sites.extend(
            most_uneven(peers)
                .into_iter()
                .filter(|site| *site != Site::of_work(site.part, None))
                .take(SITES - POOLS.len()),
        );
        let entries_of = |gpu: &&GpuProfile| {
            let mut entries = Vec::new();
            for total in &gpu.causes {
                if let Some(entry) = sites.iter().position(|site| *site == total.cause.site) {
                    entries.resize(entries.len().max(total.id.index() + 1), 0);
                    entries[total.id.index()] = entry as u8;
                }
            }
            entries
        };
        let mut table =
            Self { entries: peers.gpus.iter().map(entries_of).collect(), sites, times: Vec::new() };
        let steps = peers.budget.steps.as_ref();
        let rows = peers.gpus.par_iter().enumerate().map(|(row, gpu)| table.read_row(row, gpu, steps));
        table.times = rows.collect::<Result<_>>()?;
        Ok(table)
    }

    fn read_row(
        &self,
        row: usize,
        gpu: &GpuProfile,
        steps: Option<&StepTable>,
    ) -> Result<Vec<Option<SiteTimes>>> {
        let mut sums = vec![([0_u64; SITES], 0_u32); steps.map_or(1, |steps| steps.columns.len())];
        let (mut times, mut latest_step, mut column) = (Vec::new(), None, 0);
        gpu.replay.0.for_each(|_, record| {
            if let Some(step) = ReplayRecord::read(record, &mut times)?.step
                && latest_step.replace(step) != Some(step)
            {
                column = steps.map_or(0, |steps| steps.column_of(row, step));
                sums[column].1 += 1;
            }
            for (cause, part, time) in times.drain(..).filter(|(_, part, _)| POOLS.contains(part)) {
                sums[column].0[self.entry(row, cause, part)] += time;
            }
            Ok(())
        })?;
        Ok(sums
            .into_iter()
            .map(|(sums, steps)| (steps > 0).then(|| sums.map(|sum| sum as f32 / steps as f32)))
            .collect())
    }

    /// The part must be local.
    #[inline]
    pub fn entry(&self, row: usize, cause: CauseId, part: Part) -> usize {
        match self.entries[row].get(cause.index()) {
            Some(0) | None => POOLS.iter().position(|pool| *pool == part).unwrap_or(0),
            Some(entry) => usize::from(*entry),
        }
    }

    pub fn columns(&self) -> usize {
        self.times.first().map_or(0, Vec::len)
    }

    pub fn at(&self, row: usize, column: usize) -> Option<&SiteTimes> {
        self.times[row][column].as_ref()
    }

    /// The mean of a GPU over those of the columns that it has.
    pub fn mean_over(&self, row: usize, columns: &[usize]) -> Option<SiteTimes> {
        let present = || columns.iter().filter_map(|column| self.at(row, *column));
        present().next().map(|_| from_fn(|entry| mean(present().map(|times| times[entry].into())) as f32))
    }

    /// A step of the median GPU among `rows`. The sites' medians are scaled, so that they add up to the median total.
    pub fn median_step(&self, rows: &[usize], column: usize) -> Option<SiteTimes> {
        let present = || rows.iter().filter_map(|row| self.at(*row, column));
        let medians: SiteTimes =
            from_fn(|entry| lower_median(present().map(|times| times[entry].into())) as f32);
        let total = lower_median(present().map(|times| times.iter().sum::<f32>().into())) as f32;
        let sum: f32 = medians.iter().sum();
        (sum > 0.0).then(|| medians.map(|time| time * total / sum))
    }

    /// How much longer the median GPU among `rows` takes than the `median_steps` do, over the columns that it has.
    pub fn noise_factor(&self, rows: &[usize], median_steps: &[Option<SiteTimes>]) -> f32 {
        let factor = |row: &usize| {
            let both = median_steps
                .iter()
                .enumerate()
                .filter_map(|(column, median)| Some([self.at(*row, column)?, median.as_ref()?]));
            let totals = both.map(|steps| steps.map(|times| f64::from(times.iter().sum::<f32>())));
            let [own, median] =
                totals.fold([0.0; 2], |sums, totals| from_fn(|side| sums[side] + totals[side]));
            share(own, median)
        };
        lower_median(rows.iter().map(factor)).max(1.0) as f32
    }

    /// For each site, how far the GPU among `rows` with the most time lies above the median one, in the mean step.
    pub fn spreads(&self, rows: &[usize]) -> [f64; SITES] {
        let spread = |column: usize, entry: usize| {
            let times = || rows.iter().filter_map(|row| Some(f64::from(self.at(*row, column)?[entry])));
            Some(times().reduce(f64::max)? - lower_median(times()))
        };
        from_fn(|entry| mean((0..self.columns()).filter_map(|column| spread(column, entry))))
    }
}

/// The local sites, those first whose time varies most between GPUs and between steps.
fn most_uneven(peers: &Peers<'_>) -> Vec<Site> {
    let mut variances: BTreeMap<Site, f64> = BTreeMap::new();
    for total in peers.gpus.iter().flat_map(|gpu| &gpu.causes) {
        *variances.entry(total.cause.site).or_default() += total.variance / peers.gpus.len() as f64;
    }
    let by_site = peers.times_by(|total| Some(total.cause.site).filter(|site| POOLS.contains(&site.part)));
    let weigh = |(site, times): (Site, Vec<f64>)| {
        let most = times.iter().copied().fold(0.0, f64::max);
        (most - lower_median(times) + variances[&site].sqrt() + WEIGHT_OF_LENGTH * most, site)
    };
    let mut weighed = Vec::from_iter(by_site.into_iter().map(weigh));
    weighed.cold_sort_by(|a, b| b.0.total_cmp(&a.0));
    weighed.into_iter().map(|(_, site)| site).collect()
}
