//! Projects ROCTx and PyTorch ranges onto the GPUs: from the first to the last kernel or copy that each launched.

use anyhow::Result;

use super::attribution::Occurrences;
use super::build_context::BuildContext;
use super::label::LabelKey;
use super::span::SpanRecord;
use super::track::TrackKey;
use super::track_records::TrackRecordsFeed;

/// Returns the number of spans. Parents come first, so an outer range stays outside an inner one with the same
/// projection.
pub fn project(
    occurrences: &Occurrences,
    build: BuildContext<'_>,
    tracks: &mut TrackRecordsFeed<'_>,
) -> Result<u64> {
    let label = build.labeler.class(LabelKey::GpuRange)?.label;
    let mut record = SpanRecord::default();
    let mut count = 0;
    occurrences.for_each(|range| {
        record.begin(label, Some(build.settings.range_name(range.text)), false);
        for (agent, times) in range.work.by_agent.iter() {
            tracks.span(TrackKey::gpu_ranges(range.thread, agent), times, times, &record)?;
            count += 1;
        }
        Ok(())
    })?;
    Ok(count)
}
