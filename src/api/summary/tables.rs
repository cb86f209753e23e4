//! The list of the summary's tables.

use anyhow::Result;
use serde::Deserialize;

use super::columns::{Audience, TableRow};
use super::rows::{
    BudgetRow, ComparisonRow, EfficiencyRow, Finding, GpuRow, GroupRow, MessageRow, MpiRow, NameRow,
    RangeRow, RunRow, StepRow,
};
use super::sheet::{Sheet, Table};

/// Fields may be added within a version, but none is removed or changes its meaning.
pub const SUMMARY_VERSION: u32 = 2;

/// Makes the tables whose rows have the type `R`.
pub trait Fills<R> {
    fn fill(&self, table: SummaryTable) -> Result<Table<'_, R>>;
}

/// Takes each table's variant of [`SummaryTable`], its name and its type of row, in the order in which they are written.
macro_rules! summary_tables {
    ($($variant:ident => $name:ident: $row:ty,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
        #[non_exhaustive]
        pub enum SummaryTable {
            $($variant,)*
        }

        /// A table that was not asked for is empty, and so is one that the summary's version lacks.
        #[derive(Clone, Debug, Deserialize)]
        #[non_exhaustive]
        pub struct Summary {
            pub summary_version: u32,
            pub notes: Vec<String>,
            $(#[serde(default)] pub $name: Vec<$row>,)*
        }

        impl SummaryTable {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];
            pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub(super) fn keys(self) -> Vec<&'static str> {
                match self {
                    $(Self::$variant => keys::<$row>(),)*
                }
            }

            pub(crate) fn sheet<S>(self, source: &S) -> Result<Sheet<'_>>
            where
                $(S: Fills<$row>,)*
            {
                Ok(match self {
                    $(Self::$variant => Fills::<$row>::fill(source, self)?.into_sheet(stringify!($name)),)*
                })
            }
        }

        impl Summary {
            pub(crate) fn of<S>(source: &S, tables: &[SummaryTable], notes: Vec<String>) -> Result<Self>
            where
                $(S: Fills<$row>,)*
            {
                let mut summary = Self { summary_version: SUMMARY_VERSION, notes, $($name: Vec::new(),)* };
                for &table in tables {
                    match table {
                        $(SummaryTable::$variant => summary.$name = source.fill(table)?.into_rows()?,)*
                    }
                }
                Ok(summary)
            }
        }
    };
}

summary_tables! {
    Runs => runs: RunRow,
    Comparison => comparison: ComparisonRow,
    Findings => findings: Finding,
    Budget => budget: BudgetRow,
    Groups => groups: GroupRow,
    Efficiency => efficiency: EfficiencyRow,
    Gpus => gpus: GpuRow,
    Mpi => mpi: MpiRow,
    Messages => messages: MessageRow,
    Kernels => kernels: NameRow,
    Ranges => ranges: RangeRow,
    Calls => calls: NameRow,
    Copies => copies: NameRow,
    Steps => steps: StepRow,
}

impl SummaryTable {
    /// What a comparison needs of both runs.
    pub(crate) const COMPARED: [Self; 7] =
        [Self::Runs, Self::Findings, Self::Budget, Self::Gpus, Self::Mpi, Self::Kernels, Self::Calls];
}

fn keys<R: TableRow>() -> Vec<&'static str> {
    R::COLUMNS
        .iter()
        .filter(|column| column.audience == Audience::Programs)
        .map(|column| column.heading)
        .collect()
}
