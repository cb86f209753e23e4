//! Lets formats and sinks of different types stand in one list.

use std::any::Any;
use std::path::Path;

use anyhow::Result;

use super::sink::{Format, Sink, SinkContext, Written};
use super::sink_message::{SinkMessage, unbox};
use crate::api::Options;
use crate::model::Process;
use crate::plan::{JobProcess, Plan};
use crate::timeline::{Needs, Timeline};
use crate::write::staging::OutputLayout;

/// A [`Format`] as a value.
pub struct AnyFormat {
    pub name: &'static str,
    pub endings: &'static [&'static str],
    pub layout: OutputLayout,
    pub is_trace: bool,
    pub target: fn(&Options) -> Option<&Path>,
    pub needs: fn(&Options) -> Needs,
    pub start: for<'a> fn(SinkContext<'a>) -> Result<Box<dyn AnySink + 'a>>,
}

impl AnyFormat {
    pub(super) const fn of<F: Format + 'static>() -> Self {
        Self {
            name: F::NAME,
            endings: F::ENDINGS,
            layout: F::LAYOUT,
            is_trace: F::IS_TRACE,
            target: F::target,
            needs: F::needs,
            start: |context| Ok(Box::new(F::start(context)?)),
        }
    }
}

pub struct AnyMerged(Box<dyn Any + Send>);

/// A [`Sink`] whose messages are of any type.
pub trait AnySink: Sync {
    fn locations(&self, process: &Process, timeline: &Timeline) -> Result<usize>;
    fn check_locations(&self, locations: usize) -> Result<()>;
    fn write_process(&self, process: &Process, timeline: &Timeline) -> Result<SinkMessage>;
    fn finish_task(&self) -> Result<SinkMessage>;
    fn merge(
        &self,
        plan: &Plan,
        processes: Vec<(&JobProcess, SinkMessage)>,
        task_results: Vec<SinkMessage>,
    ) -> Result<(AnyMerged, Vec<SinkMessage>)>;
    fn complete(&self, instructions: SinkMessage) -> Result<()>;
    fn finish(&self, merged: AnyMerged, warnings: &[String]) -> Result<Written>;
}

impl<S: Sink> AnySink for S {
    fn locations(&self, process: &Process, timeline: &Timeline) -> Result<usize> {
        Sink::locations(self, process, timeline)
    }

    fn check_locations(&self, locations: usize) -> Result<()> {
        Sink::check_locations(self, locations)
    }

    fn write_process(&self, process: &Process, timeline: &Timeline) -> Result<SinkMessage> {
        Sink::write_process(self, process, timeline).map(SinkMessage::new)
    }

    fn finish_task(&self) -> Result<SinkMessage> {
        Sink::finish_task(self).map(SinkMessage::new)
    }

    fn merge(
        &self,
        plan: &Plan,
        processes: Vec<(&JobProcess, SinkMessage)>,
        task_results: Vec<SinkMessage>,
    ) -> Result<(AnyMerged, Vec<SinkMessage>)> {
        let mut opened = Vec::new();
        for (job_process, result) in processes {
            opened.push((job_process, result.open()?));
        }
        let task_results = task_results.into_iter().map(SinkMessage::open).collect::<Result<_>>()?;
        let (merged, instructions) = Sink::merge(self, plan, opened, task_results)?;
        Ok((AnyMerged(Box::new(merged)), instructions.into_iter().map(SinkMessage::new).collect()))
    }

    fn complete(&self, instructions: SinkMessage) -> Result<()> {
        Sink::complete(self, instructions.open()?)
    }

    fn finish(&self, merged: AnyMerged, warnings: &[String]) -> Result<Written> {
        Sink::finish(self, unbox(merged.0)?, warnings)
    }
}
