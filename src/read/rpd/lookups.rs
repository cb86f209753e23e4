//! What every scan of one process needs: where its rows are, what is wanted of them, and its strings.

use std::collections::BTreeSet;
use std::hash::Hash;

use anyhow::Result;
use foldhash::HashMap;

use super::layout::Layout;
use super::row_kinds::BackEnd;
use super::tables::{ArgumentStrings, Strings};
use crate::model::{Anomaly, Row};
use crate::read::capture::Capture;
use crate::read::source::{ReadContext, RowRequest};
use crate::read::sqlite::{Database, StringTable, placeholder};

/// The limit is enough for the names of functions and kernels, and bounds memory if every row's name differs.
const MOST_REMEMBERED: usize = 16_384;

pub struct Lookups<'a> {
    pub database: &'a Database,
    pub layout: &'a Layout,
    pub wanted: RowRequest,
    pub context: ReadContext<'a>,
    pub names: StringTable,
    /// The back end, if the session's strings show it.
    pub back_end: Option<BackEnd>,
    arguments: Option<StringTable>,
    is_salvaged: bool,
}

/// A string, or a placeholder for one that its table lacks.
pub struct Resolved {
    pub text: Box<str>,
    pub is_lost: bool,
}

impl<'a> Lookups<'a> {
    pub fn read(
        capture: &'a Capture,
        layout: &'a Layout,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Self> {
        let ReadContext { store, anomalies, .. } = context;
        let database = capture.database()?;

        let mut back_ends = BTreeSet::new();
        let query = layout.queries().next().zip(layout.name_ids.clone());
        let query = query.map(|(query, ids)| query.between(Strings::Id, ids));
        let names =
            StringTable::read(database, query, [Strings::Id, Strings::Text], store, anomalies, |_, text| {
                back_ends.extend(BackEnd::that_writes(text));
            })?;
        let back_end = if back_ends.len() == 1 { back_ends.pop_first() } else { None };

        let mut arguments = None;
        if let Some(ids) = layout.argument_ids.clone() {
            let are_wanted = wanted.links_and_texts || wanted.arguments || wanted.other_rows;
            let query = layout.queries().next().filter(|_| are_wanted);
            let query = query.map(|query| query.between(ArgumentStrings::Id, ids));
            let columns = [ArgumentStrings::Id, ArgumentStrings::Text];
            arguments = Some(StringTable::read(database, query, columns, store, anomalies, |_, _| {})?);
        }
        Ok(Self {
            database,
            layout,
            wanted,
            context,
            names,
            back_end,
            arguments,
            is_salvaged: capture.is_salvaged,
        })
    }

    pub fn arguments(&self) -> &StringTable {
        self.arguments.as_ref().unwrap_or(&self.names)
    }

    pub fn name(&self, id: Option<i64>) -> Result<Resolved> {
        let found = id.map(|id| self.names.text(id)).transpose()?;
        Ok(resolved(id, found.flatten()))
    }

    /// Counts an id that matches no row. In a salvaged file it means that part of the row was lost.
    #[cold]
    pub fn note_lost_string<T>(&self, row: &mut Row<T>) {
        if self.is_salvaged {
            row.fault = Some(Anomaly::IncompleteRow);
        } else {
            self.context.anomalies.note(Anomaly::DanglingId);
        }
    }
}

/// Returns a string for each id, and an empty one where there is no id.
pub fn resolve_all(table: &StringTable, ids: &[Option<i64>]) -> Result<Vec<Resolved>> {
    let mut found = vec![None; ids.len()];
    table.join(ids, |position, text| found[position] = Some(text))?;
    Ok(ids.iter().zip(found).map(|(id, text)| resolved(*id, text)).collect())
}

#[inline]
fn resolved(id: Option<i64>, found: Option<Box<str>>) -> Resolved {
    if found.is_none() && id.is_some() {
        return Resolved { text: placeholder("string", id).into(), is_lost: true };
    }
    Resolved { text: found.unwrap_or_default(), is_lost: false }
}

/// A bounded cache of what one worker has worked out from the strings behind some ids.
pub struct Memo<K, V>(HashMap<K, V>);

impl<K: Hash + Eq, V: Copy> Memo<K, V> {
    pub fn new() -> Self {
        Self(HashMap::default())
    }

    #[inline]
    pub fn get(&mut self, key: K, learn: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(known) = self.0.get(&key) {
            return Ok(*known);
        }
        if self.0.len() == MOST_REMEMBERED {
            self.0.clear();
        }
        let value = learn()?;
        self.0.insert(key, value);
        Ok(value)
    }
}
