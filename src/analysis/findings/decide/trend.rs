//! Steps that get longer as the run goes on.

use std::collections::BTreeMap;

use super::limits::least_cost;
use super::timing::Focus;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::findings::fault::{Fault, Trend, What};
use crate::analysis::findings::measure::{Change, Peers};
use crate::analysis::per_process::Site;
use crate::support::statistics::median;

pub fn trend(peers: &Peers<'_>, has_culprits: bool) -> Option<Fault> {
    // What a straggler adds to a step belongs to the straggler's finding.
    let measure = if has_culprits { MeanParts::busy } else { MeanParts::total };
    let series = peers.series(measure);
    let change = Change::of(&series).filter(|change| change.cost >= least_cost(peers))?;
    let growth = |part: &Part| {
        let times = peers.series(|parts| parts[*part]);
        let edge = if change.is_gradual { times.len() / 2 } else { change.at };
        (median(times[edge..].iter().copied()) - median(times[..edge].iter().copied())) as i64
    };
    let is_measured = |part: &Part| measure(&MeanParts::from_fn(|each| f64::from(each == *part))) > 0.0;
    let part = Part::ALL.into_iter().filter(is_measured).max_by_key(growth).unwrap_or(Part::Compute);
    // A loss that sets in at one step is reported under its part, in a finding that says since when.
    if !change.is_gradual && part != Part::Compute {
        return None;
    }

    let mut growths: BTreeMap<Site, f64> = BTreeMap::new();
    for total in peers.gpus.iter().flat_map(|gpu| &gpu.causes).filter(|total| total.cause.site.part == part) {
        *growths.entry(total.cause.site).or_default() += total.growth;
    }
    let Change { before, after, is_gradual, .. } = change;
    let site = growths.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(site, _)| site);
    let what = What::Trend(Trend { before, after, is_gradual, is_of_work: has_culprits, part, site });
    let fault = Fault::among(
        peers,
        what,
        change.cost,
        Focus { series: &series, loss: None, row: None, is_in_steps: true },
    );
    Some(Fault { since: peers.step_name(change.at), ..fault })
}
