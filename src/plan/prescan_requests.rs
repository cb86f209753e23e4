//! What the options need to know of each process before any is converted.

use super::job::Job;
use super::job_process::JobProcess;
use crate::api::{Alignment, Bound, KernelNames, Options};
use crate::model::naming::KernelPattern;
use crate::plan::prescan::{NamedRange, PrescanRequest, RangeUse};

/// Returns a request for each process. All take part in aligning, selected or not, so that every cut of a job agrees.
pub fn prescan_requests(job: &Job, options: &Options, is_listing: bool) -> Vec<PrescanRequest> {
    let selection = &options.selection;
    let is_relative = |bound: &Bound| match bound {
        Bound::Offset(_) | Bound::Percent(_) => true,
        Bound::Duration(_) => selection.start.is_none(),
        Bound::Time(_) | Bound::Marker(_) => false,
    };
    let needs_short_names = options.kernel_names == KernelNames::Short
        || selection.kernels.iter().any(|text| KernelPattern::may_be_short_name(text));
    let ask = |member: &JobProcess| {
        let is_converted = member.is_selected && !is_listing;
        PrescanRequest {
            extent: (options.alignment == Alignment::Start && member.process.start.is_none())
                || (is_converted && selection.bounds().any(is_relative)),
            contents: member.is_selected && is_listing,
            kernel_names: is_converted && needs_short_names,
            named_ranges: named_ranges(options)
                .filter(|named_range| is_converted || named_range.used_for == RangeUse::Alignment)
                .collect(),
        }
    };
    job.members.iter().map(ask).collect()
}

/// The marker of `--align` comes first, so that its position is the same for a process that is asked for no other range.
pub(super) fn named_ranges(options: &Options) -> impl Iterator<Item = NamedRange> {
    let named_range = |typed: &String, used_for| NamedRange { typed: typed.clone(), used_for };
    let for_alignment = match &options.alignment {
        Alignment::Marker(name) => Some(named_range(name, RangeUse::Alignment)),
        _ => None,
    };
    let bounds = options.selection.bounds().filter_map(move |bound| match bound {
        Bound::Marker(name) => Some(named_range(name, RangeUse::Bound)),
        _ => None,
    });
    for_alignment
        .into_iter()
        .chain(bounds)
        .chain(options.selection.ranges.iter().map(move |name| named_range(name, RangeUse::Range)))
}
