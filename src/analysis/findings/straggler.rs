//! Finds the ranks that are clearly and persistently slower than their peers.

use super::comparison::{Blame, Comparison, Lag, Proof};
use super::finding::{Evidence, Finding, FindingKind, MOST_IN_A_CUT};
use super::peers::{Peer, contemporaries, peer_groups};
use super::rounds;
use crate::analysis::command::Cut;
use crate::analysis::grid::Grid;
use crate::analysis::median::{median, upper_median};
use crate::analysis::profile::Class;
use crate::analysis::profile::ProcessProfile;
use crate::analysis::step_table::StepTable;
use crate::analysis::units::{percent, share};
use crate::model::Interval;
use crate::support::duration::duration;
use crate::support::text::{counted, listed, printable};

const MOST_SHOWN: usize = 3;
const BY_STEPS: Proof = Proof { least_rounds: 3, most_independent_rounds: usize::MAX };
const BY_SLICES: Proof = Proof { least_rounds: 4, most_independent_rounds: 2 };
/// A lag must also show in the totals of the whole run, which do not depend on how well clocks are aligned.
const LEAST_EFFECT: f64 = 0.02;
/// A rank that takes part in fewer collectives waits less without being late.
const LEAST_SHARE_OF_COLLECTIVES: f64 = 0.9;

enum Rounds<'a> {
    Steps(&'a StepTable),
    Slices(Grid),
}

struct Straggler<'a> {
    participant: usize,
    lag: Lag,
    rounds: &'a Rounds<'a>,
    /// The share of its run that it lost.
    effect: f64,
}

pub fn find(evidence: &Evidence<'_>) -> Vec<Finding> {
    let mut groups = peer_groups(evidence.participants, evidence.totals);
    if evidence.steps.is_none() {
        groups = groups.into_iter().flat_map(|peers| contemporaries(peers, evidence.participants)).collect();
    }
    let mut found: Vec<_> = groups.iter().flat_map(|peers| find_among(peers, evidence)).collect();
    found.sort_by(|(left, _), (right, _)| right.total_cmp(left));
    let mut findings: Vec<_> = found.into_iter().map(|(_, finding)| finding).collect();
    let others = findings.split_off(findings.len().min(MOST_SHOWN));
    if let Some(last) = findings.last_mut().filter(|_| !others.is_empty()) {
        let names = others.iter().map(|finding| evidence.participants[finding.participant].name());
        last.text += &format!(" Also behind: {}.", listed(names));
    }
    findings
}

/// Each with the share of its run that it lost.
fn find_among(peers: &[Peer], evidence: &Evidence<'_>) -> Vec<(f64, Finding)> {
    let mut comparisons =
        Vec::from_iter(evidence.steps.map(|steps| (Rounds::Steps(steps), rounds::by_step(peers, steps))));
    for grid in rounds::slicings(peers, evidence.participants) {
        comparisons.push((Rounds::Slices(grid), rounds::by_slice(peers, evidence.participants, grid)));
    }
    let profile = |peer: &Peer| &evidence.participants[peer.participant].profile;
    let usual_waiting = upper_median(peers.iter().map(|peer| waiting(profile(peer)))).unwrap_or(0.0);
    let usual_collectives =
        median(peers.iter().map(|peer| collectives_per_work(peer, profile(peer)))).unwrap_or(0.0);

    let straggler = |(index, peer): (usize, &Peer)| {
        let profile = profile(peer);
        let gpu_time: f64 = profile.gpus.iter().map(|gpu| gpu.times.duration() as f64).sum();
        let slower = share(peer.compute - peer.expected, gpu_time);
        let waited_for = usual_waiting - waiting(profile);
        let is_waited_for = evidence.has_all_rows && waited_for >= LEAST_EFFECT;
        let takes_part =
            collectives_per_work(peer, profile) >= usual_collectives * LEAST_SHARE_OF_COLLECTIVES;
        let of = |blame, effect| {
            let (rounds, lag) = lag_of(&comparisons, index, blame)?;
            Some(Straggler { participant: peer.participant, lag, rounds, effect })
        };
        // Of two, either could be the odd one, unless one waits for the other.
        let has_slow_kernels = slower >= LEAST_EFFECT && (peers.len() > 2 || is_waited_for);
        let by_kernels = if has_slow_kernels { of(Blame::Kernels, slower) } else { None };
        by_kernels.or_else(|| if is_waited_for && takes_part { of(Blame::Host, waited_for) } else { None })
    };
    let stragglers: Vec<_> = peers.iter().enumerate().filter_map(straggler).collect();
    // So many are a second kind of rank.
    if stragglers.len() > (peers.len() / 3).max(1) {
        return Vec::new();
    }
    let is_sound = |peer: &usize| stragglers.iter().all(|straggler| straggler.participant != *peer);
    let sound: Vec<usize> = peers.iter().map(|peer| peer.participant).filter(is_sound).collect();
    stragglers.iter().map(|straggler| (straggler.effect, straggler.finding(&sound, evidence))).collect()
}

/// Steps have the last word where a peer has them, since only they compare the very same work.
fn lag_of<'a>(
    comparisons: &'a [(Rounds<'a>, Comparison)],
    peer: usize,
    blame: Blame,
) -> Option<(&'a Rounds<'a>, Lag)> {
    let mut lags = Vec::new();
    for (rounds, comparison) in comparisons {
        match rounds {
            Rounds::Steps(_) if comparison.comparable_rounds(peer) >= BY_STEPS.least_rounds => {
                return Some((rounds, comparison.lag(peer, blame, BY_STEPS)?));
            }
            Rounds::Steps(_) => {}
            Rounds::Slices(grid) => {
                let lag = comparison.lag(peer, blame, BY_SLICES);
                lags.extend(lag.map(|lag| (lag.rounds.len() as f64 * grid.width() as f64, rounds, lag)));
            }
        }
    }
    // Finer slices tell better when it began, unless they see only a part of it.
    let longest = lags.iter().map(|(length, ..)| *length).fold(0.0, f64::max);
    lags.into_iter().find(|(length, ..)| *length >= 0.75 * longest).map(|(_, rounds, lag)| (rounds, lag))
}

/// The share of its run in which a process does nothing but communicate.
fn waiting(profile: &ProcessProfile) -> f64 {
    profile.times.map_or(0.0, |times| share(profile.waiting_in(times), times.duration() as f64))
}

fn collectives_per_work(peer: &Peer, profile: &ProcessProfile) -> f64 {
    // Ranks that wait by polling make many MPI calls, so only RCCL's kernels can be counted.
    let count: u64 = profile.totals_of(Class::RcclKernel).map(|total| total.count).sum();
    share(count as f64, peer.expected)
}

impl Straggler<'_> {
    fn finding(&self, sound_peers: &[usize], evidence: &Evidence<'_>) -> Finding {
        let participant = &evidence.participants[self.participant];
        let lag = &self.lag;
        let since = match self.rounds {
            Rounds::Steps(steps) => Some(steps.columns[lag.rounds.start].name.clone()),
            Rounds::Slices(_) => None,
        };
        let peers = match sound_peers.len() {
            1 => "peer".into(),
            count => counted(count as u64, "peer", "peers"),
        };
        let when = self.when(&participant.profile);
        let mut text = match lag.blame {
            Blame::Kernels => format!(
                "{} takes {} longer than its {peers} for the same kernels, {when}.",
                participant.title(),
                percent(lag.excess)
            ),
            Blame::Host => format!(
                "{} keeps its {peers} waiting, {when}. Its kernels do not explain that, so look at its host.",
                participant.title()
            ),
        };
        let own_waiting = self.waiting_of(self.participant, evidence).unwrap_or(0.0);
        let usual_waiting =
            median(sound_peers.iter().filter_map(|peer| self.waiting_of(*peer, evidence))).unwrap_or(0.0);
        if evidence.has_all_rows && usual_waiting - own_waiting >= LEAST_EFFECT {
            text += &format!(
                " Meanwhile a typical peer spends {} of its time only communicating, and this one {}.",
                percent(usual_waiting),
                percent(own_waiting)
            );
        }

        // Those on its own host share its clock.
        let mut shown = sound_peers.to_vec();
        shown.sort_by_key(|peer| {
            (evidence.participants[*peer].host != participant.host, peer.abs_diff(self.participant))
        });
        shown.truncate(MOST_IN_A_CUT - 1);
        shown.push(self.participant);
        shown.sort_unstable();
        Finding { since, ..Finding::new(FindingKind::Straggler, self.participant, text, self.cut(shown)) }
    }

    /// The share of the lag's rounds in which a process does nothing but communicate.
    fn waiting_of(&self, participant: usize, evidence: &Evidence<'_>) -> Option<f64> {
        let times_of = |round| match self.rounds {
            Rounds::Steps(steps) => steps.cell(participant, round).map(|cell| cell.times),
            Rounds::Slices(grid) => Some(grid.bucket(round)),
        };
        let times = self.lag.rounds.clone().filter_map(times_of).reduce(Interval::hull)?;
        Some(share(evidence.participants[participant].profile.waiting_in(times), times.duration() as f64))
    }

    fn when(&self, profile: &ProcessProfile) -> String {
        let Lag { rounds, slow_rounds, .. } = &self.lag;
        match self.rounds {
            Rounds::Steps(steps) => {
                let count_in =
                    |column: usize| steps.cell(self.participant, column).map_or(0, |cell| cell.count);
                let slow: u64 = slow_rounds.iter().map(|column| count_in(*column)).sum();
                let all: u64 = (rounds.start..steps.columns.len()).map(count_in).sum();
                let first = &steps.columns[rounds.start];
                let about = if first.first == first.last { "" } else { "about " };
                let part = if slow == all { "all".into() } else { format!("{about}{slow} of the") };
                format!("in {part} {all} steps from {about}`{}` on", printable(&first.name))
            }
            Rounds::Slices(grid) => {
                let run = profile.times.unwrap_or_default();
                let offset = |time: u64| duration(time.clamp(run.start, run.end) - run.start);
                let start = offset(grid.bucket(rounds.start).start);
                format!("from about {start} to {} into its run", offset(grid.bucket(rounds.end - 1).end))
            }
        }
    }

    /// With steps, it shows the one before the lag too.
    fn cut(&self, participants: Vec<usize>) -> Cut {
        let slow_rounds = &self.lag.slow_rounds;
        match self.rounds {
            Rounds::Steps(steps) => {
                let onset = slow_rounds[0];
                let is_one_step = |column: usize| steps.columns[column].first == steps.columns[column].last;
                let columns = if is_one_step(onset) {
                    onset.saturating_sub(1)..=onset + 1
                } else {
                    slow_rounds[1]..=slow_rounds[1]
                };
                let cells = participants
                    .iter()
                    .flat_map(|peer| columns.clone().filter_map(|column| steps.cell(*peer, column)));
                let times = cells.map(|cell| cell.times).reduce(Interval::hull).unwrap_or_default();
                let first = steps.columns[*columns.start()].first;
                let last = steps.columns[*columns.end()].last;
                let range = steps.numbering.as_ref().map(|numbering| numbering.name(first, last));
                Cut { participants, times, range }
            }
            Rounds::Slices(grid) => {
                let times = grid.bucket(slow_rounds[slow_rounds.len() / 2]).widened(grid.width() / 2);
                Cut { participants, times, range: None }
            }
        }
    }
}
