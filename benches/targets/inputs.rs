//! The synthetic inputs, which are written once and kept.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use rocpd_fixtures::job::{AllReduces, Job};
use rocpd_fixtures::mpi_job::MpiJob;
use rocpd_fixtures::shapes::Shape;
use rocpd_fixtures::workload::{self, Order};

use crate::flags::Flags;
use crate::measure::measure;

/// Each rank of [`MpiJob::stencil`] makes about this many calls in a step.
const CALLS_IN_A_STEP: u64 = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// A database of this many rows for each rank.
    Workload {
        rows: u64,
        ranks: i64,
    },
    /// The same workload with all ranks in one file.
    Merged {
        rows: u64,
        ranks: i64,
    },
    Shaped(Shape, u64),
    /// A job with collectives, and eight ranks on each host.
    Collectives {
        hosts: usize,
        steps: usize,
    },
    AllReduces(AllReduces),
    /// Only the first four ranks of [`Self::Collectives`].
    FourOf {
        hosts: usize,
        steps: usize,
    },
    /// One rank of each of many runs of one program, so that no two hosts share a collective.
    Unrelated {
        hosts: usize,
    },
    /// The MPI logs of a job with eight ranks on each host, and no database.
    Logs {
        calls: u64,
        ranks: u32,
    },
    /// The folder of `--pytorch`.
    Pytorch,
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Workload { rows, ranks: 1 } => write!(f, "workload-{}", short(rows)),
            Self::Workload { rows, ranks } => write!(f, "workload-{ranks}x{}", short(rows)),
            Self::Merged { rows, ranks } => write!(f, "merged-{ranks}x{}", short(rows)),
            Self::Shaped(shape, rows) => write!(f, "{}-{}", format!("{shape:?}").to_lowercase(), short(rows)),
            Self::Collectives { hosts, steps } => write!(f, "collectives-{hosts}x8x{steps}"),
            Self::FourOf { hosts, steps } => write!(f, "four-of-{}", Self::Collectives { hosts, steps }),
            Self::AllReduces(AllReduces { hosts, ranks_per_host, steps }) => {
                write!(f, "allreduces-{hosts}x{ranks_per_host}x{}", short(steps as u64))
            }
            Self::Logs { calls, ranks } => write!(f, "logs-{}-on-{ranks}", short(calls)),
            Self::Unrelated { hosts } => write!(f, "unrelated-{hosts}"),
            Self::Pytorch => f.write_str("pytorch"),
        }
    }
}

fn short(rows: u64) -> String {
    match rows {
        _ if rows.is_multiple_of(1_000_000) => format!("{}M", rows / 1_000_000),
        _ if rows.is_multiple_of(1_000) => format!("{}k", rows / 1_000),
        _ => rows.to_string(),
    }
}

impl Input {
    pub fn folder(self, flags: &Flags) -> PathBuf {
        flags.pytorch.clone().filter(|_| self == Self::Pytorch).unwrap_or(flags.folder.join(self.to_string()))
    }

    pub fn generate(self, flags: &Flags) -> Result<()> {
        let folder = self.folder(flags);
        if !folder.exists() {
            eprintln!("generating {}", folder.display());
            let unfinished = flags.folder.join("unfinished");
            if unfinished.exists() {
                fs::remove_dir_all(&unfinished)?;
            }
            self.write(&unfinished, flags.generator.as_deref())?;
            fs::rename(unfinished, &folder)?;
        }
        Ok(())
    }

    fn write(self, folder: &Path, generator: Option<&Path>) -> Result<()> {
        match (self, generator) {
            (Self::Workload { rows, ranks }, Some(program)) => {
                measure(Command::new(program).arg(folder).args([rows.to_string(), ranks.to_string()]))?;
            }
            (Self::Workload { rows, ranks }, None) => {
                workload::write_job(folder, rows, ranks, Order::Recorded)
            }
            (Self::Merged { rows, ranks }, _) => {
                workload::write_merged(&folder.join("merged.db"), rows, ranks)
            }
            (Self::Shaped(shape, rows), _) => shape.write(&folder.join("shape.db"), rows),
            (Self::Collectives { hosts, steps }, _) => {
                _ = Job { hosts, ranks_per_host: 8, steps, ..Job::default() }.write(folder)
            }
            (Self::FourOf { hosts, steps }, _) => {
                Job { hosts, ranks_per_host: 8, steps, ..Job::default() }.write(folder).files[4..]
                    .iter()
                    .try_for_each(fs::remove_file)?
            }
            (Self::AllReduces(job), _) => job.write(folder),
            (Self::Unrelated { hosts }, _) => {
                for host in 0..hosts {
                    let run = folder.join("run");
                    let job =
                        Job { seed: host as u64, hosts, ranks_per_host: 1, steps: 20, ..Job::default() };
                    fs::rename(&job.write(&run).files[host], folder.join(format!("{host}.db")))?;
                    fs::remove_dir_all(run)?;
                }
            }
            (Self::Logs { calls, ranks }, _) => {
                let steps = calls / (u64::from(ranks) * CALLS_IN_A_STEP);
                MpiJob::stencil(ranks, ranks.div_ceil(8), steps.try_into()?).write(folder);
            }
            (Self::Pytorch, _) => bail!("the folder of --pytorch does not exist"),
        }
        Ok(())
    }
}
