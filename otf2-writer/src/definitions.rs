//! OTF2's values and definition records as plain data, which needs no `unsafe`.

use otf2_sys as sys;

use crate::enums::*;
use crate::refs::*;

#[derive(Clone, Copy)]
pub enum Scalar {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
    Text(StringRef),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ScalarType {
    Unsigned,
    Signed,
    Real,
    Text,
}

impl ScalarType {
    pub const COUNT: usize = 4;

    #[inline(always)]
    pub(crate) fn code(self) -> sys::OTF2_Type {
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
pub enum Definition {
    /// Times are nanoseconds.
    Clock {
        start: u64,
        length: u64,
    },
    Paradigm {
        paradigm: Paradigm,
        name: StringRef,
        class: ParadigmClass,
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
        role: RegionRole,
        paradigm: Paradigm,
    },
    Node {
        id: NodeRef,
        name: StringRef,
        class: StringRef,
        parent: Option<NodeRef>,
        domain: Domain,
    },
    NodeProperty {
        node: NodeRef,
        name: StringRef,
        value: Scalar,
    },
    LocationGroup {
        id: LocationGroupRef,
        name: StringRef,
        kind: LocationGroupType,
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
        kind: LocationType,
        events: u64,
        group: LocationGroupRef,
    },
    Group {
        id: GroupRef,
        name: StringRef,
        kind: GroupType,
        paradigm: Paradigm,
        members: Vec<u64>,
        /// Whether events name a rank by its position among all locations of the paradigm, and not in this group.
        has_global_ranks: bool,
    },
    /// A metric class of one member, both with this number.
    Metric {
        id: MetricRef,
        name: StringRef,
        description: StringRef,
        mode: MetricMode,
        kind: ScalarType,
        /// A value is in `unit` times `base` to the power of `exponent`.
        unit: StringRef,
        base: Base,
        exponent: i64,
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
