//! Goes through the host's calls once, to find the call and the step that launched each GPU's work.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::density::Density;
use super::host_sweep::{HostSweep, StepRange};
use super::settings::ProfileSettings;
use super::slots::{Slot, Slots};
use crate::model::{Agent, Interval, Periods, RowKind, Thread, launches_graph};
use crate::support::id::Id;
use crate::support::spill::{FeedOrder, STREAM_BLOCK, SortedRecords, Sorter, encode};
use crate::timeline::{Label, Timeline};

/// Threads may take steps side by side, so a launch is matched against this many of the latest steps.
const STEPS_SEARCHED: usize = 64;

/// Where some work came from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Launch {
    pub correlation_id: u64,
    /// When the last of the launched work ended.
    pub end: u64,
    /// When the call returned.
    pub returned: u64,
    pub thread: Thread,
    pub call: Option<Slot>,
    pub phase: Option<Slot>,
    pub is_in_step: bool,
}

/// A step's range, and the work that it launched on one GPU.
pub struct LaunchedStep {
    pub range: StepRange,
    pub work: Interval,
    /// When the work that was launched before this step ended.
    pub earlier_work_end: u64,
}

#[derive(Default)]
pub struct GpuLaunches {
    /// The [`Launch`]es, sorted by the start of their work.
    pub records: SortedRecords,
    pub steps: Vec<LaunchedStep>,
    /// The replays of graphs outside all steps.
    pub graphs: Vec<Interval>,
    work_end: u64,
}

#[derive(Default)]
pub struct Launches {
    pub by_gpu: BTreeMap<Agent, GpuLaunches>,
    /// When the profiler was paused, or lost the work of a graph.
    pub unrecorded: Vec<Interval>,
    pub pauses: u64,
    pub graphs_without_work: u64,
    pub time_in_steps_without_work: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum LaunchKind {
    GraphLaunch,
    Pause,
    Resume,
    Other,
}

impl LaunchKind {
    fn of(label: &Label, timeline: &Timeline) -> Result<Self> {
        if label.kind != RowKind::Call {
            return Ok(Self::Other);
        }
        Ok(match &*timeline.names.get(label.name)? {
            "roctxProfilerPause" => Self::Pause,
            "roctxProfilerResume" => Self::Resume,
            name if launches_graph(name) => Self::GraphLaunch,
            _ => Self::Other,
        })
    }
}

impl Launches {
    /// This pass also adds the calls to `slots` and `density`.
    pub fn of(
        host: HostSweep<'_>,
        timeline: &Timeline,
        settings: &ProfileSettings<'_>,
        slots: &mut Slots<'_>,
        density: &mut Density,
    ) -> Result<Self> {
        let kinds = timeline
            .labels
            .iter()
            .map(|label| LaunchKind::of(label, timeline))
            .collect::<Result<Vec<_>>>()?;
        let clip = timeline.time_selection.clip();
        let sorter = Sorter::new(&settings.store, STREAM_BLOCK);
        let mut records = sorter.feed(FeedOrder(0));
        let mut launches = Self::default();
        let mut paused_since = None;
        let mut steps_without_work = Vec::new();
        let marked = host.visit_calls(slots, |call, mut launched, name, state, slots| {
            if let Some(name) = name.filter(|_| call.is_written) {
                let (sum, duration) = (slots.sum(name), call.times.overlap(clip));
                match call.failed_polls {
                    Some(polls) => {
                        sum.durations.add_alike(polls.count, polls.time_inside_part(duration, call.times))
                    }
                    None => sum.durations.add(duration),
                }
                density.add_host_row(call.times.start, call.text);
            }
            let has_work = !launched.is_empty();
            match kinds[call.label.index()] {
                LaunchKind::GraphLaunch if !has_work => {
                    launches.graphs_without_work += 1;
                    launches.unrecorded.push(call.times);
                    steps_without_work.extend(state().step.map(|step| step.times));
                }
                LaunchKind::Pause => paused_since = paused_since.or(Some(call.times.end)),
                LaunchKind::Resume if let Some(start) = paused_since.take() => {
                    launches.pauses += 1;
                    launches.unrecorded.push(Interval { start, end: call.times.start.max(start) });
                }
                _ => {}
            }
            if !has_work {
                return Ok(());
            }
            let state = state();
            while let Some((agent, work)) = launched.take()? {
                let gpu = launches.by_gpu.entry(agent).or_default();
                gpu.add(state.step, work);
                gpu.graphs.extend(
                    (kinds[call.label.index()] == LaunchKind::GraphLaunch && state.step.is_none())
                        .then_some(work),
                );
                let launch = Launch {
                    correlation_id: call.correlation_id,
                    end: work.end,
                    returned: call.times.end,
                    thread: call.thread,
                    call: name,
                    phase: state.phase,
                    is_in_step: state.step.is_some(),
                };
                records.push(agent, work.start.into(), |record| encode(&launch, record))?;
            }
            Ok(())
        })?;
        records.finish()?;
        // A step without work between two others is merged into the later one, so that its time is in the budget.
        let launching = launches.by_gpu.values().flat_map(|gpu| &gpu.steps).map(|step| step.range.times);
        if let Some((marked, launching)) = marked.zip(launching.reduce(Interval::hull)) {
            let outside = [(marked.start, launching.start), (launching.end, marked.end)];
            let outside = outside.into_iter().filter(|(start, end)| start < end);
            steps_without_work.extend(outside.map(|(start, end)| Interval { start, end }));
        }
        let selected = |times: &Interval| timeline.time_selection.periods.overlap(*times);
        launches.time_in_steps_without_work =
            Periods::from_iter(steps_without_work).as_slice().iter().map(selected).sum();
        for (agent, sorted) in sorter.into_groups()? {
            launches.by_gpu.entry(agent).or_default().records = sorted.into_records()?;
        }
        Ok(launches)
    }
}

impl GpuLaunches {
    #[inline]
    fn add(&mut self, step: Option<StepRange>, work: Interval) {
        if let Some(range) = step {
            let mut recent = self
                .steps
                .iter_mut()
                .rev()
                .take(STEPS_SEARCHED)
                .take_while(|step| step.range.times.end > range.times.start);
            match recent.find(|step| step.range.number == range.number) {
                Some(step) => step.work = step.work.hull(work),
                None => self.steps.push(LaunchedStep { range, work, earlier_work_end: self.work_end }),
            }
        }
        self.work_end = self.work_end.max(work.end);
    }
}
