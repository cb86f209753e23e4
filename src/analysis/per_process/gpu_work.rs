//! One GPU's work, without the recorded times that cannot be true.

use anyhow::Result;
use foldhash::HashMap;

use crate::model::{Activity, Extent, Interval};
use crate::support::sorting::ColdSort;
use crate::timeline::{ActivityLog, LabelId, Work};

/// A queue runs its kernels nearly in order. A kernel has a wrong end if it is still running when `LEAST_OVERTAKEN`
/// later kernels have ended, and if it takes `LEAST_FACTOR` times as long as the other kernels of its name.
const LEAST_OVERTAKEN: u64 = 16;
const LEAST_FACTOR: u128 = 10;

pub struct GpuWork<'a> {
    rows: &'a ActivityLog,
    /// Work outside these times was timed by another clock.
    plausible: Interval,
    /// The position of each kernel with a wrong end, in order, and the start of the next kernel of its queue.
    repairs: Vec<(u64, u64)>,
    /// `None` if there is no work.
    pub span: Option<Interval>,
    /// The sum of the durations of the work.
    pub time: u128,
}

/// The kernel of a queue that ends last so far.
struct Running {
    position: u64,
    label: LabelId,
    times: Interval,
    next_start: Option<u64>,
    overtaken: u64,
}

impl<'a> GpuWork<'a> {
    /// `plausible` is the recorded life of the process. It is ignored if most of the work lies outside it.
    pub fn new(rows: &'a ActivityLog, plausible: Interval) -> Result<Self> {
        let mut by_label: HashMap<LabelId, (u128, u128)> = HashMap::default();
        let mut by_queue: HashMap<[Option<u64>; 2], Running> = HashMap::default();
        let mut suspects = Vec::new();
        let (mut count, mut strays) = (0, 0);
        let mut work =
            Self { rows, plausible: Interval::EVERYTHING, repairs: Vec::new(), span: None, time: 0 };
        let mut extent = Extent::default();
        rows.for_each_work(|Work { times, label, activity, channel, .. }| {
            extent.cover(times);
            work.time += u128::from(times.duration());
            strays += u64::from(!plausible.contains(times.start));
            count += 1;
            if activity != Activity::Compute || channel == [None; 2] {
                return Ok(());
            }
            let kernel = Running { position: count - 1, label, times, next_start: None, overtaken: 0 };
            match by_queue.get_mut(&channel) {
                Some(running) if times.end < running.times.end => {
                    running.next_start.get_or_insert(times.start);
                    running.overtaken += 1;
                }
                Some(running) if running.overtaken < LEAST_OVERTAKEN => *running = kernel,
                _ => suspects.extend(by_queue.insert(channel, kernel)),
            }
            Ok(())
        })?;
        work.span = extent.get();
        suspects.extend(by_queue.into_values().filter(|running| running.overtaken >= LEAST_OVERTAKEN));
        let has_strays = strays > 0 && 2 * strays < count;
        if suspects.is_empty() && !has_strays {
            return Ok(work);
        }

        by_label.extend(suspects.iter().map(|suspect| (suspect.label, (0, 0))));
        rows.for_each_work(|item| {
            if let Some((count, time)) = by_label.get_mut(&item.label) {
                *count += 1;
                *time += u128::from(item.times.duration());
            }
            Ok(())
        })?;
        for Running { position, label, times, next_start, .. } in suspects {
            let (count, time) = by_label[&label];
            let duration = u128::from(times.duration());
            if duration * (count - 1) > LEAST_FACTOR * (time - duration) {
                work.repairs.extend(next_start.map(|end| (position, end)));
            }
        }
        work.repairs.cold_sort();
        if has_strays {
            work.plausible = plausible;
        }
        let (mut extent, mut time) = (Extent::default(), 0);
        work.for_each(|item, is_plausible| {
            if is_plausible {
                extent.cover(item.times);
                time += u128::from(item.times.duration());
            }
            Ok(())
        })?;
        Ok(Self { span: extent.get(), time, ..work })
    }

    pub fn repaired(&self) -> u64 {
        self.repairs.len() as u64
    }

    /// Visits the work in the order of its starts, and says whether each item lies within the life of its process.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(&Work<'_>, bool) -> Result<()>) -> Result<()> {
        let mut repairs = self.repairs.iter().peekable();
        let mut position = 0;
        self.rows.for_each_work(|mut work| {
            if let Some((_, end)) = repairs.next_if(|(at, _)| *at == position) {
                work.times.end = *end;
            }
            position += 1;
            visit(&work, self.plausible.contains(work.times.start))
        })
    }
}
