//! General tools that know nothing of profiles or traces.

pub mod error;
pub mod id;
pub mod interner;
pub mod parallel;
pub mod placeholders;
pub mod spill;
pub mod stop;
pub mod text;
