//! OTF2's definition records as plain data, so that they can be measured before they are written.

use otf2_sys as sys;
use serde::{Deserialize, Serialize};

pub const UNDEFINED: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub enum Scalar {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
    /// A string's id.
    Text(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ScalarType(pub u8);

impl ScalarType {
    pub const UNSIGNED: Self = Self(sys::OTF2_TYPE_UINT64 as u8);
    pub const SIGNED: Self = Self(sys::OTF2_TYPE_INT64 as u8);
    pub const REAL: Self = Self(sys::OTF2_TYPE_DOUBLE as u8);
    pub const TEXT: Self = Self(sys::OTF2_TYPE_STRING as u8);
}

impl Scalar {
    #[inline]
    pub fn kind(self) -> ScalarType {
        match self {
            Self::Unsigned(_) => ScalarType::UNSIGNED,
            Self::Signed(_) => ScalarType::SIGNED,
            Self::Real(_) => ScalarType::REAL,
            Self::Text(_) => ScalarType::TEXT,
        }
    }
}

/// Names are string ids, and the kinds, roles and modes are the library's constants.
pub enum Record {
    Clock {
        first: u64,
        last: u64,
    },
    HipParadigm {
        name: u32,
    },
    Attribute {
        id: u32,
        name: u32,
        description: u32,
        kind: ScalarType,
    },
    Region {
        id: u32,
        name: u32,
        canonical_name: u32,
        description: u32,
        role: u32,
        paradigm: u32,
    },
    Node {
        id: u32,
        name: u32,
        class: u32,
        parent: u32,
        domain: u32,
    },
    NodeProperty {
        node: u32,
        name: u32,
        value: Scalar,
    },
    LocationGroup {
        id: u32,
        name: u32,
        kind: u32,
        node: u32,
        creator: u32,
    },
    LocationGroupProperty {
        group: u32,
        name: u32,
        value: Scalar,
    },
    Location {
        id: u64,
        name: u32,
        kind: u32,
        events: u64,
        group: u32,
    },
    Group {
        id: u32,
        name: u32,
        kind: u32,
        paradigm: u32,
        members: Vec<u64>,
    },
    /// A metric class of one member, both with this id.
    Metric {
        id: u32,
        name: u32,
        description: u32,
        mode: u32,
        kind: ScalarType,
        unit: u32,
    },
    /// A communicator and its RMA window, both with this id.
    Window {
        id: u32,
        name: u32,
        window_name: u32,
        group: u32,
    },
}
