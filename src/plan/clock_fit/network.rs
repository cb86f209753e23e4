//! Links hosts with few attempts for each, and puts the largest linked set on one axis.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use anyhow::Result;
use rayon::prelude::*;

use super::line::Line;
use super::link::{Link, link};
use super::placed::Placed;
use super::recording::Basis;
use super::refusal::Refusal;
use super::sequence::Sequence;
use crate::support::stop::Stop;

struct Network<'a> {
    sequences: &'a [Vec<Sequence>],
    basis: Basis,
    /// For each host, its links to others.
    links: Vec<Vec<(usize, Link)>>,
    refusals: Vec<Refusal>,
    tried: BTreeSet<(usize, usize)>,
}

pub fn place_hosts(
    sequences: &[Vec<Sequence>],
    basis: Basis,
    stop: &Stop,
) -> Result<Vec<Result<Placed, Refusal>>> {
    let hosts: Vec<_> = (0..sequences.len()).filter(|host| !sequences[*host].is_empty()).collect();
    let refusal = |own: &Vec<_>| if own.is_empty() { Refusal::NoOperations } else { Refusal::TooFew };
    let mut network = Network {
        sequences,
        basis,
        links: vec![Vec::new(); sequences.len()],
        refusals: sequences.iter().map(refusal).collect(),
        tried: BTreeSet::new(),
    };
    // Most jobs have a collective of all ranks, and then errors do not add up along a chain.
    network.try_pairs(hosts.iter().skip(1).map(|host| (*host, hosts[0])).collect(), stop)?;
    for distance in [1, 2, 4].into_iter().filter(|distance| *distance < hosts.len()) {
        let wants_more = |host: usize| match &network.links[host][..] {
            [] => distance == 1,
            links => {
                (basis == Basis::Collectives || distance == 1)
                    && !links.iter().any(|(_, link)| link.is_of_most)
            }
        };
        let pairs = hosts[distance..].iter().copied().zip(hosts.iter().copied());
        network.try_pairs(pairs.filter(|(host, _)| wants_more(*host)).collect(), stop)?;
    }
    let distances = [1, 2, 3].into_iter().chain((2..usize::BITS).map(|power| 1 << power));
    for distance in distances.take_while(|distance| *distance < hosts.len()) {
        // Many hosts of which none has a link are independent ones.
        if hosts.len() > 8 && network.links.iter().all(Vec::is_empty) {
            break;
        }
        let (_, firsts) = network.place_all();
        let mut tries = BTreeMap::<_, usize>::new();
        let is_new = |(a, b): &(usize, usize)| {
            let tries = tries.entry((firsts[*a], firsts[*b])).or_default();
            *tries += 1;
            firsts[*a] != firsts[*b] && *tries <= 4
        };
        network.try_pairs(
            hosts[distance..].iter().copied().zip(hosts.iter().copied()).filter(is_new).collect(),
            stop,
        )?;
    }

    let (places, firsts) = network.place_all();
    let mut sizes = vec![0; firsts.len()];
    firsts.iter().for_each(|first| sizes[*first] += 1);
    let largest = (0..sizes.len()).max_by_key(|first| (sizes[*first], Reverse(*first)));
    let place = |host: usize| match firsts[host] {
        first if sizes[first] == 1 => Err(network.refusals[host]),
        first if Some(first) != largest => Err(Refusal::OtherSet),
        _ => Ok(places[host]),
    };
    Ok((0..sequences.len()).map(place).collect())
}

impl Network<'_> {
    fn try_pairs(&mut self, mut pairs: Vec<(usize, usize)>, stop: &Stop) -> Result<()> {
        pairs.retain(|pair| self.tried.insert(*pair));
        let attempt = |(own, other): &(usize, usize)| {
            stop.check().map(|()| link(&self.sequences[*own], &self.sequences[*other], self.basis))
        };
        let outcomes: Vec<_> = pairs.par_iter().map(attempt).collect::<Result<_>>()?;
        for ((own, other), outcome) in pairs.into_iter().zip(outcomes) {
            match outcome {
                Ok(link) => {
                    self.links[other].push((own, link));
                    self.links[own].push((
                        other,
                        Link { line: link.line.inverse(), middle: link.line.apply(link.middle), ..link },
                    ));
                }
                Err(refusal) => [own, other]
                    .into_iter()
                    .for_each(|host| self.refusals[host] = self.refusals[host].max(refusal)),
            }
        }
        Ok(())
    }

    /// Each host's place on the clock of the first host of its linked set, by the least doubtful path, and that host.
    fn place_all(&self) -> (Vec<Placed>, Vec<usize>) {
        let unplaced = Placed {
            line: Line::default(),
            bound: 0.0,
            measured: 0.0,
            residual: 0.0,
            matched: 0,
            both_wait: true,
            is_settled: true,
        };
        let mut places = vec![unplaced; self.links.len()];
        let mut firsts = Vec::from_iter(0..self.links.len());
        let mut doubts = vec![f64::INFINITY; self.links.len()];
        for first in 0..self.links.len() {
            if firsts[first] != first {
                continue;
            }
            let (residual, matched) =
                self.links[first].first().map_or((0.0, 0), |(_, link)| (link.scatter, link.matched));
            places[first] = Placed { residual, matched, ..unplaced };
            doubts[first] = 0.0;
            let mut queue = BinaryHeap::from([(Reverse(0), first)]);
            while let Some((_, host)) = queue.pop() {
                let from = places[host];
                for (next, link) in &self.links[host] {
                    let (bound, doubt) = (from.bound + link.bound, doubts[host].hypot(link.doubt));
                    if doubt < doubts[*next] {
                        doubts[*next] = doubt;
                        let (line, is_settled) =
                            (link.line.then(from.line), from.is_settled && link.is_settled);
                        places[*next] = Placed {
                            line,
                            bound,
                            measured: from.measured + link.measured,
                            residual: link.scatter,
                            matched: link.matched,
                            both_wait: from.both_wait && link.both_wait,
                            is_settled,
                        };
                        firsts[*next] = first;
                        queue.push((Reverse(doubt as u64), *next));
                    }
                }
            }
        }
        // A link that is nearly as good as the chosen ones and says otherwise may be the right one.
        for (host, links) in self.links.iter().enumerate() {
            for (other, link) in
                links.iter().filter(|(other, link)| link.doubt < 2.0 * doubts[*other].max(doubts[host]))
            {
                let mismatch = (link.line.then(places[host].line).apply(link.middle)
                    - places[*other].line.apply(link.middle))
                .abs();
                if doubts[*other] > doubts[host]
                    && mismatch > link.measured + places[host].measured + places[*other].measured
                {
                    places[*other].bound = places[*other].bound.max(mismatch + link.measured);
                    places[*other].is_settled = false;
                }
            }
        }
        (places, firsts)
    }
}
