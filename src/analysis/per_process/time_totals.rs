//! Adds up a GPU's time by part of the time budget (compute, wait, idle and so on), by step and by cause.

use std::sync::Arc;

use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::cause::{Cause, CauseId, CauseTotal, Site};
use super::name_totals::TotalId;
use super::replay_records::ReplayWriter;
use super::slots::Slot;
use super::steps::{Step, StepRecord, StepRecords, StepRecordsWriter};
use crate::analysis::budget_parts::{Part, Parts};
use crate::analysis::grid::Grid;
use crate::model::Interval;
use crate::support::id::Id;
use crate::support::spill::{KeptRecords, Store};

/// Once a GPU has this many causes, further ones are told apart only by their part of the budget and their phase.
const MOST_CAUSES: usize = 1 << 15;

/// The sums of one cause over the steady steps.
#[derive(Default)]
struct Tally {
    in_step: u64,
    steps: u64,
    time: u64,
    squares: f64,
    /// Each step's time, times the number of steady steps before it.
    weighted: f64,
    count: u64,
    starts: u128,
}

pub struct TimeTotals<'a> {
    /// The steps that are not over yet.
    steps: &'a [Step],
    periods: &'a [Interval],
    span: Interval,
    grid: Grid,
    in_step: Parts,
    touched: Vec<CauseId>,
    records: StepRecordsWriter,
    replay: ReplayWriter<'a>,
    /// The steady step that the latest time was in, and whether the GPU had nothing to compute or copy then.
    latest_step: Option<u64>,
    is_exposed: bool,
    sums: Sums,
}

#[derive(Default)]
pub struct Sums {
    /// The time of each part within the selected stretch of the GPU's span.
    pub whole: Parts,
    pub by_bucket: Vec<Parts>,
    /// The time before the first steady step.
    pub start_up: Parts,
    pub steady: Parts,
    pub steady_steps: u64,
    causes: IndexMap<Cause<Slot>, Tally, RandomState>,
}

/// All that was added up for a GPU.
pub struct Totalled {
    pub steps: StepRecords,
    pub replay: KeptRecords,
    pub has_dependencies: bool,
    pub sums: Sums,
}

impl<'a> TimeTotals<'a> {
    /// Only time within `periods` counts. The first step may begin before the `span` of the GPU's work.
    pub fn new(
        steps: &'a [Step],
        periods: &'a [Interval],
        span: Interval,
        grid: Grid,
        replay: ReplayWriter<'a>,
        store: &Arc<Store>,
    ) -> Self {
        let sums = Sums { by_bucket: vec![Parts::default(); grid.buckets], ..Sums::default() };
        Self {
            steps,
            periods,
            span,
            grid,
            in_step: Parts::default(),
            touched: Vec::new(),
            records: StepRecordsWriter::new(store),
            replay,
            latest_step: None,
            is_exposed: true,
            sums,
        }
    }

    #[inline]
    pub fn open(&mut self, mut cause: Cause<Slot>) -> CauseId {
        let causes = &mut self.sums.causes;
        if causes.len() >= MOST_CAUSES && !causes.contains_key(&cause) {
            cause.site = Site::of_work(cause.site.part, None);
        }
        let entry = causes.entry(cause);
        let id = CauseId::from_index(entry.index());
        entry.or_default();
        id
    }

    /// Counts a kernel that starts now. All time before it must have been charged.
    #[inline]
    pub fn count(&mut self, id: CauseId, start: u64) -> Result<()> {
        self.close_steps_until(start)?;
        if self.steps.first().is_some_and(|step| step.is_steady && step.times.start <= start) {
            let tally = &mut self.sums.causes[id.index()];
            tally.count += 1;
            tally.starts += u128::from(start);
        }
        Ok(())
    }

    /// Times must come in order.
    #[inline]
    pub fn charge(&mut self, mut times: Interval, part: Part, id: CauseId) -> Result<()> {
        while let Some(due) = self.replay.next_event_time().filter(|due| *due <= times.end) {
            if due > times.start {
                self.charge_between_events(Interval { start: times.start, end: due }, part, id)?;
                times.start = due;
            }
            self.replay.write_event(self.latest_step, self.is_exposed)?;
        }
        if times.duration() > 0 { self.charge_between_events(times, part, id) } else { Ok(()) }
    }

    #[inline]
    fn charge_between_events(&mut self, mut times: Interval, part: Part, id: CauseId) -> Result<()> {
        (self.latest_step, self.is_exposed) = (None, !matches!(part, Part::Compute | Part::Copy));
        while let Some((period, later)) = self.periods.split_first()
            && period.start < times.end
        {
            if period.end > times.start {
                self.charge_selected(times.clipped_to(*period), part, id)?;
            }
            if period.end > times.end {
                break;
            }
            times.start = times.start.max(period.end);
            self.periods = later;
        }
        Ok(())
    }

    #[inline]
    fn charge_selected(&mut self, mut times: Interval, part: Part, id: CauseId) -> Result<()> {
        if times.end > self.span.start {
            let in_span = times.clipped_to(self.span);
            self.sums.whole[part] += in_span.duration();
            for index in self.grid.indexes(in_span) {
                self.sums.by_bucket[index][part] += self.grid.bucket(index).overlap(in_span);
            }
        }
        while times.duration() > 0 {
            self.close_steps_until(times.start)?;
            self.latest_step = None;
            let Some(step) = self.steps.first() else { break };
            let has_begun = step.times.start <= times.start;
            let end = times.end.min(if has_begun { step.times.end } else { step.times.start });
            let time = end - times.start;
            times.start = end;
            if has_begun {
                self.in_step[part] += time;
            }
            if has_begun && step.is_steady {
                let tally = &mut self.sums.causes[id.index()];
                if tally.in_step == 0 {
                    self.touched.push(id);
                }
                tally.in_step += time;
                self.replay.add(id, part, time);
                self.latest_step = Some(step.number);
            } else if self.sums.steady_steps == 0 {
                self.sums.start_up[part] += time;
            }
        }
        Ok(())
    }

    #[inline]
    fn close_steps_until(&mut self, time: u64) -> Result<()> {
        while let Some((&Step { number, times, is_steady, is_within_range, .. }, later)) =
            self.steps.split_first()
            && times.end <= time
        {
            self.steps = later;
            let parts = std::mem::take(&mut self.in_step);
            self.records.push(&StepRecord { number, times, is_steady, is_within_range, parts })?;
            self.replay.end_step(number)?;
            for id in self.touched.drain(..) {
                let tally = &mut self.sums.causes[id.index()];
                let time = std::mem::take(&mut tally.in_step);
                tally.steps += 1;
                tally.time += time;
                tally.squares += (time as f64).powi(2);
                tally.weighted += time as f64 * self.sums.steady_steps as f64;
            }
            if is_steady {
                self.sums.steady += parts;
                self.sums.steady_steps += 1;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Totalled> {
        self.close_steps_until(u64::MAX)?;
        let (replay, has_dependencies) = self.replay.finish()?;
        Ok(Totalled { steps: self.records.finish()?, replay, has_dependencies, sums: self.sums })
    }
}

impl Sums {
    /// Returns the causes in the order in which they first occurred.
    pub fn causes(&self, name: impl Fn(Slot) -> TotalId) -> Vec<CauseTotal> {
        let steps = self.steady_steps as f64;
        let total = |(index, (cause, tally)): (usize, (&Cause<Slot>, &Tally))| {
            let mean = tally.time as f64 / steps;
            let covariance = tally.weighted / steps - mean * (steps - 1.0) / 2.0;
            CauseTotal {
                id: CauseId::from_index(index),
                cause: cause.renamed(&name),
                steps: tally.steps,
                mean,
                variance: (tally.squares / steps - mean * mean).max(0.0),
                // The variance of the numbers from 0 to n - 1 is (n - 1)(n + 1) / 12.
                growth: 12.0 * covariance / (steps + 1.0),
                count: tally.count,
                mean_start: (tally.starts / u128::from(tally.count.max(1))) as u64,
            }
        };
        self.causes.iter().enumerate().filter(|(_, (_, tally))| tally.time > 0).map(total).collect()
    }
}
