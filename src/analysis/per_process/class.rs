//! The kinds of things whose names are totalled.

use serde::{Deserialize, Serialize};

use crate::model::{Role, RowKind};
use crate::timeline::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Class {
    Kernel,
    Copy,
    Call,
    FileCall,
    /// The key of a family. Its time is not totalled by name.
    Range,
}

impl Class {
    /// The label must belong to a `Work` or a `Call`.
    pub fn of(label: &Label) -> Self {
        match label.kind {
            RowKind::Kernel => Self::Kernel,
            RowKind::Copy | RowKind::KfdEvent => Self::Copy,
            _ if label.role == Role::FileIo => Self::FileCall,
            _ => Self::Call,
        }
    }
}
