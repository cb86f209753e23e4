//! What steers the building of a timeline. The options say what to select and how to name it, the sinks' [`Needs`] say
//! what to encode, and the plan gives each process its clock. The request to the source follows from the first two.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::attribution::PickedRange;
use crate::api::{GroupBy, KernelNames, Options, RangeNames};
use crate::model::naming::{KernelClassifier, KernelPattern, short_range_name};
use crate::model::{Clock, Interval, Library, Process, category};
use crate::read::{RowChoice, RowRequest};

static NO_SHORT_NAMES: BTreeMap<String, String> = BTreeMap::new();

/// What a sink takes from a timeline beyond its spans.
#[derive(Clone, Default)]
pub struct Needs {
    /// GPU work is laid out once for each grouping. Without any grouping there are no tracks.
    pub groupings: Vec<GroupBy>,
    /// Whether to add all attributes, and the views that `--add` asks for. If not, only copies get their `bytes`.
    pub attributes: bool,
    /// Whether the spans of a lane must nest. If not, the last lane takes all spans that are past the limit of lanes.
    pub nesting: bool,
    pub flows: bool,
    pub transfers: bool,
    pub row_origin: bool,
    pub memory: bool,
    pub counters: bool,
    /// The rows in time order, the work of each range, and the waits of matched collectives.
    pub activity: bool,
}

impl Needs {
    pub fn merge(&mut self, other: Self) {
        for grouping in other.groupings {
            if !self.groupings.contains(&grouping) {
                self.groupings.push(grouping);
            }
        }
        self.attributes |= other.attributes;
        self.nesting |= other.nesting;
        self.flows |= other.flows;
        self.transfers |= other.transfers;
        self.row_origin |= other.row_origin;
        self.memory |= other.memory;
        self.counters |= other.counters;
        self.activity |= other.activity;
    }
}

/// The settings that are the same for every process.
pub struct TimelineSettings<'a> {
    pub options: &'a Options,
    pub needs: Needs,
    pub kernel_pattern: Option<KernelPattern>,
    pub classifier: KernelClassifier,
    /// The selected time, on the aligned axis.
    pub window: Interval,
    /// The short name for each full name. The map is empty unless short names are shown or `--kernels` may mean one.
    pub short_kernel_names: &'a BTreeMap<String, String>,
    /// Bursts of spans that are shorter than this many nanoseconds become blocks. 0 turns that off.
    pub coalesce_below: u64,
}

impl<'a> TimelineSettings<'a> {
    pub fn new(options: &'a Options, needs: Needs) -> Result<Self> {
        let kernels = &options.selection.kernels;
        let pattern = (!kernels.is_empty()).then(|| KernelPattern::new(kernels)).transpose();
        Ok(Self {
            options,
            needs,
            kernel_pattern: pattern?,
            classifier: KernelClassifier::new(&options.communication)?,
            window: Interval::EVERYTHING,
            short_kernel_names: &NO_SHORT_NAMES,
            coalesce_below: options.coalesce.unwrap_or(0),
        })
    }

    pub(super) fn wanted(&self) -> RowRequest {
        RowRequest {
            kernels: RowChoice::All,
            regions: RowChoice::All,
            other_rows: true,
            links_and_texts: true,
            details: self.needs.attributes,
            arguments: self.needs.attributes && self.options.additions.args,
            kernel_range_texts: self.options.kernel_rename || self.names_kernels_by_range(),
            source_ids: self.needs.row_origin,
            exchanges: self.needs.attributes || self.needs.activity,
        }
    }

    pub(super) fn selects_category(&self, name: &str) -> bool {
        let categories = &self.options.selection.categories;
        (categories.is_empty() || covers(categories, name)) && !self.excludes(name)
    }

    fn excludes(&self, name: &str) -> bool {
        covers(&self.options.selection.excluded_categories, name)
    }

    /// The name under which a range with this text is shown.
    #[inline]
    pub(super) fn range_name<'t>(&self, text: &'t str) -> &'t str {
        match self.options.range_names {
            RangeNames::Full => text,
            RangeNames::Short => short_range_name(text),
        }
    }

    pub(super) fn names_kernels_by_range(&self) -> bool {
        self.options.kernel_names == KernelNames::Range
    }

    pub(super) fn projects_ranges(&self) -> bool {
        self.needs.attributes && self.options.additions.gpu_ranges && !self.excludes(category::GPU_RANGE)
    }

    pub(super) fn adds_graphs(&self) -> bool {
        self.needs.attributes && self.options.additions.graphs && !self.excludes(category::GPU_GRAPH)
    }

    pub(super) fn adds_collectives(&self) -> bool {
        self.options.additions.collectives
    }

    /// Whether no filter or block can take a kernel from one process and leave its counterpart in another.
    pub(super) fn keeps_collectives_whole(&self) -> bool {
        let selection = &self.options.selection;
        self.keeps_all_times()
            && selection.gpus.is_none()
            && selection.dispatches.is_none()
            && selection.kernels.is_empty()
    }

    /// Whether a kernel with these times is sure to be a span, if the window shows it and its category is selected.
    pub(super) fn keeps_kernel(&self, times: Interval) -> bool {
        let selection = &self.options.selection;
        (selection.gpus.is_none() && selection.dispatches.is_none())
            && (selection.kernels.is_empty() && selection.ranges.is_empty())
            && times.duration() >= selection.min_duration.max(self.coalesce_below)
    }

    /// Whether every call that has times is sure to be a span of the trace.
    pub fn keeps_all_calls(&self) -> bool {
        let selection = &self.options.selection;
        self.keeps_all_times() && selection.categories.is_empty() && selection.excluded_categories.is_empty()
    }

    /// Whether no row is left out or merged because of when or how long it ran.
    fn keeps_all_times(&self) -> bool {
        let selection = &self.options.selection;
        selection.bounds().next().is_none()
            && selection.ranges.is_empty()
            && selection.min_duration == 0
            && self.coalesce_below == 0
    }

    pub(super) fn has_tracks(&self) -> bool {
        !self.needs.groupings.is_empty()
    }

    pub(super) fn adds_busy(&self) -> bool {
        self.needs.attributes && self.options.additions.busy
    }

    /// Whether the work of each range must be added up.
    pub(super) fn credits_ranges(&self) -> bool {
        self.projects_ranges() || self.needs.activity
    }

    /// Whether a call must learn more about its work than that there is some.
    pub(super) fn links_work(&self) -> bool {
        self.needs.flows || self.credits_ranges() || self.adds_graphs() || self.watches_window()
    }

    /// A window that is bounded by markers may miss the work that they launched, and the user must be told so.
    pub(super) fn watches_window(&self) -> bool {
        self.options.selection.has_marker_bound()
    }
}

fn covers(list: &[String], name: &str) -> bool {
    list.iter().any(|named| category::covers(named, name))
}

/// What the plan decided for one process.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProcessPlan {
    /// The process, with the rank and the clock that the plan gave it.
    pub process: Process,
    /// The clock by which its collectives and messages were matched, whatever `--align` shows.
    pub matching_clock: Clock,
    /// The ranges that `--range` picked, on the aligned axis. This is `None` without that option.
    pub ranges: Option<Vec<PickedRange>>,
    /// These are sorted by library and row id.
    pub memberships: Vec<Membership>,
    /// These are sorted by row id.
    pub message_ends: Vec<MessageEnd>,
    /// How many dependencies the clock fit left out, since a wild timestamp made them run backwards.
    pub wild_times: u64,
}

/// A kernel that sends to, or receives from, a kernel of another selected process.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct MessageEnd {
    pub row_id: u64,
    pub pair_id: u32,
    /// The other kernel's times, on the aligned axis.
    pub other_end: Interval,
}

/// A row's membership in a matched collective, or in a pair of a send and a receive.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Membership {
    /// This says whether the row is a kernel or a call.
    pub library: Library,
    pub row_id: u64,
    pub id: u32,
    pub is_pair: bool,
    /// A recorded collective may have no other member among the inputs.
    pub has_others: bool,
    /// How many of its members are in the selected processes.
    pub selected_members: u32,
    /// Whether all members were matched. `None` if that only depends on whether ranks are missing from the inputs.
    pub is_whole: Option<bool>,
    /// Whether all members of its communicator are known, and it has them all.
    pub has_communicator: bool,
    pub wait_ns: u64,
    pub last_rank: Option<u32>,
    /// The position of the root among the members in the selected processes, if it was recorded.
    pub root: Option<u32>,
}

impl Membership {
    pub fn order(&self) -> (Library, u64) {
        (self.library, self.row_id)
    }
}

impl ProcessPlan {
    pub fn bytes_of_collectives(&self) -> u64 {
        (size_of_val(&*self.memberships) + size_of_val(&*self.message_ends)) as u64
    }

    /// The root of a broadcast can be done before the last member has come, so a wait ends with the row's `times`.
    pub(super) fn membership(&self, library: Library, row_id: u64, times: Interval) -> Option<Membership> {
        let position = self.memberships.binary_search_by_key(&(library, row_id), Membership::order);
        let membership = self.memberships[position.ok()?];
        Some(Membership { wait_ns: membership.wait_ns.min(times.duration()), ..membership })
    }
}
