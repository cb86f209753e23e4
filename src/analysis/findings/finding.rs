//! A thing that is worth a look, and what it is looked for in.

use crate::analysis::command::Cut;
use crate::analysis::participant::AnalysedProcess;
use crate::analysis::profile::JobTotals;
use crate::analysis::step_table::StepTable;

/// A finding's trace shows at most this many processes.
pub const MOST_IN_A_CUT: usize = 4;

pub struct Evidence<'a> {
    pub participants: &'a [AnalysedProcess],
    pub totals: &'a JobTotals,
    pub steps: Option<&'a StepTable>,
    /// False if a filter dropped rows from within the run.
    pub has_all_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    Straggler,
    SlowRange,
    Idle,
    ExposedCommunication,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Straggler => "straggler",
            Self::SlowRange => "slow_range",
            Self::Idle => "idle",
            Self::ExposedCommunication => "exposed_communication",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    /// With the evidence. It is printable.
    pub text: String,
    /// The index of the process that it is about.
    pub participant: usize,
    /// The step from which a straggler is slow.
    pub since: Option<String>,
    /// The occurrence that is slow.
    pub range: Option<String>,
    pub cut: Cut,
    pub trace_name: String,
}

impl Finding {
    pub fn new(kind: FindingKind, participant: usize, text: String, cut: Cut) -> Self {
        Self {
            kind,
            text,
            participant,
            since: None,
            range: None,
            cut,
            trace_name: kind.name().replace('_', "-"),
        }
    }
}
