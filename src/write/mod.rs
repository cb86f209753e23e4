//! Writes timelines as outputs, and publishes the outputs. Each format has a folder, and a line in [`FORMATS`].

mod any_sink;
mod html_page;
mod otf2;
mod overview;
mod perfetto;
mod sink;
mod sink_message;
pub mod staging;
mod summary;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};

pub use any_sink::{AnyFormat, AnyMerged, AnySink};
pub use sink::{SinkContext, Written};
pub use sink_message::SinkMessage;

use crate::api::Options;
use crate::support::error::ErrorKind;
use crate::support::paths::STANDARD_OUTPUT;
use crate::timeline::Needs;

/// Outputs are published and reported in this order.
static FORMATS: &[AnyFormat] = &[
    AnyFormat::of::<otf2::Otf2>(),
    AnyFormat::of::<perfetto::Perfetto>(),
    AnyFormat::of::<html_page::Page>(),
    AnyFormat::of::<summary::Summary>(),
];

/// The formats that the options ask for, each with its target.
pub fn wanted(options: &Options) -> impl Iterator<Item = (&'static AnyFormat, &Path)> {
    FORMATS.iter().filter_map(|format| Some((format, (format.target)(options)?)))
}

/// What the wanted formats need of a timeline, all together.
pub fn needs(options: &Options) -> Result<Needs> {
    ensure!(wanted(options).next().is_some(), ErrorKind::Options.error("no output was asked for"));
    let mut needs = Needs::default();
    for (format, _) in wanted(options) {
        needs.merge((format.needs)(options));
    }
    Ok(needs)
}

/// The name of the format that a path with this ending asks for, and that ending.
pub fn claims_path(path: &Path) -> Option<(&'static str, &'static str)> {
    let mut endings =
        FORMATS.iter().flat_map(|format| format.endings.iter().map(|ending| (format.name, *ending)));
    endings.find(|(_, ending)| path.as_os_str().as_bytes().ends_with(ending.as_bytes()))
}

pub fn writes_to_standard_output(options: &Options) -> bool {
    let targets = wanted(options).map(|(_, target)| target);
    targets.chain(options.report.as_deref()).any(|target| target == Path::new(STANDARD_OUTPUT))
}
