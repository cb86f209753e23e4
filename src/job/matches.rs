//! Refuses a selection that matches nothing, and says what it could have matched.

use anyhow::{Context, Result, ensure};

use crate::observer::Remarks;
use crate::options::Selection;
use crate::timeline::{RowKind, Tally, Window, category};
use crate::wording::listed;

pub(super) const NO_EVENTS: &str =
    "the inputs hold no events at all\nRecord with a tracing option, such as rocprofv3 --sys-trace.";

/// `tally` is the sum over all converted processes.
pub fn check_matches(
    tally: &Tally,
    selection: &Selection,
    window: Window,
    remarks: &mut Remarks<'_>,
) -> Result<()> {
    let rows = tally.rows();
    ensure!(
        rows.read == 0 || rows.left_out < rows.read,
        "the inputs hold no usable events: every row was left out"
    );
    let (first, last) = tally.recorded.get().context(NO_EVENTS)?;
    let categories = listed(tally.categories.keys());

    let exists = |named: &str| tally.categories.keys().any(|own| category::covers(named, own));
    for named in selection.categories.iter().chain(&selection.excluded_categories) {
        ensure!(
            exists(named) || category::is_known(named),
            "there is no category `{named}`\nThe inputs have: {categories}."
        );
    }
    if let Some(pattern) = &selection.kernels {
        let kernels = listed(&tally.refused_kernels);
        ensure!(
            tally.matched_kernels,
            "--kernels `{pattern}` matches no kernel\nKernels in the inputs include: {kernels}."
        );
    }
    if let Some(ids) = &selection.dispatches {
        let existing = tally
            .dispatch_ids
            .get()
            .map_or("no kernels".into(), |(first, last)| format!("the dispatch ids {first}-{last}"));
        ensure!(
            tally.matched_dispatches,
            "--dispatches {ids} matches no kernel\nThe inputs have {existing}."
        );
    }
    if let Some(numbers) = &selection.gpus {
        let gpus = listed(tally.gpus.keys());
        ensure!(
            tally.matched_gpus,
            "--gpus {numbers} matches no GPU that has rows\nGive the number in one of these names: {gpus}."
        );
    }

    let asks_for_projections = selection.categories.iter().any(|named| named == category::GPU_RANGE);
    let window = if window == Window::EVERYTHING {
        String::new()
    } else {
        format!(" The window is {} to {} ns.", window.start, window.end.min(last.max(window.start)))
    };
    ensure!(
        rows.written > 0 || (asks_for_projections && tally.written.get().is_some()),
        "the selection matches no rows\nThe inputs run from {first} to {last} ns and have the categories {categories}.{window}"
    );
    let kernels_written = tally.kinds.get(&RowKind::Kernel).map_or(0, |rows| rows.written);
    if kernels_written == 0 && (selection.kernels.is_some() || selection.dispatches.is_some()) {
        remarks.warn("no kernel passes all of the filters together".into());
    }
    for named in selection.categories.iter().filter(|named| !exists(named) && *named != category::GPU_RANGE) {
        remarks.warn(format!("no row has the category {named}"));
    }
    Ok(())
}
