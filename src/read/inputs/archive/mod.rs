//! Unpacks the captures of compressed files and archives into the scratch folder.
//!
//! A member's name is only ever shown and compared. Its content goes to a numbered file.

mod allowance;
mod decoded_file;
mod member;
mod sparse;
mod stream;
mod tar;
#[cfg(test)]
mod tests;
mod unpacked_files;
mod unpacker;
mod zip;

pub use allowance::SharedAllowance;
pub use decoded_file::read_decoded;
pub use unpacked_files::{Unpacked, UnpackedFiles};
pub use unpacker::Unpacking;
