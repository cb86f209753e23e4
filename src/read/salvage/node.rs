//! Reads and writes the pages of an SQLite table's b-tree.
//!
//! A page is only accepted if its cells and free blocks cover its content area exactly, and its keys rise.
//! A wrong count, pointer or length breaks that, where SQLite would read on.

use std::ops::Range;

use super::pages::PageNumber;
use super::record::longest_varint;
use crate::read::sqlite::page::{FILE_HEADER_BYTES, INTERIOR_OF_TABLE, LEAF_OF_TABLE, SMALLEST_CELL_BYTES};
use crate::read::sqlite::page::{local_bytes, most_local_bytes_of_row, short, varint};

const LEAF_HEADER_BYTES: usize = 8;
const INTERIOR_HEADER_BYTES: usize = 12;
/// A branch holds a page number and a key in its longest form.
const BRANCH_BYTES: usize = 13;

pub enum Node {
    Leaf(Vec<Cell>),
    /// The last branch has the key `i64::MAX`.
    Interior(Vec<Branch>),
}

/// A row in a leaf.
pub struct Cell {
    pub offset: usize,
    pub rowid: i64,
    pub payload_bytes: usize,
    /// Where in the page the payload begins. The rest is in a chain of pages.
    pub local: Range<usize>,
    pub overflow: PageNumber,
}

#[derive(Clone, Copy)]
pub struct Branch {
    pub child: PageNumber,
    /// No rowid below `child` is larger.
    pub key: i64,
}

impl Node {
    pub fn parse(page: PageNumber, bytes: &[u8]) -> Option<Self> {
        let start = if page == PageNumber::FIRST { FILE_HEADER_BYTES } else { 0 };
        let header_bytes = match bytes[start] {
            LEAF_OF_TABLE => LEAF_HEADER_BYTES,
            INTERIOR_OF_TABLE => INTERIOR_HEADER_BYTES,
            _ => return None,
        };
        let pointers = start + header_bytes..start + header_bytes + 2 * short(bytes, start + 3)?;
        let offsets = pointers.clone().step_by(2).map(|pointer| short(bytes, pointer));
        let mut extents = free_blocks(bytes, short(bytes, start + 1)?)?;
        let node = if bytes[start] == LEAF_OF_TABLE {
            let cells: Vec<_> =
                offsets.map(|offset| cell(bytes, offset?, &mut extents)).collect::<Option<_>>()?;
            cells.is_sorted_by(|a, b| a.rowid < b.rowid).then_some(Self::Leaf(cells))?
        } else {
            let mut branches: Vec<_> =
                offsets.map(|offset| branch(bytes, offset?, &mut extents)).collect::<Option<_>>()?;
            branches.push(Branch { child: PageNumber::at(bytes, start + 8)?, key: i64::MAX });
            branches.is_sorted_by(|a, b| a.key < b.key).then_some(Self::Interior(branches))?
        };
        let content_start = match short(bytes, start + 5)? {
            0 => 65_536,
            offset => offset,
        };
        let fragments = uncovered_bytes(extents, content_start..bytes.len())?;
        (pointers.end <= content_start && fragments == usize::from(bytes[start + 7])).then_some(node)
    }
}

fn free_blocks(bytes: &[u8], mut offset: usize) -> Option<Vec<Range<usize>>> {
    let mut blocks = Vec::new();
    while offset != 0 {
        blocks.push(offset..offset + short(bytes, offset + 2)?);
        offset = short(bytes, offset).filter(|next| *next == 0 || *next > offset)?;
    }
    Some(blocks)
}

fn cell(bytes: &[u8], offset: usize, extents: &mut Vec<Range<usize>>) -> Option<Cell> {
    let (payload_bytes, first) = varint(bytes.get(offset..)?)?;
    let (rowid, second) = varint(bytes.get(offset + first..)?)?;
    let payload_bytes = usize::try_from(i32::try_from(payload_bytes).ok()?).ok()?;
    let start = offset + first + second;
    let local = start..start + local_bytes(payload_bytes, most_local_bytes_of_row(bytes.len()), bytes.len());
    let overflows = local.len() < payload_bytes;
    let overflow = if overflows { PageNumber::at(bytes, local.end)? } else { PageNumber::NONE };
    let end = if overflows { local.end + 4 } else { local.end };
    extents.push(offset..end.max(offset + SMALLEST_CELL_BYTES));
    Some(Cell { offset, rowid: rowid as i64, payload_bytes, local, overflow })
}

fn branch(bytes: &[u8], offset: usize, extents: &mut Vec<Range<usize>>) -> Option<Branch> {
    let child = PageNumber::at(bytes, offset)?;
    let (key, taken) = varint(bytes.get(offset + 4..)?)?;
    extents.push(offset..offset + 4 + taken);
    Some(Branch { child, key: key as i64 })
}

/// Returns `None` if extents overlap or leave `area`.
fn uncovered_bytes(mut extents: Vec<Range<usize>>, area: Range<usize>) -> Option<usize> {
    extents.sort_unstable_by_key(|extent| extent.start);
    let mut uncovered = 0;
    let mut position = area.start;
    for extent in extents {
        uncovered += extent.start.checked_sub(position)?;
        position = extent.end;
    }
    Some(uncovered + area.end.checked_sub(position)?)
}

/// Writes at `start` the header of a leaf whose cells are those at `offsets`.
pub fn write_leaf_header(bytes: &mut [u8], start: usize, offsets: &[usize]) {
    write_header(bytes, start, LEAF_OF_TABLE, &[], offsets);
}

pub fn most_branches(usable_bytes: usize) -> usize {
    (usable_bytes - INTERIOR_HEADER_BYTES) / (BRANCH_BYTES + 2)
}

pub fn interior(branches: &[Branch], usable_bytes: usize) -> Vec<u8> {
    let (last, others) = branches.split_last().expect("an interior page has children");
    let mut bytes = vec![0; usable_bytes];
    let offsets: Vec<_> = (1..=others.len()).map(|place| usable_bytes - place * BRANCH_BYTES).collect();
    for (branch, offset) in others.iter().zip(&offsets) {
        bytes[*offset..][..4].copy_from_slice(&branch.child.0.to_be_bytes());
        bytes[offset + 4..][..9].copy_from_slice(&longest_varint(branch.key as u64));
    }
    write_header(&mut bytes, 0, INTERIOR_OF_TABLE, &last.child.0.to_be_bytes(), &offsets);
    bytes
}

fn write_header(bytes: &mut [u8], start: usize, kind: u8, last_child: &[u8], offsets: &[usize]) {
    // 65,536 is stored as 0.
    let short = |value: usize| (value as u16).to_be_bytes();
    let content_start = offsets.iter().copied().min().unwrap_or(bytes.len());
    let mut header = vec![kind, 0, 0];
    header.extend(short(offsets.len()));
    header.extend(short(content_start));
    header.push(0);
    header.extend(last_child);
    header.extend(offsets.iter().copied().flat_map(short));
    bytes[start..][..header.len()].copy_from_slice(&header);
}
