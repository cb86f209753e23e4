//! Every decision about one process: names, categories, tracks, lanes and filters.
//!
//! [`build`] reads a process from its source. Out comes a [`Timeline`] whose lanes are named, sorted and
//! well nested, so that a sink only has to encode it.

mod activity;
pub mod attribution;
mod build;
mod build_context;
mod busy_curve;
mod coalesce;
mod deferred_work;
mod dependency;
mod exchange_links;
mod gpu_ranges;
mod gpu_rows;
mod gpu_spans;
mod graph_replays;
mod host_rows;
mod host_spans;
mod label;
mod labeler;
mod lane;
mod lane_finder;
mod lane_split;
mod memory_in_use;
mod process_timeline;
mod row_filter;
mod selected_row;
mod settings;
mod size_estimate;
mod span;
mod sweep_input;
mod time_selection;
mod track;
mod track_name;
mod track_records;
mod work_row;
mod work_writer;

pub use activity::{ActivityCursor, ActivityLog, Call, FailedPolls, LaunchedTimes, Traffic, Wait, Work};
pub use build::build;
pub use coalesce::Coalesced;
pub use dependency::{
    Awaited, Begin, Completion, DependencyEvent, DependencyKey, DependencyKind, ShiftedEvent,
};
pub use exchange_links::{CollectiveLink, ExchangeLinks, Link, TraceLink};
pub use label::{Label, LabelId};
pub use lane::{Lane, LaneEvent, Point};
pub use process_timeline::Timeline;
pub use settings::{Membership, MessageEnd, Needs, ProcessPlan, TimelineSettings};
pub use size_estimate::{SizeEstimate, THRESHOLDS};
pub use span::{Detail, RowOrigin, Span, Transfer};
pub use track::{Content, Track, TrackKey};
pub use track_name::{short_agent_name, short_process_name, track_name};
