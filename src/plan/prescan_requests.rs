//! What the options need to know of each process before any is converted.

use std::collections::BTreeSet;

use super::job::Roster;
use super::job_process::Member;
use crate::api::{Alignment, Bound, KernelNames, Options};
use crate::plan::prescan::{Landmark, Motive, Questions};

/// For each member. All take part in aligning and matching, selected or not, so that every cut of a job agrees.
pub fn questions(roster: &Roster, options: &Options, is_listing: bool) -> Vec<Questions> {
    let hosts: BTreeSet<_> = roster.members.iter().map(|member| &member.process.host).collect();
    let alignment = options.alignment.as_ref().unwrap_or(&Alignment::Auto);
    let fits = matches!(alignment, Alignment::Collectives | Alignment::Rccl)
        || (*alignment == Alignment::Auto && hosts.len() > 1);
    let may_use_start = fits || *alignment == Alignment::Start;
    let adds_collectives = options.additions.collectives && !is_listing;
    let selection = &options.selection;
    let is_relative = |bound: &Bound| match bound {
        Bound::Offset(_) | Bound::Percent(_) => true,
        Bound::Duration(_) => selection.start.is_none(),
        Bound::Time(_) | Bound::Marker(_) => false,
    };
    let ask = |member: &Member| {
        let is_converted = member.is_selected && !is_listing;
        Questions {
            extent: (may_use_start && member.process.start.is_none())
                || (is_converted && selection.bounds().any(is_relative)),
            contents: member.is_selected && is_listing,
            kernel_names: is_converted && options.kernel_names == KernelNames::Short,
            landmarks: landmarks(options)
                .filter(|landmark| is_converted || landmark.purpose == Motive::Alignment)
                .collect(),
            operations: fits || adds_collectives,
            patterns: adds_collectives,
            rccl_calls: *alignment == Alignment::Rccl,
        }
    };
    roster.members.iter().map(ask).collect()
}

/// That of the alignment comes first, so that it has the same position for a process that is asked no other.
pub(super) fn landmarks(options: &Options) -> impl Iterator<Item = Landmark> {
    let landmark = |typed: &String, purpose| Landmark { typed: typed.clone(), purpose };
    let for_alignment = match &options.alignment {
        Some(Alignment::Marker(name)) => Some(landmark(name, Motive::Alignment)),
        _ => None,
    };
    let bounds = options.selection.bounds().filter_map(move |bound| match bound {
        Bound::Marker(name) => Some(landmark(name, Motive::Bound)),
        _ => None,
    });
    for_alignment
        .into_iter()
        .chain(bounds)
        .chain(options.selection.ranges.iter().map(move |name| landmark(name, Motive::Range)))
}
