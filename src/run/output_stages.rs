//! The stages of all outputs, which are the hidden folders in which they are written. The converter's first MPI task
//! holds them.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::resources::temp_dir;
use crate::api::{Options, Report};
use crate::support::stop::Stop;
use crate::support::text::shown;
use crate::write;
use crate::write::staging::{self, OutputLayout, STAGED_NAME, Stage};

const REPORT: OutputLayout = OutputLayout::text(check_earlier_report);

#[derive(Default)]
pub struct OutputStages {
    /// These are in the order of [`write::wanted`].
    outputs: Vec<Stage>,
    report: Option<Stage>,
}

/// A later stage may lie in a folder that an earlier one made, so they are removed in reverse order.
impl Drop for OutputStages {
    fn drop(&mut self) {
        self.report = None;
        while self.outputs.pop().is_some() {}
    }
}

impl OutputStages {
    pub fn begin(options: &Options) -> Result<Self> {
        let temp_dir = temp_dir(options);
        let mut stages = Self::default();
        for (format, target) in write::wanted(options) {
            stages.outputs.push(Stage::begin(format.layout, target, &temp_dir)?);
        }
        stages.report =
            options.report.as_ref().map(|target| Stage::begin(REPORT, target, &temp_dir)).transpose()?;
        Ok(stages)
    }

    pub fn folders(&self) -> Vec<OsString> {
        self.outputs.iter().map(|stage| stage.folder().into()).collect()
    }

    pub fn clear(&self) -> Result<()> {
        self.outputs.iter().try_for_each(Stage::clear)
    }

    pub fn publish(self, report: &Report, stop: &Stop) -> Result<()> {
        if let Some(stage) = &self.report {
            write_report(report, stage)
                .with_context(|| format!("cannot write the report {}", shown(stage.target())))?;
        }
        staging::publish(self.outputs.iter().chain(&self.report), stop)
    }
}

fn write_report(report: &Report, stage: &Stage) -> Result<()> {
    let mut file = File::create(stage.folder().join(STAGED_NAME))?;
    file.write_all(report.to_json()?.as_bytes())?;
    staging::close(file)
}

fn check_earlier_report(target: &Path) -> Result<()> {
    staging::check_file(target, "an earlier report", |head, _| {
        let first_key = head.strip_prefix(b"{").map(<[u8]>::trim_ascii_start);
        Ok(first_key.is_some_and(|key| key.starts_with(b"\"report_version\"")))
    })
}
