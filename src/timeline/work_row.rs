//! One type for the rows that a call launches on a GPU: kernels, copies and HIP events.

use serde::{Deserialize, Serialize};

use super::label::LabelKey;
use crate::model::{Agent, Extras, GraphNode, HipEvent, Kernel, MemoryCopy, NameId, Row, Thread};

#[derive(Clone, Copy, Serialize)]
pub enum WorkRow<'a> {
    Kernel(&'a Row<Kernel>),
    Copy(&'a Row<MemoryCopy>),
    HipEvent(&'a Row<HipEvent>),
}

/// What a stored [`WorkRow`] is read back as.
#[derive(Deserialize)]
pub enum OwnedWorkRow {
    Kernel(Row<Kernel>),
    Copy(Row<MemoryCopy>),
    HipEvent(Row<HipEvent>),
}

impl OwnedWorkRow {
    pub fn borrowed(&self) -> WorkRow<'_> {
        match self {
            Self::Kernel(row) => WorkRow::Kernel(row),
            Self::Copy(row) => WorkRow::Copy(row),
            Self::HipEvent(row) => WorkRow::HipEvent(row),
        }
    }
}

/// Evaluates an expression on the row, whichever type it has.
macro_rules! with_row {
    ($work:expr, $row:ident => $value:expr) => {
        match $work {
            WorkRow::Kernel($row) => $value,
            WorkRow::Copy($row) => $value,
            WorkRow::HipEvent($row) => $value,
        }
    };
}

pub(super) use with_row;

impl<'a> WorkRow<'a> {
    #[inline(always)]
    pub fn label_key(self, rccl_call: Option<NameId>, has_text: bool) -> LabelKey {
        match self {
            Self::Kernel(row) => LabelKey::Kernel {
                symbol: row.what.symbol,
                rccl_call,
                is_recorded_member: row.what.operation.is_some(),
                has_text,
            },
            Self::Copy(row) => LabelKey::Copy(row.what.name),
            Self::HipEvent(row) => LabelKey::HipEvent(row.what.name),
        }
    }

    #[inline(always)]
    pub fn correlation_id(self) -> u64 {
        with_row!(self, row => row.correlation_id)
    }

    #[inline(always)]
    pub fn thread(self) -> Thread {
        with_row!(self, row => row.thread)
    }

    #[inline(always)]
    pub fn extras(self) -> Option<&'a Extras> {
        with_row!(self, row => row.extras.as_deref())
    }

    /// The GPU that the work keeps busy.
    #[inline(always)]
    pub fn device(self) -> Agent {
        match self {
            Self::Kernel(row) => row.what.placement.agent,
            Self::Copy(row) => row.what.device,
            Self::HipEvent(row) => row.what.placement.agent,
        }
    }

    #[inline(always)]
    pub fn graph_node(self) -> Option<GraphNode> {
        let node = match self {
            Self::Kernel(row) => row.what.graph,
            Self::Copy(row) => row.what.graph,
            Self::HipEvent(_) => return None,
        };
        (node.exec_id != 0 || node.node_id != 0).then_some(node)
    }

    /// The id of the arrow from the launch. The low bit keeps kernels' ids apart from copies'. HIP events have no
    /// arrows.
    #[inline(always)]
    pub fn flow(self) -> Option<u64> {
        match self {
            Self::Kernel(row) => Some(row.id << 1),
            Self::Copy(row) => Some(row.id << 1 | 1),
            Self::HipEvent(_) => None,
        }
    }
}
