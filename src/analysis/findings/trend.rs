//! Steps that get longer as the run goes on.

use std::collections::BTreeMap;

use anyhow::Result;

use super::change::Change;
use super::evidence::{Evidence, Focus};
use super::finding::{Finding, FindingKind};
use super::losses::Losses;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::per_process::Site;
use crate::analysis::units::time;
use crate::support::statistics::median;

pub fn find(evidence: &Evidence<'_>, losses: &mut Losses<'_>) -> Result<Option<Finding>> {
    // What a straggler adds to a step belongs to the straggler's finding.
    let (measure, subject): (fn(&MeanParts) -> f64, _) = if losses.has_culprits() {
        (MeanParts::busy, "the work of a step")
    } else {
        (MeanParts::total, "a step")
    };
    let series = evidence.series(measure);
    let Some(change) = Change::of(&series).filter(|change| change.cost >= evidence.least_cost()) else {
        return Ok(None);
    };
    let growth = |part: &Part| {
        let times = evidence.series(|parts| parts[*part]);
        let edge = if change.is_gradual { times.len() / 2 } else { change.at };
        (median(times[edge..].iter().copied()) - median(times[..edge].iter().copied())) as i64
    };
    let is_measured = |part: &Part| measure(&MeanParts::from_fn(|each| f64::from(each == *part))) > 0.0;
    let part = Part::ALL.into_iter().filter(is_measured).max_by_key(growth).unwrap_or(Part::Compute);
    // A loss that sets in at one step is reported under its part, in a finding that says since when.
    if !change.is_gradual && part != Part::Compute {
        return Ok(None);
    }
    losses.take(part, change.cost);

    let mut growths: BTreeMap<Site, f64> = BTreeMap::new();
    for total in
        evidence.gpus.iter().flat_map(|gpu| &gpu.causes).filter(|total| total.cause.site.part == part)
    {
        *growths.entry(total.cause.site).or_default() += total.growth;
    }
    let manner = if change.is_gradual { "creeps up" } else { "jumps" };
    let mut text = format!(
        "{subject} {manner} from {} to {} on the median rank. That is {}",
        time(change.before),
        time(change.after),
        part.name()
    );
    if let Some((site, _)) = growths.iter().max_by(|a, b| a.1.total_cmp(b.1)) {
        text += &format!(", most of all {}", evidence.site(site)?);
    }
    let focus = Focus { series: &series, gpu: None, is_in_steps: true };
    let mut finding = evidence.finding(FindingKind::Trend, change.cost, text + ".", focus);
    finding.since = evidence.step_name(change.at);
    Ok(Some(finding))
}
