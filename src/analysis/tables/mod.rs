//! Fills the summary's tables, whose columns `api/summary/rows.rs` defines.

mod budget;
mod efficiency;
mod excerpt;
mod findings;
mod groups;
mod messages;
mod mpi;
mod names;
mod ranges;
mod runs;
mod unevenness;

pub use excerpt::Excerpt;
