//! A row with all that has been decided about it. Attribution, the analysis and the encoding of spans only read these.

use super::attribution::{Launched, SelectionResult};
use super::exchange_links::CallLinks;
use super::labeler::RowClass;
use super::work_row::WorkRow;
use crate::model::{Interval, NameId, Region, Row};

/// A call, a range or a mark.
#[derive(Clone, Copy)]
pub struct SelectedRegion<'a> {
    pub row: &'a Row<Region>,
    pub class: RowClass,
    /// The aligned times, not clipped to the window.
    pub times: Interval,
    /// The times that the trace shows, or `None` if the row is filtered out.
    pub shown: Option<Interval>,
    /// Whether `--range` keeps the row.
    pub is_picked: bool,
    pub launched: Option<&'a Launched>,
    /// Only a logged call that takes part in a message or a collective has these.
    pub links: Option<&'a CallLinks>,
}

/// A kernel, a copy or a HIP event.
#[derive(Clone, Copy)]
pub struct SelectedWork<'a> {
    pub work: WorkRow<'a>,
    pub class: RowClass,
    /// The aligned times, not clipped to the window.
    pub times: Interval,
    pub shown: Interval,
    pub selection: SelectionResult,
    /// The text of the range that a kernel is named for.
    pub text: Option<&'a str>,
    pub rccl_call: Option<NameId>,
}
