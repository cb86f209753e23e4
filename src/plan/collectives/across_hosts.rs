//! Joins parts of collectives whose members end closer to those of their own host than to the rest.
//!
//! Two groups that run side by side look the same, until each is taken as a whole. Then the end of each follows its own
//! last start, while the parts of one collective end together whichever of them is late.

use anyhow::Result;

use super::by_time::{self, Evidence};
use super::operation_sets::{Member, OperationSets};
use super::participant::{OnAxis, Operation, Participant};
use crate::model::Clock;
use crate::support::statistics::mean;
use crate::support::stop::Stop;

const MOST_ROUNDS: usize = 4;
/// Times on the axis may be negative.
const ORIGIN: u64 = 1 << 62;

/// The closest parts go first, since the part of one group can seem to wait for the part of another.
pub fn join(
    participants: &[OnAxis<'_>],
    sets: &mut OperationSets,
    clock_error: f64,
    stop: &Stop,
) -> Result<()> {
    for _ in 0..MOST_ROUNDS {
        if !join_once(participants, sets, clock_error, Evidence::CloseAndWaiting, stop)? {
            break;
        }
    }
    join_once(participants, sets, clock_error, Evidence::ClearlyWaiting, stop).map(drop)
}

/// Returns whether it has joined any.
fn join_once(
    participants: &[OnAxis<'_>],
    sets: &mut OperationSets,
    clock_error: f64,
    evidence: Evidence,
    stop: &Stop,
) -> Result<bool> {
    // Each part becomes one operation of its first member.
    let empty = |own: &OnAxis<'_>| Participant {
        library: own.participant.library,
        operations: Vec::new(),
        groups: Vec::new(),
    };
    let mut firsts: Vec<_> = participants.iter().map(empty).collect();
    let is_part = |members: &&[Member]| {
        let is_pair = members.len() == 2 && members[0].of(participants).is_one_way();
        members.len() < participants.len() && !is_pair && !sets.is_recorded(members[0])
    };
    for members in sets.collectives().iter().filter(is_part) {
        let time = |time: f64| ORIGIN.saturating_add_signed(time as i64);
        let end = time(mean(members.iter().map(|member| member.end(participants))));
        let start =
            time(members.iter().map(|member| member.start(participants)).fold(f64::MIN, f64::max)).min(end);
        let operation =
            Operation { start, end, row_id: members[0].operation.into(), ..*members[0].of(participants) };
        firsts[members[0].participant as usize].operations.push(operation);
    }
    firsts.iter_mut().for_each(|own| own.operations.sort_by_key(|operation| operation.end));
    let firsts: Vec<_> = firsts
        .iter()
        .map(|participant| OnAxis { participant, clock: Clock::default(), origin: ORIGIN })
        .collect();

    let mut wholes = OperationSets::new(&firsts);
    by_time::join(&firsts, &mut wholes, clock_error, evidence, stop)?;
    let wholes = wholes.collectives();
    for parts in wholes.iter().filter(|parts| parts.len() > 1) {
        let original = |part: &Member| Member { operation: part.of(&firsts).row_id as u32, ..*part };
        sets.join_all(&parts.iter().map(original).collect::<Vec<_>>());
    }
    Ok(wholes.iter().any(|parts| parts.len() > 1))
}
