//! Lets formats and sinks of different types stand in one list.

use std::any::Any;
use std::path::Path;

use anyhow::Result;

use super::sink::{Format, Setting, Sink, Taken, Written};
use super::sink_message::{Parcel, unbox};
use crate::api::Options;
use crate::model::Process;
use crate::plan::{Plan, Seat};
use crate::timeline::{Needs, Timeline};
use crate::write::staging::Shape;

/// A [`Format`] as a value.
pub struct AnyFormat {
    pub name: &'static str,
    pub endings: &'static [&'static str],
    pub shape: Shape,
    pub is_trace: bool,
    pub target: fn(&Options) -> Option<&Path>,
    pub needs: fn(&Options) -> Result<Needs>,
    pub start: for<'a> fn(Setting<'a>) -> Result<Box<dyn AnySink + 'a>>,
}

impl AnyFormat {
    pub(super) const fn of<F: Format + 'static>() -> Self {
        Self {
            name: F::NAME,
            endings: F::ENDINGS,
            shape: F::SHAPE,
            is_trace: F::IS_TRACE,
            target: F::target,
            needs: F::needs,
            start: |setting| Ok(Box::new(F::start(setting)?)),
        }
    }
}

pub struct AnyConclusion(Box<dyn Any + Send>);

/// A [`Sink`] whose messages are in parcels.
pub trait AnySink: Sync {
    fn take(&self, seat: &Seat, process: &Process, timeline: &Timeline) -> Result<Parcel>;
    fn tables(&self) -> Result<Parcel>;
    fn conclude(
        &self,
        plan: &Plan,
        taken: Vec<Taken<'_, Parcel>>,
        tables: Vec<Parcel>,
    ) -> Result<(AnyConclusion, Vec<Parcel>)>;
    fn complete(&self, directions: Parcel) -> Result<()>;
    fn seal(&self, conclusion: AnyConclusion) -> Result<Written>;
}

impl<S: Sink> AnySink for S {
    fn take(&self, seat: &Seat, process: &Process, timeline: &Timeline) -> Result<Parcel> {
        Sink::take(self, seat, process, timeline).map(Parcel::new)
    }

    fn tables(&self) -> Result<Parcel> {
        Sink::tables(self).map(Parcel::new)
    }

    fn conclude(
        &self,
        plan: &Plan,
        taken: Vec<Taken<'_, Parcel>>,
        tables: Vec<Parcel>,
    ) -> Result<(AnyConclusion, Vec<Parcel>)> {
        let mut opened = Vec::new();
        for Taken { member, seat, digest } in taken {
            opened.push(Taken { member, seat, digest: digest.open()? });
        }
        let tables = tables.into_iter().map(Parcel::open).collect::<Result<_>>()?;
        let (conclusion, directions) = Sink::conclude(self, plan, opened, tables)?;
        Ok((AnyConclusion(Box::new(conclusion)), directions.into_iter().map(Parcel::new).collect()))
    }

    fn complete(&self, directions: Parcel) -> Result<()> {
        Sink::complete(self, directions.open()?)
    }

    fn seal(&self, conclusion: AnyConclusion) -> Result<Written> {
        Sink::seal(self, unbox(conclusion.0)?)
    }
}
