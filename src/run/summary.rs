//! Gets a summary as data: for a caller of the library, and as the base of a comparison.

use std::path::Path;

use anyhow::Result;

use super::converter::Converter;
use super::resources::temp_dir;
use super::team::Team;
use crate::api::{Options, Report, Summary, SummaryFormat, SummaryOptions, SummaryTable};
use crate::support::error::{Error, ErrorKind, OrKind};
use crate::support::scratch::Scratch;

impl Converter<'_> {
    /// Returns the summary on the team's leader, and `None` on its other tasks.
    pub(super) fn summarize(&self) -> Result<Option<(Summary, Report)>, Error> {
        // Every output is staged beside a target, so the summary needs one although nothing is written to it.
        let scratch = Scratch::new(&temp_dir(self.options));
        let path = scratch.new_path().or_kind(ErrorKind::Resources)?;
        let tables = self.options.summary.as_ref().map(|summary| summary.tables.clone()).unwrap_or_default();
        let summary = SummaryOptions {
            path,
            format: SummaryFormat::Json,
            tables,
            is_returned: true,
            ..SummaryOptions::default()
        };
        let options = Options { summary: Some(summary), ..self.options.clone() };
        let report = Converter { options: &options, stop: self.stop.clone(), ..*self }.convert()?;
        Ok(report.and_then(|mut report| Some((report.summary.take()?, report))))
    }

    /// Returns the base of a comparison on the team's leader. A capture is read with the same options as the new run.
    pub(super) fn base(&self, path: &Path, team: &Team) -> Result<Option<(Summary, Report)>> {
        let (saved, is_saved) = team.lead_all(team.start(), Ok(()), |(), _| {
            let saved = Summary::is_in(path).then(|| Summary::read(path)).transpose()?;
            let is_saved = saved.is_some();
            Ok((saved, is_saved))
        })?;
        if is_saved {
            return Ok(saved.into_inner().flatten().map(|summary| (summary, Report::default())));
        }
        let tables = SummaryTable::COMPARED.to_vec();
        let options = Options {
            inputs: vec![path.into()],
            summary: Some(SummaryOptions { tables, ..SummaryOptions::default() }),
            compare: None,
            otf2: None,
            perfetto: None,
            html: None,
            report: None,
            ..self.options.clone()
        };
        Ok(Converter { options: &options, stop: self.stop.clone(), ..*self }.summarize()?)
    }
}
