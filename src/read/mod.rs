//! Finds the input files, and reads their processes and rows. Each format has a folder, and a line in `sources.rs`.

mod capture;
mod databases;
pub mod inputs;
mod joining;
mod mpi_log;
mod open_file;
mod open_process;
mod pytorch;
mod repeated_calls;
mod rocpd;
mod row_visitor;
mod rpd;
mod salvage;
mod source;
mod sources;
mod sqlite;

pub use joining::{FoundProcess, Note, find_owners, join_cycles, join_supplements, lone_placer};
pub use open_file::{Opened, Opener, Refused, TaskFile};
pub use open_process::{Contribution, OpenProcess};
pub use row_visitor::RowVisitor;
pub use rusqlite::version as sqlite_version;
pub use source::{GpuReceiver, HostReader, HostReceiver, OpenContext, ReadContext, RowChoice, RowRequest};
pub use source::{SourceRole, Supplement, TaskHint};
pub use sources::{SOURCES, file_kinds, task_hint};
pub use sqlite::{release_freed_memory, use_fast_allocator as use_fast_allocator_in_sqlite};
