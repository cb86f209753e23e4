//! Reports the occurrences that took far longer than their family's median. One delay shows in the ranges
//! around it and on every rank that waits, and is still one finding.

use std::cmp::Reverse;

use super::finding::{Evidence, Finding, FindingKind, MOST_IN_A_CUT};
use crate::analysis::command::Cut;
use crate::analysis::profile::Outlier;
use crate::analysis::units::share;
use crate::model::Interval;
use crate::support::duration::duration;
use crate::support::text::{counted, printable};

const MOST_SHOWN: usize = 3;

#[derive(Clone, Copy)]
struct Case<'a> {
    participant: usize,
    outlier: &'a Outlier,
}

pub fn find(evidence: &Evidence<'_>) -> Vec<Finding> {
    let mut cases = Vec::new();
    for (participant, process) in evidence.participants.iter().enumerate() {
        cases.extend(process.profile.ranges.outliers.iter().map(|outlier| Case { participant, outlier }));
    }
    cases.sort_by_key(|case| (!case.outlier.is_step, Reverse(case.outlier.excess())));

    let mut findings = Vec::new();
    while let Some(Case { outlier: worst, .. }) = cases.first().copied()
        && findings.len() < MOST_SHOWN
    {
        let mut namesakes: Vec<_> = cases.extract_if(.., |other| other.outlier.name == worst.name).collect();
        let is_same_delay = |other: &Outlier| {
            namesakes
                .iter()
                .any(|own| own.outlier.times.overlap(other.times) * 2 >= other.excess().min(worst.excess()))
        };
        cases.retain(|other| !is_same_delay(other.outlier));
        // The rank that the others waited for spent the least of it communicating.
        namesakes.sort_by_key(|own| {
            Reverse(own.outlier.times.duration().saturating_sub(own.outlier.communication))
        });
        findings.push(finding(&namesakes, evidence));
    }
    findings
}

fn finding(namesakes: &[Case<'_>], evidence: &Evidence<'_>) -> Finding {
    let Case { participant, outlier } = namesakes[0];
    let elapsed = outlier.times.duration();
    let mut text = format!(
        "`{}` took {} on {}, {:.1} times the median of {} over {}.",
        printable(&outlier.name),
        duration(elapsed),
        evidence.participants[participant].name(),
        share(elapsed as f64, outlier.median as f64),
        duration(outlier.median),
        counted(outlier.count, "occurrence", "occurrences"),
    );
    if outlier.gpu > 0 {
        text += &format!(
            " Its GPU work took {}, against a mean of {}.",
            duration(outlier.gpu),
            duration(outlier.mean_gpu)
        );
    }
    if namesakes.len() > 1 {
        text += &format!(
            " It is slow in {} too.",
            counted(namesakes.len() as u64 - 1, "other process", "other processes")
        );
    }
    if outlier.others > 0 {
        text += &format!(
            " {} far above the median.",
            counted(outlier.others, "more occurrence is", "more occurrences are")
        );
    }

    let shown = &namesakes[..namesakes.len().min(MOST_IN_A_CUT)];
    let mut participants: Vec<_> = shown.iter().map(|own| own.participant).collect();
    participants.sort_unstable();
    participants.dedup();
    let cut = Cut {
        participants,
        times: shown.iter().map(|own| own.outlier.times).fold(outlier.host, Interval::hull),
        range: outlier.is_nameable.then(|| outlier.name.clone()),
    };
    Finding {
        range: Some(outlier.name.clone()),
        ..Finding::new(FindingKind::SlowRange, participant, text, cut)
    }
}
