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

use anyhow::Result;

use super::peers::Peers;
use super::questions::{ALL_BUT_SUSPECT, NETWORK, NO_SUSPECT, ONLY_NETWORK, Questions, Removal, Suspect};
use super::scenarios::Scenarios;
use super::site_table::SiteTable;
use crate::analysis::budget_parts::Part;
use crate::analysis::findings::evidence::Evidence;
use crate::analysis::per_process::GpuProfile;
use crate::analysis::replay::{Saving, savings};
use crate::analysis::units::share;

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

    /// The waiting for replayed GPUs that stays with no suspect, no imbalance and an instant network.
    pub fn waiting_left(&self) -> Vec<f64> {
        let gone = self.per_step(|Saving { saved, removed, waited_for_absent, .. }| {
            (saved[NETWORK] - removed[NETWORK]).max(0.0) + waited_for_absent
        });
        self.gpus.iter().zip(gone).map(|(gpu, gone)| gpu.step[Part::Wait] - gone).collect()
    }

    pub fn waiting_for_absent(&self) -> Vec<f64> {
        self.per_step(|saving| saving.waited_for_absent)
    }

    /// The share of each GPU's time that an instant network alone saves.
    pub fn shares_saved_by_network(&self) -> Vec<f64> {
        let saved = self.per_step(|saving| saving.saved[ONLY_NETWORK]);
        self.gpus.iter().zip(saved).map(|(gpu, saved)| share(saved, gpu.step.total())).collect()
    }
}
