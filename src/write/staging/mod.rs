//! Stages results beside their targets and publishes them together.
//!
//! The targets are untouched until they are published, and a stage removes itself when dropped. A stage that was left
//! by a killed conversion of the same user is taken over by the next conversion to that target.

mod access;
mod files;
mod lock;
mod output_layout;
mod publish;
mod recovery;
mod stage;
mod stream;

pub use files::{bytes_in, close};
pub use output_layout::{OutputLayout, STAGED_NAME, check_file, existing};
pub use publish::publish;
pub use stage::Stage;
