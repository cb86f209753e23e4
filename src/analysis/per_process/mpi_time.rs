//! Divides a process's time into that inside and that outside MPI. This needs every MPI call, which only the log of
//! `rocpd2otf2 record` has.

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::call_kind::{CallKind, CallKinds, MpiKind};
use super::late_senders::LateSenders;
use crate::model::{Extent, Interval, Periods, Thread};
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

/// What the log of a process's MPI calls says about it.
pub struct LoggedTimes {
    pub time: MpiTime,
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`, whatever is selected.
    pub span: Interval,
    /// The thread that is in MPI for longest, which need not be the main one.
    pub busiest_thread: Option<Thread>,
    /// How long its receives waited for each sender that was late, in the order of their ranks.
    pub late_senders: Vec<(u32, u64)>,
}

impl LoggedTimes {
    /// Returns `None` if no call was logged.
    pub fn of(timeline: &Timeline) -> Result<Option<Self>> {
        let periods = &timeline.time_selection.periods;
        let mut sweep = MpiSweep { periods, time: MpiTime::default(), now: None, call: None, polls: None };
        let (mut kinds, mut late_senders) = (CallKinds::new(timeline), LateSenders::default());
        let mut span = Extent::default();
        let mut by_thread: HashMap<Thread, u64> = HashMap::default();
        timeline.activity.calls.for_each_call(|call| {
            if call.site.is_some()
                && let CallKind::Mpi(kind) = kinds.of(call)?
            {
                sweep.add(kind, call.times, call.failed_polls);
                late_senders.add(call, kind, periods);
                span.cover(match kind {
                    MpiKind::Init => Interval::at(call.times.end),
                    MpiKind::Finalize => Interval::at(call.times.start),
                    _ => {
                        *by_thread.entry(call.thread).or_default() += call.times.duration();
                        call.times
                    }
                });
            }
            Ok(())
        })?;
        Ok(sweep.finish().zip(span.get()).map(|(time, span)| Self {
            time,
            span,
            busiest_thread: by_thread
                .into_iter()
                .max_by_key(|(thread, time)| (*time, *thread))
                .map(|(thread, _)| thread),
            late_senders: late_senders.finish(),
        }))
    }
}

impl MpiTime {
    /// The part of the span in which some thread is in MPI.
    pub fn inside(&self) -> u64 {
        self.point_to_point + self.completion + self.collective + self.file + self.other
    }

    fn in_kind(&mut self, kind: MpiKind) -> &mut u64 {
        match kind {
            MpiKind::PointToPoint | MpiKind::Probe => &mut self.point_to_point,
            MpiKind::Completion => &mut self.completion,
            MpiKind::Collective => &mut self.collective,
            MpiKind::File => &mut self.file,
            MpiKind::Window | MpiKind::Other => &mut self.other,
            MpiKind::Init => &mut self.init,
            MpiKind::Finalize => &mut self.finalize,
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
    call: Option<(u64, MpiKind)>,
    /// Of the runs of failed polls so far, the one that ends last.
    polls: Option<(Interval, FailedPolls, MpiKind)>,
}

impl MpiSweep<'_> {
    #[inline]
    fn add(&mut self, kind: MpiKind, times: Interval, polls: Option<FailedPolls>) {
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
            self.time.span += if matches!(kind, MpiKind::Init | MpiKind::Finalize) { 0 } else { inside };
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
