//! Keeps track of which operations have been found to be one.

use super::participant::{OnAxis, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub participant: u32,
    pub operation: u32,
}

impl Member {
    pub fn new(participant: usize, operation: usize) -> Self {
        Self { participant: participant as u32, operation: operation as u32 }
    }

    #[inline]
    pub fn of<'a>(self, participants: &[OnAxis<'a>]) -> &'a Operation {
        &participants[self.participant as usize].operations()[self.operation as usize]
    }

    #[inline]
    pub fn start(self, participants: &[OnAxis<'_>]) -> f64 {
        participants[self.participant as usize].time(self.of(participants).start)
    }

    #[inline]
    pub fn end(self, participants: &[OnAxis<'_>]) -> f64 {
        participants[self.participant as usize].time(self.of(participants).end)
    }
}

/// Every operation is in exactly one of these, alone if it has no partner.
pub struct Collectives {
    members: Vec<Member>,
    /// Where each one's members begin, and where the last one's end.
    bounds: Vec<u32>,
    is_recorded: Vec<bool>,
}

impl Collectives {
    /// The members of each are in the order of their participants.
    pub fn iter(&self) -> impl Iterator<Item = &[Member]> + Clone {
        self.bounds.windows(2).map(|bounds| &self.members[bounds[0] as usize..bounds[1] as usize])
    }

    /// In the same order: whether it was put together from recorded groups.
    pub fn are_recorded(&self) -> &[bool] {
        &self.is_recorded
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SetId(u32);

/// At first each operation is a set of its own.
pub struct OperationSets {
    /// Operations are numbered through all participants. These are the first number of each, and the count.
    firsts: Vec<u32>,
    /// These lead to the set's first operation, which stands for it.
    parents: Vec<u32>,
    sizes: Vec<u32>,
    is_recorded: Vec<bool>,
}

impl OperationSets {
    pub fn new(participants: &[OnAxis<'_>]) -> Self {
        let mut firsts = vec![0];
        let mut count = 0;
        for participant in participants {
            count += participant.operations().len();
            firsts.push(count as u32);
        }
        Self {
            firsts,
            parents: (0..count as u32).collect(),
            sizes: vec![1; count],
            is_recorded: vec![false; count],
        }
    }

    fn number(&self, member: Member) -> usize {
        (self.firsts[member.participant as usize] + member.operation) as usize
    }

    #[inline]
    pub fn set_of(&self, member: Member) -> SetId {
        let mut number = self.number(member) as u32;
        while self.parents[number as usize] != number {
            number = self.parents[number as usize];
        }
        SetId(number)
    }

    pub fn size(&self, set: SetId) -> usize {
        self.sizes[set.0 as usize] as usize
    }

    pub fn join(&mut self, a: Member, b: Member) {
        let (a, b) = (self.set_of(a), self.set_of(b));
        let (first, second) = (a.min(b).0 as usize, a.max(b).0 as usize);
        if first != second {
            self.parents[second] = first as u32;
            self.sizes[first] += self.sizes[second];
        }
    }

    pub fn join_all(&mut self, members: &[Member]) {
        members.iter().for_each(|member| self.join(members[0], *member));
    }

    /// Nothing may be inferred about these.
    pub fn join_recorded(&mut self, members: &[Member]) {
        self.join_all(members);
        for member in members {
            let number = self.number(*member);
            self.is_recorded[number] = true;
        }
    }

    pub fn is_recorded(&self, member: Member) -> bool {
        self.is_recorded[self.number(member)]
    }

    pub fn collectives(&self) -> Collectives {
        // A counting sort by set.
        let mut places = vec![0; self.parents.len()];
        let (mut bounds, mut is_recorded) = (vec![0], Vec::new());
        for (number, _) in (0..).zip(&self.parents).filter(|(number, parent)| *number as u32 == **parent) {
            places[number] = bounds[bounds.len() - 1];
            bounds.push(places[number] + self.sizes[number]);
            is_recorded.push(self.is_recorded[number]);
        }
        let mut members = vec![Member::new(0, 0); self.parents.len()];
        for (participant, numbers) in self.firsts.windows(2).enumerate() {
            for operation in 0..(numbers[1] - numbers[0]) as usize {
                let member = Member::new(participant, operation);
                let place = &mut places[self.set_of(member).0 as usize];
                members[*place as usize] = member;
                *place += 1;
            }
        }
        Collectives { members, bounds, is_recorded }
    }
}
