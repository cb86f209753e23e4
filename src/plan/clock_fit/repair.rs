//! Moves the clocks as little as makes no dependency run backwards. That is a linear program.
//!
//! Few dependencies ever bind, so the program starts with none and takes in those that its last solution broke.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::curve::{Curve, LARGEST_DRIFT};
use super::dependency::{Dependency, Edge};
use super::linear_program::{LinearProgram, Variable};
use crate::support::stop::Stop;

/// Each host's times are rounded to nanoseconds later on, which must not undo the repair.
const ROUNDING_NS: f64 = 6.0;
/// The solver's tolerances suit numbers near 1, so it computes in microseconds.
const UNIT_NS: f64 = 1e3;
/// Leaving an edge backwards costs this many times as much as moving a knot, so it only happens in a contradiction.
const COST_OF_BACKWARDS: f64 = 1e4;
/// It usually takes a handful.
const MOST_ROUNDS: usize = 100;
/// In a contradiction, sound edges are taken in for this many more rounds, so that they outweigh a few wild ones.
const ROUNDS_AFTER_CONTRADICTION: usize = 12;

/// Dependencies that contradict each other still run backwards on the result, by as little as they can.
pub fn repaired(estimate: &[Curve], dependencies: &[Dependency<'_>], stop: &Stop) -> Result<Vec<Curve>> {
    let mut clocks = estimate.to_vec();
    let mut binding: BTreeMap<[u64; 4], Edge> = BTreeMap::new();
    let mut contradicted_rounds = 0;
    for _ in 0..MOST_ROUNDS {
        stop.check()?;
        let identity = |Edge { cause, effect }: Edge| {
            [cause.host as u64, effect.host as u64, cause.time.to_bits(), effect.time.to_bits()]
        };
        let edges = || dependencies.iter().flat_map(|dependency| dependency.tightest_edges(&clocks));
        let broken = edges().filter(|edge| edge.latency(&clocks) < ROUNDING_NS / 2.0);
        let (known, new): (Vec<_>, Vec<_>) = broken.partition(|edge| binding.contains_key(&identity(*edge)));
        contradicted_rounds += usize::from(!known.is_empty());
        if new.is_empty() || contradicted_rounds > ROUNDS_AFTER_CONTRADICTION {
            break;
        }
        // Mending moves hosts by about this much. Taking in what that may break saves many rounds in a large job.
        let reach = ROUNDING_NS - new.iter().map(|edge| edge.latency(&clocks)).fold(0.0, f64::min);
        let mut tightest: BTreeMap<_, (f64, Edge)> = BTreeMap::new();
        for (latency, edge) in edges().map(|edge| (edge.latency(&clocks), edge)) {
            if latency < reach && !binding.contains_key(&identity(edge)) {
                let [(piece, _), (_, share)] = clocks[edge.cause.host].knots_around(edge.cause.time);
                let half_piece = (piece, share.round() as u8);
                let so_far = tightest
                    .entry((edge.cause.host, edge.effect.host, half_piece))
                    .or_insert((latency, edge));
                *so_far = if latency < so_far.0 { (latency, edge) } else { *so_far };
            }
        }
        binding.extend(tightest.into_values().map(|(_, edge)| (identity(edge), edge)));
        clocks = solve(estimate, binding.values()).context("the clocks' linear program failed")?;
    }
    Ok(clocks)
}

fn solve<'a>(estimate: &[Curve], edges: impl Iterator<Item = &'a Edge>) -> Result<Vec<Curve>> {
    let mut program = LinearProgram::default();
    let mut moves: BTreeMap<(usize, usize), Variable> = BTreeMap::new();
    for edge in edges {
        let backwards = program.add_variable(COST_OF_BACKWARDS);
        program.require_at_least(0.0, [(backwards, 1.0)]);
        let mut gain = vec![(backwards, 1.0)];
        for (moment, sign) in [(edge.effect, 1.0), (edge.cause, -1.0)] {
            for (knot, share) in estimate[moment.host].knots_around(moment.time) {
                let moved = moves
                    .entry((moment.host, knot))
                    .or_insert_with(|| program.add_variable_with_cost_of_size());
                gain.push((*moved, sign * share));
            }
        }
        program.require_at_least((ROUNDING_NS - edge.latency(estimate)) / UNIT_NS, gain);
    }
    // No piece may be tilted further than a clock can drift. A knot that no edge touches stays where it is.
    for (&(host, knot), moved) in &moves {
        let most = LARGEST_DRIFT * estimate[host].piece_ns / UNIT_NS;
        let before = knot.checked_sub(1).filter(|before| !moves.contains_key(&(host, *before)));
        for neighbour in before.into_iter().chain((knot < estimate[host].pieces()).then_some(knot + 1)) {
            for sign in [1.0, -1.0] {
                let other = moves.get(&(host, neighbour)).map(|other| (*other, -sign));
                program.require_at_least(-most, other.into_iter().chain([(*moved, sign)]));
            }
        }
    }
    let values = program.minimise()?;
    let mut clocks = estimate.to_vec();
    moves.into_iter().for_each(|((host, knot), moved)| clocks[host].knots[knot] += values[moved] * UNIT_NS);
    Ok(clocks)
}
