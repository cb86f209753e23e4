//! Reports a high share of idle time or of exposed communication.

use super::finding::{Evidence, Finding, FindingKind};
use super::gaps::{stands_out, whereabouts};
use crate::analysis::command::Cut;
use crate::analysis::profile::GpuTime;
use crate::analysis::units::{percent, share};
use crate::model::Interval;
use crate::support::duration::duration;
use crate::support::text::printable;

const HIGH_SHARE: f64 = 0.25;
const LEAST_LOSS_NS: u64 = 1_000_000;
/// The trace shows one of this many parts of the run, or a step if that is longer.
const PARTS: u64 = 32;

#[derive(Clone, Copy)]
struct Owned<'a> {
    participant: usize,
    index: usize,
    gpu: &'a GpuTime,
}

/// The others wait for a straggler, so only its own shares tell of a second problem.
/// If long gaps are reported already, it takes idle time besides them to be news.
pub fn find(evidence: &Evidence<'_>, straggler: Option<usize>, are_gaps_reported: bool) -> Vec<Finding> {
    let mut gpus = Vec::new();
    for (participant, process) in evidence.participants.iter().enumerate() {
        let own =
            process.profile.gpus.iter().enumerate().map(|(index, gpu)| Owned { participant, index, gpu });
        // One that only takes copies is not meant to be busy.
        let runs_kernels = |owned: &Owned<'_>| owned.gpu.compute + owned.gpu.exposed_communication > 0;
        gpus.extend(
            own.filter(runs_kernels).filter(|_| straggler.is_none_or(|straggler| straggler == participant)),
        );
    }
    let role = match gpus.len() {
        _ if straggler.is_some() => ", though it is the straggler".into(),
        1 => String::new(),
        count => format!(", the median of {count} GPUs"),
    };
    let lead = |owned: Owned<'_>, verb: &str, lost: u64| {
        let span = owned.gpu.times.duration();
        format!(
            "{} of {} {verb} for {} of its {}{role}.",
            printable(&owned.gpu.name),
            evidence.participants[owned.participant].name(),
            percent(share(lost as f64, span as f64)),
            duration(span),
        )
    };

    let mut findings = Vec::new();
    let unreported_idle = |gpu: &GpuTime| {
        let reported = gpu.gaps.iter().filter(|gap| are_gaps_reported && stands_out(**gap, gpu));
        gpu.idle - reported.map(|gap| gap.duration()).sum::<u64>()
    };
    if let Some(owned) = typical_if_high(&mut gpus, unreported_idle) {
        let mut text = lead(owned, "is idle", owned.gpu.idle);
        let profile = &evidence.participants[owned.participant].profile;
        let longest = owned.gpu.gaps[0];
        text += &format!(" Its longest gap is {}.", duration(longest.duration()));
        if let Some(stall) = profile.stalls.iter().find(|stall| stall.gpu == owned.index) {
            text += &format!(" {}", whereabouts(stall, profile));
        }
        let times = longest.widened((longest.duration() / 4).max(part_length(owned, evidence) / 2));
        let cut = Cut { participants: vec![owned.participant], times, range: None };
        findings.push(Finding::new(FindingKind::Idle, owned.participant, text, cut));
    }
    if let Some(owned) = typical_if_high(&mut gpus, |gpu| gpu.exposed_communication) {
        let mut text = lead(owned, "does nothing but communicate", owned.gpu.exposed_communication);
        text += " That is the time in RCCL's kernels that no computation overlaps, and includes waiting for other ranks.";
        let cut = Cut {
            participants: vec![owned.participant],
            times: most_exposed_part(owned, evidence),
            range: None,
        };
        findings.push(Finding::new(FindingKind::ExposedCommunication, owned.participant, text, cut));
    }
    findings
}

/// The GPU with the median share of lost time, if that share is high.
fn typical_if_high<'a>(gpus: &mut [Owned<'a>], lost: impl Fn(&GpuTime) -> u64) -> Option<Owned<'a>> {
    let lost_share = |owned: &Owned<'_>| share(lost(owned.gpu) as f64, owned.gpu.times.duration() as f64);
    gpus.sort_by(|left, right| lost_share(left).total_cmp(&lost_share(right)));
    let typical = gpus.get(gpus.len().checked_sub(1)? / 2)?;
    (lost_share(typical) >= HIGH_SHARE && lost(typical.gpu) >= LEAST_LOSS_NS).then_some(*typical)
}

fn part_length(owned: Owned<'_>, evidence: &Evidence<'_>) -> u64 {
    let step = evidence.steps.and_then(|steps| steps.cells_of(owned.participant).last());
    let span = owned.gpu.times.duration();
    step.map_or(0, |step| step.elapsed / step.count).clamp(span / PARTS, span)
}

fn most_exposed_part(owned: Owned<'_>, evidence: &Evidence<'_>) -> Interval {
    let run = owned.gpu.times;
    let length = part_length(owned, evidence);
    let part = |index: u64| {
        let start = run.start + (run.duration() - length) / PARTS * index;
        Interval { start, end: start + length }
    };
    let exposed = |part: &Interval| {
        let [compute, kernels, _] = owned.gpu.filled_in(*part);
        (kernels - compute) as u64
    };
    (0..=PARTS).map(part).max_by_key(exposed).unwrap_or(run)
}
