//! Shares uneven work out among the threads.

use std::cmp::Reverse;

use anyhow::Result;
use rayon::prelude::*;

use super::sorting::ColdSort;

/// Maps in parallel and keeps the order. The heaviest items start first, so that none runs alone at the end.
pub fn heaviest_first<I: Send, O: Send>(
    items: impl IntoIterator<Item = I>,
    weights: Vec<u64>,
    work: impl Fn(I) -> Result<O> + Sync,
) -> Result<Vec<O>> {
    let mut queue: Vec<_> = items.into_iter().zip(weights).enumerate().collect();
    queue.cold_sort_by_key(|(_, (_, weight))| Reverse(*weight));
    let results = queue.into_iter().par_bridge().map(|(position, (item, _))| Ok((position, work(item)?)));
    let mut results = results.collect::<Result<Vec<_>>>()?;
    results.cold_sort_by_key(|(position, _)| *position);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
