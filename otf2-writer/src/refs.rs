//! OTF2's references to its definitions.
//!
//! The references in a location's events may be local, and [`Archive::write_mappings`](crate::Archive::write_mappings)
//! translates them. Global ones should be dense and defined in order, because some readers look them up by position.

macro_rules! references {
    ($($name:ident($number:ty)),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name(pub $number);
    )*};
}

references!(StringRef(u32), RegionRef(u32), AttributeRef(u32), MetricRef(u32), CommRef(u32), RmaWinRef(u32));
references!(GroupRef(u32), NodeRef(u32), LocationGroupRef(u32), LocationRef(u64));
