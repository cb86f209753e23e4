//! Puts each row on the aligned axis, applies the selection, and counts the row as written, filtered or left out.

use anyhow::Result;
use foldhash::HashMap;

use super::attribution::SelectionResult;
use super::build_context::BuildContext;
use super::label::LabelKey;
use super::labeler::RowClass;
use crate::model::{
    Agent, AgentInfo, AgentKind, Anomaly, Clock, Interval, Row, RowCounts, RowKind, RowStats,
};
use crate::support::id::Id;
use crate::support::text::printable;

struct AgentState {
    is_gpu: bool,
    is_selected: bool,
    has_rows: bool,
}

pub struct RowFilter<'a> {
    build: BuildContext<'a>,
    clock: &'a Clock,
    /// Recorded times outside this interval were taken by another clock.
    plausible: Interval,
    classes: Vec<(RowClass, RowCounts)>,
    positions: HashMap<LabelKey, u32>,
    agents: Vec<AgentState>,
    /// The code that uses the filter may count other things here, which are added up with the rows.
    pub stats: RowStats,
}

/// A row that is counted as read, but not yet as written or filtered.
#[derive(Clone, Copy)]
pub struct PendingRow {
    position: u32,
    pub class: RowClass,
    /// The aligned times, not clipped to the window.
    pub times: Interval,
}

impl<'a> RowFilter<'a> {
    pub fn new(build: BuildContext<'a>) -> Self {
        let (options, process) = (build.settings.options, &build.process_plan.process);
        let gpus = options.selection.gpus.as_ref();
        let state = |agent: &AgentInfo| AgentState {
            is_gpu: agent.kind == AgentKind::Gpu,
            is_selected: gpus.is_none_or(|gpus| gpus.contains(agent.number(options.agent_index))),
            has_rows: false,
        };
        Self {
            build,
            clock: &process.clock,
            plausible: process.plausible_times(),
            classes: Vec::new(),
            positions: HashMap::default(),
            agents: build.inventory.agents.iter().map(state).collect(),
            stats: RowStats::default(),
        }
    }

    /// Counts the row as read and aligns its times. Returns `None` if the row is left out.
    #[inline]
    pub fn read<T>(&mut self, label_key: LabelKey, row: &Row<T>) -> Result<Option<PendingRow>> {
        let mut pending = self.classify(label_key, Interval::default())?;
        let (_, counts) = &mut self.classes[pending.position as usize];
        counts.read += 1;
        let Some(recorded) = row.times() else {
            counts.left_out += 1;
            self.build.anomalies.note(row.fault.unwrap_or(Anomaly::Untimed));
            return Ok(None);
        };
        if row.end < row.start {
            self.build.anomalies.note(Anomaly::EndBeforeStart);
        }
        let clock = self.clock;
        let aligned = clock.align(recorded);
        // If the process's lifetime is not recorded, a row from another clock is only noticed when the fitted drift
        // takes its times out of range.
        let is_beyond_fit = aligned.is_err() && clock.drift_ppm != 0.0;
        pending.times = if self.plausible.encloses(recorded) && !is_beyond_fit {
            aligned?
        } else {
            self.build.anomalies.note(Anomaly::OutsideLifetime);
            // The shift was fitted to another clock than this row's, so it is no error if the row cannot take it.
            aligned.or_else(|_| Clock::default().align(recorded))?
        };
        self.stats.recorded.cover(pending.times);
        Ok(Some(pending))
    }

    /// Finds a row's class without counting the row, so it can be called again when more is known.
    #[inline]
    pub fn classify(&mut self, label_key: LabelKey, times: Interval) -> Result<PendingRow> {
        let position = match self.positions.get(&label_key) {
            Some(position) => *position,
            None => self.learn(label_key)?,
        };
        Ok(PendingRow { position, class: self.classes[position as usize].0, times })
    }

    #[cold]
    fn learn(&mut self, label_key: LabelKey) -> Result<u32> {
        let position = self.classes.len() as u32;
        self.classes.push((self.build.labeler.class(label_key)?, RowCounts::default()));
        self.positions.insert(label_key, position);
        Ok(position)
    }

    /// `passes` says whether the filters for this kind of row keep it. Also returns the times with which the row is
    /// shown.
    #[inline]
    pub fn selection(&self, row: &PendingRow, passes: bool) -> (SelectionResult, Interval) {
        let is_long_enough = row.class.is_instant
            || row.times.duration() >= self.build.settings.options.selection.min_duration;
        match self.build.time_selection.shown(row.times) {
            _ if !passes => (SelectionResult::Filtered, row.times),
            None => (SelectionResult::OutsideWindow, row.times),
            Some(shown) if row.class.is_in_selected_category && is_long_enough => {
                (SelectionResult::Written, shown)
            }
            Some(shown) => (SelectionResult::CountsAsWork, shown),
        }
    }

    #[inline]
    pub fn count(&mut self, row: &PendingRow, selection: SelectionResult) {
        let (_, counts) = &mut self.classes[row.position as usize];
        match selection {
            SelectionResult::Written => counts.written += 1,
            _ => counts.filtered += 1,
        }
    }

    /// Counts the row, and returns the times with which it is shown if it is written.
    #[inline]
    pub fn admit(&mut self, row: &PendingRow, passes: bool) -> Option<Interval> {
        let (selection, shown) = self.selection(row, passes);
        self.count(row, selection);
        (selection == SelectionResult::Written).then_some(shown)
    }

    /// Whether `--gpus` keeps a row that involves these agents. A row that involves no GPU is kept.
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
        let Some(selected) = &self.build.settings.options.selection.dispatches else { return true };
        let Some(id) = id else { return false };
        self.stats.dispatch_ids.cover(Interval::at(id));
        self.stats.matched_dispatches |= selected.contains(id);
        selected.contains(id)
    }

    pub fn finish(mut self) -> Result<()> {
        let BuildContext { names, labeler, inventory, settings, .. } = self.build;
        let mut categories = Vec::new();
        for (class, counts) in self.classes.iter().filter(|(_, counts)| *counts != RowCounts::default()) {
            *self.stats.kinds.entry(class.kind).or_default() += *counts;
            if !categories.contains(&class.category) {
                categories.push(class.category);
                self.stats.categories.insert(names.text(class.category)?);
            }
            if class.kind == RowKind::Kernel && class.matches_kernel_pattern {
                self.stats.matched_kernels = true;
            } else if class.kind == RowKind::Kernel {
                let name = names.text(labeler.label(class.label).name)?;
                self.stats.refuse_kernel(printable(&name));
            }
        }
        for (info, agent) in
            inventory.agents.iter().zip(&self.agents).filter(|(_, agent)| agent.is_gpu && agent.has_rows)
        {
            self.stats.matched_gpus |= agent.is_selected;
            self.stats.gpus.insert(info.name_with_model(settings.options.agent_index));
        }
        self.build.stats.lock().merge(&self.stats);
        Ok(())
    }
}
