//! Gives SQLite leaf pages whose parent page is lost back to their table, where only one table can be theirs.
//!
//! SQLite adds a page to the upper levels of a tree long after the leaves below it. So the end of a file may
//! hold the only way to most of a table.

use std::mem;

use anyhow::{Context, Result};

use super::leaf::Leaf;
use super::node::Node;
use super::pages::{PageNumber, Pages};
use super::tree::{CANNOT_READ, PageReferences, Rowids, Tree, between};
use crate::support::sorting::ColdSort;
use crate::support::stop::Stop;

/// The sound leaves that no table has kept and that are not known to be free.
pub fn find_orphans(pages: &Pages, references: &PageReferences, stop: &Stop) -> Result<Vec<Leaf>> {
    let mut orphans = Vec::new();
    for page in (2..=pages.count).map(PageNumber).filter(|page| !references.has_one(*page)) {
        stop.check()?;
        if let Some(bytes) = pages.read(page).context(CANNOT_READ)?
            && let Some(Node::Leaf(cells)) = Node::parse(page, &bytes)
        {
            orphans.extend(Leaf::examine(pages, page, &bytes, &cells).context(CANNOT_READ)?);
        }
    }
    Ok(orphans)
}

/// An orphan goes to the one tree that is as wide as its rows and lacks its rowids. `trees` must be all that
/// the orphans can belong to, and no orphan may be a free page. Returns the orphans that are left.
pub fn adopt(mut orphans: Vec<Leaf>, trees: &mut [Tree], references: &mut PageReferences) -> Vec<Leaf> {
    orphans.cold_sort_by_key(|leaf| leaf.first_rowid);
    let incomplete: Vec<_> = (0..trees.len()).filter(|index| !trees[*index].gaps.is_empty()).collect();
    let mut offered: Vec<Vec<Leaf>> = trees.iter().map(|_| Vec::new()).collect();
    let mut left = Vec::new();
    for orphan in orphans {
        let mut candidates = incomplete.iter().filter(|index| could_hold(&trees[**index], &orphan));
        match (candidates.next(), candidates.next()) {
            (Some(index), None) if trees[*index].columns.is_some() => offered[*index].push(orphan),
            _ => left.push(orphan),
        }
    }
    for (tree, leaves) in trees.iter_mut().zip(offered) {
        // Two leaves with the same rowids cannot both be the table's, which shows the reasoning to be wrong.
        if leaves.is_sorted_by(|a, b| a.last_rowid < b.first_rowid) {
            leaves.iter().for_each(|leaf| references.add_overflow(leaf));
            tree.gaps = without(mem::take(&mut tree.gaps), &leaves);
            tree.leaves.extend(leaves);
            tree.leaves.cold_sort_by_key(|leaf| leaf.first_rowid);
        } else {
            left.extend(leaves);
        }
    }
    left
}

fn could_hold(tree: &Tree, orphan: &Leaf) -> bool {
    let nearest_gap = tree.gaps.get(tree.gaps.partition_point(|gap| *gap.end() < orphan.last_rowid));
    tree.columns.is_none_or(|columns| columns == orphan.columns)
        && nearest_gap.is_some_and(|gap| gap.contains(&orphan.first_rowid))
}

/// Removes the leaves' rowids from the gaps. Both lists must be in order, and each leaf must lie in a gap.
fn without(gaps: Vec<Rowids>, leaves: &[Leaf]) -> Vec<Rowids> {
    let mut leaves = leaves.iter().peekable();
    let mut remaining = Vec::new();
    for gap in gaps {
        let mut next_rowid = Some(*gap.start());
        while let Some(leaf) = leaves.next_if(|leaf| gap.contains(&leaf.first_rowid)) {
            remaining.extend(between(next_rowid, leaf.first_rowid.checked_sub(1)));
            next_rowid = leaf.last_rowid.checked_add(1);
        }
        remaining.extend(between(next_rowid, Some(*gap.end())));
    }
    remaining
}
