//! Lets formats and sinks of different types stand in one list.

use std::any::Any;
use std::path::Path;

use anyhow::Result;

use super::sink::{Format, Sink, SinkContext, Taken, Written};
use super::sink_message::{SinkMessage, unbox};
use crate::api::Options;
use crate::model::Process;
use crate::plan::{Plan, Seat};
use crate::timeline::{Needs, Timeline};
use crate::write::staging::OutputLayout;

/// A [`Format`] as a value.
pub struct AnyFormat {
    pub name: &'static str,
    pub endings: &'static [&'static str],
    pub layout: OutputLayout,
    pub is_trace: bool,
    pub target: fn(&Options) -> Option<&Path>,
    pub needs: fn(&Options) -> Result<Needs>,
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

/// A [`Sink`] whose messages are in parcels.
pub trait AnySink: Sync {
    fn take(&self, seat: &Seat, process: &Process, timeline: &Timeline) -> Result<SinkMessage>;
    fn tables(&self) -> Result<SinkMessage>;
    fn merge(
        &self,
        plan: &Plan,
        taken: Vec<Taken<'_, SinkMessage>>,
        tables: Vec<SinkMessage>,
    ) -> Result<(AnyMerged, Vec<SinkMessage>)>;
    fn complete(&self, instructions: SinkMessage) -> Result<()>;
    fn finish(&self, merged: AnyMerged) -> Result<Written>;
}

impl<S: Sink> AnySink for S {
    fn take(&self, seat: &Seat, process: &Process, timeline: &Timeline) -> Result<SinkMessage> {
        Sink::take(self, seat, process, timeline).map(SinkMessage::new)
    }

    fn tables(&self) -> Result<SinkMessage> {
        Sink::tables(self).map(SinkMessage::new)
    }

    fn merge(
        &self,
        plan: &Plan,
        taken: Vec<Taken<'_, SinkMessage>>,
        tables: Vec<SinkMessage>,
    ) -> Result<(AnyMerged, Vec<SinkMessage>)> {
        let mut opened = Vec::new();
        for Taken { member, seat, result } in taken {
            opened.push(Taken { member, seat, result: result.open()? });
        }
        let tables = tables.into_iter().map(SinkMessage::open).collect::<Result<_>>()?;
        let (merged, instructions) = Sink::merge(self, plan, opened, tables)?;
        Ok((AnyMerged(Box::new(merged)), instructions.into_iter().map(SinkMessage::new).collect()))
    }

    fn complete(&self, instructions: SinkMessage) -> Result<()> {
        Sink::complete(self, instructions.open()?)
    }

    fn finish(&self, merged: AnyMerged) -> Result<Written> {
        Sink::finish(self, unbox(merged.0)?)
    }
}
