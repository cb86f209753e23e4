//! Reports the longest gaps in the work of the GPUs, and what the host was in.

use std::cmp::Reverse;

use super::finding::{Evidence, Finding, FindingKind, MOST_IN_A_CUT};
use crate::analysis::command::Cut;
use crate::analysis::profile::{Class, GpuTime, ProcessProfile, Stall};
use crate::model::Interval;
use crate::support::duration::duration;
use crate::support::text::{counted, printable};

const MOST_SHOWN: usize = 2;
const LEAST_GAP_NS: u64 = 10_000_000;
/// A gap stands out if it is this many times the longest of the GPU's ordinary ones.
const TIMES_ORDINARY: u64 = 10;
/// Gaps are ordinary if there are this many of their length.
const ORDINARY_COUNT: usize = 8;

pub fn find(evidence: &Evidence<'_>) -> Vec<Finding> {
    let mut stalls: Vec<(usize, &Stall)> = Vec::new();
    for (index, participant) in evidence.participants.iter().enumerate() {
        let profile = &participant.profile;
        let notable = profile.stalls.iter().filter(|stall| stands_out(stall.times, &profile.gpus[stall.gpu]));
        stalls.extend(notable.map(|stall| (index, stall)));
    }
    stalls.sort_by_key(|(_, stall)| Reverse(stall.times.duration()));

    let mut findings = Vec::new();
    while let Some((index, stall)) = stalls.first().copied()
        && findings.len() < MOST_SHOWN
    {
        let is_simultaneous =
            |(_, other): &mut (usize, &Stall)| other.times.overlap(stall.times) * 2 >= other.times.duration();
        let mut participants: Vec<_> =
            stalls.extract_if(.., is_simultaneous).map(|(index, _)| index).collect();
        // More gaps in the same call would say nothing new.
        stalls.retain(|(_, other)| stall.call.is_none() || other.call != stall.call);
        let participant = &evidence.participants[index];
        let gpu = &participant.profile.gpus[stall.gpu];
        let mut text = format!(
            "{} of {} was idle for {}, {} into its run. {}",
            printable(&gpu.name),
            participant.name(),
            duration(stall.times.duration()),
            duration(stall.times.start - gpu.times.start),
            whereabouts(stall, &participant.profile),
        );
        if participants.len() > 1 {
            text += &format!(
                " {} idle then too.",
                counted(participants.len() as u64 - 1, "other GPU was", "other GPUs were")
            );
        }
        participants.truncate(MOST_IN_A_CUT);
        participants.sort_unstable();
        participants.dedup();
        let cut = Cut { participants, times: stall.times.widened(stall.times.duration() / 4), range: None };
        findings.push(Finding::new(FindingKind::Idle, index, text, cut));
    }
    findings
}

pub fn stands_out(gap: Interval, gpu: &GpuTime) -> bool {
    let ordinary = gpu.gaps.get(ORDINARY_COUNT - 1).map_or(0, |gap| gap.duration());
    gap.duration() >= LEAST_GAP_NS.max(ordinary.saturating_mul(TIMES_ORDINARY))
}

/// A sentence.
pub fn whereabouts(stall: &Stall, profile: &ProcessProfile) -> String {
    let has_calls = profile.totals_of(Class::Call).chain(profile.totals_of(Class::MpiCall)).next().is_some();
    match (&stall.call, &stall.range) {
        (Some(call), Some(range)) => format!("The host was in `{call}`, within `{range}`."),
        (Some(call), None) => format!("The host was in `{call}`."),
        (None, Some(range)) if !has_calls => format!("The host was in `{range}`."),
        (None, None) if !has_calls => "No call of the host was recorded.".into(),
        (None, Some(range)) => format!("The host was in `{range}`, but not in any one traced call."),
        (None, None) => "The host was not in any one traced call or range.".into(),
    }
}
