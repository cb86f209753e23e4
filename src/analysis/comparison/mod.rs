//! Compares two runs by subtracting the time budget of one run's mean step from that of the other.

mod by_mpi_time;
mod explanation;
mod measured;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;

use self::explanation::explanation;
use self::measured::{Measured, paired, row};
use super::budget_parts::Part;
use super::notes::ONLY_LOGS;
use super::units::{first_of, time};
use crate::api::{BudgetRow, Comparison, ComparisonRow, Gate, NameRow, RangeRow, RunRow, Summary};
use crate::model::naming::{family_pattern, user_code_name};
use crate::support::error::ErrorKind;
use crate::support::sorting::ColdSort;
use crate::support::text::{counted, escaped, listed};

/// The steps of two runs are not the same steps if the kernels run this many times as often in one of them.
const OTHER_STEPS_FACTOR: f64 = 1.75;
/// A start-up happens once, so its scatter is not known. Only a change by this factor is reported.
const OTHER_START_UP_FACTOR: f64 = 1.25;
const MOST_RUNS_LISTED: usize = 8;

pub fn compare(base: &Summary, new: &Summary) -> Result<Comparison> {
    let mut comparison = subtract(base, new)
        .map_err(|error| ErrorKind::Input.error(format!("the runs cannot be compared: {error:#}")))?;
    comparison.rows[1..].cold_sort_by_key(|row| Reverse(row.change_ns().unsigned_abs()));
    comparison.text = explanation(&comparison.rows, &comparison.gate, base, new);
    comparison.text.extend(change_of_start_up(base, new));
    comparison.notes.extend(differences(base, new));
    comparison.notes.extend(
        base.notes.iter().filter(|note| *note != ONLY_LOGS).map(|note| format!("Of the base: {note}")),
    );
    Ok(comparison)
}

fn subtract(base: &Summary, new: &Summary) -> Result<Comparison> {
    check_is_one_run("the base", &base.runs)?;
    check_is_one_run("the inputs", &new.runs)?;
    // The steps of such jobs are guessed from call sites, which a new build moves.
    let has_only_logs =
        |summary: &Summary| summary.gpus.is_empty() && summary.kernels.is_empty() && !summary.mpi.is_empty();
    if has_only_logs(base) && has_only_logs(new) {
        return Ok(by_mpi_time::compare(base, new));
    }
    ensure!(
        !has_only_logs(new),
        "the new run has only logs of MPI's calls\nThe base must have only logs too, and be saved with all tables."
    );
    ensure!(!has_only_logs(base), "the base has only logs of MPI's calls, and the new run has work on a GPU");
    let (new_step, new_phases) = new.budget.split_first().context("the new run has no work on a GPU")?;
    if base.summary_version == 1 {
        return by_ranges(base, new, new_step);
    }
    let (base_step, base_phases) = base
        .budget
        .split_first()
        .context("the base has no budget\nIt must have work on a GPU, and be saved with all tables.")?;
    let which = if base_step.has_steps() { "the base" } else { "the new run" };
    ensure!(base_step.has_steps() == new_step.has_steps(), "only {which} has steps");

    if new_step.has_steps() && (base_step.step_name.is_none() || new_step.step_name.is_none()) {
        check_steps_are_alike(base, new)?;
    }

    let total = |row: &BudgetRow| Measured::new(row.total_ns, row.total_error_ns);
    let median = |row: &BudgetRow| Measured::new(row.median_ns.unwrap_or(0), row.median_error_ns);
    // The mean of a trend depends on where the run stops, so it only counts as known between runs of one length.
    let is_along_trend =
        base_step.steps == new_step.steps && base_step.trend_error_ns.or(new_step.trend_error_ns).is_some();
    let [base_total, new_total] = [base_step, new_step].map(|step| {
        Measured::new(step.total_ns, step.trend_error_ns.filter(|_| is_along_trend).or(step.total_error_ns))
    });
    let mut step =
        row("step", if new_step.has_steps() { "step" } else { "run" }.into(), base_total, new_total);
    let gate = Gate {
        mean: base_total.change_to(new_total),
        median: median(base_step).change_to(median(new_step)),
        unjudged_percent: unjudged_percent(step.base_ns, new_step),
    };
    // A pause now and then makes the mean uncertain, but the medians can still show that it has moved.
    if gate.median.is_significant() == Some(true) && gate.median.percent * gate.mean.percent > 0.0 {
        step.is_significant = Some(true);
    }
    let mut rows = vec![step];
    let names = [base_step, new_step].map(|step| step.step_name.as_deref().map(family_pattern));
    for part in Part::ALL {
        let [base, new] = [base_step, new_step]
            .map(|step| Measured::new(step.parts()[part as usize], step.part_errors()[part as usize]));
        rows.extend((base.time + new.time > 0.0).then(|| row("part", part.name().into(), base, new)));
    }
    if !base_phases.is_empty() && !new_phases.is_empty() {
        let phases = |rows: &[BudgetRow]| {
            Vec::from_iter(rows.iter().map(|row| (row.phase.clone().unwrap_or_default(), total(row))))
        };
        rows.extend(paired("phase", phases(base_phases), phases(new_phases), family_pattern));
    }
    if !base.kernels.is_empty() && !new.kernels.is_empty() {
        let kernels = |summary: &Summary| {
            let in_steps = summary.kernels.iter().filter_map(|kernel| {
                Some((kernel_name(&kernel.name), Measured::new(kernel.step_ns?, kernel.step_error_ns)))
            });
            Vec::from_iter(in_steps)
        };
        let kernels = paired("kernel", kernels(base), kernels(new), str::to_owned);
        let is_shared = |row: &ComparisonRow| row.base_ns > 0 && row.new_ns > 0;
        ensure!(
            kernels.is_empty()
                || kernels.iter().any(is_shared)
                || (names[0].is_some() && names[0] == names[1]),
            "they have neither a kernel nor the name of their steps in common"
        );
        rows.extend(kernels);
    }
    if is_along_trend {
        // The errors of the other rows include the trend, so a change within those errors may be real.
        rows[1..]
            .iter_mut()
            .for_each(|row| row.is_significant = row.is_significant.filter(|is_significant| *is_significant));
    }
    let note = (names[0] != names[1]).then(|| {
        "The steps of the two runs were found in different ways, so check that they are the same.".into()
    });
    Ok(Comparison { rows, text: String::new(), notes: note.into_iter().collect(), gate })
}

fn check_is_one_run(which: &str, runs: &[RunRow]) -> Result<()> {
    let line = |run: &RunRow| format!("run {}: {}\n", run.run, escaped(&first_of(&run.files)));
    ensure!(
        runs.len() < 2,
        "there are several runs in {which}\n{}Name the files of one run; `--summary runs --summary-format csv` lists them all.",
        String::from_iter(runs.iter().take(MOST_RUNS_LISTED).map(line))
    );
    Ok(())
}

fn unjudged_percent(base_step_ns: u64, new_step: &BudgetRow) -> f64 {
    100.0 * new_step.unjudged_ns.unwrap_or(0) as f64 / base_step_ns.max(1) as f64
}

/// Returns a sentence if the start-up changed by more than the length of a step.
fn change_of_start_up(base: &Summary, new: &Summary) -> Option<String> {
    let (base, new) = (base.budget.first()?, new.budget.first()?);
    let (before, after) = (base.start_up_ns? as f64, new.start_up_ns? as f64);
    let has_changed = before.max(after) > OTHER_START_UP_FACTOR * before.min(after)
        && (after - before).abs() > base.total_ns.max(new.total_ns) as f64;
    has_changed.then(|| format!(" Start-up and warm-up take {} against {}.", time(after), time(before)))
}

/// Where steps are inferred from the kernels, one run's step may span several steps of the other run.
fn check_steps_are_alike(base: &Summary, new: &Summary) -> Result<()> {
    let calls =
        |kernel: &NameRow| Some(kernel.step_ns? as f64 / kernel.mean_ns).filter(|calls| calls.is_normal());
    let in_base: HashMap<_, _> =
        base.kernels.iter().filter_map(|kernel| Some((kernel_name(&kernel.name), calls(kernel)?))).collect();
    let ratio =
        |kernel: &NameRow| Some((kernel.step_ns?, calls(kernel)? / in_base.get(&kernel_name(&kernel.name))?));
    let ratios = Vec::from_iter(new.kernels.iter().filter_map(ratio));
    let time_where = |holds: fn(f64) -> bool| -> u64 {
        ratios.iter().filter(|(_, ratio)| holds(*ratio)).map(|(time, _)| time).sum()
    };
    let more = time_where(|ratio| ratio > OTHER_STEPS_FACTOR);
    let fewer = time_where(|ratio| ratio < 1.0 / OTHER_STEPS_FACTOR);
    ensure!(
        more.max(fewer) as f64 <= 0.9 * time_where(|_| true) as f64,
        "steps were found in the kernels, and nearly all kernels run {} often in a step of the new run, so the steps \
         may not be the same\nMark each step with a range.",
        if more > fewer { "far more" } else { "far less" }
    );
    Ok(())
}

/// The name of an offloaded loop has the id of its file, which a new build changes.
fn kernel_name(full: &str) -> String {
    user_code_name(full).unwrap_or_else(|| full.into())
}

/// A summary of version 1 has no budget, but it has the median of the steps' ranges, and totals.
fn by_ranges(base: &Summary, new: &Summary, new_step: &BudgetRow) -> Result<Comparison> {
    let family = new_step.step_name.as_deref().map(family_pattern);
    let steps_in = |summary: &Summary| {
        summary.ranges.iter().position(|range| Some(family_pattern(&range.name)) == family)
    };
    let (base_at, new_at) = steps_in(base).zip(steps_in(new)).context(
        "a summary of version 1 is compared by the ranges of its steps, and the two runs have none in common\n\
         Pass the base's capture in its place.",
    )?;
    let (base_steps, new_steps) = (&base.ranges[base_at], &new.ranges[new_at]);
    let median = |range: &RangeRow, error| Measured::new(range.median_ns, error);
    let error = new_step.median_error_ns.or(new_step.total_error_ns);
    let (base_median, new_median) = (median(base_steps, None), median(new_steps, error));
    let change = base_median.change_to(new_median);
    let gate = Gate {
        mean: change,
        median: change,
        unjudged_percent: unjudged_percent(base_steps.median_ns, new_step),
    };
    let mut rows = vec![row("step", "step".into(), base_median, new_median)];
    let kernels = |summary: &Summary, steps: &RangeRow| {
        let per_step =
            |kernel: &NameRow| Measured::without_error(kernel.total_ns as f64 / steps.count as f64);
        Vec::from_iter(summary.kernels.iter().map(|kernel| (kernel_name(&kernel.name), per_step(kernel))))
    };
    if !base.kernels.is_empty() {
        rows.extend(paired("kernel", kernels(base, base_steps), kernels(new, new_steps), str::to_owned));
    }
    let note = "The base is a summary of version 1, which has no budget. So the step is the median of its ranges, and a \
                kernel's time is its total over the number of steps, with the start-up.";
    Ok(Comparison { rows, text: String::new(), notes: vec![note.into()], gate })
}

/// Returns a note for each difference between the runs' ranks or GPUs.
fn differences(base: &Summary, new: &Summary) -> Vec<String> {
    let processes = |summary: &Summary| {
        BTreeSet::from_iter(summary.gpus.iter().map(|gpu| (gpu.host.clone(), gpu.pid))).len() as u64
    };
    let hosts =
        |summary: &Summary| BTreeSet::from_iter(summary.gpus.iter().map(|gpu| &gpu.host)).len() as u64;
    let size = |summary: &Summary| {
        let gpus = counted(summary.gpus.len() as u64, "GPU", "GPUs");
        format!(
            "{} with {gpus} on {}",
            counted(processes(summary), "rank", "ranks"),
            counted(hosts(summary), "host", "hosts")
        )
    };
    let models = |summary: &Summary| {
        listed(BTreeSet::from_iter(summary.gpus.iter().filter_map(|gpu| gpu.gpu_model.as_deref())))
    };
    let mut notes = Vec::new();
    if !base.gpus.is_empty() && size(base) != size(new) {
        notes.push(format!("The base has {}, and the new run {}.", size(base), size(new)));
    }
    if base.gpus.iter().any(|gpu| gpu.gpu_model.is_some()) && models(base) != models(new) {
        notes.push(format!(
            "The GPUs of the base are {}, and those of the new run {}.",
            models(base),
            models(new)
        ));
    }
    notes
}
