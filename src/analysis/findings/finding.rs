//! A finding is a large loss of time in a step, with its cause and its cost.

use crate::analysis::analysed_process::GpuIndex;
use crate::analysis::suggested_commands::Cut;
use crate::support::sorting::ColdSort;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    Straggler,
    Wait,
    ExposedCommunication,
    Copy,
    Idle,
    Trend,
    StartUp,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Straggler => "straggler",
            Self::Wait => "wait",
            Self::ExposedCommunication => "exposed_communication",
            Self::Copy => "copy",
            Self::Idle => "idle",
            Self::Trend => "trend",
            Self::StartUp => "start_up",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    /// Nanoseconds of each steady step, or of the whole run if it has none.
    pub cost: f64,
    /// The cost as a share of the time, which holds whatever a step is.
    pub share: f64,
    /// Whether it only says where time goes, and not why. Such a finding ranks below those that have a culprit.
    pub is_vague: bool,
    /// What is wrong, and its cost in words. These and the next two fields are printable text.
    pub title: String,
    pub cost_text: String,
    /// Short rows, each with a label like `where`.
    pub evidence: Vec<(&'static str, String)>,
    /// What to try, if the evidence points to something.
    pub advice: Option<String>,
    /// The GPUs at fault, the worst first.
    pub culprits: Vec<GpuIndex>,
    /// The step from which the finding holds.
    pub since: Option<String>,
    /// The step that its cut is around.
    pub range: Option<String>,
    pub cut: Cut,
}

impl Finding {
    pub fn headline(&self) -> String {
        if self.cost_text.is_empty() {
            self.title.clone()
        } else {
            format!("{}: {}", self.title, self.cost_text)
        }
    }

    /// The headline and the evidence, as sentences.
    pub fn text(&self) -> String {
        let rows = self
            .evidence
            .iter()
            .map(|(label, text)| format!(" {}{}: {text}.", label[..1].to_uppercase(), &label[1..]));
        [self.headline(), ".".into()].into_iter().chain(rows).collect()
    }

    /// Puts the most costly first, but a vague finding after all that have a culprit.
    pub fn rank(findings: &mut [Self]) {
        let with_culprit = findings.iter().filter(|finding| !finding.culprits.is_empty());
        let least_with_culprit = with_culprit.map(|finding| finding.share).fold(f64::INFINITY, f64::min);
        let weight = |finding: &Self| {
            if finding.is_vague { finding.share.min(least_with_culprit) } else { finding.share }
        };
        findings.cold_sort_by(|a, b| {
            weight(b)
                .total_cmp(&weight(a))
                .then(a.is_vague.cmp(&b.is_vague))
                .then(b.share.total_cmp(&a.share))
        });
    }
}
