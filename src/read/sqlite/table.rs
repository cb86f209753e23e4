//! Declares the columns that are read from a table. Each is named once, and a decoder asks for it by name.

use std::marker::PhantomData;

use super::row_callback::Values;
use crate::model::{Anomalies, Anomaly};
use crate::support::text::without_nul;

/// An enum of a table's columns, as [`table!`] writes it.
pub trait Table: Copy + Send + Sync + 'static {
    const DECLARATION: &'static Declaration;

    fn position(self) -> usize;
}

pub struct Declaration {
    pub name: &'static str,
    /// The view that can stand in for the table, or an empty name if there is none.
    pub view: &'static str,
    pub columns: &'static [Column],
}

#[derive(Clone, Copy)]
pub struct Column {
    /// The name in the table is empty if only the view has the column.
    pub(super) name: &'static str,
    /// The spellings that the view may have.
    pub(super) in_view: [&'static str; 2],
    /// A table without a required column has an unknown layout. An optional column reads as NULL where it is absent.
    pub(super) is_required: bool,
    /// Whether the column is only read where details are wanted.
    pub(super) is_detail: bool,
}

pub const fn required(name: &'static str) -> Column {
    Column { is_required: true, ..optional(name) }
}

pub const fn optional(name: &'static str) -> Column {
    Column { name, in_view: [name, ""], is_required: false, is_detail: false }
}

pub const fn view_only(name: &'static str) -> Column {
    Column { name: "", ..optional(name) }
}

impl Column {
    pub const fn in_view(self, name: &'static str) -> Self {
        Self { in_view: [name, ""], ..self }
    }

    pub const fn or_in_view(self, name: &'static str) -> Self {
        Self { in_view: [self.in_view[0], name], ..self }
    }

    pub const fn detail(self) -> Self {
        Self { is_detail: true, ..self }
    }
}

/// Declares a table, as in `table!(Threads, "rocpd_info_thread", "", { Id = required("id"), Tid = required("tid") })`.
macro_rules! table {
    ($name:ident, $table:literal, $view:literal, { $($column:ident = $declaration:expr),* $(,)? }) => {
        #[derive(Clone, Copy)]
        pub enum $name { $($column),* }

        impl $crate::read::sqlite::Table for $name {
            const DECLARATION: &'static $crate::read::sqlite::Declaration =
                &$crate::read::sqlite::Declaration { name: $table, view: $view, columns: &[$($declaration),*] };

            #[inline(always)]
            fn position(self) -> usize {
                self as usize
            }
        }
    };
}

pub(crate) use table;

/// One row of the table `T`. A column that is NULL, absent or of another type is `None`, or empty.
#[derive(Clone, Copy)]
pub struct Fields<'a, T> {
    values: Values<'a>,
    /// Each declared column's position among the values. It lies past their end if the column was not selected.
    places: &'a [u8; MOST_COLUMNS],
    table: PhantomData<T>,
}

pub(super) const MOST_COLUMNS: usize = 32;

impl<'a, T: Table> Fields<'a, T> {
    #[inline(always)]
    pub(super) fn new(values: Values<'a>, places: &'a [u8; MOST_COLUMNS]) -> Self {
        Self { values, places, table: PhantomData }
    }

    #[inline(always)]
    fn position_in_query(self, column: T) -> usize {
        self.places[column.position()].into()
    }

    #[inline(always)]
    pub fn integer(self, column: T) -> Option<i64> {
        self.values.integer(self.position_in_query(column))
    }

    /// Reads an id, a handle or an address, which may use all 64 bits.
    #[inline(always)]
    pub fn unsigned(self, column: T) -> Option<u64> {
        self.values.unsigned(self.position_in_query(column))
    }

    /// A size or a count. Writers store -1 where they have none, which may also read as 2^64 - 1.
    #[inline(always)]
    pub fn size(self, column: T, anomalies: &Anomalies) -> Option<u64> {
        let size = self.unsigned(column)?;
        if size > i64::MAX as u64 {
            anomalies.note(Anomaly::InvalidSize);
            return None;
        }
        Some(size)
    }

    /// Returns 0 for a time that is missing or negative.
    #[inline(always)]
    pub fn time(self, column: T) -> u64 {
        self.integer(column).unwrap_or(0).max(0) as u64
    }

    #[inline(always)]
    pub fn real(self, column: T) -> Option<f64> {
        self.values.real(self.position_in_query(column))
    }

    /// Any value as text, which need not be valid UTF-8.
    #[inline(always)]
    pub fn bytes(self, column: T) -> &'a [u8] {
        self.values.bytes(self.position_in_query(column))
    }

    /// The value as SQL writes it.
    pub fn literal(self, column: T) -> String {
        self.values.literal(self.position_in_query(column))
    }

    /// Reads text that is not part of a timed row, where repairs need no counting.
    pub fn string(self, column: T) -> String {
        without_nul(&String::from_utf8_lossy(self.bytes(column)))
    }
}
