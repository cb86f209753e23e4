//! Turns the bounds that the user gave into times on the aligned axis.

use anyhow::{Result, ensure};

use super::named_ranges::require;
use super::prescanned_job::PrescannedJob;
use super::selection_check::no_events;
use crate::api::Remarks;
use crate::api::{Bound, Selection};
use crate::model::{Extent, Interval};
use crate::plan::prescan::RangeUse;

pub fn window(job: &PrescannedJob, selection: &Selection, remarks: &mut Remarks<'_>) -> Result<Interval> {
    let start = selection
        .start
        .as_ref()
        .map(|bound| times(job, bound, None, remarks))
        .transpose()?
        .map(|times| times.start);
    let end = selection
        .end
        .as_ref()
        .map(|bound| times(job, bound, start, remarks))
        .transpose()?
        .map(|times| times.end);
    let start = start.unwrap_or(Interval::EVERYTHING.start);
    let end = end.unwrap_or(Interval::EVERYTHING.end);
    ensure!(start <= end, "the time window would start at {start} ns, after its end at {end} ns");
    Ok(Interval { start, end })
}

/// Returns an interval whose start is what the bound means for `--start`, and whose end is what it means for `--end`.
fn times(
    job: &PrescannedJob,
    bound: &Bound,
    window_start: Option<u64>,
    remarks: &mut Remarks<'_>,
) -> Result<Interval> {
    let recorded = || job.times().ok_or_else(no_events);
    Ok(Interval::at(match (bound, window_start) {
        (Bound::Marker(name), _) => {
            let picked = require(job, name, RangeUse::Bound, remarks)?;
            let aligned = picked.iter().map(|found| found.member.process.clock.align_loosely(found.times));
            return Ok(aligned.collect::<Extent>().get().ok_or_else(no_events)?);
        }
        (Bound::Time(time), _) => *time,
        (Bound::Duration(duration), Some(start)) => start.saturating_add(*duration),
        (Bound::Offset(offset) | Bound::Duration(offset), _) => recorded()?.start.saturating_add(*offset),
        (Bound::Percent(percent), _) => {
            let recorded = recorded()?;
            let clamped = percent.clamp(0.0, 100.0);
            if clamped != *percent {
                remarks.warn(format!("{percent}% lies outside the trace; {clamped}% is used"));
            }
            // In integers, so that 100% is exactly the last event however long the trace is.
            const STEPS_PER_PERCENT: u128 = 1_000_000_000;
            let steps = (clamped * STEPS_PER_PERCENT as f64).round() as u128;
            recorded.start + (u128::from(recorded.duration()) * steps / (100 * STEPS_PER_PERCENT)) as u64
        }
    }))
}
