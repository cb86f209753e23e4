//! One task's part in an overview: a digest of each of its processes.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::profile::{NameTotals, ProcessProfile, Resolution};
use crate::api::{Edges, Options};
use crate::model::AgentIndex;
use crate::model::{Interval, Process};
use crate::plan::JobSettings;
use crate::support::spill::Store;
use crate::timeline::{Needs, Timeline};

pub struct Analyst {
    clip: Interval,
    agent_index: AgentIndex,
    resolution: Resolution,
    totals: Mutex<NameTotals>,
}

impl Analyst {
    pub fn needs() -> Needs {
        Needs { activity: true, occurrences: true, every_span: true, ..Needs::default() }
    }

    pub fn new(options: &Options, job_settings: &JobSettings, store: &Arc<Store>) -> Self {
        Self {
            clip: if options.selection.edges == Edges::Clip {
                job_settings.window
            } else {
                Interval::EVERYTHING
            },
            agent_index: options.agent_index,
            resolution: Resolution::for_job_of(job_settings.processes),
            totals: Mutex::new(NameTotals::new(Some(store))),
        }
    }

    pub fn profile(&self, process: &Process, timeline: &Timeline) -> Result<ProcessProfile> {
        ProcessProfile::of(process, timeline, self.clip, self.agent_index, self.resolution, &self.totals)
    }

    /// Those of all digests so far, whose ids refer to them.
    pub fn take_totals(&self) -> NameTotals {
        std::mem::replace(&mut self.totals.lock(), NameTotals::new(None))
    }
}
