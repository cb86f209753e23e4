//! Tells each matched operation which collective it is part of, and how long it waited for whom.

use std::collections::BTreeMap;

use anyhow::Result;

use super::clock_fit::Basis;
use super::clocks::AlignedJob;
use super::collectives::{Member, OnAxis, find_collectives};
use super::job_process::JobProcess;
use crate::model::{Clock, Library};
use crate::support::stop::Stop;
use crate::support::text::counted;
use crate::timeline::Membership;

#[derive(Default)]
pub struct Labels {
    /// For each process of the job, in the order of their libraries and rows.
    pub memberships: Vec<Vec<Membership>>,

    operations: u64,
    matched: u64,
    recorded: u64,
    inferred: u64,
    pairs: u64,
    has_unnamed_pairs: bool,
}

/// The matching and the waits use the fitted clocks, whatever `--align` shows.
pub fn label_collectives(aligned: &AlignedJob, stop: &Stop) -> Result<Labels> {
    let members: Vec<_> = aligned.job.members.iter().map(|(member, _)| member).collect();
    let mut labels = Labels { memberships: vec![Vec::new(); members.len()], ..Labels::default() };
    let (clocks, clock_error) = matching_clocks(aligned, &members);
    // A host that is not on the common axis is matched only within itself.
    let mut axes = BTreeMap::<_, (Vec<usize>, Vec<OnAxis<'_>>)>::new();
    for (index, (member, clock)) in members.iter().zip(clocks).enumerate() {
        for participant in
            aligned.communication.operations.get(&member.address).iter().flat_map(|own| &own.participants)
        {
            let (processes, participants) =
                axes.entry((clock.is_none().then(|| member.clock_owner()), participant.library)).or_default();
            let clock = clock.unwrap_or_default();
            let first = participant.operations[0].start;
            let origin = participants
                .first()
                .map_or(first.wrapping_add_signed(clock.shift_at(first)), |own| own.origin);
            processes.push(index);
            participants.push(OnAxis { participant, clock, origin });
        }
    }
    let mut axes_by_library = BTreeMap::<Library, usize>::new();
    axes.keys().for_each(|(_, library)| *axes_by_library.entry(*library).or_default() += 1);
    for ((_, library), (processes, participants)) in &axes {
        let collectives = find_collectives(participants, clock_error, stop)?;
        let may_lack_members = axes_by_library[library] > 1;
        for (collective, is_recorded) in collectives.iter().zip(collectives.are_recorded()) {
            labels.operations += collective.len() as u64;
            if collective.len() > 1 || *is_recorded {
                labels.add(
                    Found {
                        collective,
                        is_recorded: *is_recorded,
                        may_lack_members,
                        library: *library,
                        participants,
                        processes,
                    },
                    &members,
                );
            }
        }
    }
    labels.memberships.iter_mut().for_each(|own| own.sort_unstable_by_key(Membership::order));

    Ok(labels)
}

/// For each process, its clock if it is on the common axis, and how far those may be off.
fn matching_clocks(aligned: &AlignedJob, members: &[&JobProcess]) -> (Vec<Option<Clock>>, f64) {
    let Some(fit) = &aligned.communication.fit else {
        return (vec![Some(Clock::default()); members.len()], 0.0);
    };
    let clock_error = 3.0 * fit.fits.values().flatten().map(|own| own.residual_ns).max().unwrap_or(0) as f64;
    let is_complete = fit.basis == Basis::Collectives && fit.fitted() == aligned.job.busy_clocks().len();
    let corrections = aligned.job.has_wall_clocks().then(|| fit.wall_clock_corrections());
    let clock = |member: &&JobProcess| match &corrections {
        Some(corrections) => Some(corrections.get(&member.clock_owner()).copied().unwrap_or_default()),
        None if !is_complete && matches!(aligned.clocks.method, "marker" | "file") => {
            Some(member.process.clock)
        }
        None => {
            fit.of(&member.clock_owner()).filter(|_| fit.basis == Basis::Collectives).map(|own| own.clock)
        }
    };
    (members.iter().map(clock).collect(), clock_error)
}

struct Found<'a> {
    collective: &'a [Member],
    is_recorded: bool,
    /// Whether hosts that are not on its axis communicate too.
    may_lack_members: bool,
    library: Library,
    participants: &'a [OnAxis<'a>],
    /// Of each participant.
    processes: &'a [usize],
}

impl Labels {
    fn add(&mut self, found: Found<'_>, job: &[&JobProcess]) {
        let Found { collective, is_recorded, may_lack_members, library, participants, processes } = found;
        let process = |member: &Member| processes[member.participant as usize];
        let start = |member: &Member| member.start(participants);
        let last = collective.iter().max_by(|a, b| start(a).total_cmp(&start(b))).expect("it has members");
        let first = collective[0].of(participants);
        let is_pair = collective.len() == 2 && first.is_point_to_point();
        let groups = &participants[collective[0].participant as usize].participant.groups;
        let size = groups.iter().find(|own| own.channel() == first.channel).and_then(|own| own.group.size);

        let is_whole = is_pair
            .then_some(true)
            .or(size.map(|size| size == collective.len() as u64))
            .or(may_lack_members.then_some(false));

        let is_root = |member: &Member| {
            first.is_rooted()
                && participants[member.participant as usize].participant.is_root_of(member.operation)
        };
        let mut selected = collective.iter().filter(|member| job[process(member)].is_selected);
        // A writer that records each process's rank in place of the root makes roots of all.
        let has_one_root = collective.iter().filter(|member| is_root(member)).count() == 1;
        let root = selected.position(is_root).filter(|_| has_one_root).map(|position| position as u32);

        *match () {
            () if is_recorded => &mut self.recorded,
            () if is_pair => &mut self.pairs,
            () => &mut self.inferred,
        } += 1;
        self.matched += collective.len() as u64;
        self.has_unnamed_pairs |= collective.len() == 2 && first.kind.is_none() && job.len() > 2;
        for member in collective {
            self.memberships[process(member)].push(Membership {
                library,
                row_id: member.of(participants).row_id,
                id: (self.recorded + self.inferred + self.pairs) as u32,
                is_pair,
                has_others: collective.len() > 1,
                is_whole,
                wait_ns: (start(last) - start(member)).round() as u64,
                last_rank: job[process(last)].process.rank.and_then(|rank| rank.try_into().ok()),
                root,
            });
        }
    }

    /// What was matched, and on what evidence.
    pub fn notes(&self) -> Vec<String> {
        let parts = [
            (self.recorded, "collective from recorded groups", "collectives from recorded groups"),
            (
                self.inferred,
                "collective inferred from order and times",
                "collectives inferred from order and times",
            ),
            (self.pairs, "inferred pair of a send and a receive", "inferred pairs of a send and a receive"),
        ];
        let parts: Vec<_> = parts
            .into_iter()
            .filter(|part| part.0 > 0)
            .map(|(count, one, many)| counted(count, one, many))
            .collect();
        let found = if parts.is_empty() { "no collective".into() } else { parts.join(" and ") };
        let operations = counted(
            self.operations,
            "kernel or MPI collective call that communicates",
            "kernels and MPI collective calls that communicate",
        );
        let share =
            format!("found {found}, with {} of the job's {operations}", indicatif::HumanCount(self.matched));
        let doubt = "no RCCL call says what some of those kernels are, so a send and its receive may pass for a collective of two\n\
                     Record with --rccl-trace to tell them apart.";
        [(self.operations > 0, share), (self.has_unnamed_pairs, doubt.into())]
            .into_iter()
            .filter_map(|(applies, note)| applies.then_some(note))
            .collect()
    }
}
