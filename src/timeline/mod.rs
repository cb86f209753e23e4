//! Every decision about one process: names, categories, tracks, lanes and filters.
//!
//! [`build`] reads a process from its source. Out comes a [`Timeline`] whose lanes are named, sorted and
//! well nested, so that a sink only has to encode it.

mod activity;
mod build;
mod busy;
mod coalesce;
mod finished;
mod gate;
mod gpu_filer;
mod graphs;
mod host_filer;
mod label;
mod labeler;
mod lane;
mod memory;
mod packer;
mod packing;
mod projection;
mod recipe;
mod selector;
mod span;
mod track;
mod track_name;
mod tracks;
mod waiting;
mod weights;
mod work_row;
mod work_writer;

pub use activity::GpuActivity;
pub use build::build;
pub use coalesce::Coalesced;
pub use finished::Timeline;
pub use label::{Label, LabelId};
pub use lane::{Lane, Point, Step};
pub use recipe::{Instructions, Membership, Needs, Recipe};
pub use span::{Detail, Provenance, Span, Transfer};
pub use track::{Content, Track, TrackKey};
pub use track_name::{short_agent_name, short_process_name, track_name};
pub use weights::{THRESHOLDS, Weights};
