//! Turns the bounds that the user gave into times on the aligned axis.

use anyhow::{Context, Result, bail, ensure};

use super::census::suggested_markers;
use super::{Job, Member};
use crate::observer::Remarks;
use crate::options::{Bound, Selection};
use crate::timeline::{Extent, Window};
use crate::wording::printable;

impl Job {
    pub fn window(&self, selection: &Selection, remarks: &mut Remarks<'_>) -> Result<Window> {
        let mut times =
            |bound: &Option<Bound>| bound.as_ref().map(|bound| self.times(bound, remarks)).transpose();
        let start = times(&selection.start)?.map_or(Window::EVERYTHING.start, |(start, _)| start);
        let end = times(&selection.end)?.map_or(Window::EVERYTHING.end, |(_, end)| end);
        ensure!(start <= end, "the time window would start at {start} ns, after its end at {end} ns");
        Ok(Window { start, end })
    }

    /// From the first to the last event of the selected processes that have had a census.
    pub fn recorded_times(&self) -> Option<(u64, u64)> {
        aligned(
            self.selected()
                .filter_map(|member| Some((member, member.census.as_ref()?.tally.recorded.get()?))),
        )
    }

    /// What the bound means as a start, and as an end.
    fn times(&self, bound: &Bound, remarks: &mut Remarks<'_>) -> Result<(u64, u64)> {
        let recorded = || self.recorded_times().context(super::matches::NO_EVENTS);
        let time = match bound {
            Bound::Marker(name) => return self.marker_times(name, remarks),
            Bound::Time(time) => *time,
            Bound::Offset(offset) => recorded()?.0.saturating_add(*offset),
            Bound::Percent(percent) => {
                let ((first, last), clamped) = (recorded()?, percent.clamp(0.0, 100.0));
                if clamped != *percent {
                    remarks.warn(format!("{percent}% lies outside the trace; {clamped}% is used"));
                }
                // In integers, so that 100% is exactly the last event however long the trace is.
                const STEPS_PER_PERCENT: u128 = 1_000_000_000;
                let steps = (clamped * STEPS_PER_PERCENT as f64).round() as u128;
                first + (u128::from(last - first) * steps / (100 * STEPS_PER_PERCENT)) as u64
            }
        };
        Ok((time, time))
    }

    /// The earliest start and the latest end over the processes that have the marker.
    fn marker_times(&self, name: &str, remarks: &mut Remarks<'_>) -> Result<(u64, u64)> {
        let sightings = || {
            self.selected().filter_map(|member| Some((member, *member.census.as_ref()?.sightings.get(name)?)))
        };
        let shown = printable(name);
        let Some((member, most)) = sightings().max_by_key(|(_, sighting)| sighting.occurrences) else {
            bail!("no ROCTx range or mark is named `{shown}`\n{}", suggested_markers(self.selected()));
        };
        let (count, file) = (most.occurrences, &member.file);
        ensure!(
            most.is_numbered || count == 1,
            "the marker `{shown}` occurs {count} times in {file}\nPick one, from `{shown}#1` to `{shown}#{count}`."
        );
        if most.times.is_some() {
            let lacking = sightings().filter(|(_, sighting)| sighting.times.is_none());
            remarks.warn_of(
                lacking.map(|(member, _)| &member.file),
                &format!("the marker occurs too few times to have `{shown}`"),
            );
        }
        aligned(sightings().filter_map(|(member, sighting)| Some((member, sighting.times?)))).with_context(
            || format!("there is no `{shown}`: the marker's occurrences are numbered from 1 to {count}"),
        )
    }
}

fn aligned<'a>(spans: impl Iterator<Item = (&'a Member, (u64, u64))>) -> Option<(u64, u64)> {
    let mut extent = Extent::default();
    for (member, (start, end)) in spans {
        let shift = member.process.clock_shift;
        extent.cover(start.saturating_add_signed(shift), end.saturating_add_signed(shift));
    }
    extent.get()
}
