//! Measures the speed and memory targets on generated input. `docs/performance.md` has the method.

mod flags;
mod inputs;
mod measure;
mod runs;
mod tables;
mod targets;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use flags::Flags;
use measure::Samples;
use runs::Case;

/// AMD's converter takes a minute a run.
const MOST_SLOW_ROUNDS: u32 = 3;

fn main() -> Result<()> {
    let flags = Flags::parse();
    if flags.only_parse {
        return flags.pytorch.iter().flat_map(|folder| runs::files_in(folder)).try_for_each(|file| {
            let text = std::io::read_to_string(flate2::read::GzDecoder::new(fs::File::open(file)?))?;
            Ok(serde_json::from_str::<serde::de::IgnoredAny>(&text).map(drop)?)
        });
    }
    if let Some(input) = flags.library_input {
        return runs::call_library(input, flags.library_output);
    }
    let mut targets = targets::all(flags.scale);
    targets.retain(|target| {
        flags.only.is_empty() || flags.only.iter().any(|only| target.measure.contains(only))
    });
    targets.retain(|target| target.runs().all(|run| run.is_available(&flags)));
    ensure!(!targets.is_empty(), "no target is left to measure");
    let mut runs: Vec<Case> = Vec::new();
    for run in targets.iter().flat_map(|target| target.runs()) {
        if !runs.contains(run) {
            runs.push(run.clone());
        }
    }

    if flags.only_generate {
        return runs.iter().try_for_each(|run| run.input.generate(&flags));
    }
    // The inputs are written by a separate process, since a child's peak memory starts at its parent's.
    let mut generator = Command::new(std::env::current_exe()?);
    ensure!(
        generator.args(std::env::args_os().skip(1)).arg("--only-generate").status()?.success(),
        "cannot write the inputs"
    );

    let mut samples = Samples::default();
    let mut digests: BTreeMap<String, Vec<(String, u32)>> = BTreeMap::new();
    let output = flags.folder.join("output");
    // Round 0 warms the cache. Taking turns lets a drifting machine affect both sides of a ratio alike.
    for round in 0..=flags.rounds {
        eprintln!("round {round} of {}", flags.rounds);
        for run in runs.iter().filter(|run| !run.is_slow() || (1..=MOST_SLOW_ROUNDS).contains(&round)) {
            if output.exists() {
                fs::remove_dir_all(&output)?;
            }
            let mut command = run.command(&flags, &output)?;
            let sample = measure::measure(&mut command).with_context(|| format!("cannot run {command:?}"))?;
            if round > 0 {
                samples.add(run.to_string(), sample);
            } else if let Some(trace) = run.trace() {
                digests.entry(trace).or_default().push((run.to_string(), measure::digest(&output)?));
            }
        }
    }
    tables::print(&runs, &targets, &samples);

    let compared: Vec<_> = digests.values().filter(|same| same.len() > 1).collect();
    for same in &compared {
        let (first, digest) = &same[0];
        if let Some((second, _)) = same.iter().find(|(_, later)| later != digest) {
            anyhow::bail!("the traces of `{first}` and `{second}` differ");
        }
    }
    println!("\nThreads and memory limits left the trace unchanged in all {} comparisons.", compared.len());
    Ok(())
}
