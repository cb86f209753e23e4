//! A class of operations that some participants have been found to do together, and how two such sequences are joined.

use super::classes::{Split, classes, period};
use super::matching::{Matching, State};
use super::pairing::{Joint, pairs};
use super::participant::{Channel, Member, OnAxis};
use super::verdict::{END_SPREAD, Measures, WAKE_UP_NS, size};
use crate::model::{Library, OperationKind};
use crate::plan::clock_fit::are_few;
use crate::support::statistics::mean;

/// Where many operations have no partner, others overlap by chance. A true pair ends within this many times the nearness.
const NEARNESS_OF_A_TRUE_PAIR: f64 = 8.0;
/// The turns of one communicator end about equally near, up to this factor.
const NEARNESS_OF_A_TURN: f64 = 2.0;

#[derive(Clone)]
pub struct Sequence {
    /// They are in order.
    pub participants: Vec<u32>,
    pub joints: Vec<Joint>,
    channel: Channel,
    library: Library,
    /// The most operations that the channel of any of its participants has.
    channel_length: usize,
    /// From the first start to the last end of any operation of its participants.
    recorded: [f64; 2],
    /// The largest distance at which its parts were joined.
    distance_within: Option<f64>,
    /// Whether some of it is what a class had left after a join.
    pub is_remainder: bool,
    /// Whether some join left more than a few of its operations out.
    pub has_remainder: bool,
}

pub struct Partners {
    pairs: Vec<[u32; 2]>,
    distance: f64,
}

/// The members of each joint form a ring, so that two joints become one at no cost.
#[derive(Default)]
pub struct Rings {
    members: Vec<Member>,
    next: Vec<u32>,
}

impl Rings {
    fn add(&mut self, member: Member) -> u32 {
        self.next.push(self.members.len() as u32);
        self.members.push(member);
        self.members.len() as u32 - 1
    }

    pub fn members(&self, joint: &Joint) -> impl Iterator<Item = Member> {
        let next = |number: &u32| Some(self.next[*number as usize]).filter(|next| *next != joint.member);
        std::iter::successors(Some(joint.member), next).map(|number| self.members[number as usize])
    }
}

/// One for each class of each participant's unmatched operations.
pub fn of_each_class(
    participants: &[OnAxis<'_>],
    split: Split,
    matching: &Matching,
    rings: &mut Rings,
) -> Vec<Sequence> {
    let mut sequences = Vec::new();
    for (participant, on_axis) in (0..).zip(participants) {
        let operations = &on_axis.participant.operations;
        let Some((first, last)) = operations.first().zip(operations.last()) else { continue };
        for channel in classes(operations, split, |operation| {
            matching.state(Member { participant, operation }) == State::Unmatched
        }) {
            let mut joint = |operation: u32| {
                let member = Member { participant, operation };
                Joint {
                    start: member.start(participants),
                    end: member.end(participants),
                    kind: member.operation(participants).kind,
                    position: channel.all.partition_point(|other| *other < operation) as u32,
                    member: rings.add(member),
                }
            };
            sequences.extend(channel.classes.iter().map(|class| Sequence {
                participants: vec![participant],
                joints: class.iter().copied().map(&mut joint).collect(),
                channel: channel.channel,
                library: on_axis.participant.library,
                channel_length: channel.all.len(),
                recorded: [on_axis.time(first.start), on_axis.time(last.end)],
                distance_within: None,
                is_remainder: false,
                has_remainder: false,
            }));
        }
    }
    sequences
}

impl Sequence {
    pub fn is_point_to_point(&self) -> bool {
        self.joints[0].kind.is_some_and(OperationKind::is_point_to_point)
    }

    /// A collective has each participant once, and a send has one receive.
    pub fn may_meet(&self, other: &Self) -> bool {
        let is_one_way = |sequence: &Self| {
            matches!(sequence.joints[0].kind, Some(OperationKind::Send | OperationKind::Receive))
        };
        let is_taken =
            (is_one_way(self) || is_one_way(other)) && self.participants.len() + other.participants.len() > 2;
        let is_shared = |participant: &u32| other.participants.binary_search(participant).is_ok();
        !is_taken && self.channel.may_meet(other.channel) && !self.participants.iter().any(is_shared)
    }

    /// A channel with as many operations as the other, up to the same end, has lost none, even if a root is done before it begins.
    fn was_recorded_during(&self, (other, joint): (&Self, &Joint), tolerance: f64) -> bool {
        let [start, end] = self.recorded;
        let spacing = (end - start) / self.channel_length as f64;
        let is_whole = self.channel_length == other.channel_length
            && (end - other.recorded[1]).abs() < END_SPREAD * spacing;
        is_whole || (start - tolerance <= joint.end && joint.start <= end + tolerance)
    }

    pub fn measure(&self, other: &Self, tolerance: f64) -> (Measures, Vec<[u32; 2]>) {
        let mut pairs = pairs(&self.joints, &other.joints, tolerance);
        let joints = |[left, right]: [u32; 2]| [&self.joints[left as usize], &other.joints[right as usize]];
        let sides = [(self, other), (other, self)];
        let shared = sides.map(|(a, b)| {
            Vec::from_iter(a.joints.iter().map(|joint| b.was_recorded_during((a, joint), tolerance)))
        });
        let counts = shared.each_ref().map(|shared| shared.iter().filter(|is_shared| **is_shared).count());
        let side = usize::from(counts[1] < counts[0]);
        let mut distances = vec![None; shared[side].len()];
        pairs.iter().for_each(|pair| {
            distances[pair[side] as usize] = Some(joints(*pair)[0].end - joints(*pair)[1].end)
        });
        let is_chosen = nearest_in_turn(&distances);
        pairs.retain(|pair| is_chosen(pair[side] as usize));
        let fewer =
            (0..distances.len()).filter(|position| shared[side][*position] && is_chosen(*position)).count();
        let more = counts[1 - side];
        let have_same_positions = self.channel_length == other.channel_length
            && pairs.iter().map(|pair| joints(*pair)).all(|[a, b]| a.position == b.position);
        let measures = Measures {
            pairs: pairs.len(),
            fewer,
            keeps_one_order: pairs.len() >= fewer && (fewer == more || have_same_positions),
            are_collectives: [self, other]
                .iter()
                .all(|sequence| sequence.joints[0].kind.is_some() && !sequence.is_point_to_point()),
            are_kernels: self.library == Library::Rccl,
            are_two_participants: self.participants.len() + other.participants.len() == 2,
            distance_within: self.distance_within.zip(other.distance_within).map(|(a, b)| a.max(b)),
            ..Measures::default()
        };
        let times = pairs.iter().map(|pair| joints(*pair).map(|joint| [joint.start, joint.end]).into());
        (measures.with_times(&Vec::from_iter(times)), pairs)
    }

    /// The pairs of operations that a join would make one.
    pub fn partners(&self, other: &Self, tolerance: f64) -> Partners {
        let (measures, mut pairs) = self.measure(other, tolerance);
        if !are_few(measures.fewer.saturating_sub(measures.pairs), measures.fewer) {
            let furthest = NEARNESS_OF_A_TRUE_PAIR * measures.nearness + WAKE_UP_NS + tolerance;
            pairs.retain(|&[left, right]| {
                (self.joints[left as usize].end - other.joints[right as usize].end).abs() <= furthest
            });
        }
        Partners { pairs, distance: measures.distance }
    }

    /// Returns what the two do together, and then what each has left. An operation from before the other's recording began,
    /// or after it ended, stays with the first, where it lacks members.
    pub fn join(self, other: Self, partners: Partners, tolerance: f64, rings: &mut Rings) -> [Self; 3] {
        let Partners { pairs, distance } = partners;
        let mut joints = Vec::new();
        let mut is_paired = [&self, &other].map(|sequence| vec![false; sequence.joints.len()]);
        for [left, right] in pairs.into_iter().map(|pair| pair.map(|position| position as usize)) {
            let (a, b) = (self.joints[left], other.joints[right]);
            (is_paired[0][left], is_paired[1][right]) = (true, true);
            rings.next.swap(a.member as usize, b.member as usize);
            joints.push(Joint {
                start: a.start.max(b.start),
                end: a.end.min(b.end),
                kind: a.kind.or(b.kind),
                ..a
            });
        }
        let mut remainder = |sequence: &Self, partner: &Self, is_paired: &[bool]| {
            let unpaired = sequence
                .joints
                .iter()
                .zip(is_paired)
                .filter(|(_, is_paired)| !**is_paired)
                .map(|(joint, _)| *joint);
            let (left, unrecorded): (Vec<_>, Vec<_>) = unpaired.partition(|joint| {
                sequence.is_point_to_point() || partner.was_recorded_during((sequence, joint), tolerance)
            });
            joints.extend(unrecorded);
            Self {
                joints: left,
                participants: sequence.participants.clone(),
                is_remainder: true,
                ..*sequence
            }
        };
        let remainders = [remainder(&self, &other, &is_paired[0]), remainder(&other, &self, &is_paired[1])];
        let has_remainder = remainders.iter().any(|left| !are_few(left.joints.len(), joints.len()));
        joints.sort_by(|a, b| a.end.total_cmp(&b.end));
        let mut participants = [self.participants, other.participants].concat();
        participants.sort_unstable();
        let distances = [self.distance_within, other.distance_within].into_iter().flatten();
        let joined = Self {
            participants,
            joints,
            channel: if self.channel.is_named() { self.channel } else { other.channel },
            library: self.library,
            channel_length: self.channel_length.max(other.channel_length),
            recorded: [self.recorded[0].min(other.recorded[0]), self.recorded[1].max(other.recorded[1])],
            distance_within: Some(distances.fold(distance, f64::max)),
            is_remainder: self.is_remainder || other.is_remainder,
            has_remainder: has_remainder || self.has_remainder || other.has_remainder,
        };
        let [first, second] = remainders;
        [joined, first, second]
    }
}

/// Two ranks may share only every n-th operation, as when sums along rows and along columns take turns. Takes how far each
/// operation ends from its partner, and says which positions are of the turns that end nearest.
fn nearest_in_turn(distances: &[Option<f64>]) -> impl Fn(usize) -> bool + use<> {
    let furthest = distances.iter().flatten().map(|distance| size(*distance)).fold(0.0, f64::max);
    let sizes = distances.iter().map(|distance| distance.map_or(furthest, size));
    let period = period(sizes.clone());
    let by_turn = Vec::from_iter((0..period).map(|turn| mean(sizes.clone().skip(turn).step_by(period))));
    let nearest = by_turn.iter().copied().fold(f64::MAX, f64::min);
    move |position| by_turn[position % period] <= nearest + NEARNESS_OF_A_TURN.ln()
}
