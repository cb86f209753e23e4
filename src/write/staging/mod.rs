//! Stages results beside their targets and publishes them together.
//!
//! Until then the targets are untouched, and a stage removes itself when dropped. One that a killed run
//! of the same user left behind is taken over by the next run to the same target.

mod access;
mod files;
mod killed_run;
mod lock;
mod output_layout;
mod publish;
mod stage;
mod stream;

pub use files::{bytes_in, close};
pub use output_layout::{OutputLayout, STAGED_NAME, check_file, existing};
pub use publish::publish;
pub use stage::Stage;
