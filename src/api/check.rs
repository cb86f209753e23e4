//! Refuses options that are invalid or that conflict, before anything is read or written.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::options::Options;
use super::selection::Bound;
use super::summary::{SummaryFormat, SummaryTable};
use crate::model::naming::{KernelClassifier, KernelPattern};
use crate::support::error::{Error, ErrorKind, OrKind};
use crate::support::paths::STANDARD_OUTPUT;
use crate::support::text::shown;

pub const SMALLEST_MEMORY_LIMIT: u64 = 32 << 20;

impl Options {
    /// Refuses invalid or conflicting options. Every conversion begins with this check.
    pub fn check(&self) -> Result<(), Error> {
        self.check_values().and_then(|()| self.check_outputs()).or_kind(ErrorKind::Options)
    }

    fn check_values(&self) -> Result<()> {
        ensure!(
            self.coalesce.is_none() || self.max_size.is_none(),
            "a size limit chooses the threshold for coalescing, so only one of them can be given"
        );
        ensure!(
            self.rank_variable.is_none() || self.rank_pattern.is_none(),
            "the ranks can come from a variable or from the paths, but not from both"
        );
        ensure!(
            !matches!(self.selection.start, Some(Bound::Duration(_))),
            "a duration can end the window, but cannot start it"
        );
        ensure!(
            self.memory_limit.is_none_or(|limit| limit >= SMALLEST_MEMORY_LIMIT),
            "the least memory limit that works is {}M",
            SMALLEST_MEMORY_LIMIT >> 20
        );
        self.rank_pattern
            .as_deref()
            .map(Regex::new)
            .transpose()
            .context("the rank pattern is not a regular expression")?;
        KernelPattern::new(&self.selection.kernels).context("the kernel patterns cannot be used")?;
        KernelClassifier::new(&self.communication)?;
        ensure!(
            self.compare.is_none() || self.summary.is_some() || self.html.is_some(),
            "a comparison is shown in the summary or on the page, so one of them must be asked for"
        );
        if let Some(summary) = &self.summary {
            ensure!(
                self.compare.is_some() || !summary.tables.contains(&SummaryTable::Comparison),
                "the table `comparison` needs a run to compare with"
            );
            ensure!(
                summary.format != SummaryFormat::Csv || summary.tables.len() == 1,
                "CSV holds one table\nName one, like `kernels`, or choose JSON for all."
            );
        }
        Ok(())
    }

    /// No two results may go to one place.
    fn check_outputs(&self) -> Result<()> {
        let summary = self.summary.as_ref().map(|summary| &summary.path);
        let files = [self.perfetto.as_ref(), self.html.as_ref(), summary, self.report.as_ref()];
        let files = Vec::from_iter(files.into_iter().flatten());
        for (position, file) in files.iter().enumerate() {
            let is_shared = files[..position].contains(file);
            ensure!(
                !is_shared || *file != Path::new(STANDARD_OUTPUT),
                "only one result can go to standard output\nSend the others to files."
            );
            ensure!(
                self.compare.as_ref().is_none_or(|base| !is_same_file(base, file)),
                "{} is the base of the comparison, so it cannot be an output too",
                shown(file)
            );
            let is_in_archive = self.otf2.as_ref().is_some_and(|anchor| {
                ["otf2", "def", ""].iter().any(|ending| file.starts_with(anchor.with_extension(ending)))
            });
            ensure!(!is_shared && !is_in_archive, "{} would be part of another output", shown(file));
        }
        Ok(())
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
