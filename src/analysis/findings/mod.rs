//! Finds what is worth a look. A finding is inferred, so it gives its evidence, and is withheld if that is weak.

mod comparison;
mod finding;
mod gaps;
mod peers;
mod rounds;
mod shares;
mod slow_range;
mod straggler;

pub use finding::{Evidence, Finding, FindingKind};

pub fn find(evidence: &Evidence<'_>) -> Vec<Finding> {
    let mut findings = straggler::find(evidence);
    let straggler = findings.first().map(|finding| finding.participant);
    findings.extend(slow_range::find(evidence));
    if evidence.has_all_rows {
        let gaps = gaps::find(evidence);
        let shares = shares::find(evidence, straggler, !gaps.is_empty());
        findings.extend(gaps.into_iter().chain(shares));
    }
    // So that no command replaces the trace of another.
    for index in 0..findings.len() {
        let earlier = findings[..index].iter().filter(|other| other.kind == findings[index].kind).count();
        if earlier > 0 {
            findings[index].trace_name += &format!("-{}", earlier + 1);
        }
    }
    findings
}
