//! Makes a sound private database of what is left of a damaged one, whatever its schema.
//!
//! SQLite believes whatever parses, and gives up at the first page that does not. So the pages are checked
//! here first, and a new tree is put over the leaves that pass. SQLite then reads the rows through that tree
//! and writes them to a new file. No value that is kept is ever decoded or encoded by this module.

mod connection;
mod copy;
mod leaf;
mod losses;
mod new_database;
mod new_tree;
mod node;
mod orphan_pages;
mod pages;
mod rebuild;
mod record;
mod soundness;
mod steps;
#[cfg(test)]
mod tests;
mod tree;

pub use steps::{Salvaged, salvage};
