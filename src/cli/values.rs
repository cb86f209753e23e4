//! Reads the values of flags.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

/// A format's name is also the extension of its default file name, and what the library calls the format.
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

/// AMD takes any other word for false, which would turn a typing error into the opposite selection.
pub fn truth(text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Ok(false),
        _ => bail!("expected true or false"),
    }
}

/// The percent sign is required, since a bare 0.05 could mean 5% or 0.05%.
pub fn percentage(text: &str) -> Result<f64> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    number
        .filter(|number| (0.0..f64::INFINITY).contains(number))
        .context("expected a percentage, like 5% or 2.5%")
}

pub fn pattern(text: &str) -> Result<String> {
    Ok(regex::Regex::new(text)?.as_str().into())
}

/// An item of a list like `a, b`.
pub fn word(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "expected names with commas between them");
    Ok(text.trim().into())
}

pub fn count(text: &str) -> Result<NonZeroUsize> {
    text.parse().ok().context("expected a whole number of at least 1")
}

/// Reads a size in powers of 1,024, as Slurm reads `--mem`.
pub fn size(text: &str) -> Result<u64> {
    const EXPECTED: &str = "expected a size like 200M or 4G";
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix).context(EXPECTED)?;
    let number: f64 = number.trim().parse().ok().context(EXPECTED)?;
    let bytes = (number * 1024_f64.powi(power as i32)) as u64;
    ensure!(bytes > 0, EXPECTED);
    Ok(bytes)
}
