//! Works out from `-o`, `-d`, `-f` and `--report` what is written where.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, ValueEnum};
use rocpd2otf2::internal::{STANDARD_OUTPUT, claims_path, expand_placeholders, shown, with_ending};
use rocpd2otf2::{Annotations, Options, SummaryFormat};

use super::flags::Flags;
use super::screen::fit_to_screen;
use super::values::OutputFormat;

/// Returns warnings about flags that have no effect, or probably not the one that was meant.
pub fn set(
    options: &mut Options,
    flags: &Flags,
    matches: &ArgMatches,
    default: OutputFormat,
) -> Result<Vec<String>> {
    let naming = Naming::new(flags, &options.command_line)?;
    let mut formats = formats(flags, &naming, default)?;
    let is_typed = |flag: &str| matches.value_source(flag) == Some(ValueSource::CommandLine);
    let mut warnings = Vec::new();

    if let Some(summary) = &mut options.summary {
        if let Some(Exact { names: Named::Summary(format), .. }) = naming.exact {
            ensure!(
                flags.summary_format.is_none_or(|asked| asked == format),
                "-o {} names another format than --summary-format does",
                shown(&naming.name)
            );
            summary.path = naming.name.clone();
            summary.format = format;
        } else {
            fit_to_screen(summary);
            if !["output_file", "output_path", "output_format"].into_iter().any(is_typed) {
                formats.retain(|format| *format == OutputFormat::Html);
            }
        }
    }
    let target = |format| formats.contains(&format).then(|| naming.path(format));
    options.otf2 = target(OutputFormat::Otf2);
    options.perfetto = target(OutputFormat::Pftrace);
    options.html = target(OutputFormat::Html);
    options.report = match flags.report.as_deref() {
        Some(path) if path == "-" => Some(STANDARD_OUTPUT.into()),
        path => path.map(|path| expand_placeholders(path, &options.command_line)).transpose()?,
    };
    ensure!(
        options.otf2.as_deref() != Some(Path::new(STANDARD_OUTPUT)),
        "an OTF2 trace is many files and cannot go to standard output\nPass -f pftrace, or name a folder."
    );

    if naming.exact.is_some() && is_typed("output_path") {
        warnings.push(format!("-d has no effect, since -o {} is an exact path", shown(&naming.name)));
    }
    if let Some(format) = formats.first().filter(|_| !flags.list) {
        warnings.extend(naming.misunderstanding(*format));
    }
    warnings.extend(without_effect(flags, options).map(String::from));
    Ok(warnings)
}

fn formats(flags: &Flags, naming: &Naming, default: OutputFormat) -> Result<Vec<OutputFormat>> {
    let formats = flags.output_format.clone();
    let named = match naming.exact.as_ref().map(|exact| exact.names) {
        Some(Named::Summary(_)) if formats.is_empty() => return Ok(formats),
        Some(Named::Output(format)) => Some(format),
        _ => None,
    };
    if formats.is_empty() {
        return Ok(vec![named.unwrap_or(default)]);
    }
    ensure!(
        !formats.contains(&OutputFormat::Csv),
        "this program does not write the rows as CSV\n\
         AMD's rocpd2csv does that. For totals, pass --summary kernels --summary-format csv."
    );
    ensure!(
        named.is_none_or(|named| formats.contains(&named)),
        "-o {} names a format that -f does not ask for",
        shown(&naming.name)
    );
    Ok(formats)
}

fn without_effect(flags: &Flags, options: &Options) -> impl Iterator<Item = &'static str> {
    let lacks_perfetto = options.perfetto.is_none();
    let lacks_trace = lacks_perfetto && options.otf2.is_none();
    let is_whole_summary =
        options.summary.as_ref().is_some_and(|summary| summary.format != SummaryFormat::Text);
    let cases = [
        (
            flags.compress && lacks_perfetto,
            "--compress has no effect, since only Perfetto traces are compressed",
        ),
        (
            flags.annotations == Some(Annotations::Amd) && lacks_perfetto,
            "--annotations has no effect, since no Perfetto trace is written",
        ),
        (flags.max_size.is_some() && lacks_trace, "--max-size has no effect, since no trace is written"),
        (
            flags.step.is_some() && options.summary.is_none() && options.html.is_none(),
            "--step has no effect without --summary, --compare or a page",
        ),
        (flags.top.is_some() && is_whole_summary, "--top has no effect, since JSON and CSV have every row"),
    ];
    cases.into_iter().filter_map(|(applies, warning)| applies.then_some(warning))
}

/// `-o` and `-d`, with their placeholders expanded.
struct Naming {
    name: PathBuf,
    folder: PathBuf,
    exact: Option<Exact>,
}

/// A name whose ending asks for a format, like `out/step.pftrace.gz`.
struct Exact {
    names: Named,
    /// The name without its ending, like `out/step`.
    stem: PathBuf,
    /// The ending, like `.pftrace.gz`.
    ending: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum Named {
    Output(OutputFormat),
    Summary(SummaryFormat),
}

const SUMMARY_ENDINGS: [(&str, SummaryFormat); 3] =
    [(".json", SummaryFormat::Json), (".csv", SummaryFormat::Csv), (".txt", SummaryFormat::Text)];

impl Naming {
    fn new(flags: &Flags, command_line: &[OsString]) -> Result<Self> {
        // A variable that is set but empty counts as unset.
        let expanded = |value: &OsStr, default: &str| {
            expand_placeholders(
                Path::new(if value.is_empty() { default.as_ref() } else { value }),
                command_line,
            )
        };
        let name = expanded(&flags.output_file, "out")?;
        let folder = expanded(&flags.output_path, "rocpd-output-data")?;
        Ok(Self { exact: Exact::of(&name, flags.summary.is_some() || flags.compare.is_some()), name, folder })
    }

    fn path(&self, format: OutputFormat) -> PathBuf {
        match &self.exact {
            Some(exact) if exact.names == Named::Output(format) => with_ending(&exact.stem, exact.ending),
            Some(exact) => with_ending(&exact.stem, &format!(".{}", extension(format))),
            None if self.folder == Path::new("stdout") => STANDARD_OUTPUT.into(),
            None => self.folder.join(with_ending(&self.name, &format!("_results.{}", extension(format)))),
        }
    }

    /// A warning for a name that was probably meant as a folder, or as a file of some other format.
    fn misunderstanding(&self, format: OutputFormat) -> Option<String> {
        let path = self.path(format);
        if self.exact.is_some() || path == Path::new(STANDARD_OUTPUT) {
            return None;
        }
        let name = shown(&self.name);
        let advice = if name.ends_with('/') {
            format!("To choose the folder, pass -d {name} in place of -o.")
        } else {
            let extension = self.name.extension()?.to_str()?.to_ascii_lowercase();
            advice_on_extension(&extension)?.into()
        };
        Some(format!("-o {name} is only the start of the name, so the result is {}\n{advice}", shown(&path)))
    }
}

impl Exact {
    fn of(name: &Path, has_summary: bool) -> Option<Self> {
        let without_last_slash = name.components().as_path();
        let is_summary =
            |(ending, _): &(&str, _)| has_summary && name.as_os_str().as_bytes().ends_with(ending.as_bytes());
        let (ending, names) = match SUMMARY_ENDINGS.into_iter().find(is_summary) {
            Some((ending, format)) => (ending, Named::Summary(format)),
            None => {
                let (format, ending) = claims_path(without_last_slash)?;
                (ending, Named::Output(OutputFormat::from_str(format, false).ok()?))
            }
        };
        let stem = without_last_slash.as_os_str().as_bytes().strip_suffix(ending.as_bytes())?;
        let is_ending_alone = stem.is_empty() || stem.ends_with(b"/");
        if is_ending_alone {
            return None;
        }
        Some(Self { names, stem: OsStr::from_bytes(stem).into(), ending })
    }
}

/// Only these extensions suggest a mistake, since `v1.2` and `node7.cluster` are good names.
fn advice_on_extension(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "json" => {
            "No trace is written as JSON. For Perfetto's UI, pass -o NAME.pftrace; \
             for figures, add --summary."
        }
        "csv" => "AMD's rocpd2csv writes the rows as CSV. For totals, add --summary kernels.",
        "txt" => "For a text, add --summary.",
        "gz" | "zip" | "zst" | "xz" => "For a compressed trace, pass -o NAME.pftrace.gz.",
        "otf" | "otf2" | "trace" | "pftrace" | "perfetto" | "proto" | "pb" | "htm" | "html" => {
            "For an exact path, end the name in .otf2, .pftrace or .html."
        }
        _ => return None,
    })
}

fn extension(format: OutputFormat) -> String {
    format.to_possible_value().expect("every format has a name").get_name().into()
}
