//! Defines the hosts and their devices, the location groups under them, and the locations in those.

use anyhow::Result;
use foldhash::HashMap;
use otf2_writer as otf2;
use otf2_writer::{Definition, LocationGroupRef, NodeRef, Scalar};

use super::numbering::GlobalStrings;
use super::written_process::NumberedProcess;
use crate::api::{Options, TrackNames};
use crate::model::{AgentInfo, Bend, Host, Process};
use crate::support::id::Id;
use crate::support::sorting::ColdSort;
use crate::timeline::{short_agent_name, short_process_name};
use crate::write::sink::SinkContext;

/// Returns the definitions with parents first. `alignment` says how the clocks were aligned.
pub fn define(
    processes: &[NumberedProcess<'_>],
    alignment: &str,
    context: SinkContext<'_>,
    strings: &mut GlobalStrings,
) -> Result<Vec<Definition>> {
    let mut tree = SystemTree {
        options: context.options,
        rank_digits: context.job_settings.rank_digits,
        strings,
        definitions: Vec::new(),
        next_node: NodeRef(0),
        next_group: LocationGroupRef(0),
        hosts: HashMap::default(),
        devices: HashMap::default(),
    };
    let root = tree.node("machine", "machine", None, otf2::Domain::Machine)?;
    tree.node_text(root, "clock_alignment", alignment)?;
    // Pipit takes a process group's reference for its rank, so these come before the accelerator groups.
    let mut hosts_and_groups = Vec::new();
    for numbered in processes {
        let host = tree.host(root, numbered.process)?;
        hosts_and_groups.push((host, tree.process_group(host, numbered)?));
    }
    for (numbered, (host, group)) in processes.iter().zip(hosts_and_groups) {
        tree.locations(host, group, numbered)?;
    }
    // Some readers look a location up by its position, so they are defined in the order of their references.
    let location = |definition: &Definition| match definition {
        Definition::Location { id, .. } => Some(*id),
        _ => None,
    };
    if !tree.definitions.iter().filter_map(location).is_sorted() {
        tree.definitions.cold_sort_by_key(location);
    }
    Ok(tree.definitions)
}

struct SystemTree<'a> {
    options: &'a Options,
    rank_digits: usize,
    strings: &'a mut GlobalStrings,
    definitions: Vec<Definition>,
    next_node: NodeRef,
    next_group: LocationGroupRef,
    hosts: HashMap<&'a Host, NodeRef>,
    devices: HashMap<(NodeRef, &'a AgentInfo), NodeRef>,
}

impl<'a> SystemTree<'a> {
    fn host(&mut self, root: NodeRef, process: &'a Process) -> Result<NodeRef> {
        if let Some(node) = self.hosts.get(&process.host) {
            return Ok(*node);
        }
        // ViTE aborts on a node of this name.
        let name = if process.host.name == "0" { "node 0" } else { &process.host.name };
        let node = self.node(name, "node", Some(root), otf2::Domain::SharedMemory)?;
        for (name, fact) in &process.host_facts {
            self.node_text(node, name, fact)?;
        }
        let clock = &process.clock;
        self.node_property(node, "clock_shift_ns", Scalar::Signed(clock.shift_ns))?;
        if clock.drift_ppm != 0.0 {
            self.node_property(node, "clock_drift_ppm", Scalar::Real(clock.drift_ppm))?;
            self.node_property(node, "clock_origin_ns", Scalar::Unsigned(clock.origin))?;
        }
        let knots = clock.bend.iter().flat_map(Bend::knots).map(|(time, bend)| format!("{time}:{bend:.1}"));
        self.node_text(node, "clock_bend", &Vec::from_iter(knots).join(" "))?;
        self.hosts.insert(&process.host, node);
        Ok(node)
    }

    fn device(&mut self, host: NodeRef, agent: &'a AgentInfo) -> Result<NodeRef> {
        if let Some(node) = self.devices.get(&(host, agent)) {
            return Ok(*node);
        }
        let name = match self.options.track_names {
            TrackNames::Full => agent.name_with_model(self.options.agent_index),
            TrackNames::Short => self.agent_name(agent),
        };
        let class = format!("AMD {}", agent.kind.name());
        let node = self.node(&name, &class, Some(host), otf2::Domain::AcceleratorDevice)?;
        self.node_text(node, "model", &agent.model)?;
        self.node_text(node, "architecture", &agent.architecture)?;
        self.node_text(node, "pci_address", agent.pci_address.as_deref().unwrap_or_default())?;
        self.devices.insert((host, agent), node);
        Ok(node)
    }

    fn process_group(&mut self, host: NodeRef, numbered: &NumberedProcess<'_>) -> Result<LocationGroupRef> {
        let name = self.process_name(numbered);
        let group = self.group(&name, otf2::LocationGroupType::Process, host, None)?;
        let process = numbered.process;
        if !process.command.is_empty() {
            let command = self.strings.add(&process.command)?;
            self.group_property(group, "command", Scalar::Text(command))?;
        }
        self.group_property(group, "pid", Scalar::Signed(process.pid))?;
        if let Some(rank) = process.rank {
            self.group_property(group, "rank", Scalar::Unsigned(rank))?;
        }
        Ok(group)
    }

    fn locations(
        &mut self,
        host: NodeRef,
        process_group: LocationGroupRef,
        numbered: &NumberedProcess<'a>,
    ) -> Result<()> {
        let agents = &numbered.written.agents;
        let mut agent_groups = vec![None; agents.len()];
        for (id, location) in numbered.locations() {
            let mut group = process_group;
            if let Some(agent) = location.agent.map(Id::index) {
                group = match agent_groups[agent] {
                    Some(known) => known,
                    None => self.accelerator_group(host, &agents[agent], process_group, numbered)?,
                };
                agent_groups[agent] = Some(group);
            }
            let name = self.strings.add(&location.name)?;
            self.definitions.push(Definition::Location {
                id,
                name,
                kind: location.kind,
                events: location.events,
                group,
            });
        }
        Ok(())
    }

    fn accelerator_group(
        &mut self,
        host: NodeRef,
        agent: &'a AgentInfo,
        creator: LocationGroupRef,
        numbered: &NumberedProcess<'_>,
    ) -> Result<LocationGroupRef> {
        let device = self.device(host, agent)?;
        let name = format!("{} of {}", self.agent_name(agent), self.process_name(numbered));
        self.group(&name, otf2::LocationGroupType::Accelerator, device, Some(creator))
    }

    fn agent_name(&self, agent: &AgentInfo) -> String {
        match self.options.track_names {
            TrackNames::Full => agent.name(self.options.agent_index),
            TrackNames::Short => short_agent_name(agent, self.options.agent_index),
        }
    }

    /// Without a rank, only the pid tells one process from another.
    fn process_name(&self, numbered: &NumberedProcess<'_>) -> String {
        if self.options.track_names == TrackNames::Short && numbered.process.rank.is_some() {
            short_process_name(numbered.process, self.rank_digits)
        } else {
            numbered.process.name(0)
        }
    }

    fn node(
        &mut self,
        name: &str,
        class: &str,
        parent: Option<NodeRef>,
        domain: otf2::Domain,
    ) -> Result<NodeRef> {
        let id = self.next_node;
        self.next_node.0 += 1;
        let (name, class) = (self.strings.add(name)?, self.strings.add(class)?);
        self.definitions.push(Definition::Node { id, name, class, parent, domain });
        Ok(id)
    }

    fn node_property(&mut self, node: NodeRef, name: &str, value: Scalar) -> Result<()> {
        let name = self.strings.add(name)?;
        self.definitions.push(Definition::NodeProperty { node, name, value });
        Ok(())
    }

    fn node_text(&mut self, node: NodeRef, name: &str, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let text = self.strings.add(text)?;
        self.node_property(node, name, Scalar::Text(text))
    }

    fn group(
        &mut self,
        name: &str,
        kind: otf2::LocationGroupType,
        node: NodeRef,
        creator: Option<LocationGroupRef>,
    ) -> Result<LocationGroupRef> {
        let id = self.next_group;
        self.next_group.0 += 1;
        let name = self.strings.add(name)?;
        self.definitions.push(Definition::LocationGroup { id, name, kind, node, creator });
        Ok(id)
    }

    fn group_property(&mut self, group: LocationGroupRef, name: &str, value: Scalar) -> Result<()> {
        let name = self.strings.add(name)?;
        self.definitions.push(Definition::LocationGroupProperty { group, name, value });
        Ok(())
    }
}
