//! The list of all sources.

use std::path::Path;

use super::databases::Databases;
use super::inputs::{FileKinds, Head};
use super::source::{Source, TaskHint};

/// The first that recognises a file reads it. A file that none recognises goes to the very first, to be explained.
pub const SOURCES: &[&dyn Source] = &[
    &Databases(&[&super::rpd::Rpd, &super::rocpd::Rocpd]),
    &super::pytorch::Pytorch,
    &super::mpi_log::MpiLog,
];

/// The kinds are in the order of [`SOURCES`].
pub fn file_kinds() -> FileKinds {
    FileKinds(SOURCES.iter().map(|source| *source as _).collect())
}

/// Asks the source of a file, which may be compressed, which task of an MPI job should read it.
pub fn task_hint(path: &Path) -> Option<TaskHint> {
    let head = Head::of(path).ok()?;
    let head = head.decoded().unwrap_or(head);
    SOURCES.iter().find(|source| source.has_head(&head))?.task_hint(&head)
}
