//! Applies the kinds of evidence in their order.

use anyhow::Result;

use super::classes::Split;
use super::matching::Matching;
use super::participant::OnAxis;
use super::{by_order, by_peers, by_record, grouping};
use crate::support::stop::Stop;

/// All participants must be on one axis, on which their times may be off by `tolerance`.
pub fn find_collectives(participants: &[OnAxis<'_>], tolerance: f64, stop: &Stop) -> Result<Matching> {
    let mut matching = Matching::new(participants);
    by_record::add_collectives(participants, &mut matching);
    for split in [Split::ByKind, Split::BySite] {
        grouping::add_collectives(participants, split, tolerance, &mut matching, stop)?;
    }
    by_peers::add_pairs(participants, tolerance, &mut matching);
    by_order::add_collectives(participants, &mut matching);
    Ok(matching)
}
