//! Why a host's clock could not be fitted.

use super::recording::Basis;

/// Of several attempts, the one that got furthest says most, and is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    NoOperations,
    TooFew,
    NoMatch,
    Ambiguous,
    OneSided,
    NotStraight,
    OtherSet,
    Contradicted,
}

impl Refusal {
    pub fn reason(self, basis: Basis) -> String {
        let what = match basis {
            Basis::Collectives => "collectives",
            Basis::Events => "repeated events",
            Basis::Marker => "markers",
        };
        match self {
            Self::NoOperations => format!("no {what} were recorded"),
            Self::TooFew => {
                format!("fewer than {} {what} of one sequence were recorded", super::recording::FEWEST_PAIRS)
            }
            Self::NoMatch => format!("its {what} do not end together with those of another host"),
            Self::Ambiguous => format!("its {what} fit another host's about as well at several offsets"),
            Self::OneSided => {
                "only one side is seen to wait for the other, as a receive does for a buffered send".into()
            }
            Self::NotStraight => "the offset to another host jumps or bends, as if one of the clocks was \
                                  set or its rate changed"
                .into(),
            Self::OtherSet => format!("it shares {what} only with hosts outside the largest linked set"),
            Self::Contradicted => {
                format!("the offset that some of its {what} suggest does not fit the others")
            }
        }
    }
}
