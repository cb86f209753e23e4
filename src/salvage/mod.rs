//! Makes a sound private database of what is left of a damaged one, whatever its schema.
//!
//! SQLite believes whatever parses, and gives up at the first page that does not. So the pages are checked
//! here first, and a new tree is put over the leaves that pass. SQLite then reads the rows through that tree
//! and writes them to a new file. No value that is kept is ever decoded or encoded by this module.

mod adoption;
mod copy;
mod diagnosis;
mod graft;
mod leaf;
mod losses;
mod node;
mod pages;
mod private;
mod rebuild;
mod record;
mod rescue;
mod target;
#[cfg(test)]
mod tests;
mod tree;

pub use rescue::salvage;
