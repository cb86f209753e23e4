//! Why a host's clock could not be fitted, and the words for that.

use super::verdict::{CLEARLY, FEWEST_OPERATIONS, Measures, Verdict};
use crate::support::duration::duration;

/// Of several attempts, the one that got furthest says most, and is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Refusal {
    NoOperations,
    TooFew {
        most: usize,
    },
    NothingInCommon,
    OtherPace {
        drift_ppm: f64,
    },
    NoGroup {
        verdict: Verdict,
        measures: Measures,
    },
    /// A guess looked right, but the matching on it found no group that spans the hosts.
    NoGroupOnGuess,
    NoWaiting {
        score: f64,
    },
    OneSided {
        transfer_ns: f64,
    },
    WandersOff {
        independence: f64,
    },
    Ambiguous {
        pairs: usize,
    },
    Jumps {
        by_ns: f64,
    },
    Contradicted,
    OtherSet,
}

impl Refusal {
    /// `what` is the plural of what the fit was tried on.
    pub fn reason(self, what: &str) -> String {
        match self {
            Self::NoOperations => format!("no {what} were recorded"),
            Self::TooFew { .. } => {
                format!("fewer than {FEWEST_OPERATIONS} {what} of one sequence were recorded")
            }
            Self::NothingInCommon => format!("its {what} are of other kinds than those of the other hosts"),
            Self::OtherPace { .. }
            | Self::NoGroup { .. }
            | Self::NoGroupOnGuess
            | Self::NoWaiting { .. }
            | Self::WandersOff { .. } => {
                format!("its {what} do not end together with those of another host")
            }
            Self::Ambiguous { .. } => {
                format!("its {what} fit another host's about as well at several offsets")
            }
            Self::OneSided { .. } => {
                "only one side is seen to wait for the other, as a receive does for a buffered send".into()
            }
            Self::Jumps { .. } => "the offset to another host jumps, as if one of the clocks was set".into(),
            Self::Contradicted => {
                format!("on any clock, some of its {what} would end before they begin on another host")
            }
            Self::OtherSet => format!("it shares {what} only with hosts outside the largest linked set"),
        }
    }

    /// The measurement that decided.
    pub fn figures(self) -> Option<String> {
        Some(match self {
            Self::TooFew { most } => format!("the longest has {most}"),
            Self::OtherPace { drift_ppm } => format!("the clocks would have to drift by {drift_ppm:.0} ppm"),
            Self::NoGroup {
                verdict,
                measures: Measures { pairs, fewer, nearness, lead_of_last, duration: usual, waiting, .. },
            } => match verdict {
                Verdict::RunBackwards => format!("only {pairs} of {fewer} overlap"),
                Verdict::EndApart => format!(
                    "they take {} and end {} apart",
                    duration(usual as u64),
                    duration(nearness.max(lead_of_last) as u64)
                ),
                _ => format!(
                    "{pairs} of {fewer} overlap, and the ends agree better than the durations by {waiting:.1} standard errors"
                ),
            },
            Self::NoWaiting { score } => {
                format!(
                    "the ends agree better than the durations by {score:.1} standard errors, and it takes {CLEARLY}"
                )
            }
            Self::WandersOff { independence } => {
                format!("the offset wanders, with an independence of only {independence:.0}")
            }
            Self::OneSided { transfer_ns } => {
                format!("the other side always comes last, and takes {}", duration(transfer_ns as u64))
            }
            Self::NoGroupOnGuess => "some do, but they form no group".into(),
            Self::Ambiguous { pairs } => format!("over {pairs} pairs"),
            Self::Jumps { by_ns } => format!("by about {}", duration(by_ns as u64)),
            Self::NoOperations | Self::NothingInCommon | Self::Contradicted | Self::OtherSet => return None,
        })
    }

    /// Whether the operations were too few to judge, so that they say nothing against other evidence.
    pub fn is_lack_of_evidence(self) -> bool {
        self <= Self::NothingInCommon
    }

    /// Whether the hosts do communicate, but no clock is right for all of it, or several are. Weaker evidence would hide that.
    pub fn is_of_the_clock(self) -> bool {
        matches!(self, Self::Ambiguous { .. } | Self::Jumps { .. })
    }

    pub fn or_further(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}
