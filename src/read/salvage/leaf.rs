//! Examines a leaf page of an SQLite table's b-tree. The page's layout is known to be valid, but its rows may be
//! damaged.

use std::io;

use super::node::Cell;
use super::pages::{PageNumber, Pages};
use super::record::StoredRow;

/// An overflow page begins with the number of the next page in its chain, which takes this many bytes.
const NEXT_PAGE_BYTES: usize = 4;

/// A row's position in its leaf.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot(pub u16);

pub struct Leaf {
    pub page: PageNumber,
    pub first_rowid: i64,
    pub last_rowid: i64,
    pub rows: u16,
    /// The number of columns in the leaf's widest row. Rows that were written before an `ALTER TABLE ADD COLUMN` have
    /// fewer columns than their table.
    pub columns: usize,
    /// Whether every undamaged row has the form of a row of `sqlite_schema`.
    pub looks_like_schema: bool,
    pub damaged: Vec<Slot>,
    /// Each overflow page, with the row that continues on it.
    pub overflow: Vec<(Slot, PageNumber)>,
}

impl Leaf {
    /// Returns `None` if there are no cells.
    pub fn examine(
        pages: &Pages,
        page: PageNumber,
        bytes: &[u8],
        cells: &[Cell],
    ) -> io::Result<Option<Self>> {
        let (Some(first), Some(last)) = (cells.first(), cells.last()) else { return Ok(None) };
        let mut leaf = Self {
            page,
            first_rowid: first.rowid,
            last_rowid: last.rowid,
            rows: cells.len() as u16,
            columns: 0,
            looks_like_schema: true,
            damaged: Vec::new(),
            overflow: Vec::new(),
        };
        let mut payload = Vec::new();
        for (slot, cell) in (0..).map(Slot).zip(cells) {
            payload.clear();
            payload.extend_from_slice(&bytes[cell.local.clone()]);
            let chain = read_chain(pages, cell, &mut payload)?;
            let (Some(chain), Some(record)) = (chain, StoredRow::check(&payload)) else {
                leaf.damaged.push(slot);
                continue;
            };
            leaf.columns = leaf.columns.max(record.columns);
            leaf.looks_like_schema &= record.looks_like_schema();
            leaf.overflow.extend(chain.into_iter().map(|page| (slot, page)));
        }
        Ok(Some(leaf))
    }
}

/// Appends the rest of a payload. Returns the pages that held it, or `None` if the chain is broken.
fn read_chain(pages: &Pages, cell: &Cell, payload: &mut Vec<u8>) -> io::Result<Option<Vec<PageNumber>>> {
    let mut chain = Vec::new();
    let mut next = cell.overflow;
    while payload.len() < cell.payload_bytes {
        let Some(bytes) = pages.read(next)? else { return Ok(None) };
        let content =
            &bytes[NEXT_PAGE_BYTES..bytes.len().min(NEXT_PAGE_BYTES + cell.payload_bytes - payload.len())];
        // A zeroed page looks like the proper end of a chain.
        if content.iter().all(|byte| *byte == 0) || chain.len() >= pages.count as usize {
            return Ok(None);
        }
        payload.extend_from_slice(content);
        chain.push(next);
        next = PageNumber::at(&bytes, 0).unwrap_or(PageNumber::NONE);
    }
    Ok((next == PageNumber::NONE).then_some(chain))
}
