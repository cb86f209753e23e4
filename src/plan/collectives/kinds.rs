//! Sorts a participant's operations into kinds, each of which is likely to use one communicator.
//!
//! A program repeats itself, so operations from one place in it have a like channel, a like pause before
//! them and a like duration. A kind may still be mixed, and one communicator may have several.

use super::pool::{EntryId, Pool, PooledOperation};
use super::statistics::US;

/// Fewer operations than this prove little on their own.
const SMALLEST_KIND: usize = 10;
const MOST_PARTS: usize = 128;

/// Each part keeps the order given. Channels that are hardly used make one part together.
pub fn by_channel(pool: &Pool, ids: &[EntryId]) -> Vec<Vec<EntryId>> {
    let channel = |id: &EntryId| pool.entry(*id).channel;
    let mut sorted = ids.to_vec();
    sorted.sort_by_key(channel);
    let (busy, rare): (Vec<_>, Vec<_>) =
        sorted.chunk_by(|a, b| channel(a) == channel(b)).partition(|part| part.len() >= SMALLEST_KIND);
    let mut parts: Vec<_> = busy.into_iter().map(<[_]>::to_vec).collect();
    if !rare.is_empty() {
        parts.push(in_order(pool, rare.concat()));
    }
    parts
}

/// Divides the operations of one channel. Each kind is in order of end.
pub fn by_timing(pool: &Pool, ids: Vec<EntryId>) -> Vec<Vec<EntryId>> {
    // Times of a few microseconds differ by large factors and mean the same.
    let pause = |entry: &PooledOperation| f64::from(entry.pause) + 20.0 * US;
    let duration = |entry: &PooledOperation| entry.end - entry.start + 20.0 * US;
    let by_pause = divide(pool, ids, pause, 1.8);
    // A duration includes waiting, so only a larger difference means another kind.
    let by_duration = by_pause.into_iter().flat_map(|part| divide(pool, part, duration, 2.5));
    by_duration.map(|kind| in_order(pool, kind)).collect()
}

/// Cuts at the widest gaps, until the values of each part, but for a few at either end, are within `ratio`.
fn divide(
    pool: &Pool,
    ids: Vec<EntryId>,
    value: impl Fn(&PooledOperation) -> f64,
    ratio: f64,
) -> Vec<Vec<EntryId>> {
    let smallest = SMALLEST_KIND.max(ids.len() / MOST_PARTS);
    let mut valued: Vec<_> = ids.into_iter().map(|id| (value(pool.entry(id)), id)).collect();
    valued.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut parts = Vec::new();
    let mut undivided = vec![valued.as_slice()];
    while let Some(part) = undivided.pop() {
        let is_wide = || part[part.len() - smallest].0 > ratio * part[smallest - 1].0;
        let gap = |index: &usize| part[*index].0 / part[index - 1].0;
        let cuts = smallest..=part.len().saturating_sub(smallest);
        match cuts.max_by(|a, b| gap(a).total_cmp(&gap(b))) {
            Some(cut) if is_wide() => undivided.extend([&part[cut..], &part[..cut]]),
            _ => parts.push(part.iter().map(|&(_, id)| id).collect()),
        }
    }
    parts
}

fn in_order(pool: &Pool, mut ids: Vec<EntryId>) -> Vec<EntryId> {
    ids.sort_by(|&a, &b| pool.entry(a).end.total_cmp(&pool.entry(b).end));
    ids
}
