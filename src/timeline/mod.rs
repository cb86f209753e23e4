//! The model of one process, and every decision about it: names, categories, tracks, lanes and filters.
//!
//! [`Rows`] go into a [`Builder`], from many threads and in any order within a phase. Out comes a
//! [`Timeline`] whose lanes are named, sorted and well nested, so that a writer only has to encode it.

mod agent;
mod anomaly;
mod attribute;
mod builder;
pub mod category;
mod filer;
mod gpu_ranges;
mod kernel_name;
mod label;
mod lane;
mod memory;
mod names;
mod packer;
mod process;
mod recipe;
mod row;
mod series;
mod tally;
mod track;

pub use agent::{Agent, AgentInfo, AgentKind};
pub use anomaly::{Anomalies, Anomaly};
pub use attribute::{CATEGORY, Detail, Transfer, Value};
pub use builder::Builder;
pub use label::{Label, LabelId, Paradigm, Role};
pub use lane::{Lane, Step};
pub use names::{LONGEST_NAME, NameCache, NameId, NameTable, Names};
pub use process::{Host, Process};
pub use recipe::{Recipe, Window};
pub use row::*;
pub use series::{Accrual, Origin, Series, SeriesId};
pub use tally::{Extent, RowCounts, RowKind, Tally};
pub use track::{Content, Track, TrackKey, Unpacked};

use crate::options::GroupBy;

pub struct Timeline {
    pub names: NameTable,
    pub labels: Vec<Label>,
    pub series: Vec<Series>,
    pub agents: Vec<AgentInfo>,
    /// Host threads first, then the tracks of each agent.
    pub tracks: Vec<Track>,
    pub tally: Tally,
}

impl Timeline {
    pub fn label(&self, id: LabelId) -> &Label {
        &self.labels[id.0 as usize]
    }

    pub fn series(&self, id: SeriesId) -> &Series {
        &self.series[id.0 as usize]
    }

    /// A timeline for two formats holds GPU work once per grouping; this gives each row once.
    pub fn tracks_by(&self, grouping: GroupBy) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(move |track| track.key.grouping.is_none_or(|own| own == grouping))
    }
}
