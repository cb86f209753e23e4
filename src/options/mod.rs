//! What to convert and how, as plain data. `docs/command.md` describes each option as a flag.

mod id_set;
mod selection;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use id_set::IdSet;
pub use selection::{Bound, Edges, Selection, parse_duration};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Databases, globs, folders, `.rpdb` packages and index files.
    pub inputs: Vec<PathBuf>,
    /// The anchor file of the OTF2 archive to write; it ends in `.otf2`.
    pub otf2: Option<PathBuf>,
    /// The Perfetto trace to write.
    pub perfetto: Option<PathBuf>,
    /// Where to write the [`Report`](crate::Report) as JSON.
    pub report: Option<PathBuf>,
    /// Deflate the Perfetto trace.
    pub compress: bool,
    /// Skip inputs that cannot be converted instead of failing.
    pub keep_going: bool,

    /// The recorded environment variable that holds the rank; by default the best of the usual ones.
    pub rank_variable: Option<String>,
    /// By default [`Alignment::None`] for one host and [`Alignment::Start`] for several.
    pub alignment: Option<Alignment>,
    pub selection: Selection,

    pub additions: Additions,
    /// By default [`GroupBy::Thread`] in OTF2 and [`GroupBy::Stream`] in Perfetto.
    pub group_by: Option<GroupBy>,
    pub agent_index: AgentIndex,
    pub kernel_names: KernelNames,
    /// Name a kernel by the ROCTx range that was recorded with it.
    pub kernel_rename: bool,
    /// Write GPU locations as CPU threads of their process (OTF2).
    pub gpus_as_threads: bool,
    /// Leave the details of KFD events out.
    pub omit_kfd_details: bool,

    /// Worker threads; by default the CPUs that the process may use.
    pub jobs: Option<NonZeroUsize>,
    /// In bytes; by default half of what the cgroup or the machine allows.
    pub memory_limit: Option<u64>,
    /// Where to spill; by default `TMPDIR`.
    pub temp_dir: Option<PathBuf>,
}

impl Options {
    pub(crate) fn otf2_grouping(&self) -> GroupBy {
        self.group_by.unwrap_or(GroupBy::Thread)
    }

    pub(crate) fn perfetto_grouping(&self) -> GroupBy {
        self.group_by.unwrap_or(GroupBy::Stream)
    }
}

/// Views derived from the rows. Perfetto output always has `memory` and `counters`, and never `arrows`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Additions {
    /// Bytes in use per process and agent.
    pub memory: bool,
    /// Dispatch counters as metrics.
    pub counters: bool,
    /// Copies as RMA transfers.
    pub arrows: bool,
    /// ROCTx ranges projected onto the GPU.
    pub gpu_ranges: bool,
    /// API arguments as attributes.
    pub args: bool,
}

/// What GPU work shares a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum GroupBy {
    /// The submitting thread, the agent and the queue.
    Thread,
    /// The agent and the HSA queue.
    Queue,
    /// The agent and the HIP stream.
    Stream,
}

/// Which of its three indexes names an agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentIndex {
    Absolute,
    #[default]
    Relative,
    TypeRelative,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelNames {
    #[default]
    Full,
    /// Without return type, template arguments and call arguments.
    Short,
    Mangled,
}

/// What is taken to have happened at the same moment on every host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Alignment {
    /// Nothing: times stay as recorded.
    None,
    /// The earliest process start.
    Start,
    /// The start of a ROCTx range or mark: `NAME` or `NAME#3`.
    Marker(String),
    /// The end of the first RCCL collective that all ranks share.
    Rccl,
    /// A file of `host offset_ns` lines gives the shifts.
    File(PathBuf),
}

impl FromStr for Alignment {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text, text.strip_prefix("marker:")) {
            ("none", _) => Self::None,
            ("start", _) => Self::Start,
            ("rccl", _) => Self::Rccl,
            (_, Some(name)) if !name.is_empty() => Self::Marker(name.into()),
            (_, Some(_)) => bail!("`marker:` needs a name"),
            _ => Self::File(text.into()),
        })
    }
}
