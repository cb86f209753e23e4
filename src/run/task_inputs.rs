//! A task's files, and where in them each of its processes is.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::file_assignment::Allotment;
use super::input_log::FileRemarks;
use super::open_input::{HeldFile, Opened, Opener, Refused};
use super::progress::Progress;
use super::resources::Resources;
use super::task::Task;
use super::threads::Threads;
use crate::api::Skipped;
use crate::plan::{Address, Member, rank_variables};
use crate::read::inputs::Scratch;
use crate::read::{Recording, Rows};
use crate::support::error::{Fatal, Foreign};
use crate::support::text::printable;

pub struct Holdings {
    pub files: Vec<HeldFile>,
    /// By [`Address::recording`].
    pub processes: Vec<HeldProcess>,
    /// Holds the private copies among the files, so it is dropped last.
    scratch: Scratch,
}

pub struct HeldProcess {
    pub rows: Box<dyn Rows>,
    /// A position among the files.
    pub file: usize,
    /// Its part of the file's bytes, as a measure of the work of reading it.
    pub weight: u64,
    /// For messages. `None` if it has its file to itself.
    pub name: Option<String>,
}

/// What a task found in its files.
#[derive(Default, Serialize, Deserialize)]
pub struct Discoveries {
    pub members: Vec<Member>,
    /// How many databases it tried, counting each of an archive.
    pub files: usize,
    pub faults: Vec<Skipped>,
    pub salvaged: Vec<Skipped>,
    pub remarks: FileRemarks,
}

impl Holdings {
    pub fn open(
        task: Task<'_>,
        allotment: &Allotment,
        resources: &Resources,
        threads: &Threads,
    ) -> Result<(Self, Discoveries)> {
        let mut holdings =
            Self { files: Vec::new(), processes: Vec::new(), scratch: Scratch::new(&resources.temp_dir) };
        let opener = Opener {
            options: task.options,
            scratch: &holdings.scratch,
            stop: task.stop,
            variables: rank_variables(task.options.rank_variable.as_deref()),
            room: resources.files_kept_open.into(),
        };
        let progress = Progress::new(task.observer, "Opening", allotment.len() as u64);
        let open = |(id, file): &(_, _)| {
            let entries = opener.open(id, file);
            progress.advance(1);
            entries
        };
        let entries: Vec<_> = threads.run(|| Ok(allotment.par_iter().flat_map_iter(open).collect()))?;

        let mut discoveries = Discoveries { files: entries.len(), ..Discoveries::default() };
        for entry in entries {
            match entry {
                Ok(opened) => holdings.add(opened, task.team.index(), &mut discoveries),
                Err(refused) => discoveries.refuse(refused)?,
            }
        }
        Ok((holdings, discoveries))
    }

    fn add(&mut self, Opened { file, survey, losses }: Opened, task: usize, discoveries: &mut Discoveries) {
        discoveries.lose(&file.shown, &losses);
        for note in survey.notes {
            discoveries.remarks.note(&file.shown, note);
        }
        for warning in survey.warnings {
            discoveries.remarks.warn(&file.shown, warning);
        }
        let count = survey.recordings.len() as u64;
        for Recording { process, fingerprint, variables, may_have_rows, rows } in survey.recordings {
            let address = Address { task, recording: self.processes.len() };
            let name = (count > 1).then(|| printable(&process.name(0)));
            self.processes.push(HeldProcess {
                rows,
                file: self.files.len(),
                weight: file.bytes() / count,
                name,
            });
            discoveries.members.push(Member {
                process,
                address,
                file: file.shown.clone(),
                copies: Vec::new(),
                fingerprint,
                variables,
                may_have_rows,
                is_selected: true,
            });
        }
        self.files.push(file);
    }
}

impl Discoveries {
    fn lose(&mut self, file: &str, losses: &[String]) {
        if !losses.is_empty() {
            self.salvaged.push(Skipped { file: file.into(), reason: losses.join("\n") });
        }
    }

    fn refuse(&mut self, Refused { file, error, losses }: Refused) -> Result<()> {
        if error.is::<Fatal>() {
            return Err(error);
        }
        self.lose(&file.shown, &losses);
        if error.is::<Foreign>() && !file.is_named {
            let cause = error.to_string();
            self.remarks
                .note(&file.shown, format!("passed over: {}", cause.lines().next().unwrap_or_default()));
        } else {
            self.faults.push(Skipped::new(&file.shown, &error));
        }
        Ok(())
    }
}
