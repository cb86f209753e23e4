//! The ids by which events refer to a process's names, which are defined once, before all of its lanes.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use anyhow::Result;

use super::proto::{IidTable, InternedData};
use crate::model::{NameId, NameTable, attribute, category};
use crate::support::id::Id;

/// Keeps each packet of names far below Perfetto's limit on a message, and few names in memory.
const NAME_BYTES_PER_PACKET: usize = 128 << 10;

pub struct NameIids<'a> {
    names: &'a NameTable,
    /// A name's iid is its position here, from 1. Unlike the name's id, the position does not depend on thread timing.
    in_order: Vec<NameId>,
    /// The entries are indexed by name.
    entries: Vec<Entry>,
}

#[derive(Default)]
struct Entry {
    iid: u32,
    /// A bit for each table in which some event looks the name up.
    tables: AtomicU8,
}

impl<'a> NameIids<'a> {
    pub fn new(names: &'a NameTable) -> Self {
        // The attributes that we define come first, so that each iid takes one byte.
        let mut in_order: Vec<_> = (0..attribute::ALL.len()).map(NameId::from_index).collect();
        in_order.extend(names.in_stable_order(attribute::ALL.len()));
        let mut entries: Vec<_> = in_order.iter().map(|_| Entry::default()).collect();
        for (iid, name) in (1..).zip(&in_order) {
            entries[name.index()].iid = iid;
        }
        Self { names, in_order, entries }
    }

    /// The lowest iid that no name has.
    pub fn first_free(&self) -> u64 {
        self.entries.len() as u64 + 1
    }

    /// The iid of a name, which will be defined in `table`.
    #[inline]
    pub fn refer(&self, table: IidTable, name: NameId) -> u64 {
        let entry = &self.entries[name.index()];
        // Reading first keeps the threads from taking the cache line from each other.
        if entry.tables.load(Relaxed) & bit(table) == 0 {
            entry.tables.fetch_or(bit(table), Relaxed);
        }
        entry.iid.into()
    }

    /// Hands over all that was referred to, a packet's worth at a time.
    pub fn define(&self, mut write: impl FnMut(InternedData) -> Result<()>) -> Result<()> {
        let mut data = InternedData::default();
        let mut bytes = 0;
        for name in &self.in_order {
            let entry = &self.entries[name.index()];
            let tables = entry.tables.load(Relaxed);
            for table in IidTable::ALL.into_iter().filter(|table| tables & bit(*table) != 0) {
                let text = self.names.get(*name)?;
                // Here, unlike in OTF2, AMD's tests count marks with the ranges.
                let is_mark = table == IidTable::Categories && text == category::MARKER_MARK;
                data.add(table, entry.iid.into(), if is_mark { category::MARKER_API } else { &text });
                bytes += text.len() + 1;
            }
            if bytes >= NAME_BYTES_PER_PACKET {
                write(std::mem::take(&mut data))?;
                bytes = 0;
            }
        }
        if bytes > 0 { write(data) } else { Ok(()) }
    }
}

#[inline]
fn bit(table: IidTable) -> u8 {
    1 << table as u8
}
