//! A host's place on the axis, which is the clock of one of the hosts.

use super::line::Line;

#[derive(Clone, Copy)]
pub struct Placed {
    pub line: Line,
    pub bound: f64,
    /// The part of it that is no allowance for a steady lag.
    pub measured: f64,
    pub residual: f64,
    pub matched: usize,
    /// Whether both sides wait in all links on the way to it.
    pub both_wait: bool,
    pub is_settled: bool,
}
