//! The names of one process: functions, kernels, categories and counters.
//!
//! Text that a user writes, like that of a range or an argument, may differ in every row. So it is not kept here,
//! but travels with its row, where it can spill.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::name_id::{NameId, attribute};
use crate::support::spill::{Store, Texts};

/// The limit in bytes is far above the longest template instantiation seen, and fits OTF2's largest chunk.
pub const LONGEST_NAME: usize = 4 << 20;

/// The names of a finished timeline.
pub type NameTable = Texts<NameId>;

/// The name table while a process is read. Workers cache its ids, so they seldom wait for its lock.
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
