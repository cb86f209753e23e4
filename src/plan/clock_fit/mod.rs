//! Gives each host a clock under which no dependency runs backwards. It does not care where they came from.
//!
//! Each pair of hosts gets an estimate that makes its latencies small (`links`), the best of those put all hosts on one
//! axis (`network`), a linear program moves them as far as the dependencies demand (`repair`), and the room that is left
//! is the bound (`bounds`). `docs/clocks.md` explains it.

mod bounds;
mod curve;
mod dependency;
mod linear_program;
mod links;
mod network;
mod repair;
mod sample;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

pub use curve::{Curve, LARGEST_DRIFT, TIMER_NOISE_NS, USUAL_DRIFT};
pub use dependency::{Dependencies, Dependency, Ending, Moment, SourceId};
pub use links::Link;
pub use network::{as_clocks, place};
pub use sample::Sample;

use self::network::Placement;
use crate::support::stop::Stop;

/// A time service changes a clock's rate seldom. Shorter pieces would only hide a wrong dependency.
const SHORTEST_PIECE_NS: f64 = 2e9;
/// The linear program grows with the pieces.
pub const MOST_PIECES: usize = 256;
/// Ends that lie this many times further from a line than from pieces show a bend.
const BEND_FACTOR: f64 = 3.0;
/// A dependency that runs backwards by this many times the scatter of its hosts is no matter of estimation.
const WILD_SCATTERS: f64 = 10.0;
/// Neither is one that runs backwards by less than this, which the estimate of a host with hardly any scatter may be off.
const LEAST_WILD_NS: f64 = 100e3;

/// Each list has an entry for each host.
pub struct Fit {
    /// Hosts with the same reference are on one axis. A host that no dependency links is its own reference.
    pub placements: Vec<Placement>,
    /// How far a host can be from its reference, from its first event to its last.
    pub bounds: Vec<Option<f64>>,
    /// How many dependencies it shares with other hosts.
    pub matched: Vec<u64>,
    /// How many dependencies with an effect on it were left out, since a wild timestamp made them run backwards.
    pub wild: Vec<u64>,
    /// The sources that were left out, since no clocks make their dependencies true.
    pub contradicted: BTreeSet<SourceId>,
}

impl Fit {
    pub fn clocks(&self) -> Vec<Curve> {
        clocks_of(&self.placements)
    }
}

/// Whether so many failures among so many cases are accidents: one in a hundred and a few more, but never a quarter.
pub fn are_few(failures: usize, cases: usize) -> bool {
    const ONE_IN: usize = 100;
    const ALWAYS_FEW: usize = 3;
    const NEVER_ONE_IN: usize = 4;
    failures == 0 || (failures <= cases / ONE_IN + ALWAYS_FEW && failures * NEVER_ONE_IN < cases)
}

/// The numbers of pieces that so many measurements over so long a time can tell: 1, 2, 4 and so on.
pub fn piece_counts(measurements: usize, length: f64) -> impl Iterator<Item = usize> {
    let most =
        MOST_PIECES.min(measurements / curve::NEIGHBOURHOOD).min((length / SHORTEST_PIECE_NS) as usize);
    (0..).map(|doublings| 1 << doublings).take_while(move |pieces| *pieces <= most.max(1))
}

/// `lengths` has each host's time from its first event to its last.
pub fn fit_clocks(dependencies: &Dependencies, lengths: &[f64], stop: &Stop) -> Result<Fit> {
    let mut fitter = Fitter {
        all: dependencies,
        kept: dependencies.iter().collect(),
        lengths,
        wild: vec![0; lengths.len()],
        stop,
    };
    let mut contradicted = BTreeSet::new();
    loop {
        let straight = fitter.estimate(1);
        let clocks = clocks_of(&straight);
        let is_wild = |dependency: &Dependency<'_>| {
            dependency.tightest_edges(&clocks).any(|edge| {
                let scatter = straight[edge.cause.host].scatter.max(straight[edge.effect.host].scatter);
                -edge.latency(&clocks) > (WILD_SCATTERS * scatter).max(LEAST_WILD_NS)
            })
        };
        let with_many = fitter.sources_with_many(&is_wild);
        fitter.leave_out(
            &|dependency| !with_many.contains_key(&dependency.source) && is_wild(dependency),
            &clocks,
        );

        let mut attempts = Vec::new();
        for pieces in fitter.pieces_to_try(&straight) {
            let placements = fitter.attempt(pieces)?;
            let clocks = clocks_of(&placements);
            match fitter.kept.iter().filter(|dependency| runs_backwards(dependency, &clocks)).count() {
                0 => return Ok(fitter.finish(placements, contradicted)),
                backwards => attempts.push((backwards, clocks)),
            }
        }
        // No clocks make all true. Each round leaves out something, so this comes to an end.
        let (_, clocks) =
            attempts.into_iter().min_by_key(|(backwards, _)| *backwards).expect("something is always tried");
        let with_many = fitter.sources_with_many(&|dependency| runs_backwards(dependency, &clocks));
        if let Some((source, _)) = with_many.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            contradicted.insert(source);
            fitter.kept.retain(|dependency| dependency.source != source);
        } else {
            // The worst may have dragged sound ones a little way with them.
            let worst =
                fitter.kept.iter().map(|dependency| dependency.least_latency(&clocks)).fold(0.0, f64::min);
            fitter.leave_out(&|dependency| dependency.least_latency(&clocks) <= worst / 2.0, &clocks);
        }
    }
}

fn clocks_of(placements: &[Placement]) -> Vec<Curve> {
    placements.iter().map(|placement| placement.clock.clone()).collect()
}

fn runs_backwards(dependency: &Dependency<'_>, clocks: &[Curve]) -> bool {
    dependency.least_latency(clocks) < 0.0
}

struct Fitter<'a> {
    all: &'a Dependencies,
    kept: Vec<Dependency<'a>>,
    lengths: &'a [f64],
    /// For each host, how many dependencies were left out as wild.
    wild: Vec<u64>,
    stop: &'a Stop,
}

impl Fitter<'_> {
    /// The fewest first. A line comes first unless pieces scatter far less, and of those it begins with enough for the bend.
    fn pieces_to_try(&self, straight: &[Placement]) -> Vec<usize> {
        let longest = self.extents().into_iter().map(|[start, end]| end - start).fold(0.0, f64::max);
        let counts = Vec::from_iter(piece_counts(self.kept.len(), longest));
        let worst = |placements: &[Placement], measure: fn(&Placement) -> f64| {
            placements.iter().map(measure).fold(0.0, f64::max)
        };
        let [_, bent @ .., finest] = &counts[..] else { return counts };
        let noise = worst(&self.estimate(*finest), |placement| placement.scatter).max(TIMER_NOISE_NS);
        let is_straight = worst(straight, |placement| placement.scatter) <= BEND_FACTOR * noise;
        let is_too_coarse = |pieces: &&usize| {
            worst(&self.estimate(**pieces), |placement| placement.stray) > BEND_FACTOR * noise
        };
        let enough = bent.iter().skip_while(is_too_coarse).chain([finest]).copied();
        is_straight.then_some(1).into_iter().chain(enough).collect()
    }

    /// For each host, the times of its first and its last dependency.
    fn extents(&self) -> Vec<[f64; 2]> {
        let mut extents: Vec<Option<[f64; 2]>> = vec![None; self.lengths.len()];
        for moment in
            self.kept.iter().flat_map(|dependency| dependency.effects.iter().chain(dependency.causes))
        {
            let [start, end] = extents[moment.host].get_or_insert([moment.time; 2]);
            (*start, *end) = (start.min(moment.time), end.max(moment.time));
        }
        extents.into_iter().map(Option::unwrap_or_default).collect()
    }

    fn estimate(&self, pieces: usize) -> Vec<Placement> {
        let grids = if pieces == 1 {
            self.lengths.iter().map(|length| [0.0, *length]).collect()
        } else {
            self.extents()
        };
        place(&links::estimate(self.all, &self.kept, self.lengths, pieces), &grids, pieces)
    }

    fn attempt(&self, pieces: usize) -> Result<Vec<Placement>> {
        let placements = self.estimate(pieces);
        let clocks = repair::repaired(&clocks_of(&placements), &self.kept, self.stop)?;
        Ok(placements
            .into_iter()
            .zip(clocks)
            .map(|(placement, clock)| Placement { clock, ..placement })
            .collect())
    }

    /// Returns the sources of which more than a few dependencies fail, with the share that does.
    fn sources_with_many(&self, fails: &dyn Fn(&Dependency<'_>) -> bool) -> BTreeMap<SourceId, f64> {
        let mut failures: BTreeMap<SourceId, usize> = BTreeMap::new();
        for failed in self.kept.iter().filter(|dependency| fails(dependency)) {
            *failures.entry(failed.source).or_default() += 1;
        }
        let counts = self.all.count_by_source();
        failures.retain(|source, failed| !are_few(*failed, counts[source]));
        failures
            .into_iter()
            .map(|(source, failed)| (source, failed as f64 / counts[&source] as f64))
            .collect()
    }

    /// Each counts against the host on which it ends too early.
    fn leave_out(&mut self, is_wild: &dyn Fn(&Dependency<'_>) -> bool, clocks: &[Curve]) {
        for dependency in self.kept.extract_if(.., |dependency| is_wild(dependency)) {
            let edges = dependency.tightest_edges(clocks);
            if let Some(edge) = edges.min_by(|a, b| a.latency(clocks).total_cmp(&b.latency(clocks))) {
                self.wild[edge.effect.host] += 1;
            }
        }
    }

    fn finish(self, placements: Vec<Placement>, contradicted: BTreeSet<SourceId>) -> Fit {
        let bounds = bounds::bounds(&clocks_of(&placements), &self.kept, self.lengths);
        let mut matched = vec![0; placements.len()];
        for dependency in &self.kept {
            let is_effect =
                |host: usize| dependency.effects.binary_search_by_key(&host, |effect| effect.host).is_ok();
            let causes = dependency.causes.iter().filter(|cause| !is_effect(cause.host));
            dependency
                .effects
                .iter()
                .chain(causes)
                .for_each(|moment| matched[moment.host] += u64::from(dependency.stands_for));
        }
        // The proof takes a clock to be straight within a piece. Ends that stray from it show where it is not.
        let bound = |(bound, placement): (Option<(usize, f64)>, &Placement)| {
            bound
                .filter(|(reference, _)| *reference == placement.reference)
                .map(|(_, bound)| bound.max(2.0 * placement.stray))
        };
        let bounds = bounds.into_iter().zip(&placements).map(bound).collect();
        Fit { placements, bounds, matched, wild: self.wild, contradicted }
    }
}
