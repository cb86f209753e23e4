//! The sink of every format that shows an [`Overview`]. Such formats differ only in how they write it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use super::sink::{Sink, SinkContext, Written};
use crate::analysis::{Analyst, NameTotals, Overview, ProcessProfile};
use crate::api::{Options, Summary};
use crate::model::Process;
use crate::plan::{JobProcess, Plan};
use crate::support::spill::Store;
use crate::timeline::Timeline;
use crate::write::staging::{STAGED_NAME, close};

pub struct OverviewSink<'a> {
    context: SinkContext<'a>,
    analyst: Analyst<'a>,
    presentation: Presentation,
}

pub struct Presentation {
    /// Writes the overview, or else returns it as data.
    pub write: fn(&Overview, &Options, &mut dyn Write) -> Result<Option<Summary>>,
    /// Says how to open the file at a path.
    pub how_to_open: fn(&Path) -> String,
}

impl<'a> OverviewSink<'a> {
    pub fn new(context: SinkContext<'a>, presentation: Presentation) -> Self {
        let store = Store::lasting(context.budget, context.stop);
        Self { context, analyst: Analyst::new(context.options, context.job_settings, store), presentation }
    }
}

impl Sink for OverviewSink<'_> {
    type ProcessResult = ProcessProfile;
    type TaskResult = NameTotals;
    type TaskInstructions = ();
    type Merged = Overview;

    fn write_process(&self, process: &Process, timeline: &Timeline) -> Result<ProcessProfile> {
        self.analyst.profile(process, timeline)
    }

    fn finish_task(&self) -> Result<NameTotals> {
        Ok(self.analyst.take_totals())
    }

    fn merge(
        &self,
        plan: &Plan,
        processes: Vec<(&JobProcess, ProcessProfile)>,
        task_results: Vec<NameTotals>,
    ) -> Result<(Overview, Vec<()>)> {
        let instructions = vec![(); task_results.len()];
        Ok((Overview::new(plan, self.context.options, processes.into_iter(), task_results)?, instructions))
    }

    fn complete(&self, (): ()) -> Result<()> {
        Ok(())
    }

    fn finish(&self, mut overview: Overview, warnings: &[String]) -> Result<Written> {
        if let Some((base, path)) = self.context.base.zip(self.context.options.compare.as_ref()) {
            overview.compare_with(base.clone(), path)?;
        }
        overview.add_warnings(warnings);
        let mut out = BufWriter::new(File::create(self.context.folder.join(STAGED_NAME))?);
        let summary = (self.presentation.write)(&overview, self.context.options, &mut out)?;
        close(out.into_inner()?)?;
        Ok(Written {
            how_to_open: (self.presentation.how_to_open)(self.context.target),
            comparison: overview.comparison.map(|(comparison, _)| comparison),
            warnings: overview.warnings,
            summary,
            locations: None,
        })
    }
}
