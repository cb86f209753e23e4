//! Moves sorted records from one store to another, some blocks at a time and without decoding them.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::records::{Key, SortedRecords};
use super::store::Store;

/// Some consecutive blocks of a sequence.
#[derive(Serialize, Deserialize)]
pub struct Parcel {
    blocks: Vec<(Key, ByteBuf)>,
    /// The last key of the whole sequence.
    last: Key,
}

impl SortedRecords {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Takes blocks off the front until `allowance`, in bytes, is used up. The last block may exceed it.
    pub fn take_parcel(&mut self, allowance: &mut usize) -> Result<Parcel> {
        let fitting = self
            .blocks
            .iter()
            .take_while(|(_, block)| std::mem::replace(allowance, allowance.saturating_sub(block.len())) > 0);
        let count = fitting.count();
        let blocks = self.blocks.drain(..count).map(|(first, block)| Ok((first, block.take()?.into())));
        Ok(Parcel { blocks: blocks.collect::<Result<_>>()?, last: self.last })
    }

    /// The parcels of a sequence must be added in the order in which they were taken.
    pub fn add_parcel(&mut self, parcel: Parcel, store: &Arc<Store>) -> Result<()> {
        for (first, bytes) in parcel.blocks {
            self.blocks.push((first, store.keep(&bytes)?));
        }
        self.last = parcel.last;
        Ok(())
    }
}
