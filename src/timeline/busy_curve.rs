//! A GPU's utilisation curve: the share of each slice of time in which it ran a kernel or a copy.

use anyhow::Result;

use super::gpu_activity::GpuActivity;
use super::lane::Point;
use super::track_records::TrackRecordsFeed;
use crate::model::{Agent, Names, Series, SeriesOrigin, ValueMode};

/// About one for each pixel of a wide screen.
const SLICES: u64 = 2_000;

pub fn add_curve(gpu: &GpuActivity, names: &Names, tracks: &mut TrackRecordsFeed<'_>) -> Result<()> {
    let Some(span) = gpu.all.get().filter(|span| span.duration() > 0) else { return Ok(()) };
    let width = span.duration().div_ceil(SLICES);
    let mut busy = vec![0; span.duration().div_ceil(width) as usize];
    let mut counted_until = span.start;
    gpu.for_each_of_all(|times, _, _| {
        let mut time = times.start.max(counted_until);
        while time < times.end {
            let slice = (time - span.start) / width;
            let until = times.end.min(span.start + (slice + 1) * width);
            busy[slice as usize] += until - time;
            time = until;
        }
        counted_until = counted_until.max(times.end);
        Ok(())
    })?;

    let series =
        Series { name: names.intern("Busy")?, unit: names.intern("%")?, value_mode: ValueMode::Step };
    let mut point = |time, percent| {
        tracks.point(SeriesOrigin::Busy, Agent::Known(gpu.agent), series, time, Point::Real(percent))
    };
    let mut previous = None;
    for (slice, busy_ns) in (0..).zip(busy) {
        let start = span.start + slice * width;
        let percent = 100.0 * busy_ns as f64 / width.min(span.end - start) as f64;
        if previous.replace(percent) != Some(percent) {
            point(start, percent)?;
        }
    }
    point(span.end, 0.0)
}
