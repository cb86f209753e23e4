//! Turns flags into the library's options, apart from where the results go.

use std::ffi::OsString;
use std::num::NonZeroUsize;

use anyhow::Result;
use rocpd2otf2::internal::expand_placeholders;
use rocpd2otf2::{
    Additions, Annotations, Bound, Edges, GroupBy, IdSet, Options, Selection, SummaryFormat, SummaryOptions,
    SummaryTable,
};

use super::flags::Flags;
use super::values::Addition;

pub fn from_flags(
    flags: &Flags,
    default_annotations: Annotations,
    command_line: Vec<OsString>,
) -> Result<Options> {
    let mut options = Options::default();
    options.inputs = [&flags.input[..], &flags.paths].concat();
    options.summary = summary(flags);
    options.compare = flags.compare.clone();
    options.step = flags.step.clone();
    options.compress = flags.compress;
    options.keep_going = flags.keep_going;
    options.salvage = flags.salvage;

    options.rank_variable = flags.rank_env.clone();
    options.rank_pattern = flags.rank_from.clone();
    options.alignment = flags.align.clone();
    options.communication = flags.communication.clone();
    options.selection = selection(flags);
    options.coalesce = flags.coalesce;
    options.max_size = flags.max_size;

    options.additions = additions(flags);
    options.group_by = if flags.group_by_queue { Some(GroupBy::Queue) } else { flags.group_by };
    options.agent_index = flags.agent_index_value;
    options.kernel_names = flags.kernel_names;
    options.range_names = flags.range_names;
    options.track_names = flags.track_names;
    options.annotations = flags.annotations.unwrap_or(default_annotations);
    options.kernel_rename = flags.kernel_rename;
    options.gpus_as_threads = flags.gpus_as_threads;
    options.omit_kfd_details = flags.no_annotate_kfd;
    options.whole_command = flags.command;

    options.jobs = flags.jobs;
    options.memory_limit = flags.memory_limit;
    options.temp_dir =
        flags.temp_dir.as_deref().map(|folder| expand_placeholders(folder, &command_line)).transpose()?;
    options.command_line = command_line;
    Ok(options)
}

fn summary(flags: &Flags) -> Option<SummaryOptions> {
    let mut summary = SummaryOptions::default();
    summary.tables =
        flags.summary.clone().or(flags.compare.as_ref().map(|_| vec![SummaryTable::Comparison]))?;
    summary.format = flags.summary_format.unwrap_or(SummaryFormat::Text);
    summary.top = flags.top.map(NonZeroUsize::get);
    Some(summary)
}

fn selection(flags: &Flags) -> Selection {
    let mut selection = Selection::default();
    let start_marker = flags.start_marker.clone().map(Bound::Marker);
    let end_marker = flags.end_marker.clone().map(Bound::Marker);
    selection.start = flags.start.clone().or(start_marker);
    selection.end = flags.end.clone().or(end_marker).or(flags.duration.map(Bound::Duration));
    selection.edges = match (flags.clip, flags.inclusive) {
        (true, _) => Edges::Clip,
        (_, Some(false)) => Edges::Keep,
        _ => Edges::Drop,
    };
    selection.ranges = flags.range.clone();
    selection.ranks = union(&flags.ranks);
    selection.hosts = flags.hosts.clone();
    selection.gpus = union(&flags.gpus);
    selection.categories = flags.categories.clone();
    selection.excluded_categories = flags.exclude_categories.clone();
    selection.kernels = flags.kernels.clone();
    selection.dispatches = union(&flags.dispatches);
    selection.min_duration = flags.min_duration.unwrap_or(0);
    selection
}

fn union(lists: &[IdSet]) -> Option<IdSet> {
    lists.iter().cloned().reduce(IdSet::union)
}

fn additions(flags: &Flags) -> Additions {
    let adds = |addition| flags.add.contains(&addition) || flags.add.contains(&Addition::All);
    let mut additions = Additions::default();
    additions.memory = adds(Addition::Memory);
    additions.counters = adds(Addition::Counters);
    additions.arrows = adds(Addition::Arrows);
    additions.gpu_ranges = adds(Addition::GpuRanges);
    additions.args = adds(Addition::Args) || flags.annotate_args;
    additions.busy = adds(Addition::Busy);
    additions.graphs = adds(Addition::Graphs);
    additions.collectives = adds(Addition::Collectives);
    additions
}
