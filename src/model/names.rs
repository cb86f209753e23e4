//! The names of one process: functions, kernels, categories and counters.
//!
//! What a user writes, like the text of a range or an argument, may differ in every row. It is no name,
//! and travels with its row, so that it can spill.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::name_id::{NameId, attribute};
use crate::support::spill::{Store, Texts};

/// Far above the longest template instantiation seen, and well inside OTF2's largest chunk.
pub const LONGEST_NAME: usize = 4 << 20;

/// The names of a finished timeline.
pub type NameTable = Texts<NameId>;

/// Workers keep caches in front of it, so its lock stays cold.
pub struct Names(Mutex<NameTable>);

impl Names {
    pub fn new(store: &Arc<Store>) -> Result<Self> {
        let mut table = Texts::new(Some(store));
        for name in attribute::ALL {
            table.intern(name)?;
        }
        Ok(Self(Mutex::new(table)))
    }

    pub fn intern(&self, text: &str) -> Result<NameId> {
        self.0.lock().intern(text)
    }

    pub fn text(&self, id: NameId) -> Result<String> {
        Ok(self.0.lock().get(id)?.into_owned())
    }

    pub fn into_table(self) -> NameTable {
        self.0.into_inner()
    }
}
