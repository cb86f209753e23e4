//! What all workers on one process share while its timeline is built.

use parking_lot::Mutex;

use super::activity::ActivityRecords;
use super::attribution::RcclLaunches;
use super::graph_replays::GraphNodes;
use super::labeler::Labeler;
use super::settings::{ProcessPlan, TimelineSettings};
use super::time_selection::TimeSelection;
use super::track_records::TrackRecords;
use super::work_row::WorkRow;
use crate::model::{Anomalies, Inventory, NameId, Names, RowStats};

#[derive(Clone, Copy)]
pub struct BuildContext<'a> {
    pub settings: &'a TimelineSettings<'a>,
    pub process_plan: &'a ProcessPlan,
    pub time_selection: &'a TimeSelection,
    pub labeler: &'a Labeler<'a>,
    pub inventory: &'a Inventory,
    pub names: &'a Names,
    /// This is empty unless an earlier reading found RCCL calls whose kernels have unknown names.
    pub rccl_launches: &'a RcclLaunches,

    pub anomalies: &'a Anomalies,
    pub stats: &'a Mutex<RowStats>,
    pub tracks: &'a TrackRecords,
    pub activities: &'a ActivityRecords,
    pub graph_nodes: &'a GraphNodes,
}

impl BuildContext<'_> {
    /// The name of a kernel's RCCL operation, if that is known before the host's rows are read.
    #[inline]
    pub fn operation_of(&self, work: WorkRow<'_>) -> Option<NameId> {
        let WorkRow::Kernel(row) = work else { return None };
        match &row.what.operation {
            Some(recorded) => Some(recorded.name),
            None if self.rccl_launches.in_calls.is_empty() => None,
            None => self.rccl_launches.in_calls.get(&row.correlation_id).copied(),
        }
    }

    /// Whether a kernel is named for the range around the call that launched it.
    #[inline]
    pub fn names_kernels_by_launch(&self) -> bool {
        self.settings.names_kernels_by_range()
            || (self.settings.options.kernel_rename && self.inventory.lacks_range_texts)
    }
}
