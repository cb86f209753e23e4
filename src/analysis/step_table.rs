//! The steps of several GPUs, side by side.

use std::collections::BTreeSet;

use anyhow::Result;

use super::analysed_process::{AnalysedProcess, GpuIndex};
use super::budget_parts::{MeanParts, Parts};
use super::per_process::{GpuProfile, StepFamily, StepRecord, StepSource};
use crate::model::Interval;

/// One step, or in a long run several in a row.
#[derive(Clone, Copy)]
pub struct StepColumn {
    pub first: u64,
    pub last: u64,
    /// See [`StepRecord::is_within_range`].
    pub is_within_ranges: bool,
}

/// A GPU's steps of one column.
#[derive(Clone, Copy)]
pub struct StepCell {
    count: u64,
    sums: Parts,
    pub is_steady: bool,
    pub times: Interval,
}

impl StepCell {
    pub fn mean(&self) -> MeanParts {
        self.sums.over(self.count)
    }
}

pub struct StepTable {
    /// `None` if the steps were found in the repetition of the kernels and calls.
    pub family: Option<StepFamily>,
    pub columns: Vec<StepColumn>,
    /// The cells are indexed by GPU and then by column.
    pub cells: Vec<Vec<Option<StepCell>>>,
    /// The longest steady step of any GPU, with the number that it has in the job.
    pub slowest: Option<StepRecord>,
    /// The offset that is added to the numbers of each GPU's steps.
    shifts: Vec<i64>,
}

impl StepTable {
    /// The GPUs must all have the same kind of steps.
    pub fn of(gpus: &[GpuIndex], processes: &[AnalysedProcess], most_columns: usize) -> Result<Self> {
        let mut families = gpus
            .iter()
            .filter(|gpu| gpu.of(processes).step_source == StepSource::Ranges)
            .filter_map(|gpu| processes[gpu.process].profile.step_family.as_ref());
        let family = families.next().cloned().map(|first| families.fold(first, merged));
        let gpus = Vec::from_iter(gpus.iter().map(|gpu| gpu.of(processes)));
        let is_numbered = family.as_ref().is_some_and(|family| family.counter.is_some());
        let shifts = if is_numbered { vec![0; gpus.len()] } else { shifts(&gpus)? };
        let mut table = Self { family, columns: Vec::new(), cells: Vec::new(), slowest: None, shifts };

        // Steps whose numbers are equal but for this many low bits share a column.
        let mut low_bits = 0;
        let mut keys = BTreeSet::new();
        for (row, gpu) in gpus.iter().enumerate() {
            gpu.steps.for_each(|step| {
                keys.insert(table.number(row, &step) >> low_bits);
                while keys.len() > most_columns {
                    keys = keys.iter().map(|key| key >> 1).collect();
                    low_bits += 1;
                }
                Ok(())
            })?;
        }
        let keys = Vec::from_iter(keys);
        table.columns = vec![StepColumn { first: u64::MAX, last: 0, is_within_ranges: true }; keys.len()];
        for (row, gpu) in gpus.iter().enumerate() {
            table.cells.push(vec![None; keys.len()]);
            gpu.steps.for_each(|step| {
                let number = table.number(row, &step);
                table.add(row, keys.partition_point(|key| *key < number >> low_bits), number, &step);
                Ok(())
            })?;
        }
        Ok(table)
    }

    fn add(&mut self, row: usize, column: usize, number: u64, step: &StepRecord) {
        let StepColumn { first, last, is_within_ranges } = self.columns[column];
        self.columns[column] = StepColumn {
            first: first.min(number),
            last: last.max(number),
            is_within_ranges: is_within_ranges && step.is_within_range,
        };
        let empty = StepCell { count: 0, sums: Parts::default(), is_steady: true, times: step.times };
        let cell = self.cells[row][column].get_or_insert(empty);
        cell.count += 1;
        cell.sums += step.parts;
        cell.is_steady &= step.is_steady;
        cell.times = cell.times.hull(step.times);
        if step.is_steady && self.slowest.is_none_or(|slowest| step.parts.total() > slowest.parts.total()) {
            self.slowest = Some(StepRecord { number, ..*step });
        }
    }

    /// The number that a step of the GPU in this row has in the job.
    pub fn number(&self, row: usize, step: &StepRecord) -> u64 {
        step.number.saturating_add_signed(self.shifts[row])
    }

    /// The column of a step, by the number that it has on the GPU in this row.
    pub fn column_of(&self, row: usize, step: u64) -> usize {
        let number = step.saturating_add_signed(self.shifts[row]);
        self.columns.partition_point(|column| column.last < number).min(self.columns.len() - 1)
    }

    /// Like `step 7`, `step {7..9}` or `decode#7`.
    pub fn name(&self, first: u64, last: u64) -> String {
        let numbers = if first == last { first.to_string() } else { format!("{{{first}..{last}}}") };
        match &self.family {
            Some(StepFamily { name, counter: Some(counter), .. }) => name.between(*counter, first, last),
            Some(family) => format!("{}#{numbers}", family.name),
            None => format!("step {numbers}"),
        }
    }

    /// Whether `--range` takes what [`Self::name`] gives, and finds the same steps on every rank.
    pub fn is_nameable(&self) -> bool {
        self.family.as_ref().is_some_and(|family| family.is_nameable)
            && self.shifts.iter().all(|shift| *shift == 0)
    }
}

fn merged(mut family: StepFamily, other: &StepFamily) -> StepFamily {
    family.name.merge(&other.name);
    family.is_nameable &= other.is_nameable && family.counter == other.counter;
    family
}

/// Steps without recorded numbers are numbered like those of the GPU with most steps, since a recording may begin late.
fn shifts(gpus: &[&GpuProfile]) -> Result<Vec<i64>> {
    let Some(reference) = gpus.iter().max_by_key(|gpu| gpu.all_steps) else { return Ok(Vec::new()) };
    let mut reference_ends = Vec::new();
    if gpus.iter().any(|gpu| gpu.all_steps != reference.all_steps) {
        reference.steps.for_each(|step| {
            reference_ends.push((step.times.end, step.number));
            Ok(())
        })?;
    }
    let shift = |gpu: &&GpuProfile| {
        let mut middle = None;
        let mut left = gpu.steps.count / 2;
        if gpu.all_steps != reference.all_steps {
            gpu.steps.for_each(|step| {
                middle = middle.or((left == 0).then_some(step));
                left = left.saturating_sub(1);
                Ok(())
            })?;
        }
        let shift_of = |step: StepRecord| {
            let after = reference_ends.partition_point(|(end, _)| *end < step.times.end);
            let around = reference_ends.iter().skip(after.saturating_sub(1)).take(2);
            let (_, number) = around.min_by_key(|(end, _)| end.abs_diff(step.times.end))?;
            Some(*number as i64 - step.number as i64)
        };
        Ok(middle.and_then(shift_of).unwrap_or(0))
    };
    gpus.iter().map(shift).collect()
}
