//! Says which operations of a job's processes are one collective, or one send with its receive.
//!
//! The evidence is used in this order: recorded groups; then times, to find which sequences of operations belong
//! together; and the order within those sequences for operations whose times say nothing. `docs/clocks.md` explains it.

mod across_hosts;
mod agreement;
mod by_order;
mod by_record;
mod by_time;
mod operation_sets;
mod participant;

use anyhow::Result;

pub use operation_sets::{Collectives, Member};
pub use participant::{Channel, OnAxis, Operation, Participant, RecordedCall, RecordedGroup};

use self::by_time::Evidence;
use self::operation_sets::OperationSets;
use crate::support::stop::Stop;

/// All participants must be on one axis, on which their times may be off by `clock_error`.
pub fn find_collectives(participants: &[OnAxis<'_>], clock_error: f64, stop: &Stop) -> Result<Collectives> {
    let mut sets = OperationSets::new(participants);
    by_record::join(participants, &mut sets);
    by_time::join(participants, &mut sets, clock_error, Evidence::CloseAndTight, stop)?;
    across_hosts::join(participants, &mut sets, clock_error, stop)?;
    by_order::join_between_collectives(participants, &mut sets);
    by_order::join_parts_of_communicators(participants, &mut sets, clock_error);
    Ok(sets.collectives())
}

/// For some of a job's participants, as those of one host. What they do side by side may really be with the others, so
/// there are two answers: those that clearly wait for each other, and also those that end together.
pub fn find_within_host(participants: &[OnAxis<'_>], stop: &Stop) -> Result<[Collectives; 2]> {
    let mut sets = OperationSets::new(participants);
    by_record::join(participants, &mut sets);
    by_time::join(participants, &mut sets, 0.0, Evidence::ClearlyWaiting, stop)?;
    let certain = sets.collectives();
    if certain.iter().any(|members| members.len() < participants.len()) {
        by_time::join(participants, &mut sets, 0.0, Evidence::CloseAndTight, stop)?;
    }
    Ok([certain, sets.collectives()])
}
