//! Reads one process, and keeps what the job's tables, findings and maps need.

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::class::Class;
use super::density::Density;
use super::gpu_time::GpuTime;
use super::name_totals::{NameTotals, Total};
use super::pace::{Pace, PaceMeter};
use super::ranges::Ranges;
use super::resolution::Resolution;
use super::stalls::{Stall, StallWatch};
use super::totals::Totals;
use crate::model::AgentIndex;
use crate::model::{Interval, Process, RowKind};
use crate::timeline::{Content, Timeline};

/// Its size depends on the [`Resolution`] and on the number of names of kernels and calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProcessProfile {
    /// Of the work of its GPUs, or else of all its rows.
    pub times: Option<Interval>,
    pub gpus: Vec<GpuTime>,
    pub totals: Vec<Total>,
    /// Kernels that were totalled without their name.
    pub unnamed_kernels: u64,
    pub ranges: Ranges,
    pub pace: Pace,
    pub stalls: Vec<Stall>,
    pub density: Density,
}

impl ProcessProfile {
    /// `clip` is what the selection cuts spans to. The ids of its totals are those of `shared`.
    pub fn of(
        process: &Process,
        timeline: &Timeline,
        clip: Interval,
        agent_index: AgentIndex,
        resolution: Resolution,
        shared: &Mutex<NameTotals>,
    ) -> Result<Self> {
        let Some(all_times) = timeline.written.get() else { return Ok(Self::default()) };
        let mut gpus = Vec::new();
        for activity in &timeline.activity {
            gpus.extend(GpuTime::of(activity, &timeline.inventory, agent_index, resolution.buckets)?);
        }
        gpus.sort_by_key(|gpu| gpu.number);
        let times = gpus.iter().map(|gpu| gpu.times).reduce(Interval::hull).unwrap_or(all_times);
        let busy = gpus.iter().map(|gpu| u128::from(gpu.times.duration() - gpu.idle)).sum();
        let mut ranges = Ranges::of(&timeline.occurrences, clip, times, busy, resolution)?;

        let mut totals = Totals::new(timeline);
        let mut pace = PaceMeter::new(times);
        let mut stalls = StallWatch::new(&gpus);
        let mut density = Density::new(times, resolution.buckets / 2);
        for track in timeline.tracks_once() {
            let content = track.key.content;
            if content.is_derived() || matches!(content, Content::Metrics(_)) {
                continue;
            }
            let is_main_thread = track.key.thread == Some(process.main_thread());
            for lane in track.lanes_before_coalescing() {
                let mut in_mpi_until = 0;
                lane.for_each_span(|span| {
                    density.add_span(&span, content.runs_on_host());
                    if content == Content::Calls {
                        stalls.add(&span, is_main_thread, timeline)?;
                    }
                    // The frames of a sampled stack were not timed, and so are no calls.
                    let class = Class::of(timeline.label(span.label));
                    let Some(class) = class.filter(|_| content != Content::SampledStacks) else {
                        return Ok(());
                    };
                    let slot = totals.add(&span, class)?;
                    if class == Class::ComputeKernel {
                        pace.add_kernel(slot, span.times);
                    }
                    // One call may be recorded as `MPI_X` and, inside that, as `PMPI_X`.
                    if class == Class::MpiCall && span.times.start >= in_mpi_until {
                        in_mpi_until = span.times.end;
                        pace.add_mpi_call(span.times);
                        if let Some(steps) = &mut ranges.steps {
                            steps.add_mpi_call(span.times);
                        }
                    }
                    Ok(())
                })?;
            }
        }
        let samples = timeline.stats.kinds.get(&RowKind::Sample).map_or(0, |rows| rows.written);
        density.set_samples(samples, all_times);

        Ok(Self {
            times: Some(times),
            gpus,
            unnamed_kernels: totals.unnamed,
            ranges,
            pace: pace.finish(&totals),
            stalls: stalls.finish(),
            density,
            totals: totals.finish(timeline, shared)?,
        })
    }

    pub fn totals_of(&self, class: Class) -> impl Iterator<Item = &Total> {
        self.totals.iter().filter(move |total| total.class == class)
    }

    /// About how long, during `times`, its average GPU did nothing but communicate, or its host was in MPI.
    pub fn waiting_in(&self, times: Interval) -> f64 {
        let exposed = |gpu: &GpuTime| {
            let [compute, kernels, _] = gpu.filled_in(times);
            kernels - compute
        };
        let on_gpu = self.gpus.iter().map(exposed).sum::<f64>() / self.gpus.len().max(1) as f64;
        (on_gpu + self.pace.in_mpi(times)).min(times.duration() as f64)
    }
}
