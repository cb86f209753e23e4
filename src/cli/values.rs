//! Reads the values of flags.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rocpd2otf2::internal::{SMALLEST_MEMORY_LIMIT, parse_duration};
use rocpd2otf2::{AgentIndex, Annotations, Bound, GroupBy, KernelNames, RangeNames};
use rocpd2otf2::{SummaryFormat, SummaryTable, TrackNames};

/// The words that a flag takes, each with its meaning.
type Choices<T> = &'static [(&'static str, T)];

pub const GROUPINGS: Choices<GroupBy> =
    &[("thread", GroupBy::Thread), ("queue", GroupBy::Queue), ("stream", GroupBy::Stream)];
pub const KERNEL_NAMES: Choices<KernelNames> = &[
    ("full", KernelNames::Full),
    ("short", KernelNames::Short),
    ("mangled", KernelNames::Mangled),
    ("range", KernelNames::Range),
];
pub const RANGE_NAMES: Choices<RangeNames> = &[("full", RangeNames::Full), ("short", RangeNames::Short)];
pub const TRACK_NAMES: Choices<TrackNames> = &[("full", TrackNames::Full), ("short", TrackNames::Short)];
pub const ANNOTATIONS: Choices<Annotations> = &[("own", Annotations::Own), ("amd", Annotations::Amd)];
pub const AGENT_INDEXES: Choices<AgentIndex> = &[
    ("absolute", AgentIndex::Absolute),
    ("relative", AgentIndex::Relative),
    ("type-relative", AgentIndex::TypeRelative),
];
pub const SUMMARY_TABLES: Choices<SummaryTable> = &[
    ("findings", SummaryTable::Findings),
    ("gpus", SummaryTable::Gpus),
    ("kernels", SummaryTable::Kernels),
    ("ranges", SummaryTable::Ranges),
    ("calls", SummaryTable::Calls),
    ("copies", SummaryTable::Copies),
];
pub const SUMMARY_FORMATS: Choices<SummaryFormat> =
    &[("text", SummaryFormat::Text), ("json", SummaryFormat::Json), ("csv", SummaryFormat::Csv)];

/// Each is also the extension of its default file name, and what the library calls the format.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Otf2,
    #[value(alias = "perfetto")]
    Pftrace,
    Html,
    // AMD's scripts ask for it, and get an error that says where to turn.
    #[value(hide = true)]
    Csv,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Addition {
    Memory,
    Counters,
    Arrows,
    GpuRanges,
    Args,
    Busy,
    Graphs,
    Collectives,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}

/// For the library's enums, which know nothing of clap.
pub fn one_of<T: Copy + Send + Sync + 'static>(choices: Choices<T>) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(word, _)| *word)).map(|given| {
        let choice = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&given));
        choice.expect("clap passes on only possible values").1
    })
}

/// AMD takes any other word for false, which would turn a typing error into the opposite selection.
pub fn truth(text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Ok(false),
        _ => bail!("expected true or false"),
    }
}

pub fn pattern(text: &str) -> Result<String> {
    Ok(regex::Regex::new(text)?.as_str().into())
}

pub fn count(text: &str) -> Result<NonZeroUsize> {
    text.parse().ok().context("expected a whole number of at least 1")
}

pub fn bound(text: &str) -> Result<Bound> {
    let number = text.trim().trim_start_matches('+');
    ensure!(
        !is_meant_as_seconds(number),
        "a plain number is in nanoseconds; for {number} seconds after the first event, write +{number}s"
    );
    match text.parse() {
        Err(_) if parse_duration(number).is_ok() => {
            bail!("for the time {number} after the first event, write +{number}")
        }
        outcome => outcome,
    }
}

pub fn duration(text: &str) -> Result<u64> {
    ensure!(!is_meant_as_seconds(text), "a plain number is in nanoseconds; give a unit, like {text}s");
    parse_duration(text)
}

/// Nobody means nanoseconds by `1.5` or `2.0`. A script may by `1.5e9` or `81234567890.5`.
fn is_meant_as_seconds(text: &str) -> bool {
    const SECOND: f64 = 1e9;
    let Ok(number) = text.parse::<f64>() else { return false };
    let has_decimals = text.contains('.') && !text.contains(['e', 'E']);
    number > 0.0 && number < SECOND && (has_decimals || number.fract() != 0.0)
}

/// In powers of 1,024, as Slurm reads `--mem`.
pub fn size(text: &str) -> Result<u64> {
    const EXPECTED: &str = "expected a size like 200M or 4G";
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|own| *own == prefix).context(EXPECTED)?;
    let number: f64 = number.trim().parse().ok().context(EXPECTED)?;
    let bytes = (number * 1024_f64.powi(power as i32)) as u64;
    ensure!(bytes > 0, EXPECTED);
    Ok(bytes)
}

pub fn memory_limit(text: &str) -> Result<u64> {
    let bytes = size(text)?;
    ensure!(bytes >= SMALLEST_MEMORY_LIMIT, "the least that works is {}M", SMALLEST_MEMORY_LIMIT >> 20);
    Ok(bytes)
}
