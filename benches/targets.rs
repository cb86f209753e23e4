//! Measures the speed and memory targets on generated input. `docs/performance.md` has the method.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rocpd_fixtures::workload::{Order, write_job};
use wait4::Wait4;

const PROGRAM: &str = env!("CARGO_BIN_EXE_rocpd2otf2");
const MILLION: u64 = 1_000_000;
const MIB: f64 = 1_048_576.0;
/// Name, rows per database, and databases.
const INPUTS: [(&str, u64, i64); 4] =
    [("1m", MILLION, 1), ("10m", 10 * MILLION, 1), ("16", 125_000, 16), ("2000", 1_000, 2_000)];

#[derive(Parser)]
struct Flags {
    /// A program that runs AMD's converter, as `PROGRAM DATABASE FOLDER`
    #[arg(long, value_name = "PROGRAM")]
    amd: Option<PathBuf>,
    /// A program, or its C source, that only scans and writes, as `PROGRAM DATABASE FOLDER`
    #[arg(long, value_name = "PROGRAM")]
    floor: Option<PathBuf>,
    /// Another build of rocpd2otf2 to compare with, such as the static one
    #[arg(long, value_name = "PROGRAM")]
    other: Option<PathBuf>,
    /// Writes the inputs instead of the project's own workload, as `PROGRAM FOLDER ROWS RANKS`
    #[arg(long, value_name = "PROGRAM")]
    generator: Option<PathBuf>,
    /// Holds the inputs (3 GB), which are reused if they are there
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/benchmark"))]
    folder: PathBuf,
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy)]
struct Sample {
    wall: f64,
    cpu: f64,
    peak_bytes: f64,
    read_calls: f64,
}

struct Samples(BTreeMap<&'static str, Vec<Sample>>);

fn main() -> Result<()> {
    let flags = Flags::parse();
    for (name, rows, ranks) in INPUTS {
        generate(&flags, name, rows, ranks)?;
    }
    let mut commands = commands(&flags)?;
    let (output, mut samples) = (flags.folder.join("output"), Samples(BTreeMap::new()));
    let mut digests = BTreeMap::new();
    // Round 0 warms the cache. Taking turns lets a drifting machine affect both sides of a ratio alike.
    for round in 0..=flags.rounds {
        eprintln!("round {round} of {}", flags.rounds);
        for (name, command) in &mut commands {
            // It takes a minute a run.
            if *name == "amd 1m" && !(1..=3).contains(&round) {
                continue;
            }
            let sample = measure(command).with_context(|| format!("cannot run {command:?}"))?;
            if round > 0 {
                samples.0.entry(name).or_default().push(sample);
            } else if name.starts_with("10m") {
                digests.insert(*name, digest(&output)?);
            }
            fs::remove_dir_all(&output)?;
        }
    }
    samples.print(digests["10m"] == digests["10m limited"]);
    Ok(())
}

fn generate(flags: &Flags, name: &str, rows: u64, ranks: i64) -> Result<()> {
    let (folder, unfinished) = (flags.folder.join(name), flags.folder.join("unfinished"));
    if folder.exists() {
        return Ok(());
    }
    eprintln!("generating {}", folder.display());
    if unfinished.exists() {
        fs::remove_dir_all(&unfinished)?;
    }
    match &flags.generator {
        Some(program) => {
            _ = measure(Command::new(program).arg(&unfinished).args([rows.to_string(), ranks.to_string()]))?
        }
        None => write_job(&unfinished, rows, ranks, Order::Recorded),
    }
    Ok(fs::rename(unfinished, folder)?)
}

/// Those that are compared are neighbours.
fn commands(flags: &Flags) -> Result<Vec<(&'static str, Command)>> {
    let output = flags.folder.join("output");
    let convert = |program: &Path, input: &str, arguments: &str| {
        let mut command = Command::new(program);
        command.arg("-i").arg(flags.folder.join(input)).arg("-d").arg(&output).args(arguments.split(' '));
        command
    };
    let ours = |input, arguments| Some(convert(PROGRAM.as_ref(), input, arguments));
    let baseline = |program: &Option<PathBuf>, input: &str| {
        let files = walkdir::WalkDir::new(flags.folder.join(input)).into_iter().flatten();
        let mut command = Command::new(program.as_ref()?);
        command
            .args(files.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()))
            .arg(&output);
        Some(command)
    };
    let floor = flags.floor.as_deref().map(|floor| compiled(floor, &flags.folder)).transpose()?;
    // What this machine's second core adds to work that shares nothing is the most that -j 2 can gain.
    let mut two_at_once = Command::new("sh");
    let script = r#""$0" -j 1 -i "$1" -d "$2" -o a & "$0" -j 1 -i "$1" -d "$2" -o b && wait $!"#;
    two_at_once.args(["-c", script, PROGRAM]).arg(flags.folder.join("1m")).arg(&output);
    let commands = [
        ("floor 1m", baseline(&floor, "1m")),
        ("1m -j 1", ours("1m", "-j 1")),
        ("1m", ours("1m", "-j 2")),
        ("1m -j 1, two at once", Some(two_at_once)),
        ("1m other", flags.other.as_ref().map(|other| convert(other, "1m", "-j 2"))),
        ("1m pftrace", ours("1m", "-j 2 -f pftrace")),
        ("amd 1m", baseline(&flags.amd, "1m")),
        ("floor 10m", baseline(&floor, "10m")),
        ("10m", ours("10m", "-j 2")),
        ("10m limited", ours("10m", "-j 2 --memory-limit 200M")),
        ("16 -j 1", ours("16", "-j 1")),
        ("16", ours("16", "-j 2")),
        ("2000", ours("2000", "-j 2")),
    ];
    Ok(commands.into_iter().filter_map(|(name, command)| Some((name, command?))).collect())
}

fn compiled(program: &Path, folder: &Path) -> Result<PathBuf> {
    if program.extension().is_none_or(|extension| extension != "c") {
        return Ok(program.into());
    }
    let (binary, script) =
        (folder.join("floor"), r#"cc -O2 "$0" -o "$1" -lsqlite3 $(pkg-config --cflags --libs otf2)"#);
    ensure!(
        Command::new("sh").args(["-c", script]).arg(program).arg(&binary).status()?.success(),
        "cannot compile the floor"
    );
    Ok(binary)
}

fn measure(command: &mut Command) -> Result<Sample> {
    // The kernel adds a child's counts to its parent's when it is waited for.
    let read_calls = || -> Option<f64> {
        fs::read_to_string("/proc/self/io")
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix("syscr: "))?
            .parse()
            .ok()
    };
    let (reads_before, started) = (read_calls(), Instant::now());
    let ended = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    let wall = started.elapsed().as_secs_f64();
    ensure!(ended.status.success(), "{}", ended.status);
    Ok(Sample {
        wall,
        cpu: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        peak_bytes: ended.rusage.maxrss as f64,
        read_calls: read_calls().zip(reads_before).map_or(f64::NAN, |(after, before)| after - before),
    })
}

/// Of all files but the anchor, which holds a random id.
fn digest(folder: &Path) -> Result<u32> {
    let mut sum = flate2::CrcWriter::new(std::io::sink());
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "evt" || extension == "def") {
            std::io::copy(&mut fs::File::open(path)?, &mut sum)?;
        }
    }
    Ok(sum.crc().sum())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

impl Samples {
    fn median(&self, name: &str, value: fn(&Sample) -> f64) -> Option<f64> {
        Some(median(self.0.get(name)?.iter().map(value)))
    }

    /// The median of the rounds' ratios of wall time.
    fn ratio(&self, above: &str, below: &str) -> Option<f64> {
        Some(median(
            self.0.get(above)?.iter().zip(self.0.get(below)?).map(|(above, below)| above.wall / below.wall),
        ))
    }

    fn print(&self, is_same_when_limited: bool) {
        println!(
            "| run | wall s | fastest to slowest | CPU s | peak MiB | read calls |\n|---|---|---|---|---|---|"
        );
        for (name, samples) in &self.0 {
            let [wall, cpu, peak, reads] = [
                |own: &Sample| own.wall,
                |own: &Sample| own.cpu,
                |own: &Sample| own.peak_bytes / MIB,
                |own: &Sample| own.read_calls,
            ]
            .map(|value| median(samples.iter().map(value)));
            let (fastest, slowest) = samples
                .iter()
                .fold((f64::MAX, 0.0), |(least, most), own| (own.wall.min(least), own.wall.max(most)));
            println!(
                "| {name} | {wall:.2} | {fastest:.2} to {slowest:.2} | {cpu:.2} | {peak:.0} | {reads:.0} |"
            );
        }

        let peak = |name| self.0[name].iter().map(|sample| sample.peak_bytes).reduce(f64::max);
        let (at_least, at_most) = (true, false);
        println!("\n| measure | result | target | met |\n|---|---|---|---|");
        for (measure, result, is_minimum, target) in [
            (
                "times faster than AMD's converter, 1 million rows",
                self.ratio("amd 1m", "1m"),
                at_least,
                120.0,
            ),
            ("time against the floor, 1 million rows", self.ratio("1m", "floor 1m"), at_most, 1.0),
            ("time against the floor, 10 million rows", self.ratio("10m", "floor 10m"), at_most, 1.0),
            ("speed of `-j 2` against `-j 1`, one database", self.ratio("1m -j 1", "1m"), at_least, 1.7),
            ("speed of `-j 2` against `-j 1`, 16 databases", self.ratio("16 -j 1", "16"), at_least, 1.7),
            (
                "time per row, 10 million against 1 million",
                self.ratio("10m", "1m").map(|ratio| ratio / 10.0),
                at_most,
                1.2,
            ),
            ("time of `-f pftrace` against `-f otf2`", self.ratio("1m pftrace", "1m"), at_most, 1.5),
            ("peak bytes a row, 10 million rows", peak("10m").map(|bytes| bytes / 1e7), at_most, 64.0),
            (
                "peak MiB with `--memory-limit 200M`",
                peak("10m limited").map(|bytes| bytes / MIB),
                at_most,
                200.0,
            ),
            ("time with that limit against without", self.ratio("10m limited", "10m"), at_most, 2.0),
            ("time of 2,000 databases against the same rows in 16", self.ratio("2000", "16"), at_most, 3.0),
            ("time of the other build against this one", self.ratio("1m other", "1m"), at_most, 1.1),
        ] {
            let Some(result) = result else { continue };
            let (bound, is_met) =
                if is_minimum { ("at least", result >= target) } else { ("at most", result <= target) };
            println!(
                "| {measure} | {result:.2} | {bound} {target} | {} |",
                if is_met { "yes" } else { "**no**" }
            );
        }
        println!("\nThe trace is the same with the memory limit: {is_same_when_limited}");
        let ceiling = self.ratio("1m -j 1", "1m -j 1, two at once").map_or(f64::NAN, |ratio| 2.0 * ratio);
        println!("Speed of two separate runs at once against one: {ceiling:.2}");
        for name in ["1m", "10m", "16", "2000"] {
            // On two threads, the time in which one of them is idle is serial.
            let serial =
                self.median(name, |own| (2.0 * own.wall - own.cpu) / own.cpu * 100.0).unwrap_or(f64::NAN);
            println!("Serial fraction of {name}: {serial:.1}%");
        }
    }
}
