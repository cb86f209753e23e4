//! Errors, text, statistics, and sorting and joining in bounded memory. Nothing here knows of rows or tracks.

pub mod bit_set;
pub mod duration;
pub mod error;
pub mod id;
pub mod interner;
pub mod parallel;
pub mod paths;
pub mod placeholders;
pub mod remedy;
pub mod scratch;
pub mod sorting;
pub mod spill;
pub mod statistics;
pub mod stop;
pub mod system;
pub mod text;
