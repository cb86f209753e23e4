//! What the fit is given.

use crate::plan::collectives::Participant;

/// Of operations that two hosts share. Fewer prove nothing.
pub const FEWEST_PAIRS: usize = 8;
/// A collective of one number, like that which joins the stages of a pipeline, takes less than this.
pub const SUM_NS: f64 = 150e3;

/// What the operations are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    Collectives,
    /// Ranges, and pauses before kernels, of which some may end when a message arrives.
    Events,
    /// Moments that the user says fall together.
    Marker,
}

/// What was recorded on one clock.
pub struct HostRecording<'a> {
    /// The time of its first event. Times in this folder count from it.
    pub origin: u64,
    pub participants: Vec<&'a Participant>,
}

impl HostRecording<'_> {
    pub(super) fn middle(&self) -> u64 {
        let longest = self.participants.iter().map(|own| &own.operations).max_by_key(|own| own.len());
        longest.and_then(|own| own.get(own.len() / 2)).map_or(self.origin, |middle| middle.end)
    }
}
