//! The ways out of an error that lie in the options.

use serde::{Deserialize, Serialize};

use super::text::{counted, printable};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Remedy {
    /// Set [`Options::salvage`](crate::Options::salvage).
    Salvage,
    /// Set [`Options::keep_going`](crate::Options::keep_going) to convert this many other inputs.
    KeepGoing(u64),
    /// Choose another [`Options::temp_dir`](crate::Options::temp_dir).
    OtherTempDir,
    /// Raise [`Options::memory_limit`](crate::Options::memory_limit).
    MoreMemory,
    /// Lower [`Options::jobs`](crate::Options::jobs).
    FewerThreads,
    /// Choose another [`Options::alignment`](crate::Options::alignment).
    OtherAlignment,
    /// Set [`Options::rank_pattern`](crate::Options::rank_pattern).
    RankFromPaths,
    /// See what there is with [`Converter::list`](crate::Converter::list).
    List,
    /// Keep fewer processes or less time in [`Options::selection`](crate::Options::selection).
    SelectLess,
    /// Exclude this category.
    ExcludeCategory(String),
    /// Set this one of the [`Additions`](crate::Additions).
    Add(String),
    /// Clear this one of the [`Additions`](crate::Additions).
    DoNotAdd(String),
    /// Set [`Options::range_names`](crate::Options::range_names) to short ones.
    ShortRangeNames,
    /// Write a Perfetto trace instead.
    Perfetto,
}

impl Remedy {
    /// Words the remedy as a sentence for users of the program. The report has the same sentence.
    pub fn as_flags(&self) -> String {
        match self {
            Self::Salvage => "Pass --salvage to convert what is left of it.".into(),
            Self::KeepGoing(others) => {
                format!("Pass --keep-going to convert the other {}.", counted(*others, "input", "inputs"))
            }
            Self::OtherTempDir => {
                "Pass --temp-dir with a folder that can be written and has more room.".into()
            }
            Self::MoreMemory => "With a higher --memory-limit, less spills.".into(),
            Self::FewerThreads => "Pass a smaller -j, or raise `ulimit -u`.".into(),
            Self::OtherAlignment => {
                "Choose another --align: marker:NAME, start, or a file of offsets.".into()
            }
            Self::RankFromPaths => {
                r"If the files' names hold the ranks, pass --rank-from, like --rank-from '-(\d+)\.db'.".into()
            }
            Self::List => "--list shows what there is.".into(),
            Self::SelectLess => {
                "Select fewer processes with --ranks, or less time with --range or --start and --end.".into()
            }
            Self::ExcludeCategory(name) => {
                format!("Leave them out with --exclude-categories {}.", printable(name))
            }
            Self::Add(addition) => format!("Pass --add {} too.", addition.replace('_', "-")),
            Self::DoNotAdd(addition) => format!("Leave out --add {}.", addition.replace('_', "-")),
            Self::ShortRangeNames => "If they are PyTorch's, pass --range-names short.".into(),
            Self::Perfetto => "-f pftrace has no such limit.".into(),
        }
    }
}
