//! Decides in which steps a loss happens, and which of them its trace should show.

use crate::analysis::findings::fault::{Cost, Fault, Timing, What};
use crate::analysis::findings::measure::{Change, Peers};
use crate::analysis::per_process::CauseTotal;
use crate::analysis::suggested_commands::Cut;
use crate::model::Interval;
use crate::support::statistics::{lower_median, mean};

/// A finding's trace shows at most this many processes.
const MOST_IN_A_CUT: usize = 4;
/// A jump is the onset of a loss if it explains this share of it.
const LEAST_EXPLAINED_BY_ONSET: f64 = 0.25;
/// A step is a stall if it lies this many times as far above the median step as the mean step does.
const STALL_FACTOR: f64 = 1.9;
/// Stalls must hold this share of a loss. Noise puts less into the slower steps.
const LEAST_IN_STALLS: f64 = 0.75;
/// Two stalls are always some number of steps apart, so it takes more to show a period.
const FEWEST_FOR_A_PERIOD: usize = 3;

impl Timing {
    /// `series` is a measure of the loss in each steady step, and `numbers` are those steps' numbers if each is known.
    /// Of the series' mean, `loss` is the loss, which may cost less than that. Also returns the positions of the steps that
    /// have the loss.
    pub fn of(series: &[f64], numbers: Option<&[u64]>, loss: f64, cost: f64) -> (Self, Vec<usize>) {
        let count = series.len();
        let onset = Change::of(series)
            .filter(|change| !change.is_gradual && change.cost >= LEAST_EXPLAINED_BY_ONSET * loss);
        if let Some(Change { at, cost: from_jump, .. }) = onset {
            // The cost is a mean over all steps, and the part of it that the jump explains lies in the later ones.
            let time = cost * (1.0 + (from_jump / loss).min(1.0) * at as f64 / (count - at) as f64);
            return (Self::Since { steady: at, time }, (at..count).collect());
        }
        let usual = lower_median(series.iter().copied());
        let above = mean(series.iter().copied()) - usual;
        let stalls = Vec::from_iter((0..count).filter(|step| series[*step] - usual > STALL_FACTOR * above));
        let time = mean(stalls.iter().map(|step| series[*step] - usual));
        let is_in_stalls =
            above > 0.0 && time * stalls.len() as f64 >= LEAST_IN_STALLS * loss.max(above) * count as f64;
        let Some(numbers) = numbers.filter(|_| is_in_stalls) else {
            return (Self::Always, (0..count).collect());
        };
        let distances = Vec::from_iter(stalls.windows(2).map(|two| numbers[two[1]] - numbers[two[0]]));
        let is_periodic = stalls.len() >= FEWEST_FOR_A_PERIOD
            && distances.iter().all(|distance| *distance == distances[0] && *distance > 1);
        let timing = match is_periodic {
            true => Self::Periodic { period: distances[0], time },
            false => Self::Sometimes { count: stalls.len(), of: count, time },
        };
        (timing, stalls)
    }

    pub fn among(peers: &Peers<'_>, series: &[f64], loss: f64, cost: f64) -> (Self, Vec<usize>) {
        let numbers: Option<Vec<u64>> = peers.budget.steps.as_ref().and_then(|table| {
            let columns = peers.budget.steady.iter().map(|steady| table.columns[steady.column]);
            columns.map(|column| (column.first == column.last).then_some(column.first)).collect()
        });
        Self::of(series, numbers.as_deref(), loss, cost)
    }
}

/// What a finding's cut should show.
pub struct Focus<'a> {
    /// The finding's measure in each steady step.
    pub series: &'a [f64],
    /// How much of the series' mean is the loss, if that is more than its cost.
    pub loss: Option<f64>,
    /// `None` picks the GPU that has the most local time in the chosen step.
    pub row: Option<usize>,
    /// Whether the loss lies within the ranges of the steps, and not between them.
    pub is_in_steps: bool,
}

impl Fault {
    pub fn among(peers: &Peers<'_>, what: What, time: f64, focus: Focus<'_>) -> Self {
        let Focus { series, loss, row, is_in_steps } = focus;
        let (timing, _) = Timing::among(peers, series, loss.unwrap_or(time).max(time), time);
        let worst = (0..series.len()).max_by(|a, b| series[*a].total_cmp(&series[*b])).unwrap_or(0);
        let is_uneven =
            series[worst] > STALL_FACTOR * mean(series.iter().copied()) || matches!(what, What::Trend(_));
        let (steady, since) = match timing {
            Timing::Since { steady, .. } => (steady, peers.step_name(steady)),
            Timing::Always if !is_uneven => (series.len() / 2, None),
            _ => (worst, None),
        };
        let column = &peers.budget.steady[steady];
        let local_time = |row: &usize| column.by_gpu[*row].map_or(0, |parts| parts.local() as u64);
        let row = row.or((0..peers.gpus.len()).max_by_key(local_time)).unwrap_or(0);
        let cost = Cost { time, step: peers.budget.step.total(), has_steps: peers.budget.steps.is_some() };
        let is_nameable = peers.budget.steps.as_ref().is_some_and(|table| table.is_nameable());
        let cut = cut(peers, row, column.column, is_in_steps);
        Self { what, cost, timing, since, range: peers.step_name(steady).filter(|_| is_nameable), cut }
    }
}

/// A few processes around that of a GPU, for the steps around a column of the table.
pub fn cut(peers: &Peers<'_>, row: usize, column: usize, is_in_steps: bool) -> Cut {
    // The neighbours are taken from the whole run, since a master has none in its group.
    let all = &peers.evidence.groups.gpus;
    let first =
        peers.position(row).saturating_sub(MOST_IN_A_CUT / 2).min(all.len().saturating_sub(MOST_IN_A_CUT));
    let shown = &all[first..all.len().min(first + MOST_IN_A_CUT)];
    let mut processes = Vec::from_iter(shown.iter().map(|gpu| gpu.process));
    processes.dedup();
    let rows = Vec::from_iter(shown.iter().filter_map(|gpu| peers.budget.gpus.binary_search(gpu).ok()));
    let whole = rows.iter().map(|row| peers.gpus[*row].times).reduce(Interval::hull).unwrap_or_default();
    let Some(table) = &peers.budget.steps else { return Cut { processes, times: whole, range: None } };
    let is_grouped = table.columns[column].first != table.columns[column].last;
    let reach = usize::from(!is_grouped);
    let columns = column.saturating_sub(reach)..=(column + reach).min(table.columns.len() - 1);
    let cells = rows.iter().flat_map(|row| &table.cells[*row][columns.clone()]).flatten();
    // Another group's steps of the same names may lie at other times.
    let is_nameable = is_in_steps
        && table.is_nameable()
        && !peers.evidence.has_other_runs
        && rows.len() == shown.len()
        && table.columns[column].is_within_ranges;
    Cut {
        processes,
        times: cells.map(|cell| cell.times).reduce(Interval::hull).unwrap_or(whole),
        range: is_nameable
            .then(|| table.name(table.columns[*columns.start()].first, table.columns[*columns.end()].last)),
    }
}

/// Whether most of the time of the causes that are relevant lies within the ranges of the steps.
pub fn is_in_steps(peers: &Peers<'_>, rows: &[usize], is_relevant: impl Fn(&CauseTotal) -> bool) -> bool {
    let causes = rows.iter().flat_map(|row| &peers.gpus[*row].causes).filter(|total| is_relevant(total));
    causes.map(|total| if total.cause.is_in_step { total.mean } else { -total.mean }).sum::<f64>() >= 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_onset_a_period_and_single_stalls_are_told_apart() {
        let timing = |is_late: fn(u64) -> bool| {
            let numbers = Vec::from_iter(0..40);
            let series = Vec::from_iter(numbers.iter().map(|step| if is_late(*step) { 8.0 } else { 0.0 }));
            let loss = mean(series.iter().copied());
            Timing::of(&series, Some(&numbers), loss, loss).0
        };
        assert_eq!(timing(|_| true), Timing::Always);
        assert_eq!(timing(|step| step >= 30), Timing::Since { steady: 30, time: 8.0 });
        assert_eq!(timing(|step| step % 10 == 4), Timing::Periodic { period: 10, time: 8.0 });
        assert_eq!(
            timing(|step| [3, 9, 31].contains(&step)),
            Timing::Sometimes { count: 3, of: 40, time: 8.0 }
        );
    }
}
