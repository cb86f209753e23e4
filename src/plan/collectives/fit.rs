//! Fits the hosts' clocks to the ends of the collectives that they share.
//!
//! 1. Within each host, where there is one clock, operations are joined into collectives.
//! 2. Pairs of hosts are linked by a search over offsets, which gives a rough common axis.
//! 3. On that axis all operations are joined anew, and each host's line is fitted to all that it shares.

use anyhow::Result;
use rayon::prelude::*;

use super::adjustment::{Adjusted, HostEnd, adjust};
use super::agreement::WIDEST_SPREAD;
use super::grouping::{InDoubt, join_collectives};
use super::line::Line;
use super::network::{RoughAxis, rough_axis};
use super::operation::{HostFit, Library, Operation, Participant};
use super::pool::Pool;
use super::sighting::View;
use super::statistics::{US, mean};
use super::verdict::Refusal;
use crate::support::stop::Stop;

/// One entry for each host. The hosts with a fit are on one axis, and are at least two. The others have a
/// reason for the user.
///
/// The axis runs at the rate of the fastest fitted clock, so no drift is negative and no two times of a
/// host become one. Any constant may be added to all shifts.
pub fn fit_clocks(
    participants: &[Participant<'_>],
    hosts: usize,
    stop: &Stop,
) -> Result<Vec<Result<HostFit, String>>> {
    let hosts = Host::all(participants, hosts);
    let views: Vec<_> = hosts.par_iter().map(|host| host.views(stop)).collect::<Result<_>>()?;
    let rough = rough_axis(&views, stop)?;
    drop(views);

    let mut shared = Shared { endings: vec![Vec::new(); hosts.len()], collectives: 0 };
    for library in Library::ALL {
        shared.gather(participants, &hosts, &rough, library, stop)?;
    }
    let adjusted = adjust(&shared.endings, shared.collectives);
    let mut results: Vec<_> = hosts
        .iter()
        .zip(rough.lines)
        .zip(adjusted)
        .map(|((host, rough), adjusted)| host.settle(rough, adjusted))
        .collect();
    if results.iter().flatten().count() == 1 {
        results
            .iter_mut()
            .filter(|result| result.is_ok())
            .for_each(|result| *result = Err(Refusal::TooBrief));
    }
    Ok(on_fastest_clock(&hosts, &results))
}

fn is_synchronous(operation: &Operation, library: Library) -> bool {
    operation.library == library && !operation.may_end_early()
}

#[derive(Default)]
struct Host<'a> {
    /// With their indexes. None is without operations.
    participants: Vec<(usize, &'a [Operation])>,
    /// Its first start. The host's own times count from here.
    origin: u64,
    last_start: u64,
}

impl<'a> Host<'a> {
    fn all(participants: &[Participant<'a>], count: usize) -> Vec<Self> {
        let mut hosts: Vec<_> = (0..count).map(|_| Self::default()).collect();
        for (index, participant) in participants.iter().enumerate() {
            let Some((first, last)) = participant.operations.first().zip(participant.operations.last())
            else {
                continue;
            };
            let host = &mut hosts[participant.host];
            host.origin =
                if host.participants.is_empty() { first.start } else { host.origin.min(first.start) };
            host.last_start = host.last_start.max(last.start);
            host.participants.push((index, participant.operations));
        }
        hosts
    }

    fn own_time(&self, recorded: u64) -> f64 {
        recorded.saturating_sub(self.origin) as f64
    }

    fn add_to(&self, pool: &mut Pool, library: Library, line: Line) {
        for &(index, operations) in &self.participants {
            let is_wanted = |operation: &Operation| is_synchronous(operation, library);
            pool.add(index, operations, is_wanted, |time| line.apply(self.own_time(time)));
        }
    }

    fn views(&self, stop: &Stop) -> Result<Vec<View>> {
        let mut views = Vec::new();
        for library in Library::ALL {
            let mut pool = Pool::new(0.0);
            self.add_to(&mut pool, library, Line::default());
            // Only the last starts are taken from these groups. One that is too late hides nothing, whereas a
            // member that is left out can make a separate job seem to wait.
            join_collectives(&mut pool, InDoubt::Join, stop)?;
            views.extend(View::all_of(&pool, library));
        }
        Ok(views)
    }

    fn settle(&self, rough: Result<Line, Refusal>, adjusted: Option<Adjusted>) -> Result<Adjusted, Refusal> {
        if self.participants.is_empty() {
            return Err(Refusal::NoOperations);
        }
        rough?;
        let adjusted = adjusted.ok_or(Refusal::NoCoincidence)?;
        // A few collectives at the beginning say little about the clock an hour later.
        let pivot = adjusted.estimate.line.pivot;
        let farthest = pivot.max(self.own_time(self.last_start) - pivot);
        if adjusted.estimate.drift_error * farthest > WIDEST_SPREAD {
            return Err(Refusal::TooBrief);
        }
        Ok(adjusted)
    }
}

/// The collectives that have members on several hosts.
struct Shared {
    /// For each host.
    endings: Vec<Vec<HostEnd>>,
    collectives: usize,
}

impl Shared {
    fn gather(
        &mut self,
        participants: &[Participant<'_>],
        hosts: &[Host<'_>],
        rough: &RoughAxis,
        library: Library,
        stop: &Stop,
    ) -> Result<()> {
        let mut pool = Pool::new(2.0 * rough.scatter);
        for (host, line) in hosts.iter().zip(&rough.lines) {
            if let Ok(line) = line {
                host.add_to(&mut pool, library, *line);
            }
        }
        join_collectives(&mut pool, InDoubt::LeaveApart, stop)?;

        let mut ends = Vec::new();
        for leader in pool.leaders() {
            ends.clear();
            ends.extend(pool.members(leader).map(|id| pool.entry(id)).map(|entry| {
                let Participant { host, operations } = participants[pool.participant(entry.seat)];
                (host, hosts[host].own_time(operations[entry.operation as usize].end))
            }));
            ends.sort_by_key(|end| end.0);
            if ends[0].0 == ends[ends.len() - 1].0 {
                continue;
            }
            // Even the tightest collectives have a bias of some microseconds, which must not rule the fit.
            let weight = (f64::from(pool.group(leader).scatter) + 5.0 * US).powi(-2);
            for on_host in ends.chunk_by(|a, b| a.0 == b.0) {
                let time = mean(on_host.iter().map(|end| end.1));
                self.endings[on_host[0].0].push(HostEnd { collective: self.collectives, time, weight });
            }
            self.collectives += 1;
        }
        Ok(())
    }
}

fn on_fastest_clock(
    hosts: &[Host<'_>],
    results: &[Result<Adjusted, Refusal>],
) -> Vec<Result<HostFit, String>> {
    let fitted =
        hosts.iter().zip(results).filter_map(|(host, result)| Some((host, result.ok()?.estimate.line)));
    let fastest = fitted.min_by(|a, b| a.1.drift.total_cmp(&b.1.drift));
    let axis_origin = fastest.map_or(0, |(host, _)| host.origin);
    let to_axis = fastest.map_or(Line::default(), |(_, line)| line);

    let fit = |(host, result): (&Host<'_>, &Result<Adjusted, Refusal>)| {
        let adjusted = result.map_err(Refusal::reason)?;
        let line = adjusted.estimate.line;
        let first =
            i128::from(axis_origin) + i128::from(to_axis.inverse().apply(line.apply(0.0)).round() as i64);
        let shift_ns =
            i64::try_from(first - i128::from(host.origin)).map_err(|_| "its timestamps are out of range")?;
        Ok(HostFit {
            origin: host.origin,
            shift_ns,
            drift_ppm: (line.drift - to_axis.drift) / (1.0 + to_axis.drift) * 1e6,
            residual_ns: adjusted.residual.round() as u64,
            matched: adjusted.matched as u64,
        })
    };
    hosts.iter().zip(results).map(fit).collect()
}
