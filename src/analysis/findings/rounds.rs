//! Lays out the efforts of some peers, by step or by slice of time.

use super::comparison::{Comparison, Effort};
use super::peers::Peer;
use crate::analysis::grid::Grid;
use crate::analysis::participant::AnalysedProcess;
use crate::analysis::profile::ProcessProfile;
use crate::analysis::step_table::StepTable;
use crate::model::Interval;

const MOST_SLICES: usize = 128;

/// A step is judged by the work that it launched, since the host runs ahead of the GPU.
pub fn by_step(peers: &[Peer], steps: &StepTable) -> Comparison {
    let effort = |peer: &Peer, column| {
        let cell = steps.cell(peer.participant, column).filter(|cell| cell.compute > 0)?;
        let each = |sum: u64| sum as f64 / cell.count as f64;
        Some(Effort {
            pace: each(cell.compute),
            operations: Some(each(cell.operations)),
            length: each(cell.elapsed),
            compute: each(cell.compute),
            communication: each(cell.communication),
        })
    };
    let row = |peer| (0..steps.columns.len()).map(|column| effort(peer, column)).collect();
    Comparison::new(peers.iter().map(row).collect())
}

/// From the finest slices that all peers have, to a few long ones. A lag that comes once in every step shows
/// in each slice only if slices are longer than steps.
pub fn slicings(peers: &[Peer], participants: &[AnalysedProcess]) -> Vec<Grid> {
    let profiles = || peers.iter().map(|peer| &participants[peer.participant].profile);
    let Some(times) = profiles().filter_map(|profile| profile.times).reduce(Interval::hull) else {
        return Vec::new();
    };
    let own_shifts = profiles().map(|profile| profile.pace.grid.shift);
    let finest = own_shifts.fold(Grid::covering(times, MOST_SLICES).shift, u32::max);
    (finest..(finest + 4).min(64)).map(|shift| Grid::with_shift(times, shift)).collect()
}

pub fn by_slice(peers: &[Peer], participants: &[AnalysedProcess], grid: Grid) -> Comparison {
    let row = |peer: &Peer| {
        let profile = &participants[peer.participant].profile;
        (0..grid.buckets).map(|index| slice_effort(profile, grid.bucket(index), peer)).collect()
    };
    Comparison::new(peers.iter().map(row).collect())
}

/// A slice in which a peer launches nothing is a single stall or lies outside its recording, and so has no effort.
fn slice_effort(profile: &ProcessProfile, times: Interval, peer: &Peer) -> Option<Effort> {
    let slices = &profile.pace.slices[profile.pace.grid.indexes(Interval { end: times.end - 1, ..times })];
    let actual: f64 = slices.iter().map(|slice| f64::from(slice.actual)).sum();
    let expected: f64 = slices.iter().map(|slice| f64::from(slice.expected)).sum();
    let compute: f64 = profile.gpus.iter().map(|gpu| gpu.filled_in(times)[0]).sum();
    (expected > 0.0).then(|| Effort {
        pace: actual / expected * peer.compute / peer.expected,
        operations: None,
        length: times.duration() as f64,
        compute: compute / profile.gpus.len() as f64,
        communication: profile.waiting_in(times),
    })
}
