//! Turns what the user named (files, globs, folders, packages, indexes and archives) into database files.

mod archive;
mod clock_offsets;
mod compression;
mod content;
mod file;
mod file_names;
mod find;
mod index_yaml;
mod not_a_capture;
mod other_formats;
mod text_file;
mod wildcards;

pub use archive::{SharedAllowance, Unpacked, UnpackedFiles, Unpacking, read_decoded};
pub use clock_offsets::read_offsets;
pub use content::Head;
pub use file::{FailedInput, FileId, InputFile, Stamp};
pub use file_names::without_compression;
pub use find::{Found, find};
pub use not_a_capture::NotACapture;
pub use other_formats::HOW_TO_RECORD;
