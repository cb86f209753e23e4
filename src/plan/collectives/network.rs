//! Links hosts pair by pair, and puts the largest linked set on one rough axis.

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use super::line::Line;
use super::link::{Effort, link};
use super::sighting::View;
use super::verdict::{Link, Refusal};
use crate::support::stop::Stop;

/// Up to 16 hosts, this allows every pair to be tried in full. Further tries are quick, and linear in number.
const FAILURES_ALLOWED: usize = 120;
const FAILURES_ALLOWED_PER_HOST: usize = 3;

pub struct RoughAxis {
    /// For each host, the line from its clock to the axis.
    pub lines: Vec<Result<Line, Refusal>>,
    /// The widest scatter of any link.
    pub scatter: f64,
}

/// `views` has an entry for each host, which is empty if the host has too few operations.
pub fn rough_axis(views: &[Vec<View>], stop: &Stop) -> Result<RoughAxis> {
    let hosts: Vec<_> = (0..views.len()).filter(|&host| !views[host].is_empty()).collect();
    let mut network = Network::new(views);
    let allowed = FAILURES_ALLOWED + FAILURES_ALLOWED_PER_HOST * hosts.len();

    // Usually the first host shares collectives with all. Failing that, neighbours are the best guess.
    let mut hubs = hosts.clone();
    while !hubs.is_empty() && network.failed.len() < allowed {
        // The host that is linked to the fewest has the most to gain.
        let loneliest = (0..hubs.len()).min_by_key(|&index| network.set_of(hubs[index]).len()).unwrap_or(0);
        let is_first = hubs.len() == hosts.len();
        let hub = hubs.remove(loneliest);
        network.try_pairs(hosts.iter().map(|&host| (host, hub)), stop)?;
        if is_first {
            network.try_pairs(hosts.windows(2).map(|pair| (pair[1], pair[0])), stop)?;
        }
        if network.set_of(hub).len() == hosts.len() {
            break;
        }
    }
    Ok(network.finish())
}

struct Network<'a> {
    views: &'a [Vec<View>],
    /// Each host's root: the host on whose clock its set is.
    roots: Vec<usize>,
    /// The line from each host's clock to its root's.
    lines: Vec<Line>,
    /// The hosts of each root.
    sets: Vec<Vec<usize>>,
    failed: BTreeSet<[usize; 2]>,
    refusals: Vec<Refusal>,
    scatter: f64,
}

impl<'a> Network<'a> {
    fn new(views: &'a [Vec<View>]) -> Self {
        let refusal =
            |views: &Vec<View>| if views.is_empty() { Refusal::TooFew } else { Refusal::NoCoincidence };
        Self {
            views,
            roots: (0..views.len()).collect(),
            lines: vec![Line::default(); views.len()],
            sets: (0..views.len()).map(|host| vec![host]).collect(),
            failed: BTreeSet::new(),
            refusals: views.iter().map(refusal).collect(),
            scatter: 0.0,
        }
    }

    fn set_of(&self, host: usize) -> &[usize] {
        &self.sets[self.roots[host]]
    }

    fn try_pairs(&mut self, pairs: impl Iterator<Item = (usize, usize)>, stop: &Stop) -> Result<()> {
        let unordered = |a: usize, b: usize| [a.min(b), a.max(b)];
        let is_open = |&(a, b): &(usize, usize)| {
            self.roots[a] != self.roots[b] && !self.failed.contains(&unordered(a, b))
        };
        let open: Vec<_> = pairs.filter(is_open).collect();
        let effort = if self.failed.len() < FAILURES_ALLOWED { Effort::Exhaustive } else { Effort::Quick };
        let results: Vec<_> = open
            .par_iter()
            .map(|&(from, to)| link(&self.views[from], &self.views[to], effort, stop))
            .collect();
        stop.check()?;
        for ((from, to), result) in open.into_iter().zip(results) {
            match result {
                Ok(link) => self.connect(from, to, link),
                Err(refusal) => {
                    self.failed.insert(unordered(from, to));
                    for host in [from, to] {
                        self.refusals[host] = self.refusals[host].max(refusal);
                    }
                }
            }
        }
        Ok(())
    }

    fn connect(&mut self, from: usize, to: usize, link: Link) {
        if self.roots[from] == self.roots[to] {
            return;
        }
        if self.set_of(from).len() > self.set_of(to).len() {
            return self.connect(to, from, Link { line: link.line.inverse(), ..link });
        }
        let between_roots = self.lines[from].inverse().then(link.line).then(self.lines[to]);
        let root = self.roots[to];
        for host in std::mem::take(&mut self.sets[self.roots[from]]) {
            self.lines[host] = self.lines[host].then(between_roots);
            self.roots[host] = root;
            self.sets[root].push(host);
        }
        self.scatter = self.scatter.max(link.scatter);
    }

    fn finish(self) -> RoughAxis {
        let hosts = 0..self.views.len();
        let chosen = hosts.clone().min_by_key(|&host| std::cmp::Reverse(self.set_of(host).len()));
        let line = |host: usize| {
            if self.set_of(host).len() == 1 {
                Err(self.refusals[host])
            } else if chosen.is_some_and(|chosen| self.roots[chosen] == self.roots[host]) {
                Ok(self.lines[host])
            } else {
                Err(Refusal::OtherSet)
            }
        };
        RoughAxis { lines: hosts.map(line).collect(), scatter: self.scatter }
    }
}
