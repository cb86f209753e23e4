//! Reads rocPD databases into model values. Only this module knows SQLite and the schema.
//!
//! [`survey`] says which processes a file holds. A [`Reader`] then scans one of them, table by table, in
//! parts that can run in parallel. Files are never written, locked, or given neighbours.

mod decode;
mod events;
mod extdata;
mod layout;
mod lookups;
mod reader;
mod rows;
mod samples;
mod scan;
mod schema;
mod sqlite;
mod survey;
mod table;

pub use layout::Layout;
pub use lookups::Lookups;
pub use reader::{Phase, Reader};
pub use rusqlite::version as sqlite_version;
pub use scan::Part;
pub use sqlite::Database;
pub use survey::{Recording, survey};
