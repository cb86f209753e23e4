//! Gives each host an offset and a drift, from what the hosts are seen to pass together.
//!
//! Pairs of hosts are linked by one sequence of operations each, the links put the hosts on one axis, and there each
//! host's line is checked against all collectives and fitted to them. `docs/clocks.md` explains it.

mod line;
mod link;
mod network;
mod offset_search;
mod placed;
mod recording;
mod refit;
mod refusal;
mod sequence;
#[cfg(test)]
mod tests;

use anyhow::Result;
use rayon::prelude::*;

pub use recording::{Basis, HostRecording};
pub use refusal::Refusal;

use self::line::Line;
use self::placed::Placed;
use crate::model::Clock;
use crate::support::stop::Stop;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HostFit {
    /// Its drift is not negative, but its shift may be.
    pub clock: Clock,
    /// The root mean square of how far its ends lie from the other hosts'.
    pub residual_ns: u64,
    /// From its first event to its last operation.
    pub error_bound_ns: u64,
    pub matched: u64,
    /// A recorded time amid its operations, at which the fit is best.
    pub middle: u64,
    /// Whether nothing that more processes or the calls' names could show would change it much.
    pub is_settled: bool,
}

pub type Fits = Vec<Result<HostFit, Refusal>>;

pub fn fit_clocks(hosts: &[HostRecording<'_>], basis: Basis, stop: &Stop) -> Result<Fits> {
    let sequences: Vec<_> =
        hosts.par_iter().map(|host| sequence::of_host(host, basis, stop)).collect::<Result<_>>()?;
    let mut places = network::place_hosts(&sequences, basis, stop)?;
    drop(sequences);
    if basis == Basis::Collectives {
        refit::check_and_refit(hosts, &mut places, stop)?;
    }

    let placed = || places.iter().flatten();
    let least_slope = placed().map(|own| own.line.slope).fold(f64::INFINITY, f64::min);
    // A bound is a distance to the host whose clock is the axis. That host's own is its distance to the others.
    let least_bound = placed().map(|own| own.bound).fold(0.0, f64::max) / 2.0;
    let origin =
        hosts.iter().zip(&places).find(|(_, place)| place.is_ok()).map_or(0, |(host, _)| host.origin);
    let fit = |(host, place): (&HostRecording<'_>, &Result<Placed, Refusal>)| {
        let place = (*place)?;
        let line = place.line.then(Line { shift: 0.0, slope: least_slope }.inverse());
        Ok(HostFit {
            clock: Line { slope: (place.line.slope - least_slope) / (1.0 + least_slope), ..line }
                .clock(host.origin, origin),
            residual_ns: place.residual as u64,
            error_bound_ns: place.bound.max(least_bound) as u64,
            matched: place.matched as u64,
            middle: host.middle(),
            is_settled: place.is_settled,
        })
    };
    Ok(hosts.iter().zip(&places).map(fit).collect())
}
