//! What to convert and how, as plain data. `docs/command.md` describes each option as a flag.

mod id_set;
mod observer;
mod options;
mod report;
mod selection;
mod summary;

pub use id_set::IdSet;
pub(crate) use observer::Remarks;
pub use observer::{Level, Observer};
pub use options::{
    Additions, AgentIndex, Alignment, Annotations, GroupBy, KernelNames, Options, RangeNames, TrackNames,
};
pub use report::*;
pub use selection::{Bound, Edges, Selection, parse_duration};
pub use summary::{Summary, SummaryFormat, SummaryTable};
