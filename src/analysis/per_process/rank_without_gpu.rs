//! The profile of a rank that has a log of its MPI calls and no GPU. Its time outside MPI stands for a GPU's kernels.

use anyhow::Result;

use super::call_kind::is_work_between_polls;
use super::cause::{Cause, Site};
use super::gpu::{GpuProfile, StepSource};
use super::guessed_steps::guess_steps;
use super::host_sweep::HostSweep;
use super::replay_records::ReplayWriter;
use super::step_pattern::Occurrence;
use super::time_totals::Sums;
use super::work_reader::WorkReader;
use crate::analysis::budget_parts::Part;
use crate::model::{Interval, Periods, Thread};

impl WorkReader<'_> {
    /// `span` lies between `MPI_Init` and `MPI_Finalize`. Returns `None` if none of it is selected.
    pub fn read_without_gpu(&mut self, span: Interval, thread: Thread) -> Result<Option<(GpuProfile, Sums)>> {
        let (timeline, settings) = (self.timeline, self.settings);
        if span.duration() == 0 || !timeline.time_selection.periods.meet(span) {
            return Ok(None);
        }
        let guessed =
            guess_steps(&Periods::default(), settings.step_name(), &mut self.slots, |slots, visit| {
                let (mut start, mut previous_end, mut work) = (span.start, span.start, 0);
                timeline.activity.calls.for_each_call(|call| {
                    if call.thread == thread && call.site.is_some() && span.encloses(call.times) {
                        let polled = if is_work_between_polls(call) { call.times.duration() } else { 0 };
                        work += call.times.start.saturating_sub(previous_end) + polled;
                        previous_end = call.times.end;
                        // Whether a poll fails is chance, so only the call that ends the polls has a place in the pattern.
                        if call.failed_polls.is_none() {
                            let times = Interval { start: start.min(call.times.start), end: call.times.end };
                            visit(Occurrence { name: slots.of_call(call), times, work, is_stop: true });
                            (start, work) = (call.times.end, 0);
                        }
                    }
                    Ok(())
                })
            })?;
        let steps = self.selected_steps(StepSource::Repetition, self.numbered(guessed), span);
        let replay = ReplayWriter::new(timeline, None, true, &settings.store)?;
        let mut time_totals = steps.time_totals(replay, &settings.store);
        let mut host = HostSweep::new(timeline, settings, self.roles, thread)?;
        let (mut now, mut previous_call) = (span.start, None);
        while now < span.end {
            let next_change = host.advance_to(now, &mut self.slots)?;
            let state = host.state(thread, now);
            let range = state.range.map(|range| range.name);
            // One site may follow several stretches of code, as that of a wrapper does, so both ends name a stretch.
            let site = match state.call {
                None => Site {
                    range,
                    call: host.next_call(&mut self.slots)?,
                    ..Site::of_work(Part::Compute, previous_call)
                },
                call => Site { range, call, ..Site::of_work(state.part, None) },
            };
            previous_call = state.call.or(previous_call);
            let part = site.part;
            let id = time_totals.open(Cause::new(site, state.phase, state.step.is_some()));
            let end = span.end.min(next_change).min(state.until);
            time_totals.charge(Interval { start: now, end }, part, id)?;
            now = end;
        }
        Ok(Some(steps.profile(None, time_totals.finish()?, settings)))
    }
}
