//! Fits the clocks to a marker that occurs several times.

use std::collections::BTreeMap;

use anyhow::Result;

use super::collectives::{Basis, Channel, FEWEST_OPERATIONS, Operation, Participant};
use super::job_fit::{JobFit, recordings};
use super::named_ranges::Picked;
use super::prescanned_job::PrescannedJob;
use crate::model::{Interval, Library};
use crate::support::sorting::ColdSort;
use crate::support::stop::Stop;

/// Also returns the word for the edges that agree better. `None` unless every host can be fitted.
pub fn fit_to_marker(
    job: &PrescannedJob,
    picked: &[Picked<'_>],
    stop: &Stop,
) -> Result<Option<(JobFit, &'static str)>> {
    let fit = |edge: fn(Interval) -> u64| -> Result<_> {
        let several = picked.iter().filter(|picked| picked.ranges.len() > 1);
        let moments: BTreeMap<_, _> =
            several.map(|picked| (picked.member.address, [moments(picked, edge)])).collect();
        let fit = JobFit::new(job, None, stop, |hosts, evidence| {
            let mut recordings =
                recordings(hosts, |member| moments.get(&member.address).map_or(&[], |moments| moments));
            recordings.iter_mut().for_each(|host| host.participants.truncate(1));
            let operations =
                recordings.iter().map(|host| host.participants.iter().flat_map(|first| &first.operations));
            let times = Vec::from_iter(operations.map(|all| Vec::from_iter(all.map(|moment| moment.end))));
            // So few cannot show which are the same, as one marker at the start and one at the end cannot.
            if times
                .iter()
                .all(|of_host| of_host.len() == times[0].len() && of_host.len() < FEWEST_OPERATIONS)
            {
                evidence.add_common_moments(&times);
                return Ok(());
            }
            evidence.add_repeated_moments(&recordings, Basis::Marker, stop)
        })?;
        let worst = fit.fitted().map(|clock| clock.residual_ns).max();
        Ok(worst.filter(|_| fit.is_complete()).map(|worst| (worst, fit)))
    };
    Ok(match (fit(|times| times.start)?, fit(|times| times.end)?) {
        (starts, Some((residual, ends))) if starts.as_ref().is_none_or(|(other, _)| residual < *other) => {
            Some((ends, "ends"))
        }
        (starts, _) => starts.map(|(_, fit)| (fit, "starts")),
    })
}

fn moments(picked: &Picked<'_>, edge: fn(Interval) -> u64) -> Participant {
    let moment = |time| Operation {
        start: time,
        end: time,
        row_id: 0,
        channel: Channel::named(()),
        site: 0,
        kind: None,
        names_peer: false,
    };
    let mut operations: Vec<_> = picked.ranges.iter().map(|range| moment(edge(range.times))).collect();
    operations.cold_sort_by_key(|operation| operation.end);
    Participant { library: Library::Mpi, operations, groups: Vec::new() }
}
