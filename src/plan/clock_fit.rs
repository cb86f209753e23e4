//! Gives the hosts their clocks from the collectives that they share.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;

use super::prescanned_job::PrescannedJob;
use crate::model::Library;
use crate::model::{Clock, Host};
use crate::plan::collectives::{HostFit, Operation, Participant, fit_clocks};
use crate::support::stop::Stop;

/// For each host, its fit or why it has none.
pub type Fits = BTreeMap<Host, Result<HostFit, String>>;

pub fn fit(job: &PrescannedJob, stop: &Stop) -> Result<Fits> {
    // What a kernel does is only known under `--add collectives`, and no flag may change the times.
    let without_patterns = |operations: &'_ [Operation]| -> Vec<Operation> {
        let strip = |own: &Operation| Operation {
            pattern: own.pattern.filter(|_| own.library == Library::Mpi),
            ..*own
        };
        operations.iter().map(strip).collect()
    };
    let operations = job.members.iter().map(|(_, prescan)| match &prescan.operations {
        own if own.iter().any(|own| own.library == Library::Rccl && own.pattern.is_some()) => {
            Cow::Owned(without_patterns(own))
        }
        own => Cow::Borrowed(own.as_slice()),
    });
    let operations: Vec<_> = operations.collect();
    let (hosts, participants) = participants(job, operations.iter().map(|own| &**own));
    let fits = fit_clocks(&participants, hosts.len(), stop)?;
    Ok(hosts.into_iter().cloned().zip(fits).collect())
}

/// `operations` are those of each member.
pub fn participants<'a, 'o>(
    job: &'a PrescannedJob,
    operations: impl Iterator<Item = &'o [Operation]>,
) -> (Vec<&'a Host>, Vec<Participant<'o>>) {
    let hosts: Vec<_> = job.hosts().into_iter().collect();
    let host_numbers =
        job.members.iter().map(|(member, _)| hosts.partition_point(|host| **host < member.process.host));
    let participants =
        host_numbers.zip(operations).map(|(host, operations)| Participant { host, operations }).collect();
    (hosts, participants)
}

/// The same map as the fit, but stated from the host's first event.
pub fn clock(fit: &HostFit, first_event: Option<u64>) -> Clock {
    let origin = first_event.unwrap_or(fit.origin);
    Clock { origin, shift_ns: (fit.aligned(origin) - i128::from(origin)) as i64, drift_ppm: fit.drift_ppm }
}
