//! Totals the kernels and copies of each agent by name. For a GPU, it also finds the steps and divides up their time.

use anyhow::Result;

use super::call_kind::{CallKind, CallKinds};
use super::density::Density;
use super::gpu::{GpuProfile, StepSource};
use super::gpu_work::GpuWork;
use super::guessed_steps::guess_steps;
use super::host_sweep::HostSweep;
use super::launches::GpuLaunches;
use super::range_roles::RangeRoles;
use super::replay_records::ReplayWriter;
use super::selected_steps::SelectedSteps;
use super::settings::ProfileSettings;
use super::slots::{Slot, Slots};
use super::step_pattern::Occurrence;
use super::steps::{Step, mark_unsteady, steps_of_ranges};
use super::time_totals::Sums;
use super::work_and_gaps::{Account, Surroundings};
use crate::model::{Activity, Agent, Interval, Periods, Thread};
use crate::support::spill::RecordCursor;
use crate::timeline::attribution::SelectionResult;
use crate::timeline::{Timeline, Work};

pub struct WorkReader<'a> {
    pub timeline: &'a Timeline,
    pub settings: &'a ProfileSettings<'a>,
    pub roles: &'a RangeRoles,
    pub main_thread: Thread,
    pub unrecorded: &'a Periods,
    pub slots: Slots<'a>,
    pub density: Density,
    /// The correlation id and the times of the latest copy. All copies of one batch are recorded with the same values.
    pub last_copy: Option<(u64, Interval)>,
}

impl WorkReader<'_> {
    /// Adds the work to the total of its name, and returns that name.
    #[inline]
    pub fn total(&mut self, work: &Work<'_>) -> Slot {
        let name = self.slots.of(work.label, work.text);
        if work.selection != SelectionResult::Written {
            return name;
        }
        self.density.add_work(work.times.start, work.text);
        let sum = self.slots.sum(name);
        let mut duration = work.times.overlap(self.timeline.time_selection.clip());
        let identity = (work.correlation_id, work.times);
        if work.activity == Activity::Copy
            && work.correlation_id != 0
            && self.last_copy.replace(identity) == Some(identity)
        {
            sum.durations.count += 1;
            duration = 0;
        } else {
            sum.durations.add(duration);
        }
        if let Some(bytes) = work.bytes {
            sum.bytes += u128::from(bytes);
            sum.sized_ns += u128::from(duration);
        }
        name
    }

    /// Returns `None` if the agent is not a GPU or is not selected. A migration does not say which GPU it held up, so
    /// it counts only in a process with a single GPU.
    pub fn read(
        &mut self,
        agent: Agent,
        work: &GpuWork<'_>,
        launches: &GpuLaunches,
        is_only_gpu: bool,
    ) -> Result<Option<(GpuProfile, Sums)>> {
        let (timeline, settings) = (self.timeline, self.settings);
        let (selection, agent_index) = (&timeline.time_selection, settings.options.agent_index);
        let gpus = &settings.options.selection.gpus;
        let device = timeline
            .inventory
            .gpu(agent)
            .filter(|device| gpus.as_ref().is_none_or(|gpus| gpus.contains(device.number(agent_index))));
        let Some((device, span)) = device.zip(work.span.filter(|span| selection.periods.meet(*span))) else {
            work.for_each(|work, _| {
                self.total(work);
                Ok(())
            })?;
            return Ok(None);
        };

        let (source, steps) = self.steps(work, launches)?;
        let steps = self.selected_steps(source, steps, span);
        let surroundings = Surroundings {
            timeline,
            settings,
            host: HostSweep::new(timeline, settings, self.roles, self.main_thread)?,
            launches: RecordCursor::new(&launches.records)?,
            migrations: is_only_gpu.then(|| timeline.activity.migrations.cursor()).transpose()?,
            unrecorded: self.unrecorded,
        };
        let replay = ReplayWriter::new(timeline, Some(agent), is_only_gpu, &settings.store)?;
        let mut account =
            Account::new(steps.time_totals(replay, &settings.store), steps.start(), surroundings);
        work.for_each(|work, is_plausible| {
            let name = self.total(work);
            if is_plausible { account.add(work, name, &mut self.slots) } else { Ok(()) }
        })?;
        Ok(Some(steps.profile(Some(device), account.finish(span.end, &mut self.slots)?, settings)))
    }

    /// Finds the steps in the whole run, whatever is selected.
    fn steps(&mut self, work: &GpuWork<'_>, launches: &GpuLaunches) -> Result<(StepSource, Vec<Step>)> {
        let timeline = self.timeline;
        if launches.steps.is_empty() {
            let graphs = launches.graphs.iter().copied().collect();
            let guessed =
                guess_steps(&graphs, self.settings.step_name(), &mut self.slots, |slots, visit| {
                    for_each_occurrence(timeline, self.settings.step_name(), work, slots, visit)
                })?;
            return Ok((StepSource::Repetition, self.numbered(guessed)));
        }
        let mut steps = steps_of_ranges(&launches.steps, self.unrecorded, |step| {
            timeline.time_selection.covers(step.range.thread, step.range.times, true)
        });
        if self.roles.has_steps_on_several_threads
            && self.roles.steps.as_ref().is_some_and(|family| family.counter.is_none())
        {
            (1..).zip(&mut steps).for_each(|(number, step)| step.number = number);
        }
        self.settings
            .store
            .note_held("the steps of one GPU", (size_of_val(&*launches.steps) + size_of_val(&*steps)) as u64);
        Ok((StepSource::Ranges, steps))
    }

    pub(super) fn numbered(&self, guessed: Vec<Interval>) -> Vec<Step> {
        let is_selected = !self.timeline.time_selection.picks_ranges();
        (0..)
            .zip(guessed)
            .map(|(number, times)| Step {
                number,
                times,
                is_selected,
                is_steady: true,
                is_within_range: false,
            })
            .collect()
    }

    pub(super) fn selected_steps(
        &self,
        source: StepSource,
        mut steps: Vec<Step>,
        span: Interval,
    ) -> SelectedSteps {
        mark_unsteady(&mut steps, self.unrecorded);
        SelectedSteps::new(source, steps, span, self.timeline, self.settings.resolution)
    }
}

/// Visits the kernels that compute and the host's MPI calls, by their starts. Other calls count only if the user `named` them.
fn for_each_occurrence(
    timeline: &Timeline,
    named: Option<&str>,
    work: &GpuWork<'_>,
    slots: &mut Slots<'_>,
    visit: &mut dyn FnMut(Occurrence),
) -> Result<()> {
    let (mut calls, mut kinds) = (timeline.activity.calls.cursor()?, CallKinds::new(timeline));
    let (mut is_stop, mut has_begun) = (false, false);
    work.for_each(|work, is_plausible| {
        if !is_plausible || (work.activity != Activity::Compute && named.is_none()) {
            return Ok(());
        }
        while calls.times().is_some_and(|times| times.start <= work.times.start) {
            let (call, _) = calls.call()?;
            let kind = kinds.of(&call)?;
            is_stop |= matches!(kind, CallKind::Mpi(_) | CallKind::Synchronisation);
            if has_begun
                && (matches!(kind, CallKind::Mpi(_)) || named.is_some())
                && call.failed_polls.is_none()
            {
                visit(Occurrence { name: slots.of_call(&call), times: call.times, work: 0, is_stop });
            }
            calls.advance()?;
        }
        let (name, times) = (slots.of(work.label, work.text), work.times);
        visit(Occurrence { name, times, work: times.duration(), is_stop });
        (is_stop, has_begun) = (false, true);
        Ok(())
    })
}
