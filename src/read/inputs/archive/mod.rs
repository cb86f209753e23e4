//! Unpacks the databases of compressed files and archives into the scratch folder.
//!
//! A member's name is only ever shown and compared. Its content goes to a numbered file.

mod budget;
mod compression;
mod content;
mod haul;
mod member;
mod stream;
mod tar;
#[cfg(test)]
mod tests;
mod unpacker;
mod zip;

pub use content::may_hold_a_database;
pub use haul::Unpacked;
pub use unpacker::unpack;
