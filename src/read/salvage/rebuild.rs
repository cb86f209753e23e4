//! Writes the sound rows and the views of a private copy to a new database.

use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::leaf::Leaf;
use super::new_database::Target;
use super::pages::{PageNumber, Pages};
use super::tree::{CANNOT_READ, PageReferences, Tree, Walk};
use super::{connection, losses, new_tree, orphan_pages};
use crate::support::scratch::Scratch;
use crate::support::stop::Stop;
use crate::support::text::{counted, printable};

const SCHEMA_COLUMNS: usize = 5;
const SCHEMA_DEFINITION: &str = "CREATE TABLE old_schema (type, name, tbl_name, rootpage, sql)";

pub struct Rebuilt {
    pub path: PathBuf,
    pub losses: Vec<String>,
}

/// A table or a view. Indexes and triggers hold no rows, and are not kept.
struct Relation {
    is_view: bool,
    name: String,
    root: PageNumber,
    definition: String,
}

struct Schema {
    relations: Vec<Relation>,
    is_complete: bool,
}

/// Returns `None` if no row can be saved. The copy is overwritten in the process.
pub fn rebuild(copy: &Path, scratch: &Scratch, stop: &Stop) -> Result<Option<Rebuilt>> {
    let Some(pages) = Pages::open(copy).context(CANNOT_READ)? else { return Ok(None) };
    let mut references = PageReferences::new(&pages);
    let (free, all_free_are_known) = pages.free().context(CANNOT_READ)?;
    free.into_iter().for_each(|page| references.add(page));
    let source = Source { path: copy, pages, all_free_are_known, scratch, stop };
    let schema = source.schema(&mut references)?;

    let path = TempPath::try_from_path(scratch.new_path()?).map_err(|error| scratch.write_error(error))?;
    let mut target = Target::create(&path, stop).map_err(|error| scratch.write_error(error))?;
    let mut losses = Vec::new();
    if !schema.is_complete {
        losses.push("the list of tables is damaged, so whole tables or views may be lost".into());
    }
    let mut tables = Vec::new();
    let mut walks = Vec::new();
    for relation in &schema.relations {
        // SQLite makes its internal tables when it needs them.
        let is_internal = relation.name.starts_with("sqlite_");
        let is_defined =
            !is_internal && source.unless_refused(target.define(&relation.definition))?.is_some();
        let columns = target.stored_columns(&relation.name).ok().filter(|_| is_defined && !relation.is_view);
        let is_usable = if relation.is_view { is_defined } else { columns.is_some() };
        if !is_usable && !is_internal {
            losses.push(format!(
                "`{}` is left out: its definition is damaged or of an unusual kind",
                printable(&relation.name)
            ));
        }
        if !relation.is_view {
            tables.push(relation);
            walks.push(Walk::down_from(relation.root, columns, &source.pages, &mut references, stop)?);
        }
    }
    let mut trees: Vec<_> = walks.into_iter().map(|walk| walk.settle(&references)).collect();
    let mut orphans = orphan_pages::find_orphans(&source.pages, &references, stop)?;
    if schema.is_complete && all_free_are_known {
        orphans = orphan_pages::adopt(orphans, &mut trees, &mut references);
    }

    let mut saved_in_all = 0;
    let losses_before_rows = losses.len();
    for (table, tree) in tables.into_iter().zip(&trees).filter(|(_, tree)| tree.columns.is_some()) {
        let mut saved = 0;
        if source.expose(&table.name, &table.definition, tree, &references)? {
            saved = source.unless_refused(target.copy(&table.name, copy))?.unwrap_or(0);
        }
        losses.extend(losses::describe(&table.name, saved, rows_in(&tree.leaves) - saved, &tree.gaps));
        saved_in_all += saved;
    }
    if !orphans.is_empty() {
        let rows = counted(rows_in(&orphans), "readable row is", "readable rows are");
        losses.push(format!("{rows} left out, as it is not certain where they belong"));
    }
    if losses.len() == losses_before_rows {
        losses.push("no row is known to be lost".into());
    }
    if saved_in_all == 0 {
        return Ok(None);
    }
    Ok(Some(Rebuilt { path: path.keep().map_err(|error| scratch.write_error(error))?, losses }))
}

fn rows_in(leaves: &[Leaf]) -> u64 {
    leaves.iter().map(|leaf| u64::from(leaf.rows)).sum()
}

/// The private copy.
struct Source<'a> {
    path: &'a Path,
    pages: Pages,
    all_free_are_known: bool,
    scratch: &'a Scratch,
    stop: &'a Stop,
}

impl Source<'_> {
    fn schema(&self, references: &mut PageReferences) -> Result<Schema> {
        let walk =
            Walk::down_from(PageNumber::FIRST, Some(SCHEMA_COLUMNS), &self.pages, references, self.stop)?;
        let mut tree = walk.settle(references);
        if !tree.gaps.is_empty() && self.all_free_are_known {
            let mut orphans = orphan_pages::find_orphans(&self.pages, references, self.stop)?;
            orphans.retain(|leaf| leaf.looks_like_schema);
            orphan_pages::adopt(orphans, slice::from_mut(&mut tree), references);
            for leaf in &tree.leaves {
                if !references.has_one(leaf.page) {
                    references.add(leaf.page);
                }
            }
        }
        let mut rows = Vec::new();
        if self.expose("old_schema", SCHEMA_DEFINITION, &tree, references)? {
            rows = self.unless_refused(read_schema(self.path))?.unwrap_or_default();
        }
        let is_complete = tree.gaps.is_empty() && rows.len() as u64 == rows_in(&tree.leaves);
        Ok(Schema { relations: rows.into_iter().flatten().collect(), is_complete })
    }

    /// Makes the sound rows of `tree` all that SQLite sees in the copy. Says whether there are any.
    fn expose(&self, name: &str, definition: &str, tree: &Tree, references: &PageReferences) -> Result<bool> {
        if tree.leaves.is_empty() {
            return Ok(false);
        }
        let root = new_tree::grow(&tree.leaves, &self.pages, references)
            .map_err(|error| self.scratch.write_error(error))?;
        let Some(root) = root else { return Ok(false) };
        Ok(self.unless_refused(new_tree::declare(self.path, name, definition, root))?.is_some())
    }

    /// Returns `None` if SQLite failed because of what the file holds.
    fn unless_refused<T>(&self, outcome: rusqlite::Result<T>) -> Result<Option<T>> {
        self.stop.check()?;
        match outcome {
            Err(error) if connection::is_disk_fault(&error) => Err(self.scratch.write_error(error)),
            outcome => Ok(outcome.ok()),
        }
    }
}

/// Returns an item for each row that makes sense. The item is `None` for an index or a trigger.
fn read_schema(path: &Path) -> rusqlite::Result<Vec<Option<Relation>>> {
    let connection = connection::open(path)?;
    let mut statement = connection.prepare("SELECT type, name, rootpage, sql FROM old_schema")?;
    let rows = statement.query_map([], |row| {
        let is_view = match row.get_ref(0)?.as_str()? {
            "table" => false,
            "view" => true,
            "index" | "trigger" => return Ok(None),
            _ => return Err(rusqlite::Error::InvalidQuery),
        };
        Ok(Some(Relation {
            is_view,
            name: row.get(1)?,
            root: PageNumber(row.get(2)?),
            definition: row.get(3)?,
        }))
    })?;
    Ok(rows.flatten().collect())
}
