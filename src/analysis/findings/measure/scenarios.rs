//! Tells a replay which share of each GPU's time each scenario takes out.

use std::array::from_fn;

use super::levelling::shares_removed;
use super::peers::Peers;
use super::questions::{
    ALL_BUT_SUSPECT, BALANCED, Baseline, NETWORK, ONLY_NETWORK, Questions, Removal, SHORT_GAPS, Suspect,
};
use super::site_table::{SiteTable, SiteTimes};
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::CauseId;
use crate::analysis::replay::{Changes, MOST_SCENARIOS, PerScenario};
use crate::support::id::Id;

pub struct Scenarios<'a> {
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
    /// A step, and the share of each site that makes the GPU like an ordinary peer there, and like the median one.
    levelled: Option<(u64, [SiteTimes; 2])>,
}

impl<'a> Scenarios<'a> {
    pub fn new(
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

    /// `factor` stretches the step that a suspect is made like.
    fn levelled(&self, gpu: &GpuChanges, step: u64, factor: f32) -> Option<SiteTimes> {
        let (sites, suspect) = (&self.sites[gpu.group], gpu.suspect.map(|number| &self.suspects[number]));
        if suspect.is_some_and(|suspect| suspect.baseline == Baseline::NoWork) {
            return Some(from_fn(|_| 1.0));
        }
        let column =
            self.groups[gpu.group].budget.steps.as_ref().map_or(0, |steps| steps.column_of(gpu.row, step));
        let (own, usual) = sites.at(gpu.row, column).zip(self.median_steps[gpu.group][column].as_ref())?;
        match suspect {
            None => self.may_be_imbalanced.then(|| shares_removed(own, usual)),
            Some(Suspect { is_replayed: true, .. }) => {
                Some(shares_removed(own, &usual.map(|time| time * factor)))
            }
            // Where the peers' waiting was not recorded, what they have more of is that waiting.
            Some(Suspect { parts, .. }) => {
                let is_wanted =
                    |entry: usize| sites.sites.get(entry).is_some_and(|site| parts.contains(&site.part));
                Some(from_fn(|entry| {
                    if is_wanted(entry) && own[entry] > usual[entry] {
                        1.0 - usual[entry] / own[entry]
                    } else {
                        0.0
                    }
                }))
            }
        }
    }
}

impl Changes for Scenarios<'_> {
    #[inline]
    fn share_removed(&mut self, position: usize, step: u64, cause: CauseId, part: Part) -> PerScenario {
        let gpu = &self.gpus[position];
        if gpu.levelled.as_ref().is_none_or(|(known, _)| *known != step) {
            let factors = [self.noise_factors[gpu.group], 1.0];
            self.gpus[position].levelled =
                Some((step, factors.map(|factor| self.levelled(gpu, step, factor).unwrap_or_default())));
        }
        let gpu = &self.gpus[position];
        let entry = self.sites[gpu.group].entry(gpu.row, cause, part);
        let [ordinary, balanced] = gpu
            .levelled
            .as_ref()
            .map_or([0.0; 2], |(_, both)| both.each_ref().map(|shares| shares[entry].into()));
        let mut shares = [0.0; MOST_SCENARIOS];
        shares[BALANCED..].fill(balanced);
        if let Some(number) = gpu.suspect {
            shares[ALL_BUT_SUSPECT..BALANCED].fill(ordinary);
            shares[ALL_BUT_SUSPECT + number] = 0.0;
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
