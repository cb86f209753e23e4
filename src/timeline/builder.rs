//! Holds what the workers on one process share, and runs the steps that need all rows of a kind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::filer::{Filer, Verdicts};
use super::names::Interner;
use super::{Agent, Anomalies, Definitions, Label, Names, Recipe, Series, Tally, Thread, Timeline};
use super::{Track, TrackKey, Unpacked, gpu_ranges, memory};
use crate::spill::{Index, IndexBuilder, STREAM_BLOCK, Sorted, Sorter, Store, Turn};

/// Derived records follow recorded ones at equal times.
pub(super) const LAST_TURN: Turn = Turn(u64::MAX);

/// A kernel or copy, as the call that launched it needs to know it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Operation {
    /// `None` if it is not in the trace, and only there to be projected onto.
    pub flow: Option<u64>,
    pub agent: Agent,
    pub start: u64,
    pub duration: u64,
}

/// Takes GPU work, then [`Builder::end_gpu_work`], then regions and samples, then [`Builder::finish`].
pub struct Builder<'a> {
    pub(super) recipe: &'a Recipe,
    pub(super) clock_shift: i64,
    pub(super) definitions: &'a Definitions,
    pub(super) names: &'a Names,
    pub(super) anomalies: &'a Anomalies,
    pub(super) store: Arc<Store>,

    pub(super) verdicts: Verdicts,
    pub(super) labels: Interner<Label>,
    pub(super) series: Interner<Series>,
    pub(super) tally: Mutex<Tally>,
    pub(super) tracks_with_transfers: Mutex<BTreeSet<TrackKey>>,

    pub(super) tracks: Sorter<TrackKey>,
    /// Allocations and frees, by the time at which they take effect.
    pub(super) memory_operations: Sorter<()>,
    /// By stack id. The operation is only there if flows or projected ranges need it.
    pub(super) unindexed_launches: IndexBuilder<Option<Operation>>,
    pub(super) launches: Index<Option<Operation>>,
    /// Each thread's ranges and launching calls, for projecting.
    pub(super) launchers: Sorter<Thread>,
}

impl<'a> Builder<'a> {
    pub fn new(
        recipe: &'a Recipe,
        clock_shift: i64,
        definitions: &'a Definitions,
        names: &'a Names,
        anomalies: &'a Anomalies,
        store: &Arc<Store>,
    ) -> Self {
        Self {
            recipe,
            clock_shift,
            definitions,
            names,
            anomalies,
            store: store.clone(),
            verdicts: Verdicts::default(),
            labels: Interner::default(),
            series: Interner::default(),
            tally: Mutex::default(),
            tracks_with_transfers: Mutex::default(),
            tracks: Sorter::new(store, STREAM_BLOCK),
            memory_operations: Sorter::new(store, STREAM_BLOCK),
            unindexed_launches: IndexBuilder::new(store),
            launches: Index::default(),
            launchers: Sorter::new(store, STREAM_BLOCK),
        }
    }

    /// One worker's way in. Of two spans with equal times, the one from the earlier turn is the parent.
    pub fn filer(&self, turn: Turn) -> Filer<'_> {
        Filer::new(self, turn)
    }

    pub fn end_gpu_work(&mut self) -> Result<()> {
        self.launches = self.unindexed_launches.build()?;
        for ((), operations) in self.memory_operations.take() {
            memory::replay(self, operations)?;
        }
        Ok(())
    }

    /// Returns the timeline without its tracks, and those, still to be packed.
    pub fn finish(mut self) -> Result<(Timeline, Vec<Unpacked>)> {
        self.launches = Index::default();
        for (thread, launchers) in self.launchers.take() {
            gpu_ranges::project(&self, thread, launchers)?;
        }

        let mut records: BTreeMap<_, _> = self.tracks.take().into_iter().collect();
        let with_transfers = self.tracks_with_transfers.into_inner();
        for key in &with_transfers {
            records.entry(*key).or_insert_with(|| Sorted::empty(&self.store));
        }
        let agents = self.definitions.agents.clone();
        let unpacked = |(key, records): (TrackKey, Sorted)| {
            let name = key.name(&key.agent.name(&agents, self.recipe.agent_index));
            let track = Track { key, name, has_transfers: with_transfers.contains(&key), lanes: Vec::new() };
            Unpacked { track, records, store: self.store.clone() }
        };
        let unpacked = records.into_iter().map(unpacked).collect();
        let timeline = Timeline {
            names: self.names.take(),
            labels: self.labels.take(),
            series: self.series.take(),
            agents,
            tracks: Vec::new(),
            tally: self.tally.into_inner(),
        };
        Ok((timeline, unpacked))
    }
}
