//! How a type of row declares its columns.

use serde::Serialize;

/// A value with its unit. Programs get only the value, as in JSON.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Cell {
    Missing,
    /// Text as it was recorded, which may hold control characters or markup.
    Text(String),
    Flag(bool),
    Id(i128),
    Count(u64),
    Nanoseconds(u128),
    /// Nanoseconds with a fraction, like a mean.
    Statistic(f64),
    /// Nanoseconds, and whether they are exact.
    Estimate(u64, bool),
    Percent(f64),
    Ratio(f64),
    /// A difference in nanoseconds.
    Change(i128),
    Bytes(u128),
    BytesPerSecond(f64),
    /// The rank of a process, and the pid that is shown if it has no rank.
    Process(Option<u64>, i64),
    Ranks(Vec<u64>),
    Files(Vec<String>),
}

impl Cell {
    pub fn percent(part: u64, whole: u64) -> Self {
        Self::Percent(100.0 * (part as f64 / whole.max(1) as f64))
    }
}

/// JSON and CSV are for programs. The text and the page are for people.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Programs,
    People,
}

/// What must hold of a table for a column to be part of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    Kernels,
    Calls,
    Copies,
    /// The sites of calls need the room of some other columns.
    NoSites,
    SeveralRuns,
    SeveralProcesses,
}

pub struct Column<R> {
    pub audience: Audience,
    pub heading: &'static str,
    pub conditions: &'static [Condition],
    pub cell: fn(&R) -> Cell,
}

pub trait TableRow: Sized + 'static {
    const COLUMNS: &'static [Column<Self>];
}

/// The type of a field, which may or may not be an `Option`.
pub trait Field: Clone {
    type Value;

    fn value(self) -> Option<Self::Value>;
}

impl<T: Clone> Field for Option<T> {
    type Value = T;

    fn value(self) -> Self {
        self
    }
}

macro_rules! always_present {
    ($($type:ty),*) => {$(
        impl Field for $type {
            type Value = Self;

            fn value(self) -> Option<Self> {
                Some(self)
            }
        }
    )*};
}

always_present!(bool, i64, u64, u128, f64, String, Vec<u64>, Vec<String>);

/// Defines structs that are also [`TableRow`]s. The columns are in the order of the fields.
///
/// | after a field's type | meaning |
/// |---|---|
/// | `as Nanoseconds` | Programs get a column that is named like the field. The word is a variant of [`Cell`]. |
/// | `=> "total"` | People get the same column under this title. |
/// | `=> "share" = closure` | People get a column that the closure computes from the row. |
/// | `if Copies` | The column before it depends on a [`Condition`]. |
macro_rules! table_rows {
    ($(
        $(#[$attribute:meta])*
        pub struct $row:ident {$(
            $(#[$field_attribute:meta])*
            $visibility:vis $field:ident: $type:ty $(
                as $kind:ident $(if $key_condition:ident)?
                $(=> $title:literal $(if $title_condition:ident)? $(= $computed:expr)?)*
            )?,
        )*}
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Deserialize)]
        #[non_exhaustive]
        pub struct $row {
            $($(#[$field_attribute])* $visibility $field: $type,)*
        }

        impl TableRow for $row {
            const COLUMNS: &'static [Column<Self>] = &[$($(
                Column {
                    audience: Audience::Programs,
                    heading: stringify!($field),
                    conditions: &[$(Condition::$key_condition)?],
                    cell: table_rows!(@cell $field $kind),
                },
                $(Column {
                    audience: Audience::People,
                    heading: $title,
                    conditions: &[$(Condition::$title_condition)?],
                    cell: table_rows!(@cell $field $kind $($computed)?),
                },)*
            )?)*];
        }
    )*};
    (@cell $field:ident $kind:ident) => {
        |row| Field::value(row.$field.clone()).map_or(Cell::Missing, |value| Cell::$kind(value.into()))
    };
    (@cell $field:ident $kind:ident $computed:expr) => {
        $computed
    };
}

pub(super) use table_rows;
