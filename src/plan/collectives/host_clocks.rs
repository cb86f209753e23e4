//! Collects the dependencies between the hosts of one run, and has their clocks fitted to them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

use super::coupling::Coupling;
use super::first_guess::{Class, Division, Guess, classes_of_host, guesses};
use super::guessed_link::link_by_ends;
use super::matcher::find_collectives;
use super::matching::Matching;
use super::participant::{Member, OnAxis, Operation, Participant};
use super::refusal::Refusal;
use super::repeated_moments;
use super::verdict::{CLEARLY, END_SPREAD, WAKE_UP_NS};
use crate::model::{Clock, Interval, Library, OperationKind};
use crate::plan::clock_fit::{
    self, Dependencies, Dependency, Ending, Fit, MOST_PIECES, Moment, SourceId, USUAL_DRIFT, fit_clocks,
    place,
};
use crate::support::stop::Stop;

/// On a busy machine, hosts leave `MPI_Init` up to a few milliseconds apart.
const INIT_SPREAD_NS: f64 = 1e6;
/// Each host tears down at its own pace, so they leave `MPI_Finalize` up to a hundred times further apart.
const FINALIZE_SPREAD_NS: f64 = 100e6;
/// A host is tried with so many before it, and beyond those only with a few.
const NEAR_HOSTS: usize = 8;

/// What a fit rests on, from the best evidence to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// The messages and collectives of the recorder's logs.
    Logs,
    Collectives,
    InitAndFinalize,
    Events,
    /// Moments that the user says fall together.
    Marker,
}

/// What was recorded on one clock.
pub struct HostRecording<'a> {
    pub processes: usize,
    pub participants: Vec<&'a Participant>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FittedClock {
    /// Its shift may be negative.
    pub clock: Clock,
    pub residual_ns: u64,
    /// `None` if the dependencies limit the clock on one side only.
    pub error_bound_ns: Option<u64>,
    pub matched: u64,
    pub wild: u64,
}

pub type HostFits = Vec<Result<FittedClock, (Basis, Refusal)>>;

#[derive(Clone)]
pub struct ClockEvidence {
    times: Vec<Interval>,
    pub(super) dependencies: Dependencies,
    /// For each host, when its first process left `MPI_Init`.
    init_ends: BTreeMap<usize, f64>,
    bases: BTreeMap<SourceId, Basis>,
    /// For each host, why the first kind of evidence that it had did not link it.
    refusals: Vec<Option<(Basis, Refusal)>>,
    /// Whether one group of all that were looked at has most of their operations.
    pub is_one_group: bool,
}

impl ClockEvidence {
    /// Takes each host's times from its first event to its last.
    pub fn new(times: Vec<Interval>) -> Self {
        let refusals = vec![None; times.len()];
        Self {
            times,
            dependencies: Dependencies::default(),
            init_ends: BTreeMap::new(),
            bases: BTreeMap::new(),
            refusals,
            is_one_group: false,
        }
    }

    pub fn middle(&self, host: usize) -> u64 {
        self.times[host].start.midpoint(self.times[host].end)
    }

    /// The kinds of evidence that gave a dependency.
    pub fn bases(&self) -> impl Iterator<Item = Basis> {
        self.dependencies.count_by_source().into_keys().map(|source| self.bases[&source])
    }

    pub fn links_all_hosts(&self) -> bool {
        let mut sets = UnionFind::new(self.times.len());
        for Dependency { causes, effects, .. } in self.dependencies.iter() {
            causes.iter().chain(effects).for_each(|moment| _ = sets.union(moment.host, effects[0].host));
        }
        (1..self.times.len()).all(|host| sets.equiv(0, host))
    }

    /// How many dependencies run backwards on these clocks, by more than whole microseconds could explain.
    pub fn count_backwards(&self, clocks: &[Clock]) -> usize {
        const ROUNDING_NS: i128 = 1_000;
        let time = |moment: &Moment| {
            let recorded = self.times[moment.host].start.saturating_add_signed(moment.time as i64);
            i128::from(recorded) + i128::from(clocks[moment.host].shift_at(recorded))
        };
        let times = self.dependencies.iter().map(|dependency| {
            (dependency.causes.iter().map(time).max(), dependency.effects.iter().map(time).min())
        });
        times
            .filter(|(cause, effect)| {
                cause.zip(*effect).is_some_and(|(cause, effect)| effect + ROUNDING_NS < cause)
            })
            .count()
    }

    pub fn moment(&self, host: usize, recorded: u64) -> Moment {
        Moment { host, time: recorded.wrapping_sub(self.times[host].start).cast_signed() as f64 }
    }

    pub fn add_source(&mut self, basis: Basis, ending: Ending) -> SourceId {
        let source = self.dependencies.add_source(ending);
        self.bases.insert(source, basis);
        source
    }

    /// A finer division finds the one collective among a pipeline's messages. It has more chances to find a false one too,
    /// so it only counts if it links all hosts.
    pub fn add_collectives(&mut self, hosts: &[HostRecording<'_>], stop: &Stop) -> Result<()> {
        let mut operations =
            hosts.iter().flat_map(|host| &host.participants).flat_map(|each| &each.operations);
        let before = operations.any(|operation| operation.kind.is_none()).then(|| self.clone());
        self.add_groups(hosts, Division::ByClass, stop)?;
        if let Some(mut finer) = before.filter(|_| !self.links_all_hosts()) {
            finer.add_groups(hosts, Division::ByPlace, stop)?;
            if finer.links_all_hosts()
                && !self.refusals.iter().flatten().any(|(_, refusal)| refusal.is_of_the_clock())
            {
                *self = finer;
            }
        }
        Ok(())
    }

    /// Guesses an axis, matches the collectives on it, and takes those of the groups whose hosts are seen to wait.
    fn add_groups(&mut self, hosts: &[HostRecording<'_>], division: Division, stop: &Stop) -> Result<()> {
        let links = self.link_hosts(hosts, (Basis::Collectives, division), stop, |pair, guess| {
            let link = link_by_ends(guess, pair)?;
            Ok((link.uncertainty, link))
        })?;
        let pieces = links.iter().map(|link| link.offset.pieces()).max().unwrap_or(1);
        let grids = Vec::from_iter(self.times.iter().map(|times| [0.0, times.duration() as f64]));
        let placements = place(&links, &grids, if pieces > 1 { MOST_PIECES } else { 1 });
        let clocks = clock_fit::as_clocks(&placements, &self.times);
        let tolerance = placements.iter().map(|placement| CLEARLY * placement.scatter).fold(0.0, f64::max);
        let references = placements.iter().map(|placement| placement.reference);
        self.add_groups_on(hosts, &Vec::from_iter(references.zip(clocks)), tolerance, stop)
    }

    /// Wall clocks need no guess if the collectives link all hosts on them as they are. Returns whether they do.
    pub fn add_collectives_as_recorded(&mut self, hosts: &[HostRecording<'_>], stop: &Stop) -> Result<bool> {
        let mut tried = self.clone();
        tried.add_groups_on(hosts, &vec![(0, Clock::default()); hosts.len()], WAKE_UP_NS, stop)?;
        let links_all = tried.links_all_hosts();
        if links_all {
            *self = tried;
        }
        Ok(links_all)
    }

    /// `clocks` has for each host the host whose axis it is on, and its clock there.
    fn add_groups_on(
        &mut self,
        hosts: &[HostRecording<'_>],
        clocks: &[(usize, Clock)],
        tolerance: f64,
        stop: &Stop,
    ) -> Result<()> {
        for library in Library::ALL {
            let mut axes: BTreeMap<usize, Vec<OnAxis<'_>>> = BTreeMap::new();
            for (host, recording) in hosts.iter().enumerate() {
                for participant in
                    recording.participants.iter().filter(|participant| participant.library == library)
                {
                    // What was recorded holds on any clock.
                    let reference = if participant.groups.is_empty() { clocks[host].0 } else { 0 };
                    let origin = self.times[reference].start;
                    axes.entry(reference).or_default().push(OnAxis {
                        participant,
                        host,
                        clock: &clocks[host].1,
                        origin,
                    });
                }
            }
            for participants in
                axes.values().filter(|axis| axis.iter().any(|other| other.host != axis[0].host))
            {
                self.add_matching(&find_collectives(participants, tolerance, stop)?, participants);
            }
        }
        Ok(())
    }

    fn add_matching(&mut self, matching: &Matching, participants: &[OnAxis<'_>]) {
        let host = |participant: u32| participants[participant as usize].host;
        let operations: usize = participants.iter().map(|on_axis| on_axis.participant.operations.len()).sum();
        let mut by_group: BTreeMap<usize, Vec<&[Member]>> = BTreeMap::new();
        for collective in matching.collectives().filter(|collective| collective.waits_for_all(participants)) {
            by_group.entry(collective.group).or_default().push(collective.members);
        }
        by_group.retain(|_, collectives| {
            collectives
                .iter()
                .flat_map(|members| members.iter())
                .any(|member| host(member.participant) != host(collectives[0][0].participant))
        });
        let most = by_group.values().map(Vec::len).max().unwrap_or(0);
        for (group, collectives) in by_group {
            let (group, coupling) = (&matching.groups[group], Coupling::measure(&collectives, participants));
            if let Some(refusal) = coupling.refusal().filter(|_| !group.is_recorded) {
                group
                    .participants
                    .iter()
                    .for_each(|participant| self.refuse(host(*participant), Basis::Collectives, refusal));
                continue;
            }
            self.is_one_group |= group.participants.len() == participants.len()
                && 2 * collectives.len() * participants.len() > operations;
            // A rare group may be made of the few operations that happen to end together on the guessed axis.
            let rarity = if group.is_recorded || group.participants.len() == participants.len() {
                1.0
            } else {
                (most as f64 / collectives.len() as f64).sqrt()
            };
            let within_ns = END_SPREAD * coupling.transfer * rarity;
            let source = self.add_source(Basis::Collectives, Ending::Together { within_ns });
            for members in collectives {
                // A buffered send does not wait for its receive, and of two unknown kernels either may be the send.
                let is_cause = |member: &&Member| match member.operation(participants).kind {
                    Some(kind) => kind != OperationKind::Receive,
                    None => members.len() > 2 || group.is_recorded || !coupling.may_be_buffered_sends(),
                };
                let moment = |member: &Member, edge: fn(&Operation) -> u64| {
                    self.moment(host(member.participant), edge(member.operation(participants)))
                };
                let causes = Vec::from_iter(
                    members.iter().filter(is_cause).map(|member| moment(member, |at| at.start)),
                );
                let effects = Vec::from_iter(members.iter().map(|member| moment(member, |at| at.end)));
                self.dependencies.push(source, causes, effects);
            }
        }
    }

    /// Takes the host and the recorded times of each member of something that none leaves before all have come.
    pub fn add(&mut self, source: SourceId, members: &[(usize, Interval)]) {
        let causes = Vec::from_iter(members.iter().map(|(host, times)| self.moment(*host, times.start)));
        let effects = Vec::from_iter(members.iter().map(|(host, times)| self.moment(*host, times.end)));
        self.dependencies.push(source, causes, effects);
    }

    /// Takes each process's host, and its times in `MPI_Init` and in `MPI_Finalize`. No rank leaves either before all have come.
    pub fn add_init_and_finalize(&mut self, processes: &[(usize, [Option<Interval>; 2])]) {
        let [inits, finalizes] = [0, 1].map(|call| {
            Vec::from_iter(processes.iter().filter_map(|(host, calls)| Some((*host, calls[call]?))))
        });
        let of_init = self.add_source(Basis::InitAndFinalize, Ending::Together { within_ns: INIT_SPREAD_NS });
        self.add(of_init, &inits);
        for (host, times) in inits.into_iter().rev() {
            self.init_ends.insert(host, self.moment(host, times.end).time);
        }
        // One line goes through both only if clocks drift further in such a run than hosts leave `MPI_Finalize` apart.
        let shows_drift = self.lengths().iter().any(|length| USUAL_DRIFT * length > FINALIZE_SPREAD_NS);
        let of_finalize = match shows_drift {
            true => of_init,
            false => {
                self.add_source(Basis::InitAndFinalize, Ending::Together { within_ns: FINALIZE_SPREAD_NS })
            }
        };
        self.add(of_finalize, &finalizes);
    }

    /// Each host has equally many times, and the n-th of all are one moment.
    pub fn add_common_moments(&mut self, times_of_hosts: &[Vec<u64>]) {
        let source = self.add_source(Basis::Marker, Ending::Together { within_ns: 0.0 });
        for occurrence in 0..times_of_hosts[0].len() {
            let moments =
                times_of_hosts.iter().enumerate().map(|(host, times)| self.moment(host, times[occurrence]));
            self.dependencies.push(source, [], Vec::from_iter(moments));
        }
    }

    /// Each host has one participant, whose channels are its repeated events, or the one marker.
    pub fn add_repeated_moments(
        &mut self,
        hosts: &[HostRecording<'_>],
        basis: Basis,
        stop: &Stop,
    ) -> Result<()> {
        let of_collectives = |host: usize| match self.refusals[host] {
            Some((Basis::Collectives, refusal)) if !self.init_ends.contains_key(&host) => refusal,
            _ => Refusal::NoOperations,
        };
        let refusals = Vec::from_iter((0..hosts.len()).map(of_collectives));
        let chosen = self.link_hosts(hosts, (basis, Division::None), stop, |pair, guess| {
            let refusal = refusals[pair[0]].or_further(refusals[pair[1]]);
            let lead =
                if basis == Basis::Marker { 0.0 } else { repeated_moments::steady_lead(guess, refusal)? };
            Ok((lead, (pair, lead, guess.times.map(<[_]>::to_vec))))
        })?;
        for (pair, lead, mut times) in chosen {
            // Each rank between the two lets one of them run ahead by another exchange.
            let between: usize = hosts[pair[0]..pair[1]].iter().map(|host| host.processes).sum();
            let (mut within_ns, mut slack) = (lead, Some(between + 1));
            if let [Some(first), Some(second)] = pair.map(|host| self.init_ends.get(&host)) {
                within_ns = lead.min(INIT_SPREAD_NS);
                // In a wavefront the events keep a steady distance. They then give the drift, and `MPI_Init` the offset.
                if repeated_moments::move_onto([*first, *second], INIT_SPREAD_NS, &mut times) {
                    slack = None;
                }
            }
            let source = self.add_source(basis, Ending::Together { within_ns });
            repeated_moments::add_dependencies(&mut self.dependencies, source, pair, &times, slack);
        }
        Ok(())
    }

    /// Tries each host with the first, so that errors do not add up along a chain, and with its neighbours. Hosts that
    /// are still apart are then tried with ever further ones. `link` judges a guess, and gives its uncertainty.
    fn link_hosts<T: Send>(
        &mut self,
        hosts: &[HostRecording<'_>],
        (basis, division): (Basis, Division),
        stop: &Stop,
        link: impl Fn([usize; 2], &Guess<'_>) -> Result<(f64, T), Refusal> + Sync,
    ) -> Result<Vec<T>> {
        let classes: Vec<Vec<Class>> = hosts
            .par_iter()
            .zip(&self.times)
            .map(|(host, times)| classes_of_host(&host.participants, times.start, division, stop))
            .collect::<Result<_>>()?;
        let busy = Vec::from_iter((0..hosts.len()).filter(|host| !classes[*host].is_empty()));
        for idle in (0..hosts.len()).filter(|host| !busy.is_empty() && classes[*host].is_empty()) {
            self.refuse(idle, basis, Refusal::NoOperations);
        }
        let mut sets = UnionFind::new(hosts.len());
        let mut links = Vec::new();
        let further = (1..).map(|doublings| NEAR_HOSTS << doublings);
        let distances = (1..=NEAR_HOSTS).chain(further).take_while(|distance| *distance < busy.len());
        for distance in [0].into_iter().chain(distances) {
            let pair =
                |position: usize| [busy[if distance == 0 { 0 } else { position - distance }], busy[position]];
            let is_wanted =
                |[a, b]: &[usize; 2]| distance <= 1 || busy.len() <= NEAR_HOSTS || !sets.equiv(*a, *b);
            let pairs = Vec::from_iter((distance + 1..busy.len()).map(pair).filter(is_wanted));
            let best_link = |pair: [usize; 2]| {
                let outcomes = guesses(&classes[pair[0]], &classes[pair[1]])?
                    .into_iter()
                    .map(|guess| link(pair, &guess));
                let better =
                    |best: Result<(f64, T), Refusal>, next: Result<(f64, T), Refusal>| match (best, next) {
                        // A part of the operations may lie on one side of the jump, and fit.
                        (jump @ Err(Refusal::Jumps { .. }), _) => jump,
                        (Ok(best), Ok(next)) if next.0 < best.0 => Ok(next),
                        (Err(best), Err(next)) => Err(best.or_further(next)),
                        (best, next) => best.or(next),
                    };
                outcomes.fold(Err(Refusal::NoOperations), better).map(|(_, link)| link)
            };
            let attempt = |pair: &[usize; 2]| stop.check().map(|()| best_link(*pair));
            for (pair, outcome) in
                pairs.iter().zip(pairs.par_iter().map(attempt).collect::<Result<Vec<_>>>()?)
            {
                match outcome {
                    Ok(link) => {
                        sets.union(pair[0], pair[1]);
                        links.push(link);
                        pair.iter().for_each(|host| self.refuse(*host, basis, Refusal::NoGroupOnGuess));
                    }
                    Err(refusal) => pair.iter().for_each(|host| self.refuse(*host, basis, refusal)),
                }
            }
            // Hosts that wait neither for the first nor for a neighbour are independent ones.
            if distance == 2 && busy.len() > NEAR_HOSTS && links.is_empty() {
                break;
            }
        }
        Ok(links)
    }

    fn refuse(&mut self, host: usize, basis: Basis, refusal: Refusal) {
        let (first_basis, furthest) = self.refusals[host].get_or_insert((basis, refusal));
        *furthest = if *first_basis == basis { furthest.or_further(refusal) } else { *furthest };
    }

    /// Each host's time from its first event to its last.
    pub(super) fn lengths(&self) -> Vec<f64> {
        self.times.iter().map(|times| times.duration() as f64).collect()
    }

    pub fn fit(&self, stop: &Stop) -> Result<HostFits> {
        Ok(self.outcomes(&fit_clocks(&self.dependencies, &self.lengths(), stop)?))
    }

    /// Only the largest set of linked hosts is fitted, since nothing relates it to the others.
    pub(super) fn outcomes(&self, fit: &Fit) -> HostFits {
        let mut sizes = vec![0; self.times.len()];
        fit.placements.iter().for_each(|placement| sizes[placement.reference] += 1);
        let largest = (0..sizes.len()).max_by_key(|reference| (sizes[*reference], Reverse(*reference)));
        let basis = self.bases().min().unwrap_or(Basis::Collectives);
        let contradicted =
            self.dependencies.iter().filter(|dependency| fit.contradicted.contains(&dependency.source));
        let contradicted: BTreeMap<_, _> = contradicted
            .flat_map(|dependency| {
                dependency.effects.iter().map(move |effect| (effect.host, self.bases[&dependency.source]))
            })
            .collect();
        let outcome = |(host, clock): (usize, Clock)| match fit.placements[host].reference {
            reference if sizes[reference] == 1 => Err(match contradicted.get(&host) {
                Some(basis) => (*basis, Refusal::Contradicted),
                None => self.refusals[host].unwrap_or((basis, Refusal::NoOperations)),
            }),
            reference if Some(reference) != largest => Err((basis, Refusal::OtherSet)),
            _ => Ok(FittedClock {
                clock,
                residual_ns: fit.placements[host].scatter as u64,
                error_bound_ns: fit.bounds[host].map(|bound| bound.ceil() as u64),
                matched: fit.matched[host],
                wild: fit.wild[host],
            }),
        };
        clock_fit::as_clocks(&fit.placements, &self.times).into_iter().enumerate().map(outcome).collect()
    }
}
