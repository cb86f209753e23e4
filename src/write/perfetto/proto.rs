//! The stable, public fields of Perfetto's trace format that we write.

use prost::{Message, Oneof};

/// The key of `Trace.packet`, which precedes every packet in the file.
pub const PACKET_KEY: u8 = 1 << 3 | 2;

/// Sequence 1 is reserved for Perfetto's own service.
pub const FIRST_SEQUENCE: u32 = 2;
pub const ROOT_UUID: u64 = 0;

pub const INCREMENTAL_STATE_CLEARED: u32 = 1;
pub const NEEDS_INCREMENTAL_STATE: u32 = 2;

pub const SLICE_BEGIN: u32 = 1;
pub const SLICE_END: u32 = 2;
pub const INSTANT: u32 = 3;
pub const COUNTER: u32 = 4;

pub const EXPLICIT_ORDER: u32 = 3;
pub const EXPLICIT_PROCESS_ORDER: u32 = 1;
pub const UNIT_BYTES: u32 = 3;

/// A `TracePacket` with an event. It is a separate type so that encoding checks few fields.
#[derive(Message)]
pub struct EventPacket {
    #[prost(uint64, required, tag = "8")]
    pub timestamp: u64,
    #[prost(uint32, required, tag = "10")]
    pub trusted_packet_sequence_id: u32,
    #[prost(message, required, tag = "11")]
    pub track_event: TrackEvent,
    #[prost(message, optional, tag = "12")]
    pub interned_data: Option<InternedData>,
    #[prost(uint32, optional, tag = "13")]
    pub sequence_flags: Option<u32>,
}

impl EventPacket {
    pub fn new(sequence: u32, kind: u32) -> Self {
        let track_event = TrackEvent { kind, ..TrackEvent::default() };
        Self { trusted_packet_sequence_id: sequence, track_event, ..Self::default() }
    }
}

/// Any other `TracePacket`.
#[derive(Message)]
pub struct Packet {
    #[prost(uint64, optional, tag = "8")]
    pub timestamp: Option<u64>,
    #[prost(uint32, optional, tag = "10")]
    pub trusted_packet_sequence_id: Option<u32>,
    #[prost(message, optional, tag = "12")]
    pub interned_data: Option<InternedData>,
    #[prost(uint32, optional, tag = "13")]
    pub sequence_flags: Option<u32>,
    #[prost(bytes = "vec", optional, tag = "50")]
    pub compressed_packets: Option<Vec<u8>>,
    #[prost(message, optional, tag = "60")]
    pub track_descriptor: Option<TrackDescriptor>,
}

impl Packet {
    pub fn on_sequence(sequence: u32) -> Self {
        Self { trusted_packet_sequence_id: Some(sequence), ..Self::default() }
    }
}

#[derive(Message)]
pub struct TrackEvent {
    /// This is the repeated field `category_iids`, of which we write one.
    #[prost(uint64, optional, tag = "3")]
    pub category_iid: Option<u64>,
    #[prost(message, repeated, tag = "4")]
    pub debug_annotations: Vec<DebugAnnotation>,
    #[prost(uint32, required, tag = "9")]
    pub kind: u32,
    #[prost(uint64, optional, tag = "10")]
    pub name_iid: Option<u64>,
    #[prost(uint64, required, tag = "11")]
    pub track_uuid: u64,
    #[prost(int64, optional, tag = "30")]
    pub counter_value: Option<i64>,
    #[prost(double, optional, tag = "44")]
    pub double_counter_value: Option<f64>,
    #[prost(fixed64, repeated, packed = "false", tag = "47")]
    pub flow_ids: Vec<u64>,
    #[prost(fixed64, repeated, packed = "false", tag = "48")]
    pub terminating_flow_ids: Vec<u64>,
}

#[derive(Message)]
pub struct DebugAnnotation {
    #[prost(uint64, required, tag = "1")]
    pub name_iid: u64,
    #[prost(oneof = "AnnotationValue", tags = "3, 4, 5, 17")]
    pub value: Option<AnnotationValue>,
}

#[derive(Oneof)]
pub enum AnnotationValue {
    #[prost(uint64, tag = "3")]
    Unsigned(u64),
    #[prost(int64, tag = "4")]
    Signed(i64),
    #[prost(double, tag = "5")]
    Real(f64),
    #[prost(uint64, tag = "17")]
    StringIid(u64),
}

#[derive(Message)]
pub struct InternedData {
    #[prost(message, repeated, tag = "1")]
    pub event_categories: Vec<InternedString>,
    #[prost(message, repeated, tag = "2")]
    pub event_names: Vec<InternedString>,
    #[prost(message, repeated, tag = "3")]
    pub debug_annotation_names: Vec<InternedString>,
    #[prost(message, repeated, tag = "29")]
    pub debug_annotation_string_values: Vec<InternedString>,
}

/// The fields of [`InternedData`], which number their iids independently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IidTable {
    Categories,
    EventNames,
    AnnotationNames,
    AnnotationValues,
}

impl IidTable {
    pub const ALL: [Self; 4] =
        [Self::Categories, Self::EventNames, Self::AnnotationNames, Self::AnnotationValues];
}

impl InternedData {
    pub fn add(&mut self, table: IidTable, iid: u64, text: &str) {
        let entries = match table {
            IidTable::Categories => &mut self.event_categories,
            IidTable::EventNames => &mut self.event_names,
            IidTable::AnnotationNames => &mut self.debug_annotation_names,
            IidTable::AnnotationValues => &mut self.debug_annotation_string_values,
        };
        entries.push(InternedString { iid, text: text.into() });
    }
}

#[derive(Message)]
pub struct InternedString {
    #[prost(uint64, required, tag = "1")]
    pub iid: u64,
    #[prost(string, required, tag = "2")]
    pub text: String,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, required, tag = "1")]
    pub uuid: u64,
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
    #[prost(message, optional, tag = "3")]
    pub process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    pub thread: Option<ThreadDescriptor>,
    #[prost(uint64, optional, tag = "5")]
    pub parent_uuid: Option<u64>,
    #[prost(message, optional, tag = "8")]
    pub counter: Option<CounterDescriptor>,
    #[prost(uint32, optional, tag = "11")]
    pub child_ordering: Option<u32>,
    #[prost(int32, optional, tag = "12")]
    pub sibling_order_rank: Option<i32>,
    #[prost(uint32, optional, tag = "19")]
    pub process_ordering: Option<u32>,
}

#[derive(Message)]
pub struct ProcessDescriptor {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(string, repeated, tag = "2")]
    pub cmdline: Vec<String>,
    #[prost(int32, required, tag = "3")]
    pub legacy_sort_index: i32,
    #[prost(string, required, tag = "6")]
    pub process_name: String,
    #[prost(string, repeated, tag = "8")]
    pub process_labels: Vec<String>,
}

#[derive(Message)]
pub struct ThreadDescriptor {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(int32, required, tag = "2")]
    pub tid: i32,
    #[prost(string, required, tag = "5")]
    pub thread_name: String,
}

#[derive(Message)]
pub struct CounterDescriptor {
    #[prost(uint32, optional, tag = "3")]
    pub unit: Option<u32>,
    #[prost(string, optional, tag = "6")]
    pub unit_name: Option<String>,
}
