//! The operations of one library on one axis, and the groups that they have been joined into so far.
//!
//! A group has at most one operation of each participant, and none that ends before another starts.

use std::ops::Range;

use foldhash::HashMap;

use super::operation::{Operation, Pattern};
use super::statistics::{RESOLUTION, mean, nearest, window};

/// A participant's place in a pool.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PoolPlace(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EntryId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
struct GroupId(u32);

/// An operation in a pool.
pub struct PooledOperation {
    pub start: f64,
    pub end: f64,
    /// The time since the participant's previous end. An end is as likely to fall anywhere in it by chance.
    pub room: f32,
    /// The time from the previous end on its channel to its start.
    pub pause: f32,
    /// Numbered within the participant. Operations that may end early count as a channel of their own.
    pub channel: u32,
    pub seat: PoolPlace,
    /// Its index among the participant's operations.
    pub operation: u32,
    group: GroupId,
    /// A group's members form a ring.
    next: EntryId,
}

#[derive(Clone, Copy)]
pub struct Group {
    pub last_start: f64,
    pub mean_end: f64,
    pub size: u32,
    pub first_seat: PoolPlace,
    /// The member that looks for further members.
    pub leader: EntryId,
    /// The widest scatter of the evidence that joined it.
    pub scatter: f32,
    pub pattern: Option<Pattern>,
    first_end: f64,
    last_end: f64,
}

pub struct Pool {
    /// By seat, and then in order of end.
    entries: Vec<PooledOperation>,
    groups: Vec<Group>,
    /// Each seat's participant, and its part of the entries, which is not empty.
    seats: Vec<(usize, Range<usize>)>,
    /// By how much a member may end before another starts, where the axis is only a first estimate.
    slack: f64,
}

impl Pool {
    pub fn new(slack: f64) -> Self {
        Self { entries: Vec::new(), groups: Vec::new(), seats: Vec::new(), slack }
    }

    /// Gives a seat to a participant that has any wanted operations. `place` puts a time on the pool's axis.
    pub fn add(
        &mut self,
        participant: usize,
        operations: &[Operation],
        is_wanted: impl Fn(&Operation) -> bool,
        place: impl Fn(u64) -> f64,
    ) {
        let is_usable = |operation: &Operation| operation.start <= operation.end && is_wanted(operation);
        let mut wanted: Vec<_> =
            (0..).zip(operations).filter(|(_, operation)| is_usable(operation)).collect();
        if wanted.is_empty() {
            return;
        }
        wanted.sort_by_key(|(_, operation)| operation.end);
        let seat = PoolPlace(self.seats.len() as u32);
        self.seats.push((participant, self.entries.len()..self.entries.len() + wanted.len()));

        // Each channel's number and latest end.
        let mut channels = HashMap::<(u64, bool), (u32, f64)>::default();
        let mut previous_end = place(wanted[0].1.start);
        for (index, operation) in wanted {
            let start = place(operation.start);
            let end = place(operation.end);
            let unseen = (channels.len() as u32, start);
            let (channel, channel_end) =
                channels.entry((operation.channel, operation.may_end_early())).or_insert(unseen);
            let id = EntryId(self.entries.len() as u32);
            self.entries.push(PooledOperation {
                start,
                end,
                room: (end - previous_end).max(RESOLUTION) as f32,
                pause: (start - *channel_end).max(0.0) as f32,
                channel: *channel,
                seat,
                operation: index,
                group: GroupId(id.0),
                next: id,
            });
            self.groups.push(Group {
                last_start: start,
                mean_end: end,
                size: 1,
                first_seat: seat,
                leader: id,
                scatter: 0.0,
                first_end: end,
                last_end: end,
                pattern: operation.pattern,
            });
            *channel_end = end;
            previous_end = end;
        }
    }

    pub fn slack(&self) -> f64 {
        self.slack
    }

    pub fn seats(&self) -> impl ExactSizeIterator<Item = PoolPlace> + use<> {
        (0..self.seats.len() as u32).map(PoolPlace)
    }

    pub fn participant(&self, seat: PoolPlace) -> usize {
        self.seats[seat.0 as usize].0
    }

    fn range(&self, seat: PoolPlace) -> Range<usize> {
        self.seats[seat.0 as usize].1.clone()
    }

    /// In order of end.
    pub fn entries_of(&self, seat: PoolPlace) -> impl Iterator<Item = EntryId> + use<> {
        self.range(seat).map(|index| EntryId(index as u32))
    }

    /// From its first start to its last end.
    pub fn period(&self, seat: PoolPlace) -> Range<f64> {
        let entries = &self.entries[self.range(seat)];
        entries[0].start..entries[entries.len() - 1].end
    }

    /// The mean time between the participant's ends around this one.
    pub fn spacing(&self, id: EntryId) -> f64 {
        mean(self.around(id).map(|near| self.entry(near).room.into()))
    }

    pub fn entry(&self, id: EntryId) -> &PooledOperation {
        &self.entries[id.0 as usize]
    }

    pub fn group(&self, member: EntryId) -> &Group {
        &self.groups[self.entry(member).group.0 as usize]
    }

    pub fn leads(&self, id: EntryId) -> bool {
        self.group(id).leader == id
    }

    /// One member of each group.
    pub fn leaders(&self) -> impl Iterator<Item = EntryId> {
        (0..self.entries.len() as u32).map(EntryId).filter(|&id| self.leads(id))
    }

    pub fn members(&self, member: EntryId) -> impl Iterator<Item = EntryId> {
        std::iter::successors(Some(member), move |&id| {
            Some(self.entry(id).next).filter(|&next| next != member)
        })
    }

    fn nearest(&self, seat: PoolPlace, time: f64) -> EntryId {
        let range = self.range(seat);
        EntryId((range.start + nearest(&self.entries[range], time, |entry| entry.end)) as u32)
    }

    /// The entry and its neighbours in order of end.
    fn around(&self, id: EntryId) -> impl Iterator<Item = EntryId> + use<> {
        const NEIGHBOURHOOD: usize = 5;
        let range = self.range(self.entry(id).seat);
        let near = window(id.0 as usize - range.start, NEIGHBOURHOOD, range.len());
        near.map(move |index| EntryId((range.start + index) as u32))
    }

    /// What `seat` offers as a further member of the group of `id`.
    pub fn offer(&self, id: EntryId, seat: PoolPlace) -> Offer {
        let own = self.entry(id);
        let end = self.group(id).mean_end;
        let distance = |other: EntryId| (self.entry(other).end - end).abs();
        let nearest = self.nearest(seat, end);
        if self.entry(nearest).group == own.group {
            return Offer::Joined;
        }
        let reach = distance(nearest).max((self.entry(nearest).end - own.end).abs());
        if self.is_isolated(id, 3.0 * reach) && self.is_isolated(nearest, 3.0 * reach) {
            return if self.are_compatible(id, nearest) {
                Offer::PooledOperation(nearest)
            } else {
                Offer::Nothing
            };
        }

        let mut best = None;
        for other in self.around(nearest) {
            if self.entry(other).group == own.group {
                return Offer::Joined;
            }
            if best.is_none_or(|best| distance(other) < distance(best))
                && self.are_compatible(id, other)
                && !self.is_spoken_for(other, id)
            {
                best = Some(other);
            }
        }
        best.map_or(Offer::Nothing, Offer::PooledOperation)
    }

    /// Whether the participant has no other end within this distance.
    fn is_isolated(&self, id: EntryId, distance: f64) -> bool {
        let is_clear = |entry: &PooledOperation| f64::from(entry.room) > distance;
        let next = self.entries.get(id.0 as usize + 1).filter(|next| next.seat == self.entry(id).seat);
        is_clear(self.entry(id)) && next.is_none_or(is_clear)
    }

    fn are_compatible(&self, a: EntryId, b: EntryId) -> bool {
        let a = self.group(a);
        let b = self.group(b);
        let overlap = a.first_end.min(b.first_end) - a.last_start.max(b.last_start);
        overlap >= -self.slack && a.pattern.zip(b.pattern).is_none_or(|(a, b)| a == b)
    }

    /// Whether `offered` and a neighbour of `suitor` are each other's nearest. A short collective right
    /// after a long one can end nearer to the long one's end than its own other members do.
    fn is_spoken_for(&self, offered: EntryId, suitor: EntryId) -> bool {
        let end = self.entry(offered).end;
        let distance = |id: &EntryId| (self.entry(*id).end - end).abs();
        let closest = self.around(suitor).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        closest.is_some_and(|rival| {
            rival != suitor && self.nearest(self.entry(offered).seat, self.entry(rival).end) == offered
        })
    }

    /// Whether the group of `member` has an operation of `seat`.
    fn has_seat(&self, member: EntryId, seat: PoolPlace) -> bool {
        let group = self.group(member);
        let entries = &self.entries[self.range(seat)];
        let from = entries.partition_point(|entry| entry.end < group.first_end);
        let mut ending_with_it = entries[from..].iter().take_while(|entry| entry.end <= group.last_end);
        ending_with_it.any(|entry| entry.group == self.entry(member).group)
    }

    /// Joins the group of an entry that was offered to that of `leader`, unless they share a participant.
    pub fn join(&mut self, leader: EntryId, offered: EntryId, scatter: f64) -> bool {
        let leader_is_larger = self.group(leader).size >= self.group(offered).size;
        let [large, small] = if leader_is_larger { [leader, offered] } else { [offered, leader] };
        if self.members(small).any(|member| self.has_seat(large, self.entry(member).seat)) {
            return false;
        }

        let a = *self.group(large);
        let b = *self.group(small);
        let size = a.size + b.size;
        let kept = self.entry(large).group;
        self.groups[kept.0 as usize] = Group {
            last_start: a.last_start.max(b.last_start),
            mean_end: a.mean_end + (b.mean_end - a.mean_end) * f64::from(b.size) / f64::from(size),
            size,
            first_seat: a.first_seat.min(b.first_seat),
            leader,
            scatter: a.scatter.max(b.scatter).max(scatter as f32),
            first_end: a.first_end.min(b.first_end),
            last_end: a.last_end.max(b.last_end),
            pattern: a.pattern.or(b.pattern),
        };
        let mut member = small;
        for _ in 0..b.size {
            self.entries[member.0 as usize].group = kept;
            member = self.entry(member).next;
        }
        // Exchanging one link of each ring makes one ring of the two.
        let after_large = self.entry(large).next;
        self.entries[large.0 as usize].next = self.entry(small).next;
        self.entries[small.0 as usize].next = after_large;
        true
    }
}

pub enum Offer {
    /// The participant is a member already.
    Joined,
    Nothing,
    PooledOperation(EntryId),
}
