//! Decodes a Perfetto trace from its wire format, sharing no message types with the program.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use prost::encoding::{WireType, decode_key, decode_varint};

use super::{Lane, Span};

#[derive(Debug, Default, PartialEq)]
pub struct Trace {
    /// Name and pid, in the order written.
    pub processes: Vec<(String, u64)>,
    pub process_labels: Vec<String>,
    /// Pid and tid.
    pub threads: Vec<(u64, u64)>,
    pub thread_names: Vec<String>,
    /// The `sibling_order_rank` of each process, if the root asks for that order.
    pub process_places: Option<Vec<u64>>,
    pub tracks: indexmap::IndexMap<u64, Track>,
    /// For each flow id, the slices on which it begins and ends.
    flows: BTreeMap<u64, [Vec<String>; 2]>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Track {
    pub name: String,
    pub parent: u64,
    place: u64,
    orders_children: bool,
    is_process: bool,
    is_thread: bool,
    pub lane: Lane,
    pub instants: usize,
    values: String,
}

impl Trace {
    pub fn outline(&self) -> Vec<String> {
        self.tracks.values().filter_map(|track| track.lane.outline(&track.name)).collect()
    }

    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.tracks.values().flat_map(|track| &track.lane.spans)
    }

    /// The tracks of a trace of one process as the UI lists them, with a `>` for each group.
    pub fn listing(&self) -> Vec<String> {
        let threads = self.tracks.iter().filter(|(_, track)| track.is_thread);
        let process = self.tracks.iter().filter(|(_, track)| track.is_process);
        threads.chain(process).flat_map(|(uuid, _)| self.listing_under(*uuid, "")).collect()
    }

    fn listing_under(&self, uuid: u64, indent: &str) -> Vec<String> {
        let parent = &self.tracks[&uuid];
        let mut children: Vec<_> = self.tracks.iter().filter(|(_, track)| track.parent == uuid).collect();
        if parent.orders_children && !parent.is_process {
            children.sort_by_key(|(_, track)| track.place);
        } else {
            children.sort_by_key(|(_, track)| &track.name);
        }
        let mut lines = Vec::new();
        for (uuid, track) in children {
            lines.push(format!("{indent}{}", track.name));
            lines.extend(self.listing_under(*uuid, &format!("{indent}>")));
        }
        lines
    }

    /// Like `track: value@time value@time`.
    pub fn counters(&self) -> Vec<String> {
        self.tracks
            .values()
            .filter(|track| !track.values.is_empty())
            .map(|track| format!("{}:{}", track.name, track.values))
            .collect()
    }

    /// Like `call@time -> kernel@time`, sorted. A message arrives at the end of its call. No flow may chain or dangle.
    pub fn arrows(&self) -> Vec<String> {
        let arrow = |[from, to]: &[Vec<String>; 2]| {
            assert!(from.len() <= 1 && to.len() == 1, "{from:?} -> {to:?}");
            Some(format!("{} -> {}", from.first()?, to[0]))
        };
        let mut arrows: Vec<_> = self.flows.values().filter_map(arrow).collect();
        arrows.sort();
        arrows
    }
}

/// A message's fields: number, and the value as an integer or as bytes.
struct Message<'a>(Vec<(u32, u64, &'a [u8])>);

impl<'a> Message<'a> {
    fn parse(mut bytes: &'a [u8]) -> Self {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let (number, wire_type) = decode_key(&mut bytes).unwrap();
            let integer = match wire_type {
                WireType::SixtyFourBit => {
                    u64::from_le_bytes(bytes.split_off(..8).unwrap().try_into().unwrap())
                }
                _ => decode_varint(&mut bytes).unwrap(),
            };
            let len = if wire_type == WireType::LengthDelimited { integer as usize } else { 0 };
            fields.push((number, integer, bytes.split_off(..len).unwrap()));
        }
        Self(fields)
    }

    fn all(&self, number: u32) -> impl Iterator<Item = (u64, &'a [u8])> {
        self.0.iter().filter(move |field| field.0 == number).map(|field| (field.1, field.2))
    }

    fn messages(&self, number: u32) -> impl Iterator<Item = Message<'a>> {
        self.all(number).map(|(_, bytes)| Self::parse(bytes))
    }

    fn integer(&self, number: u32) -> Option<u64> {
        self.all(number).next().map(|(integer, _)| integer)
    }

    fn texts(&self, number: u32) -> impl Iterator<Item = String> {
        self.all(number).map(|(_, bytes)| str::from_utf8(bytes).unwrap().into())
    }
}

/// By sequence, field of `InternedData` and id.
type Interned = HashMap<(u64, u32, u64), String>;

pub fn read(bytes: &[u8]) -> Trace {
    let mut trace = Trace::default();
    read_packets(bytes, &mut trace, &mut Interned::new());
    assert!(trace.tracks.values().all(|track| track.lane.open.is_empty()));
    trace
}

fn read_packets(bytes: &[u8], trace: &mut Trace, interned: &mut Interned) {
    for packet in Message::parse(bytes).messages(1) {
        if let Some((_, deflated)) = packet.all(50).next() {
            let mut inflated = Vec::new();
            flate2::read::ZlibDecoder::new(deflated).read_to_end(&mut inflated).unwrap();
            assert!(deflated.len() < 512_000);
            read_packets(&inflated, trace, interned);
            continue;
        }
        let sequence = packet.integer(10).unwrap();
        if packet.integer(13).is_some_and(|flags| flags & 1 != 0) {
            interned.retain(|(of_sequence, ..), _| *of_sequence != sequence);
        }
        for (table, _, entry) in packet.messages(12).flat_map(|data| data.0) {
            let entry = Message::parse(entry);
            assert!(
                interned
                    .insert((sequence, table, entry.integer(1).unwrap()), entry.texts(2).collect())
                    .is_none()
            );
        }
        packet.messages(60).for_each(|descriptor| describe(&descriptor, trace));
        for event in packet.messages(11) {
            let text = |table, id: Option<u64>| interned[&(sequence, table, id.unwrap())].clone();
            record(&event, packet.integer(8).unwrap(), text, trace);
        }
    }
}

fn describe(descriptor: &Message<'_>, trace: &mut Trace) {
    if descriptor.integer(1) == Some(0) {
        assert_eq!(descriptor.integer(19), Some(1));
        trace.process_places.get_or_insert_default();
        return;
    }
    for thread in descriptor.messages(4) {
        trace.thread_names.extend(thread.texts(5));
    }
    for process in descriptor.messages(3) {
        trace.process_places.iter_mut().for_each(|places| places.extend(descriptor.integer(12)));
        trace.processes.push((process.texts(6).collect(), process.integer(1).unwrap()));
        trace.process_labels.extend(process.texts(8));
    }
    trace.threads.extend(
        descriptor.messages(4).map(|thread| (thread.integer(1).unwrap(), thread.integer(2).unwrap())),
    );
    let track = Track {
        name: descriptor.texts(2).collect(),
        parent: descriptor.integer(5).unwrap_or(0),
        place: descriptor.integer(12).unwrap_or(0),
        orders_children: descriptor.integer(11) == Some(3),
        is_process: descriptor.integer(3).is_some(),
        is_thread: descriptor.integer(4).is_some(),
        ..Track::default()
    };
    assert!(track.parent == 0 || trace.tracks.contains_key(&track.parent));
    assert!(trace.tracks.insert(descriptor.integer(1).unwrap(), track).is_none());
}

fn record(event: &Message<'_>, time: u64, text: impl Fn(u32, Option<u64>) -> String, trace: &mut Trace) {
    let track = &mut trace.tracks[&event.integer(11).unwrap()];
    let mut add_flows = |name: &str| {
        for (side, field) in [47, 48].into_iter().enumerate() {
            event
                .all(field)
                .for_each(|(id, _)| trace.flows.entry(id).or_default()[side].push(format!("{name}@{time}")));
        }
    };
    match event.integer(9).unwrap() {
        2 => add_flows(&track.lane.end(time).name),
        4 => {
            let value = event
                .integer(30)
                .map_or_else(|| f64::from_bits(event.integer(44).unwrap()), |value| value as f64);
            track.values += &format!(" {value}@{time}");
        }
        kind => {
            let annotation = |annotation: Message<'_>| {
                let value = match annotation.0[1] {
                    (3, number, _) => number.to_string(),
                    (4, number, _) => format!("{:+}", number as i64),
                    (5, bits, _) => format!("{:?}", f64::from_bits(bits)),
                    (17, id, _) => format!("{:?}", text(29, Some(id))),
                    other => panic!("an annotation of {other:?}"),
                };
                (text(3, annotation.integer(1)), value)
            };
            let category = ("category".into(), format!("{:?}", text(1, event.integer(3))));
            let name = text(2, event.integer(10));
            add_flows(&name);
            let annotations: BTreeMap<_, _> = event.messages(4).map(annotation).chain([category]).collect();
            assert_eq!(
                annotations.len(),
                event.all(4).count() + 1,
                "a name is used twice in {annotations:?}"
            );
            track.lane.begin(name, time, annotations);
            if kind == 3 {
                track.lane.end(time);
                track.instants += 1;
            }
        }
    }
}
