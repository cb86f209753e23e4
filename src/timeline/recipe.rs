//! The options as a timeline needs them: resolved, and merged over the formats to be written.

use anyhow::{Context, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::category;
use crate::options::{Additions, AgentIndex, Edges, GroupBy, KernelNames, Options, Selection};

/// On the aligned time axis. Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub start: u64,
    pub end: u64,
}

impl Window {
    pub const EVERYTHING: Self = Self { start: 0, end: u64::MAX };

    pub fn contains(self, time: u64) -> bool {
        (self.start..=self.end).contains(&time)
    }

    /// The times with which a span is kept, if it is.
    #[inline]
    pub fn admit(self, start: u64, end: u64, edges: Edges) -> Option<(u64, u64)> {
        let overlaps = start <= self.end && end >= self.start;
        match edges {
            Edges::Drop => (start >= self.start && end <= self.end).then_some((start, end)),
            Edges::Keep => overlaps.then_some((start, end)),
            Edges::Clip => {
                // A neighbour that merely touches the window would remain as a span of length 0.
                let clipped = (start.max(self.start), end.min(self.end));
                (overlaps && (clipped.0 < clipped.1 || start == end || self.start == self.end))
                    .then_some(clipped)
            }
        }
    }
}

pub struct Recipe {
    pub selection: Selection,
    pub window: Window,
    pub kernel_pattern: Option<Regex>,
    /// GPU work is laid out once for each.
    pub groupings: Vec<GroupBy>,
    pub additions: Additions,
    pub flows: bool,
    pub kfd_details: bool,
    pub agent_index: AgentIndex,
    pub kernel_names: KernelNames,
    pub kernel_rename: bool,
}

impl Recipe {
    pub fn new(options: &Options) -> Result<Self> {
        let (otf2, perfetto) = (options.otf2.is_some(), options.perfetto.is_some());
        let groupings =
            [otf2.then(|| options.otf2_grouping()), perfetto.then(|| options.perfetto_grouping())];
        let mut groupings: Vec<_> = groupings.into_iter().flatten().collect();
        groupings.dedup();
        let mut additions = options.additions;
        additions.memory |= perfetto;
        additions.counters |= perfetto;
        additions.arrows &= otf2;
        additions.gpu_ranges &=
            !options.selection.excluded_categories.iter().any(|name| name == category::GPU_RANGE);
        let pattern = options.selection.kernels.as_deref().map(Regex::new);
        Ok(Self {
            selection: options.selection.clone(),
            window: Window::EVERYTHING,
            kernel_pattern: pattern.transpose().context("the kernel pattern is not a regular expression")?,
            groupings,
            additions,
            flows: perfetto,
            kfd_details: !options.omit_kfd_details,
            agent_index: options.agent_index,
            kernel_names: options.kernel_names,
            kernel_rename: options.kernel_rename,
        })
    }

    /// Counts every row but keeps only those by which clocks and windows can be set.
    pub fn landmarks_only(agent_index: AgentIndex) -> Result<Self> {
        let mut options = Options { agent_index, ..Options::default() };
        options.selection.categories = vec![category::MARKER_API.into(), category::RCCL_API.into()];
        Self::new(&options)
    }

    pub fn selects_category(&self, name: &str) -> bool {
        let names_it = |list: &[String]| list.iter().any(|named| category::covers(named, name));
        let Selection { categories, excluded_categories, .. } = &self.selection;
        (categories.is_empty() || names_it(categories)) && !names_it(excluded_categories)
    }
}
