//! The settings that the profiles of all processes share.

use std::sync::Arc;

use super::resolution::Resolution;
use crate::analysis::budget_parts::Part;
use crate::api::Options;
use crate::support::spill::Store;
use crate::timeline::Wait;

pub struct ProfileSettings<'a> {
    pub options: &'a Options,
    pub resolution: Resolution,
    /// Whether the job had ranks that the inputs do not.
    pub lacks_ranks: bool,
    pub store: Arc<Store>,
}

impl ProfileSettings<'_> {
    /// The range, kernel or call that the user says marks the steps.
    pub(super) fn step_name(&self) -> Option<&str> {
        self.options.step.as_deref()
    }

    /// Returns how long a call or a kernel waits for other ranks, and what the rest of its time counts as. That is
    /// transfer, or unsplit communication if a rank may be missing from the inputs.
    #[inline]
    pub(super) fn split(&self, wait: Option<Wait>) -> (u64, Part) {
        match wait {
            Some(wait) if wait.is_whole.unwrap_or(!self.lacks_ranks) => (wait.nanoseconds(), Part::Transfer),
            Some(wait) => (wait.nanoseconds(), Part::Unsplit),
            None => (0, Part::Unsplit),
        }
    }
}
