//! Resolves the ids and text in a row. An id that matches no row is counted and gets a placeholder.

use anyhow::Result;
use foldhash::HashMap;

use super::categories;
use super::lookups::Lookups;
use crate::model::{Agent, Anomalies, Anomaly, NameId, Names, Thread};
use crate::read::source::ReadContext;
use crate::read::sqlite::{Fields, StringCache, Table, clean, placeholder};

/// The limit is enough for the names of functions and arguments, and bounds memory if every row's text differs.
const MOST_TEXTS_REMEMBERED: usize = 1024;

/// What a recorded category means.
#[derive(Clone, Copy)]
pub struct CategoryInfo {
    /// The category in the trace.
    pub category: NameId,
    pub holds_ranges: bool,
    pub holds_instants: bool,
    pub is_of_rocprofiler_systems: bool,
}

/// Resolves ids for one worker, with caches that need no lock.
pub struct Decoder<'a> {
    pub lookups: &'a Lookups,
    pub anomalies: &'a Anomalies,
    pub names: &'a Names,
    strings: StringCache<'a>,
    texts: HashMap<Box<[u8]>, NameId>,
    categories: HashMap<NameId, CategoryInfo>,
    /// The dangling ids that are not yet counted as anomalies.
    dangling_ids: u64,
}

impl Drop for Decoder<'_> {
    fn drop(&mut self) {
        self.count_dangling_ids();
    }
}

impl<'a> Decoder<'a> {
    pub fn new(lookups: &'a Lookups, context: ReadContext<'a>) -> Self {
        Self {
            lookups,
            anomalies: context.anomalies,
            names: context.names,
            strings: StringCache::new(&lookups.strings, context.names),
            texts: HashMap::default(),
            categories: HashMap::default(),
            dangling_ids: 0,
        }
    }

    /// Returns how many ids matched no row since the last call. The caller must count them as anomalies.
    #[inline(always)]
    pub fn take_dangling_ids(&mut self) -> u64 {
        std::mem::take(&mut self.dangling_ids)
    }

    pub fn count_dangling_ids(&mut self) {
        self.anomalies.add(Anomaly::DanglingId, self.take_dangling_ids());
    }

    pub fn text(&self, bytes: &[u8]) -> Result<Box<str>> {
        Ok(clean(bytes, self.anomalies)?.into())
    }

    pub fn intern(&mut self, bytes: &[u8]) -> Result<NameId> {
        if let Some(name) = self.texts.get(bytes) {
            return Ok(*name);
        }
        let text = clean(bytes, self.anomalies)?;
        let name = self.names.intern(&text)?;
        // A text that needed repair is counted each time.
        if self.texts.len() < MOST_TEXTS_REMEMBERED && text.as_bytes() == bytes {
            self.texts.insert(bytes.into(), name);
        }
        Ok(name)
    }

    #[cold]
    pub fn placeholder(&mut self, what: &str, id: Option<i64>) -> Result<NameId> {
        self.dangling();
        self.names.intern(&placeholder(what, id))
    }

    #[cold]
    pub fn dangling(&mut self) {
        self.dangling_ids += 1;
    }

    #[inline(always)]
    pub fn string(&mut self, id: Option<i64>) -> Result<NameId> {
        let Some(id) = id else { return Ok(NameId::EMPTY) };
        match self.strings.name(id)? {
            Some(name) => Ok(name),
            None => self.placeholder("string", Some(id)),
        }
    }

    /// Reads a column that holds a string's id in a table, and the string itself in a view.
    #[inline(always)]
    pub fn name<T: Table>(&mut self, row: Fields<'_, T>, column: T) -> Result<NameId> {
        if self.lookups.is_views { self.intern(row.bytes(column)) } else { self.string(row.integer(column)) }
    }

    #[inline(always)]
    pub fn thread(&mut self, id: Option<i64>) -> Thread {
        let Some(id) = id else { return Thread::None };
        match self.lookups.threads.get(&id) {
            Some(tid) => Thread::Known(*tid),
            None if self.lookups.is_views => Thread::Known(id),
            None => {
                self.dangling();
                Thread::Dangling(id)
            }
        }
    }

    #[inline(always)]
    pub fn agent(&mut self, id: Option<i64>) -> Agent {
        let agent = self.lookups.agent(id);
        if let Agent::Dangling(_) = agent {
            self.dangling();
        }
        agent
    }

    #[inline(always)]
    pub fn size<T: Table>(&self, row: Fields<'_, T>, column: T) -> Option<u64> {
        row.size(column, self.anomalies)
    }

    #[inline(always)]
    pub fn category_info(&mut self, recorded: NameId) -> Result<CategoryInfo> {
        match self.categories.get(&recorded) {
            Some(info) => Ok(*info),
            None => self.learn_category(recorded),
        }
    }

    #[cold]
    fn learn_category(&mut self, recorded: NameId) -> Result<CategoryInfo> {
        let text = self.names.text(recorded)?;
        let info = CategoryInfo {
            category: self.names.intern(categories::category_of(&text))?,
            holds_ranges: categories::holds_ranges(&text),
            holds_instants: categories::holds_instants(&text),
            is_of_rocprofiler_systems: categories::is_of_rocprofiler_systems(&text),
        };
        self.categories.insert(recorded, info);
        Ok(info)
    }
}
