//! Knows a log by its name and its first bytes, and says which process wrote it and what state it is in.

use std::path::Path;

use anyhow::{Result, bail};
use indicatif::HumanBytes;
use mpi_log::{Ending, Header, Outcome};

use super::scan::scan;
use crate::api::Remark;
use crate::model::{Host, LOGGED_RANK, LOGGED_SIZE, Process};
use crate::read::capture::Capture;
use crate::read::inputs::{FileKind, Head, has_extension};
use crate::read::source::{FileContents, OpenContext, Source, SourceRole, Supplement, TaskHint};
use crate::support::error::ErrorKind;
use crate::support::remedy::Remedy;
use crate::support::text::without_nul;

pub struct MpiLog;

impl FileKind for MpiLog {
    fn noun(&self) -> &'static str {
        "log of MPI calls"
    }

    fn noun_with_pattern(&self) -> &'static str {
        "log of MPI calls (*.mpilog)"
    }

    fn has_name(&self, name: &Path) -> bool {
        has_extension(name, &[mpi_log::EXTENSION])
    }

    fn has_head(&self, head: &Head) -> bool {
        mpi_log::is_log(&head.0)
    }

    /// Nothing else has this ending, so such a file with a damaged start is an error, and is not passed over.
    fn is_known_by_name(&self) -> bool {
        true
    }
}

impl Source for MpiLog {
    fn role(&self) -> SourceRole {
        SourceRole::Supplement
    }

    fn task_hint(&self, head: &Head) -> Option<TaskHint> {
        let reader = mpi_log::Reader::new(&head.0[..]).ok()?;
        let (process, wall_clock_offset) = (process(reader.header()), reader.header().wall_clock_offset());
        Some(TaskHint::WithOwner(Box::new(Supplement { process, wall_clock_offset })))
    }

    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<FileContents> {
        let (log, outcome) = scan(capture, context.store)?;
        let mut contents = FileContents::default();
        match damage(outcome) {
            Some((cause, _)) if log.calls == 0 => {
                bail!(
                    "{cause}, and too little of it is left to convert\nCopy the file again, or record the run again."
                )
            }
            Some((cause, _)) if !context.salvage => {
                bail!(ErrorKind::Input.error(cause).remedy(Some(Remedy::Salvage)))
            }
            Some((cause, loss)) => contents.losses.push(format!("{cause}, so {loss}")),
            None => {}
        }
        contents.remarks.extend(outcome.ending.and_then(remark_on_ending));
        let process = Process {
            first_event: log.times.get().map(|times| times.start),
            last_event: log.times.get().map(|times| times.end),
            fingerprint: format!("{} {} {}", log.header.opened, log.header.opened_unix, log.calls),
            may_have_rows: log.calls > 0,
            ..process(&log.header)
        };
        contents.processes.push((process, Box::new(log)));
        Ok(contents)
    }
}

/// Says what is wrong with a log, and what converting the rest has to do without.
fn damage(outcome: Outcome) -> Option<(String, &'static str)> {
    let Outcome { ending, damaged_bytes, gaps, missing_bytes } = outcome;
    Some(match (gaps, damaged_bytes, missing_bytes) {
        (1.., ..) => (
            "the log is damaged in its middle".into(),
            "some calls are lost, and the sends and receives after them cannot be matched",
        ),
        (_, _, 1..) => (
            format!("the log is cut off, and lacks its last {}", HumanBytes(missing_bytes)),
            "its last calls are lost",
        ),
        (_, 1.., _) => {
            (format!("the log has {} of damage", HumanBytes(damaged_bytes)), "its last calls may be lost")
        }
        _ if ending.is_none() => {
            ("the log is damaged where it says how it ended".into(), "its last calls may be lost")
        }
        _ => return None,
    })
}

fn remark_on_ending(ending: Ending) -> Option<Remark> {
    let stopped = |cause| {
        Remark::warning(format!(
            "the recorder stopped early, since {cause}; the process's later MPI calls are missing"
        ))
    };
    match ending {
        Ending::Finalized | Ending::Exited => None,
        Ending::Killed => Some(Remark::note(
            "the process was killed or still runs, so its log lacks its last calls and any in which it hung",
        )),
        Ending::WriteFailed => Some(stopped("the disk was full or could not be written")),
        Ending::MemoryLimit => Some(stopped("the program had too many open requests or communicators")),
    }
}

fn process(header: &Header) -> Process {
    let name = if header.host.is_empty() { Host::unknown().name } else { without_nul(&header.host) };
    let variables = [
        (LOGGED_RANK, Some(header.world_rank.into())),
        (LOGGED_SIZE, Some(header.world_size.into())),
        ("SLURM_JOB_ID", header.slurm_job),
        ("SLURM_STEP_ID", header.slurm_step),
    ];
    Process {
        host: Host { name, machine_id: without_nul(&header.machine_id) },
        pid: header.pid.into(),
        command: without_nul(&header.program),
        variables: variables
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect(),
        has_mpi_log: true,
        ..Process::default()
    }
}
