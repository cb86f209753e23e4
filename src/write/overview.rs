//! The sink of every format that shows an [`Overview`]. Such formats differ only in how they write it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use super::sink::{Setting, Sink, Taken, Written};
use crate::analysis::{Analyst, Digest, NameTotals, Overview};
use crate::api::Options;
use crate::model::Process;
use crate::plan::{Plan, Seat};
use crate::support::spill::Store;
use crate::timeline::Timeline;
use crate::write::staging::{STAGED_NAME, close};

pub struct OverviewSink<'a> {
    setting: Setting<'a>,
    analyst: Analyst,
    presentation: Presentation,
}

pub struct Presentation {
    pub write: fn(&Overview, &Options, &mut dyn Write) -> Result<()>,
    /// Takes the target.
    pub how_to_open: fn(&Path) -> String,
}

impl<'a> OverviewSink<'a> {
    pub fn new(setting: Setting<'a>, presentation: Presentation) -> Self {
        let store = Store::new(setting.budget, setting.stop);
        Self { setting, analyst: Analyst::new(setting.options, setting.terms, &store), presentation }
    }
}

impl Sink for OverviewSink<'_> {
    type Digest = Digest;
    type Tables = NameTotals;
    type Directions = ();
    type Conclusion = Overview;

    fn take(&self, _: &Seat, process: &Process, timeline: &Timeline) -> Result<Digest> {
        self.analyst.digest(process, timeline)
    }

    fn tables(&self) -> Result<NameTotals> {
        Ok(self.analyst.take_totals())
    }

    fn conclude(
        &self,
        plan: &Plan,
        taken: Vec<Taken<'_, Digest>>,
        tables: Vec<NameTotals>,
    ) -> Result<(Overview, Vec<()>)> {
        let digests = taken.into_iter().map(|taken| (taken.member, taken.digest));
        let directions = vec![(); tables.len()];
        Ok((Overview::new(plan, self.setting.options, digests, tables)?, directions))
    }

    fn complete(&self, (): ()) -> Result<()> {
        Ok(())
    }

    fn seal(&self, overview: Overview) -> Result<Written> {
        let mut out = BufWriter::new(File::create(self.setting.folder.join(STAGED_NAME))?);
        (self.presentation.write)(&overview, self.setting.options, &mut out)?;
        close(out.into_inner()?)?;
        Ok(Written {
            how_to_open: (self.presentation.how_to_open)(self.setting.target),
            ..Written::default()
        })
    }
}
