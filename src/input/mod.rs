//! Turns what the user named (files, globs, folders, packages, indexes and archives) into database files.

mod archive;
mod file;
mod find;
mod index;
mod names;
mod offsets;
mod pattern;
mod scratch;
mod text;

pub use archive::{Unpacked, unpack};
pub use file::{FileId, InputFile, Stamp};
pub use find::{Found, find};
pub use names::with_ending;
pub use offsets::read_offsets;
pub use scratch::Scratch;
