//! Divides a process's time into that inside and that outside MPI. This needs every MPI call, which only the log of
//! `rocpd2otf2 record` has.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Interval, Periods, Role, mpi_function};
use crate::support::id::Id;
use crate::timeline::{FailedPolls, Timeline};

/// Nanoseconds within the selection. An instant counts once, however many threads are in MPI.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MpiTime {
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`, or to the end of the last call that was logged.
    pub span: u64,
    pub point_to_point: u64,
    pub completion: u64,
    pub collective: u64,
    pub file: u64,
    pub other: u64,
    /// The pauses within runs of failed polls. They are outside MPI, but the program may only have waited in them.
    pub between_polls: u64,
    pub init: u64,
    pub finalize: u64,
}

impl MpiTime {
    /// Returns `None` if no call was logged.
    pub fn of(timeline: &Timeline) -> Result<Option<Self>> {
        let periods = &timeline.time_selection.periods;
        let mut sweep = MpiSweep { periods, time: Self::default(), now: None, call: None, polls: None };
        let mut kinds = vec![None; timeline.labels.len()];
        let mut calls = timeline.activity.calls.cursor()?;
        while calls.times().is_some() {
            let (call, _) = calls.call()?;
            if call.site.is_some() {
                let kind = match &mut kinds[call.label.index()] {
                    Some(known) => *known,
                    unknown => *unknown
                        .insert(FunctionKind::of(&timeline.names.get(timeline.label(call.label).name)?)),
                };
                sweep.add(kind, call.times, call.failed_polls);
            }
            calls.advance()?;
        }
        Ok(sweep.finish())
    }

    /// The part of the span in which some thread is in MPI.
    pub fn inside(&self) -> u64 {
        self.point_to_point + self.completion + self.collective + self.file + self.other
    }

    fn in_kind(&mut self, kind: FunctionKind) -> &mut u64 {
        match kind {
            FunctionKind::PointToPoint => &mut self.point_to_point,
            FunctionKind::Completion => &mut self.completion,
            FunctionKind::Collective => &mut self.collective,
            FunctionKind::File => &mut self.file,
            FunctionKind::Other => &mut self.other,
            FunctionKind::Init => &mut self.init,
            FunctionKind::Finalize => &mut self.finalize,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum FunctionKind {
    PointToPoint,
    /// A wait or a test, whatever its requests are for.
    Completion,
    Collective,
    File,
    Other,
    Init,
    Finalize,
}

impl FunctionKind {
    fn of(name: &str) -> Self {
        let function = mpi_function(name).unwrap_or(name).to_ascii_lowercase();
        let function = function.strip_suffix("_init").unwrap_or(&function);
        match (function, Role::of_communication_call(&format!("MPI_{function}"))) {
            ("init" | "init_thread", _) => Self::Init,
            ("finalize", _) => Self::Finalize,
            (_, Role::PointToPoint) => Self::PointToPoint,
            _ if ["wait", "test", "request_get_status"].iter().any(|start| function.starts_with(start)) => {
                Self::Completion
            }
            (_, Role::FileIo) => Self::File,
            (_, Role::ApiCall) => Self::Other,
            _ => Self::Collective,
        }
    }
}

/// Takes the logged calls of all threads in the order of their starts.
struct MpiSweep<'a> {
    periods: &'a Periods,
    time: MpiTime,
    /// All time before this has been counted. It is `None` before the first call.
    now: Option<u64>,
    /// Of the calls so far, the one that ends last.
    call: Option<(u64, FunctionKind)>,
    /// Of the runs of failed polls so far, the one that ends last.
    polls: Option<(Interval, FailedPolls, FunctionKind)>,
}

impl MpiSweep<'_> {
    #[inline]
    fn add(&mut self, kind: FunctionKind, times: Interval, polls: Option<FailedPolls>) {
        self.advance_to(times.start);
        match polls {
            Some(polls) if self.polls.is_none_or(|(open, ..)| open.end < times.end) => {
                self.polls = Some((times, polls, kind));
            }
            None if self.call.is_none_or(|(end, _)| end < times.end) => self.call = Some((times.end, kind)),
            _ => {}
        }
    }

    #[inline]
    fn advance_to(&mut self, time: u64) {
        let mut now = self.now.replace(time).unwrap_or(time);
        let mut selected_until = |end: u64| {
            let end = end.clamp(now.min(time), time);
            self.periods.overlap(Interval { start: std::mem::replace(&mut now, end).min(end), end })
        };
        if let Some((end, kind)) = self.call {
            let inside = selected_until(end);
            *self.time.in_kind(kind) += inside;
            self.time.span +=
                if matches!(kind, FunctionKind::Init | FunctionKind::Finalize) { 0 } else { inside };
        }
        if let Some((times, polls, kind)) = self.polls {
            let polling = selected_until(times.end);
            let inside = polls.time_inside_part(polling, times);
            *self.time.in_kind(kind) += inside;
            self.time.between_polls += polling - inside;
            self.time.span += polling;
        }
        self.time.span += selected_until(time);
    }

    fn finish(mut self) -> Option<MpiTime> {
        let ends = [self.call.map(|(end, _)| end), self.polls.map(|(times, ..)| times.end)];
        self.advance_to(ends.into_iter().flatten().max()?);
        Some(self.time)
    }
}

#[cfg(test)]
mod tests {
    use super::FunctionKind::{self, *};

    #[test]
    fn every_form_of_a_function_has_one_kind() {
        for (kind, functions) in [
            (PointToPoint, "Send Issend Recv_init Imrecv Iprobe Improbe Isendrecv_replace"),
            (Completion, "Wait Waitsome Testany Request_get_status"),
            (Collective, "Barrier Iallreduce Bcast_init Ineighbor_alltoallw Neighbor_allgather_init"),
            (File, "File_open File_iwrite_at"),
            (Other, "Comm_split Intercomm_create Win_wait Put Startall"),
            (Init, "Init Init_thread"),
        ] {
            for function in functions.split(' ') {
                assert_eq!(FunctionKind::of(&format!("MPI_{function}")), kind, "{function}");
            }
        }
    }
}
