//! The classes of span whose time is totalled by name.

use serde::{Deserialize, Serialize};

use crate::model::{RegionGroup, RowKind};
use crate::timeline::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Class {
    ComputeKernel,
    RcclKernel,
    Copy,
    Call,
    MpiCall,
}

impl Class {
    #[inline]
    pub fn of(label: &Label) -> Option<Self> {
        match (label.kind, label.purpose) {
            _ if label.is_instant => None,
            (RowKind::Kernel, Some(RegionGroup::Rccl)) => Some(Self::RcclKernel),
            (RowKind::Kernel, _) => Some(Self::ComputeKernel),
            (RowKind::Copy, _) => Some(Self::Copy),
            (RowKind::Call, Some(RegionGroup::Mpi)) => Some(Self::MpiCall),
            (RowKind::Call, _) => Some(Self::Call),
            _ => None,
        }
    }
}
