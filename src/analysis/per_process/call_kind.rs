//! Tells from the name of a call what it means for the time around it.

use anyhow::Result;

use crate::model::{RegionGroup, Role, RowKind, category, mpi_function};
use crate::support::id::Id;
use crate::timeline::{Call, FailedPolls, Timeline};

/// A loop that only polls spends a third of its time or more inside the polls. Below this share, the program works
/// between the polls, so the loop does not count as time in MPI.
const LEAST_SHARE_IN_POLLS: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallKind {
    Mpi(MpiKind),
    /// A call of HIP that returns only when the GPU has done its work.
    Synchronisation,
    /// A call of HSA, which only shows how a call of HIP is carried out.
    Internal,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MpiKind {
    PointToPoint,
    /// A probe looks for a message that a later call receives.
    Probe,
    /// A wait or a test, whatever its requests are for.
    Completion,
    Collective,
    /// A call on a window may wait for other ranks, but the log does not say for which.
    Window,
    File,
    Other,
    Init,
    Finalize,
}

impl MpiKind {
    fn of(name: &str) -> Self {
        let function = mpi_function(name).unwrap_or(name).to_ascii_lowercase();
        let function = function.strip_suffix("_init").unwrap_or(&function);
        match (function, Role::of_communication_call(&format!("MPI_{function}"))) {
            ("init" | "init_thread", _) => Self::Init,
            ("finalize", _) => Self::Finalize,
            _ if function.ends_with("probe") => Self::Probe,
            (_, Role::PointToPoint) => Self::PointToPoint,
            _ if ["wait", "test", "request_get_status"].iter().any(|start| function.starts_with(start)) => {
                Self::Completion
            }
            _ if function.starts_with("win_") => Self::Window,
            (_, Role::FileIo) => Self::File,
            (_, Role::ApiCall) => Self::Other,
            _ => Self::Collective,
        }
    }
}

/// Works out the kind of each label once.
pub struct CallKinds<'a> {
    timeline: &'a Timeline,
    by_label: Vec<Option<CallKind>>,
}

impl<'a> CallKinds<'a> {
    pub fn new(timeline: &'a Timeline) -> Self {
        Self { timeline, by_label: vec![None; timeline.labels.len()] }
    }

    #[inline]
    pub fn of(&mut self, call: &Call<'_>) -> Result<CallKind> {
        match self.by_label[call.label.index()] {
            Some(known) => Ok(known),
            None => self.learn(call),
        }
    }

    fn learn(&mut self, call: &Call<'_>) -> Result<CallKind> {
        let (label, names) = (self.timeline.label(call.label), &self.timeline.names);
        let name = names.get(label.name)?;
        let is_blocking_copy = name.starts_with("hipMemcpy") && !name.contains("Async");
        let kind = match () {
            () if label.purpose == Some(RegionGroup::Mpi) => CallKind::Mpi(match label.role {
                Role::FileIo => MpiKind::File,
                _ => MpiKind::of(&name),
            }),
            () if label.kind != RowKind::Call => CallKind::Other,
            () if names.get(label.category)? == category::HSA_API => CallKind::Internal,
            () if name.ends_with("Synchronize") || is_blocking_copy => CallKind::Synchronisation,
            () => CallKind::Other,
        };
        Ok(*self.by_label[call.label.index()].insert(kind))
    }
}

/// Whether the call is a run of failed polls between which the program worked.
#[inline]
pub fn is_work_between_polls(call: &Call<'_>) -> bool {
    let is_work =
        |polls: FailedPolls| (polls.time_inside as f64) < LEAST_SHARE_IN_POLLS * call.times.duration() as f64;
    call.failed_polls.is_some_and(is_work)
}

/// Whether the call waits for something that the next MPI call of its thread completes.
#[inline]
pub fn waits_for_next_call(call: &Call<'_>, kind: MpiKind) -> bool {
    (call.failed_polls.is_some() || kind == MpiKind::Probe) && !is_work_between_polls(call)
}

#[cfg(test)]
mod tests {
    use super::MpiKind::{self, *};

    #[test]
    fn every_form_of_a_function_has_one_kind() {
        for (kind, functions) in [
            (PointToPoint, "Send Issend Recv_init Imrecv Isendrecv_replace"),
            (Probe, "Probe Iprobe Improbe"),
            (Completion, "Wait Waitsome Testany Request_get_status"),
            (Collective, "Barrier Iallreduce Bcast_init Ineighbor_alltoallw Neighbor_allgather_init"),
            (Window, "Win_wait Win_fence"),
            (File, "File_open File_iwrite_at"),
            (Other, "Comm_split Intercomm_create Put Startall"),
            (Init, "Init Init_thread"),
        ] {
            for function in functions.split(' ') {
                assert_eq!(MpiKind::of(&format!("MPI_{function}")), kind, "{function}");
            }
        }
    }
}
