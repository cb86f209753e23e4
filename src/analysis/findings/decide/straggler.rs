//! Decides whether a suspect keeps others waiting, and with what.

use super::limits::{LEAST_SHARE, LEAST_SHARE_TO_NAME, MOST_SITES_NAMED, least_cost};
use super::timing::{Focus, is_in_steps};
use crate::analysis::analysed_process::GpuIndex;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::findings::fault::{Cost, Excess, Fault, Manner, Straggler, Timing, What};
use crate::analysis::findings::measure::{Baseline, Peers, SiteTable, SiteTimes, Suspect};
use crate::analysis::job_budget::SteadyColumn;
use crate::analysis::units::share;
use crate::support::sorting::ColdSort;
use crate::support::statistics::{lower_median, mean, median};

/// A suspect's excess is worth a finding. It is a culprit if half of that much is lost, since noise hides the rest.
const LEAST_SHARE_LOST: f64 = LEAST_SHARE / 2.0;
/// A GPU is slower throughout if the kernels that it is slower in take this share of its peers' compute.
const MOST_OF_THE_COMPUTE: f64 = 0.8;
/// Its peers lack a site if they have less than this share of its time there.
const NEXT_TO_NONE: f64 = 0.05;

/// `saved` is what each GPU of the run saves in a step of a replay without the suspect's excess.
pub fn straggler(peers: &Peers<'_>, sites: &SiteTable, suspect: &Suspect, saved: Vec<f64>) -> Option<Fault> {
    let culprits = peers.indexes(&suspect.rows);
    let (waiting, cost) = match suspect.is_replayed {
        true => replayed_cost(peers, &culprits, &saved),
        false => {
            let cost = Cost {
                time: suspect.estimate,
                step: peers.budget.step.total(),
                has_steps: peers.budget.steps.is_some(),
            };
            (peers.indexes(&peers.others(&suspect.rows)), cost)
        }
    };
    if share(cost.time, cost.step) < LEAST_SHARE_LOST {
        return None;
    }

    let (series, first_compared) = series(peers, suspect);
    let loss = suspect.series.as_ref().map_or(cost.time, |_| mean(series.iter().copied()).max(cost.time));
    let (_, late_steps) = Timing::among(peers, &series, loss, cost.time);
    let all_excesses = excesses(peers, sites, suspect, &late_steps);
    let compute = |time: fn(&Excess) -> f64| -> f64 {
        all_excesses.iter().filter(|each| each.site.part == Part::Compute).map(time).sum()
    };
    let manner = manner(&suspect.baseline, &all_excesses);
    let largest = all_excesses.first().map_or(0.0, |first| first.time - first.usual);
    let named = all_excesses
        .iter()
        .take(MOST_SITES_NAMED)
        .take_while(|each| each.time - each.usual > LEAST_SHARE_TO_NAME * largest.max(0.0));
    let processes = peers.evidence.processes;
    let waited: f64 = waiting
        .iter()
        .chain(&culprits)
        .map(|gpu| gpu.of(processes))
        .map(|gpu| gpu.step[Part::Wait] * gpu.steady_steps as f64)
        .sum();
    let what = Straggler {
        manner,
        excesses: named.copied().collect(),
        kernels_longer: matches!(manner, Manner::SlowerThroughout | Manner::MoreWork | Manner::OwnWork)
            .then(|| share(compute(|each| each.time - each.usual), compute(|each| each.usual))),
        traced: suspect.is_replayed.then(|| share(peers.waiting_caused_by(&suspect.rows), waited).min(1.0)),
        worst: worst_among(peers, &suspect.rows),
        culprits,
        waiting,
    };
    let is_in_steps = all_excesses
        .first()
        .is_none_or(|first| is_in_steps(peers, &suspect.rows, |total| total.cause.site == first.site));
    let focus = Focus { series: &series, loss: Some(loss), row: Some(suspect.rows[0]), is_in_steps };
    let mut fault = Fault { cost, ..Fault::among(peers, What::Straggler(what), cost.time, focus) };
    fault.since = fault.since.or_else(|| match *late_steps.first()? {
        first if first <= first_compared => peers
            .budget
            .steps
            .as_ref()
            .map(|table| table.name(table.columns[0].first, table.columns[0].first)),
        first => peers.step_name(first),
    });
    Some(fault)
}

/// The GPUs that wait are those that save at least half as much as any does. The cost is what the median one saves.
fn replayed_cost(peers: &Peers<'_>, culprits: &[GpuIndex], saved: &[f64]) -> (Vec<GpuIndex>, Cost) {
    let (processes, groups) = (peers.evidence.processes, peers.evidence.groups);
    let mut shares = Vec::from_iter(
        groups.gpus.iter().zip(saved).map(|(gpu, saved)| share(*saved, gpu.of(processes).step.total())),
    );
    culprits.iter().for_each(|gpu| shares[groups.position(*gpu)] = 0.0);
    let most = shares.iter().copied().fold(0.0, f64::max);
    let waiting = Vec::from_iter((0..shares.len()).filter(|gpu| shares[*gpu] > most / 2.0));
    let profiles = || waiting.iter().map(|gpu| groups.gpus[*gpu].of(processes));
    let step = lower_median(profiles().map(|gpu| gpu.step.total()));
    let has_steps =
        profiles().any(|gpu| gpu.step.total() == step && gpu.all_steps > 0 && gpu.steps.count > 0);
    let cost = Cost { time: step * median(waiting.iter().map(|gpu| shares[*gpu])), step, has_steps };
    (waiting.into_iter().map(|gpu| groups.gpus[gpu]).collect(), cost)
}

/// The delay in each steady step, and the first step in which the suspect can be held against another GPU.
fn series(peers: &Peers<'_>, suspect: &Suspect) -> (Vec<f64>, usize) {
    // Where the excess is not known by step, the length of the steps shows it.
    let mut series = suspect.series.clone().unwrap_or_else(|| peers.series(MeanParts::total));
    let is_compared = |column: &SteadyColumn| {
        column.by_gpu[suspect.rows[0]].is_some()
            && column.by_gpu.iter().flatten().count() > suspect.rows.len()
    };
    let first_compared = peers.budget.steady.iter().position(is_compared).unwrap_or(0);
    // Nothing shows that the delay was not there before.
    let at_first = series[first_compared];
    series[..first_compared].fill(at_first);
    (series, first_compared)
}

/// The suspect's time and the usual time at each site in some steady steps, the largest difference first.
fn excesses(peers: &Peers<'_>, sites: &SiteTable, suspect: &Suspect, steps: &[usize]) -> Vec<Excess> {
    let columns = Vec::from_iter(steps.iter().map(|step| peers.budget.steady[*step].column));
    let means = |rows: &[usize]| -> Vec<SiteTimes> {
        rows.iter().filter_map(|row| sites.mean_over(*row, &columns)).collect()
    };
    let (own, others) = (means(&suspect.rows), means(&peers.others(&suspect.rows)));
    let excess = |(entry, site): (usize, &_)| Excess {
        site: *site,
        time: mean(own.iter().map(|times| times[entry].into())),
        usual: match &suspect.baseline {
            Baseline::Peers => lower_median(others.iter().map(|times| times[entry].into())),
            Baseline::NoWork => 0.0,
        },
    };
    let mut excesses = Vec::from_iter(sites.sites.iter().enumerate().map(excess));
    excesses.retain(|excess| suspect.is_replayed || suspect.parts.contains(&excess.site.part));
    excesses.cold_sort_by(|a, b| (b.time - b.usual).total_cmp(&(a.time - a.usual)));
    excesses
}

/// The largest excess must come first.
fn manner(baseline: &Baseline, excesses: &[Excess]) -> Manner {
    let of_part = |part| excesses.iter().filter(move |excess| excess.site.part == part);
    let in_part = |part: &Part| of_part(*part).map(|excess| excess.time - excess.usual).sum::<f64>() as i64;
    let usual: f64 = of_part(Part::Compute).map(|excess| excess.usual).sum();
    let longer = share(in_part(&Part::Compute) as f64, usual);
    let slower =
        of_part(Part::Compute).filter(|excess| excess.time - excess.usual >= excess.usual * longer / 2.0);
    match (baseline, [Part::Idle, Part::Copy, Part::Compute].into_iter().max_by_key(in_part)) {
        (Baseline::NoWork, _) => Manner::Bottleneck,
        (_, Some(Part::Idle)) => Manner::LateHost,
        (_, Some(Part::Copy)) => Manner::Copies,
        _ if of_part(Part::Compute).next().is_some_and(|first| first.usual < NEXT_TO_NONE * first.time) => {
            Manner::OwnWork
        }
        _ if slower.map(|excess| excess.usual).sum::<f64>() >= MOST_OF_THE_COMPUTE * usual => {
            Manner::SlowerThroughout
        }
        _ => Manner::MoreWork,
    }
}

/// Ranks that have more work by design may hide one that is slow besides.
fn worst_among(peers: &Peers<'_>, rows: &[usize]) -> Option<(GpuIndex, f64)> {
    let compute = |row: &usize| peers.gpus[*row].step[Part::Compute];
    let (worst, rest) = rows.split_first()?;
    let lead = compute(worst) - rest.iter().map(compute).reduce(f64::max)?;
    (lead >= least_cost(peers)).then_some((peers.budget.gpus[*worst], lead))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::per_process::Site;

    #[test]
    fn the_manner_follows_from_where_the_excess_is() {
        let of = |times: &[(Part, f64, f64)]| {
            let excess = |&(part, time, usual)| Excess { site: Site::of_work(part, None), time, usual };
            manner(&Baseline::Peers, &Vec::from_iter(times.iter().map(excess)))
        };
        let compute = Part::Compute;
        assert_eq!(of(&[(compute, 13.0, 10.0), (compute, 6.4, 5.0)]), Manner::SlowerThroughout);
        assert_eq!(of(&[(compute, 13.0, 10.0), (compute, 5.0, 5.0)]), Manner::MoreWork);
        assert_eq!(of(&[(compute, 3.0, 0.0), (compute, 5.0, 5.0)]), Manner::OwnWork);
        assert_eq!(of(&[(Part::Idle, 4.0, 1.0), (compute, 5.5, 5.0)]), Manner::LateHost);
    }
}
