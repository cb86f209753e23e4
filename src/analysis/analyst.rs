//! Makes a profile, which sums up where the time went, of each process that one of the converter's MPI tasks converts.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::per_process::{NameTotals, ProcessProfile, ProfileSettings, Resolution};
use crate::api::Options;
use crate::model::Process;
use crate::plan::JobSettings;
use crate::support::spill::Store;
use crate::timeline::{Needs, Timeline};

pub struct Analyst<'a> {
    settings: ProfileSettings<'a>,
    totals: Mutex<NameTotals>,
}

impl<'a> Analyst<'a> {
    pub fn needs() -> Needs {
        Needs { activity: true, ..Needs::default() }
    }

    pub fn new(options: &'a Options, job_settings: &JobSettings, store: Arc<Store>) -> Self {
        let totals = Mutex::new(NameTotals::new(Some(&store)));
        let resolution = Resolution::for_job_of(job_settings.processes);
        Self {
            settings: ProfileSettings { options, resolution, lacks_ranks: job_settings.lacks_ranks, store },
            totals,
        }
    }

    pub fn profile(&self, process: &Process, timeline: &Timeline) -> Result<ProcessProfile> {
        ProcessProfile::of(process, timeline, &self.settings, &self.totals)
    }

    /// Takes the totals of all profiles so far. The ids in those profiles refer to the result.
    pub fn take_totals(&self) -> NameTotals {
        std::mem::replace(&mut self.totals.lock(), NameTotals::new(None))
    }
}
