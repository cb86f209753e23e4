//! Makes the global definitions from the summaries of all processes.
//!
//! Ids are dense and parents come first, because some readers look records up by position.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use otf2_sys as sys;
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, Region, Registry};
use super::events::{Metric, ProcessSummary};
use super::handles::{Archive, LARGEST_CHUNK, SMALLEST_CHUNK};
use super::record::{Record, Scalar, ScalarType, UNDEFINED};
use crate::options::AgentIndex;
use crate::timeline::{Accrual, AgentInfo, Extent, Host, Origin, Paradigm, Process, Role};

/// Covers the headers of a chunk and of the records in it.
const CHUNK_SLACK: usize = 1024;
/// The library's upper estimate for an id that fits 32 bits.
const BYTES_PER_ID: usize = 5;
/// The library wants this much chunk for each location.
const BYTES_PER_LOCATION: usize = 10;
const ROOT: u32 = 0;

fn chunk_for(bytes: usize) -> u64 {
    ((bytes + CHUNK_SLACK) as u64).next_power_of_two().max(SMALLEST_CHUNK)
}

pub(super) fn chunk_for_ids(count: usize) -> u64 {
    chunk_for(count * BYTES_PER_ID)
}

/// A process's share of the global ids.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GlobalIds {
    pub(super) first_location: u64,
    /// Those of its locations, one after the other.
    pub(super) metrics: Vec<u32>,
    pub(super) window: u32,
}

#[derive(Default)]
pub struct Definitions {
    strings: Registry<Arc<str>>,
    records: Vec<Record>,
    /// For each process.
    pub global_ids: Vec<GlobalIds>,
    /// The smallest definition chunk that holds every record.
    pub chunk: u64,
    pub locations: u64,
    nodes: u32,
    location_groups: u32,
    groups: u32,
}

/// The nodes of the system tree, by what they stand for.
#[derive(Default)]
struct Tree<'a> {
    hosts: HashMap<&'a Host, u32>,
    devices: HashMap<(u32, &'a AgentInfo), u32>,
}

impl Definitions {
    /// `processes` are in rank order, and `alignment` says how their clocks were aligned.
    pub fn new(
        catalog: Catalog,
        processes: &[(&Process, &ProcessSummary)],
        alignment: &str,
        numbering: AgentIndex,
    ) -> Result<Self> {
        let mut own = Self { strings: catalog.strings, ..Self::default() };
        let mut times = Extent::default();
        processes.iter().for_each(|(_, summary)| times.merge(summary.times));
        let (first, last) = times.get().unwrap_or_default();
        let (hip, description) = (own.string("HIP"), own.string(""));
        own.records.extend([Record::Clock { first, last }, Record::HipParadigm { name: hip }]);
        let attributes = (0..).zip(catalog.attributes.0);
        own.records.extend(attributes.map(|(id, (name, kind))| Record::Attribute {
            id,
            name,
            description,
            kind,
        }));
        own.regions(catalog.regions.0.into_iter());

        let mut tree = Tree::default();
        own.node("machine", "machine", UNDEFINED, sys::OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
        own.node_text(ROOT, "clock_alignment", alignment);
        // Pipit takes a process group's id for its rank, so these come before the accelerator groups.
        for (process, _) in processes {
            let host = *tree.hosts.entry(&process.host).or_insert_with(|| own.host(process));
            own.process_group(process, host);
        }
        own.locations_and_metrics(processes, &mut tree, numbering);
        own.windows(processes);

        let longest_string = own.strings.0.iter().map(|text| text.len()).max().unwrap_or(0);
        let largest_group = own
            .records
            .iter()
            .map(|record| if let Record::Group { members, .. } = record { members.len() } else { 0 });
        let most_ids =
            largest_group.chain(processes.iter().map(|(_, summary)| summary.most_ids)).max().unwrap_or(0);
        own.chunk = chunk_for(longest_string.max(own.locations as usize * BYTES_PER_LOCATION))
            .max(chunk_for_ids(most_ids));
        ensure!(
            own.chunk <= LARGEST_CHUNK,
            "{} locations, or {most_ids} distinct names on one location or in one category, are more than OTF2 can define\n\
             Narrow the selection, or leave out `--add args`.",
            own.locations
        );
        Ok(own)
    }

    pub fn write(&self, archive: &Archive<'_>) -> Result<()> {
        archive.write_definitions(self.strings.0.iter().map(|text| &**text), &self.records)
    }

    fn string(&mut self, text: &str) -> u32 {
        self.strings.id(text.into())
    }

    /// Viewers colour by the groups.
    fn regions(&mut self, regions: impl Iterator<Item = Region>) {
        let mut categories: BTreeMap<u32, Vec<u64>> = BTreeMap::new();
        for (id, region) in (0..).zip(regions) {
            let Region { category, name, canonical_name, description, .. } = region;
            let (role, paradigm) = (role(region.role), paradigm(region.paradigm));
            self.records.push(Record::Region { id, name, canonical_name, description, role, paradigm });
            categories.entry(category).or_default().push(id.into());
        }
        for (category, members) in categories {
            self.group(category, sys::OTF2_GROUP_TYPE_REGIONS, sys::OTF2_PARADIGM_UNKNOWN, members);
        }
    }

    fn group(&mut self, name: u32, kind: u32, paradigm: u32, members: Vec<u64>) -> u32 {
        let id = next(&mut self.groups);
        self.records.push(Record::Group { id, name, kind, paradigm, members });
        id
    }

    fn node(&mut self, name: &str, class: &str, parent: u32, domain: u32) -> u32 {
        let (id, name, class) = (next(&mut self.nodes), self.string(name), self.string(class));
        self.records.push(Record::Node { id, name, class, parent, domain });
        id
    }

    fn node_property(&mut self, node: u32, name: &str, value: Scalar) {
        let name = self.string(name);
        self.records.push(Record::NodeProperty { node, name, value });
    }

    fn node_text(&mut self, node: u32, name: &str, text: &str) {
        if !text.is_empty() {
            let text = self.string(text);
            self.node_property(node, name, Scalar::Text(text));
        }
    }

    fn host(&mut self, process: &Process) -> u32 {
        // ViTE aborts on a node of this name.
        let name = if process.host.name == "0" { "node 0" } else { &process.host.name };
        let node = self.node(name, "node", ROOT, sys::OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
        process.host_facts.iter().for_each(|(name, fact)| self.node_text(node, name, fact));
        self.node_property(node, "clock_shift_ns", Scalar::Signed(process.clock_shift));
        node
    }

    fn device(&mut self, host: u32, agent: &AgentInfo, numbering: AgentIndex) -> u32 {
        let class = format!("AMD {}", agent.kind.name());
        let node = self.node(
            &agent.name_with_model(numbering),
            &class,
            host,
            sys::OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE,
        );
        self.node_text(node, "model", &agent.model);
        self.node_text(node, "architecture", &agent.architecture);
        self.node_text(node, "pci_address", agent.pci_address.as_deref().unwrap_or_default());
        node
    }

    fn location_group(&mut self, name: &str, kind: u32, node: u32, creator: u32) -> u32 {
        let (id, name) = (next(&mut self.location_groups), self.string(name));
        self.records.push(Record::LocationGroup { id, name, kind, node, creator });
        id
    }

    fn process_group(&mut self, process: &Process, host: u32) {
        let group =
            self.location_group(&process.name(0), sys::OTF2_LOCATION_GROUP_TYPE_PROCESS, host, UNDEFINED);
        let command = (!process.command.is_empty()).then(|| Scalar::Text(self.string(&process.command)));
        for (name, value) in [
            ("command", command),
            ("pid", Some(Scalar::Signed(process.pid))),
            ("rank", process.rank.map(Scalar::Unsigned)),
        ] {
            if let Some(value) = value {
                let name = self.string(name);
                self.records.push(Record::LocationGroupProperty { group, name, value });
            }
        }
    }

    fn locations_and_metrics<'a>(
        &mut self,
        processes: &[(&'a Process, &'a ProcessSummary)],
        tree: &mut Tree<'a>,
        numbering: AgentIndex,
    ) {
        let classes = self.metric_classes(processes);
        for (process_group, (process, summary)) in (0..).zip(processes) {
            let metrics = summary
                .locations
                .iter()
                .flat_map(|location| &location.metrics)
                .map(|metric| classes[metric])
                .collect();
            self.global_ids.push(GlobalIds { first_location: self.locations, metrics, window: UNDEFINED });
            let host = tree.hosts[&process.host];
            let mut agent_groups = HashMap::default();
            for location in &summary.locations {
                let group = location.agent.map_or(process_group, |index| {
                    let agent = &summary.agents[index];
                    let device = *tree
                        .devices
                        .entry((host, agent))
                        .or_insert_with(|| self.device(host, agent, numbering));
                    *agent_groups.entry(index).or_insert_with(|| {
                        let name = format!("{} of {}", agent.name(numbering), process.name(0));
                        self.location_group(
                            &name,
                            sys::OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
                            device,
                            process_group,
                        )
                    })
                });
                let (id, name) = (self.locations, self.string(&location.name));
                self.records.push(Record::Location {
                    id,
                    name,
                    kind: location.kind,
                    events: location.events,
                    group,
                });
                self.locations += 1;
            }
        }
    }

    /// A metric's device is that of its location. Metric instances could say so too, but crash ViTE.
    fn metric_classes<'a>(
        &mut self,
        processes: &[(&Process, &'a ProcessSummary)],
    ) -> HashMap<&'a Metric, u32> {
        let mut classes = HashMap::default();
        for metric in processes
            .iter()
            .flat_map(|(_, summary)| &summary.locations)
            .flat_map(|location| &location.metrics)
        {
            let id = classes.len() as u32;
            classes.entry(metric).or_insert_with(|| {
                let (description, kind) = match metric.origin {
                    Origin::Sampled => ("Sampled counter", ScalarType::REAL),
                    Origin::Dispatch => (
                        "Counter of the kernel that starts here, summed over its instances",
                        ScalarType::REAL,
                    ),
                    Origin::Memory => {
                        ("Bytes that the process has allocated and not freed", ScalarType::UNSIGNED)
                    }
                };
                let mode = match metric.accrual {
                    Accrual::Point => sys::OTF2_METRIC_ABSOLUTE_POINT,
                    Accrual::Step => sys::OTF2_METRIC_ABSOLUTE_NEXT,
                    Accrual::Total => sys::OTF2_METRIC_ACCUMULATED_POINT,
                    Accrual::Change => sys::OTF2_METRIC_RELATIVE_POINT,
                };
                let [name, description, unit] =
                    [&metric.name, description, &metric.unit].map(|text| self.string(text));
                self.records.push(Record::Metric { id, name, description, mode, kind, unit });
                id
            });
        }
        classes
    }

    /// Score-P's layout: one list of all locations with transfers, and a window per process on its part.
    fn windows(&mut self, processes: &[(&Process, &ProcessSummary)]) {
        let participants = |(summary, ids): (&ProcessSummary, &GlobalIds)| -> Vec<u64> {
            (ids.first_location..)
                .zip(&summary.locations)
                .filter(|(_, location)| location.has_transfers)
                .map(|(id, _)| id)
                .collect()
        };
        let parts: Vec<_> =
            processes.iter().map(|(_, summary)| *summary).zip(&self.global_ids).map(participants).collect();
        if parts.iter().all(Vec::is_empty) {
            return;
        }
        let [all, name, window_name] =
            ["HIP_LOCATIONS", "HIP_COMMUNICATOR", "HIP_WINDOW"].map(|text| self.string(text));
        self.group(all, sys::OTF2_GROUP_TYPE_COMM_LOCATIONS, sys::OTF2_PARADIGM_HIP, parts.concat());
        let mut position = 0;
        for (id, (process, part)) in (0..).zip(parts.iter().enumerate().filter(|(_, part)| !part.is_empty()))
        {
            let members = (position..).take(part.len()).collect();
            let group = self.group(name, sys::OTF2_GROUP_TYPE_COMM_GROUP, sys::OTF2_PARADIGM_HIP, members);
            self.records.push(Record::Window { id, name, window_name, group });
            self.global_ids[process].window = id;
            position += part.len() as u64;
        }
    }
}

fn next(counter: &mut u32) -> u32 {
    *counter += 1;
    *counter - 1
}

/// In OTF2 3.0's vocabulary, which has no role for a kernel.
fn role(role: Role) -> u32 {
    match role {
        Role::Function => sys::OTF2_REGION_ROLE_FUNCTION,
        Role::ApiCall => sys::OTF2_REGION_ROLE_WRAPPER,
        Role::UserCode => sys::OTF2_REGION_ROLE_CODE,
        Role::Transfer => sys::OTF2_REGION_ROLE_DATA_TRANSFER,
        Role::Allocate => sys::OTF2_REGION_ROLE_ALLOCATE,
        Role::Deallocate => sys::OTF2_REGION_ROLE_DEALLOCATE,
        Role::FileIo => sys::OTF2_REGION_ROLE_FILE_IO,
        Role::PointToPoint => sys::OTF2_REGION_ROLE_POINT2POINT,
        Role::OneToAll => sys::OTF2_REGION_ROLE_COLL_ONE2ALL,
        Role::AllToOne => sys::OTF2_REGION_ROLE_COLL_ALL2ONE,
        Role::AllToAll => sys::OTF2_REGION_ROLE_COLL_ALL2ALL,
        Role::Artificial => sys::OTF2_REGION_ROLE_ARTIFICIAL,
    }
}

fn paradigm(paradigm: Paradigm) -> u32 {
    match paradigm {
        Paradigm::Hip => sys::OTF2_PARADIGM_HIP,
        Paradigm::User => sys::OTF2_PARADIGM_USER,
        Paradigm::OpenMp => sys::OTF2_PARADIGM_OPENMP,
        Paradigm::Mpi => sys::OTF2_PARADIGM_MPI,
        Paradigm::Pthread => sys::OTF2_PARADIGM_PTHREAD,
        Paradigm::Shmem => sys::OTF2_PARADIGM_SHMEM,
        Paradigm::Kokkos => sys::OTF2_PARADIGM_KOKKOS,
        Paradigm::Sampling => sys::OTF2_PARADIGM_SAMPLING,
        Paradigm::Other => sys::OTF2_PARADIGM_NONE,
    }
}
