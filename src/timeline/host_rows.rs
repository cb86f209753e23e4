//! Takes the host's rows from a source: calls, ranges, marks and samples.

use anyhow::Result;

use super::graph_replays::Replay;
use super::label::Subject;
use super::lane::Point;
use super::row_filter::{Candidate, Gate, Gates, Rules};
use super::settings::Instructions;
use super::span::{Detail, Provenance, SpanRecord};
use super::track::TrackKey;
use super::track_records::{Tracks, TracksFeed};
use crate::api::RangeNames;
use crate::model::naming::{range_fields, short_range_name};
use crate::model::{
    Anomaly, Interval, NameId, Origin, Purpose, Region, Row, RowKind, Sample, Series, Title, Value, attribute,
};
use crate::plan::collectives::Library;
use crate::read::HostReceiver;
use crate::support::id::Id;
use crate::support::spill::{IndexFeed, Turn};
use crate::timeline::attribution::{Causes, CausesFeed, HostPart, Launch, Launched, Linked};

/// Where the host's rows go.
#[derive(Clone, Copy)]
pub struct HostOutlets<'a> {
    pub rules: Rules<'a>,
    pub instructions: &'a Instructions,
    pub gates: &'a Gates<'a>,
    pub tracks: &'a Tracks,
    pub linked: &'a Linked<'a>,
    pub causes: &'a Causes,
    /// Whether some GPU work waits for the context of its launch.
    pub is_awaited: bool,
}

pub struct HostFiler<'a> {
    linked: &'a Linked<'a>,
    launchers: IndexFeed<'a, (u64, u64)>,
    writer: HostWriter<'a>,
}

struct HostWriter<'a> {
    rules: Rules<'a>,
    instructions: &'a Instructions,
    gate: Gate<'a>,
    tracks: TracksFeed<'a>,
    causes: CausesFeed<'a>,
    record: SpanRecord,
    is_awaited: bool,
    credits_ranges: bool,
    adds_graphs: bool,
}

impl<'a> HostFiler<'a> {
    pub fn new(outlets: HostOutlets<'a>, turn: Turn) -> Self {
        let writer = HostWriter {
            rules: outlets.rules,
            instructions: outlets.instructions,
            gate: outlets.gates.gate(),
            tracks: outlets.tracks.feed(turn),
            causes: outlets.causes.feed(turn),
            record: SpanRecord::default(),
            is_awaited: outlets.is_awaited,
            credits_ranges: outlets.rules.recipe.credits_ranges(),
            adds_graphs: outlets.rules.recipe.adds_graphs(),
        };
        Self { linked: outlets.linked, launchers: outlets.linked.launchers(turn), writer }
    }
}

impl HostReceiver for HostFiler<'_> {
    fn regions(&mut self, rows: &[Row<Region>]) -> Result<()> {
        self.linked.for_each(rows, &mut self.launchers, |row, launched| self.writer.region(row, launched))
    }

    fn samples(&mut self, rows: &[Row<Sample>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.writer.sample(row))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.launchers.finish()?;
        self.writer.gate.finish()?;
        self.writer.tracks.finish()?;
        self.writer.causes.finish()
    }
}

impl HostWriter<'_> {
    #[inline]
    fn region(&mut self, row: &Row<Region>, launched: Option<&Launched>) -> Result<()> {
        let Rules { recipe, selector, .. } = self.rules;
        let Region { category, ref title, is_instant } = row.what;
        let subject = match *title {
            Title::Function(name) => Subject::Function { name, category, is_instant },
            Title::Text { .. } => Subject::Text { category, is_instant },
        };
        let Some(candidate) = self.gate.read(subject, row)? else { return Ok(()) };
        let Candidate { verdict, times, .. } = candidate;
        let is_picked = match verdict.kind {
            RowKind::KfdEvent => selector.is_during_ranges(times),
            kind => selector.covers(row.thread, times, kind == RowKind::Range),
        };
        let shown = self.gate.admit(&candidate, is_picked);
        // Whatever the selection says: a range often ends before the window in which its kernels run.
        if self.credits_ranges || self.is_awaited {
            self.add_cause(row, &candidate, launched, is_picked, shown.is_some())?;
        }
        if let Some(launched) = launched.filter(|_| is_picked) {
            self.follow_up(row, &candidate, launched)?;
        }
        let Some(shown) = shown else { return Ok(()) };

        match title {
            Title::Function(_) => self.record.begin(verdict.label, None, false),
            Title::Text { text, is_parent } => {
                let may_leave_stack = !is_instant && !is_parent && launched.is_none();
                let name = recipe.range_name(text);
                if recipe.needs.attributes && short_range_name(name).len() < name.len() {
                    self.gate.tally.shortenable_ranges += 1;
                }
                self.record.begin(verdict.label, Some(name), may_leave_stack);
            }
        }
        if recipe.needs.attributes {
            self.describe(row, &candidate, launched, shown)?;
        }
        self.tracks.span(TrackKey::host(verdict.host_content, row.thread), times, shown, &self.record)
    }

    #[inline]
    fn add_cause(
        &mut self,
        row: &Row<Region>,
        candidate: &Candidate,
        launched: Option<&Launched>,
        is_picked: bool,
        is_written: bool,
    ) -> Result<()> {
        let follows_ranges = self.credits_ranges || self.rules.names_kernels_by_launch();
        let part = match (&row.what.title, candidate.verdict.rccl_call) {
            (Title::Text { text, .. }, _) if follows_ranges && !row.what.is_instant => {
                HostPart::Range { text, is_written }
            }
            // A mark is no range, but counts in `NAME#3`.
            (Title::Text { text, .. }, _) if self.rules.recipe.needs.occurrences && launched.is_none() => {
                HostPart::Range { text, is_written: false }
            }
            (Title::Function(name), Some(call)) if self.is_awaited => HostPart::Rccl(*name, call),
            _ => HostPart::OtherCall,
        };
        let credits_work = self.credits_ranges && is_picked;
        let launch =
            launched.filter(|launched| credits_work || launched.wants_context).map(|launched| Launch {
                work: if credits_work { launched.work.clone() } else { Default::default() },
                context_id: launched.wants_context.then_some(row.correlation_id),
                is_picked,
            });
        if matches!(part, HostPart::OtherCall) && launch.is_none() {
            return Ok(());
        }
        self.causes.push(row.thread, candidate.times, part, launch)
    }

    /// What follows from a launch even if the call is not written.
    #[inline]
    fn follow_up(&mut self, row: &Row<Region>, candidate: &Candidate, launched: &Launched) -> Result<()> {
        if self.rules.recipe.window.contains(candidate.times.start) {
            self.gate.tally.launched_in_window += launched.work.count + launched.outside_window;
            self.gate.tally.launched_but_outside += launched.outside_window;
        }
        if !(self.adds_graphs && candidate.verdict.launches_graph) || launched.has_known_graph {
            return Ok(());
        }
        let label = self.rules.labeler.verdict(Subject::GpuGraph)?.label;
        let work = &launched.work;
        let operations = if work.by_agent.len() == 1 { work.count } else { 0 };
        for (agent, times) in work.by_agent.iter().filter_map(|(agent, extent)| Some((*agent, extent.get()?)))
        {
            Replay { agent, times, exec_id: None, correlation_id: row.correlation_id, operations }
                .file(label, &mut self.tracks)?;
            self.gate.tally.derived_spans += 1;
        }
        Ok(())
    }

    #[inline]
    fn describe(
        &mut self,
        row: &Row<Region>,
        candidate: &Candidate,
        launched: Option<&Launched>,
        shown: Interval,
    ) -> Result<()> {
        let Rules { recipe, inventory, names, anomalies, .. } = self.rules;
        if launched.is_some_and(|launched| launched.has_written_work) {
            self.record.number(attribute::CORRELATION_ID, Some(row.correlation_id));
        }
        if candidate.verdict.purpose == Some(Purpose::Mpi)
            && !row.what.is_instant
            && let Some(membership) = self.instructions.membership(Library::Mpi, row.id)
        {
            self.record.membership(membership);
        }
        if recipe.needs.provenance {
            self.record.add(Detail::Provenance(Provenance::of_host(row)));
        }
        if !(recipe.options.omit_kfd_details && candidate.verdict.kind == RowKind::KfdEvent) {
            self.record.extras(row.extras.as_deref(), inventory, names)?;
        }
        if let Title::Text { text, .. } = &row.what.title
            && recipe.options.range_names == RangeNames::Short
            && recipe.options.additions.args
        {
            let fields = range_fields(text).map(|(key, value)| {
                Ok((names.intern(key)?, value.parse().map_or(Value::Text(value), Value::Unsigned)))
            });
            self.record.recorded(fields.collect::<Result<Vec<_>>>()?.into_iter(), names)?;
        }

        let Some(launched) = launched else { return Ok(()) };
        for flow in &launched.flows {
            // A viewer takes an arrow's direction from the times, so this one would point the wrong way.
            if flow.times.start < shown.start {
                anomalies.note(Anomaly::WorkBeforeLaunch);
            } else {
                self.record.add(Detail::FlowOut { flow: flow.id, work_duration: flow.times.duration() });
            }
        }
        if launched.flows_past_limit > 0 {
            anomalies.add(Anomaly::ArrowPastLimit, launched.flows_past_limit);
        }
        Ok(())
    }

    fn sample(&mut self, row: &Row<Sample>) -> Result<()> {
        let Sample { category, agent, series_name } = row.what;
        let Some(candidate) = self.gate.read(Subject::Sample { category }, row)? else { return Ok(()) };
        let passes =
            self.gate.keeps_agents(&[agent]) && self.rules.selector.is_during_ranges(candidate.times);
        let Some(shown) = self.gate.admit(&candidate, passes) else { return Ok(()) };
        for reading in row.readings() {
            let counter = &self.rules.inventory.counters[reading.counter.index()];
            let name = if series_name == NameId::EMPTY { counter.name } else { series_name };
            let series = Series { name, unit: counter.unit, accrual: counter.accrual };
            self.tracks.point(Origin::Sampled, agent, series, shown.start, Point::Real(reading.value))?;
        }
        Ok(())
    }
}
