//! Fits the clocks to a marker that occurs several times.

use std::collections::BTreeMap;

use anyhow::Result;

use super::clock_fit::Basis;
use super::collectives::{Channel, Operation, Participant};
use super::job_fit::JobFit;
use super::job_process::JobProcess;
use super::named_ranges::Picked;
use super::prescanned_job::PrescannedJob;
use crate::model::{Interval, Library};
use crate::support::stop::Stop;

/// With the word for the edges that agree better. `None` unless every host can be fitted.
pub fn fit_to_marker(
    job: &PrescannedJob,
    picked: &[Picked<'_>],
    stop: &Stop,
) -> Result<Option<(JobFit, &'static str)>> {
    let fit = |edge: fn(Interval) -> u64| -> Result<_> {
        let several = picked.iter().filter(|own| own.ranges.len() > 1);
        let moments: BTreeMap<_, _> = several.map(|own| (own.member.address, [moments(own, edge)])).collect();
        let recorded = |member: &JobProcess| moments.get(&member.address).map_or(&[][..], |own| own);
        let fit = JobFit::new(job, Basis::Marker, recorded, stop)?;
        let worst = fit.fits.values().flatten().map(|own| own.error_bound_ns).max();
        Ok(worst.filter(|_| fit.fitted() >= job.clocks_to_fit().len()).map(|worst| (worst, fit)))
    };
    Ok(match (fit(|times| times.start)?, fit(|times| times.end)?) {
        // In a loop, one occurrence starts where the one before ends, but for the first.
        (starts, Some((of_ends, ends)))
            if starts.as_ref().is_none_or(|(of_starts, _)| of_ends < *of_starts) =>
        {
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
    };
    let mut operations: Vec<_> = picked.ranges.iter().map(|range| moment(edge(range.times))).collect();
    operations.sort_unstable_by_key(|own| own.end);
    Participant { library: Library::Mpi, operations, groups: Vec::new() }
}
