//! Where one process's rows are.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::numbering::Node;
use super::sessions::{SessionId, Slices};
use crate::read::sqlite::{Query, Relation, Table};

pub struct Layout {
    pub session: SessionId,
    pub node: Node,
    /// As recorded.
    pub pid: i64,
    /// Whether this is its session's first process, which also takes the ops that no call launched.
    pub is_first_of_session: bool,
    /// They may hold rows of other sessions too.
    pub slices: Slices,
    /// See [`Session`](super::sessions::Session).
    pub op_gpus: BTreeSet<(i64, Option<i64>)>,
    pub copy_devices: BTreeSet<i64>,
    pub name_ids: Option<RangeInclusive<i64>>,
    /// `None` in version 2, where arguments are among the names.
    pub argument_ids: Option<RangeInclusive<i64>>,
    /// If links are lost, a call may have launched more ops than it seems to.
    pub has_all_links: bool,
    /// Of the whole file, if this is its first process.
    pub missing_rows: u64,
}

impl Layout {
    pub fn queries<T: Table>(&self) -> impl DoubleEndedIterator<Item = Query<'_, T>> {
        self.slices.get(T::DECLARATION.name).into_iter().flatten().map(Relation::query)
    }

    /// `None` for an id of another session.
    #[inline]
    pub fn own_id(&self, id: Option<i64>) -> Option<i64> {
        Some(id.unwrap_or(0)).filter(|id| SessionId::of(*id) == self.session)
    }
}
