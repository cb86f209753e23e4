//! The parts of the help that belong to no single flag.

macro_rules! about {
    () => {
        "Converts AMD GPU profiles (rocPD, rpd, PyTorch) to OTF2 and Perfetto traces"
    };
}

macro_rules! examples {
    () => {
        "\
Examples:
  rocpd2otf2 run.db                     # an OTF2 trace, for Vampir or ViTE
  rocpd2otf2 run.db -o run.pftrace      # a Perfetto trace
  rocpd2otf2 job/ --summary             # where the time goes, and why
  rocpd2otf2 job/ -o job.html           # the same as a page
  rocpd2otf2 job/ --range 'step 25' --ranks 0-7 -o step.pftrace
  rocpd2otf2 record -d job -- ./app     # log MPI calls; see `record --help`"
    };
}

pub const ABOUT: &str = about!();
pub const EXAMPLES: &str = examples!();
pub const TEMPLATE: &str = "{about}\n\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";
pub const EXIT_CODES: &str = "Exit codes: 0 success, 1 failure, 2 wrong usage, 3 inputs were skipped or salvaged, 4 slower than --fail-above.";

/// What `-h` prints: the flags that a new user needs, on one screen of 80 columns.
pub const SHORT: &str = concat!(
    about!(),
    "\n\n",
    examples!(),
    "

Usage: rocpd2otf2 [OPTIONS] <PATH>...    (databases, folders, archives or globs)

Output:
  -o NAME              NAME.otf2, NAME.pftrace or NAME.html is the exact path;
                       any other NAME gives FOLDER/NAME_results.otf2
  -d FOLDER            Default: rocpd-output-data
  -f FORMAT...         Any of otf2, pftrace and html, from one reading
  --summary [TABLES]   Write no trace; print what a step costs, and why
  --compare BASE       Write no trace; print what changed since that run
  --list               Write no trace; print ranks, GPUs, categories and ranges

Cutting a job down:
  --range NAME         A range and the GPU work that it launched: 'step 25',
                       'step {20..22}', decode#3 or decode#slowest
  --start, --end TIME  A window, like --start +1.5s --end 80%
  --ranks LIST         Like 0,4-7; there are also --hosts and --gpus
  --max-size SIZE      Merge short spans until the trace fits, like 200M

Making it easy to read:
  --kernel-names FORM  full, short, mangled, or range (which launched it)
  --track-names FORM   full or short
  --add LIST           gpu-ranges, busy, collectives, graphs, args, ... or all

When something is wrong:
  --keep-going         Skip inputs that cannot be converted
  --salvage            Convert what is left of a cut-off or damaged capture
  --align HOW          How hosts get one time axis; by default, by collectives
  --rank-from REGEX    Take ranks from the paths, if none were recorded

--help lists every flag.
"
);
