//! The arguments of this conversion that a suggested command must repeat.

use std::path::Path;

use super::input_words::input_words;
use super::shell::{flag, quoted};
use crate::analysis::units::first_of;
use crate::api::{Alignment, KernelNames, Options, RangeNames};
use crate::model::AgentIndex;
use crate::support::text::shown;

const PROGRAM: &str = env!("CARGO_PKG_NAME");
const SECOND_NAME: &str = "rocpdconv";

/// Flags are quoted for a shell.
pub struct Invocation {
    /// The inputs and the base for a heading, like `job/0.db and 15 more`.
    pub input_names: String,
    pub base_name: Option<String>,
    /// The program, its inputs, and the flags that decide ranks, clocks and which rows count.
    pub start: String,
    /// `ranks`, `hosts` and `ranges` are repeated unless a cut chooses other ones.
    pub ranks: Option<String>,
    pub hosts: Option<String>,
    pub ranges: Option<String>,
    /// The flags for short names.
    pub names: String,
    /// The names of the flags that drop rows from within the run, which the budget ignores.
    pub filters: Vec<&'static str>,
}

impl Invocation {
    pub fn of(options: &Options) -> Self {
        let selection = &options.selection;
        let list = |items: &[String]| (!items.is_empty()).then(|| items.join(","));
        let filters = [
            ("--categories", list(&selection.categories)),
            ("--exclude-categories", list(&selection.excluded_categories)),
            ("--dispatches", selection.dispatches.as_ref().map(ToString::to_string)),
            ("--min-duration", (selection.min_duration > 0).then(|| format!("{}ns", selection.min_duration))),
        ];
        let mut filters: Vec<_> =
            filters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        filters.extend(selection.kernels.iter().map(|pattern| ("--kernels", pattern.clone())));

        let mut start = vec![program(options), "-i".into(), input_words(&options.inputs)];
        start.extend(reading_flags(options));
        start.extend(options.communication.iter().map(|pattern| flag("--communication", pattern)));
        start.extend(selection.gpus.as_ref().map(|gpus| flag("--gpus", gpus.to_string())));
        start.extend(filters.iter().map(|(name, value)| flag(name, value)));

        let ranges: Vec<_> = selection.ranges.iter().map(|range| flag("--range", range)).collect();
        let mut filters: Vec<_> = filters.into_iter().map(|(name, _)| name).collect();
        filters.dedup();

        Self {
            input_names: first_of(&Vec::from_iter(options.inputs.iter().map(|input| shown(input)))),
            base_name: options.compare.as_deref().map(shown),
            start: start.join(" "),
            ranks: selection.ranks.as_ref().map(|ranks| flag("--ranks", ranks.to_string())),
            hosts: list(&selection.hosts).map(|hosts| flag("--hosts", hosts)),
            ranges: (!ranges.is_empty()).then(|| ranges.join(" ")),
            names: name_flags(options),
            filters,
        }
    }
}

/// Names the program as it was called, since it may not be on the `PATH`, or ROCm's script may come first there. Any
/// other name than these two is replaced, since it could change the defaults.
fn program(options: &Options) -> String {
    let is_ours = |called: &Path| called.ends_with(PROGRAM) || called.ends_with(SECOND_NAME);
    let called = options.command_line.first().filter(|called| is_ours(called.as_ref()));
    called.map_or(PROGRAM.into(), quoted)
}

/// The flags that decide which processes there are, what their times mean, and what must not be written.
fn reading_flags(options: &Options) -> impl Iterator<Item = String> {
    let alignment = match &options.alignment {
        Alignment::Auto => None,
        Alignment::None => Some("none".into()),
        Alignment::Start => Some("start".into()),
        Alignment::Marker(name) => Some(format!("marker:{name}").into()),
        Alignment::File(path) => Some(Path::new(".").join(path).into_os_string()),
        Alignment::Collectives => Some("collectives".into()),
    };
    let agent_index = match options.agent_index {
        AgentIndex::Absolute => Some("absolute"),
        AgentIndex::Relative => None,
        AgentIndex::TypeRelative => Some("type-relative"),
    };
    let flags = [
        options.keep_going.then(|| "--keep-going".into()),
        options.salvage.then(|| "--salvage".into()),
        options.rank_variable.as_ref().map(|variable| flag("--rank-env", variable)),
        options.rank_pattern.as_ref().map(|pattern| flag("--rank-from", pattern)),
        alignment.map(|alignment| flag("--align", alignment)),
        agent_index.map(|index| flag("--agent-index-value", index)),
        options.whole_command.then(|| "--command".into()),
        options.memory_limit.map(|bytes| format!("--memory-limit {}M", bytes.div_ceil(1 << 20))),
        options.temp_dir.as_ref().map(|folder| flag("--temp-dir", folder)),
    ];
    flags.into_iter().flatten()
}

/// Kernels that were named after ranges stay so, since `--kernels` and the findings may use those names.
fn name_flags(options: &Options) -> String {
    let kernel_names = if options.kernel_names == KernelNames::Range { "range" } else { "short" };
    let mut flags = vec!["--kernel-names", kernel_names, "--track-names", "short"];
    flags.extend(options.kernel_rename.then_some("--kernel-rename"));
    flags.extend((options.range_names == RangeNames::Short).then_some("--range-names short"));
    flags.join(" ")
}
