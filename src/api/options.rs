//! All options of a conversion.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail};
use clap::ValueEnum;

use super::selection::Selection;
use super::summary::SummaryOptions;
use crate::model::AgentIndex;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Databases, archives, globs, folders, `.rpdb` packages and index files.
    pub inputs: Vec<PathBuf>,
    /// The anchor file of the OTF2 archive to write; it ends in `.otf2`.
    pub otf2: Option<PathBuf>,
    /// The Perfetto trace to write. One that ends in `.gz` is gzipped.
    pub perfetto: Option<PathBuf>,
    /// The overview page to write.
    pub html: Option<PathBuf>,
    pub summary: Option<SummaryOptions>,
    /// The run that the summary and the page compare with: any input, or a summary that was saved as JSON.
    pub compare: Option<PathBuf>,
    /// The range, kernel or call that marks the steps of the summary and the page. Without it, they are found.
    pub step: Option<String>,
    /// Where to write the [`Report`](crate::Report) as JSON.
    pub report: Option<PathBuf>,
    /// Deflate the Perfetto trace.
    pub compress: bool,
    /// Skip inputs that cannot be converted instead of failing.
    pub keep_going: bool,
    /// Convert what is left of inputs that are cut off or damaged.
    pub salvage: bool,

    /// The recorded environment variable that holds the rank; by default the best of the usual ones.
    pub rank_variable: Option<String>,
    /// A regular expression whose first group, or whose match, in a file's path is the rank. Conflicts with
    /// `rank_variable`.
    pub rank_pattern: Option<String>,
    pub alignment: Alignment,
    /// Regular expressions for kernels that communicate, besides those that are known to.
    pub communication: Vec<String>,
    pub selection: Selection,

    pub additions: Additions,
    /// By default [`GroupBy::Thread`] in OTF2 and [`GroupBy::Stream`] in Perfetto.
    pub group_by: Option<GroupBy>,
    pub agent_index: AgentIndex,
    pub kernel_names: KernelNames,
    pub range_names: RangeNames,
    pub track_names: TrackNames,
    pub annotations: Annotations,
    /// Name a kernel by the ROCTx range that was recorded with it.
    pub kernel_rename: bool,
    /// Write GPU locations as CPU threads of their process (OTF2).
    pub gpus_as_threads: bool,
    /// Leave the details of KFD events out.
    pub omit_kfd_details: bool,
    /// Write each recorded command line, which may hold secrets, instead of only the program's name.
    pub whole_command: bool,
    /// Merge consecutive spans that are shorter than this many nanoseconds into blocks.
    pub coalesce: Option<u64>,
    /// Coalesce just enough to keep each trace within this many bytes. Conflicts with `coalesce`.
    pub max_size: Option<u64>,

    /// Worker threads; by default the CPUs that the process may use.
    pub jobs: Option<NonZeroUsize>,
    /// The memory limit in bytes; by default half of what the cgroup or the machine allows.
    pub memory_limit: Option<u64>,
    /// Where to spill; by default `TMPDIR`.
    pub temp_dir: Option<PathBuf>,
    /// The program's name and arguments, for placeholders like `%argv%` and for the commands that a summary suggests.
    pub command_line: Vec<OsString>,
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
    /// Each GPU's utilisation.
    pub busy: bool,
    /// A span for each replay of a HIP graph.
    pub graphs: bool,
    /// Which operations are one collective, as far as that can be inferred.
    pub collectives: bool,
}

/// What GPU work shares a track.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum)]
#[non_exhaustive]
pub enum GroupBy {
    /// The submitting thread, the agent and the queue.
    Thread,
    /// The agent and the HSA queue.
    Queue,
    /// The agent and the HIP stream.
    Stream,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum KernelNames {
    #[default]
    Full,
    /// The function's name, and as little of its arguments as tells it from the job's other kernels.
    Short,
    Mangled,
    /// The innermost range that launched it.
    Range,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum RangeNames {
    #[default]
    Full,
    /// Without what PyTorch's emit_nvtx puts after an operator's name.
    Short,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum TrackNames {
    /// Those of AMD's converter.
    #[default]
    Full,
    Short,
}

/// Whose names and types the annotations of Perfetto's slices have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Annotations {
    /// The same as the attributes in OTF2.
    #[default]
    Own,
    Amd,
}

/// What is taken to have happened at the same moment on every host.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alignment {
    /// Nothing: times stay as recorded.
    None,
    /// The earliest process start.
    Start,
    /// A range, mark or call: every occurrence of `NAME`, or the start of `NAME#3`.
    Marker(String),

    /// A file of `host offset_ns` lines gives the shifts.
    File(PathBuf),
    /// The ends of matched collectives, to which an offset and a drift are fitted.
    Collectives,
    /// Nothing for one host; collectives or other repeated events where the evidence holds; otherwise the start.
    #[default]
    Auto,
}

impl FromStr for Alignment {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text, text.strip_prefix("marker:")) {
            ("none", _) => Self::None,
            ("start", _) => Self::Start,
            ("collectives" | "rccl", _) => Self::Collectives,
            ("auto", _) => Self::Auto,
            (_, Some(name)) if !name.is_empty() => Self::Marker(name.into()),
            (_, Some(_)) => bail!("`marker:` needs a name"),
            _ => Self::File(text.into()),
        })
    }
}
