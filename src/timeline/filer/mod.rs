//! Turns rows into records on tracks, and accounts for each row as written, filtered or left out.

mod device;
mod host;
mod verdict;

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, ensure};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::attribute::CATEGORY;
use super::builder::Operation;
use super::label::Subject;
use super::lane::{encode_point, encode_span, span_key};
use super::{Agent, AgentKind, Anomaly, Builder, Detail, Event, LabelId, NameId, Origin, RowCounts, Rows};
use super::{Series, SeriesId, Tally, Thread, TrackKey, Value};
use crate::spill::{Feed, IndexFeed, Turn};
use verdict::Verdict;
pub(super) use verdict::Verdicts;

/// Perfetto's timestamps are signed.
const LATEST_TIME: u64 = i64::MAX as u64;
/// Several times the counters of any GPU. Both we and libotf2 compare each attribute with the others.
const MOST_ATTRIBUTES: usize = 4096;

/// A row that is timed and counted as read, but not yet as written or filtered.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    subject: usize,
    pub verdict: Verdict,
    pub start: u64,
    pub end: u64,
}

pub struct Filer<'a> {
    builder: &'a Builder<'a>,
    tracks: Feed<'a, TrackKey>,
    memory_operations: Feed<'a, ()>,
    launches: IndexFeed<'a, Option<Operation>>,
    launchers: Feed<'a, Thread>,

    subjects: IndexMap<Subject, (Verdict, RowCounts), RandomState>,
    series: HashMap<Series, SeriesId>,
    agent_names: HashMap<Agent, NameId>,
    tally: Tally,
    /// By position in the agents.
    gpu_rows: Vec<u64>,
    tracks_with_transfers: BTreeSet<TrackKey>,
    /// Those of the span being filed.
    details: Vec<Detail>,
}

impl<'a> Filer<'a> {
    pub(super) fn new(builder: &'a Builder<'a>, turn: Turn) -> Self {
        Self {
            builder,
            tracks: builder.tracks.feed(turn),
            memory_operations: builder.memory_operations.feed(turn),
            launches: builder.unindexed_launches.feed(turn),
            launchers: builder.launchers.feed(turn),
            subjects: IndexMap::default(),
            series: HashMap::default(),
            agent_names: HashMap::default(),
            tally: Tally::default(),
            gpu_rows: vec![0; builder.definitions.agents.len()],
            tracks_with_transfers: BTreeSet::new(),
            details: Vec::new(),
        }
    }

    pub fn file(&mut self, rows: Rows<'_>) -> Result<()> {
        match rows {
            Rows::Kernels(rows) => rows.iter().try_for_each(|row| self.kernel(row)),
            Rows::Copies(rows) => rows.iter().try_for_each(|row| self.copy(row)),
            Rows::Allocations(rows) => rows.iter().try_for_each(|row| self.defer_memory_operation(row)),
            Rows::GraphLaunches(rows) => rows.iter().try_for_each(|row| self.graph_launch(row)),
            Rows::HipEvents(rows) => rows.iter().try_for_each(|row| self.hip_event(row)),
            Rows::Regions(rows) => self.regions(rows),
            Rows::Samples(rows) => rows.iter().try_for_each(|row| self.sample(row)),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        let builder = self.builder;
        let mut categories: HashMap<NameId, u64> = HashMap::default();
        for (verdict, counts) in self.subjects.values().filter(|(_, counts)| counts.read > 0) {
            *self.tally.kinds.entry(verdict.kind).or_default() += *counts;
            *categories.entry(verdict.category).or_default() += counts.read;
        }
        self.tally.categories =
            categories.into_iter().map(|(id, rows)| (builder.names.text(id).to_string(), rows)).collect();
        for (gpu, rows) in
            builder.definitions.agents.iter().zip(&self.gpu_rows).filter(|(_, rows)| **rows > 0)
        {
            *self.tally.gpus.entry(gpu.name_with_model(builder.recipe.agent_index)).or_default() += rows;
        }
        builder.tally.lock().merge(&self.tally);
        builder.tracks_with_transfers.lock().append(&mut self.tracks_with_transfers);

        self.tracks.finish()?;
        self.memory_operations.finish()?;
        self.launches.finish()?;
        self.launchers.finish()
    }

    #[inline]
    fn look_up(&mut self, subject: Subject) -> usize {
        let entry = self.subjects.entry(subject);
        let index = entry.index();
        entry.or_insert_with(|| (self.builder.verdicts.on(subject, self.builder), RowCounts::default()));
        index
    }

    fn leave_out(&mut self, subject: Subject, anomaly: Anomaly) {
        let index = self.look_up(subject);
        let (_, counts) = &mut self.subjects[index];
        counts.read += 1;
        counts.left_out += 1;
        self.builder.anomalies.note(anomaly);
    }

    /// Counts a row and puts its times on the aligned axis, unless it has none.
    #[inline]
    pub(super) fn read(&mut self, subject: Subject, start: u64, mut end: u64) -> Result<Option<Candidate>> {
        if start == 0 {
            self.leave_out(subject, Anomaly::Untimed);
            return Ok(None);
        }
        if end < start {
            self.builder.anomalies.note(Anomaly::EndBeforeStart);
            end = start;
        }
        let shift = self.builder.clock_shift;
        let shifted = |time: u64| {
            let shifted = time.checked_add_signed(shift).filter(|time| *time <= LATEST_TIME);
            shifted.ok_or_else(|| anyhow!("the clock shift of {shift} ns takes the time {time} out of range"))
        };
        let (start, end) = (shifted(start)?, shifted(end)?);
        self.tally.recorded.cover(start, end);
        let index = self.look_up(subject);
        let (verdict, counts) = &mut self.subjects[index];
        counts.read += 1;
        self.details.clear();
        Ok(Some(Candidate { subject: index, verdict: *verdict, start, end }))
    }

    /// Applies the selection, given whether the row passes the filters of its own kind.
    /// Returns the times to write it with.
    #[inline]
    fn admit(&mut self, row: Candidate, passes: bool) -> Option<(u64, u64)> {
        let recipe = self.builder.recipe;
        let long_enough = row.verdict.instant || row.end - row.start >= recipe.selection.min_duration;
        let selected = passes && row.verdict.is_in_selected_category && long_enough;
        let times = recipe.window.admit(row.start, row.end, recipe.selection.edges).filter(|_| selected);
        let (_, counts) = &mut self.subjects[row.subject];
        *(if times.is_some() { &mut counts.written } else { &mut counts.filtered }) += 1;
        times
    }

    /// Whether `--gpus` keeps what involves these agents. What involves no GPU stays.
    #[inline]
    pub(super) fn on_selected_gpu(&mut self, agents: &[Agent]) -> bool {
        let Builder { recipe, definitions, .. } = self.builder;
        let (mut has_gpu, mut is_selected) = (false, false);
        for index in agents.iter().filter_map(|agent| agent.index()) {
            let agent = &definitions.agents[index];
            if agent.kind == AgentKind::Gpu {
                self.gpu_rows[index] += 1;
                has_gpu = true;
                is_selected |= recipe
                    .selection
                    .gpus
                    .as_ref()
                    .is_none_or(|gpus| gpus.contains(agent.number(recipe.agent_index)));
            }
        }
        self.tally.matched_gpus |= is_selected;
        is_selected || !has_gpu
    }

    #[inline]
    fn number(&mut self, name: NameId, value: Option<u64>) {
        if let Some(value) = value {
            self.details.push(Detail::Attribute(name, Value::Unsigned(value)));
        }
    }

    /// Adds the attributes that the capture names. One whose name is taken gets a number after it.
    #[inline]
    fn recorded_attributes(&mut self, event: &Event) -> Result<()> {
        let Some(extras) = &event.extras else { return Ok(()) };
        let Builder { names, definitions, .. } = self.builder;
        let count = extras.readings.len() + extras.fields.len();
        ensure!(
            count <= MOST_ATTRIBUTES,
            "a row has {count} counters and arguments, but the limit is {MOST_ATTRIBUTES}"
        );
        let readings = extras.readings.iter();
        let readings = readings
            .map(|reading| (definitions.counters[reading.counter as usize].name, Value::Real(reading.value)));
        for (mut name, value) in readings.chain(extras.fields.iter().copied()) {
            let taken = |name| {
                self.details
                    .iter()
                    .any(|detail| matches!(detail, Detail::Attribute(other, _) if *other == name))
            };
            let (wanted, mut tries) = (name, 0);
            while name == CATEGORY || name == NameId::EMPTY || taken(name) {
                tries += 1;
                let earlier =
                    self.details.iter().filter(|detail| matches!(detail, Detail::Attribute(..))).count();
                name = names.intern(&format!("{}_{}", names.text(wanted), earlier + tries));
            }
            self.details.push(Detail::Attribute(name, value));
        }
        Ok(())
    }

    #[inline]
    fn span(&mut self, track: TrackKey, label: LabelId, (start, end): (u64, u64)) -> Result<()> {
        self.tally.written.cover(start, end);
        let key = span_key(start, end, track.content.nests());
        self.tracks.push(track, key, |record| encode_span(label, &self.details, record))
    }

    pub(super) fn point(
        &mut self,
        origin: Origin,
        agent: Agent,
        series: Series,
        time: u64,
        value: Value,
    ) -> Result<()> {
        let id = *self.series.entry(series).or_insert_with(|| SeriesId(self.builder.series.intern(series)));
        let times =
            if origin == Origin::Memory { &mut self.tally.memory_points } else { &mut self.tally.written };
        times.cover(time, time);
        self.tracks
            .push(TrackKey::metrics(origin, agent), time.into(), |record| encode_point(id, value, record))
    }
}
