//! Says who keeps the others waiting, with what, and since when.

use anyhow::Result;

use super::evidence::{Evidence, Focus};
use super::excess_over_median::{Blame, Excess, against_others, share_of_waiting_for};
use super::finding::{Finding, FindingKind};
use super::wording::together;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::job_budget::SteadyColumn;
use crate::analysis::units::{percent, share, time};
use crate::support::statistics::mean;
use crate::support::text::counted;

/// More sites than this would make a finding hard to read.
const MOST_SITES_NAMED: usize = 3;
/// An excess is named only if it is this share of the largest excess.
const LEAST_SHARE_TO_NAME: f64 = 0.2;

pub fn finding(evidence: &Evidence<'_>, blame: &Blame) -> Result<Finding> {
    let Blame { culprits, cost, series, excesses, .. } = blame;
    let others = evidence.gpus.len() - culprits.len();
    let verb = if others == 1 { "waits" } else { "wait" };
    let mut text = format!("{} {verb} for {}", evidence.count_of(others), evidence.who(culprits));
    if let Some(first) = excesses.first() {
        let named = excesses
            .iter()
            .take(MOST_SITES_NAMED)
            .take_while(|excess| excess.time >= LEAST_SHARE_TO_NAME * first.time);
        let is_spread = 2.0 * named.clone().map(|excess| excess.time).sum::<f64>()
            < excesses.iter().map(|excess| excess.time).sum();
        let describe =
            |excess: &Excess| Ok(format!("{} {}", time(excess.time), evidence.site(&excess.site)?));
        text += &format!(
            ", whose {}. Against the median of the others, the extra time is {}{}",
            manner(evidence, blame, first),
            if is_spread { "spread widely, with " } else { "" },
            together(named.map(describe).collect::<Result<_>>()?)
        );
    }
    if let Some((worst, lead)) = worst_among(evidence, culprits) {
        text +=
            &format!(". Among them, {} computes {} longer than the rest", evidence.who(&[worst]), time(lead));
    }
    let direct = share_of_waiting_for(evidence, culprits);
    // In a pipeline, most ranks wait for a neighbour that passes the delay on.
    if direct >= 0.5 {
        let subject = if culprits.len() == 1 { "It" } else { "One of them" };
        text += &format!(". {subject} comes last in {} of the others' waiting", percent(direct));
    }
    // Where the excess is not known by step, the length of the steps shows it.
    let is_by_step = series.is_some();
    let mut series = series.clone().unwrap_or_else(|| evidence.series(MeanParts::total));
    // Before the culprit can be held against another GPU, nothing shows that the delay was not there.
    let is_compared = |column: &SteadyColumn| {
        column.by_gpu[culprits[0]].is_some() && column.by_gpu.iter().flatten().count() > culprits.len()
    };
    let first_compared = evidence.budget.steady.iter().position(is_compared).unwrap_or(0);
    let at_first = series[first_compared];
    series[..first_compared].fill(at_first);
    let series = &series;
    let typical = mean(series.iter().copied());
    let compared = first_compared..series.len();
    let late_steps = Vec::from_iter(compared.clone().filter(|steady| series[*steady] >= typical / 2.0));
    if is_by_step && series.len() as u64 == evidence.budget.steady_steps && series.len() > 1 {
        text += &format!(
            ". The delay shows in {} of {}",
            late_steps.len(),
            counted(compared.len() as u64, "steady step", "steady steps")
        );
        if 4 * late_steps.len() <= 3 * compared.len() {
            let delay = time(mean(late_steps.iter().map(|step| series[*step])));
            text += &format!(", with {delay} in each; the other figures are means over all");
        }
    }

    let is_in_steps = excesses
        .first()
        .is_none_or(|first| evidence.is_in_steps(culprits, |total| total.cause.site == first.site));
    let focus = Focus { series, gpu: Some(culprits[0]), is_in_steps };
    let mut finding = evidence.finding(FindingKind::Straggler, *cost, text + ".", focus);
    finding.culprits = culprits.iter().map(|gpu| evidence.budget.gpus[*gpu]).collect();
    finding.since = finding.since.or_else(|| match *late_steps.first()? {
        first if first == first_compared => evidence
            .budget
            .steps
            .as_ref()
            .map(|table| table.name(table.columns[0].first, table.columns[0].first)),
        first => evidence.step_name(first),
    });
    Ok(finding)
}

/// A group that has more work by design may hide one that is slow besides.
fn worst_among(evidence: &Evidence<'_>, culprits: &[usize]) -> Option<(usize, f64)> {
    let compute = |gpu: &usize| evidence.gpus[*gpu].step[Part::Compute];
    let (worst, rest) = culprits.split_first()?;
    let lead = compute(worst) - rest.iter().map(compute).reduce(f64::max)?;
    (lead >= evidence.least_cost()).then_some((*worst, lead))
}

fn manner(evidence: &Evidence<'_>, blame: &Blame, first: &Excess) -> String {
    let is_one = blame.culprits.len() == 1;
    match first.site.part {
        Part::Compute => {
            let compute = Vec::from_iter(evidence.gpus.iter().map(|gpu| gpu.step[Part::Compute]));
            let (culprit_time, usual) = against_others(&compute, &blame.culprits);
            let longer = percent(share(culprit_time - usual, usual));
            match first.usual == 0.0 {
                true => format!("kernels differ from the others' and take {longer} longer"),
                false => format!("kernels take {longer} longer"),
            }
        }
        Part::Copy => "copies take longer".into(),
        _ if is_one => "GPU is idle".into(),
        _ => "GPUs are idle".into(),
    }
}
