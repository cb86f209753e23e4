//! Tells each matched operation which collective it is part of, and how long it waited for whom.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use indicatif::HumanCount;

use super::clocks::AlignedJob;
use super::collectives::{Collective, Ground, Matching, Member, OnAxis, Operation, find_collectives};
use super::job_process::JobProcess;
use crate::model::{Clock, Interval, Library};
use crate::support::stop::Stop;
use crate::support::text::counted;
use crate::timeline::{Membership, MessageEnd};

/// Clocks that were not fitted to the collectives themselves may be off by this many residuals.
const TOLERATED_RESIDUALS: u64 = 3;
/// PyTorch has written whole microseconds.
const ROUNDING_NS: f64 = 1e3;

#[derive(Default)]
pub struct Labels {
    /// The memberships of each process of the job, in the order of their libraries and rows.
    pub memberships: Vec<Vec<Membership>>,
    /// Each process's ends of the messages between selected ranks that name each other, in the order of their rows.
    pub message_ends: Vec<Vec<MessageEnd>>,
    /// The MPI positions of each of MPI's groups, if each of its processes has another.
    pub groups: Vec<Option<Vec<u64>>>,
    /// The position among the groups of each collective and pair. The first has the id 1.
    pub group_of: Vec<u32>,

    /// Whether the job had ranks that the inputs do not.
    lacks_ranks: bool,
    operations: u64,
    matched: u64,
    recorded: u64,
    pairs: u64,
    has_unnamed_pairs: bool,
}

/// The participants of one library whose times can be compared.
#[derive(Default)]
struct Axis<'a> {
    participants: Vec<OnAxis<'a>>,
    /// Each participant's process, with its position in the job.
    processes: Vec<(usize, &'a JobProcess)>,
    /// Whether hosts of its run that are not on it communicate too.
    may_lack_members: bool,
}

/// The matching and the waits use the fitted clocks, whatever `--align` shows.
pub fn label_collectives(aligned: &AlignedJob, lacks_ranks: bool, stop: &Stop) -> Result<Labels> {
    let members = aligned.job.members.iter().map(|(member, _)| member);
    let as_recorded = Clock::default();
    let mut axes = BTreeMap::<_, Axis<'_>>::new();
    for (index, member) in members.enumerate() {
        let clock = matching_clock(aligned, member, &as_recorded);
        // A host that is not on the common axis is matched only within itself.
        let lone_host = clock.is_none().then(|| member.clock_owner());
        for participant in
            aligned.communication.operations.get(&member.address).iter().flat_map(|found| &found.participants)
        {
            let axis = axes.entry((member.run, participant.library, lone_host.clone())).or_default();
            let (clock, first) = (clock.unwrap_or(&as_recorded), participant.operations[0].start);
            let origin = axis
                .participants
                .first()
                .map_or(first.wrapping_add_signed(clock.shift_at(first)), |earlier| earlier.origin);
            axis.processes.push((index, member));
            axis.participants.push(OnAxis { participant, host: 0, clock, origin });
        }
    }
    let mut seen = BTreeSet::new();
    let divided: BTreeSet<_> =
        axes.keys().map(|(run, library, _)| (*run, *library)).filter(|key| !seen.insert(*key)).collect();
    let residuals = aligned.communication.fit.iter().flat_map(|fit| fit.fitted()).map(|fit| fit.residual_ns);
    let tolerance = (TOLERATED_RESIDUALS * residuals.max().unwrap_or(0)) as f64 + ROUNDING_NS;

    let count = aligned.job.members.len();
    let (memberships, message_ends) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    let mut labels = Labels { lacks_ranks, memberships, message_ends, ..Labels::default() };
    for ((run, library, _), mut axis) in axes {
        axis.may_lack_members = divided.contains(&(run, library)) || !aligned.job.are_runs_told_apart;
        labels.add_axis(&axis, library, &find_collectives(&axis.participants, tolerance, stop)?);
    }
    labels.memberships.iter_mut().for_each(|memberships| memberships.sort_unstable_by_key(Membership::order));
    labels.message_ends.iter_mut().for_each(|ends| ends.sort_unstable_by_key(|end| end.row_id));
    Ok(labels)
}

/// `None` if the process is not on the common axis of its run.
pub(super) fn matching_clock<'a>(
    aligned: &'a AlignedJob,
    member: &'a JobProcess,
    as_recorded: &'a Clock,
) -> Option<&'a Clock> {
    let owner = member.clock_owner();
    match aligned.communication.fit.as_ref().filter(|fit| fit.fits.contains_key(&owner)) {
        None => Some(as_recorded),
        Some(fit) if aligned.job.has_wall_clocks() => {
            Some(fit.wall_clock_corrections.get(&owner).unwrap_or(as_recorded))
        }
        Some(fit) if !fit.is_complete() && matches!(aligned.clocks.method, "marker" | "file") => {
            Some(&member.process.clock)
        }
        Some(fit) => fit.of(&owner).map(|fit| &fit.clock),
    }
}

impl Labels {
    fn add_axis(&mut self, axis: &Axis<'_>, library: Library, matching: &Matching) {
        let participants = &*axis.participants;
        self.operations +=
            participants.iter().map(|on_axis| on_axis.participant.operations.len() as u64).sum::<u64>();
        let first_group = self.groups.len();
        let position = |participant: &u32| axis.processes[*participant as usize].1.process.mpi_position();
        let positions = matching
            .groups
            .iter()
            .map(|group| group.participants.iter().map(position).collect::<Option<Vec<_>>>());
        self.groups.extend(positions.map(|positions| {
            positions.filter(|positions| library == Library::Mpi && positions.is_sorted_by(|a, b| a < b))
        }));

        let mut collectives = Vec::from_iter(matching.collectives());
        collectives.sort_unstable_by_key(|collective| collective.members[0]);
        for collective in collectives {
            let Collective { members, group, ground } = collective;
            let start = |member: &Member| member.start(participants);
            let last = members.iter().max_by(|a, b| start(a).total_cmp(&start(b))).expect("it has members");
            let runs_backwards =
                || members.iter().any(|member| member.end(participants) + ROUNDING_NS < start(last));
            if ground != Ground::Record
                && (members.len() < 2 || (collective.waits_for_all(participants) && runs_backwards()))
            {
                continue;
            }
            let first = members[0].operation(participants);
            let is_pair = members.len() == 2 && first.is_point_to_point();
            let size = matching.groups[group].recorded_size;
            let lacks_members = size.is_none() && members.len() < matching.groups[group].participants.len();
            let is_whole = match size {
                _ if is_pair => Some(true),
                Some(size) => Some(size == members.len() as u64),
                None => (lacks_members || axis.may_lack_members).then_some(false),
            };
            let process = |member: &Member| axis.processes[member.participant as usize];
            let is_root = |member: &Member| {
                first.is_rooted()
                    && participants[member.participant as usize].participant.is_root_of(member.operation)
            };
            // A writer that records each process's rank in place of the root makes roots of all.
            let has_one_root = members.iter().filter(|member| is_root(member)).count() == 1;
            let root = members
                .iter()
                .filter(|member| process(member).1.is_selected)
                .position(is_root)
                .filter(|_| has_one_root);

            self.group_of.push((first_group + group) as u32);
            self.recorded += u64::from(ground == Ground::Record);
            self.pairs += u64::from(is_pair);
            self.matched += members.len() as u64;
            self.has_unnamed_pairs |=
                members.len() == 2 && first.kind.is_none() && self.memberships.len() > 2;
            if let [first, second] = *members {
                self.add_message(axis, [first, second]);
            }
            let selected_members =
                members.iter().filter(|member| process(member).1.is_selected).count() as u32;
            for member in members {
                self.memberships[process(member).0].push(Membership {
                    library,
                    row_id: member.operation(participants).row_id,
                    id: self.group_of.len() as u32,
                    is_pair,
                    has_others: members.len() > 1,
                    selected_members,
                    is_whole,
                    has_communicator: !lacks_members
                        && (size.is_some() || !(axis.may_lack_members || self.lacks_ranks)),
                    wait_ns: (start(last) - start(member)).round() as u64,
                    last_rank: process(last).1.process.rank.and_then(|rank| rank.try_into().ok()),
                    root: root.map(|position| position as u32),
                });
            }
        }
    }

    /// The latest pair gets a line if its two kernels name each other, by the ranks that the trace shows.
    fn add_message(&mut self, axis: &Axis<'_>, pair: [Member; 2]) {
        let ends = pair.map(|member| {
            (axis.processes[member.participant as usize], member.operation(&axis.participants))
        });
        let is_shown_as_named = |((_, member), operation): &((usize, &JobProcess), &Operation)| {
            let named_rank = member.process.variables.get("RANK").copied();
            operation.names_peer && member.is_selected && member.process.rank == named_rank
        };
        if ends.iter().all(is_shown_as_named) {
            for (((index, _), operation), ((_, other), of_other)) in [(ends[0], ends[1]), (ends[1], ends[0])]
            {
                self.message_ends[index].push(MessageEnd {
                    row_id: operation.row_id,
                    pair_id: self.group_of.len() as u32,
                    other_end: other
                        .process
                        .clock
                        .align_loosely(Interval { start: of_other.start, end: of_other.end }),
                });
            }
        }
    }

    /// Says what was matched, and on what evidence.
    pub fn notes(&self) -> Vec<String> {
        let inferred = self.group_of.len() as u64 - self.recorded - self.pairs;
        let kinds = [
            (self.recorded, "collective from recorded groups", "collectives from recorded groups"),
            (
                inferred,
                "collective inferred from order and times",
                "collectives inferred from order and times",
            ),
            (self.pairs, "inferred pair of a send and a receive", "inferred pairs of a send and a receive"),
        ];
        let kinds = kinds
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, one, many)| counted(count, one, many));
        let found = kinds.reduce(|a, b| format!("{a} and {b}")).unwrap_or("no collective".into());
        let operations = counted(
            self.operations,
            "kernel or MPI collective call that communicates",
            "kernels and MPI collective calls that communicate",
        );
        let rest = if self.matched < self.operations {
            "; the rest stay unmatched, since no group is proved for them"
        } else {
            ""
        };
        let share =
            format!("found {found}, with {} of the job's {operations}{rest}", HumanCount(self.matched));
        let doubt = "no RCCL call says what some of those kernels are, so a send and its receive may pass for a collective of two\n\
                     Record with --rccl-trace to tell them apart.";
        (self.operations > 0)
            .then_some(share)
            .into_iter()
            .chain(self.has_unnamed_pairs.then(|| doubt.into()))
            .collect()
    }
}
