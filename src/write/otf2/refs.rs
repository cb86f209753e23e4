//! OTF2's references to its definitions.
//!
//! In an event they count from 0 on each location. In a definition they are global, dense and in the order
//! written, because some readers look records up by position.

use serde::{Deserialize, Serialize};

use crate::model::ProcessId;
use crate::support::id::id;

id!(StringRef);
id!(RegionRef);
id!(AttributeRef);
id!(MetricRef);
id!(CommRef);
id!(RmaWinRef);
id!(GroupRef);
id!(NodeRef);
id!(LocationGroupRef);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LocationRef(pub u64);

impl LocationRef {
    /// A dense reference needs the lane counts of all earlier processes, which a worker cannot wait for.
    /// These never clash with dense ones: the first process has its own already, and the others' are far above.
    pub fn provisional(process: ProcessId, number: usize) -> Self {
        Self(u64::from(process.0) << 32).plus(number)
    }

    pub fn plus(self, number: usize) -> Self {
        Self(self.0 + number as u64)
    }
}
