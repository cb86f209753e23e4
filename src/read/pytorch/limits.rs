//! Bounds what is held in memory of one file.

use anyhow::{Result, ensure};

/// A file may name this many devices, process groups or counters. Each of them is held in memory.
pub const MOST_OF_A_KIND: usize = 65_536;

pub fn check_count(count: usize, what: &str) -> Result<()> {
    ensure!(count <= MOST_OF_A_KIND, "it names more than the limit of {MOST_OF_A_KIND} {what}");
    Ok(())
}
