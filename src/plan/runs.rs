//! Decides which processes are one run, before any clock is fitted. A folder may hold several, as after a second attempt.
//!
//! Processes that lived at the same time on one clock ran together. Hosts have no clock in common, so their shares of a
//! run are put together by other evidence, and only if a rank or a host occurs twice.

use std::collections::{BTreeMap, BTreeSet};

use super::job_process::{ClockOwner, JobProcess};
use super::ranks::{JOB_VARIABLES, size_variables};
use crate::model::{FAR_APART_NS, Host, Interval, Periods};
use crate::support::sorting::ColdSort;

/// Runs are only told apart by their length if that differs by this share, since hosts start and stop a little apart.
const LEAST_DIFFERENCE_IN_LENGTH: f64 = 0.05;
/// The difference must also be this many times that between the hosts of one run.
const LEAST_CONTRAST_IN_LENGTH: u64 = 4;

/// Processes that are known to be of one run.
#[derive(Clone)]
struct Group<'a> {
    /// Each process comes with its position in the job.
    members: Vec<(usize, &'a JobProcess)>,
    lifetime: Interval,
}

/// A rank or a process, of which one run never has two.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Rank(u64),
    Clock(ClockOwner),
}

/// Sets each member's `run`. Returns false if there are several runs and it is not known which hosts belong together.
/// Each host's share then stands as a run.
pub fn assign(members: &mut [JobProcess], trusts_wall_clocks: bool) -> bool {
    let job = RunFinder::new(members);
    let longest_gap = if trusts_wall_clocks { FAR_APART_NS } else { u64::MAX };
    let groups = job.groups(longest_gap);
    let are_on_one_clock = members.iter().all(|member| member.process.has_common_clock);
    let periods = if are_on_one_clock { job.in_succession(groups, longest_gap) } else { vec![groups] };

    let mut runs = Vec::new();
    let mut are_told_apart = true;
    for groups in periods {
        let found = job.tell_apart(groups.clone());
        are_told_apart &= found.is_some();
        runs.extend(found.unwrap_or_else(|| each_alone(groups)));
    }
    sort_by_start(&mut runs, are_on_one_clock);
    let numbers = run_of_each(members, &runs);
    members.iter_mut().zip(numbers).for_each(|(member, run)| member.run = run);
    are_told_apart
}

struct RunFinder<'a> {
    members: &'a [JobProcess],
    /// This is false where all processes have inherited one rank from the script that started them.
    are_ranks_telling: bool,
}

impl<'a> RunFinder<'a> {
    fn new(members: &'a [JobProcess]) -> Self {
        let mut finder = Self { members, are_ranks_telling: true };
        let ranks: BTreeSet<_> = members.iter().filter_map(|member| member.process.rank).collect();
        if ranks.len() == 1 {
            finder.are_ranks_telling = finder.groups(0).iter().all(|group| group.members.len() == 1);
        }
        finder
    }

    fn rank(&self, member: &JobProcess) -> Option<u64> {
        member.process.rank.filter(|_| self.are_ranks_telling)
    }

    /// The processes that ran together on each clock.
    fn groups(&self, longest_wall_clock_gap: u64) -> Vec<Group<'a>> {
        let mut by_clock: BTreeMap<ClockOwner, Vec<Group<'a>>> = BTreeMap::new();
        for (position, member) in self.members.iter().enumerate() {
            if let Some(lifetime) = member.process.lifetime().filter(|_| member.process.may_have_rows) {
                let alone = Group { members: vec![(position, member)], lifetime };
                by_clock.entry(member.clock_owner()).or_default().push(alone);
            }
        }
        let mut groups = Vec::new();
        for mut processes in by_clock.into_values() {
            // A script without a rank may start one run after another, and must not join them.
            let has_rank = |process: &Group<'_>| self.rank(process.first()).is_some();
            let of_ranks: Periods = processes
                .iter()
                .filter(|process| has_rank(process))
                .map(|process| process.lifetime)
                .collect();
            processes.retain(|process| has_rank(process) || !of_ranks.meet(process.lifetime));
            let is_wall_clock = processes.iter().all(|process| process.first().process.has_common_clock);
            let longest_gap = if is_wall_clock { longest_wall_clock_gap } else { FAR_APART_NS };
            for together in self.in_succession(processes, longest_gap) {
                // Jobs that share a host have the same ranks at the same time.
                let by_job = JOB_VARIABLES.iter().filter_map(|name| by_variable(&together, name));
                let by_job = by_job.into_iter().find(|parts| self.all_share(parts, Self::ranks_of));
                groups.extend(by_job.unwrap_or(vec![together]).into_iter().map(Group::joined));
            }
        }
        groups
    }

    /// Cuts groups on one clock wherever none is alive, if the gap is long or the same processes come again after it.
    fn in_succession(&self, mut groups: Vec<Group<'a>>, longest_gap: u64) -> Vec<Vec<Group<'a>>> {
        groups.cold_sort_by_key(|group| group.lifetime);
        let mut until = 0;
        let overlapping = groups.chunk_by(|before, next| {
            until = before.lifetime.end.max(until);
            next.lifetime.start <= until
        });
        let mut periods: Vec<Vec<Group<'a>>> = Vec::new();
        let (mut present, mut end) = (BTreeSet::<Result<u64, &Host>>::new(), 0);
        for together in overlapping {
            let members = together.iter().flat_map(|group| &group.members);
            let arriving: BTreeSet<_> =
                members.map(|(_, member)| self.rank(member).ok_or(&member.process.host)).collect();
            let goes_on = together[0].lifetime.start - end <= longest_gap && present.is_disjoint(&arriving);
            match periods.last_mut() {
                Some(period) if goes_on => period.extend_from_slice(together),
                _ => {
                    periods.push(together.to_vec());
                    present.clear();
                }
            }
            present.extend(arriving);
            end = together.iter().map(|group| group.lifetime.end).max().unwrap_or(end);
        }
        periods
    }

    /// Takes the first evidence that gives parts which cannot be one run, and goes on within each part.
    fn tell_apart(&self, groups: Vec<Group<'a>>) -> Option<Vec<Vec<Group<'a>>>> {
        let mut counts: BTreeMap<Identity, usize> = BTreeMap::new();
        for identity in groups.iter().flat_map(|group| self.identities_of(group)) {
            *counts.entry(identity).or_default() += 1;
        }
        let fewest_runs = counts.into_values().max().unwrap_or(0);
        if fewest_runs < 2 {
            return Some(vec![groups]);
        }
        let recorded = JOB_VARIABLES.into_iter().chain(size_variables());
        let depth = groups.iter().map(|group| folders(group).count()).max().unwrap_or(0);
        let parts = recorded
            .map(|name| by_variable(&groups, name))
            .chain((0..depth).map(|depth| by_key(&groups, |group| Some(folders(group).nth(depth)))))
            .chain([by_length(&groups, fewest_runs), by_order_on_each_host(&groups, fewest_runs)])
            .chain([Some(each_alone(groups.clone()))])
            .flatten()
            .find(|parts| self.all_share(parts, Self::identities_of))?;
        let runs: Option<Vec<_>> = parts.into_iter().map(|part| self.tell_apart(part)).collect();
        Some(runs?.concat())
    }

    /// Whether there are several parts with an identity in common, so that no two of them can be one run.
    fn all_share(
        &self,
        parts: &[Vec<Group<'a>>],
        identities_of: fn(&Self, &Group<'a>) -> BTreeSet<Identity>,
    ) -> bool {
        let of_parts = parts.iter().map(|part| -> BTreeSet<_> {
            part.iter().flat_map(|group| identities_of(self, group)).collect()
        });
        parts.len() > 1 && of_parts.reduce(|a, b| &a & &b).is_some_and(|common| !common.is_empty())
    }

    fn ranks_of(&self, group: &Group<'a>) -> BTreeSet<Identity> {
        group.members.iter().filter_map(|(_, member)| self.rank(member)).map(Identity::Rank).collect()
    }

    fn identities_of(&self, group: &Group<'a>) -> BTreeSet<Identity> {
        let mut identities = self.ranks_of(group);
        identities.insert(Identity::Clock(group.first().clock_owner()));
        identities
    }
}

impl<'a> Group<'a> {
    fn first(&self) -> &'a JobProcess {
        self.members[0].1
    }

    fn joined(groups: Vec<Self>) -> Self {
        let lifetime = groups.iter().map(|group| group.lifetime).reduce(Interval::hull).unwrap_or_default();
        Self { members: groups.into_iter().flat_map(|group| group.members).collect(), lifetime }
    }
}

/// `None` if some group has no key.
fn by_key<'a, K: Ord>(
    groups: &[Group<'a>],
    mut key: impl FnMut(&Group<'a>) -> Option<K>,
) -> Option<Vec<Vec<Group<'a>>>> {
    let mut parts: BTreeMap<K, Vec<_>> = BTreeMap::new();
    for group in groups {
        parts.entry(key(group)?).or_default().push(group.clone());
    }
    Some(parts.into_values().collect())
}

fn by_variable<'a>(groups: &[Group<'a>], name: &str) -> Option<Vec<Vec<Group<'a>>>> {
    by_key(groups, |group| group.first().process.variables.get(name).copied())
}

/// The folders and archives in which a group's first file lies, the outermost first.
fn folders<'a>(group: &Group<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let path = group.first().file.rsplit_once(['/', '(']).map(|(folders, _)| folders);
    path.into_iter().flat_map(|path| path.split(['/', '(']))
}

/// The hosts of one run live about equally long. `None` unless the lengths clearly fall into that many kinds.
fn by_length<'a>(groups: &[Group<'a>], runs: usize) -> Option<Vec<Vec<Group<'a>>>> {
    let mut lengths = Vec::from_iter(groups.iter().map(|group| group.lifetime.duration()));
    lengths.cold_sort();
    let mut gaps = Vec::from_iter(lengths.windows(2).map(|pair| (pair[1] - pair[0], pair[1])));
    gaps.cold_sort();
    let (within_runs, between_runs) = gaps.split_at(gaps.len() + 1 - runs);
    let scatter: u64 = within_runs.iter().map(|(gap, _)| gap).sum();
    let is_clear = |&(gap, longer): &(u64, u64)| {
        gap / LEAST_CONTRAST_IN_LENGTH > scatter && gap as f64 > LEAST_DIFFERENCE_IN_LENGTH * longer as f64
    };
    let shortest_of_runs: BTreeSet<_> = between_runs.iter().map(|(_, longer)| *longer).collect();
    let kind = |group: &Group<'_>| Some(shortest_of_runs.range(..=group.lifetime.duration()).next_back());
    between_runs.iter().all(is_clear).then(|| by_key(groups, kind))?
}

/// Where every host took part in every run, its n-th group belongs to the n-th run.
fn by_order_on_each_host<'a>(groups: &[Group<'a>], runs: usize) -> Option<Vec<Vec<Group<'a>>>> {
    let mut groups = groups.to_vec();
    groups.cold_sort_by_key(|group| group.lifetime);
    let mut counts: BTreeMap<ClockOwner, usize> = BTreeMap::new();
    let parts = by_key(&groups, |group| {
        Some(*counts.entry(group.first().clock_owner()).and_modify(|count| *count += 1).or_insert(1))
    });
    parts.filter(|_| counts.values().all(|count| *count == runs))
}

fn each_alone(groups: Vec<Group<'_>>) -> Vec<Vec<Group<'_>>> {
    groups.into_iter().map(|group| vec![group]).collect()
}

/// Orders the runs by the clock that has seen most of them. The others come last, in the order of their files.
fn sort_by_start(runs: &mut [Vec<Group<'_>>], are_on_one_clock: bool) {
    let mut counts: BTreeMap<ClockOwner, usize> = BTreeMap::new();
    runs.iter().flatten().for_each(|group| *counts.entry(group.first().clock_owner()).or_default() += 1);
    let witness = counts.into_iter().filter(|(_, count)| *count > 1).max_by_key(|(_, count)| *count);
    let is_comparable = |group: &&Group<'_>| {
        are_on_one_clock || witness.as_ref().is_some_and(|(owner, _)| *owner == group.first().clock_owner())
    };
    runs.sort_by_cached_key(|run| {
        let start = run.iter().filter(is_comparable).map(|group| group.lifetime.start).min();
        (start.unwrap_or(u64::MAX), run.iter().map(|group| &group.first().file).min())
    });
}

/// A process that is in no group, like a launcher, goes with the first run on its clock that was not over before it began.
fn run_of_each(members: &[JobProcess], runs: &[Vec<Group<'_>>]) -> Vec<usize> {
    let mut numbers = vec![None; members.len()];
    let mut ends: BTreeMap<ClockOwner, BTreeMap<u64, usize>> = BTreeMap::new();
    for (number, run) in runs.iter().enumerate() {
        for group in run {
            group.members.iter().for_each(|(position, _)| numbers[*position] = Some(number));
            ends.entry(group.first().clock_owner()).or_default().insert(group.lifetime.end, number);
        }
    }
    let nearest = |member: &JobProcess| {
        let ends = ends.get(&member.clock_owner())?;
        let start = member.process.lifetime().map_or(0, |lifetime| lifetime.start);
        ends.range(start..).next().or(ends.last_key_value()).map(|(_, number)| *number)
    };
    members
        .iter()
        .zip(numbers)
        .map(|(member, number)| number.or_else(|| nearest(member)).unwrap_or(0))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Process;
    use crate::plan::ProcessAddress;

    const SECOND: u64 = 1_000_000_000;

    /// Each process is written like `file host rank start-end`, in seconds, and may have a job id after that.
    /// The host `?` stands for a PyTorch trace that names none.
    fn runs_of(processes: &str) -> Option<String> {
        let member = |(index, line): (usize, &str)| {
            let words = Vec::from_iter(line.split([' ', '-']));
            let time = |word: &str| Some(word.parse::<u64>().unwrap() * SECOND);
            let process = Process {
                host: if words[1] == "?" {
                    Host::unknown()
                } else {
                    Host { name: words[1].into(), ..Host::default() }
                },
                has_common_clock: words[1] == "?",
                pid: index as i64,
                rank: words[2].parse().ok(),
                start: time(words[3]),
                end: time(words[4]),
                variables: words
                    .get(5)
                    .map(|id| ("SLURM_JOB_ID".into(), id.parse().unwrap()))
                    .into_iter()
                    .collect(),
                may_have_rows: true,
                ..Process::default()
            };
            JobProcess::new(process, ProcessAddress { task: 0, index }, words[0].into(), false)
        };
        let mut members = Vec::from_iter(processes.split(", ").enumerate().map(member));
        assign(&mut members, true).then(|| members.iter().map(|member| member.run.to_string()).collect())
    }

    #[test]
    fn each_kind_of_evidence_tells_runs_apart() {
        for (evidence, processes, runs) in [
            ("one run", "a n1 0 1-9, b n1 1 10-19, c n2 2 900-990", "000"),
            ("a forked helper", "a n1 0 1-9, b n1 0 2-3, c n2 1 1-9", "000"),
            ("an inherited rank", "a n1 0 1-9, b n1 0 1-9, c n2 0 1-9, d n2 0 1-9", "0000"),
            ("a gap", "a n1 0 901-909, b n1 1 1-9", "10"),
            ("the wall clock", "a ? 0 901-909, b ? 1 1-9, c ? 2 902-908", "101"),
            ("no ranks", "a n1 _ 1-9, b n1 _ 10-19, c n1 _ 11-18", "011"),
            (
                "a script around both",
                "a n1 _ 1-99, b n1 0 2-9, c n1 1 2-9, d n1 0 12-19, e n1 1 12-19",
                "00011",
            ),
            ("order", "a n1 0 11-19, b n2 1 51-59, c n1 0 1-9, d n2 1 41-49", "1100"),
            ("job ids", "a n1 0 1-9 7, b n2 1 1-9 8, c n3 0 1-9 8, d n4 1 1-9 7", "0110"),
            ("job ids on one host", "a n1 0 1-9 7, b n1 1 1-9 8, c n1 0 1-9 8, d n1 1 1-9 7", "0110"),
            ("folders", "j/x/n1/a n1 0 1-9, j/y/n2/a n2 1 1-9, j/y/n3/a n3 0 1-9, j/x/n4/a n4 1 1-9", "0110"),
            ("lengths", "a n1 0 1-100, b n2 1 1-150, c n3 0 1-151, d n4 1 1-101", "0110"),
            ("whole runs on each host", "a n1 0 1-9, b n1 1 1-9, c n2 0 1-9, d n2 1 1-9", "0011"),
        ] {
            assert_eq!(runs_of(processes).as_deref(), Some(runs), "{evidence}");
        }
    }

    #[test]
    fn runs_of_one_length_on_other_hosts_are_not_told_apart() {
        assert_eq!(runs_of("n1/a n1 0 1-100, n2/a n2 1 1-102, n3/a n3 0 1-102, n4/a n4 1 1-100"), None);
    }
}
