//! What to convert and how, as plain data. `docs/command.md` describes each option as a flag.

mod id_set;
mod selection;
mod settings;
mod summary;

pub use id_set::IdSet;
pub use selection::{Bound, Edges, Selection, parse_duration};
pub use settings::{
    Additions, AgentIndex, Alignment, Annotations, GroupBy, KernelNames, Options, RangeNames, TrackNames,
};
pub use summary::{Summary, SummaryFormat, SummaryTable};
