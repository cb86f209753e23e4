//! Turns what a host recorded into sequences that another host may have too.

use std::cmp::Reverse;

use anyhow::Result;
use indexmap::IndexMap;

use super::recording::{Basis, HostRecording, SUM_NS};
use crate::model::{Clock, Library, OperationKind};
use crate::plan::collectives::{Channel, Member, OnAxis, find_within_host};
use crate::support::statistics::mean;
use crate::support::stop::Stop;

const MOST_SEQUENCES: usize = 96;

/// One operation of all its members on one host.
#[derive(Clone, Copy)]
pub struct HostOperation {
    /// When the last of them came.
    pub start: f64,
    /// When the last came of all that may be members. If the end does not follow this, they waited for another host.
    pub likely_start: f64,
    pub end: f64,
}

pub struct Sequence {
    /// In the order of their ends.
    pub operations: Vec<HostOperation>,
    pub library: Library,
    pub channel: Channel,
    /// Its first participant's position on the host.
    pub place: u32,
    /// Whether it has all operations of its channel, and not only those of one site.
    pub is_whole: bool,
    /// Only if all have the same.
    pub kind: Option<OperationKind>,
    pub has_several_members: bool,
}

impl Sequence {
    pub fn may_meet(&self, other: &Self) -> bool {
        let kinds_fit = self.kind.zip(other.kind).is_none_or(|(own, other)| {
            if own.is_point_to_point() {
                other.is_point_to_point() && (own != other || own == OperationKind::SendAndReceive)
            } else {
                own == other
            }
        });
        kinds_fit && self.library == other.library && self.channel.may_meet(other.channel)
    }
}

/// The mean of some members' ends, without those that left long before the rest, as the root of a broadcast does.
pub fn common_end(ends: impl Iterator<Item = f64> + Clone, last_start: f64) -> f64 {
    let last_end = ends.clone().fold(f64::MIN, f64::max);
    let spread = ((last_end - last_start) / 2.0).max(SUM_NS);
    mean(ends.filter(|end| last_end - end <= spread))
}

/// Of many, the sends and receives are left out first.
pub fn of_host(host: &HostRecording<'_>, basis: Basis, stop: &Stop) -> Result<Vec<Sequence>> {
    let mut sequences = IndexMap::<_, Sequence>::new();
    for library in [Library::Rccl, Library::Mpi] {
        let own = host.participants.iter().filter(|participant| participant.library == library);
        let own: Vec<_> = own
            .map(|participant| OnAxis { participant, clock: Clock::default(), origin: host.origin })
            .collect();
        let own = if basis == Basis::Collectives { &own } else { &own[..own.len().min(1)] };
        let [certain, likely] = find_within_host(own, stop)?;
        let last_start =
            |members: &[Member]| members.iter().map(|member| member.start(own)).fold(f64::MIN, f64::max);
        let mut likely_starts: Vec<_> = own.iter().map(|own| vec![0.0; own.operations().len()]).collect();
        for members in likely.iter() {
            let start = last_start(members);
            members.iter().for_each(|member| {
                likely_starts[member.participant as usize][member.operation as usize] = start
            });
        }
        for members in certain.iter() {
            let first = members[0].of(own);

            let operation = HostOperation {
                start: last_start(members),
                likely_start: likely_starts[members[0].participant as usize][members[0].operation as usize],
                end: common_end(members.iter().map(|member| member.end(own)), last_start(members)),
            };

            if first.is_rooted() {
                continue;
            }
            let (place, size) = (members[0].participant, members.len());
            for part in
                [None, Some((first.kind, Some(size), None)), Some((first.kind, None, Some(first.site)))]
            {
                let sequence =
                    sequences.entry((library, place, first.channel, part)).or_insert_with(|| Sequence {
                        operations: Vec::new(),
                        library,
                        channel: first.channel,
                        place,
                        is_whole: part.is_none(),
                        kind: first.kind,
                        has_several_members: false,
                    });
                sequence.kind = sequence.kind.filter(|_| sequence.kind == first.kind);
                sequence.has_several_members |= size > 1;
                sequence.operations.push(operation);
            }
        }
    }

    let mut sequences: Vec<_> = sequences.into_values().collect();
    sequences.iter_mut().for_each(|own| own.operations.sort_by(|a, b| a.end.total_cmp(&b.end)));
    // A part may be all of its whole.
    let identity = |own: &Sequence| {
        (Reverse(own.operations.len()), own.place, own.channel, own.operations[0].end as i64)
    };
    sequences.sort_by_key(|own| (identity(own), !own.is_whole));
    sequences.dedup_by_key(|own| identity(own));
    sequences.sort_by_key(|own| {
        (!own.is_whole, !own.has_several_members, own.kind.is_some_and(OperationKind::is_point_to_point))
    });
    sequences.truncate(MOST_SEQUENCES);
    Ok(sequences)
}
