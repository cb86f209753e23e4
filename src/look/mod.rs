//! The first look: a reading of only what the plan needs, before anything is converted.
//!
//! It is taken once however many options need it, and packs no lanes. Its times are as recorded.

mod answers;
mod contents;
mod glance;
mod landmarks;
mod questions;
mod take;

pub use answers::{Look, SharedLook};
pub use landmarks::{Hit, Sighting};
pub use questions::{Landmark, Motive, Questions};
pub use take::take;
