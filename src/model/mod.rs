//! The types that sources, the timeline and sinks share, and what a name alone says about a call or a kernel.
//! Nothing here opens an input or writes an output.

mod agent;
mod anomaly;
pub mod category;
mod clock;
mod communication;
mod exchange;
mod interval;
mod mpi_functions;
mod name_id;
mod names;
pub mod naming;
mod process;
mod role;
mod row;
mod row_stats;
mod series;
mod value;

pub use agent::{Agent, AgentId, AgentIndex, AgentInfo, AgentKind};
pub use anomaly::{Anomalies, Anomaly};
pub use clock::{Bend, Clock};
pub use communication::{Library, OperationKind, is_mpi_range, mpi_function, plain_mpi_function};
pub use exchange::{CollectiveKind, Communicator, ExchangeEvent, ExchangeKey, ExchangePart, Stage};
pub use interval::{Extent, Interval, Periods};
pub use name_id::{NameId, attribute};
pub use names::{LONGEST_NAME, NameTable, Names};
pub use process::{FAR_APART_NS, Host, LOGGED_RANK, LOGGED_SIZE, Process, ProcessId};
pub use role::{Activity, Paradigm, RegionGroup, Role, launches_graph};
pub use row::*;
pub use row_stats::{RowCounts, RowKind, RowStats};
pub use series::{Series, SeriesId, SeriesOrigin, ValueMode};
pub use value::Value;
