//! Reads one process, and keeps what the job's tables, findings and maps need.

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::class::Class;
use super::density::Density;
use super::families::{Families, Family};
use super::gpu::GpuProfile;
use super::gpu_work::GpuWork;
use super::host_sweep::HostSweep;
use super::launches::Launches;
use super::mpi_time::{LoggedTimes, MpiTime};
use super::name_totals::{NameTotals, Total, TotalId};
use super::range_roles::{RangeRoles, StepFamily};
use super::sent_messages::SentMessages;
use super::settings::ProfileSettings;
use super::slots::Slots;
use super::time_totals::Sums;
use super::work_reader::WorkReader;
use crate::model::{Interval, Process, RowKind};
use crate::support::sorting::ColdSort;
use crate::timeline::Timeline;

/// Real traces have a stray kernel without a time now and then. Losing this share of the work cannot cause a finding.
const MOST_LOST_WORK: f64 = 0.01;

#[derive(Default, Serialize, Deserialize)]
pub struct ProcessProfile {
    /// The time that the GPUs' work covers. Without GPUs, it is the time that all rows cover.
    pub times: Option<Interval>,
    pub gpus: Vec<GpuProfile>,
    /// Several totals may have the same id.
    pub totals: Vec<Total>,
    pub families: Vec<Family>,
    pub step_family: Option<StepFamily>,
    /// See [`RangeRoles::other_steps`].
    pub other_steps: Option<String>,
    pub density: Density,
    /// Only a process with a log of its MPI calls has this.
    pub mpi: Option<MpiTime>,
    pub sent: SentMessages,
    /// See [`LoggedTimes::late_senders`].
    pub late_senders: Vec<(u32, u64)>,
    pub doubts: Doubts,
    /// Whether so many kernels and copies were left out that their gaps would look like idle time.
    pub has_lost_work: bool,
}

/// Counts of the events that make the figures less trustworthy. Each becomes a note.
#[derive(Default, Serialize, Deserialize)]
pub struct Doubts {
    /// The kernels that were totalled without their name.
    pub unnamed_kernels: u64,
    /// The ranges that are in no family, because there were too many families.
    pub left_out_ranges: u64,
    pub repaired_kernels: u64,
    pub pauses: u64,
    pub graphs_without_work: u64,
    /// The nanoseconds in marked steps whose GPU work is missing.
    pub time_in_steps_without_work: u64,
}

impl ProcessProfile {
    /// The profile's ids refer to the names in `shared`.
    pub fn of(
        process: &Process,
        timeline: &Timeline,
        settings: &ProfileSettings<'_>,
        shared: &Mutex<NameTotals>,
    ) -> Result<Self> {
        // A rank that waits in one call throughout the window has no written row, but it has time in MPI.
        let logged = if process.has_mpi_log { LoggedTimes::of(timeline)? } else { None };
        let (mpi, logged_span) =
            logged.as_ref().map(|logged| (logged.time, (logged.span, logged.busiest_thread))).unzip();
        let late_senders = logged.map(|logged| logged.late_senders).unwrap_or_default();
        let sent = SentMessages::new(process.logged_rank().unwrap_or(0), &timeline.activity.sent);
        let Some(all_times) = timeline.written.get() else {
            return Ok(Self { mpi, sent, late_senders, ..Self::default() });
        };
        let plausible = process.clock.align_loosely(process.plausible_times());
        let work =
            timeline.activity.work.iter().map(|(agent, rows)| Ok((*agent, GpuWork::new(rows, plausible)?)));
        let work = work.collect::<Result<Vec<_>>>()?;
        let window = timeline.time_selection.window;
        let work_times = work.iter().filter_map(|(_, work)| work.span).reduce(Interval::hull);
        let times = work_times
            .filter(|times| times.meets(window))
            .map_or(all_times, |times| times.clipped_to(window));

        let mut slots = Slots::new(timeline);
        let mut density = Density::new(times, settings.resolution.buckets);
        density.set_samples(
            timeline.stats.kinds.get(&RowKind::Sample).map_or(0, |rows| rows.written),
            all_times,
        );
        let families = Families::of(timeline, &mut density)?;
        let roles = RangeRoles::of(
            &families.shapes,
            work.iter().map(|(_, work)| work.time).sum(),
            settings.step_name(),
            &mut slots,
        );
        let (families, left_out_ranges) = families.into_largest(settings.resolution);
        let main_thread = process.main_thread();
        let host = HostSweep::new(timeline, settings, &roles, main_thread)?;
        let mut launches = Launches::of(host, timeline, settings, &mut slots, &mut density)?;

        let cycles = timeline.inventory.unrecorded.iter().map(|times| process.clock.align_loosely(*times));
        let unrecorded = &launches.unrecorded.drain(..).chain(cycles).collect();
        let mut reader = WorkReader {
            timeline,
            settings,
            roles: &roles,
            main_thread,
            unrecorded,
            slots,
            density,
            last_copy: None,
        };
        let used_gpus = work.iter().filter(|(agent, _)| timeline.inventory.gpu(*agent).is_some()).count();
        let mut gpus = Vec::new();
        for (agent, work) in &work {
            let launches = launches.by_gpu.remove(agent).unwrap_or_default();
            gpus.extend(reader.read(*agent, work, &launches, used_gpus == 1)?);
        }
        let has_gpus = u64::from(!gpus.is_empty());
        if let Some((span, thread)) = logged_span.filter(|_| used_gpus == 0) {
            gpus.extend(reader.read_without_gpu(span, thread.unwrap_or(main_thread))?);
        }
        timeline.activity.migrations.for_each_work(|work| {
            reader.total(&work);
            Ok(())
        })?;

        let WorkReader { slots, density, .. } = reader;
        let (totals, name) = slots.share(shared)?;
        let with_causes = |(mut gpu, sums): (GpuProfile, Sums)| {
            gpu.set_causes(sums.causes(&name), settings.resolution.causes);
            gpu
        };
        let mut gpus: Vec<_> = gpus.into_iter().map(with_causes).collect();
        gpus.cold_sort_by_key(|gpu| gpu.number);
        let doubts = Doubts {
            unnamed_kernels: slots.unnamed_kernels(),
            left_out_ranges,
            repaired_kernels: work.iter().map(|(_, work)| work.repaired()).sum(),
            pauses: has_gpus * launches.pauses,
            graphs_without_work: has_gpus * launches.graphs_without_work,
            time_in_steps_without_work: has_gpus * launches.time_in_steps_without_work,
        };
        let times = gpus.iter().map(|gpu| gpu.times).reduce(Interval::hull).or(Some(all_times));
        Ok(Self {
            times,
            gpus,
            totals,
            families,
            step_family: roles.steps.clone(),
            other_steps: roles.other_steps.clone(),
            density,
            mpi,
            sent,
            late_senders,
            doubts,
            has_lost_work: has_lost_work(timeline),
        })
    }

    pub fn uses_gpus(&self) -> bool {
        self.gpus.iter().any(|gpu| gpu.device.is_some())
    }

    pub fn totals_of(&self, classes: &[Class]) -> impl Iterator<Item = &Total> {
        self.totals.iter().filter(move |total| classes.contains(&total.class))
    }

    /// Changes the ids of a task to those of the job.
    pub fn rename(&mut self, new_id: impl Fn(TotalId) -> TotalId) {
        self.totals.iter_mut().for_each(|total| total.id = new_id(total.id));
        for gpu in &mut self.gpus {
            gpu.causes.iter_mut().for_each(|total| total.cause = total.cause.renamed(&new_id));
            gpu.phases.iter_mut().for_each(|phase| phase.name = phase.name.map(&new_id));
        }
    }
}

fn has_lost_work(timeline: &Timeline) -> bool {
    let counts = [RowKind::Kernel, RowKind::Copy].map(|kind| timeline.stats.kinds.get(&kind));
    counts.into_iter().flatten().any(|rows| rows.left_out as f64 > MOST_LOST_WORK * rows.read as f64)
}
