//! Moves the clocks as little as makes no dependency run backwards. That is a linear program.
//!
//! Few dependencies ever bind, so the program starts with none and takes in those that its last solution broke.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use microlp::{ComparisonOp, OptimizationDirection, Problem, Variable};

use super::curve::{Curve, LARGEST_DRIFT};
use super::dependency::{Dependency, Edge};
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
        let mut worst: BTreeMap<_, (f64, Edge)> = BTreeMap::new();
        let mut is_contradicted = false;
        for edge in dependencies.iter().flat_map(|dependency| dependency.tightest_edges(&clocks)) {
            let latency = edge.latency(&clocks);
            if latency >= ROUNDING_NS / 2.0 {
                continue;
            }
            if binding.contains_key(&identity(edge)) {
                is_contradicted = true;
                continue;
            }
            let [(piece, _), _] = clocks[edge.cause.host].knots_around(edge.cause.time);
            let so_far = worst.entry((edge.cause.host, edge.effect.host, piece)).or_insert((latency, edge));
            *so_far = if latency < so_far.0 { (latency, edge) } else { *so_far };
        }
        contradicted_rounds += usize::from(is_contradicted);
        if worst.is_empty() || contradicted_rounds > ROUNDS_AFTER_CONTRADICTION {
            break;
        }
        binding.extend(worst.into_values().map(|(_, edge)| (identity(edge), edge)));
        clocks = solve(estimate, binding.values()).context("the clocks' linear program failed")?;
    }
    Ok(clocks)
}

fn solve<'a>(estimate: &[Curve], edges: impl Iterator<Item = &'a Edge>) -> Result<Vec<Curve>> {
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let positive = (0.0, f64::INFINITY);
    // A knot's move is the difference of two positive variables, so that its size can be minimised.
    let mut moves: BTreeMap<(usize, usize), [Variable; 2]> = BTreeMap::new();
    let terms = |[up, down]: [Variable; 2], weight: f64| [(up, weight), (down, -weight)];
    for edge in edges {
        let mut sum = vec![(problem.add_var(COST_OF_BACKWARDS, positive), 1.0)];
        for (moment, sign) in [(edge.effect, 1.0), (edge.cause, -1.0)] {
            for (knot, share) in estimate[moment.host].knots_around(moment.time) {
                let pair = moves
                    .entry((moment.host, knot))
                    .or_insert_with(|| [(); 2].map(|()| problem.add_var(1.0, positive)));
                sum.extend(terms(*pair, sign * share));
            }
        }
        problem.add_constraint(sum, ComparisonOp::Ge, (ROUNDING_NS - edge.latency(estimate)) / UNIT_NS);
    }
    // No piece may be tilted further than a clock can drift. A knot that no edge touches stays where it is.
    for (&(host, knot), pair) in &moves {
        let most = LARGEST_DRIFT * estimate[host].piece_ns / UNIT_NS;
        let before = knot.checked_sub(1).filter(|before| !moves.contains_key(&(host, *before)));
        for neighbour in before.into_iter().chain((knot < estimate[host].pieces()).then_some(knot + 1)) {
            let other = moves.get(&(host, neighbour)).into_iter().flat_map(|other| terms(*other, -1.0));
            let tilt = Vec::from_iter(terms(*pair, 1.0).into_iter().chain(other));
            problem.add_constraint(&tilt, ComparisonOp::Le, most);
            problem.add_constraint(&tilt, ComparisonOp::Ge, -most);
        }
    }
    let solution = problem.solve()?.into_solution().ok().context("it has no solution")?;
    let mut clocks = estimate.to_vec();
    for ((host, knot), [up, down]) in moves {
        clocks[host].knots[knot] += (solution.var_value(up) - solution.var_value(down)) * UNIT_NS;
    }
    Ok(clocks)
}
