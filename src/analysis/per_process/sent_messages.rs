//! What one rank sent to each of its peers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::support::sorting::ColdSort;
use crate::support::spill::{decode, encode};
use crate::timeline::Traffic;

/// A job may have millions of pairs of ranks, so they are packed into a few bytes each.
#[derive(Default, Serialize, Deserialize)]
pub struct SentMessages {
    /// The sender's rank in `MPI_COMM_WORLD`.
    pub rank: u64,
    pub peers: usize,
    #[serde(with = "serde_bytes")]
    packed: Vec<u8>,
}

impl SentMessages {
    pub fn new(rank: u64, by_receiver: &BTreeMap<u32, Traffic>) -> Self {
        let mut peers = Vec::from_iter(by_receiver);
        peers.cold_sort_by_key(|(receiver, traffic)| (Reverse(traffic.bytes), **receiver));
        let mut packed = Vec::new();
        peers.iter().for_each(|peer| encode(peer, &mut packed));
        packed.shrink_to_fit();
        Self { rank, peers: peers.len(), packed }
    }

    /// Each receiver with what it was sent, the most bytes first.
    pub fn iter(&self) -> impl Iterator<Item = Result<(u32, Traffic)>> {
        let mut rest = &self.packed[..];
        (0..self.peers).map(move |_| decode(&mut rest))
    }
}
