//! Turns flags into the library's options.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ArgMatches;
use clap::parser::ValueSource;
use rocpd2otf2::internal::{SMALLEST_MEMORY_LIMIT, STANDARD_OUTPUT, expand_placeholders};
use rocpd2otf2::{AgentIndex, Bound, Edges, GroupBy, KernelNames, Options};

use super::flags::{Addition, AgentNumbering, Flags, Format, Grouping, KernelNameForm};

/// Also returns warnings about flags that have no effect.
pub fn from_flags(flags: &Flags, matches: &ArgMatches) -> Result<(Options, Vec<String>)> {
    let mut options = Options::default();
    let mut warnings = set_outputs(&mut options, flags, matches)?;
    options.inputs.clone_from(&flags.input);
    let report =
        flags.report.as_deref().map(|path| if path == "-" { Path::new(STANDARD_OUTPUT) } else { path });
    options.report = report.map(expand_placeholders).transpose()?;
    if let Some(report) = &options.report {
        let in_archive = options.otf2.as_ref().is_some_and(|anchor| {
            ["otf2", "def", ""].iter().any(|ending| report.starts_with(anchor.with_extension(ending)))
        });
        ensure!(
            !in_archive && options.perfetto != options.report,
            "--report {} would be part of the trace",
            report.display()
        );
    }
    options.compress = flags.compress;
    options.keep_going = flags.keep_going;
    options.rank_variable.clone_from(&flags.rank_env);
    options.alignment.clone_from(&flags.align);

    let selection = &mut options.selection;
    selection.start = flags.start.clone().or(flags.start_marker.clone().map(Bound::Marker));
    selection.end = flags.end.clone().or(flags.end_marker.clone().map(Bound::Marker));
    selection.edges = match (flags.clip, flags.inclusive) {
        (true, _) => Edges::Clip,
        (_, Some(false)) => Edges::Keep,
        _ => Edges::Drop,
    };
    selection.ranks.clone_from(&flags.ranks);
    selection.hosts.clone_from(&flags.hosts);
    selection.gpus.clone_from(&flags.gpus);
    selection.categories.clone_from(&flags.categories);
    selection.excluded_categories.clone_from(&flags.exclude_categories);
    selection.kernels.clone_from(&flags.kernels);
    selection.dispatches.clone_from(&flags.dispatches);
    selection.min_duration = flags.min_duration.unwrap_or(0);

    let adds = |addition| flags.add.contains(&addition) || flags.add.contains(&Addition::All);
    options.additions.memory = adds(Addition::Memory);
    options.additions.counters = adds(Addition::Counters);
    options.additions.arrows = adds(Addition::Arrows);
    options.additions.gpu_ranges = adds(Addition::GpuRanges);
    options.additions.args = adds(Addition::Args) || flags.annotate_args;
    options.group_by =
        flags.group_by.or(flags.group_by_queue.then_some(Grouping::Queue)).map(|grouping| match grouping {
            Grouping::Thread => GroupBy::Thread,
            Grouping::Queue => GroupBy::Queue,
            Grouping::Stream => GroupBy::Stream,
        });
    options.agent_index = match flags.agent_index_value {
        AgentNumbering::Absolute => AgentIndex::Absolute,
        AgentNumbering::Relative => AgentIndex::Relative,
        AgentNumbering::TypeRelative => AgentIndex::TypeRelative,
    };
    options.kernel_names = match flags.kernel_names {
        KernelNameForm::Full => KernelNames::Full,
        KernelNameForm::Short => KernelNames::Short,
        KernelNameForm::Mangled => KernelNames::Mangled,
    };
    options.kernel_rename = flags.kernel_rename;
    options.gpus_as_threads = flags.gpus_as_threads;
    options.omit_kfd_details = flags.no_annotate_kfd;

    options.jobs = flags.jobs;
    options.memory_limit = flags.memory_limit;
    options.temp_dir = flags.temp_dir.as_deref().map(expand_placeholders).transpose()?;
    if flags.compress && options.perfetto.is_none() {
        warnings.push("--compress has no effect, since OTF2 cannot be compressed".into());
    }
    Ok((options, warnings))
}

fn set_outputs(options: &mut Options, flags: &Flags, matches: &ArgMatches) -> Result<Vec<String>> {
    // A variable that is set but empty counts as unset.
    let expanded = |value: &OsStr, default: &str| {
        expand_placeholders(Path::new(if value.is_empty() { default.as_ref() } else { value }))
    };
    let (name, folder) =
        (expanded(&flags.output_file, "out")?, expanded(&flags.output_path, "rocpd-output-data")?);
    let named_format = match name.extension().and_then(OsStr::to_str) {
        Some("otf2") => Some(Format::Otf2),
        Some("pftrace") => Some(Format::Pftrace),
        _ => None,
    };
    let formats = if flags.output_format.is_empty() {
        &[named_format.unwrap_or(Format::Otf2)][..]
    } else {
        &flags.output_format
    };
    ensure!(
        named_format.is_none_or(|named| formats.contains(&named)),
        "-o {} names a format that -f does not ask for",
        name.display()
    );

    let is_stdout = named_format.is_none() && folder == Path::new("stdout");
    ensure!(
        !(is_stdout && formats.contains(&Format::Otf2)),
        "an OTF2 trace is many files and cannot go to standard output"
    );
    let path = |extension: &str| -> PathBuf {
        match named_format {
            Some(_) => name.with_extension(extension),
            None if is_stdout => STANDARD_OUTPUT.into(),
            None => {
                let mut file = name.clone().into_os_string();
                file.push(format!("_results.{extension}"));
                folder.join(file)
            }
        }
    };
    options.otf2 = formats.contains(&Format::Otf2).then(|| path("otf2"));
    options.perfetto = formats.contains(&Format::Pftrace).then(|| path("pftrace"));

    let ignores_folder =
        named_format.is_some() && matches.value_source("output_path") == Some(ValueSource::CommandLine);
    Ok(ignores_folder
        .then(|| format!("-d has no effect, since -o {} is an exact path", name.display()))
        .into_iter()
        .collect())
}

/// AMD takes any other word for false, which would turn a typing error into the opposite selection.
pub fn parse_truth(text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "off" | "0" => Ok(false),
        _ => bail!("expected true or false"),
    }
}

pub fn parse_regex(text: &str) -> Result<String> {
    Ok(regex::Regex::new(text)?.as_str().into())
}

/// In powers of 1,024, as Slurm reads `--mem`.
pub fn parse_memory_limit(text: &str) -> Result<u64> {
    let lower = text.to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|prefix| {
        [format!("{prefix}ib"), format!("{prefix}b"), prefix.to_string()].iter().any(|own| own == unit)
    });
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * 1024_f64.powi(power as i32));
    let bytes = bytes.context("expected a size like 200M or 4G")? as u64;
    ensure!(bytes >= SMALLEST_MEMORY_LIMIT, "the least that works is {}M", SMALLEST_MEMORY_LIMIT >> 20);
    Ok(bytes)
}

pub fn parse_jobs(text: &str) -> Result<NonZeroUsize> {
    text.parse().ok().context("expected a whole number of at least 1")
}
