//! Adds the dependencies that the recorder's logs prove. There may be too many to hold, so they are read several times.

use anyhow::Result;

use super::host_clocks::{Basis, ClockEvidence, HostFits};
use super::verdict::END_SPREAD;
use crate::plan::clock_fit::{Curve, Ending, Sample, SourceId, fit_clocks};
use crate::plan::logged_dependencies::LoggedDependencies;
use crate::support::statistics::median;
use crate::support::stop::Stop;

/// After a reading or two, no dependency that the sample lacks runs backwards any more.
const MOST_READINGS: usize = 6;

pub struct Logged<'a> {
    dependencies: &'a LoggedDependencies,
    /// The source of messages, and that of collectives which end together.
    sources: [SourceId; 2],
}

impl<'a> Logged<'a> {
    pub fn add(dependencies: &'a LoggedDependencies, evidence: &mut ClockEvidence) -> Result<Self> {
        let endings = [Ending::SoonAfterCause, Ending::Together { within_ns: 0.0 }];
        let logged =
            Self { dependencies, sources: endings.map(|ending| evidence.add_source(Basis::Logs, ending)) };
        logged.add_sample(evidence, None)?;
        let [_, together] = logged.sources;
        let collectives = evidence.dependencies.iter().filter(|dependency| dependency.source == together);
        let within_ns = END_SPREAD * median(collectives.map(|collective| collective.shortest_stay()));
        evidence.dependencies.set_ending(together, Ending::Together { within_ns });
        Ok(logged)
    }

    /// Fits all of the evidence, until no logged dependency runs backwards that the fit has not been given.
    pub fn fit(&self, evidence: &mut ClockEvidence, stop: &Stop) -> Result<HostFits> {
        let lengths = evidence.lengths();
        let mut fit = fit_clocks(&evidence.dependencies, &lengths, stop)?;
        for _ in 1..MOST_READINGS {
            let is_whole = evidence.dependencies.iter().all(|dependency| dependency.stands_for == 1);
            let is_given_up = self.sources.iter().any(|source| fit.contradicted.contains(source));
            if is_whole || is_given_up || !self.add_sample(evidence, Some(&fit.clocks()))? {
                break;
            }
            fit = fit_clocks(&evidence.dependencies, &lengths, stop)?;
        }
        Ok(evidence.outcomes(&fit))
    }

    fn add_sample(&self, evidence: &mut ClockEvidence, clocks: Option<&[Curve]>) -> Result<bool> {
        let lengths = evidence.lengths();
        let mut sample = Sample::new(&lengths, clocks);
        self.dependencies.for_each(|causes, effects, end_together| {
            let source = self.sources[usize::from(end_together)];
            let moment = |(host, time): &(usize, u64)| evidence.moment(*host, *time);
            let kind = (source, evidence.dependencies.ending(source));
            sample.offer(kind, causes.iter().map(moment), effects.iter().map(moment));
        })?;
        Ok(sample.add_to(&mut evidence.dependencies))
    }
}
