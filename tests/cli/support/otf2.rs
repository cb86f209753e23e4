//! Reads an archive through libotf2, and checks the rules that its readers rely on but it does not enforce.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, clippy::undocumented_unsafe_blocks)]

use std::collections::{BTreeMap, BTreeSet};

use otf2_sys::*;

use super::{Lane, Span};

pub mod messages;
mod reader;
mod rules;

pub use reader::read;

const UNDEFINED: u32 = u32::MAX;

#[derive(Debug, Default, PartialEq)]
pub struct Trace {
    pub clock: (u64, u64),
    pub nodes: Vec<Node>,
    pub groups: Vec<Node>,
    /// Those that have events.
    pub locations: Vec<Location>,
    /// The others, of which only a process without any other thread may have one.
    pub empty_threads: Vec<Location>,
    pub regions: Vec<Region>,
    /// Name, type and members.
    pub member_groups: Vec<(String, u32, Vec<u64>)>,
    /// Each with whether it promises that no event refers to its communicators.
    pub paradigms: BTreeMap<u32, bool>,
    pub communicators: Vec<Communicator>,
    /// For each group its type, its node and its creator.
    group_kinds: Vec<(u32, usize, u32)>,
    /// By node.
    domains: BTreeMap<usize, u32>,
    /// For each of `member_groups`.
    group_paradigms: Vec<u32>,
    group_flags: Vec<u32>,
    /// For each RMA window.
    rma_communicators: Vec<usize>,
    /// For each metric its value type and its recorder kind.
    metric_kinds: Vec<(u8, u32)>,
    /// Metric and location: as defined, and as the events have them.
    declared_recorders: BTreeSet<(u32, u64)>,
    recorders: BTreeSet<(u32, u64)>,
    attribute_types: Vec<u8>,
    member_types: Vec<u8>,
    strings: Vec<String>,
    attributes: Vec<String>,
    metric_members: Vec<String>,
    metrics: Vec<String>,
}

/// A node of the system tree, or a location group.
#[derive(Debug, PartialEq)]
pub struct Node {
    pub name: String,
    /// Like `machine > node1 (node)`; for a group, its node and its creator.
    pub place: String,
    pub properties: BTreeMap<String, String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Location {
    pub id: u64,
    pub name: String,
    pub kind: u32,
    pub group: String,
    pub lane: Lane,
    /// By metric, like `name [unit] of group`: times and values.
    pub metrics: BTreeMap<String, Vec<(u64, f64)>>,
    pub rma: Vec<String>,
    pub collectives: Vec<Collective>,
    /// All of MPI's records but those of blocking collectives.
    pub mpi: Vec<messages::Record>,
    declared_events: u64,
    group_id: usize,
    collective_start: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct Communicator {
    pub name: String,
    pub paradigm: u32,
    /// The ids of its locations.
    pub members: Vec<u64>,
    /// Whether events name ranks by their positions in `MPI_LOCATIONS`.
    pub has_global_ranks: bool,
}

/// One location's part in a collective.
#[derive(Debug, PartialEq)]
pub struct Collective {
    /// The position, in the location's lane, of the span around it.
    pub span: usize,
    pub operation: u32,
    pub communicator: usize,
    /// A position among the communicator's members, unless that has global ranks.
    pub root: Option<u32>,
    /// The bytes sent and received.
    pub bytes: [u64; 2],
}

#[derive(Debug, PartialEq)]
pub struct Region {
    pub name: String,
    pub canonical_name: String,
    pub description: String,
    pub role: u32,
    pub paradigm: u32,
}

impl Trace {
    pub fn outline(&self) -> Vec<String> {
        self.locations.iter().filter_map(|location| location.lane.outline(&location.name)).collect()
    }

    pub fn spans(&self) -> impl Iterator<Item = &Span> + Clone {
        self.locations.iter().flat_map(|location| &location.lane.spans)
    }

    /// Like `name 1..2`, in the order of the locations.
    pub fn times(&self) -> Vec<String> {
        self.spans().map(|span| span.outline().trim_start_matches('>').into()).collect()
    }

    pub fn names(&self) -> Vec<&str> {
        self.spans().map(|span| &*span.name).collect()
    }

    pub fn span(&self, name: &str) -> &Span {
        self.spans().find(|span| span.name == name).unwrap()
    }

    pub fn region(&self, name: &str) -> &Region {
        self.regions.iter().find(|region| region.name == name).unwrap()
    }

    /// The names of the regions in the groups of this name, sorted.
    pub fn region_group(&self, name: &str) -> Vec<&str> {
        let groups =
            self.member_groups.iter().filter(|group| group.0 == name && group.1 == OTF2_GROUP_TYPE_REGIONS);
        let mut names: Vec<_> =
            groups.flat_map(|group| &group.2).map(|id| &*self.regions[*id as usize].name).collect();
        names.sort_unstable();
        names
    }

    pub fn processes(&self) -> Vec<&str> {
        self.groups
            .iter()
            .filter(|group| group.properties.contains_key("pid"))
            .map(|group| &*group.name)
            .collect()
    }

    /// Like `metric: value@time value@time`.
    pub fn metrics(&self) -> Vec<String> {
        let points = |points: &[(u64, f64)]| {
            points.iter().map(|(time, value)| format!(" {value}@{time}")).collect::<String>()
        };
        self.locations
            .iter()
            .flat_map(|location| &location.metrics)
            .map(|(metric, values)| format!("{metric}:{}", points(values)))
            .collect()
    }

    /// Whose metrics a location has. Its group names the device, or else its own name does.
    fn scope(&self, location: u64) -> String {
        let Location { name, group, group_id, .. } = &self.locations[location as usize];
        match name.split_once(" on ") {
            Some((_, device)) if self.group_kinds[*group_id].0 == OTF2_LOCATION_GROUP_TYPE_PROCESS => {
                format!("{device} of {group}")
            }
            _ => group.clone(),
        }
    }

    /// A location may only use a communicator that it is a member of, or in MPI its process. Returns the number of members.
    fn use_communicator(&self, communicator: usize, location: u64) -> usize {
        let Communicator { members, paradigm, .. } = &self.communicators[communicator];
        let process = |location: &u64| self.process_of(&self.locations[*location as usize]);
        let has_process = members.iter().any(|member| process(member) == process(&location));
        assert!(members.contains(&location) || (*paradigm == OTF2_PARADIGM_MPI && has_process));
        members.len()
    }

    fn add_collective(
        &mut self,
        location: u64,
        time: u64,
        operation: u8,
        communicator: u32,
        root: u32,
        bytes: [u64; 2],
    ) {
        let communicator = communicator as usize;
        self.use_communicator(communicator, location);
        assert!(
            !self.paradigms[&self.communicators[communicator].paradigm],
            "a paradigm of RMA alone has a collective"
        );
        let location = self.at(location, time);
        let span = *location.lane.open.last().expect("a collective outside any region");
        let root = Some(root).filter(|root| *root != OTF2_COLLECTIVE_ROOT_NONE);
        location.collectives.push(Collective { span, operation: operation.into(), communicator, root, bytes })
    }

    fn use_rma_win(&self, rma_win: u32, location: u64, remote: u32) {
        assert!(
            (remote as usize) < self.use_communicator(self.rma_communicators[rma_win as usize], location)
        );
    }

    fn text(&self, id: u32) -> String {
        self.strings[id as usize].clone()
    }

    unsafe fn value(&self, kind: u8, value: OTF2_AttributeValue) -> String {
        match kind.into() {
            OTF2_TYPE_UINT64 => value.uint64.to_string(),
            OTF2_TYPE_INT64 => format!("{:+}", value.int64),
            OTF2_TYPE_DOUBLE => format!("{:?}", value.float64),
            OTF2_TYPE_STRING => format!("{:?}", self.text(value.stringRef)),
            other => panic!("a value of type {other}"),
        }
    }

    /// The location of an event, whose time must lie within the clock properties.
    fn at(&mut self, location: u64, time: u64) -> &mut Location {
        assert!((self.clock.0..=self.clock.1).contains(&time));
        &mut self.locations[location as usize]
    }
}
