//! The collectives that have been found, and the groups that they are of.

use super::participant::{Member, OnAxis};

/// Why some operations are taken for one collective.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    Record,
    /// They ran at the same time, in a group that holds over the whole recording.
    Overlap,
    /// They have the same place between two collectives of their group.
    Order,
}

#[derive(Clone, Copy)]
pub struct Collective<'a> {
    /// They are in the order of their participants.
    pub members: &'a [Member],
    /// A position among the groups.
    pub group: usize,
    pub ground: Ground,
}

/// The participants of a communicator, as far as they are among the inputs.
pub struct Group {
    pub participants: Vec<u32>,
    /// How many members it has, if that was recorded.
    pub recorded_size: Option<u64>,
    pub is_recorded: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Unmatched,
    Matched,
    /// It may be in any of several groups, so it is put in none.
    Withheld,
}

pub struct Matching {
    pub groups: Vec<Group>,
    members: Vec<Member>,
    /// Each has the position at which its members end, its group and its ground.
    collectives: Vec<(u32, u32, Ground)>,
    /// By participant and operation.
    states: Vec<Vec<State>>,
}

impl Matching {
    pub(super) fn new(participants: &[OnAxis<'_>]) -> Self {
        let unmatched = |on_axis: &OnAxis<'_>| vec![State::Unmatched; on_axis.participant.operations.len()];
        Self {
            groups: Vec::new(),
            members: Vec::new(),
            collectives: Vec::new(),
            states: participants.iter().map(unmatched).collect(),
        }
    }

    pub fn collectives(&self) -> impl Iterator<Item = Collective<'_>> {
        let mut start = 0;
        self.collectives.iter().map(move |&(end, group, ground)| {
            let members = &self.members[std::mem::replace(&mut start, end as usize)..end as usize];
            Collective { members, group: group as usize, ground }
        })
    }

    pub(super) fn add_group(&mut self, group: Group) -> usize {
        self.groups.push(group);
        self.groups.len() - 1
    }

    pub(super) fn add(&mut self, members: impl IntoIterator<Item = Member>, group: usize, ground: Ground) {
        let first = self.members.len();
        for member in members {
            self.set_state(member, State::Matched);
            self.members.push(member);
        }
        self.members[first..].sort_unstable();
        self.collectives.push((self.members.len() as u32, group as u32, ground));
    }

    pub(super) fn state(&self, member: Member) -> State {
        self.states[member.participant as usize][member.operation as usize]
    }

    pub(super) fn set_state(&mut self, member: Member, state: State) {
        self.states[member.participant as usize][member.operation as usize] = state;
    }
}

impl Collective<'_> {
    /// Whether no member can end before all have begun. What only its order placed may be a broadcast or a buffered send.
    pub fn waits_for_all(&self, participants: &[OnAxis<'_>]) -> bool {
        match self.members.iter().find_map(|member| member.operation(participants).kind) {
            Some(kind) if !kind.is_point_to_point() => !kind.is_rooted(),
            _ => self.ground == Ground::Overlap,
        }
    }
}
