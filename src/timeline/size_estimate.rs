//! Estimates how much of a timeline is left at each threshold of coalescing, for `--max-size`.

use std::sync::LazyLock;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::lane::{Lane, LaneEvent};
use super::process_timeline::Timeline;
use super::span::Detail;
use super::track::Content;

/// The formats spend about this many bytes on a span and on a detail. The caller corrects the estimate with real sizes.
const SPAN_WEIGHT: u64 = 40;
const DETAIL_WEIGHT: u64 = 8;
/// A part in a message or a collective is a record of its own in OTF2, and a flow with four annotations in Perfetto.
const EXCHANGE_WEIGHT: u64 = 3 * DETAIL_WEIGHT;

/// The thresholds that `--max-size` chooses among: 0, and then ten steps to a decade from 100 ns to 800 s.
pub static THRESHOLDS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let decade = [100, 125, 160, 200, 250, 320, 400, 500, 630, 800];
    let steps = (0..10).flat_map(|power| decade.map(|step| step * 10_u64.pow(power)));
    std::iter::once(0).chain(steps).collect()
});

/// For each of [`THRESHOLDS`], the bytes that it removes and no lower threshold does. The last entry holds the bytes
/// that always stay.
#[derive(Clone, Serialize, Deserialize)]
pub struct SizeEstimate(Vec<u64>);

impl Default for SizeEstimate {
    fn default() -> Self {
        Self(vec![0; THRESHOLDS.len() + 1])
    }
}

impl SizeEstimate {
    /// The timeline must not be coalesced.
    pub fn of(timeline: &Timeline) -> Result<Self> {
        let mut weights = Self::default();
        for track in timeline.tracks_once() {
            for lane in &track.lanes {
                match track.key.content {
                    Content::Metrics(_) => weights.add(u64::MAX, 2 * lane.weight()),
                    _ => weights.add_spans(lane)?,
                }
            }
        }
        Ok(weights)
    }

    /// A span disappears when it joins the sibling before it, or when its parent disappears.
    fn add_spans(&mut self, lane: &Lane) -> Result<()> {
        // At each depth, these hold the threshold above which the open span disappears, and the previous span's times.
        let mut gone_above: Vec<u64> = Vec::new();
        let mut siblings: Vec<Option<crate::model::Interval>> = Vec::new();
        lane.for_each_event(|event: LaneEvent<'_, ()>| {
            let LaneEvent::Enter { span, depth, .. } = event else { return Ok(()) };
            let times = span.times;
            gone_above.truncate(depth);
            siblings.resize(depth + 1, None);
            let joins_above = match siblings[depth].replace(times) {
                Some(before) => {
                    times.duration().max(before.duration()).max(times.start.saturating_sub(before.end))
                }
                None => u64::MAX,
            };
            let threshold = joins_above.min(gone_above.last().copied().unwrap_or(u64::MAX));
            gone_above.push(threshold);
            let mut weight = SPAN_WEIGHT;
            span.for_each_detail(|detail| {
                match detail {
                    Detail::FlowOut { work_duration, .. } => {
                        self.add(threshold.min(work_duration), DETAIL_WEIGHT)
                    }
                    Detail::Exchange { .. } => weight += EXCHANGE_WEIGHT,
                    _ => weight += DETAIL_WEIGHT,
                }
                Ok(())
            })?;
            self.add(threshold, weight);
            Ok(())
        })
    }

    fn add(&mut self, gone_above: u64, weight: u64) {
        self.0[THRESHOLDS.partition_point(|threshold| *threshold <= gone_above)] += weight;
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(total, bytes)| *total += bytes);
    }

    /// The bytes that are left with the threshold at this position.
    pub fn left_at(&self, position: usize) -> u64 {
        self.0[position + 1..].iter().sum()
    }
}
