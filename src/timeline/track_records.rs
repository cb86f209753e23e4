//! Collects the records of all tracks, from any number of workers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::lane::Point;
use super::span::{SpanRecord, span_key};
use super::track::{Content, TrackKey};
use crate::model::{Agent, Extent, Interval, Series, SeriesId, SeriesOrigin};
use crate::support::interner::Interner;
use crate::support::spill::{Feed, FeedOrder, STREAM_BLOCK, Sorted, Sorter, Store, encode};

#[derive(Default)]
pub struct TrackFacts {
    /// The times of everything but memory in use, which not every sink takes.
    pub written: Extent,
    pub memory_points: Extent,
    /// The tracks on which transfers start or end.
    pub with_transfers: BTreeSet<TrackKey>,
}

pub struct TrackRecords {
    records: Sorter<TrackKey>,
    series: Mutex<Interner<Series, SeriesId>>,
    facts: Mutex<TrackFacts>,
    store: Arc<Store>,
    /// If this is false, only the facts are gathered.
    keeps_records: bool,
}

impl TrackRecords {
    pub fn new(store: &Arc<Store>, keeps_records: bool) -> Self {
        Self {
            records: Sorter::new(store, STREAM_BLOCK),
            series: Mutex::default(),
            facts: Mutex::default(),
            store: store.clone(),
            keeps_records,
        }
    }

    /// Where two spans have equal times, the one from the earlier feed is the parent.
    pub fn feed(&self, feed_order: FeedOrder) -> TrackRecordsFeed<'_> {
        TrackRecordsFeed {
            tracks: self,
            records: self.records.feed(feed_order),
            series: HashMap::default(),
            facts: TrackFacts::default(),
        }
    }

    pub fn finish(self) -> Result<(BTreeMap<TrackKey, Sorted>, Vec<Series>, TrackFacts)> {
        let facts = self.facts.into_inner();
        let mut records: BTreeMap<_, _> = self.records.into_groups()?.into_iter().collect();
        // A thread is the other end of its transfers even if none of its calls is written.
        for key in &facts.with_transfers {
            records.entry(*key).or_insert_with(|| Sorted::new(&self.store, STREAM_BLOCK, []));
        }
        Ok((records, self.series.into_inner().into_values(), facts))
    }
}

pub struct TrackRecordsFeed<'a> {
    tracks: &'a TrackRecords,
    records: Feed<'a, TrackKey>,
    series: HashMap<Series, SeriesId>,
    facts: TrackFacts,
}

impl TrackRecordsFeed<'_> {
    /// `times` are unclipped, and `shown` is what the window leaves of them.
    #[inline]
    pub fn span(
        &mut self,
        track: TrackKey,
        times: Interval,
        shown: Interval,
        record: &SpanRecord,
    ) -> Result<()> {
        self.facts.written.cover(shown);
        if !self.tracks.keeps_records {
            return Ok(());
        }
        self.records.push(track, span_key(times, track.content.nests()), |body| {
            body.extend_from_slice(record.bytes())
        })
    }

    pub fn point(
        &mut self,
        origin: SeriesOrigin,
        agent: Agent,
        series: Series,
        time: u64,
        point: Point,
    ) -> Result<()> {
        let id = *self.series.entry(series).or_insert_with(|| self.tracks.series.lock().intern(series));
        let times = if origin == SeriesOrigin::Memory {
            &mut self.facts.memory_points
        } else {
            &mut self.facts.written
        };
        times.cover(Interval::at(time));
        if !self.tracks.keeps_records {
            return Ok(());
        }
        let track = TrackKey::on_agent(Content::Metrics(origin), agent);
        self.records.push(track, time.into(), |record| encode(&(id, point), record))
    }

    pub fn note_written(&mut self, times: Interval) {
        self.facts.written.cover(times);
    }

    pub fn note_transfer(&mut self, ends: [TrackKey; 2]) {
        self.facts.with_transfers.extend(ends);
    }

    pub fn finish(mut self) -> Result<()> {
        let mut facts = self.tracks.facts.lock();
        facts.written.merge(self.facts.written);
        facts.memory_points.merge(self.facts.memory_points);
        facts.with_transfers.append(&mut self.facts.with_transfers);
        drop(facts);
        self.records.finish()
    }
}
