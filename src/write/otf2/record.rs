//! OTF2's values and definition records as plain data, so that only the handles need `unsafe`.

use otf2_sys as sys;
use serde::{Deserialize, Serialize};

use super::refs::{AttributeRef, CommRef, GroupRef, LocationGroupRef, LocationRef, MetricRef, NodeRef};
use super::refs::{RegionRef, RmaWinRef, StringRef};
use crate::model::Interval;

#[derive(Clone, Copy)]
pub enum Scalar {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
    Text(StringRef),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ScalarType {
    Unsigned,
    Signed,
    Real,
    Text,
}

impl ScalarType {
    pub const COUNT: usize = 4;

    #[inline(always)]
    pub fn code(self) -> sys::OTF2_Type {
        let code = match self {
            Self::Unsigned => sys::OTF2_TYPE_UINT64,
            Self::Signed => sys::OTF2_TYPE_INT64,
            Self::Real => sys::OTF2_TYPE_DOUBLE,
            Self::Text => sys::OTF2_TYPE_STRING,
        };
        code as sys::OTF2_Type
    }
}

impl Scalar {
    #[inline(always)]
    pub fn kind(self) -> ScalarType {
        match self {
            Self::Unsigned(_) => ScalarType::Unsigned,
            Self::Signed(_) => ScalarType::Signed,
            Self::Real(_) => ScalarType::Real,
            Self::Text(_) => ScalarType::Text,
        }
    }
}

/// Every global definition but the strings.
pub enum Record {
    Clock(Interval),
    Paradigm {
        paradigm: sys::OTF2_Paradigm_enum,
        name: StringRef,
        class: sys::OTF2_ParadigmClass_enum,
        /// Whether no event refers to one of its communicators.
        is_rma_only: bool,
    },
    Attribute {
        id: AttributeRef,
        name: StringRef,
        description: StringRef,
        kind: ScalarType,
    },
    Region {
        id: RegionRef,
        name: StringRef,
        canonical_name: StringRef,
        description: StringRef,
        role: sys::OTF2_RegionRole_enum,
        paradigm: sys::OTF2_Paradigm_enum,
    },
    Node {
        id: NodeRef,
        name: StringRef,
        class: StringRef,
        parent: Option<NodeRef>,
        domain: sys::OTF2_SystemTreeDomain_enum,
    },
    NodeProperty {
        node: NodeRef,
        name: StringRef,
        value: Scalar,
    },
    LocationGroup {
        id: LocationGroupRef,
        name: StringRef,
        kind: sys::OTF2_LocationGroupType_enum,
        node: NodeRef,
        creator: Option<LocationGroupRef>,
    },
    LocationGroupProperty {
        group: LocationGroupRef,
        name: StringRef,
        value: Scalar,
    },
    Location {
        id: LocationRef,
        name: StringRef,
        kind: sys::OTF2_LocationType_enum,
        events: u64,
        group: LocationGroupRef,
    },
    Group {
        id: GroupRef,
        name: StringRef,
        kind: sys::OTF2_GroupType_enum,
        paradigm: sys::OTF2_Paradigm_enum,
        members: Vec<u64>,
    },
    /// A metric class of one member, both with this number.
    Metric {
        id: MetricRef,
        name: StringRef,
        description: StringRef,
        mode: sys::OTF2_MetricMode_enum,
        kind: ScalarType,
        unit: StringRef,
    },
    MetricRecorder {
        metric: MetricRef,
        location: LocationRef,
    },
    Comm {
        id: CommRef,
        name: StringRef,
        group: GroupRef,
    },
    RmaWin {
        id: RmaWinRef,
        name: StringRef,
        comm: CommRef,
    },
}
