//! A table of strings by id. It holds a few names in most captures, and a text for every range in some.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use foldhash::HashMap;

use super::database::Database;
use super::relation::Query;
use super::table::Table;
use super::text::clean;
use crate::model::{Anomalies, NameId, Names};
use crate::support::spill::{FeedOrder, Index, IndexBuilder, Store};

/// Strings past this many bytes go to an index that can spill.
const MOST_BYTES_HELD: usize = 2 << 20;
const BYTES_PER_ENTRY: usize = 64;

#[derive(Default)]
pub struct StringTable {
    held: HashMap<i64, (Box<str>, OnceLock<NameId>)>,
    rest: Index<Box<str>>,
}

impl StringTable {
    /// `seen` is shown every id and string.
    pub fn read<T: Table>(
        database: &Database,
        query: Option<Query<'_, T>>,
        [id_column, string_column]: [T; 2],
        store: &Arc<Store>,
        anomalies: &Anomalies,
        mut seen: impl FnMut(i64, &str),
    ) -> Result<Self> {
        let Some(query) = query else { return Ok(Self::default()) };
        let mut held = HashMap::default();
        let mut held_bytes = 0;
        let rest = IndexBuilder::<Box<str>>::new(store);
        let mut feed = rest.feed(FeedOrder(0));
        query.for_each(database, |row| {
            let id = row.integer(id_column).unwrap_or(0);
            let text: Box<str> = clean(row.bytes(string_column), anomalies)?.into();
            seen(id, &text);
            held_bytes += text.len() + BYTES_PER_ENTRY;
            if held_bytes > MOST_BYTES_HELD {
                return feed.push(id as u64, &text);
            }
            held.insert(id, (text, OnceLock::new()));
            Ok(())
        })?;
        feed.finish()?;
        Ok(Self { held, rest: rest.build()? })
    }

    /// Calls `found(position, text)` for each of the ids that the table has.
    pub fn join(&self, ids: &[Option<i64>], mut found: impl FnMut(usize, Box<str>)) -> Result<()> {
        let missing = ids.iter().enumerate().map(|(position, id)| match self.held.get(&(*id)?) {
            Some((text, _)) => {
                found(position, text.clone());
                None
            }
            None => id.map(|id| id as u64),
        });
        let missing: Vec<_> = missing.collect();
        self.rest.join(missing.into_iter(), found)
    }

    pub fn text(&self, id: i64) -> Result<Option<Box<str>>> {
        let mut text = None;
        self.join(&[Some(id)], |_, found| text = Some(found))?;
        Ok(text)
    }
}

/// Stands in for the name that an id should have led to.
pub fn placeholder(what: &str, id: Option<i64>) -> String {
    format!("<unknown {what} {}>", id.map_or("NULL".into(), |id| id.to_string()))
}

/// One worker's cache of the strings that serve as names.
pub struct StringCache<'a> {
    table: &'a StringTable,
    names: &'a Names,
    from_rest: HashMap<i64, Option<NameId>>,
}

impl<'a> StringCache<'a> {
    pub fn new(table: &'a StringTable, names: &'a Names) -> Self {
        Self { table, names, from_rest: HashMap::default() }
    }

    /// Returns `None` if the table lacks the id.
    #[inline(always)]
    pub fn name(&mut self, id: i64) -> Result<Option<NameId>> {
        match self.table.held.get(&id).and_then(|(_, name)| name.get()) {
            Some(name) => Ok(Some(*name)),
            None => self.intern(id),
        }
    }

    #[inline(never)]
    fn intern(&mut self, id: i64) -> Result<Option<NameId>> {
        if let Some((text, name)) = self.table.held.get(&id) {
            let interned = self.names.intern(text)?;
            return Ok(Some(*name.get_or_init(|| interned)));
        }
        if let Some(known) = self.from_rest.get(&id) {
            return Ok(*known);
        }
        let name = self.table.text(id)?.map(|text| self.names.intern(&text)).transpose()?;
        self.from_rest.insert(id, name);
        Ok(name)
    }
}
