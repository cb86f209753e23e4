//! A finding is a large loss of time in a step, with its cause and its cost.

use crate::analysis::analysed_process::GpuIndex;
use crate::analysis::suggested_commands::Cut;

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
    /// The finding and its evidence, as printable text.
    pub text: String,
    /// The GPUs at fault, the worst first.
    pub culprits: Vec<GpuIndex>,
    /// The step from which the finding holds.
    pub since: Option<String>,
    /// The step that its cut is around.
    pub range: Option<String>,
    pub cut: Cut,
}
