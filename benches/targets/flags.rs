use std::path::PathBuf;

#[derive(clap::Parser)]
pub struct Flags {
    /// A program that runs AMD's converter, as `PROGRAM DATABASE FOLDER`
    #[arg(long, value_name = "PROGRAM")]
    pub amd: Option<PathBuf>,
    /// Another build of rocpd2otf2 to compare with, such as the static one or an earlier release
    #[arg(long, value_name = "PROGRAM")]
    pub other: Option<PathBuf>,
    /// Writes the workloads instead of the project's own generator, as `PROGRAM FOLDER ROWS RANKS`
    #[arg(long, value_name = "PROGRAM")]
    pub generator: Option<PathBuf>,
    /// Holds the inputs (5 GB), which are reused if they are there
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/benchmark"))]
    pub folder: PathBuf,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Multiplies the rows of the inputs that must stay within the memory limit
    #[arg(long, default_value_t = 1)]
    pub scale: u64,
    /// Measures only the targets whose line has this text
    #[arg(long, value_name = "TEXT")]
    pub only: Option<String>,
    /// Writes the inputs and measures nothing
    #[arg(long)]
    pub only_generate: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}
