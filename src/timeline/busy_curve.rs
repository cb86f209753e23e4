//! A GPU's utilisation curve: the share of each slice of time in which it ran a kernel or a copy.

use anyhow::Result;

use super::activity::ActivityLog;
use super::attribution::SelectionResult;
use super::lane::Point;
use super::track_records::TrackRecordsFeed;
use crate::model::{Agent, Extent, Interval, Names, Series, SeriesOrigin, ValueMode};

/// This gives about one slice for each pixel of a wide screen.
const SLICES: u64 = 2_000;

/// `clip` is the interval that the selection cuts spans to.
pub fn add_curve(
    gpu: Agent,
    work: &ActivityLog,
    clip: Interval,
    names: &Names,
    tracks: &mut TrackRecordsFeed<'_>,
) -> Result<()> {
    let for_each_busy = |visit: &mut dyn FnMut(Interval)| {
        work.for_each_work(|work| {
            if let SelectionResult::Written | SelectionResult::CountsAsWork = work.selection {
                visit(work.times.clipped_to(clip));
            }
            Ok(())
        })
    };
    let mut extent = Extent::default();
    for_each_busy(&mut |times| extent.cover(times))?;
    let Some(span) = extent.get().filter(|span| span.duration() > 0) else { return Ok(()) };
    let width = span.duration().div_ceil(SLICES);
    let mut busy = vec![0; span.duration().div_ceil(width) as usize];
    let mut counted_until = span.start;
    for_each_busy(&mut |times| {
        let mut time = times.start.max(counted_until);
        while time < times.end {
            let slice = (time - span.start) / width;
            let until = times.end.min(span.start + (slice + 1) * width);
            busy[slice as usize] += until - time;
            time = until;
        }
        counted_until = counted_until.max(times.end);
    })?;

    let series =
        Series { name: names.intern("Busy")?, unit: names.intern("%")?, value_mode: ValueMode::Step };
    let mut point = |time, percent| tracks.point(SeriesOrigin::Busy, gpu, series, time, Point::Real(percent));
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
