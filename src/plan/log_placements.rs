//! Gives the clocks and the selection of the processes with MPI logs to the step that links their messages and
//! collectives.

use std::collections::BTreeMap;

use super::clocks::AlignedJob;
use super::collective_labels::matching_clock;
use super::exchanges::Placement;
use super::job_process::{JobProcess, ProcessAddress};
use crate::model::Clock;

pub fn place_logs(aligned: &AlignedJob) -> BTreeMap<ProcessAddress, Placement> {
    let as_recorded = Clock::default();
    let has_wall_clocks = aligned.job.has_wall_clocks();
    let place = |member: &JobProcess| {
        let fitted_clock = matching_clock(aligned, member, &as_recorded).cloned();
        Placement {
            is_selected: member.is_selected,
            shown_rank: member.process.rank.and_then(|rank| rank.try_into().ok()),
            shown_clock: member.process.clock.clone(),
            is_shown_on_axis: match aligned.clocks.method {
                "none" => has_wall_clocks,
                "start" => false,
                "marker" | "file" => true,
                _ => has_wall_clocks || fitted_clock.is_some(),
            },
            fitted_clock,
        }
    };
    let members = aligned.job.members.iter().map(|(member, _)| member);
    members
        .filter(|member| member.process.has_mpi_log)
        .map(|member| (member.address, place(member)))
        .collect()
}
