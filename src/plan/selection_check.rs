//! Refuses a selection that matches nothing, and says what it could have matched.

use anyhow::{Result, ensure};

use crate::api::Remarks;
use crate::api::{Bound, Options, Selection};
use crate::model::naming::numbered;
use crate::model::{Interval, RowKind, RowStats, category};
use crate::support::error::{Error, ErrorKind};
use crate::support::remedy::Remedy;
use crate::support::text::{counted, listed, printable, shell_word};

/// A marker window is warned of if it misses one in this many of the operations that were launched in it.
const MOST_WORK_MISSED: u64 = 10;
/// From this many on, PyTorch's distinct texts swamp a viewer's list of functions.
const MANY_RANGE_TEXTS: u64 = 10_000;
const ONE_MINUTE: u64 = 60_000_000_000;

pub(super) fn no_events() -> Error {
    ErrorKind::Input.error(
        "the inputs hold no events at all\nRecord with a tracing option, such as rocprofv3 --sys-trace.",
    )
}

/// `stats` is the sum over all converted processes.
pub fn check_matches(
    stats: &RowStats,
    options: &Options,
    window: Interval,
    remarks: &mut Remarks<'_>,
) -> Result<()> {
    let selection = &options.selection;
    let rows = stats.rows();
    ensure!(
        rows.read == 0 || rows.left_out < rows.read,
        ErrorKind::Input.error("the inputs hold no usable events: every row was left out")
    );
    let recorded = stats.recorded.get().ok_or_else(no_events)?;
    check_timestamps(selection, recorded)?;
    let categories = listed(&stats.categories);

    let exists = |named: &str| stats.categories.iter().any(|recorded| category::covers(named, recorded));
    for named in selection.categories.iter().chain(&selection.excluded_categories) {
        ensure!(
            exists(named) || category::is_known(named),
            "there is no category `{named}`\nThe inputs have: {categories}."
        );
    }
    if !selection.kernels.is_empty() {
        let patterns = listed(selection.kernels.iter().map(|pattern| format!("`{pattern}`")));
        let kernels = listed(&stats.refused_kernels);
        ensure!(
            stats.matched_kernels,
            "{patterns} matches no kernel, as a name or as a regular expression\nKernels in the inputs include: {kernels}."
        );
    }
    if let Some(ids) = &selection.dispatches {
        let existing = stats
            .dispatch_ids
            .get()
            .map_or("no kernels".into(), |ids| format!("the dispatch ids {}-{}", ids.start, ids.end));
        ensure!(
            stats.matched_dispatches,
            "no kernel has the dispatch ids {ids}\nThe inputs have {existing}."
        );
    }
    if let Some(numbers) = &selection.gpus {
        let gpus = listed(&stats.gpus);
        ensure!(
            stats.matched_gpus,
            "no GPU that has rows has the number {numbers}\nGive the number in one of these names: {gpus}."
        );
    }

    let additions = options.additions;
    let derived = [
        (category::GPU_RANGE, "gpu_ranges", additions.gpu_ranges),
        (category::GPU_GRAPH, "graphs", additions.graphs),
    ];
    let is_derived = |named: &str| derived.iter().any(|(category, ..)| *category == named);
    let is_named = |category: &str| selection.categories.iter().any(|named| named == category);
    for (category, view, _) in
        derived.into_iter().filter(|(category, _, is_added)| is_named(category) && !is_added)
    {
        let (message, remedy) =
            (format!("the category {category} is only there on request"), Remedy::Add(view.into()));
        ensure!(
            rows.written > 0,
            ErrorKind::Selection.error(format!("the selection matches no rows: {message}")).remedy(remedy)
        );
        remarks.warn(format!("{message}\n{}", remedy.as_flags()));
    }
    if stats.shortenable_ranges >= MANY_RANGE_TEXTS {
        remarks.note(format!(
            "{} ranges have PyTorch's counters in their names, so a viewer cannot add them up by operator\n\
             --range-names short names them like `aten::add`, and --add args keeps the rest.",
            indicatif::HumanCount(stats.shortenable_ranges)
        ));
    }
    if stats.without_launch > 0 {
        remarks.warn(format!(
            "--range leaves out {} from the time of the ranges, because nothing records what launched them\n\
             Record with --hip-trace, or cut by time with --start-marker and --end-marker.",
            counted(stats.without_launch, "GPU operation", "GPU operations")
        ));
    }
    let Interval { start: first, end: last } = recorded;
    let about_window = if window == Interval::EVERYTHING {
        String::new()
    } else {
        format!(" The window is {} to {} ns.", window.start, window.end.min(last.max(window.start)))
    };
    ensure!(
        rows.written > 0
            || (selection.categories.iter().any(|named| is_derived(named)) && stats.derived_spans > 0),
        "the selection matches no rows\nThe inputs run from {first} to {last} ns and have the categories {categories}.{about_window}"
    );
    warn_of_window(stats, options, window, recorded, remarks);
    let kernels_written = stats.kinds.get(&RowKind::Kernel).map_or(0, |rows| rows.written);
    if kernels_written == 0 && (!selection.kernels.is_empty() || selection.dispatches.is_some()) {
        remarks.warn("no kernel passes all of the filters together".into());
    }
    for named in selection.categories.iter().filter(|named| !exists(named) && !is_derived(named)) {
        remarks.warn(format!("no row has the category {named}"));
    }
    Ok(())
}

/// A number like the 25 of `--start 25 --end 75%` lacks its unit, and would silently give another window.
fn check_timestamps(selection: &Selection, recorded: Interval) -> Result<()> {
    let margin = recorded.duration().saturating_add(ONE_MINUTE);
    let earliest = recorded.start.saturating_sub(margin).max(recorded.start / 1000);
    for bound in selection.bounds() {
        if let Bound::Time(time @ 1..) = *bound {
            ensure!(
                (earliest..=recorded.end.saturating_add(margin)).contains(&time),
                "the timestamp {time} is nowhere near the inputs, which run from {} to {} ns\n\
                 A plain number is a timestamp in nanoseconds. Write an offset from the first event like +1.5s, \
                 and a share of the run like 25%.",
                recorded.start,
                recorded.end
            );
        }
    }
    Ok(())
}

fn warn_of_window(
    stats: &RowStats,
    options: &Options,
    window: Interval,
    recorded: Interval,
    remarks: &mut Remarks<'_>,
) {
    let selection = &options.selection;
    if selection.bounds().next().is_some() && window.encloses(recorded) {
        remarks.warn(format!(
            "the window cuts nothing off: the inputs run from {} to {} ns\n\
             A plain number is a timestamp; an offset from the first event is written like +1.5s.",
            recorded.start, recorded.end
        ));
    }
    if selection.has_marker_bound()
        && stats.launched_but_outside > 0
        && stats.launched_but_outside * MOST_WORK_MISSED >= stats.launched_in_window
    {
        let name =
            range_between_markers(selection).map_or("NAME".into(), |name| shell_word(&printable(&name)));
        remarks.warn(format!(
            "{} of the {} launched in the window ran outside it, since the host runs ahead of the GPU\n\
             Pass --range {name} in place of the markers to keep ranges with the work that they launched.",
            indicatif::HumanCount(stats.launched_but_outside),
            counted(stats.launched_in_window, "kernel or copy", "kernels and copies"),
        ));
    }
}

/// The name of the ranges from the start marker to the end marker, if they have one.
fn range_between_markers(selection: &Selection) -> Option<String> {
    let (Some(Bound::Marker(start)), Some(Bound::Marker(end))) = (&selection.start, &selection.end) else {
        return None;
    };
    if start == end {
        return Some(start.clone());
    }
    let (first, last) = (numbered(start)?, numbered(end)?);
    let is_one_family = (first.prefix, first.suffix) == (last.prefix, last.suffix);
    is_one_family.then(|| format!("{}{{{}..{}}}{}", first.prefix, first.number, last.number, first.suffix))
}
