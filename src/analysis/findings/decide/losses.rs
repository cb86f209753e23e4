//! Decides on the time that all ranks lose alike, or that each rank loses in its turn.

use std::collections::BTreeMap;

use super::limits::{LEAST_SHARE_TO_NAME, MOST_SITES_NAMED, least_cost};
use super::timing::{Focus, is_in_steps};
use super::unequal_work::{MovingDelay, imbalance};
use crate::analysis::analysed_process::GpuIndex;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::findings::fault::{Fault, Sites, What};
use crate::analysis::findings::measure::{
    GapPlace, MOST_GAP_PLACES, Peers, Prices, Questions, Removal, SiteTable, Suspect, against_others,
};
use crate::analysis::job_budget::SteadyColumn;
use crate::analysis::per_process::{CauseTotal, Site, TotalId};
use crate::support::sorting::ColdSort;
use crate::support::statistics::mean;

/// A replay leaves a little waiting that it cannot place, so waiting for one's turn takes this many times the least cost.
const LEAST_ORDER_FACTOR: f64 = 2.0;
/// In a pipeline, at least this share of the waiting is for single other ranks. The rest is in collectives after it.
const LEAST_IN_PAIRS: f64 = 0.25;

pub struct Losses<'a> {
    pub(super) peers: &'a Peers<'a>,
    /// The rows of the suspects.
    pub(super) suspects: Vec<usize>,
    delay: MovingDelay,
    pub questions: Questions,
}

impl<'a> Losses<'a> {
    /// Works out which losses the replay should price.
    pub fn expected(peers: &'a Peers<'a>, suspects: &[Suspect], groups: &[Peers<'_>]) -> Self {
        let gpus = suspects.iter().flat_map(|suspect| groups[suspect.group].indexes(&suspect.rows));
        let mut suspects = Vec::from_iter(gpus.filter_map(|gpu| peers.budget.gpus.binary_search(&gpu).ok()));
        if suspects.len() == peers.gpus.len() {
            suspects.clear();
        }
        let delay = MovingDelay::of(peers, &suspects);
        let mut losses = Self { peers, suspects, delay, questions: Questions::default() };
        let (least, idle) = (least_cost(peers), losses.common(&peers.by_gpu(|parts| parts[Part::Idle])));
        losses.questions = Questions {
            is_launch_bound: 2.0 * losses.time_of(|total| total.cause.is_short_gap) > idle.max(2.0 * least),
            may_be_imbalanced: losses.delay.estimate.max(2.0 * peers.budget.step[Part::Wait]) >= least,
            gap_places: losses.gap_places(),
        };
        losses
    }

    /// The time that suspects and other GPUs both lose. A slow rank shows twice, in its excess and in its peers'
    /// waiting, and both belong to the straggler's finding.
    pub(super) fn common(&self, times: &[f64]) -> f64 {
        if self.suspects.is_empty() {
            return mean(times.iter().copied());
        }
        let (of_suspects, usual) = against_others(times, &self.suspects);
        of_suspects.min(usual)
    }

    /// Takes a value for each GPU of the replay.
    fn common_of_replayed(&self, times: Vec<f64>) -> f64 {
        self.common(&Vec::from_iter((0..self.peers.gpus.len()).map(|row| times[self.peers.position(row)])))
    }

    /// The common time for each key, the longest first.
    pub(super) fn by<K: Ord + Copy>(&self, key: impl Fn(&CauseTotal) -> Option<K>) -> Vec<(K, f64)> {
        let mut times =
            Vec::from_iter(self.peers.times_by(key).iter().map(|(key, times)| (*key, self.common(times))));
        times.cold_sort_by(|a, b| b.1.total_cmp(&a.1));
        times
    }

    pub(super) fn time_of(&self, is_relevant: impl Fn(&CauseTotal) -> bool) -> f64 {
        self.by(|total| is_relevant(total).then_some(())).first().map_or(0.0, |(_, time)| *time)
    }

    /// The time that suspects and other GPUs both lose in each steady step.
    fn series(&self, measure: impl Fn(&MeanParts) -> f64 + Copy) -> Vec<f64> {
        let of_suspects = |column: &SteadyColumn| {
            self.suspects
                .iter()
                .filter_map(|row| column.by_gpu[*row].as_ref())
                .map(measure)
                .fold(f64::INFINITY, f64::min)
        };
        let steps = self.peers.series(measure).into_iter().zip(&self.peers.budget.steady);
        steps.map(|(usual, column)| usual.min(of_suspects(column))).collect()
    }

    /// The ranges whose long gaps are worth a finding. A phase stands for the ranges in it, unless one has most of its gaps.
    fn gap_places(&self) -> Vec<GapPlace> {
        let is_long_gap =
            |total: &CauseTotal| total.cause.site.part == Part::Idle && !total.cause.is_short_gap;
        let in_phases =
            BTreeMap::from_iter(self.by(|total| total.cause.phase.filter(|_| is_long_gap(total))));
        let mut in_ranges: BTreeMap<TotalId, f64> = BTreeMap::new();
        let mut places: BTreeMap<GapPlace, f64> =
            in_phases.iter().map(|(phase, time)| (GapPlace::Phase(*phase), *time)).collect();
        for ((range, phase), time) in
            self.by(|total| Some((total.cause.site.range?, total.cause.phase)).filter(|_| is_long_gap(total)))
        {
            let of_phase =
                phase.and_then(|phase| places.get_mut(&GapPlace::Phase(phase)).zip(in_phases.get(&phase)));
            if of_phase.as_ref().is_none_or(|(_, whole)| 2.0 * time >= **whole) {
                *in_ranges.entry(range).or_default() += time;
                of_phase.into_iter().for_each(|(rest, _)| *rest -= time);
            }
        }
        places.extend(in_ranges.into_iter().map(|(range, time)| (GapPlace::Range(range), time)));
        let mut places =
            Vec::from_iter(places.into_iter().filter(|(_, time)| *time >= least_cost(self.peers)));
        places.cold_sort_by(|a, b| b.1.total_cmp(&a.1));
        places.into_iter().map(|(place, _)| place).take(MOST_GAP_PLACES).collect()
    }

    /// The time that a `trend` explains is not counted again.
    pub fn faults(
        &self,
        prices: &Prices<'_>,
        groups: &[Peers<'_>],
        sites: &[SiteTable],
        trend: Option<&Fault>,
    ) -> Vec<Fault> {
        let mut explained = MeanParts::default();
        if let Some(Fault { what: What::Trend(trend), cost, .. }) = trend {
            explained[if trend.part == Part::Unsplit { Part::Transfer } else { trend.part }] = cost.time;
        }
        // Between two collectives, only unequal work can make ranks wait. Between pairs, so can the order of the work.
        let (left, traced) =
            (self.common_of_replayed(prices.waiting_left()).max(0.0), &self.peers.evidence.groups.traced);
        let (in_order, within_steps) =
            if traced.in_pairs >= LEAST_IN_PAIRS * traced.total { (left, 0.0) } else { (0.0, left) };
        let mut faults = Vec::from_iter(self.imbalance(prices, within_steps, groups, sites, &mut explained));
        let mut unexplained = |part: Part, time: f64| {
            let taken = time.clamp(0.0, explained[part]);
            explained[part] -= taken;
            Some(time - taken).filter(|time| *time >= least_cost(self.peers))
        };
        let price = |removal| self.common_of_replayed(prices.of_removal(removal));
        faults.extend(
            unexplained(Part::Wait, in_order)
                .filter(|cost| *cost >= LEAST_ORDER_FACTOR * least_cost(self.peers))
                .map(|cost| self.order(cost)),
        );
        faults.extend(
            unexplained(Part::Wait, self.common_of_replayed(prices.waiting_for_absent()))
                .map(|cost| self.wait(cost, |sites| What::Absent { sites })),
        );
        faults.extend(
            unexplained(Part::Transfer, price(Removal::Network)).map(|cost| self.communication(cost)),
        );
        faults.extend(unexplained(Part::Copy, price(Removal::Copies)).map(|cost| {
            self.fault(
                cost,
                |parts| parts[Part::Copy],
                &|total| total.cause.site.part == Part::Copy,
                |sites| What::Copies { sites },
            )
        }));
        // While one process leaves a GPU idle, another may use it.
        let shared = self.peers.budget.devices.iter().filter(|users| users.len() > 1).flatten();
        if 2 * shared.count() <= self.peers.gpus.len() {
            let places = (0..self.questions.gap_places.len()).map(Removal::GapPlace);
            for removal in places.chain([Removal::ShortGaps, Removal::OtherGaps]) {
                faults.extend(unexplained(Part::Idle, price(removal)).map(|cost| self.gaps(removal, cost)));
            }
        }
        faults
    }

    /// `within_steps` is the waiting for work that is uneven between two collectives, but evens out over a step.
    ///
    /// If the cost is only an estimate, the replay has left the waiting in the other parts, and it is `explained`.
    fn imbalance(
        &self,
        prices: &Prices<'_>,
        within_steps: f64,
        groups: &[Peers<'_>],
        sites: &[SiteTable],
        explained: &mut MeanParts,
    ) -> Option<Fault> {
        let (peers, delay) = (self.peers, &self.delay);
        let recorded = peers.mean_of_most(|parts| parts[Part::Wait] + parts[Part::Transfer]);
        let is_estimate = 2.0 * peers.budget.step[Part::Wait]
            < delay.estimate.min(peers.budget.step[Part::Unsplit])
            || delay.is_hidden;
        let replayed = self.common_of_replayed(prices.of_removal(Removal::Imbalance));
        // Uneven compute can only be spread more evenly, which saves no more than the step loses.
        let lost = peers.budget.step.total() - peers.budget.step[Part::Compute];
        let cost =
            lost.min(if is_estimate { delay.estimate } else { (replayed + within_steps).min(recorded) });
        if cost < least_cost(peers) {
            return None;
        }
        let mut missing = if is_estimate { cost - replayed.max(0.0) } else { 0.0 };
        for (part, there) in
            [(Part::Wait, Part::Wait), (Part::Transfer, Part::Unsplit), (Part::Idle, Part::Idle)]
        {
            let taken = missing.clamp(0.0, peers.budget.step[there]);
            explained[part] += taken;
            missing -= taken;
        }

        let is_in_budget = |gpu: &GpuIndex| peers.budget.gpus.binary_search(gpu).ok();
        let innocent = |group: &Peers<'_>| {
            let is_innocent = |row: &usize| {
                is_in_budget(&group.budget.gpus[*row]).is_some_and(|row| !self.suspects.contains(&row))
            };
            Vec::from_iter((0..group.gpus.len()).filter(is_innocent))
        };
        let (group, rows) = groups.iter().map(innocent).enumerate().max_by_key(|(_, rows)| rows.len())?;
        let what = imbalance(&groups[group], &sites[group], &rows, cost, delay, is_estimate);
        let all = Vec::from_iter(0..peers.gpus.len());
        let is_in_steps = is_in_steps(peers, &all, |total| Some(total.cause.site) == what.site);
        Some(Fault::among(
            peers,
            What::Imbalance(what),
            cost,
            Focus {
                series: &delay.series,
                loss: Some(mean(delay.series.iter().copied())),
                row: None,
                is_in_steps,
            },
        ))
    }

    /// `what` gets the largest sites of the relevant causes.
    pub(super) fn fault(
        &self,
        cost: f64,
        measure: fn(&MeanParts) -> f64,
        is_relevant: &dyn Fn(&CauseTotal) -> bool,
        what: impl FnOnce(Sites) -> What,
    ) -> Fault {
        // A transfer holds no waiting for a suspect, so it counts on all GPUs.
        let by_site = self.peers.times_by(|total| is_relevant(total).then_some(total.cause.site));
        let time_at = |(site, times): (Site, Vec<f64>)| {
            (site, if site.part == Part::Transfer { mean(times) } else { self.common(&times) })
        };
        let mut sites = Vec::from_iter(by_site.into_iter().map(time_at));
        sites.cold_sort_by(|a, b| b.1.total_cmp(&a.1));
        let largest = sites.first().map_or(0.0, |(_, time)| *time);
        sites.retain(|(_, time)| *time > 0.0 && *time >= LEAST_SHARE_TO_NAME * largest);
        sites.truncate(MOST_SITES_NAMED);
        sites.iter_mut().for_each(|(_, time)| *time = time.min(cost));
        let all = Vec::from_iter(0..self.peers.gpus.len());
        let focus = Focus {
            series: &self.series(measure),
            loss: None,
            row: None,
            is_in_steps: is_in_steps(self.peers, &all, is_relevant),
        };
        Fault::among(self.peers, what(sites), cost, focus)
    }

    fn order(&self, cost: f64) -> Fault {
        let traced = &self.peers.evidence.groups.traced;
        let is_for_receivers = 2.0 * traced.for_receivers > traced.total;
        self.wait(cost, |sites| What::Order { sites, is_for_receivers })
    }

    fn wait(&self, cost: f64, what: impl FnOnce(Sites) -> What) -> Fault {
        self.fault(cost, |parts| parts[Part::Wait], &|total| total.cause.site.part == Part::Wait, what)
    }
}
