//! Tells each operation of a matched collective which that is, and how long it waited for whom.

use anyhow::Result;

use super::clock_fit;
use super::clocks::AlignedJob;
use crate::api::Remarks;
use crate::plan::collectives::find_collectives;
use crate::support::stop::Stop;
use crate::support::text::counted;
use crate::timeline::Membership;

/// For each member. The matching and the waits use the fitted clocks whatever `--align` shows.
pub fn memberships(
    aligned: &AlignedJob,
    stop: &Stop,
    remarks: &mut Remarks<'_>,
) -> Result<Vec<Vec<Membership>>> {
    let job = &aligned.job;
    let fits = aligned.fits.clone().map_or_else(|| clock_fit::fit(job, stop), Ok)?;
    let axes: Vec<_> = fits.values().map(|fit| fit.as_ref().ok().copied()).collect();
    let (_, participants) =
        clock_fit::participants(job, job.members.iter().map(|(_, prescan)| prescan.operations.as_slice()));
    let collectives = find_collectives(&participants, &axes, stop)?;

    let start = |&(member, operation): &(usize, usize)| {
        let start = participants[member].operations[operation].start;
        axes[participants[member].host].map_or(start.into(), |fit| fit.aligned(start))
    };
    let mut memberships = vec![Vec::new(); job.members.len()];
    for (collective_id, collective) in (1..).zip(&collectives) {
        let Some(last) = collective.members.iter().max_by_key(|member| start(member)) else { continue };
        for own @ &(member, operation) in &collective.members {
            let (_, prescan) = &job.members[member];
            memberships[member].push(Membership {
                library: prescan.operations[operation].library,
                row_id: prescan.operation_rows[operation],
                collective_id,
                wait_ns: (start(last) - start(own)) as u64,
                last_rank: job.members[last.0].0.process.rank,
            });
        }
    }
    memberships.iter_mut().for_each(|own| own.sort_unstable_by_key(Membership::order));

    let operations: usize = participants.iter().map(|own| own.operations.len()).sum();
    let matched: usize = memberships.iter().map(Vec::len).sum();
    if operations > 0 {
        remarks.note(format!(
            "inferred {} from the times at which operations end; they take in {} of the job's {}",
            counted(collectives.len() as u64, "collective", "collectives"),
            indicatif::HumanCount(matched as u64),
            counted(
                operations as u64,
                "RCCL kernel or MPI collective call",
                "RCCL kernels and MPI collective calls"
            ),
        ));
    }
    let is_unnamed =
        |&(member, operation): &(usize, usize)| participants[member].operations[operation].pattern.is_none();
    if collectives.iter().any(|collective| collective.members.iter().all(is_unnamed)) {
        remarks.note(
            "no RCCL call says what some of those kernels are, so receives that end together may pass for a collective\n\
             Record with --rccl-trace to rule that out."
                .into(),
        );
    }
    Ok(memberships)
}
