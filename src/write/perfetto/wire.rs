//! Turns packets into the bytes of a trace.
//!
//! prost works out the length of a nested message anew at each level, which took a fifth of a conversion's time. So
//! events are written here in one pass, with each length filled in afterwards. A test compares the bytes with prost's.

use prost::Message;

use super::proto::{AnnotationValue, DebugAnnotation, EventPacket, PACKET_KEY, TrackEvent};

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
/// A key and the longest number take this many bytes.
const MOST_FIELD_BYTES: usize = 12;
/// The fields of a packet and its event that do not repeat, counting the packet itself as one.
const SINGLE_FIELDS: usize = 11;
const FIELDS_PER_ANNOTATION: usize = 3;

pub fn append(packet: &impl Message, bytes: &mut Vec<u8>) {
    bytes.push(PACKET_KEY);
    packet.encode_length_delimited(bytes).expect("a vector has room for any message");
}

/// Gives the same bytes as [`append`].
#[inline]
pub fn append_event(packet: &EventPacket, bytes: &mut Vec<u8>) {
    if packet.interned_data.is_some() {
        return append(packet, bytes);
    }
    let event = &packet.track_event;
    let flows = event.flow_ids.len() + event.terminating_flow_ids.len();
    let most_fields = SINGLE_FIELDS + flows + FIELDS_PER_ANNOTATION * event.debug_annotations.len();
    let start = bytes.len();
    bytes.resize(start + most_fields * MOST_FIELD_BYTES, 0);

    let mut cursor = Cursor { bytes, position: start };
    let opened_packet = cursor.open(1);
    cursor.number(8, packet.timestamp);
    cursor.number(10, packet.trusted_packet_sequence_id.into());
    let opened_event = cursor.open(11);
    write_event(event, &mut cursor);
    cursor.close(opened_event);
    if let Some(flags) = packet.sequence_flags {
        cursor.number(13, flags.into());
    }
    cursor.close(opened_packet);
    let end = cursor.position;
    bytes.truncate(end);
}

#[inline(always)]
fn write_event(event: &TrackEvent, cursor: &mut Cursor<'_>) {
    if let Some(iid) = event.category_iid {
        cursor.number(3, iid);
    }
    for DebugAnnotation { name_iid, value } in &event.debug_annotations {
        let opened = cursor.open(4);
        cursor.number(1, *name_iid);
        match *value {
            Some(AnnotationValue::Unsigned(number)) => cursor.number(3, number),
            Some(AnnotationValue::Signed(number)) => cursor.number(4, number as u64),
            Some(AnnotationValue::Real(number)) => cursor.fixed(5, number.to_bits()),
            Some(AnnotationValue::StringIid(iid)) => cursor.number(17, iid),
            None => {}
        }
        cursor.close(opened);
    }
    cursor.number(9, event.kind.into());
    if let Some(iid) = event.name_iid {
        cursor.number(10, iid);
    }
    cursor.number(11, event.track_uuid);
    if let Some(value) = event.counter_value {
        cursor.number(30, value as u64);
    }
    if let Some(value) = event.double_counter_value {
        cursor.fixed(44, value.to_bits());
    }
    for id in &event.flow_ids {
        cursor.fixed(47, *id);
    }
    for id in &event.terminating_flow_ids {
        cursor.fixed(48, *id);
    }
}

struct Cursor<'a> {
    bytes: &'a mut [u8],
    position: usize,
}

/// Where the contents of a nested message begin, after one byte for their length.
struct Opened(usize);

impl Cursor<'_> {
    #[inline(always)]
    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes[self.position] = number as u8 | 0x80;
            self.position += 1;
            number >>= 7;
        }
        self.bytes[self.position] = number as u8;
        self.position += 1;
    }

    #[inline(always)]
    fn number(&mut self, tag: u64, number: u64) {
        self.varint(tag << 3 | VARINT);
        self.varint(number);
    }

    #[inline(always)]
    fn fixed(&mut self, tag: u64, bits: u64) {
        self.varint(tag << 3 | FIXED_64);
        self.bytes[self.position..][..8].copy_from_slice(&bits.to_le_bytes());
        self.position += 8;
    }

    #[inline(always)]
    fn open(&mut self, tag: u64) -> Opened {
        self.varint(tag << 3 | LENGTH_DELIMITED);
        self.position += 1;
        Opened(self.position)
    }

    #[inline(always)]
    fn close(&mut self, Opened(start): Opened) {
        let length = self.position - start;
        if length < 0x80 {
            self.bytes[start - 1] = length as u8;
            return;
        }
        self.bytes.copy_within(start..self.position, start - 1 + prost::length_delimiter_len(length));
        self.position = start - 1;
        self.varint(length as u64);
        self.position += length;
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// In one packet of four every field is there and as long as it can be.
    fn random_packet(random: &mut Rng) -> EventPacket {
        let is_longest = random.u8(..4) == 0;
        let annotations = random.choice([0, 1, 3, 12, 2_000]).unwrap();
        let flows = random.choice([0, 1, 11, 12, 2_000]).unwrap();
        let mut field = || match is_longest {
            true => Some(random.u64(1 << 63..)),
            false => random.bool().then(|| random.u64(..) >> random.u32(..64)),
        };
        let annotation = |count: usize| DebugAnnotation {
            name_iid: field().unwrap_or(0),
            value: field().map(|number| match count % 4 {
                0 => AnnotationValue::StringIid(number),
                1 => AnnotationValue::Signed(number as i64),
                2 => AnnotationValue::Real(number as f64),
                _ => AnnotationValue::Unsigned(number),
            }),
        };
        let track_event = TrackEvent {
            debug_annotations: (0..annotations).map(annotation).collect(),
            category_iid: field(),
            kind: field().unwrap_or(0) as u32,
            name_iid: field(),
            track_uuid: field().unwrap_or(0),
            counter_value: field().map(|number| number as i64),
            double_counter_value: field().map(|number| number as f64),
            flow_ids: (0..flows).filter_map(|_| field()).collect(),
            terminating_flow_ids: (0..flows).filter_map(|_| field()).collect(),
        };
        EventPacket {
            timestamp: field().unwrap_or(0),
            trusted_packet_sequence_id: field().unwrap_or(0) as u32,
            track_event,
            interned_data: None,
            sequence_flags: field().map(|number| number as u32),
        }
    }

    #[test]
    fn events_get_the_bytes_that_prost_gives_them() {
        let mut random = Rng::with_seed(1);
        let mut ours = Vec::new();
        let mut prosts = Vec::new();
        for _ in 0..500 {
            let packet = random_packet(&mut random);
            append_event(&packet, &mut ours);
            append(&packet, &mut prosts);
            assert!(ours == prosts, "{packet:?}");
        }
    }
}
