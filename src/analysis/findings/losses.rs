//! Finds the time that all ranks lose alike, or that each rank loses in its turn.

use anyhow::Result;

use super::evidence::{Evidence, Focus};
use super::excess_over_median::{Blame, against_others, wait_for};
use super::finding::{Finding, FindingKind};
use super::moving_delay::MovingDelay;
use super::wording::together;
use crate::analysis::budget_parts::{MeanParts, Part};
use crate::analysis::job_budget::SteadyColumn;
use crate::analysis::per_process::{CauseTotal, Site};
use crate::analysis::units::time;
use crate::support::sorting::ColdSort;
use crate::support::statistics::mean;

/// More sites than this would make a finding hard to read.
const MOST_SITES_NAMED: usize = 3;
/// A site is named only if it takes this share of the time of the finding's largest site.
const LEAST_SHARE_TO_NAME: f64 = 0.2;

/// The time of each part that no finding has explained yet.
pub struct Losses<'a> {
    evidence: &'a Evidence<'a>,
    culprits: Vec<usize>,
    left: MeanParts,
    /// Waiting that is due to the communication of other ranks.
    passed_on: f64,
    /// Waiting that is due to the short gaps of other ranks.
    passed_on_gaps: f64,
}

impl<'a> Losses<'a> {
    pub fn left_by(blamed: &[Blame], evidence: &'a Evidence<'a>) -> Self {
        let culprits = blamed.iter().flat_map(|blame| &blame.culprits).copied().collect();
        let mut losses =
            Self { evidence, culprits, left: MeanParts::default(), passed_on: 0.0, passed_on_gaps: 0.0 };
        losses.left = MeanParts::from_fn(|part| {
            losses.common(&Vec::from_iter(evidence.gpus.iter().map(|gpu| gpu.step[part])))
        });
        if losses.has_culprits() {
            let mutual_wait =
                mean(losses.culprits.iter().map(|gpu| wait_for(evidence, *gpu, &losses.culprits)));
            losses.take(Part::Wait, mutual_wait);
            // Culprits may take turns, and a transfer is only exposed if it is for the one that is late in that step.
            for part in [Part::Transfer, Part::Unsplit] {
                losses.left[part] = losses.left[part].min(mean(losses.series(|parts| parts[part])));
            }
        }
        // Where waiting was not recorded, the others idle as much as a culprit whose host is late.
        let idle = Vec::from_iter(evidence.gpus.iter().map(|gpu| gpu.step[Part::Idle]));
        for blame in blamed {
            let excess: f64 = blame
                .excesses
                .iter()
                .filter(|excess| excess.site.part == Part::Idle)
                .map(|excess| excess.time)
                .sum();
            // And the other culprits may wait for the worst.
            let culprit_idle = against_others(&idle, &blame.culprits).0.min(idle[blame.culprits[0]]);
            losses.left[Part::Idle] = losses.left[Part::Idle].min(culprit_idle - excess).max(0.0);
        }
        losses
    }

    pub fn has_culprits(&self) -> bool {
        !self.culprits.is_empty()
    }

    /// The time that culprits and other GPUs both lose. A slow rank shows twice, in its excess and in its peers'
    /// waiting, and both belong to the straggler's finding.
    fn common(&self, times: &[f64]) -> f64 {
        if self.culprits.is_empty() {
            return mean(times.iter().copied());
        }
        let (culprit_time, usual) = against_others(times, &self.culprits);
        culprit_time.min(usual)
    }

    /// The time that culprits and other GPUs both lose in each steady step.
    fn series(&self, measure: impl Fn(&MeanParts) -> f64 + Copy) -> Vec<f64> {
        let least_culprit_time = |column: &SteadyColumn| {
            self.culprits.iter().filter_map(|gpu| column.by_gpu[*gpu].as_ref()).map(measure).reduce(f64::min)
        };
        let steps = self.evidence.series(measure).into_iter().zip(&self.evidence.budget.steady);
        steps
            .map(|(usual, column)| {
                least_culprit_time(column).map_or(usual, |culprit_time| culprit_time.min(usual))
            })
            .collect()
    }

    /// Takes `time` from what is left of a part, and returns how much of it was not there.
    pub fn take(&mut self, part: Part, time: f64) -> f64 {
        let taken = time.min(self.left[part]);
        self.left[part] -= taken;
        time - taken
    }

    pub fn findings(mut self) -> Result<Vec<Finding>> {
        let mut findings = Vec::from_iter(self.wait()?);
        findings.extend(self.communication()?);
        findings.extend(self.copies()?);
        // While one process leaves a GPU idle, another may use it.
        let shared = self.evidence.budget.devices.iter().filter(|users| users.len() > 1).flatten();
        if 2 * shared.count() <= self.evidence.gpus.len() {
            findings.extend(self.idle()?);
        }
        Ok(findings)
    }

    /// The sites of the relevant causes, the longest first.
    fn sites(&self, is_relevant: impl Fn(&CauseTotal) -> bool) -> Vec<(Site, f64)> {
        let by_site = self.evidence.times_by(|total| is_relevant(total).then_some(total.cause.site));
        let mut sites = Vec::from_iter(by_site.iter().map(|(site, times)| (*site, self.common(times))));
        sites.cold_sort_by(|a, b| b.1.total_cmp(&a.1));
        sites
    }

    /// `text` gets the largest sites of the relevant causes.
    fn finding(
        &self,
        kind: FindingKind,
        cost: f64,
        series: &[f64],
        is_relevant: &dyn Fn(&CauseTotal) -> bool,
        text: impl FnOnce(String) -> String,
    ) -> Result<Option<Finding>> {
        if cost < self.evidence.least_cost() {
            return Ok(None);
        }
        let sites = self.sites(is_relevant);
        let largest = sites.first().map_or(0.0, |(_, time)| *time);
        // A cost may be known from a delay whose waiting shows in none of these sites.
        let are_telling =
            sites.iter().map(|(_, site_time)| site_time).sum::<f64>() >= LEAST_SHARE_TO_NAME * cost;
        let named = sites
            .iter()
            .take(MOST_SITES_NAMED)
            .take_while(|(_, site_time)| are_telling && *site_time >= LEAST_SHARE_TO_NAME * largest);
        let named = named.map(|(site, site_time)| {
            Ok(format!("{} {}", time(site_time.min(cost)), self.evidence.site(site)?))
        });
        let named = named.collect::<Result<Vec<_>>>()?;
        let sites = if named.is_empty() { String::new() } else { format!(": {}", together(named)) };
        let all = Vec::from_iter(0..self.evidence.gpus.len());
        let focus = Focus { series, gpu: None, is_in_steps: self.evidence.is_in_steps(&all, is_relevant) };
        Ok(Some(self.evidence.finding(kind, cost, text(sites), focus)))
    }

    /// A late rank costs more than the wait that it causes, if the others would have hidden a transfer behind their work.
    fn wait(&mut self) -> Result<Option<Finding>> {
        let evidence = self.evidence;
        let delay = MovingDelay::of(evidence, &self.culprits);
        let late = delay.cost;
        // A rank that comes last because its communication took longer passes that on as a wait.
        let communication =
            || evidence.gpus.iter().map(|gpu| gpu.step[Part::Transfer] + gpu.step[Part::Unsplit]);
        let longest = communication().fold(0.0, f64::max) - mean(communication());
        let passed_on = longest.min(self.left[Part::Wait] - late).max(0.0);
        if self.culprits.is_empty() && 2.0 * passed_on >= self.left[Part::Wait] {
            self.left[Part::Wait] -= passed_on;
            self.passed_on = passed_on;
        }
        let cost = late.max(self.left[Part::Wait]);
        if cost < evidence.least_cost() {
            return Ok(None);
        }
        // Where no host keeps up with its GPU, the slowest sets the pace, and the wait for it is part of that fault.
        let is_launch_bound =
            2.0 * self.short_gaps() > self.left[Part::Idle].max(2.0 * evidence.least_cost());
        if is_launch_bound && delay.is_from_idling() && delay.explains(cost) {
            self.passed_on_gaps = self.left[Part::Wait];
            return Ok(None);
        }
        let reason = delay.reason(evidence, cost)?;
        let series =
            if late > self.left[Part::Wait] { delay.series } else { self.series(|parts| parts[Part::Wait]) };
        let text = |sites| format!("the ranks wait for whichever comes last{sites}. {reason}");
        let finding = self.finding(
            FindingKind::Wait,
            cost,
            &series,
            &|total| total.cause.site.part == Part::Wait,
            text,
        )?;
        [Part::Wait, Part::Unsplit, Part::Transfer, Part::Idle]
            .into_iter()
            .fold(cost, |missing, part| self.take(part, missing));
        if self.culprits.is_empty() {
            // The late rank's idle time is part of the same loss.
            self.left[Part::Idle] =
                self.left[Part::Idle].min(mean(evidence.series(|parts| parts[Part::Idle])));
        }
        Ok(finding)
    }

    fn communication(&self) -> Result<Option<Finding>> {
        let (transfer, unsplit) = (self.left[Part::Transfer], self.left[Part::Unsplit]);
        let measure = |parts: &MeanParts| parts[Part::Transfer] + parts[Part::Unsplit];
        let series = self.series(measure);
        let mut uneven = String::new();
        if self.passed_on > 0.0 {
            let times = Vec::from_iter(self.evidence.gpus.iter().map(|gpu| measure(&gpu.step)));
            let edge = transfer + unsplit + self.passed_on / 2.0;
            let slowest =
                self.evidence.who(&Vec::from_iter((0..times.len()).filter(|gpu| times[*gpu] >= edge)));
            let cause = match transfer >= unsplit {
                true => ", and the others wait for that. A slow link shows at both of its ends",
                false => ". That may be their waiting, or a slow link, which shows at both of its ends",
            };
            uneven = format!(" It takes longest for {slowest}{cause}, so no rank is blamed.");
        }
        let has_logs = self.evidence.processes.iter().any(|process| process.profile.mpi.is_some());
        let text = |sites| match transfer >= unsplit {
            true => format!(
                "data is transferred and no computation hides it{sites}. All members have arrived by \
                 then.{uneven}"
            ),
            false if has_logs => format!(
                "there is communication that no computation hides{sites}. It may include waiting for other \
                 ranks, which is only told apart in collectives that have all their members.{uneven}"
            ),
            false => format!(
                "there is communication that no computation hides{sites}. It was not matched with all of \
                 its members, so it may include waiting for them.{uneven}"
            ),
        };
        let is_relevant =
            |total: &CauseTotal| matches!(total.cause.site.part, Part::Transfer | Part::Unsplit);
        self.finding(
            FindingKind::ExposedCommunication,
            transfer + unsplit + self.passed_on,
            &series,
            &is_relevant,
            text,
        )
    }

    fn copies(&self) -> Result<Option<Finding>> {
        let series = self.series(|parts| parts[Part::Copy]);
        let text = |sites| format!("the GPU does nothing but copy{sites}.");
        self.finding(
            FindingKind::Copy,
            self.left[Part::Copy],
            &series,
            &|total| total.cause.site.part == Part::Copy,
            text,
        )
    }

    fn short_gaps(&self) -> f64 {
        let is_one = |total: &CauseTotal| total.cause.site.part == Part::Idle && total.cause.is_short_gap;
        let times = self.evidence.times_by(|total| is_one(total).then_some(()));
        times.get(&()).map_or(0.0, |times| self.common(times))
    }

    /// A finding for each range whose long gaps are worth one, and one for the rest.
    fn idle(&self) -> Result<Vec<Finding>> {
        let is_idle = |total: &CauseTotal| total.cause.site.part == Part::Idle;
        let range_of = |total: &CauseTotal| {
            total.cause.site.range.filter(|_| is_idle(total) && !total.cause.is_short_gap)
        };
        let mut ranges = Vec::from_iter(
            self.evidence.times_by(range_of).iter().map(|(range, times)| (*range, self.common(times))),
        );
        ranges.cold_sort_by(|a, b| b.1.total_cmp(&a.1));
        let series = self.series(|parts| parts[Part::Idle]);
        let mut left = self.left[Part::Idle];
        let (mut findings, mut named) = (Vec::new(), Vec::new());
        for (range, range_time) in ranges {
            let text = |sites| format!("the GPU has no work{sites}.");
            let Some(finding) = self.finding(
                FindingKind::Idle,
                range_time.min(left),
                &series,
                &|total| range_of(total) == Some(range),
                text,
            )?
            else {
                break;
            };
            left -= finding.cost;
            findings.push(finding);
            named.push(range);
        }
        let waiting = match self.passed_on_gaps > 0.0 {
            true => format!(
                " The cost includes {} of waiting for whichever host is slowest.",
                time(self.passed_on_gaps)
            ),
            false => String::new(),
        };
        let text = |sites| match self.short_gaps() > left / 2.0 {
            true => format!(
                "the GPU has no work, mostly in short gaps, so its host launches too slowly or keeps stopping \
                 to synchronise{sites}.{waiting}"
            ),
            false => format!("the GPU has no work{sites}."),
        };
        let is_rest = |total: &CauseTotal| {
            is_idle(total) && range_of(total).is_none_or(|range| !named.contains(&range))
        };
        findings.extend(self.finding(
            FindingKind::Idle,
            left + self.passed_on_gaps,
            &series,
            &is_rest,
            text,
        )?);
        Ok(findings)
    }
}
