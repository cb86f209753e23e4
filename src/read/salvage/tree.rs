//! Walks down each SQLite table's b-tree, from its root to the leaf pages that certainly belong to it.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};

use super::leaf::Leaf;
use super::node::Node;
use super::pages::{PageNumber, Pages};
use crate::support::stop::Stop;

/// SQLite refuses deeper trees too.
const DEEPEST_LEVEL: usize = 20;
pub const CANNOT_READ: &str = "cannot read its private copy";

pub type Rowids = RangeInclusive<i64>;

/// What is left of one table.
pub struct Tree {
    /// The number of columns, or `None` if the table's definition is not understood.
    pub columns: Option<usize>,
    /// The leaves are in the order of their rowids.
    pub leaves: Vec<Leaf>,
    /// The rowids between leaves where a page is lost, in order.
    pub gaps: Vec<Rowids>,
}

/// How often each page is referred to. In a sound file that is once, so a second reference means that one
/// of the two is damaged. Neither is believed.
pub struct PageReferences(Vec<u8>);

impl PageReferences {
    pub fn new(pages: &Pages) -> Self {
        Self(vec![0; pages.count as usize + 1])
    }

    pub fn add(&mut self, page: PageNumber) {
        if let Some(count) = self.0.get_mut(page.0 as usize) {
            *count = count.saturating_add(1);
        }
    }

    pub fn add_overflow(&mut self, leaf: &Leaf) {
        leaf.overflow.iter().for_each(|(_, page)| self.add(*page));
    }

    pub fn has_several(&self, page: PageNumber) -> bool {
        self.0[page.0 as usize] > 1
    }

    pub fn has_one(&self, page: PageNumber) -> bool {
        self.0[page.0 as usize] == 1
    }
}

/// One table's leaves before it is known which pages other tables refer to.
pub struct Walk {
    root: PageNumber,
    columns: Option<usize>,
    /// `None` stands for a page that is lost, with all below it.
    leaves: Vec<Option<Leaf>>,
    widest: usize,
}

impl Walk {
    pub fn down_from(
        root: PageNumber,
        columns: Option<usize>,
        pages: &Pages,
        references: &mut PageReferences,
        stop: &Stop,
    ) -> Result<Self> {
        let mut walk = Self { root, columns, leaves: Vec::new(), widest: 0 };
        let mut pending = vec![(root, i64::MIN..=i64::MAX, 0)];
        while let Some((page, bounds, level)) = pending.pop() {
            stop.check()?;
            let bytes = pages.read(page).context(CANNOT_READ)?.filter(|_| level < DEEPEST_LEVEL);
            let node = bytes.as_ref().and_then(|bytes| Node::parse(page, bytes));
            match (bytes, node) {
                (_, Some(Node::Leaf(cells))) if cells.is_empty() && level == 0 => references.add(page),
                (Some(bytes), Some(Node::Leaf(cells))) => {
                    let leaf = Leaf::examine(pages, page, &bytes, &cells).context(CANNOT_READ)?;
                    walk.add(leaf, &bounds, references);
                }
                (_, Some(Node::Interior(branches)))
                    if branches.iter().rev().skip(1).all(|branch| bounds.contains(&branch.key)) =>
                {
                    references.add(page);
                    for (index, branch) in branches.iter().enumerate().rev() {
                        let lowest = if index == 0 { *bounds.start() } else { branches[index - 1].key + 1 };
                        pending.push((branch.child, lowest..=branch.key.min(*bounds.end()), level + 1));
                    }
                }
                _ => walk.leaves.push(None),
            }
        }
        Ok(walk)
    }

    fn add(&mut self, leaf: Option<Leaf>, bounds: &Rowids, references: &mut PageReferences) {
        // Columns can be added to a table, so its rows may widen. A leaf with no sound row has no width.
        let widths = self.widest..=self.columns.unwrap_or(usize::MAX);
        let leaf = leaf.filter(|leaf| {
            let is_in_bounds = bounds.contains(&leaf.first_rowid) && bounds.contains(&leaf.last_rowid);
            is_in_bounds && (leaf.columns == 0 || widths.contains(&leaf.columns))
        });
        if let Some(leaf) = &leaf {
            self.widest = self.widest.max(leaf.columns);
            references.add(leaf.page);
            references.add_overflow(leaf);
        }
        self.leaves.push(leaf);
    }

    pub fn settle(self, references: &PageReferences) -> Tree {
        let mut tree = Tree { columns: self.columns, leaves: Vec::new(), gaps: Vec::new() };
        let mut is_in_gap = self.leaves.is_empty() && references.has_several(self.root);
        let mut next_rowid = Some(i64::MIN);
        for leaf in self.leaves {
            let Some(leaf) = leaf.filter(|leaf| !references.has_several(leaf.page)) else {
                is_in_gap = true;
                continue;
            };
            if is_in_gap {
                tree.gaps.extend(between(next_rowid, leaf.first_rowid.checked_sub(1)));
            }
            is_in_gap = false;
            next_rowid = leaf.last_rowid.checked_add(1);
            tree.leaves.push(leaf);
        }
        if is_in_gap {
            tree.gaps.extend(between(next_rowid, Some(i64::MAX)));
        }
        tree
    }
}

pub fn between(first: Option<i64>, last: Option<i64>) -> Option<Rowids> {
    Some(first?..=last?).filter(|rowids| !rowids.is_empty())
}
