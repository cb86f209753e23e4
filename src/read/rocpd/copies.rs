//! Works out which way a copy goes, and on which GPU's stream.
//!
//! rocprofiler-systems records a copy's destination as its source too, and under OpenMP offload the GPU stands at
//! both ends. The copy's name still has the direction, and the kernels of its stream show the GPU.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use parking_lot::Mutex;

use super::decode::Decoder;
use crate::model::{Agent, AgentId, AgentKind, Direction, Kernel, MemoryCopy, Row};
use crate::support::id::Id;

/// Where the kernels of each stream ran.
#[derive(Default)]
pub struct StreamAgents(Mutex<BTreeMap<Option<u64>, BTreeSet<Agent>>>);

impl StreamAgents {
    pub fn learn(&self, kernels: &[Row<Kernel>]) {
        let mut places: Vec<_> = Vec::new();
        for place in kernels.iter().map(|row| (row.what.placement.stream, row.what.placement.agent)) {
            if !places.iter().rev().take(8).any(|recent| *recent == place) {
                places.push(place);
            }
        }
        let mut agents = self.0.lock();
        places.into_iter().for_each(|(stream, agent)| _ = agents.entry(stream).or_default().insert(agent));
    }

    /// Returns the stream's GPU, or `None` if there are several. A stream without kernels takes that of the others.
    fn only_agent(&self, stream: Option<u64>) -> Option<Agent> {
        let by_stream = self.0.lock();
        let agents = by_stream
            .get(&stream)
            .cloned()
            .unwrap_or_else(|| by_stream.values().flatten().copied().collect());
        agents.first().copied().filter(|_| agents.len() == 1)
    }

    pub fn place(&self, copy: &mut MemoryCopy, decoder: &mut Decoder<'_>) -> Result<()> {
        use AgentKind::{Cpu, Gpu};
        let agents = &decoder.lookups.inventory.agents;
        let name = copy.name;
        let mut is_named = |text: &str| decoder.intern(text.as_bytes()).map(|interned| interned == name);
        (copy.direction, copy.device) = match (copy.source.kind(agents), copy.destination.kind(agents)) {
            (Some(Cpu), Some(Gpu)) => (Some(Direction::ToDevice), copy.destination),
            (Some(Gpu), Some(Cpu)) => (Some(Direction::ToHost), copy.source),
            (Some(Gpu), Some(Gpu)) if is_named("MEMORY_COPY_HOST_TO_DEVICE")? => {
                (Some(Direction::ToDevice), copy.destination)
            }
            (Some(Gpu), Some(Gpu)) if is_named("MEMORY_COPY_DEVICE_TO_HOST")? => {
                let host = agents.iter().position(|agent| agent.kind == Cpu);
                copy.destination = host.map_or(Agent::None, |host| Agent::Known(AgentId::from_index(host)));
                (Some(Direction::ToHost), copy.source)
            }
            (Some(Cpu), Some(Cpu))
                if is_named("MEMORY_COPY_DEVICE_TO_HOST")?
                    && let Some(gpu) = self.only_agent(copy.stream) =>
            {
                (Some(Direction::ToHost), gpu)
            }
            _ => (None, copy.destination),
        };
        Ok(())
    }
}
