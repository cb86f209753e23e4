//! Pairs two lists of operations in order, so that no pair runs backwards and as many as possible have a partner.

use super::participant::kinds_fit;
use crate::model::OperationKind;

/// An operation's partner is among so many on either side of the one that ends nearest to it.
const REACH: usize = 4;

/// An operation of one participant, or of several that were found to do it together.
#[derive(Clone, Copy)]
pub struct Joint {
    /// When the last of them began, and when the first ended.
    pub start: f64,
    pub end: f64,
    pub kind: Option<OperationKind>,
    /// Its position on its channel.
    pub position: u32,
    /// The number of one of its members, which leads to the others.
    pub member: u32,
}

/// The last pair of a chain of pairs.
#[derive(Clone, Copy)]
struct Chain {
    pair: [u32; 2],
    before: Option<u32>,
    length: u32,
    /// The sum of the distances between the ends of its pairs.
    distance: f64,
}

/// Both lists are in the order of their ends. Among equally many pairs, it takes those whose ends are nearest.
pub fn pairs(left: &[Joint], right: &[Joint], tolerance: f64) -> Vec<[u32; 2]> {
    let mut chains: Vec<Chain> = Vec::new();
    // For each position on the right that has been reached, the best chain that ends before it.
    let mut best_before: Vec<Option<u32>> = vec![None];
    let mut nearest = 0;
    for (left_position, a) in (0..).zip(left) {
        nearest += right[nearest..].iter().take_while(|b| b.end < a.end).count();
        let window = nearest.saturating_sub(REACH)..right.len().min(nearest + REACH);
        best_before.resize(window.end + 1, best_before[best_before.len() - 1]);
        for position in window.clone().rev() {
            let b = &right[position];
            if a.start.max(b.start) <= a.end.min(b.end) + tolerance && kinds_fit(a.kind, b.kind) {
                let before = best_before[position];
                let (length, distance) = score(before, &chains);
                let distance = distance + (a.end - b.end).abs();
                chains.push(Chain {
                    pair: [left_position, position as u32],
                    before,
                    length: length + 1,
                    distance,
                });
                let chain = Some(chains.len() as u32 - 1);
                for best in &mut best_before[position + 1..] {
                    let (best_length, best_distance) = score(*best, &chains);
                    *best =
                        if (length + 1, -distance) > (best_length, -best_distance) { chain } else { *best };
                }
            }
        }
    }
    let last = best_before[best_before.len() - 1];
    let mut pairs = Vec::from_iter(
        std::iter::successors(last, |chain| chains[*chain as usize].before)
            .map(|chain| chains[chain as usize].pair),
    );
    pairs.reverse();
    pairs
}

fn score(chain: Option<u32>, chains: &[Chain]) -> (u32, f64) {
    chain.map_or((0, 0.0), |chain| (chains[chain as usize].length, chains[chain as usize].distance))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joints(times: &[[f64; 2]]) -> Vec<Joint> {
        times.iter().map(|&[start, end]| Joint { start, end, kind: None, position: 0, member: 0 }).collect()
    }

    #[test]
    fn order_counts_for_more_than_the_nearest_end() {
        // The right one leaves its first operation late, just before both leave their second.
        let (left, right) = (joints(&[[0.0, 10.0], [11.0, 52.0]]), joints(&[[5.0, 50.0], [51.0, 60.0]]));
        assert_eq!(pairs(&left, &right, 0.0), [[0, 0], [1, 1]]);
    }

    #[test]
    fn an_operation_that_ends_before_the_other_begins_has_no_partner() {
        let (left, right) =
            (joints(&[[0.0, 10.0], [20.0, 21.0], [30.0, 40.0]]), joints(&[[12.0, 13.0], [15.0, 40.0]]));
        assert_eq!(pairs(&left, &right, 0.0), [[2, 1]]);
        assert_eq!(pairs(&left, &right, 2.0), [[0, 0], [2, 1]]);
    }
}
