//! Turns what the user named (files, globs, folders, packages, indexes and archives) into files that a source can open.

mod archive;
mod clock_offsets;
mod compression;
mod content;
mod file;
mod file_kind;
mod file_names;
mod find;
mod index_yaml;
mod not_a_capture;
mod other_formats;
mod text_file;
mod wildcards;

pub use archive::{SharedAllowance, Unpacked, UnpackedFiles, Unpacking, read_decoded};
pub use clock_offsets::read_offsets;
pub use content::{HEAD_BYTES, Head};
pub use file::{FailedInput, FileId, InputFile, Stamp};
pub use file_kind::{FileKind, FileKinds};
pub use file_names::{has_extension, names_desktop_data, without_compression};
pub use find::{Found, find};
pub use not_a_capture::NotACapture;
pub use other_formats::HOW_TO_RECORD;
