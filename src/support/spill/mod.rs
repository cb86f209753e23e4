//! Sorts and joins records in bounded memory.
//!
//! Records are packed into blocks. A block stays in memory while the conversion's [`Budget`] lasts and goes to an
//! unnamed file after that. Nothing above this module knows which, so there is one code path for any size.

mod codec;
mod header;
mod index;
mod kept;
mod merge;
mod parcel;
mod records;
mod sorter;
mod store;
mod stretches;
mod texts;

pub use codec::{decode, encode};
pub use index::{Index, IndexBuilder, IndexFeed, Lookup};
pub use kept::KeptRecords;
pub use merge::Sorted;
pub use parcel::Parcel;
pub use records::{Key, RecordCursor, RecordWriter, SMALL_BLOCK, STREAM_BLOCK, SortedRecords};
pub use sorter::{Feed, FeedOrder, Sorter};
pub use store::{Budget, Store};
pub use texts::Texts;
