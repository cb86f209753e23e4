//! Takes the GPU's rows from a source, and leaves each where its launching call can find it.

use anyhow::Result;

use super::deferred_work::{Waiting, WaitingFeed};
use super::label::Subject;
use super::memory_in_use::{MemoryOperations, MemoryOperationsFeed};
use super::row_filter::Rules;
use super::span::{Detail, Provenance, SpanRecord};
use super::track::{Content, TrackKey};
use super::work_row::{WorkRow, of_row};
use super::work_writer::{WorkOutlets, WorkWriter, activity};
use crate::model::{Allocation, GraphLaunch, HipEvent, Kernel, MemoryCopy, Row, attribute};
use crate::read::GpuReceiver;
use crate::support::spill::Turn;
use crate::timeline::attribution::{Activity, Launches, LaunchesFeed, LinkedWork, Standing};

pub struct GpuFiler<'a> {
    rules: Rules<'a>,
    writer: WorkWriter<'a>,
    launches: LaunchesFeed<'a>,
    waiting: WaitingFeed<'a>,
    memory_operations: MemoryOperationsFeed<'a>,
    /// Whether calls need more than to know that they launched something.
    links_operations: bool,
}

impl<'a> GpuFiler<'a> {
    pub fn new(
        outlets: WorkOutlets<'a>,
        launches: &'a Launches,
        waiting: &'a Waiting,
        memory_operations: &'a MemoryOperations,
        turn: Turn,
    ) -> Self {
        let recipe = outlets.rules.recipe;
        Self {
            rules: outlets.rules,
            writer: WorkWriter::new(outlets, turn),
            launches: launches.feed(turn),
            waiting: waiting.feed(turn),
            memory_operations: memory_operations.feed(turn),
            links_operations: recipe.needs.flows
                || recipe.credits_ranges()
                || recipe.adds_graphs()
                || recipe.watches_window(),
        }
    }

    #[inline(always)]
    fn work(&mut self, work: WorkRow<'_>) -> Result<()> {
        let Rules { recipe, selector, .. } = self.rules;
        let gate = &mut self.writer.gate;
        let subject = work.subject(None, false);
        let Some(row) = of_row!(work, row => gate.read(subject, row))? else { return Ok(()) };
        let correlation_id = work.correlation_id();
        let mut passes = match work {
            WorkRow::Kernel(Row { what, .. }) => {
                gate.keeps_dispatch(what.dispatch_id) & gate.keeps_agents(&[what.placement.agent])
            }
            WorkRow::Copy(Row { what, .. }) => {
                gate.keeps_agents(&[what.source, what.destination, what.device])
            }
            WorkRow::HipEvent(Row { what, .. }) => gate.keeps_agents(&[what.placement.agent]),
        };
        if selector.picks_ranges() {
            passes &= selector.is_during_ranges(row.times);
            if passes && correlation_id == 0 {
                gate.tally.without_launch += 1;
                passes = false;
            }
        }
        if correlation_id == 0 {
            return self.writer.write(work, row, passes, None);
        }

        let activity = activity(&row);
        let is_named_by_launch = activity == Some(Activity::Communication)
            || (activity == Some(Activity::Compute) && self.rules.names_kernels_by_launch());
        let wants_context =
            (is_named_by_launch || selector.picks_ranges()) && passes && selector.shown(row.times).is_some();
        let recorded_text_matches = || match (work, &recipe.kernel_pattern) {
            (WorkRow::Kernel(row), Some(pattern)) if !wants_context => {
                row.what.range_text.as_ref().is_some_and(|text| pattern.is_match(recipe.range_name(text)))
            }
            _ => false,
        };
        let (standing, shown) =
            gate.standing(&row, passes && (row.verdict.matches_kernel_pattern || recorded_text_matches()));
        let is_of_interest =
            standing != Standing::Refused && (standing != Standing::OutsideWindow || recipe.watches_window());
        if wants_context || (self.links_operations && is_of_interest) {
            let operation = LinkedWork {
                start: shown.start,
                duration: shown.duration(),
                agent: work.device(),
                activity,
                standing,
                flow: work.flow().filter(|_| recipe.needs.flows && standing == Standing::Written),
                is_of_known_graph: work.graph_node().is_some(),
                wants_context,
            };
            self.launches.push(correlation_id, &Some(operation))?;
        } else if standing == Standing::Written {
            self.launches.push(correlation_id, &None)?;
        }
        if wants_context {
            self.waiting.push(work, row.times)
        } else {
            self.writer.write(work, row, passes, None)
        }
    }

    fn graph_launch(&mut self, row: &Row<GraphLaunch>, record: &mut SpanRecord) -> Result<()> {
        let Rules { recipe, selector, inventory, names, .. } = self.rules;
        let gate = &mut self.writer.gate;
        let Some(candidate) = gate.read(Subject::GraphLaunch, row)? else { return Ok(()) };
        let passes =
            gate.keeps_agents(&[row.what.agent]) && selector.covers(row.thread, candidate.times, false);
        let Some(shown) = gate.admit(&candidate, passes) else { return Ok(()) };
        record.begin(candidate.verdict.label, None, false);
        record.number(attribute::GRAPH_EXEC_ID, row.what.exec_id);
        record.number(attribute::KERNEL_DISPATCH_COUNT, row.what.kernel_count);
        if row.correlation_id != 0 {
            record.number(attribute::CORRELATION_ID, Some(row.correlation_id));
            self.launches.push(row.correlation_id, &None)?;
        }
        if recipe.needs.provenance {
            record.add(Detail::Provenance(Provenance::of_host(row)));
        }
        record.extras(row.extras.as_deref(), inventory, names)?;
        self.writer.tracks.span(
            TrackKey::host(Content::GraphLaunches, row.thread),
            candidate.times,
            shown,
            record,
        )
    }
}

impl GpuReceiver for GpuFiler<'_> {
    fn kernels(&mut self, rows: &[Row<Kernel>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.work(WorkRow::Kernel(row)))
    }

    fn copies(&mut self, rows: &[Row<MemoryCopy>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.work(WorkRow::Copy(row)))
    }

    fn hip_events(&mut self, rows: &[Row<HipEvent>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.work(WorkRow::HipEvent(row)))
    }

    fn allocations(&mut self, rows: &[Row<Allocation>]) -> Result<()> {
        rows.iter().try_for_each(|row| self.memory_operations.push(row))
    }

    fn graph_launches(&mut self, rows: &[Row<GraphLaunch>]) -> Result<()> {
        let mut record = SpanRecord::default();
        rows.iter().try_for_each(|row| self.graph_launch(row, &mut record))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.writer.finish()?;
        self.launches.finish()?;
        self.waiting.finish()?;
        self.memory_operations.finish()
    }
}
