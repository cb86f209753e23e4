//! Holds the linked hosts against all collectives that they share, and fits their lines to those.

use std::collections::BTreeMap;

use anyhow::Result;

use super::line::{Sums, weight};
use super::link::{LAG_SHARE, LARGEST_STRAY_NS};
use super::placed::Placed;
use super::recording::HostRecording;
use super::refusal::Refusal;
use super::sequence::common_end;
use crate::model::Library;
use crate::plan::collectives::{OnAxis, find_collectives};
use crate::support::statistics::{mean, quantile};
use crate::support::stop::Stop;

const ROUNDS: usize = 16;
/// One or two operations may have been matched by chance.
const SHORTEST_KEPT: usize = 4;

/// The collectives with members on several hosts.
#[derive(Default)]
struct Shared {
    /// A host, and the mean end of its members by its own clock.
    ends: Vec<(u32, f64)>,
    /// For each collective, where its ends stop, and how long it lasted once all had come.
    collectives: Vec<(u32, f32)>,
    /// From a host that came last to another, the shortest few times from its start to the last end.
    shortest: BTreeMap<(u32, u32), Vec<f64>>,
}

impl Shared {
    /// Visits each host's end, with how much later the mean of all hosts' ends lies, their number, and the transfer.
    fn for_each(&self, places: &[Placed], mut visit: impl FnMut(usize, f64, f64, f64, f64)) {
        let mut first = 0;
        for &(last, transfer) in &self.collectives {
            let ends = &self.ends[std::mem::replace(&mut first, last as usize)..last as usize];
            let on_axis = |&(host, end): &(u32, f64)| places[host as usize].line.apply(end);
            let common = mean(ends.iter().map(on_axis));
            for own in ends {
                visit(own.0 as usize, own.1, common - on_axis(own), ends.len() as f64, transfer.into());
            }
        }
    }

    /// Nothing ends before its last member has come. So short operations in which now one host is last and now the other
    /// leave little room for an error. Returns that room for each host, on the way from the first host and back.
    fn causal_bounds(&self, hosts: usize) -> Vec<f64> {
        let distances = |is_outward: bool| {
            let mut distances = vec![f64::INFINITY; hosts];
            distances[0] = 0.0;
            let mut has_changed = true;
            while std::mem::take(&mut has_changed) {
                for (&(last, other), times) in
                    self.shortest.iter().filter(|(_, times)| times.len() == SHORTEST_KEPT)
                {
                    let (from, to) = if is_outward {
                        (last as usize, other as usize)
                    } else {
                        (other as usize, last as usize)
                    };
                    let distance = distances[from] + times[SHORTEST_KEPT - 1].max(0.0);
                    has_changed |= distance < distances[to];
                    distances[to] = distances[to].min(distance);
                }
            }
            distances
        };
        distances(true).into_iter().zip(distances(false)).map(|(outward, back)| outward.max(back)).collect()
    }
}

pub fn check_and_refit(
    hosts: &[HostRecording<'_>],
    places: &mut [Result<Placed, Refusal>],
    stop: &Stop,
) -> Result<()> {
    let (hosts, mut linked): (Vec<_>, Vec<_>) =
        hosts.iter().zip(&*places).filter_map(|(host, place)| Some((host, place.ok()?))).unzip();
    if linked.is_empty() {
        return Ok(());
    }
    let shared = shared_collectives(&hosts, &linked, stop)?;
    for (own, causal) in linked.iter_mut().zip(shared.causal_bounds(hosts.len())) {
        own.bound = own.bound.min(causal + own.measured);
        own.both_wait |= causal.is_finite();
    }
    let largest_bound = linked.iter().map(|own| own.bound).fold(0.0, f64::max);
    let limit = largest_bound.min(LARGEST_STRAY_NS);

    // A long collective has more room for a steady lag between its members, so it counts for less.
    let short = quantile(shared.collectives.iter().map(|(_, transfer)| f64::from(*transfer)), 0.1);
    let mut fitted = linked.clone();
    for _ in 0..ROUNDS {
        let mut sums: Vec<_> = linked.iter().map(|own| Sums::new(own.residual / 2.0)).collect();
        shared.for_each(&fitted, |host, end, residual, _, transfer| {
            let doubt = |transfer: f64| linked[host].residual.powi(2) + (LAG_SHARE * transfer).powi(2);
            sums[host].add(
                end,
                residual,
                weight(residual, limit) * (doubt(short) / doubt(transfer)).min(1.0),
            );
        });
        fitted.iter_mut().zip(sums).for_each(|(own, sums)| own.line = sums.corrected(own.line));
    }

    let mut totals = vec![(0, 0.0, 0.0_f64); linked.len()];
    shared.for_each(&fitted, |host, end, residual, hosts, _| {
        let (count, squares, last_end) = &mut totals[host];
        *count += 1;
        *squares += (residual * hosts / (hosts - 1.0)).powi(2);
        *last_end = last_end.max(end);
    });
    let back_to_first = fitted[0].line.inverse();
    let linked_places = places.iter_mut().filter(|place| place.is_ok());
    for (((place, linked), fitted), (matched, squares, last_end)) in
        linked_places.zip(&linked).zip(fitted).zip(totals)
    {
        let line = fitted.line.then(back_to_first);
        let moved = [0.0, last_end]
            .map(|time| (line.apply(time) - linked.line.apply(time)).abs())
            .into_iter()
            .fold(0.0, f64::max);
        *place = match 4 * matched < linked.matched || moved > largest_bound {
            true => Err(Refusal::Contradicted),
            false if !linked.both_wait => Err(Refusal::OneSided),
            false => Ok(Placed {
                line,
                bound: linked.bound + moved,
                residual: (squares / matched as f64).sqrt(),
                matched,
                ..fitted
            }),
        };
    }
    if places.iter().flatten().count() == 1 {
        let refusal = places.iter().filter_map(|place| place.err()).max().unwrap_or(Refusal::Contradicted);
        places.iter_mut().filter(|place| place.is_ok()).for_each(|place| *place = Err(refusal));
    }
    Ok(())
}

fn shared_collectives(hosts: &[&HostRecording<'_>], places: &[Placed], stop: &Stop) -> Result<Shared> {
    let origin = hosts[0].origin;
    let clock_error = 3.0 * places.iter().map(|own| own.residual).fold(0.0, f64::max);
    let are_settled = places.iter().all(|own| own.is_settled);
    let mut shared = Shared::default();
    for library in [Library::Rccl, Library::Mpi] {
        let mut host_of = Vec::new();
        let mut participants = Vec::new();
        for (number, (host, place)) in (0..).zip(hosts.iter().zip(places)) {
            for participant in host.participants.iter().filter(|own| own.library == library) {
                host_of.push(number);
                participants.push(OnAxis {
                    participant,
                    clock: place.line.clock(host.origin, origin),
                    origin,
                });
            }
        }
        for members in find_collectives(&participants, clock_error, stop)?.iter() {
            let by_host = || {
                members.chunk_by(|a, b| host_of[a.participant as usize] == host_of[b.participant as usize])
            };
            let starts = members
                .iter()
                .map(|member| (member.start(&participants), host_of[member.participant as usize]));
            let (last_start, last_host) = starts.max_by(|a, b| a.0.total_cmp(&b.0)).expect("it has members");
            let ends = members.iter().map(|member| member.end(&participants));
            let (first_end, last_end) =
                ends.fold((f64::MAX, f64::MIN), |(first, last), end| (first.min(end), last.max(end)));
            if by_host().count() < 2
                || members[0].of(&participants).is_rooted()
                || first_end + clock_error < last_start
            {
                continue;
            }
            for own in by_host() {
                let host: u32 = host_of[own[0].participant as usize];
                if host != last_host && !are_settled {
                    let shortest = shared.shortest.entry((last_host, host)).or_default();
                    shortest.insert(
                        shortest.partition_point(|other| *other < last_end - last_start),
                        last_end - last_start,
                    );
                    shortest.truncate(SHORTEST_KEPT);
                }
                let since_origin = |end: u64| end.wrapping_sub(hosts[host as usize].origin) as i64 as f64;
                let ends = own.iter().map(|member| since_origin(member.of(&participants).end));
                let transfer = own[0].end(&participants) - last_start;
                let last_start = since_origin(own[0].of(&participants).end) - transfer;
                shared.ends.push((host, common_end(ends, last_start)));
            }
            shared.collectives.push((shared.ends.len() as u32, (last_end - last_start) as f32));
        }
    }
    Ok(shared)
}
