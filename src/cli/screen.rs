//! Fits a summary to the standard output that it is printed to.

use std::io::{stderr, stdout};

use rocpd2otf2::SummaryOptions;
use rustix::fs::fstat;

/// The headlines of the findings need this many columns.
const NARROWEST: usize = 86;

pub fn fit_to_screen(summary: &mut SummaryOptions) {
    if let Some((width, _)) = terminal_size::terminal_size_of(stdout()) {
        summary.width = usize::from(width.0).max(NARROWEST);
    }
    // A terminal or the log of a batch job gets both streams, and so has the warnings already.
    if let (Ok(output), Ok(errors)) = (fstat(stdout()), fstat(stderr())) {
        summary.repeats_warnings = (output.st_dev, output.st_ino) != (errors.st_dev, errors.st_ino);
    }
}
