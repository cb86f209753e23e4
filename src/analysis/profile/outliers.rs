//! Finds the occurrence of a family that took far longer than the others, though it did the same work.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::families::FamilyProfile;
use super::numbering::OccurrenceName;
use super::register::PlacedOccurrence;
use crate::model::Interval;

/// Fewer have no median worth the name.
const LEAST_OCCURRENCES: u64 = 8;
/// A shorter delay is the noise of an operating system.
const LEAST_EXCESS_NS: u64 = 1_000_000;
/// Warm-up is over once this many in a row took an ordinary time.
const ORDINARY_IN_A_ROW: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outlier {
    pub name: String,
    /// Whether `--range` understands the name.
    pub is_nameable: bool,
    pub is_step: bool,
    pub host: Interval,
    pub times: Interval,
    pub gpu: u64,
    pub communication: u64,
    /// Of its family in this process.
    pub median: u64,
    pub mean_gpu: u64,
    pub count: u64,
    /// How many more of the family are far above the median.
    pub others: u64,
}

impl Outlier {
    pub fn excess(&self) -> u64 {
        self.times.duration() - self.median
    }
}

/// What a delay is measured against.
#[derive(Clone, Copy)]
pub struct Scale {
    /// Of the whole run.
    pub length: u64,
    pub steps: Option<StepScale>,
}

#[derive(Clone, Copy)]
pub struct StepScale {
    pub median: u64,
    pub count: u64,
}

pub struct OutlierSearch<'a> {
    profile: &'a FamilyProfile,
    is_step: bool,
    median: u64,
    least_elapsed: u64,
    /// With more, it did more. With fewer, the selection may have cut its work off.
    usual_operations: RangeInclusive<u64>,
    /// More than this are a pattern, such as one large layer in every step.
    most_outliers: u64,
    ordinary_in_a_row: u32,
    outliers: u64,
    slowest: Option<Outlier>,
}

impl<'a> OutlierSearch<'a> {
    /// Gives nothing if the family cannot have an outlier.
    pub fn new(profile: &'a FamilyProfile, is_step: bool, scale: Scale) -> Option<Self> {
        let family = &profile.family;
        let median = family.elapsed.at(50);
        let takes_much_of_the_run = family.sums.elapsed * 10 >= scale.length.into();
        let felt_excess = match scale.steps {
            Some(steps) => steps.median / 2,
            None if takes_much_of_the_run => 0,
            None => scale.length / 100,
        };
        let least_elapsed = (median.saturating_mul(2))
            .max(family.elapsed.at(90).saturating_mul(3) / 2)
            .max(median.saturating_add(felt_excess.max(LEAST_EXCESS_NS)));
        let mut most_outliers = (family.sums.count / 20).max(1);
        if let Some(steps) = scale.steps {
            most_outliers = most_outliers.min(steps.count / 2);
        }
        let operations = profile.operations.at(50);
        let may_have_one = family.sums.count >= LEAST_OCCURRENCES && family.slowest_elapsed >= least_elapsed;
        may_have_one.then(|| Self {
            profile,
            is_step,
            median,
            least_elapsed,
            usual_operations: operations * 3 / 4..=operations * 5 / 4,
            most_outliers,
            ordinary_in_a_row: 0,
            outliers: 0,
            slowest: None,
        })
    }

    pub fn add(&mut self, entry: &PlacedOccurrence<'_>) {
        let elapsed = entry.elapsed.duration();
        if self.ordinary_in_a_row < ORDINARY_IN_A_ROW {
            let is_ordinary = elapsed <= self.median.saturating_mul(3) / 2;
            self.ordinary_in_a_row = if is_ordinary { self.ordinary_in_a_row + 1 } else { 0 };
            return;
        }
        if elapsed < self.least_elapsed || !self.usual_operations.contains(&entry.work.count) {
            return;
        }
        self.outliers += 1;
        if self.slowest.as_ref().is_some_and(|slowest| slowest.times.duration() >= elapsed) {
            return;
        }
        let work = entry.work;
        let sums = &self.profile.family.sums;
        self.slowest = Some(Outlier {
            name: OccurrenceName::of(entry).shown(&self.profile.numbering),
            is_nameable: !self.profile.is_shadowed,
            is_step: self.is_step,
            host: entry.host,
            times: entry.elapsed,
            gpu: work.compute_ns.saturating_add(work.communication_ns).saturating_add(work.copy_ns),
            communication: work.communication_ns,
            median: self.median,
            mean_gpu: (sums.gpu() / u128::from(sums.count)) as u64,
            count: sums.count,
            others: 0,
        });
    }

    pub fn finish(self) -> Option<Outlier> {
        let slowest = self.slowest.filter(|_| self.outliers <= self.most_outliers)?;
        Some(Outlier { others: self.outliers - 1, ..slowest })
    }
}
