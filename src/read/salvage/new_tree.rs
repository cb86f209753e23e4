//! Turns the private copy into an SQLite database of one table, whose new b-tree holds only the undamaged rows.

use std::io;
use std::path::Path;

use super::connection;
use super::leaf::{Leaf, Slot};
use super::node::{self, Branch, Node};
use super::pages::{PageNumber, Pages};
use super::tree::PageReferences;
use crate::read::sqlite::page::FILE_HEADER_BYTES;

/// Appends a tree over `leaves`, and empties the schema. Returns the root, or `None` if no row is sound.
pub fn grow(leaves: &[Leaf], pages: &Pages, references: &PageReferences) -> io::Result<Option<PageNumber>> {
    let mut level = Vec::new();
    for leaf in leaves {
        level.extend(prune(leaf, pages, references)?.map(|child| Branch { child, key: leaf.last_rowid }));
    }
    let usable_bytes = pages.header.usable_bytes;
    while level.len() > 1 {
        // The children are shared out evenly, since SQLite takes a page with a single child for damage.
        let parents = level.len().div_ceil(node::most_branches(usable_bytes));
        let mut upper = Vec::new();
        for parent in 0..parents {
            let branches = &level[parent * level.len() / parents..(parent + 1) * level.len() / parents];
            let child = pages.append(node::interior(branches, usable_bytes))?;
            upper.push(Branch { child, key: branches[branches.len() - 1].key });
        }
        level = upper;
    }
    let mut first = vec![0; usable_bytes];
    node::write_leaf_header(&mut first, FILE_HEADER_BYTES, &[]);
    pages.replace_first(first)?;
    Ok(level.first().map(|root| root.child))
}

/// Enters the tree that `grow` has just made in the schema.
pub fn declare(path: &Path, name: &str, definition: &str, root: PageNumber) -> rusqlite::Result<()> {
    let connection = connection::open(path)?;
    connection
        .execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA writable_schema = ON")?;
    connection
        .execute("INSERT INTO sqlite_schema VALUES ('table', ?1, ?1, ?2, ?3)", (name, root.0, definition))?;
    Ok(())
}

/// Returns the leaf's page if that can stay, or else a copy that lists only the sound rows.
fn prune(leaf: &Leaf, pages: &Pages, references: &PageReferences) -> io::Result<Option<PageNumber>> {
    let shared = leaf.overflow.iter().filter(|(_, page)| references.has_several(*page));
    let dropped: Vec<Slot> = shared.map(|(slot, _)| *slot).chain(leaf.damaged.iter().copied()).collect();
    if dropped.is_empty() && leaf.page != PageNumber::FIRST {
        return Ok(Some(leaf.page));
    }
    let Some(mut bytes) = pages.read(leaf.page)? else { return Ok(None) };
    let Some(Node::Leaf(cells)) = Node::parse(leaf.page, &bytes) else { return Ok(None) };
    let kept = (0..).map(Slot).zip(cells).filter(|(slot, _)| !dropped.contains(slot));
    let offsets: Vec<_> = kept.map(|(_, cell)| cell.offset).collect();
    if offsets.is_empty() {
        return Ok(None);
    }
    node::write_leaf_header(&mut bytes, 0, &offsets);
    pages.append(bytes).map(Some)
}
