//! The timeline of one process, ready for the sinks that write the output formats.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;

use super::activity::ProcessActivity;
use super::attribution::Occurrences;
use super::coalesce::Coalesced;
use super::label::{Label, LabelId};
use super::span::{Detail, Span};
use super::time_selection::TimeSelection;
use super::track::{Content, Track};
use crate::api::{GroupBy, Remark};
use crate::model::{Extent, Inventory, NameTable, RowStats, Series, SeriesId};
use crate::support::bit_set::BitSet;
use crate::support::id::Id;

pub struct Timeline {
    pub names: NameTable,
    pub labels: Vec<Label>,
    pub series: Vec<Series>,
    pub inventory: Arc<Inventory>,
    /// The host's tracks come first, then those of each agent.
    pub(super) tracks: Vec<Track>,
    pub(super) first_grouping: Option<GroupBy>,
    /// The times of everything on the tracks but memory in use, which not every sink takes.
    pub written: Extent,
    pub memory_points: Extent,
    /// The activity and the occurrences are empty unless a sink needs them. Coalescing changes neither.
    pub activity: ProcessActivity,
    pub occurrences: Occurrences,
    pub time_selection: TimeSelection,

    pub stats: RowStats,
    /// How many rows were merged into blocks, counted under the first grouping.
    pub coalesced: Coalesced,
    pub remarks: Vec<Remark>,
}

impl Timeline {
    #[inline]
    pub fn label(&self, id: LabelId) -> &Label {
        &self.labels[id.index()]
    }

    pub fn series(&self, id: SeriesId) -> &Series {
        &self.series[id.index()]
    }

    pub fn name_of<'a>(&'a self, span: &Span<'a>) -> Result<Cow<'a, str>> {
        span.text.map_or_else(|| self.names.get(self.label(span.label).name), |text| Ok(text.into()))
    }

    /// A timeline for two sinks may hold GPU work once for each grouping. These tracks hold each row once.
    pub fn tracks_by(&self, grouping: GroupBy) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(move |track| track.key.grouping.is_none_or(|used| used == grouping))
    }

    /// Tracks that hold each row once, for a sink to which the grouping makes no difference.
    pub fn tracks_once(&self) -> impl Iterator<Item = &Track> {
        // Without a grouping there are no tracks.
        self.first_grouping.into_iter().flat_map(|grouping| self.tracks_by(grouping))
    }

    /// The row ids of the calls with events that are spans of their own, in a timeline built with [`ExchangeLinks::Trial`](super::ExchangeLinks::Trial).
    pub fn calls_with_exchanges(&self) -> Result<BitSet> {
        let mut rows = BitSet::default();
        let calls = self.tracks_once().filter(|track| track.key.content == Content::Calls);
        for lane in calls.flat_map(|track| &track.lanes) {
            lane.for_each_span(|span| {
                span.for_each_detail(|detail| {
                    if let Detail::Exchange { id, .. } = detail {
                        rows.insert(id);
                    }
                    Ok(())
                })
            })?;
        }
        Ok(rows)
    }
}
