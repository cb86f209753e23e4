//! Where one process's rows are.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::numbering::Node;
use super::sessions::{SessionId, Slices};
use crate::read::sqlite::{Query, Relation, Table};

pub struct Layout {
    pub session: SessionId,
    pub node: Node,
    /// The pid as it was recorded, with its node's offset.
    pub pid: i64,
    /// Whether this is its session's first process, which also takes the ops that no call launched.
    pub is_first_of_session: bool,
    /// The slices may hold rows of other sessions too.
    pub slices: Slices,
    /// See [`Session`](super::sessions::Session).
    pub op_gpus: BTreeSet<(i64, Option<i64>)>,
    pub copy_devices: BTreeSet<i64>,
    pub name_ids: Option<RangeInclusive<i64>>,
    /// Version 2 has no such ids, since its arguments are among the names.
    pub argument_ids: Option<RangeInclusive<i64>>,
    /// If links are lost, a call may have launched more ops than it seems to.
    pub has_all_links: bool,
    /// The number of rows that the whole file has lost. Only the file's first process counts them.
    pub missing_rows: u64,
}

impl Layout {
    pub fn queries<T: Table>(&self) -> impl DoubleEndedIterator<Item = Query<'_, T>> {
        self.slices.get(T::DECLARATION.name).into_iter().flatten().map(Relation::query)
    }

    /// Returns `None` for an id of another session.
    #[inline]
    pub fn id_in_session(&self, id: Option<i64>) -> Option<i64> {
        Some(id.unwrap_or(0)).filter(|id| SessionId::of(*id) == self.session)
    }
}
