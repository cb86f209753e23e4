//! Totals the kernels and copies of each agent by name. For a GPU, it also finds the steps and divides up their time.

use anyhow::Result;

use super::density::Density;
use super::gpu::{FULL, GpuProfile, StepSource};
use super::gpu_work::GpuWork;
use super::host_sweep::HostSweep;
use super::kernel_steps::kernel_steps;
use super::launches::GpuLaunches;
use super::range_roles::RangeRoles;
use super::settings::ProfileSettings;
use super::slots::{Slot, Slots};
use super::steps::{Step, StepRecords, mark_unsteady, steps_of_ranges};
use super::time_totals::{Sums, TimeTotals};
use super::work_and_gaps::{Account, Surroundings};
use crate::analysis::budget_parts::Parts;
use crate::analysis::grid::Grid;
use crate::model::{Activity, AgentInfo, Interval, Periods, Thread};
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
        device: Option<&AgentInfo>,
        work: &GpuWork<'_>,
        launches: &GpuLaunches,
        is_only_gpu: bool,
    ) -> Result<Option<(GpuProfile, Sums)>> {
        let (timeline, settings) = (self.timeline, self.settings);
        let (selection, agent_index) = (&timeline.time_selection, settings.options.agent_index);
        let gpus = &settings.options.selection.gpus;
        let device = device
            .filter(|device| gpus.as_ref().is_none_or(|gpus| gpus.contains(device.number(agent_index))));
        let Some((device, span)) = device.zip(work.span.filter(|span| selection.periods.meet(*span))) else {
            work.for_each(|work, _| {
                self.total(work);
                Ok(())
            })?;
            return Ok(None);
        };

        let (mut step_source, mut steps) = self.steps(work, launches)?;
        let all_steps = steps.len();
        steps.retain(|step| step.is_selected);
        let mut periods = selection.periods.clone();
        if !steps.iter().any(|step| step.is_steady) {
            step_source = StepSource::None;
            steps = vec![Step { number: 0, times: span, is_selected: true, is_steady: true }];
        } else if selection.picks_ranges() {
            periods = steps.iter().map(|step| step.times).collect();
        }
        let periods = periods.as_slice();
        let times = span.clipped_to(periods[0].hull(periods[periods.len() - 1]));
        let grid = Grid::covering(times, settings.resolution.buckets);

        let surroundings = Surroundings {
            timeline,
            settings,
            host: HostSweep::new(timeline, settings, self.roles, self.main_thread)?,
            launches: RecordCursor::new(&launches.records)?,
            migrations: is_only_gpu.then(|| timeline.activity.migrations.cursor()).transpose()?,
            unrecorded: self.unrecorded,
        };
        let time_totals = TimeTotals::new(&steps, periods, span, grid, &settings.store);
        let mut account = Account::new(time_totals, span.start.min(steps[0].times.start), surroundings);
        work.for_each(|work, is_plausible| {
            let name = self.total(work);
            if is_plausible { account.add(work, name, &mut self.slots) } else { Ok(()) }
        })?;
        let (records, mut sums) = account.finish(span.end, &mut self.slots)?;

        let share = |time: u64| (time as f64 / grid.width() as f64 * f64::from(FULL)).round() as u8;
        let profile = GpuProfile {
            name: device.name(agent_index),
            number: device.number(agent_index),
            device: device.clone(),
            times,
            whole: sums.whole,
            grid,
            filled: std::mem::take(&mut sums.by_bucket)
                .iter()
                .map(|parts| Parts(parts.0.map(share)))
                .collect(),
            step_source,
            steps: if step_source == StepSource::None { StepRecords::default() } else { records },
            all_steps,
            steady_steps: sums.steady_steps,
            start_up: sums.start_up,
            step: sums.steady.over(sums.steady_steps),
            phases: Vec::new(),
            causes: Vec::new(),
            awaited: sums.awaited(),
        };
        Ok(Some((profile, sums)))
    }

    /// Finds the steps in the whole run, whatever is selected.
    fn steps(&mut self, work: &GpuWork<'_>, launches: &GpuLaunches) -> Result<(StepSource, Vec<Step>)> {
        let launched = &*launches.steps;
        let selection = &self.timeline.time_selection;
        let source = if launched.is_empty() { StepSource::Kernels } else { StepSource::Ranges };
        let mut steps = steps_of_ranges(launched, self.unrecorded, |step| {
            selection.covers(step.range.thread, step.range.times, true)
        });
        if source == StepSource::Kernels {
            let step = |(number, times)| Step {
                number,
                times,
                is_selected: !selection.picks_ranges(),
                is_steady: true,
            };
            steps = (0..)
                .zip(kernel_steps(work, &launches.graphs.iter().copied().collect(), &mut self.slots)?)
                .map(step)
                .collect();
        } else if self.roles.has_steps_on_several_threads
            && self.roles.steps.as_ref().is_some_and(|family| family.counter.is_none())
        {
            (1..).zip(&mut steps).for_each(|(number, step)| step.number = number);
        }
        self.settings
            .store
            .note_held("the steps of one GPU", (size_of_val(launched) + size_of_val(&*steps)) as u64);
        mark_unsteady(&mut steps, self.unrecorded);
        let span = work.span.unwrap_or_default();
        for step in &mut steps {
            step.is_selected &= selection.window.encloses(step.times) && span.meets(step.times);
        }
        Ok((source, steps))
    }
}
