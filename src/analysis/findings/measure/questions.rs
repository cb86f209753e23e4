//! The causes that a replay is asked to price, and the scenario that stands for each.

use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{CauseTotal, TotalId};
use crate::analysis::replay::MOST_SCENARIOS;

pub const MOST_SUSPECTS: usize = 4;
pub const MOST_GAP_PLACES: usize = 4;

// The scenarios. From `SHORT_GAPS` on, no suspect has its excess, and from `BALANCED` on, the GPUs are balanced.
pub(super) const ONLY_NETWORK: usize = 0;
pub(super) const ALL_BUT_SUSPECT: usize = 1;
pub(super) const NO_SUSPECT: usize = ALL_BUT_SUSPECT + MOST_SUSPECTS;
pub(super) const SHORT_GAPS: usize = NO_SUSPECT + 1;
pub(super) const BALANCED: usize = SHORT_GAPS + 1;
pub(super) const NETWORK: usize = BALANCED + 1;
pub(super) const COPIES: usize = NETWORK + 1;
pub(super) const OTHER_GAPS: usize = COPIES + 1;
pub(super) const GAP_PLACE: usize = OTHER_GAPS + 1;
const _: () = assert!(GAP_PLACE + MOST_GAP_PLACES <= MOST_SCENARIOS);

/// GPUs of one group that may keep others waiting.
pub struct Suspect {
    pub group: usize,
    /// Their rows in the group, the worst first.
    pub rows: Vec<usize>,
    pub baseline: Baseline,
    /// The parts in which their excess is not just waiting that was not recorded.
    pub parts: &'static [Part],
    /// The worst one's excess in each steady step, if that is known.
    pub series: Option<Vec<f64>>,
    /// The cost by a comparison with the peers.
    pub estimate: f64,
    /// Whether the others' waiting was recorded with its dependencies, so that a replay gives the cost.
    pub is_replayed: bool,
}

/// What a suspect would be like without its excess.
#[derive(Clone, Copy, PartialEq)]
pub enum Baseline {
    /// The median of its peers in each step.
    Peers,
    /// A whole group has no peers. Without its work, those that wait for it set the pace themselves.
    NoWork,
}

/// The long gaps within a range, or within a phase with all the ranges inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapPlace {
    Range(TotalId),
    Phase(TotalId),
}

/// What to price besides the suspects.
#[derive(Default)]
pub struct Questions {
    /// Whether short gaps set the pace. If not, they count among the other gaps.
    pub is_launch_bound: bool,
    pub may_be_imbalanced: bool,
    pub gap_places: Vec<GapPlace>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    ShortGaps,
    Imbalance,
    Network,
    Copies,
    /// A position among [`Questions::gap_places`].
    GapPlace(usize),
    OtherGaps,
}

impl Questions {
    pub fn removal_of(&self, total: &CauseTotal) -> Option<Removal> {
        let cause = &total.cause;
        let position =
            |place: Option<GapPlace>| self.gap_places.iter().position(|known| Some(*known) == place);
        let place =
            position(cause.site.range.map(GapPlace::Range)).or(position(cause.phase.map(GapPlace::Phase)));
        match cause.site.part {
            Part::Idle if cause.is_short_gap && self.is_launch_bound => Some(Removal::ShortGaps),
            Part::Idle => {
                Some(place.filter(|_| !cause.is_short_gap).map_or(Removal::OtherGaps, Removal::GapPlace))
            }
            part => Removal::of_part(part),
        }
    }
}

impl Removal {
    pub(super) fn of_part(part: Part) -> Option<Self> {
        match part {
            Part::Idle => Some(Self::OtherGaps),
            Part::Copy => Some(Self::Copies),
            Part::Transfer | Part::Unsplit => Some(Self::Network),
            Part::Compute | Part::Wait => None,
        }
    }

    /// The scenarios with and without the cause.
    pub(super) fn scenarios(self) -> (usize, usize) {
        match self {
            Self::ShortGaps => (NO_SUSPECT, SHORT_GAPS),
            Self::Imbalance => (SHORT_GAPS, BALANCED),
            Self::Network => (BALANCED, NETWORK),
            Self::Copies => (BALANCED, COPIES),
            Self::GapPlace(position) => (BALANCED, GAP_PLACE + position),
            Self::OtherGaps => (BALANCED, OTHER_GAPS),
        }
    }
}
