//! Runs the stages. Only this module starts threads.
//!
//! Every task runs the same steps: its [`Worker`] does its share, and the first task's [`Leader`] decides
//! what needs all shares. Without MPI there is one task, which is both.

mod leader;
mod listing;
mod process;
mod progress;
mod resources;
mod share;
mod traces;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};

use crate::job::{Census, Questions};
use crate::observer::Observer;
use crate::options::Options;
use crate::otf2::{Archive, Collective};
use crate::report::{Listing, Report};
use crate::stop::Stop;
use crate::team::Team;
use crate::timeline::Recipe;
use leader::Leader;
use resources::Resources;
pub use resources::{SMALLEST_MEMORY_LIMIT, own_status};
use traces::Traces;
use worker::Worker;

/// Converts the inputs and publishes the outputs. After an error, earlier outputs are as they were.
pub fn convert(options: &Options) -> Result<Report> {
    Converter::new(options).convert()?.context("a task alone is the leader")
}

/// A conversion with more control than [`convert`] gives.
pub struct Converter<'a> {
    options: &'a Options,
    observer: &'a dyn Observer,
    team: Option<&'a Team>,
    stop: Stop,
}

impl<'a> Converter<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, observer: &(), team: None, stop: Stop::default() }
    }

    pub fn observer(self, observer: &'a dyn Observer) -> Self {
        Self { observer, ..self }
    }

    /// Once `flag` is set, the conversion cleans up and fails, unless it is already publishing.
    pub fn stop_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Stop(flag), ..self }
    }

    /// All tasks of the team must make the same call with the same options, apart from the inputs.
    pub fn team(self, team: &'a Team) -> Self {
        Self { team: Some(team), ..self }
    }

    /// Returns the report on the team's leader, and `None` on its other tasks.
    pub fn convert(self) -> Result<Option<Report>> {
        let (options, alone) = (self.options, Team::default());
        let team = self.team.unwrap_or(&alone);
        ensure!(options.otf2.is_some() || options.perfetto.is_some(), "no output was asked for");
        let mut recipe = Recipe::new(options)?;
        let mut leader = Leader::new(options, self.observer, team.size());

        // Before any reading, so that an unwritable output fails at once.
        let folders = team.decide_for_all(Ok(()), |_| leader.stage())?;
        let (worker, census) = self.explore(team, &mut leader, false)?;
        let plan = team.decide(census, |censuses| leader.plan(censuses))?;
        recipe.window = plan.window;

        let traces = team.agree(Traces::new(options, &folders, &plan.alignment))?;
        let archive = team.agree(folders.otf2().map(|folder| Archive::new(folder, team)).transpose())?;
        team.agree(traces.for_otf2(archive.as_ref().map_or(Ok(()), Archive::connect)))?;

        let outcomes =
            worker.each_process("Converting", &recipe, &plan.assignments, |assignment, timeline| {
                traces.write(assignment, timeline)
            });
        let numbering = team
            .decide(outcomes.map(|outcomes| traces.summary(outcomes, worker.memory_use())), |all| {
                leader.number(all)
            })?;

        let definitions = archive.as_ref().map_or(Ok(()), |archive| {
            archive.set_definition_chunk(numbering.definition_chunk)?;
            leader.definitions().map_or(Ok(()), |definitions| definitions.write(archive))
        });
        team.agree(
            traces.for_otf2(definitions).and_then(|()| worker.run(|| traces.finish(&numbering, &self.stop))),
        )?;
        let closed = traces.for_otf2(archive.map_or(Ok(()), Archive::close));
        drop(traces);

        let mut report = None;
        team.decide_for_all(closed.and(self.stop.check()), |_| {
            leader.publish(&self.stop).map(|published| report = Some(published))
        })?;
        Ok(report)
    }

    /// Reads the selected processes and writes nothing. Returns the listing on the team's leader.
    pub fn list(self) -> Result<Option<Listing>> {
        let alone = Team::default();
        let team = self.team.unwrap_or(&alone);
        let mut leader = Leader::new(self.options, self.observer, team.size());
        let (_, census) = self.explore(team, &mut leader, true)?;
        let mut listing = None;
        team.decide_for_all(census, |censuses| leader.list(censuses).map(|listed| listing = Some(listed)))?;
        Ok(listing)
    }

    /// Finds the processes, and takes the census of those that need one, for the next decision.
    fn explore(
        &self,
        team: &Team,
        leader: &mut Leader<'_>,
        is_listing: bool,
    ) -> Result<(Worker<'_>, Result<worker::Outcomes<Census>>)> {
        let resources = Resources::for_task(self.options, team)?;
        let mut worker = team.agree(Worker::new(self.options, self.observer, &self.stop, &resources))?;
        let files = share::inputs(self.options, team, leader)?;
        let assignments =
            team.decide(worker.survey(&files, team.index()), |surveys| leader.assemble(surveys, is_listing))?;

        let questions = Questions::new(self.options, is_listing);
        let census = Recipe::landmarks_only(self.options.agent_index).and_then(|recipe| {
            worker.each_process("Scanning", &recipe, &assignments, |_, timeline| {
                Census::take(timeline, &questions)
            })
        });
        Ok((worker, census))
    }
}
