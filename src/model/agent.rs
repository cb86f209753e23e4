//! The CPUs, GPUs and network cards of a host, and their names.

use serde::{Deserialize, Serialize};

use crate::support::id::{Id, id};

id!(
    /// A position in a process's list of agents.
    AgentId
);

/// Which of an agent's three indexes appears in its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum AgentIndex {
    Absolute,
    #[default]
    Relative,
    TypeRelative,
}

/// The agent that a row names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Agent {
    /// No agent was recorded, or none is involved.
    None,
    /// An id that the agent table does not hold.
    Dangling(i64),
    Known(AgentId),
}

impl Agent {
    #[inline]
    pub fn id(self) -> Option<AgentId> {
        match self {
            Self::Known(id) => Some(id),
            _ => None,
        }
    }

    pub fn info(self, agents: &[AgentInfo]) -> Option<&AgentInfo> {
        self.id().map(|id| &agents[id.index()])
    }

    pub fn kind(self, agents: &[AgentInfo]) -> Option<AgentKind> {
        self.info(agents).map(|info| info.kind)
    }

    pub fn name(self, agents: &[AgentInfo], numbering: AgentIndex) -> String {
        match self {
            Self::None => "Unknown Agent".into(),
            Self::Dangling(id) => format!("Unknown Agent {id}"),
            Self::Known(id) => agents[id.index()].name(numbering),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum AgentKind {
    Cpu,
    Gpu,
    Nic,
    Other,
}

impl AgentKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "CPU",
            Self::Gpu => "GPU",
            Self::Nic => "NIC",
            Self::Other => "Device",
        }
    }
}

/// Two equal values on one host describe the same device.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AgentInfo {
    pub absolute_index: u64,
    pub logical_index: u64,
    pub type_index: u64,
    pub kind: AgentKind,
    /// The product's name, like `AMD Instinct MI300X`.
    pub model: String,
    /// The instruction set, like `gfx942`.
    pub architecture: String,
    /// The address tells GPUs apart where every rank numbers its GPU as the first.
    pub pci_address: Option<String>,
}

impl AgentInfo {
    /// Makes an agent for a format that records only one number for it.
    pub fn numbered(kind: AgentKind, number: u64, model: String) -> Self {
        let architecture = String::new();
        Self {
            absolute_index: number,
            logical_index: number,
            type_index: number,
            kind,
            model,
            architecture,
            pci_address: None,
        }
    }

    pub fn number(&self, numbering: AgentIndex) -> u64 {
        match numbering {
            AgentIndex::Absolute => self.absolute_index,
            AgentIndex::Relative => self.logical_index,
            AgentIndex::TypeRelative => self.type_index,
        }
    }

    pub fn name(&self, numbering: AgentIndex) -> String {
        let word = if numbering == AgentIndex::TypeRelative { "" } else { " Agent" };
        format!("{}{word}-{}", self.kind.name(), self.number(numbering))
    }

    pub fn name_with_model(&self, numbering: AgentIndex) -> String {
        match self.model.as_str() {
            "" => self.name(numbering),
            model => format!("{} ({model})", self.name(numbering)),
        }
    }
}
