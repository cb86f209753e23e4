//! The delay of whichever GPU is last in each step, among those that are not blamed.

use std::collections::BTreeMap;

use anyhow::Result;

use super::evidence::Evidence;
use super::excess_over_median::{excess_by_step, worst_excess};
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::per_process::Site;
use crate::support::statistics::mean;

/// A delay explains the waiting only if it makes up this share of it.
const LEAST_EXPLAINED: f64 = 0.25;
/// A site is named only if the standard deviation of its time is this share of the waiting.
const LEAST_SHARE_TO_NAME: f64 = 0.05;

pub struct MovingDelay {
    pub cost: f64,
    /// The delay in each steady step.
    pub series: Vec<f64>,
    /// The site whose time differs most between the GPUs that are not blamed, and its standard deviation.
    site: Option<(Site, f64)>,
}

impl MovingDelay {
    pub fn of(evidence: &Evidence<'_>, culprits: &[usize]) -> Self {
        let worst = |measure: &dyn Fn(&MeanParts) -> f64| {
            let mut by_step = excess_by_step(evidence, measure);
            by_step.iter_mut().for_each(|step| culprits.iter().for_each(|gpu| step[*gpu] = None));
            worst_excess(&by_step)
        };
        let most = |measure: fn(&MeanParts) -> f64| {
            mean(evidence.budget.steady.iter().map(|column| column.values(measure).fold(0.0, f64::max)))
        };
        let delay = |series: Vec<f64>, limit: f64| (mean(series.iter().copied()).min(limit), series);
        // A delay costs no more than the others spend waiting. Where that was not recorded, it shows in steps that are
        // equally long although their work is not.
        let visible = most(MeanParts::communication);
        let hidden = (mean(worst(&MeanParts::busy)) - mean(worst(&MeanParts::total)))
            .min(most(|parts| parts[Part::Idle]));
        let (by_local_time, by_work) =
            (delay(worst(&MeanParts::local), visible), delay(worst(&MeanParts::busy), visible.max(hidden)));
        let (cost, series) = if by_local_time.0 >= by_work.0 { by_local_time } else { by_work };
        let cost = if evidence.budget.steps.is_some() { cost } else { 0.0 };

        // Idle time that differs may be the waiting itself, unless waiting was recorded.
        let is_local = |part: &Part| *part != Part::Idle || visible >= hidden;
        let parts = [Part::Compute, Part::Copy, Part::Idle].into_iter().filter(is_local);
        let part = parts.max_by_key(|part| mean(worst(&|parts| parts[*part])) as u64);
        Self { cost, series, site: part.and_then(|part| most_uneven(evidence, culprits, part)) }
    }

    pub fn is_from_idling(&self) -> bool {
        self.site.is_some_and(|(site, _)| site.part == Part::Idle)
    }

    pub fn explains(&self, wait: f64) -> bool {
        self.cost >= LEAST_EXPLAINED * wait
    }

    /// Says whether the delay explains the wait, and where the GPUs differ.
    pub fn reason(&self, evidence: &Evidence<'_>, wait: f64) -> Result<String> {
        let mut reason = String::from(if self.explains(wait) {
            "No rank stands out enough to be blamed."
        } else {
            "Unequal totals of work do not explain that, so it comes from the order of the work, as a \
             pipeline's bubbles do, or from work that is uneven within the step."
        });
        if let Some((site, _)) =
            self.site.as_ref().filter(|(_, deviation)| *deviation >= LEAST_SHARE_TO_NAME * wait)
        {
            reason += &format!(" They differ most in their time {}.", evidence.site(site)?);
        }
        Ok(reason)
    }
}

/// The site of a part whose time scatters most, between steps and between GPUs.
fn most_uneven(evidence: &Evidence<'_>, culprits: &[usize], part: Part) -> Option<(Site, f64)> {
    let gpus = Vec::from_iter((0..evidence.gpus.len()).filter(|gpu| !culprits.contains(gpu)));
    let mut sums: BTreeMap<Site, (f64, f64)> = BTreeMap::new();
    for gpu in &gpus {
        let mut by_site: BTreeMap<Site, (f64, f64)> = BTreeMap::new();
        for total in evidence.gpus[*gpu].causes.iter().filter(|total| total.cause.site.part == part) {
            let (mean, variance) = by_site.entry(total.cause.site).or_default();
            (*mean, *variance) = (*mean + total.mean, *variance + total.variance);
        }
        for (site, (mean, variance)) in by_site {
            let (means, squares) = sums.entry(site).or_default();
            *means += mean / gpus.len() as f64;
            *squares += (variance + mean * mean) / gpus.len() as f64;
        }
    }
    let deviations =
        sums.into_iter().map(|(site, (mean, squares))| (site, (squares - mean * mean).max(0.0).sqrt()));
    deviations.max_by(|a, b| a.1.total_cmp(&b.1))
}
