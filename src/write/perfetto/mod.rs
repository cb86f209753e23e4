//! Writes timelines as a Perfetto trace of TrackEvent packets.
//!
//! A trace is a plain concatenation of packets, and each process has a separate sequence. So lanes are encoded in
//! parallel into a spool on disk, whose pieces are then copied to the file in order.

mod annotations;
mod descriptors;
mod earlier_output;
mod events;
mod exchange_annotations;
mod format;
mod name_iids;
mod process;
mod process_ids;
mod proto;
mod recent_texts;
mod slice;
mod spool;
mod track_layout;
mod wire;
mod writer;

pub use format::Perfetto;
