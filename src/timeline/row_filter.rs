//! Every row passes here once: it is put on the aligned axis, and counted as written, filtered or left out.

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::label::Subject;
use super::labeler::{Labeler, Verdict};
use super::settings::Recipe;
use super::time_selection::Selector;
use crate::model::{
    Agent, AgentInfo, AgentKind, Anomalies, Anomaly, Clock, Extent, Interval, Inventory, Names,
};
use crate::model::{Process, Row, RowCounts, RowKind, Tally};
use crate::support::id::Id;
use crate::support::text::printable;
use crate::timeline::attribution::Standing;

/// Process times are coarse and profilers flush late, but not by this much.
pub const FAR_APART_NS: u64 = 60_000_000_000;

/// What all workers on one process read, and none changes.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub recipe: &'a Recipe<'a>,
    pub selector: &'a Selector,
    pub labeler: &'a Labeler<'a>,
    pub inventory: &'a Inventory,
    pub names: &'a Names,
    pub anomalies: &'a Anomalies,
}

impl Rules<'_> {
    /// Whether a kernel is named for the range around the call that launched it.
    #[inline]
    pub fn names_kernels_by_launch(&self) -> bool {
        self.recipe.names_kernels_by_range()
            || (self.recipe.options.kernel_rename && self.inventory.lacks_range_texts)
    }
}

/// Adds up what the gates of one stage counted.
pub struct Gates<'a> {
    rules: Rules<'a>,
    clock: Clock,
    /// Recorded times outside this are on another clock.
    plausible: Interval,
    tally: Mutex<Tally>,
}

impl<'a> Gates<'a> {
    pub fn new(rules: Rules<'a>, process: &Process) -> Self {
        let plausible = match process.start.zip(process.end) {
            Some((start, end)) if start < end => {
                Interval { start: start.saturating_sub(FAR_APART_NS), end: end + FAR_APART_NS }
            }
            _ => Interval::EVERYTHING,
        };
        Self { rules, clock: process.clock, plausible, tally: Mutex::default() }
    }

    /// One worker's.
    pub fn gate(&self) -> Gate<'_> {
        let gpus = &self.rules.recipe.options.selection.gpus;
        let state = |agent: &AgentInfo| AgentState {
            is_gpu: agent.kind == AgentKind::Gpu,
            is_selected: gpus
                .as_ref()
                .is_none_or(|gpus| gpus.contains(agent.number(self.rules.recipe.options.agent_index))),
            has_rows: false,
        };
        Gate {
            rules: self.rules,
            gates: self,
            subjects: Vec::new(),
            positions: HashMap::default(),
            agents: self.rules.inventory.agents.iter().map(state).collect(),
            recorded: Extent::default(),
            tally: Tally::default(),
        }
    }

    pub fn into_tally(self) -> Tally {
        self.tally.into_inner()
    }
}

struct AgentState {
    is_gpu: bool,
    is_selected: bool,
    has_rows: bool,
}

pub struct Gate<'a> {
    rules: Rules<'a>,
    gates: &'a Gates<'a>,
    subjects: Vec<(Verdict, RowCounts)>,
    positions: HashMap<Subject, u32>,
    agents: Vec<AgentState>,
    recorded: Extent,
    /// For what a filer counts besides rows.
    pub tally: Tally,
}

/// A row that is counted as read, but not yet as written or filtered.
#[derive(Clone, Copy)]
pub struct Candidate {
    position: u32,
    pub verdict: Verdict,
    /// On the aligned axis, and not clipped.
    pub times: Interval,
}

impl Gate<'_> {
    /// `None` if the row is left out.
    #[inline]
    pub fn read<T>(&mut self, subject: Subject, row: &Row<T>) -> Result<Option<Candidate>> {
        let mut candidate = self.again(subject, Interval::default())?;
        let (_, counts) = &mut self.subjects[candidate.position as usize];
        counts.read += 1;
        let Some(recorded) = row.times() else {
            counts.left_out += 1;
            self.rules.anomalies.note(row.fault.unwrap_or(Anomaly::Untimed));
            return Ok(None);
        };
        if row.end < row.start {
            self.rules.anomalies.note(Anomaly::EndBeforeStart);
        }
        if !self.gates.plausible.encloses(recorded) {
            self.rules.anomalies.note(Anomaly::OutsideLifetime);
        }
        let clock = self.gates.clock;
        candidate.times = Interval { start: clock.align(recorded.start)?, end: clock.align(recorded.end)? };
        self.recorded.cover(candidate.times);
        Ok(Some(candidate))
    }

    /// For a row that has been read already, and of which more is known now.
    #[inline]
    pub fn again(&mut self, subject: Subject, times: Interval) -> Result<Candidate> {
        let position = match self.positions.get(&subject) {
            Some(position) => *position,
            None => self.learn(subject)?,
        };
        Ok(Candidate { position, verdict: self.subjects[position as usize].0, times })
    }

    #[cold]
    fn learn(&mut self, subject: Subject) -> Result<u32> {
        let position = self.subjects.len() as u32;
        self.subjects.push((self.rules.labeler.verdict(subject)?, RowCounts::default()));
        self.positions.insert(subject, position);
        Ok(position)
    }

    /// Applies the selection, given whether the row passes the filters of its own kind. Also returns the
    /// times with which it is shown.
    #[inline]
    pub fn standing(&self, row: &Candidate, passes: bool) -> (Standing, Interval) {
        let is_long_enough = row.verdict.is_instant
            || row.times.duration() >= self.rules.recipe.options.selection.min_duration;
        match self.rules.selector.shown(row.times) {
            _ if !passes => (Standing::Refused, row.times),
            None => (Standing::OutsideWindow, row.times),
            Some(shown) if row.verdict.is_in_selected_category && is_long_enough => {
                (Standing::Written, shown)
            }
            Some(shown) => (Standing::Unwritten, shown),
        }
    }

    #[inline]
    pub fn settle(&mut self, row: &Candidate, standing: Standing) {
        let (_, counts) = &mut self.subjects[row.position as usize];
        match standing {
            Standing::Written => counts.written += 1,
            _ => counts.filtered += 1,
        }
    }

    /// Settles the row, and returns the times with which it is shown if it is written.
    #[inline]
    pub fn admit(&mut self, row: &Candidate, passes: bool) -> Option<Interval> {
        let (standing, shown) = self.standing(row, passes);
        self.settle(row, standing);
        (standing == Standing::Written).then_some(shown)
    }

    /// Whether `--gpus` keeps what involves these agents. What involves no GPU stays.
    #[inline]
    pub fn keeps_agents(&mut self, agents: &[Agent]) -> bool {
        let mut has_gpu = false;
        let mut is_selected = false;
        for id in agents.iter().filter_map(|agent| agent.id()) {
            let agent = &mut self.agents[id.index()];
            agent.has_rows = true;
            has_gpu |= agent.is_gpu;
            is_selected |= agent.is_gpu && agent.is_selected;
        }
        is_selected || !has_gpu
    }

    #[inline]
    pub fn keeps_dispatch(&mut self, id: Option<u64>) -> bool {
        let Some(selected) = &self.rules.recipe.options.selection.dispatches else { return true };
        let Some(id) = id else { return false };
        self.tally.dispatch_ids.cover(Interval::at(id));
        self.tally.matched_dispatches |= selected.contains(id);
        selected.contains(id)
    }

    pub fn finish(mut self) -> Result<()> {
        let Rules { names, labeler, inventory, recipe, .. } = self.rules;
        let mut categories = Vec::new();
        for (verdict, counts) in self.subjects.iter().filter(|(_, counts)| *counts != RowCounts::default()) {
            *self.tally.kinds.entry(verdict.kind).or_default() += *counts;
            if !categories.contains(&verdict.category) {
                categories.push(verdict.category);
                self.tally.categories.insert(names.text(verdict.category)?);
            }
            if verdict.kind == RowKind::Kernel && verdict.matches_kernel_pattern {
                self.tally.matched_kernels = true;
            } else if verdict.kind == RowKind::Kernel {
                let name = names.text(labeler.label(verdict.label).name)?;
                self.tally.refuse_kernel(printable(&name));
            }
        }
        for (info, agent) in
            inventory.agents.iter().zip(&self.agents).filter(|(_, agent)| agent.is_gpu && agent.has_rows)
        {
            self.tally.matched_gpus |= agent.is_selected;
            self.tally.gpus.insert(info.name_with_model(recipe.options.agent_index));
        }
        self.tally.recorded = self.recorded;
        self.gates.tally.lock().merge(&self.tally);
        Ok(())
    }
}
