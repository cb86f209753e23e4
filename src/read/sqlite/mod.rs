//! What the sources share for reading SQLite files. The files are never written or locked, and nothing is put beside them.

mod allocator;
mod connection_pool;
mod database;
mod files;
pub mod page;
mod read_ahead;
mod relation;
mod row_callback;
mod scan;
mod schema;
mod strings;
mod table;
mod text;
mod vfs;
mod wal;

pub use allocator::{release_freed_memory, use_fast_allocator};
pub use database::{Database, quoted};
pub use relation::{Mismatch, Query, Relation, TableOrView};
pub use scan::{BATCH_ROWS, RowidRange, Scans};
pub use schema::{RelationKind, Schema};
pub use strings::{StringCache, StringTable, placeholder};
pub(super) use table::table;
pub use table::{Declaration, Fields, Table, optional, required, view_only};
pub use text::clean;
