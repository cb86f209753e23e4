//! The flags. Their comments are the help text and the man page.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::builder::NonEmptyStringValueParser;
use clap::{Parser, ValueEnum};
use rocpd2otf2::internal::parse_duration;
use rocpd2otf2::{Alignment, Bound, IdSet};

use super::options::{parse_jobs, parse_memory_limit, parse_regex, parse_truth};

const OUTPUT: &str = "Output";
const JOB: &str = "Ranks and clocks";
const SELECTION: &str = "Selection";
const CONTENT: &str = "Content";
const RUNNING: &str = "Running";
const IGNORED: &str = "Accepted for AMD's scripts, and ignored";

const EPILOGUE: &str = "\
Exit codes: 0 success, 1 failure, 2 wrong usage, 3 --keep-going skipped inputs.

Examples:
  rocpd2otf2 -i run.db -o traces
  rocpd2otf2 -i job/ --list
  rocpd2otf2 -i job/ -o step.pftrace --start-marker 'step#3' --end-marker 'step#5' --clip";

static VERSION: LazyLock<String> = LazyLock::new(|| {
    format!(
        "{} (commit {}; the Rust converter, not the Python script that ROCm ships)\nOTF2 {} ({}), SQLite {}, {} MPI",
        env!("CARGO_PKG_VERSION"),
        env!("ROCPD2OTF2_COMMIT"),
        otf2_sys::VERSION,
        otf2_sys::ORIGIN,
        rocpd2otf2::internal::sqlite_version(),
        if cfg!(feature = "mpi") { "with" } else { "without" },
    )
});

/// Converts AMD GPU profiles (rocPD) to OTF2 and Perfetto traces
#[derive(Parser)]
#[command(name = "rocpd2otf2", version = VERSION.as_str(), after_help = EPILOGUE, args_override_self = true)]
#[command(override_usage = "rocpd2otf2 -i <PATH>... [-o <NAME>] [OPTIONS]")]
pub struct Flags {
    /// Databases, quoted globs, folders (searched recursively), .rpdb packages or index.yaml files
    #[arg(short, long, num_args = 1.., value_name = "PATH", required_unless_present = "generate")]
    pub input: Vec<PathBuf>,

    /// Writes FOLDER/NAME_results.otf2; a NAME that ends in .otf2 or .pftrace is the exact path
    #[arg(short, long, value_name = "NAME", env = "ROCPD_OUTPUT_NAME", default_value = "out", help_heading = OUTPUT)]
    pub output_file: OsString,

    /// The output folder; `stdout` sends a Perfetto trace to standard output
    #[arg(
        short = 'd',
        long,
        value_name = "FOLDER",
        env = "ROCPD_OUTPUT_PATH",
        default_value = "rocpd-output-data"
    )]
    #[arg(help_heading = OUTPUT)]
    pub output_path: OsString,

    /// One or more formats [default: otf2, or what -o ends in]
    #[arg(short = 'f', long, num_args = 1.., value_delimiter = ',', ignore_case = true, value_name = "FORMAT")]
    #[arg(help_heading = OUTPUT)]
    pub output_format: Vec<Format>,

    /// Deflate the Perfetto trace; the UI opens it as it is
    #[arg(long, help_heading = OUTPUT)]
    pub compress: bool,

    /// Write what became of every row, as JSON
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub report: Option<PathBuf>,

    /// Write no trace; print the ranks, hosts, GPUs, time span, categories and markers
    #[arg(long, conflicts_with = "report", help_heading = OUTPUT)]
    pub list: bool,

    /// The recorded variable that holds the rank [default: the usual one that tells processes apart best]
    #[arg(long, value_name = "NAME", help_heading = JOB)]
    pub rank_env: Option<String>,

    /// How to align hosts: none, start, marker:NAME, rccl, or a file of `host offset_ns` lines
    /// [default: none for one host, else start]
    #[arg(long, value_name = "HOW", help_heading = JOB)]
    pub align: Option<Alignment>,

    /// Start of the window: a timestamp in ns, a percentage (25%), or an offset from the first event (+1.5s)
    #[arg(long, value_name = "TIME", conflicts_with = "start_marker", help_heading = SELECTION)]
    pub start: Option<Bound>,

    /// End of the window, written like --start
    #[arg(long, value_name = "TIME", conflicts_with = "end_marker", help_heading = SELECTION)]
    pub end: Option<Bound>,

    /// Start the window where this ROCTx range or mark starts; NAME#3 picks the third
    #[arg(long, value_name = "NAME", help_heading = SELECTION)]
    pub start_marker: Option<String>,

    /// End the window where this ROCTx range or mark ends; NAME#3 picks the third
    #[arg(long, value_name = "NAME", help_heading = SELECTION)]
    pub end_marker: Option<String>,

    /// true keeps only spans wholly inside the window; false keeps all that overlap it [default: true]
    #[arg(long, value_name = "BOOL", value_parser = parse_truth, help_heading = SELECTION)]
    pub inclusive: Option<bool>,

    /// Keep spans that overlap the window, and cut them to it; overrides --inclusive
    #[arg(long, help_heading = SELECTION)]
    pub clip: bool,

    /// Keep these ranks, like 0,4-7
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub ranks: Option<IdSet>,

    /// Keep the processes on these hosts
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    #[arg(help_heading = SELECTION)]
    pub hosts: Vec<String>,

    /// Keep the work of these GPUs, by the number in the names that --list shows; host rows stay
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub gpus: Option<IdSet>,

    /// Keep these categories, like hip_api,kernel_dispatch
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = SELECTION)]
    pub categories: Vec<String>,

    /// Drop these categories
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = SELECTION)]
    pub exclude_categories: Vec<String>,

    /// Keep the kernels whose name matches; other rows stay
    #[arg(long, value_name = "REGEX", value_parser = parse_regex, help_heading = SELECTION)]
    pub kernels: Option<String>,

    /// Keep the kernels with these dispatch ids, like 1,100-200; other rows stay
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub dispatches: Option<IdSet>,

    /// Drop spans shorter than this, like 5us; marks and samples stay
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = SELECTION)]
    pub min_duration: Option<u64>,

    /// Add views derived from the rows; Perfetto always has memory and counters
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = CONTENT)]
    pub add: Vec<Addition>,

    /// What GPU work shares a track [default: thread for OTF2, stream for Perfetto]
    #[arg(long, value_name = "WHAT", conflicts_with = "group_by_queue", help_heading = CONTENT)]
    pub group_by: Option<Grouping>,

    /// The same as --group-by queue
    #[arg(long, help_heading = CONTENT)]
    pub group_by_queue: bool,

    /// How kernels are named; short drops the return type and all arguments
    #[arg(long, value_name = "FORM", default_value = "full", help_heading = CONTENT)]
    pub kernel_names: KernelNameForm,

    /// Name each kernel by the ROCTx range that was recorded with it
    #[arg(long, help_heading = CONTENT)]
    pub kernel_rename: bool,

    /// Which index names an agent
    #[arg(long, value_name = "INDEX", default_value = "relative", help_heading = CONTENT)]
    pub agent_index_value: AgentNumbering,

    /// Write GPU locations as CPU threads of their process, for Pipit
    #[arg(long, help_heading = CONTENT)]
    pub gpus_as_threads: bool,

    /// The same as --add args
    #[arg(long, help_heading = CONTENT)]
    pub annotate_args: bool,

    /// Leave the details of KFD events out
    #[arg(long, help_heading = CONTENT)]
    pub no_annotate_kfd: bool,

    /// Worker threads [default: the CPUs that this process may use]
    #[arg(short, long, value_name = "N", value_parser = parse_jobs, help_heading = RUNNING)]
    pub jobs: Option<NonZeroUsize>,

    /// Spill to disk past this, like 200M or 4G [default: half of what the cgroup or machine allows]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory_limit, help_heading = RUNNING)]
    pub memory_limit: Option<u64>,

    /// Where to spill [default: TMPDIR]
    #[arg(long, value_name = "FOLDER", help_heading = RUNNING)]
    pub temp_dir: Option<PathBuf>,

    /// Skip inputs that cannot be converted, name each, and exit with 3
    #[arg(long, help_heading = RUNNING)]
    pub keep_going: bool,

    /// Share the work among the tasks of mpirun or srun (needs a build with the feature mpi)
    #[arg(long, help_heading = RUNNING)]
    pub mpi: bool,

    /// Print only warnings and errors
    #[arg(short, long, conflicts_with = "verbose", help_heading = RUNNING)]
    pub quiet: bool,

    /// Also print the resources used and a line for each process
    #[arg(short, long, help_heading = RUNNING)]
    pub verbose: bool,

    /// Print the man page or a shell's completions
    #[arg(long, value_name = "WHAT", help_heading = RUNNING)]
    pub generate: Option<Generated>,

    /// Inputs are never merged
    #[arg(long, value_name = "N", help_heading = IGNORED)]
    automerge_limit: Option<i64>,

    /// Counters are always annotated
    #[arg(long, help_heading = IGNORED)]
    annotate_pmc: bool,

    /// The trace is written directly
    #[arg(long, value_name = "NAME", value_parser = ["inprocess", "system"], help_heading = IGNORED)]
    perfetto_backend: Option<String>,

    /// There is no buffer to fill
    #[arg(long, value_name = "POLICY", value_parser = ["discard", "ring_buffer"], help_heading = IGNORED)]
    perfetto_buffer_fill_policy: Option<String>,

    /// There is no buffer
    #[arg(long, value_name = "KB", help_heading = IGNORED)]
    perfetto_buffer_size: Option<u64>,

    /// There is no shared memory
    #[arg(long, value_name = "KB", help_heading = IGNORED)]
    perfetto_shmem_size_hint: Option<u64>,

    /// There is one way to export
    #[arg(long, value_name = "NAME", value_parser = ["auto", "pandas", "native"], help_heading = IGNORED)]
    export_backend: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Otf2,
    #[value(alias = "perfetto")]
    Pftrace,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Addition {
    Memory,
    Counters,
    Arrows,
    GpuRanges,
    Args,
    All,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Grouping {
    Thread,
    Queue,
    Stream,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum KernelNameForm {
    Full,
    Short,
    Mangled,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AgentNumbering {
    Absolute,
    Relative,
    TypeRelative,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}
