//! What a reader must know to trust the figures.

use super::invocation::Invocation;
use super::participant::AnalysedProcess;
use super::profile::{MOST_TEXTS, OTHER_TEXTS, ProcessProfile};
use crate::api::{ClockShift, Clocks};
use crate::plan::Plan;
use crate::support::text::counted;

pub fn notes(plan: &Plan, participants: &[AnalysedProcess], invocation: &Invocation) -> Vec<String> {
    let mut notes = Vec::new();
    let missing = (plan.members.len() - participants.len()) as u64;
    if missing > 0 {
        notes.push(format!(
            "{} missing, having been skipped.",
            counted(missing, "process is", "processes are")
        ));
    }
    notes.extend(on_clocks(&plan.clocks));
    if !invocation.filters.is_empty() {
        notes.push(format!(
            "Work that {} left out counts as idle time here. Findings that rest on idle time or on waiting are withheld.",
            invocation.filters.join(" and ")
        ));
    }
    let sum =
        |count: fn(&ProcessProfile) -> u64| participants.iter().map(|own| count(&own.profile)).sum::<u64>();
    let left_out = sum(|profile| profile.ranges.left_out);
    if left_out > 0 {
        notes.push(format!(
            "The ranges table leaves out {}, of too many families or with too long names.",
            counted(left_out, "range", "ranges"),
        ));
    }
    let unnamed = sum(|profile| profile.unnamed_kernels);
    if unnamed > 0 {
        notes.push(format!(
            "The kernels table has {} under `{OTHER_TEXTS}`, since a process tells {} apart.",
            counted(unnamed, "kernel", "kernels"),
            counted(MOST_TEXTS as u64, "range's name", "ranges' names"),
        ));
    }
    notes
}

fn on_clocks(clocks: &Clocks) -> Option<String> {
    let is_fitted = |shift: &ClockShift| shift.fit.as_ref().is_some_and(|fit| fit.residual_ns.is_some());
    let state = match clocks.method {
        _ if clocks.shifts.len() < 2 || clocks.shifts.iter().all(is_fitted) => return None,
        "marker" | "file" => return None,
        "none" => "not aligned",
        _ => "only coarsely aligned",
    };
    Some(format!(
        "Hosts are {state}, so what looks simultaneous on two of them need not be. Durations are right."
    ))
}
