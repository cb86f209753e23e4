//! Declares what a decoder reads, under the names of the base tables and of AMD's public views.

/// An empty name means that this side has no such thing.
pub struct Table {
    /// Without the process's suffix.
    pub base: &'static str,
    pub view: &'static str,
    /// In the order in which the decoder takes them.
    pub columns: &'static [Column],
}

pub struct Column {
    pub base: &'static str,
    pub view: &'static str,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Without it the layout is not one that we know.
    Required,
    /// Read as NULL where it is absent.
    Optional,
    /// Optional, and not even selected from a base table.
    ViewOnly,
}

pub const fn required(name: &'static str) -> Column {
    Column { base: name, view: name, need: Need::Required }
}

pub const fn optional(name: &'static str) -> Column {
    Column { base: name, view: name, need: Need::Optional }
}

pub const fn view_only(name: &'static str) -> Column {
    Column { base: "", view: name, need: Need::ViewOnly }
}

impl Column {
    pub const fn in_view(self, view: &'static str) -> Self {
        Self { view, ..self }
    }
}
