//! The flags. Their comments are the help text and the man page.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::builder::NonEmptyStringValueParser;
use clap::{Arg, ArgAction, ArgGroup, Parser};
use rocpd2otf2::internal::parse_duration;
use rocpd2otf2::{AgentIndex, Alignment, Annotations, Bound, GroupBy, IdSet, KernelNames, RangeNames};
use rocpd2otf2::{SummaryFormat, SummaryTable, TrackNames};

use super::help;
use super::values::{self, Addition, Generated, OutputFormat};

const OUTPUT: &str = "Output";
const LOOKING: &str = "Looking at a job";
const JOB: &str = "Ranks and clocks";
const SELECTION: &str = "Selection";
const SIZE: &str = "Fitting a trace into a viewer";
const CONTENT: &str = "Content";
const RUNNING: &str = "Running";
const IGNORED: &str = "Accepted for AMD's scripts, and ignored";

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

#[derive(Parser)]
#[command(name = "rocpd2otf2", version = VERSION.as_str(), about = help::ABOUT, mut_args = allow_repeated_switch)]
#[command(help_template = help::TEMPLATE, before_help = help::EXAMPLES, after_help = help::EXIT_CODES)]
#[command(override_usage = "rocpd2otf2 [OPTIONS] <PATH>...", disable_help_flag = true)]
#[command(group = ArgGroup::new("looking").multiple(true))]
pub struct Flags {
    /// Databases, archives, quoted globs, folders (searched recursively), .rpdb packages or index.yaml files
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// The same as PATH
    #[arg(short, long, num_args = 1.., value_name = "PATH")]
    pub input: Vec<PathBuf>,

    /// Print examples and the most used flags
    #[arg(short = 'h')]
    pub short_help: bool,

    /// Print every flag
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,

    /// Writes FOLDER/NAME_results.otf2; a NAME that ends in .otf2, .pftrace, .pftrace.gz, .perfetto-trace or
    /// .html is the exact path, and so is one in .json, .csv or .txt for a summary
    #[arg(short, long, value_name = "NAME", default_value = "out", help_heading = OUTPUT)]
    #[arg(env = "ROCPD_OUTPUT_NAME", hide_env_values = true)]
    pub output_file: OsString,

    /// The output folder; `stdout` sends a Perfetto trace to standard output
    #[arg(short = 'd', long, value_name = "FOLDER", default_value = "rocpd-output-data", help_heading = OUTPUT)]
    #[arg(env = "ROCPD_OUTPUT_PATH", hide_env_values = true)]
    pub output_path: OsString,

    /// One or more formats; html is an overview page [default: otf2, or what -o ends in]
    #[arg(short = 'f', long, num_args = 1.., value_delimiter = ',', ignore_case = true, value_name = "FORMAT")]
    #[arg(help_heading = OUTPUT)]
    pub output_format: Vec<OutputFormat>,

    /// Deflate the Perfetto trace; the UI opens it as it is
    #[arg(long, help_heading = OUTPUT)]
    pub compress: bool,

    /// Write what became of every row, as JSON
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub report: Option<PathBuf>,

    /// Print where a step's time goes and what makes it slow; a trace too if -o, -d or -f asks for one [default: all tables]
    #[arg(long, num_args = 0.., value_delimiter = ',', ignore_case = true, value_name = "TABLES")]
    #[arg(group = "looking", help_heading = LOOKING)]
    pub summary: Option<Vec<SummaryTable>>,

    /// The range, kernel or call that occurs once in each step, if the steps that were found are not yours
    #[arg(long, value_name = "NAME", help_heading = LOOKING)]
    pub step: Option<String>,

    /// Say what changed since BASE, which is any input or a summary that was saved as JSON
    #[arg(long, value_name = "BASE", group = "looking", help_heading = LOOKING)]
    pub compare: Option<PathBuf>,

    /// Exit with 4 if a step got significantly slower than in BASE by more than this, like 5%
    #[arg(long, value_name = "PERCENT", value_parser = values::percentage, requires = "compare", help_heading = LOOKING)]
    pub fail_above: Option<f64>,

    /// json and csv have every row; csv takes one table [default: text]
    #[arg(long, value_name = "FORMAT", ignore_case = true, requires = "looking", help_heading = LOOKING)]
    pub summary_format: Option<SummaryFormat>,

    /// How many rows of each table the summary's text shows
    #[arg(long, value_name = "N", value_parser = values::count, requires = "looking", help_heading = LOOKING)]
    pub top: Option<NonZeroUsize>,

    /// Print the ranks, hosts, GPUs, time span, categories, ranges and marks
    #[arg(long, conflicts_with_all = ["report", "looking"], help_heading = LOOKING)]
    pub list: bool,

    /// The recorded variable that holds the rank [default: the usual one that tells processes apart best]
    #[arg(long, value_name = "NAME", help_heading = JOB)]
    pub rank_env: Option<String>,

    /// Take the rank from each file's path: the first group, like 'rocpd-\d+-(\d+)', or else the match
    #[arg(long, value_name = "REGEX", value_parser = values::pattern, conflicts_with = "rank_env")]
    #[arg(allow_hyphen_values = true, help_heading = JOB)]
    pub rank_from: Option<String>,

    /// How to align hosts: collectives, start, marker:NAME, none, or a file of `host offset_ns`
    /// lines; auto is collectives or other repeated events where the evidence holds, and otherwise start
    #[arg(long, value_name = "HOW", default_value = "auto", help_heading = JOB)]
    pub align: Alignment,

    /// Count the kernels that match as communication, besides those known to be; may be repeated
    #[arg(long, value_name = "REGEX", value_parser = values::pattern, help_heading = JOB)]
    pub communication: Vec<String>,

    /// Keep these ranges and the GPU work that they launched, whenever it ran: 'step 25', 'step {20..22}',
    /// decode#3 or decode#slowest; may be repeated
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = SELECTION)]
    pub range: Vec<String>,

    /// Start of the window: a timestamp in ns, a percentage (25%), or an offset from the first event (+1.5s)
    #[arg(long, value_name = "TIME", conflicts_with = "start_marker")]
    #[arg(help_heading = SELECTION)]
    pub start: Option<Bound>,

    /// End of the window, written like --start
    #[arg(long, value_name = "TIME", conflicts_with = "end_marker")]
    #[arg(help_heading = SELECTION)]
    pub end: Option<Bound>,

    /// End the window this long after its start, like 200ms
    #[arg(long, value_name = "TIME", value_parser = parse_duration, conflicts_with_all = ["end", "end_marker"])]
    #[arg(help_heading = SELECTION)]
    pub duration: Option<u64>,

    /// Start the window where this range or mark starts on the host; named as for --range
    #[arg(long, value_name = "NAME", help_heading = SELECTION)]
    pub start_marker: Option<String>,

    /// End the window where this range or mark ends on the host; named as for --range
    #[arg(long, value_name = "NAME", help_heading = SELECTION)]
    pub end_marker: Option<String>,

    /// true keeps only spans wholly inside the window; false keeps all that overlap it [default: true]
    #[arg(long, value_name = "BOOL", value_parser = values::truth, help_heading = SELECTION)]
    pub inclusive: Option<bool>,

    /// Keep spans that overlap the window, and cut them to it; overrides --inclusive
    #[arg(long, help_heading = SELECTION)]
    pub clip: bool,

    /// Keep these ranks, like 0,4-7
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub ranks: Vec<IdSet>,

    /// Keep the processes on these hosts
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::word)]
    #[arg(help_heading = SELECTION)]
    pub hosts: Vec<String>,

    /// Keep the work of these GPUs, by the number in the names that --list shows; host rows stay
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub gpus: Vec<IdSet>,

    /// Keep these categories, like hip_api,kernel_dispatch
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::word, help_heading = SELECTION)]
    pub categories: Vec<String>,

    /// Drop these categories
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::word, help_heading = SELECTION)]
    pub exclude_categories: Vec<String>,

    /// Keep the kernels that match this name or regular expression; other rows stay
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = SELECTION)]
    pub kernels: Vec<String>,

    /// Keep the kernels with these dispatch ids, like 1,100-200; other rows stay
    #[arg(long, value_name = "LIST", help_heading = SELECTION)]
    pub dispatches: Vec<IdSet>,

    /// Drop spans shorter than this, like 5us; marks and samples stay
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = SELECTION)]
    pub min_duration: Option<u64>,

    /// Merge each run of spans shorter than this into a block, like 100us; busy and idle time stay true
    #[arg(long, value_name = "TIME", value_parser = parse_duration, help_heading = SIZE)]
    pub coalesce: Option<u64>,

    /// Coalesce just enough to keep each trace within this size, like 200M
    #[arg(long, value_name = "SIZE", value_parser = values::size, conflicts_with = "coalesce", help_heading = SIZE)]
    pub max_size: Option<u64>,

    /// Add views derived from the rows; Perfetto always has memory and counters
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = CONTENT)]
    pub add: Vec<Addition>,

    /// What GPU work shares a track [default: thread for OTF2, stream for Perfetto]
    #[arg(long, value_name = "WHAT", conflicts_with = "group_by_queue", help_heading = CONTENT)]
    pub group_by: Option<GroupBy>,

    /// The same as --group-by queue
    #[arg(long, help_heading = CONTENT)]
    pub group_by_queue: bool,

    /// How kernels are named; short keeps only what tells them apart, and range is the one that launched them
    #[arg(long, value_name = "FORM", default_value = "full", help_heading = CONTENT)]
    pub kernel_names: KernelNames,

    /// How ranges are named; short drops what PyTorch's emit_nvtx puts after an operator's name
    #[arg(long, value_name = "FORM", default_value = "full", help_heading = CONTENT)]
    pub range_names: RangeNames,

    /// How tracks are named; short puts the telling part first, like `GPU 1 queue 2`
    #[arg(long, value_name = "FORM", default_value = "full", help_heading = CONTENT)]
    pub track_names: TrackNames,

    /// Whose names and types Perfetto's annotations have; TraceLens reads amd's
    /// [default: own, but amd under the name rocpd2pftrace]
    #[arg(long, value_name = "WHOSE", help_heading = CONTENT)]
    pub annotations: Option<Annotations>,

    /// Name each kernel by the ROCTx range that was recorded with it
    #[arg(long, help_heading = CONTENT)]
    pub kernel_rename: bool,

    /// Which index names an agent
    #[arg(long, value_name = "INDEX", default_value = "relative", help_heading = CONTENT)]
    pub agent_index_value: AgentIndex,

    /// Write GPU locations as CPU threads of their process, for Pipit
    #[arg(long, help_heading = CONTENT)]
    pub gpus_as_threads: bool,

    /// The same as --add args
    #[arg(long, help_heading = CONTENT)]
    pub annotate_args: bool,

    /// Leave the details of KFD events out
    #[arg(long, help_heading = CONTENT)]
    pub no_annotate_kfd: bool,

    /// Write each process's whole command line, with any secrets in it
    #[arg(long, overrides_with = "no_command", help_heading = CONTENT)]
    pub command: bool,

    /// Write only the program's name, which is the default
    #[arg(long, help_heading = CONTENT)]
    no_command: bool,

    /// Worker threads [default: the CPUs that this process may use]
    #[arg(short, long, value_name = "N", value_parser = values::count, help_heading = RUNNING)]
    pub jobs: Option<NonZeroUsize>,

    /// Spill to disk past this, like 200M or 4G [default: half of what the cgroup or machine allows]
    #[arg(long, value_name = "SIZE", value_parser = values::size, help_heading = RUNNING)]
    pub memory_limit: Option<u64>,

    /// Where to spill, and to unpack archives [default: TMPDIR]
    #[arg(long, value_name = "FOLDER", help_heading = RUNNING)]
    pub temp_dir: Option<PathBuf>,

    /// Skip inputs that cannot be converted, name each, and exit with 3
    #[arg(long, help_heading = RUNNING)]
    pub keep_going: bool,

    /// Convert what is left of inputs that are cut off or damaged, say what was lost, and exit with 3
    #[arg(long, help_heading = RUNNING)]
    pub salvage: bool,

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
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = IGNORED)]
    automerge_limit: Vec<String>,

    /// Counters are always annotated
    #[arg(long, help_heading = IGNORED)]
    annotate_pmc: bool,

    /// The trace is written directly
    #[arg(long, value_name = "NAME", help_heading = IGNORED)]
    perfetto_backend: Vec<String>,

    /// There is no buffer to fill
    #[arg(long, value_name = "POLICY", help_heading = IGNORED)]
    perfetto_buffer_fill_policy: Vec<String>,

    /// There is no buffer
    #[arg(long, value_name = "KB", allow_negative_numbers = true, help_heading = IGNORED)]
    perfetto_buffer_size: Vec<String>,

    /// There is no shared memory
    #[arg(long, value_name = "KB", allow_negative_numbers = true, help_heading = IGNORED)]
    perfetto_shmem_size_hint: Vec<String>,

    /// There is one way to export
    #[arg(long, value_name = "NAME", help_heading = IGNORED)]
    export_backend: Vec<String>,
}

/// Lists add up when they are repeated, and a second value for any other flag is refused. A switch can do no harm.
fn allow_repeated_switch(flag: Arg) -> Arg {
    let id = flag.get_id().clone();
    if matches!(flag.get_action(), ArgAction::SetTrue) { flag.overrides_with(id) } else { flag }
}
