use std::path::PathBuf;

#[derive(clap::Parser)]
pub struct Flags {
    /// A program that runs AMD's converter, as `PROGRAM DATABASE FOLDER`
    #[arg(long, value_name = "PROGRAM")]
    pub amd: Option<PathBuf>,
    /// A program that only scans the rows and writes as many events, as `PROGRAM DATABASE FOLDER`
    #[arg(long, value_name = "PROGRAM")]
    pub floor: Option<PathBuf>,
    /// A folder with one job's gzipped PyTorch traces
    #[arg(long, value_name = "FOLDER")]
    pub pytorch: Option<PathBuf>,
    /// A Python that has HolisticTraceAnalysis
    #[arg(long, value_name = "PYTHON", requires = "pytorch")]
    pub hta: Option<PathBuf>,
    /// Inflates and parses the traces of `--pytorch`, and does nothing else
    #[arg(long, hide = true)]
    pub only_parse: bool,
    /// Hands this input to the library, and does nothing else. Without `--library-output` it is summarised.
    #[arg(long, hide = true)]
    pub library_input: Option<PathBuf>,
    #[arg(long, hide = true)]
    pub library_output: Option<PathBuf>,
    /// Another build of rocpd2otf2 to compare with, such as the static one or an earlier release
    #[arg(long, value_name = "PROGRAM")]
    pub other: Option<PathBuf>,
    /// Writes the workloads instead of the project's own generator, as `PROGRAM FOLDER ROWS RANKS`
    #[arg(long, value_name = "PROGRAM")]
    pub generator: Option<PathBuf>,
    /// Holds the inputs (7 GB), which are reused if they are there
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/benchmark"))]
    pub folder: PathBuf,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Multiplies the rows of the inputs that must stay within the memory limit
    #[arg(long, default_value_t = 1)]
    pub scale: u64,
    /// Measures only the targets whose line has this text; can be repeated
    #[arg(long, value_name = "TEXT")]
    pub only: Vec<String>,
    /// Writes the inputs and measures nothing
    #[arg(long)]
    pub only_generate: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}
