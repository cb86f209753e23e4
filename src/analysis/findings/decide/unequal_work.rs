//! The delay of whichever GPU has most to do in each step, among those that are no suspects.

use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::findings::fault::Imbalance;
use crate::analysis::findings::measure::{Peers, SiteTable, worst_excess};
use crate::support::statistics::mean;

/// A site is named only if the GPUs differ there by this share of the cost.
const LEAST_SHARE_TO_NAME: f64 = 0.1;

/// What a comparison of the GPUs says about the delay, without their dependencies.
pub struct MovingDelay {
    pub estimate: f64,
    /// The delay in each steady step.
    pub series: Vec<f64>,
    /// Whether the others wait in idle time, as they do in MPI's calls that were not recorded.
    pub is_hidden: bool,
}

impl MovingDelay {
    pub fn of(peers: &Peers<'_>, suspects: &[usize]) -> Self {
        let worst = |measure: fn(&MeanParts) -> f64| {
            let mut by_step = peers.excess_by_step(measure);
            by_step.iter_mut().for_each(|step| suspects.iter().for_each(|row| step[*row] = None));
            worst_excess(&by_step)
        };
        // A delay costs no more than the others spend waiting. Where that was not recorded, it shows in steps that are
        // equally long although their work is not.
        let visible = peers.mean_of_most(MeanParts::communication);
        let hidden = (mean(worst(MeanParts::busy)) - mean(worst(MeanParts::total)))
            .min(peers.mean_of_most(|parts| parts[Part::Idle]));
        let delay = |series: Vec<f64>, limit: f64| (mean(series.iter().copied()).min(limit), series);
        let (by_local_time, by_work) =
            (delay(worst(MeanParts::local), visible), delay(worst(MeanParts::busy), visible.max(hidden)));
        let (estimate, series) = if by_local_time.0 >= by_work.0 { by_local_time } else { by_work };
        Self {
            estimate: if peers.budget.steps.is_some() { estimate } else { 0.0 },
            series,
            is_hidden: hidden > visible,
        }
    }
}

/// Finds the site in which the GPUs of a group differ most. `rows` are those that are no suspects.
pub fn imbalance(
    peers: &Peers<'_>,
    sites: &SiteTable,
    rows: &[usize],
    cost: f64,
    delay: &MovingDelay,
    is_estimate: bool,
) -> Imbalance {
    let spreads = sites.spreads(rows);
    // Idle time that differs may be the waiting itself, unless waiting was recorded.
    let entries =
        (0..sites.sites.len()).filter(|entry| !delay.is_hidden || sites.sites[*entry].part != Part::Idle);
    let entry = entries
        .max_by(|a, b| spreads[*a].total_cmp(&spreads[*b]))
        .filter(|entry| spreads[*entry] >= LEAST_SHARE_TO_NAME * cost);
    let extremes = entry.and_then(|entry| {
        let columns = Vec::from_iter(0..sites.columns());
        let time =
            |row: &usize| Some((peers.budget.gpus[*row], f64::from(sites.mean_over(*row, &columns)?[entry])));
        let times = Vec::from_iter(rows.iter().filter_map(time));
        let by_time = |a: &&(_, f64), b: &&(_, f64)| a.1.total_cmp(&b.1);
        let (most, least) = (*times.iter().max_by(by_time)?, *times.iter().min_by(by_time)?);
        (most.1 - least.1 >= spreads[entry]).then_some([most, least])
    });
    Imbalance { site: entry.map(|entry| sites.sites[entry]), extremes, is_estimate }
}
