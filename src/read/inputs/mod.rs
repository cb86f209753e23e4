//! Turns what the user named (files, globs, folders, packages, indexes and archives) into database files.

mod archive;
mod clock_offsets;
mod file;
mod file_names;
mod find;
mod index_yaml;
mod scratch;
mod text_file;
mod wildcards;

pub use archive::{Unpacked, unpack};
pub use clock_offsets::read_offsets;
pub use file::{FailedInput, FileId, InputFile, Stamp};
pub use find::{Found, find};
pub use scratch::Scratch;
