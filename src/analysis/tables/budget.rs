//! The tables that divide time into parts: by phase, by step and by GPU.

use anyhow::Result;

use super::sheet::{Cell, Heading, Sheet};
use crate::analysis::analysed_process::{AnalysedProcess, family_name};
use crate::analysis::budget_parts::{MeanParts, Part, Parts};
use crate::analysis::job_budget::Entry;
use crate::analysis::overview::Overview;
use crate::analysis::per_process::GpuProfile;
use crate::api::OUTSIDE_PHASES;

const PART_HEADINGS: [Heading; 7] = [
    Heading::both("total_ns", "total"),
    Heading::both("compute_ns", "compute"),
    Heading::both("transfer_ns", "transfer"),
    Heading::both("wait_ns", "wait"),
    Heading::both("unsplit_ns", "unsplit"),
    Heading::both("copy_ns", "copy"),
    Heading::both("idle_ns", "idle"),
];
const PART_ERRORS: [&str; 6] = [
    "compute_error_ns",
    "transfer_error_ns",
    "wait_error_ns",
    "unsplit_error_ns",
    "copy_error_ns",
    "idle_error_ns",
];
const GPU_HEADINGS: [Heading; 4] = [
    Heading::both("rank", "rank"),
    Heading::both("host", "host"),
    Heading::for_programs("pid"),
    Heading::both("gpu", "GPU"),
];

fn part_cells(parts: Parts) -> impl Iterator<Item = Cell> {
    [parts.total()].into_iter().chain(parts.0).map(|time| Cell::Nanoseconds(time.into()))
}

fn gpu_cells(process: &AnalysedProcess, gpu: &GpuProfile) -> Vec<Cell> {
    vec![
        Cell::process(process),
        Cell::Text(process.host.clone()),
        Cell::Id(process.pid.into()),
        Cell::Id(gpu.number.into()),
    ]
}

impl Overview {
    /// The name of each phase of the budget with its time, the longest first. Empty if there are none.
    pub fn phases(&self) -> Result<Vec<(String, Entry)>> {
        let phases = self.budget().map(|budget| budget.phases(&self.processes)).unwrap_or_default();
        if phases.iter().all(|(id, _)| id.is_none()) {
            return Ok(Vec::new());
        }
        let name = |id| anyhow::Ok(family_name(&self.processes, &self.totals.name(id)?));
        phases
            .into_iter()
            .map(|(id, entry)| Ok((id.map_or(Ok(OUTSIDE_PHASES.into()), name)?, entry)))
            .collect()
    }

    pub(super) fn budget_table(&self) -> Result<Sheet<'_>> {
        let mut columns = vec![Heading::for_programs("phase"), Heading::for_people("name")];
        columns.extend(PART_HEADINGS);
        columns.extend(
            ["total_error_ns", "steps", "step_name", "median_ns", "median_error_ns", "trend_error_ns"]
                .map(Heading::for_programs),
        );
        columns.extend(PART_ERRORS.map(Heading::for_programs));
        columns.extend(["start_up_ns", "unjudged_ns"].map(Heading::for_programs));
        let mut rows = Vec::new();
        if let Some(budget) = self.budget() {
            let title = if budget.steps.is_some() { "(whole step)" } else { "(whole run)" };
            let mut whole = vec![Cell::Missing, Cell::Text(title.into())];
            whole.extend(part_cells(budget.step.rounded()));
            let family = budget.steps.as_ref().and_then(|table| table.family.as_ref());
            let (median, median_error) = budget.median_step();
            whole.extend([
                Cell::statistic(budget.error_of(MeanParts::total)),
                Cell::Count(budget.counted_steps()),
                Cell::text(family.map(|family| family.name.to_string())),
                Cell::statistic(Some(median)),
                Cell::statistic(median_error),
                Cell::statistic(budget.error_around_trend()),
            ]);
            whole.extend(Part::ALL.map(|part| Cell::statistic(budget.error_of(|parts| parts[part]))));
            whole.extend([budget.start_up(&self.processes), budget.unjudged].map(Some).map(Cell::statistic));
            rows.push(whole);
            for (name, entry) in self.phases()? {
                let mut row = vec![Cell::Text(name); 2];
                row.extend(part_cells(entry.parts.rounded()));
                row.push(Cell::statistic(budget.error_of_entry(&entry)));
                row.resize(columns.len(), Cell::Missing);
                rows.push(row);
            }
        }
        Ok(Sheet::of_items("budget", columns, rows, |row| Ok(row.clone())))
    }

    pub(super) fn steps_table(&self) -> Sheet<'_> {
        let mut columns = Vec::from(GPU_HEADINGS);
        columns.extend([
            Heading::for_programs("step"),
            Heading::both("name", "name"),
            Heading::both("is_steady", "steady"),
            Heading::for_programs("start_ns"),
        ]);
        columns.extend(PART_HEADINGS);
        let budget = self.budget().and_then(|budget| Some((budget, budget.steps.as_ref()?)));
        let len = budget
            .iter()
            .flat_map(|(budget, _)| budget.profiles(&self.processes))
            .map(|gpu| gpu.steps.count)
            .sum();
        Sheet::new("steps", columns, len, move |visit| {
            let Some((budget, table)) = budget else { return Ok(()) };
            budget.gpus.iter().enumerate().try_for_each(|(row, index)| {
                let gpu = index.of(&self.processes);
                let mut cells = gpu_cells(&self.processes[index.process], gpu);
                gpu.steps.for_each(|step| {
                    let number = table.number(row, &step);
                    cells.truncate(GPU_HEADINGS.len());
                    cells.extend([
                        Cell::Id(number.into()),
                        Cell::Text(table.name(number, number)),
                        Cell::Flag(step.is_steady),
                        Cell::Id(step.times.start.into()),
                    ]);
                    cells.extend(part_cells(step.parts));
                    visit(&cells)
                })
            })
        })
    }

    pub(super) fn gpus_table(&self) -> Sheet<'_> {
        let mut columns = Vec::from(GPU_HEADINGS);
        columns.extend([Heading::for_programs("gpu_name"), Heading::both("span_ns", "span")]);
        let keys = [
            "compute_ns",
            "exposed_comm_ns",
            "exposed_copy_ns",
            "idle_ns",
            "transfer_ns",
            "wait_ns",
            "unsplit_ns",
            "gpu_model",
        ];
        columns.extend(keys.map(Heading::for_programs));
        columns.extend(Part::ALL.map(|part| Heading::for_people(part.name())));
        columns.push(Heading::both("run", "run").shown_if(self.runs.len() > 1));
        Sheet::of_items("gpus", columns, self.gpus().collect(), |(process, gpu)| {
            let parts = gpu.whole;
            let mut cells = gpu_cells(process, gpu);
            cells.push(Cell::Text(gpu.name.clone()));
            let sums = [parts.total(), parts[Part::Compute], parts.communication()];
            let others =
                [Part::Copy, Part::Idle, Part::Transfer, Part::Wait, Part::Unsplit].map(|part| parts[part]);
            cells.extend(sums.into_iter().chain(others).map(|time| Cell::Nanoseconds(time.into())));
            cells.push(Cell::text(Some(&gpu.device.model).filter(|model| !model.is_empty())));
            cells.extend(parts.0.map(|time| Cell::percent(time, parts.total())));
            cells.push(Cell::Count(process.run as u64 + 1));
            Ok(cells)
        })
    }
}
