//! Recognises the formats that users mistake for a capture, so that a refusal can say what the file is.

use prost::Message;

use crate::api::Summary;

pub const HOW_TO_RECORD: &str =
    "Record a database with `rocprofv3 --output-format rocpd`, which needs ROCm 7.0 or later.";
const WHERE_A_SUMMARY_GOES: &str = "Name the captures that it was made from. A saved summary can only follow --compare, \
     and only as JSON: save it with `--summary -o base.json`.";
const RESAVE_AS_UTF_8: &str = "Convert it with `iconv -f UTF-16 -t UTF-8`.";

/// Each CSV file of rocprofv3 has one of these columns: that of traces, counters, statistics or agents.
const ROCPROFV3_COLUMNS: [&str; 4] =
    ["Correlation_Id", "Counter_Value", "TotalDurationNs", "Logical_Node_Id"];
/// A Perfetto trace and an xplane are both a list of protobuf messages, each after this tag and its length.
pub const MESSAGE_TAG: u8 = 0x0a;
/// The tag of `compressed_packets` in a Perfetto packet.
const COMPRESSED_PACKETS_TAG: &[u8] = b"\x92\x03";
/// How the planes of an xplane are named.
const PLANE_NAMES: [&[u8]; 3] = [b"/host:", b"/device:", b"Task Environment"];
/// Only two lengths and an id come before the name of the first plane.
const PLANE_NAME_WITHIN_BYTES: usize = 48;

/// A format that is not read.
#[derive(Clone, Copy, PartialEq)]
pub struct OtherFormat {
    /// The words that follow "it is" in a message.
    pub name: &'static str,
    pub advice: &'static str,
}

impl OtherFormat {
    /// `text` is `head` without a byte order mark and leading white space.
    pub fn of(head: &[u8], text: &[u8]) -> Option<Self> {
        let line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let columns = String::from_utf8_lossy(line).replace('"', "");
        let first_key = text.strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
        let is_rocprofv3_trace = ["Kind,", "Domain,", "Guid,"].iter().any(|first| columns.starts_with(first))
            && columns.contains("_Timestamp");
        let has_rocprofv3_column =
            columns.trim_end().split(',').any(|name| ROCPROFV3_COLUMNS.contains(&name));

        let (name, advice) = if head.starts_with(b"\xff\xfe{\0") || head.starts_with(b"\xfe\xff\0{") {
            ("JSON in UTF-16 instead of UTF-8", RESAVE_AS_UTF_8)
        } else if first_key.starts_with(b"\"rocprofiler-sdk-tool\"") {
            ("the JSON output of rocprofv3", HOW_TO_RECORD)
        } else if Summary::begins(text) {
            ("a summary that was saved as JSON", WHERE_A_SUMMARY_GOES)
        } else if text.starts_with(Summary::TEXT_BEGINNING.as_bytes()) {
            ("a summary that was saved as text", WHERE_A_SUMMARY_GOES)
        } else if Summary::begins_as_csv(columns.as_bytes()) {
            ("a summary that was saved as CSV", WHERE_A_SUMMARY_GOES)
        } else if text.starts_with(b"<") && contains(text, Summary::PAGE_SIGNATURE.as_bytes()) {
            ("a summary that was saved as a page", WHERE_A_SUMMARY_GOES)
        } else if is_rocprofv3_trace || has_rocprofv3_column {
            ("the CSV output of rocprofv3", HOW_TO_RECORD)
        } else if is_xplane(head) {
            ("an xplane profile of JAX or TensorFlow", HOW_TO_RECORD)
        } else if is_perfetto(head) {
            ("a Perfetto trace", HOW_TO_RECORD)
        } else if head.get(2..).is_some_and(|rest| rest.starts_with(b"OTF2\0")) {
            ("an OTF2 trace", HOW_TO_RECORD)
        } else {
            return None;
        };
        Some(Self { name, advice })
    }
}

fn contains(bytes: &[u8], pattern: &[u8]) -> bool {
    memchr::memmem::find(bytes, pattern).is_some()
}

fn is_xplane(head: &[u8]) -> bool {
    let start = &head[..head.len().min(PLANE_NAME_WITHIN_BYTES)];
    start.starts_with(&[MESSAGE_TAG]) && PLANE_NAMES.iter().any(|name| contains(start, name))
}

/// Other files are lists of messages too, like a tokenizer's model, but their messages name no sequence.
fn is_perfetto(mut head: &[u8]) -> bool {
    #[derive(Message)]
    struct Packet {
        #[prost(uint32, optional, tag = "10")]
        trusted_packet_sequence_id: Option<u32>,
    }
    while let Some(mut rest) = head.strip_prefix(&[MESSAGE_TAG]) {
        let Ok(length) = prost::decode_length_delimiter(&mut rest) else { break };
        // A compressed packet is usually longer than the head.
        if rest.starts_with(COMPRESSED_PACKETS_TAG) {
            return true;
        }
        let Some((packet, later)) = rest.split_at_checked(length) else { break };
        match Packet::decode(packet) {
            Ok(Packet { trusted_packet_sequence_id: None }) => head = later,
            outcome => return outcome.is_ok(),
        }
    }
    false
}
