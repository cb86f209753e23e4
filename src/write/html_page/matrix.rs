//! The matrix of the bytes that each rank sent to each other. In a large job, a cell stands for a block of ranks.

use anyhow::Result;

use crate::analysis::Overview;
use crate::analysis::units::size;

const MOST_BLOCKS: u64 = 32;
/// A cell with any traffic is at least this opaque, so that it differs from an empty one.
const LEAST_OPACITY: f64 = 0.15;

pub struct Matrix {
    /// The ranks of each block, like `4` or `4-7`.
    pub blocks: Vec<String>,
    /// A row for each sending block.
    pub rows: Vec<Vec<Option<MatrixCell>>>,
    pub most: String,
}

pub struct MatrixCell {
    pub bytes: String,
    pub opacity: String,
}

/// Returns `None` if the shown run has no logged message.
pub fn matrix(overview: &Overview) -> Result<Option<Matrix>> {
    let senders =
        || overview.shown_processes().map(|process| &process.profile.sent).filter(|sent| sent.peers > 0);
    let mut last_rank = None;
    for sent in senders() {
        for receiver in sent.iter() {
            last_rank = last_rank.max(Some(sent.rank.max(receiver?.0.into())));
        }
    }
    let Some(last_rank) = last_rank else { return Ok(None) };
    let per_block = last_rank / MOST_BLOCKS + 1;
    let count = (last_rank / per_block + 1) as usize;
    let mut bytes: Vec<Vec<Option<f64>>> = vec![vec![None; count]; count];
    for sent in senders() {
        for receiver in sent.iter() {
            let (rank, traffic) = receiver?;
            let cell = &mut bytes[(sent.rank / per_block) as usize][(u64::from(rank) / per_block) as usize];
            *cell.get_or_insert(0.0) += traffic.bytes as f64;
        }
    }
    let most = bytes.iter().flatten().flatten().copied().fold(0.0, f64::max);
    let cell = |bytes: &Option<f64>| {
        let opacity = LEAST_OPACITY + (1.0 - LEAST_OPACITY) * (*bytes)? / most.max(1.0);
        Some(MatrixCell { bytes: size((*bytes)?), opacity: format!("{opacity:.2}") })
    };
    let block = |index: u64| match (index * per_block, last_rank.min((index + 1) * per_block - 1)) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    };
    Ok(Some(Matrix {
        blocks: (0..count as u64).map(block).collect(),
        rows: bytes.iter().map(|row| row.iter().map(cell).collect()).collect(),
        most: size(most),
    }))
}
