//! Reads a process's ranges twice: to sum up the families, and then to follow those that turned out to matter.

use std::cmp::Reverse;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::families::{Family, FamilyCounter};
use super::outliers::{Outlier, OutlierSearch, Scale, StepScale};
use super::register::Register;
use super::resolution::Resolution;
use super::steps::{Steps, step_family};
use crate::model::Interval;
use crate::timeline::attribution::Occurrences;

const OUTLIERS_KEPT: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ranges {
    pub families: Vec<Family>,
    /// Occurrences that are in none of them, because there were too many families.
    pub left_out: u64,
    pub steps: Option<Steps>,
    /// A step first, and then by falling excess.
    pub outliers: Vec<Outlier>,
}

impl Ranges {
    /// `busy` is the time that the GPUs worked in `times`.
    pub fn of(
        occurrences: &Occurrences,
        clip: Interval,
        times: Interval,
        busy: u128,
        resolution: Resolution,
    ) -> Result<Self> {
        let mut counter = FamilyCounter::default();
        let register = Register::pass(occurrences, clip, |entry| counter.add(entry))?;
        let profiles = counter.finish(&register);

        let step_family = step_family(&profiles, times, busy);
        let step_scale =
            |family: &Family| StepScale { median: family.elapsed.at(50), count: family.sums.count };
        let scale =
            Scale { length: times.duration(), steps: step_family.map(|at| step_scale(&profiles[at].family)) };
        let mut steps = step_family.map(|at| Steps::new(&profiles[at]));
        let search = |at: usize| OutlierSearch::new(&profiles[at], step_family == Some(at), scale);
        let mut searches: Vec<_> = (0..profiles.len()).map(search).collect();
        if steps.is_some() || searches.iter().any(Option::is_some) {
            Register::pass(occurrences, clip, |entry| {
                if !entry.is_selected {
                    return;
                }
                if let Some(search) = &mut searches[entry.family] {
                    search.add(entry);
                }
                if let Some(steps) = &mut steps
                    && step_family == Some(entry.family)
                {
                    steps.add(entry, resolution.steps);
                }
            })?;
        }
        let mut outliers: Vec<_> = searches.into_iter().flatten().filter_map(OutlierSearch::finish).collect();
        outliers.sort_by_key(|outlier| (!outlier.is_step, Reverse(outlier.excess())));
        outliers.truncate(OUTLIERS_KEPT);

        let mut families: Vec<_> = profiles.into_iter().map(|profile| profile.family).collect();
        families.retain(|family| family.sums.count > 0);
        families.sort_by_key(|family| Reverse((family.sums.gpu(), family.sums.host)));
        let least_families = families.drain(resolution.families.min(families.len())..);
        let left_out = register.left_out + least_families.map(|family| family.sums.count).sum::<u64>();
        families.shrink_to_fit();
        for family in &mut families {
            family.elapsed = family.elapsed.thinned(resolution.quantiles);
        }
        Ok(Self { families, left_out, steps, outliers })
    }
}
