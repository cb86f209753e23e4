//! The tables of the time budget, which divide time into compute, communication, copies and idle time: for each phase
//! of a step, each step and each GPU. Communication is "unsplit" where waiting cannot be told from transfer.

use anyhow::Result;

use crate::analysis::analysed_process::{AnalysedProcess, family_name};
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::job_budget::MeanTime;
use crate::analysis::overview::Overview;
use crate::analysis::per_process::GpuProfile;
use crate::analysis::units::rounded;
use crate::api::{BudgetRow, Condition, Fills, GpuRow, OUTSIDE_PHASES, StepRow, SummaryTable, Table};

impl Overview {
    /// Returns the name and the mean time of each phase (an outermost range within the step), the longest first. The
    /// list is empty if the steps have no phases.
    pub fn phases(&self) -> Result<Vec<(String, MeanTime)>> {
        let phases = self.budget().map(|budget| budget.phases(&self.processes)).unwrap_or_default();
        if phases.iter().all(|(id, _)| id.is_none()) {
            return Ok(Vec::new());
        }
        let name = |id| anyhow::Ok(family_name(&self.processes, &self.totals.name(id)?));
        phases.into_iter().map(|(id, time)| Ok((id.map_or(Ok(OUTSIDE_PHASES.into()), name)?, time))).collect()
    }
}

impl Fills<BudgetRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, BudgetRow>> {
        let mut rows = Vec::new();
        if let Some(budget) = self.budget() {
            let step_ranges = budget.steps.as_ref().and_then(|table| table.family.as_ref());
            let (median, median_error) = budget.median_step();
            let error_of = |part: Part| budget.error_of(|parts| parts[part]).map(rounded);
            rows.push(BudgetRow {
                steps: Some(budget.counted_steps()),
                step_name: step_ranges.map(|ranges| ranges.name.to_string()),
                median_ns: Some(rounded(median)),
                median_error_ns: median_error.map(rounded),
                trend_error_ns: budget.error_around_trend().map(rounded),
                compute_error_ns: error_of(Part::Compute),
                transfer_error_ns: error_of(Part::Transfer),
                wait_error_ns: error_of(Part::Wait),
                unsplit_error_ns: error_of(Part::Unsplit),
                copy_error_ns: error_of(Part::Copy),
                idle_error_ns: error_of(Part::Idle),
                start_up_ns: Some(rounded(budget.start_up(&self.processes))),
                unjudged_ns: Some(rounded(budget.unjudged)),
                ..budget_row(None, budget.step, budget.error_of(MeanParts::total))
            });
            for (name, time) in self.phases()? {
                rows.push(budget_row(Some(name), time.parts, budget.error_of_mean_time(&time)));
            }
        }
        Ok(Table::of_items(rows, |row| Ok(row.clone())))
    }
}

fn budget_row(phase: Option<String>, parts: MeanParts, error: Option<f64>) -> BudgetRow {
    let parts = parts.rounded();
    BudgetRow {
        phase,
        total_ns: parts.total(),
        compute_ns: parts[Part::Compute],
        transfer_ns: parts[Part::Transfer],
        wait_ns: parts[Part::Wait],
        unsplit_ns: parts[Part::Unsplit],
        copy_ns: parts[Part::Copy],
        idle_ns: parts[Part::Idle],
        total_error_ns: error.map(rounded),
        ..BudgetRow::default()
    }
}

impl Fills<StepRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, StepRow>> {
        let Some((budget, table)) = self.budget().and_then(|budget| Some((budget, budget.steps.as_ref()?)))
        else {
            return Ok(Table::new(0, |_| Ok(())));
        };
        let len = budget.profiles(&self.processes).map(|gpu| gpu.steps.count).sum();
        Ok(Table::new(len, move |visit| {
            budget.gpus.iter().enumerate().try_for_each(|(position, index)| {
                let (process, gpu) = (&self.processes[index.process], index.of(&self.processes));
                gpu.steps.for_each(|step| {
                    let number = table.number(position, &step);
                    visit(StepRow {
                        rank: process.rank,
                        host: process.host.clone(),
                        pid: process.pid,
                        gpu: gpu.number,
                        step: number,
                        name: table.name(number, number),
                        is_steady: step.is_steady,
                        start_ns: step.times.start,
                        total_ns: step.parts.total(),
                        compute_ns: step.parts[Part::Compute],
                        transfer_ns: step.parts[Part::Transfer],
                        wait_ns: step.parts[Part::Wait],
                        unsplit_ns: step.parts[Part::Unsplit],
                        copy_ns: step.parts[Part::Copy],
                        idle_ns: step.parts[Part::Idle],
                    })
                })
            })
        }))
    }
}

impl Fills<GpuRow> for Overview {
    fn fill(&self, _: SummaryTable) -> Result<Table<'_, GpuRow>> {
        let table = Table::of_items(self.gpus().collect(), |(process, gpu)| Ok(gpu_row(process, gpu)));
        Ok(table.with(Condition::SeveralRuns, self.runs.len() > 1))
    }
}

fn gpu_row(process: &AnalysedProcess, gpu: &GpuProfile) -> GpuRow {
    GpuRow {
        rank: process.rank,
        host: process.host.clone(),
        pid: process.pid,
        gpu: gpu.number,
        gpu_name: gpu.name.clone(),
        span_ns: gpu.whole.total(),
        compute_ns: gpu.whole[Part::Compute],
        exposed_comm_ns: gpu.whole.communication(),
        exposed_copy_ns: gpu.whole[Part::Copy],
        idle_ns: gpu.whole[Part::Idle],
        transfer_ns: gpu.whole[Part::Transfer],
        wait_ns: gpu.whole[Part::Wait],
        unsplit_ns: gpu.whole[Part::Unsplit],
        gpu_model: gpu.device.as_ref().map(|device| device.model.clone()).filter(|model| !model.is_empty()),
        run: Some(process.run as u64 + 1),
    }
}
