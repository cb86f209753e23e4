//! Finds the large losses of a run, each with its cause and its cost, in three steps with plain data between them.
//!
//! `measure` gives numbers, above all what a replay saves without a cause. `decide` turns those into [`Fault`]s.
//! `word` puts a fault into words, and decides nothing.

mod decide;
mod evidence;
mod fault;
mod finding;
mod measure;
mod word;

use anyhow::Result;

pub use self::evidence::Evidence;
use self::fault::Fault;
pub use self::finding::{Finding, FindingKind};
use self::measure::{Peers, Prices, SiteTable};
pub use self::word::Names;
use super::efficiency::Efficiency;

/// Returns the findings in no order.
pub fn find(evidence: &Evidence<'_>) -> Result<(Vec<Finding>, Efficiency)> {
    let whole = Peers::new(evidence, evidence.budget);
    let groups =
        Vec::from_iter(evidence.groups.groups.iter().map(|group| Peers::new(evidence, &group.budget)));
    let sites = groups.iter().map(SiteTable::of).collect::<Result<Vec<_>>>()?;
    let suspects = decide::suspects(evidence, &groups);
    let losses = decide::Losses::expected(&whole, &suspects, &groups);
    let prices = Prices::of(evidence, &groups, &sites, &suspects, &losses.questions)?;

    let stragglers = suspects.iter().enumerate().filter_map(|(number, suspect)| {
        decide::straggler(&groups[suspect.group], &sites[suspect.group], suspect, prices.of_suspect(number))
    });
    let mut faults: Vec<Fault> = stragglers.collect();
    let trend = decide::trend(&whole, !faults.is_empty());
    faults.extend(losses.faults(&prices, &groups, &sites, trend.as_ref()));
    faults.extend(trend);
    faults.extend(decide::start_up(&whole));

    let names = Names::new(evidence.processes, evidence.totals)?;
    let findings = faults.into_iter().map(|fault| word::finding(fault, &names)).collect::<Result<_>>()?;
    Ok((findings, Efficiency::of(evidence.groups, &prices.shares_saved_by_network(), evidence.processes)))
}
