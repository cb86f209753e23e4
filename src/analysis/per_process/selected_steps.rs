//! The steps and the stretches of time of one GPU that its profile covers.

use std::sync::Arc;

use super::gpu::{FULL, GpuProfile, StepSource};
use super::replay_records::ReplayWriter;
use super::resolution::Resolution;
use super::settings::ProfileSettings;
use super::steps::{Step, StepRecords};
use super::time_totals::{Sums, TimeTotals, Totalled};
use crate::analysis::budget_parts::Parts;
use crate::analysis::grid::Grid;
use crate::model::{AgentInfo, Interval, Periods};
use crate::support::spill::Store;
use crate::timeline::Timeline;

pub struct SelectedSteps {
    source: StepSource,
    /// There is at least one. Without a steady step, the whole span stands for it.
    steps: Vec<Step>,
    all_steps: usize,
    periods: Periods,
    /// The time from the first to the last work, and the selected part of that.
    span: Interval,
    times: Interval,
    grid: Grid,
}

impl SelectedSteps {
    /// The selection must meet the `span`.
    pub fn new(
        mut source: StepSource,
        mut steps: Vec<Step>,
        span: Interval,
        timeline: &Timeline,
        resolution: Resolution,
    ) -> Self {
        let (selection, all_steps) = (&timeline.time_selection, steps.len());
        steps.retain(|step| {
            step.is_selected && selection.window.encloses(step.times) && span.meets(step.times)
        });
        let mut periods = selection.periods.clone();
        if !steps.iter().any(|step| step.is_steady) {
            source = StepSource::None;
            steps = vec![Step {
                number: 0,
                times: span,
                is_selected: true,
                is_steady: true,
                is_within_range: false,
            }];
        } else if selection.picks_ranges() {
            periods = steps.iter().map(|step| step.times).collect();
        }
        let all = periods.as_slice();
        let times = span.clipped_to(all[0].hull(all[all.len() - 1]));
        Self {
            source,
            steps,
            all_steps,
            periods,
            span,
            times,
            grid: Grid::covering(times, resolution.buckets),
        }
    }

    /// The first step may begin before the first work.
    pub fn start(&self) -> u64 {
        self.span.start.min(self.steps[0].times.start)
    }

    pub fn time_totals<'a>(&'a self, replay: ReplayWriter<'a>, store: &Arc<Store>) -> TimeTotals<'a> {
        TimeTotals::new(&self.steps, self.periods.as_slice(), self.span, self.grid, replay, store)
    }

    /// The profile has no causes yet, since their names are only known when the whole process has been read.
    pub fn profile(
        &self,
        device: Option<&AgentInfo>,
        totalled: Totalled,
        settings: &ProfileSettings<'_>,
    ) -> (GpuProfile, Sums) {
        let Totalled { steps, replay, has_dependencies, mut sums } = totalled;
        let agent_index = settings.options.agent_index;
        let share = |time: u64| (time as f64 / self.grid.width() as f64 * f64::from(FULL)).round() as u8;
        let profile = GpuProfile {
            name: device.map(|device| device.name(agent_index)).unwrap_or_default(),
            number: device.map_or(0, |device| device.number(agent_index)),
            device: device.cloned(),
            times: self.times,
            whole: sums.whole,
            grid: self.grid,
            filled: std::mem::take(&mut sums.by_bucket)
                .iter()
                .map(|parts| Parts(parts.0.map(share)))
                .collect(),
            step_source: self.source,
            steps: if self.source == StepSource::None { StepRecords::default() } else { steps },
            all_steps: self.all_steps,
            steady_steps: sums.steady_steps,
            start_up: sums.start_up,
            step: sums.steady.over(sums.steady_steps),
            phases: Vec::new(),
            causes: Vec::new(),
            replay,
            has_dependencies,
        };
        (profile, sums)
    }
}
