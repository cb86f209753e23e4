//! Keeps blocks of bytes in memory up to a limit, and then in a file.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use parking_lot::Mutex;

use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::stop::Stop;

/// The bytes that the allocator and the block's handle add to each block.
const BLOCK_OVERHEAD: u64 = 160;
const BLOCKS_BEFORE_GROWING: u64 = 1 << 15;
/// Blocks grow no further, because a lookup decodes a whole block.
const LARGEST_GROWN_BLOCK: u64 = 8 << 10;
const LASTING_SHARE: f64 = 0.25;

/// The memory that the blocks of all processes in flight may fill, and where the rest goes.
pub struct Budget {
    /// The budget that this one is a share of. Blocks count against both.
    whole: Option<Arc<Budget>>,
    left: AtomicU64,
    spilled: AtomicU64,
    folder: PathBuf,
    /// The largest thing so far that cannot spill, and its bytes.
    largest_held: Mutex<(u64, &'static str)>,
}

impl Budget {
    pub fn new(bytes: u64, folder: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            whole: None,
            left: bytes.into(),
            spilled: 0.into(),
            folder,
            largest_held: Mutex::default(),
        })
    }

    /// Makes a budget for blocks that must not take more than this share of what is left.
    pub fn part(self: &Arc<Self>, share: f64) -> Arc<Self> {
        let left = ((self.left.load(Relaxed) as f64 * share) as u64).into();
        Arc::new(Self {
            whole: Some(self.clone()),
            left,
            spilled: 0.into(),
            folder: self.folder.clone(),
            largest_held: Mutex::default(),
        })
    }

    /// Leaves room for memory that cannot spill and is held to the end.
    pub fn set_aside(&self, bytes: u64) {
        self.left.update(Relaxed, Relaxed, |left| left.saturating_sub(bytes));
    }

    fn take(&self, bytes: u64) -> bool {
        let is_taken = self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok();
        if is_taken && self.whole.as_ref().is_some_and(|whole| !whole.take(bytes)) {
            self.left.fetch_add(bytes, Relaxed);
            return false;
        }
        is_taken
    }

    fn give_back(&self, bytes: u64) {
        self.left.fetch_add(bytes, Relaxed);
        self.whole.iter().for_each(|whole| whole.give_back(bytes));
    }

    /// Records memory that cannot spill, so that a conversion past its limit can name the cause.
    pub fn note_held(&self, what: &'static str, bytes: u64) {
        let mut largest = self.whole.as_deref().unwrap_or(self).largest_held.lock();
        *largest = (*largest).max((bytes, what));
    }

    pub fn largest_held(&self) -> (u64, &'static str) {
        *self.largest_held.lock()
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.spilled.load(Relaxed)
    }
}

/// The blocks of one process. Its file has no name, so not even SIGKILL leaves it behind.
pub struct Store {
    budget: Arc<Budget>,
    stop: Stop,
    file: OnceLock<io::Result<File>>,
    file_len: AtomicU64,
}

impl Store {
    pub fn new(budget: &Arc<Budget>, stop: &Stop) -> Arc<Self> {
        Arc::new(Self {
            budget: budget.clone(),
            stop: stop.clone(),
            file: OnceLock::new(),
            file_len: 0.into(),
        })
    }

    /// For records that outlive every timeline, and so may fill only a share of the memory that is left.
    pub fn lasting(budget: &Arc<Budget>, stop: &Stop) -> Arc<Self> {
        Self::new(&budget.part(LASTING_SHARE), stop)
    }

    pub fn note_held(&self, what: &'static str, bytes: u64) {
        self.budget.note_held(what, bytes);
    }

    pub(super) fn has_room_for(&self, bytes: u64) -> bool {
        self.budget.left.load(Relaxed) >= bytes
    }

    /// Each block that has spilled keeps a handle in memory, so small blocks grow with the file.
    pub(super) fn block_bytes(&self, wanted: usize) -> usize {
        let least = (self.file_len.load(Relaxed) / BLOCKS_BEFORE_GROWING).min(LARGEST_GROWN_BLOCK);
        wanted.max(least as usize)
    }

    pub(super) fn keep(self: &Arc<Self>, bytes: &[u8]) -> Result<Block> {
        self.stop.check()?;
        let len = bytes.len() as u64;
        let storage = if self.budget.take(len + BLOCK_OVERHEAD) {
            Storage::Memory(bytes.into())
        } else {
            let offset = self.file_len.fetch_add(len, Relaxed);
            self.file()?.write_all_at(bytes, offset).map_err(|error| self.failure(&error))?;
            self.budget.whole.as_ref().unwrap_or(&self.budget).spilled.fetch_add(len, Relaxed);
            Storage::File(offset)
        };
        Ok(Block { store: self.clone(), storage, len: bytes.len() })
    }

    fn file(&self) -> Result<&File> {
        let file = self.file.get_or_init(|| tempfile::tempfile_in(&self.budget.folder));
        file.as_ref().map_err(|error| self.failure(error))
    }

    fn failure(&self, error: &io::Error) -> anyhow::Error {
        let folder = crate::support::text::shown(&self.budget.folder);
        let error = ErrorKind::Resources.error(format!("cannot spill to {folder}: {error}"));
        error.remedy(Remedy::OtherTempDir).remedy(Remedy::MoreMemory).into()
    }
}

enum Storage {
    Memory(Box<[u8]>),
    File(u64),
}

pub(super) struct Block {
    store: Arc<Store>,
    storage: Storage,
    len: usize,
}

impl Block {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        self.read_part(0..self.len)
    }

    pub fn read_part(&self, part: Range<usize>) -> Result<Cow<'_, [u8]>> {
        self.store.stop.check()?;
        match &self.storage {
            Storage::Memory(bytes) => Ok(Cow::Borrowed(&bytes[part])),
            Storage::File(offset) => {
                let mut bytes = vec![0; part.len()];
                self.store
                    .file()?
                    .read_exact_at(&mut bytes, offset + part.start as u64)
                    .map_err(|error| self.store.failure(&error))?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Reads the block for the last time, which gives its share of the budget back.
    pub fn take(mut self) -> Result<Vec<u8>> {
        match &mut self.storage {
            Storage::Memory(bytes) => Ok(std::mem::take(bytes).into()),
            Storage::File(_) => Ok(self.read()?.into_owned()),
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Storage::Memory(_) = self.storage {
            self.store.budget.give_back(self.len as u64 + BLOCK_OVERHEAD);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_blocks_grow_with_the_file_up_to_a_limit() {
        let store = Store::new(&Budget::new(0, std::env::temp_dir()), &Default::default());
        let sizes_at = |spilled: u64| {
            store.file_len.store(spilled, Relaxed);
            [2 << 10, 32 << 10].map(|wanted| store.block_bytes(wanted) >> 10)
        };
        assert_eq!([0, 128 << 20, 1 << 40].map(sizes_at), [[2, 32], [4, 32], [8, 32]]);
    }
}
