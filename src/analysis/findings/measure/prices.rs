//! Prices every possible cause by one replay of the run.
//!
//! Each cause is priced as if the other faults were absent, since a fault can hide behind another:
//!
//! | cause | the difference between the replays with and without it, in both of which... |
//! |---|---|
//! | a suspect's excess | the other suspects have none |
//! | short gaps that set the pace | no suspect has any excess |
//! | imbalance | there are no such gaps either |
//! | the network, copies, other gaps | there is no imbalance either |

use std::array::from_fn;

use anyhow::Result;

use super::levelling::shares_removed;
use super::peers::Peers;
use super::site_table::{SiteTable, SiteTimes};
use crate::analysis::budget_parts::Part;
use crate::analysis::findings::Evidence;
use crate::analysis::per_process::{CauseId, CauseTotal, GpuProfile, TotalId};
use crate::analysis::replay::{Changes, MOST_SCENARIOS, PerScenario, Saving, savings};
use crate::analysis::units::share;
use crate::support::id::Id;

pub const MOST_SUSPECTS: usize = 4;
pub const MOST_GAP_PLACES: usize = 4;

// The scenarios. From `SHORT_GAPS` on, no suspect has its excess, and from `BALANCED` on, the GPUs are balanced.
const ONLY_NETWORK: usize = 0;
const ALL_BUT_SUSPECT: usize = 1;
const NO_SUSPECT: usize = ALL_BUT_SUSPECT + MOST_SUSPECTS;
const SHORT_GAPS: usize = NO_SUSPECT + 1;
const BALANCED: usize = SHORT_GAPS + 1;
const NETWORK: usize = BALANCED + 1;
const COPIES: usize = NETWORK + 1;
const OTHER_GAPS: usize = COPIES + 1;
const GAP_PLACE: usize = OTHER_GAPS + 1;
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
    /// The median of its peers at one entry of the [`SiteTable`] only, since its total is like theirs.
    PeersAt(usize),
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
    fn of_part(part: Part) -> Option<Self> {
        match part {
            Part::Idle => Some(Self::OtherGaps),
            Part::Copy => Some(Self::Copies),
            Part::Transfer | Part::Unsplit => Some(Self::Network),
            Part::Compute | Part::Wait => None,
        }
    }

    /// The scenarios with and without the cause.
    fn scenarios(self) -> (usize, usize) {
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

/// Each result has an entry for each GPU of the replay, in nanoseconds of that GPU's steady step.
pub struct Prices<'a> {
    gpus: Vec<&'a GpuProfile>,
    savings: Vec<Saving>,
    /// Whether the dependencies hold the waiting for every suspect. If not, what one GPU saves is not passed on to others.
    is_passed_on: bool,
}

impl<'a> Prices<'a> {
    pub fn of(
        evidence: &Evidence<'a>,
        groups: &[Peers<'_>],
        sites: &[SiteTable],
        suspects: &[Suspect],
        questions: &Questions,
    ) -> Result<Self> {
        let gpus = Vec::from_iter(evidence.groups.gpus.iter().map(|gpu| gpu.of(evidence.processes)));
        let savings = savings(&gpus, Scenarios::new(groups, sites, suspects, questions))?;
        Ok(Self { gpus, savings, is_passed_on: suspects.iter().all(|suspect| suspect.is_replayed) })
    }

    fn per_step(&self, time: impl Fn(&Saving) -> f64) -> Vec<f64> {
        self.savings
            .iter()
            .zip(&self.gpus)
            .map(|(saving, gpu)| time(saving) / gpu.steady_steps.max(1) as f64)
            .collect()
    }

    /// A GPU's first steady step may wait for work from before the suspect's. The same share of that wait counts as saved.
    pub fn of_suspect(&self, number: usize) -> Vec<f64> {
        let saved = self.per_step(|Saving { saved, .. }| saved[NO_SUSPECT] - saved[ALL_BUT_SUSPECT + number]);
        let unpriced = self.per_step(|saving| saving.waited_for_unsteady);
        let whole = |gpu: usize| {
            let priced = self.gpus[gpu].step[Part::Wait] - unpriced[gpu];
            saved[gpu] + share(saved[gpu], priced).min(1.0) * unpriced[gpu]
        };
        (0..saved.len()).map(whole).collect()
    }

    pub fn of_removal(&self, removal: Removal) -> Vec<f64> {
        let (with, without) = removal.scenarios();
        self.per_step(|Saving { saved, removed, .. }| {
            let times = if self.is_passed_on { saved } else { removed };
            times[without] - times[with]
        })
    }

    /// The waiting that stays with no suspect, no imbalance and an instant network.
    pub fn waiting_left(&self) -> Vec<f64> {
        let gone = self.per_step(|Saving { saved, removed, .. }| saved[NETWORK] - removed[NETWORK]);
        self.gpus.iter().zip(gone).map(|(gpu, gone)| gpu.step[Part::Wait] - gone.max(0.0)).collect()
    }

    /// The share of each GPU's time that an instant network alone saves.
    pub fn shares_saved_by_network(&self) -> Vec<f64> {
        let saved = self.per_step(|saving| saving.saved[ONLY_NETWORK]);
        self.gpus.iter().zip(saved).map(|(gpu, saved)| share(saved, gpu.step.total())).collect()
    }
}

struct Scenarios<'a> {
    groups: &'a [Peers<'a>],
    sites: &'a [SiteTable],
    suspects: &'a [Suspect],
    may_be_imbalanced: bool,
    /// For each group and column, the median step of the GPUs that are no suspects.
    median_steps: Vec<Vec<Option<SiteTimes>>>,
    /// For each group, the mean step of its median GPU over the mean of those median steps. An ordinary GPU has its share of
    /// the noise, and a suspect without its excess would too.
    noise_factors: Vec<f32>,
    gpus: Vec<GpuChanges>,
}

#[derive(Default)]
struct GpuChanges {
    group: usize,
    row: usize,
    suspect: Option<usize>,
    /// By the index of a cause. Causes beyond these are known only by their part.
    removals: Vec<Option<Removal>>,
    /// A step, and the share of each site that makes the GPU like its baseline there.
    levelled: Option<(u64, SiteTimes)>,
}

impl<'a> Scenarios<'a> {
    fn new(
        groups: &'a [Peers<'a>],
        sites: &'a [SiteTable],
        suspects: &'a [Suspect],
        questions: &Questions,
    ) -> Self {
        let mut gpus =
            Vec::from_iter(groups.iter().flat_map(|peers| &peers.gpus).map(|_| GpuChanges::default()));
        for (number, suspect) in suspects.iter().enumerate() {
            suspect
                .rows
                .iter()
                .for_each(|row| gpus[groups[suspect.group].position(*row)].suspect = Some(number));
        }
        let (mut median_steps, mut noise_factors) = (Vec::new(), Vec::new());
        for (group, peers) in groups.iter().enumerate() {
            for (row, profile) in peers.gpus.iter().enumerate() {
                let gpu = &mut gpus[peers.position(row)];
                (gpu.group, gpu.row) = (group, row);
                for total in profile.causes.iter().filter(|total| total.cause.site.part == Part::Idle) {
                    gpu.removals.resize(gpu.removals.len().max(total.id.index() + 1), None);
                    gpu.removals[total.id.index()] = questions.removal_of(total);
                }
            }
            let innocent = Vec::from_iter(
                (0..peers.gpus.len()).filter(|row| gpus[peers.position(*row)].suspect.is_none()),
            );
            let steps = Vec::from_iter(
                (0..sites[group].columns()).map(|column| sites[group].median_step(&innocent, column)),
            );
            noise_factors.push(sites[group].noise_factor(&innocent, &steps));
            median_steps.push(steps);
        }
        Self {
            groups,
            sites,
            suspects,
            may_be_imbalanced: questions.may_be_imbalanced,
            median_steps,
            noise_factors,
            gpus,
        }
    }

    fn levelled(&self, gpu: &GpuChanges, step: u64) -> Option<SiteTimes> {
        let (sites, suspect) = (&self.sites[gpu.group], gpu.suspect.map(|number| &self.suspects[number]));
        let column =
            self.groups[gpu.group].budget.steps.as_ref().map_or(0, |steps| steps.column_of(gpu.row, step));
        let own = sites.at(gpu.row, column)?;
        let median_step = self.median_steps[gpu.group][column].as_ref();
        let excess_at = |is_wanted: &dyn Fn(usize) -> bool| {
            let usual = median_step?;
            Some(from_fn(|entry| {
                if is_wanted(entry) && own[entry] > usual[entry] {
                    1.0 - usual[entry] / own[entry]
                } else {
                    0.0
                }
            }))
        };
        Some(match suspect {
            None => shares_removed(own, median_step.filter(|_| self.may_be_imbalanced)?),
            Some(Suspect { baseline: Baseline::NoWork, .. }) => from_fn(|_| 1.0),
            Some(Suspect { baseline: Baseline::PeersAt(only), .. }) => excess_at(&|entry| entry == *only)?,
            Some(Suspect { is_replayed: true, .. }) => {
                shares_removed(own, &median_step?.map(|time| time * self.noise_factors[gpu.group]))
            }
            // Where the peers' waiting was not recorded, what they have more of is that waiting.
            Some(Suspect { parts, .. }) => excess_at(&|entry| parts.contains(&sites.sites[entry].part))?,
        })
    }
}

impl Changes for Scenarios<'_> {
    #[inline]
    fn share_removed(&mut self, position: usize, step: u64, cause: CauseId, part: Part) -> PerScenario {
        if self.gpus[position].levelled.is_none_or(|(known, _)| known != step) {
            self.gpus[position].levelled =
                Some((step, self.levelled(&self.gpus[position], step).unwrap_or_default()));
        }
        let gpu = &self.gpus[position];
        let entry = self.sites[gpu.group].entry(gpu.row, cause, part);
        let levelled = gpu.levelled.as_ref().map_or(0.0, |(_, shares)| f64::from(shares[entry]));
        let mut shares = [0.0; MOST_SCENARIOS];
        match gpu.suspect {
            Some(number) => {
                shares[ALL_BUT_SUSPECT..].fill(levelled);
                shares[ALL_BUT_SUSPECT + number] = 0.0;
            }
            None => shares[BALANCED..].fill(levelled),
        }
        match gpu.removals.get(cause.index()).copied().flatten().or(Removal::of_part(part)) {
            Some(Removal::ShortGaps) => shares[SHORT_GAPS..].fill(1.0),
            Some(removal) => shares[removal.scenarios().1] = 1.0,
            None => {}
        }
        shares
    }

    fn share_of_network_removed(&self) -> PerScenario {
        from_fn(|scenario| f64::from(matches!(scenario, ONLY_NETWORK | NETWORK)))
    }
}
