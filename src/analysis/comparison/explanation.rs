//! Says in a sentence or two how the step time changed between two runs, and which straggler, kernel or part of the
//! time budget (compute, wait, idle and so on) explains that.

use crate::analysis::budget_parts::Part;
use crate::analysis::findings::FindingKind;
use crate::analysis::units::{quoted, time};
use crate::api::{ComparisonRow, Finding, Gate, IdSet, OUTSIDE_PHASES, Summary};
use crate::model::naming::{family_pattern, short_kernel_names};

/// A part or a kernel is named as the cause only if it makes up this share of the step's change.
const LEAST_SHARE_OF_CHANGE: f64 = 0.25;
/// More kernels than this would make the sentence hard to read.
const MOST_KERNELS_NAMED: usize = 3;

/// The first of `rows` is the whole step. The others follow with the largest change first.
pub fn explanation(rows: &[ComparisonRow], gate: &Gate, base: &Summary, new: &Summary) -> String {
    let step = &rows[0];
    let change = step.change_ns() as f64;
    let verdict = match step.is_significant {
        Some(true) if change > 0.0 => "so it got slower",
        Some(true) => "so it got faster",
        Some(false) => "which is within the scatter of the steps",
        None => "but without several steps it is not known whether that is chance",
    };
    let mut text = format!(
        "A {} takes {} against {} in the base: {} ({:+.1}%), {verdict}.",
        step.name,
        time(step.new_ns as f64),
        time(step.base_ns as f64),
        signed(change),
        100.0 * change / step.base_ns.max(1) as f64
    );
    if gate.mean.is_significant() == Some(false) && gate.median.is_significant() == Some(true) {
        text += &format!(" The median step, which is better known, changed by {:+.1}%.", gate.median.percent);
    }
    if step.is_significant == Some(false) {
        return text;
    }
    // In the mean over all GPUs, a straggler looks like the others' waiting, idling or transfers.
    let cause =
        changed_stragglers(change, base, new).or_else(|| changed_part_or_kernels(change, rows, base, new));
    cause.map_or(text.clone(), |cause| format!("{text} The change is {cause}."))
}

fn signed(change: f64) -> String {
    format!("{}{}", if change < 0.0 { '-' } else { '+' }, time(change.abs()))
}

/// Names the stragglers if their cost has changed by about as much as the step.
fn changed_stragglers(change: f64, base: &Summary, new: &Summary) -> Option<String> {
    // A summary that was saved in format version 1 has no costs in its findings.
    if base.summary_version == 1 {
        return None;
    }
    let cost = |summary| straggler_findings(summary).map(|finding| finding.cost_ns as f64).sum::<f64>();
    let growth = cost(new) - cost(base);
    let (slower, suffix) = if change > 0.0 { (new, "") } else { (base, " of the base") };
    let ranks: IdSet = straggler_findings(slower).flat_map(|finding| finding.ranks.iter().copied()).collect();
    let who = match straggler_findings(slower).map(|finding| finding.ranks.len()).sum() {
        0 => "a straggler".into(),
        1 => format!("rank {ranks}"),
        _ => format!("ranks {ranks}"),
    };
    (0.5..2.0)
        .contains(&(growth / change))
        .then(|| format!("the wait for {who}{suffix} ({}); --summary says why", signed(growth)))
}

fn straggler_findings(summary: &Summary) -> impl Iterator<Item = &Finding> {
    summary.findings.iter().filter(|finding| finding.kind == FindingKind::Straggler.name())
}

/// Names the part of the time budget that changed most, and the phase (a range within the step) that holds most of that
/// change. If the part is compute, it names the kernels that changed instead.
fn changed_part_or_kernels(
    change: f64,
    rows: &[ComparisonRow],
    base: &Summary,
    new: &Summary,
) -> Option<String> {
    let is_large = |row: &&ComparisonRow| {
        row.is_significant != Some(false)
            && row.change_ns().abs() as f64 >= LEAST_SHARE_OF_CHANGE * change.abs()
    };
    let large = |kind: &'static str| rows.iter().filter(move |row| row.kind == kind).filter(is_large);
    let part = large("part").find(|row| row.change_ns() as f64 * change > 0.0);
    let kernels = Vec::from_iter(large("kernel").take(MOST_KERNELS_NAMED));
    let Some(part) = part.filter(|part| part.name != Part::Compute.name() || kernels.is_empty()) else {
        return (!kernels.is_empty()).then(|| format!("in {}", list_kernel_changes(&kernels)));
    };
    let Some(position) = Part::ALL.iter().position(|known| known.name() == part.name) else {
        // Runs without a budget have only the time inside MPI and that outside.
        return Some(format!("time {} ({})", part.name, signed(part.change_ns() as f64)));
    };
    let time_in = |summary: &Summary, phase: &str| {
        let rows = summary
            .budget
            .iter()
            .filter(|row| row.phase.as_deref().map(family_pattern) == Some(family_pattern(phase)));
        rows.map(|row| row.parts()[position] as f64).sum::<f64>()
    };
    let holds_most = |row: &&ComparisonRow| {
        (time_in(new, &row.name) - time_in(base, &row.name)) / part.change_ns() as f64 > 0.5
    };
    let phase = rows.iter().filter(|row| row.kind == "phase" && row.name != OUTSIDE_PHASES).find(holds_most);
    let in_phase = phase.map_or(String::new(), |phase| format!(" in {}", quoted(&phase.name)));
    Some(format!("{} time{in_phase} ({})", part.name, signed(part.change_ns() as f64)))
}

fn list_kernel_changes(kernels: &[&ComparisonRow]) -> String {
    let names = short_kernel_names(&Vec::from_iter(kernels.iter().map(|row| &*row.name)));
    let kernel = |(row, name): (&&ComparisonRow, String)| {
        let presence = match (row.base_ns, row.new_ns) {
            (0, _) => ", new",
            (_, 0) => ", gone",
            _ => "",
        };
        format!("{} ({}{presence})", quoted(&name), signed(row.change_ns() as f64))
    };
    Vec::from_iter(kernels.iter().zip(names).map(kernel)).join(" and ")
}
