//! Where one process's rows are: the result of probing a file's tables and columns.

use std::collections::BTreeMap;

use crate::model::Anomaly;
use crate::read::sqlite::{Query, Relation, Table};

pub struct Layout {
    /// The views have already resolved strings, threads and symbols, and name agents by absolute index.
    pub is_views: bool,
    /// The relations by their table's name. Absent and empty tables have no entry.
    pub relations: BTreeMap<&'static str, Relation>,
    /// Whether other processes have rows in the same tables.
    pub is_shared: bool,
    /// Whether this process counts the events that no row refers to. Where processes share tables only one counts
    /// them, and none does if a table that is not read may refer to them.
    pub counts_missing_rows: bool,
    /// Rows that no relation here gives, by cause.
    pub unread: Vec<(Anomaly, u64)>,
}

impl Layout {
    pub fn query<T: Table>(&self) -> Option<Query<'_, T>> {
        self.relations.get(T::DECLARATION.name).map(Relation::query)
    }
}
