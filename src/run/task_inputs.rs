//! Opens the files of one of the converter's MPI tasks, and joins those that belong to one profiled process: the files
//! of PyTorch's profiling cycles, and supplements like a log of MPI calls, which add rows to another file's process.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::file_assignment::{AssignedFiles, FileAssignment};
use super::progress::Progress;
use super::resources::Resources;
use super::task::Task;
use super::threads::Threads;
use crate::api::{Remark, Skipped};
use crate::plan::{JobProcess, ProcessAddress, rank_variables};
use crate::read::inputs::{FailedInput, FileId, InputFile, NotACapture, SharedAllowance};
use crate::read::inputs::{Unpacked, UnpackedFiles, Unpacking};
use crate::read::{self, Contribution, FoundProcess, OpenContext, Opened, Opener, Refused};
use crate::read::{SOURCES, SourceRole, TaskFile};
use crate::support::error::ends_the_conversion;
use crate::support::scratch::Scratch;
use crate::support::spill::Store;
use crate::support::text::printable;
use crate::timeline::Needs;

/// Parsed PyTorch traces stay in memory until the conversion ends. They may fill only this share of the memory for
/// rows, which leaves room for converting.
const PARSED_TRACES_SHARE: f64 = 0.4;

const MISSED_OWNER: &str = "stands as a process of its own, though another input has its pid and time: either several \
    processes fit it, or another task of --mpi read that input, in which case put both into one folder or archive";

pub struct TaskInputs {
    pub files: Vec<TaskFile>,
    /// A [`ProcessAddress::index`] is a position in this list.
    pub processes: Vec<TaskProcess>,
    /// This folder holds the unpacked and salvaged copies of `files`. It is the last field, so that they close before
    /// it is removed.
    _scratch: Scratch,
}

pub struct TaskProcess {
    pub contributions: Vec<Contribution>,
    /// The process's share of its files' bytes, as a measure of the work of reading it.
    pub weight: u64,
    /// The name of the process in errors and warnings. It is `None` if the file has only one process, since the file's
    /// name is then enough.
    pub name: Option<String>,
}

/// What a task found in its files.
#[derive(Default, Serialize, Deserialize)]
pub struct FoundInputs {
    pub members: Vec<JobProcess>,
    /// How many captures the task tried, counting each member of an archive.
    pub files: usize,
    pub faults: Vec<FailedInput>,
    pub salvaged: Vec<Skipped>,
    /// Each remark comes with the name of its file.
    pub remarks: Vec<(String, Remark)>,
}

impl TaskInputs {
    /// All tasks must call this.
    pub fn open(
        task: Task<'_>,
        assignment: FileAssignment,
        needs: &Needs,
        resources: &Resources,
        threads: &Threads,
    ) -> Result<(Self, FoundInputs)> {
        let Task { options, team, stop, .. } = task;
        let (kinds, scratch) = (&read::file_kinds(), Scratch::new(&resources.temp_dir));
        // The allowance limits how many bytes compressed inputs may expand to.
        let allowance = &SharedAllowance::default();
        let context = OpenContext {
            variables: &rank_variables(options.rank_variable.as_deref()),
            details: needs.attributes,
            arguments: options.additions.args,
            salvage: options.salvage,
            store: &Store::new(&resources.budget.part(PARSED_TRACES_SHARE), stop),
            allowance,
        };
        let room_for_open_files = resources.files_kept_open.into();
        let mut opening = Opening {
            task,
            threads,
            unpacking: Unpacking { kinds, scratch: &scratch, allowance, salvage: options.salvage, stop },
            opener: Opener { options, scratch: &scratch, stop, context, room_for_open_files },
            files: Vec::new(),
            processes: Vec::new(),
            found: FoundInputs::default(),
            has_main_source_in_folder: false,
        };

        let substitutes = team.agree(opening.open_files(&assignment.files))?;
        let is_superseded =
            team.decide_for_all(Ok(opening.has_main_source_in_folder), |all| Ok(all.contains(&true)))?;
        team.agree(opening.open_substitutes(substitutes, is_superseded))?;
        opening.join(read::join_cycles);

        let supplements = assignment.assign_supplements(team, &opening.processes)?;
        team.agree(opening.open_files(&supplements.with_owner))?;
        opening.join(read::join_supplements);
        team.agree(opening.open_files(&supplements.without_owner))?;
        opening.place_lone_supplements()?;

        let Opening { files, processes, mut found, .. } = opening;
        let mut inputs = Self { files, processes: Vec::new(), _scratch: scratch };
        found.members = processes.into_iter().map(|process| inputs.add(process, team.index())).collect();
        Ok((inputs, found))
    }

    fn add(
        &mut self,
        FoundProcess { process, contributions, is_incomplete, .. }: FoundProcess,
        task: usize,
    ) -> JobProcess {
        let address = ProcessAddress { task, index: self.processes.len() };
        let first_file = &self.files[contributions[0].file];
        self.processes.push(TaskProcess {
            weight: contributions.iter().map(|rows| self.files[rows.file].bytes_per_process()).sum(),
            name: (first_file.processes > 1).then(|| printable(&process.name(0))),
            contributions,
        });
        JobProcess::new(process, address, first_file.shown.clone(), is_incomplete)
    }
}

/// A task's inputs while they are being opened.
struct Opening<'a> {
    task: Task<'a>,
    threads: &'a Threads,
    unpacking: Unpacking<'a>,
    opener: Opener<'a>,
    files: Vec<TaskFile>,
    processes: Vec<FoundProcess>,
    found: FoundInputs,
    has_main_source_in_folder: bool,
}

/// A capture, like a PyTorch trace, that would double the job if the folders hold databases too. It comes with the note
/// that the user gets if it is skipped for that reason.
type Substitute = (Unpacked, &'static str);

impl Opening<'_> {
    /// Unpacks and opens the files. Substitutes are returned unopened, since they may be passed over.
    fn open_files(&mut self, files: &AssignedFiles) -> Result<Vec<Substitute>> {
        let progress = Progress::new(self.task.observer, "Opening", files.len() as u64);
        let Self { unpacking, opener, .. } = &*self;
        let open = |(id, file): &(FileId, InputFile)| {
            let opened = open_input(unpacking, opener, id, file);
            progress.advance(1);
            opened
        };
        let (outcomes, substitutes): (Vec<_>, Vec<_>) =
            self.threads.run(|| Ok(files.par_iter().map(open).unzip()))?;
        outcomes.into_iter().flatten().try_for_each(|outcome| self.add(outcome))?;
        Ok(substitutes.into_iter().flatten().collect())
    }

    fn open_substitutes(&mut self, substitutes: Vec<Substitute>, is_superseded: bool) -> Result<()> {
        let (wanted, passed_over): (Vec<_>, Vec<_>) =
            substitutes.into_iter().partition(|(capture, _)| capture.is_named || !is_superseded);
        self.found
            .remarks
            .extend(passed_over.into_iter().map(|(capture, note)| (capture.shown, Remark::note(note))));

        let progress = Progress::new(self.task.observer, "Parsing", wanted.len() as u64);
        let opener = &self.opener;
        let open = |(capture, _)| {
            let outcome = opener.open(capture);
            progress.advance(1);
            outcome
        };
        let outcomes: Vec<_> =
            self.threads.run(|| Ok(wanted.into_par_iter().with_max_len(1).map(open).collect()))?;
        outcomes.into_iter().try_for_each(|outcome| self.add(outcome))
    }

    fn add(&mut self, outcome: Result<Opened, Refused>) -> Result<()> {
        let mut opened = match outcome {
            Ok(opened) => opened,
            Err(refused) => return self.found.refuse(refused),
        };
        let is_main = opened.source.role() == SourceRole::Main;
        self.has_main_source_in_folder |= is_main && !opened.is_named && opened.file.processes > 0;
        self.found.files += 1;
        self.found.record_losses(&opened.file.shown, &opened.losses);
        self.found.remarks.extend(opened.remarks.drain(..).map(|remark| (opened.file.shown.clone(), remark)));
        opened.add_to(&mut self.files, &mut self.processes);
        Ok(())
    }

    /// Gives each supplement that found no process to join a host and a clock that fit the rest of the job. All tasks
    /// must call this.
    fn place_lone_supplements(&mut self) -> Result<()> {
        let team = self.task.team;
        let (mut lone, others): (Vec<_>, Vec<_>) =
            self.processes.iter_mut().partition(|found| found.is_supplement());
        if !team.decide_for_all(Ok(!lone.is_empty()), |all| Ok(all.contains(&true)))? {
            return Ok(());
        }
        let supplements = Vec::from_iter(lone.iter().map(|found| found.as_supplement()));
        let others = Vec::from_iter(others.iter().map(|found| found.process.clone()));
        let placements: Vec<_> = team.decide(Ok((supplements, others)), |all| {
            let find_placement = read::lone_placer(all.iter().flat_map(|(_, others)| others));
            Ok(all.iter().map(|(lone, _)| Vec::from_iter(lone.iter().map(&find_placement))).collect())
        })?;
        for (found, placement) in lone.iter_mut().zip(placements) {
            if placement.has_missed_owner {
                let file = self.files[found.contributions[0].file].shown.clone();
                self.found.remarks.push((file, Remark::warning(MISSED_OWNER)));
            }
            found.set_host_and_clock(placement);
        }
        Ok(())
    }

    fn join(&mut self, join: fn(&mut Vec<FoundProcess>) -> Vec<read::Note>) {
        for (file, note) in join(&mut self.processes) {
            self.found.remarks.push((self.files[file].shown.clone(), Remark::note(note)));
        }
    }
}

/// Unpacks one input, and opens all of its captures but the substitutes.
fn open_input(
    unpacking: &Unpacking<'_>,
    opener: &Opener<'_>,
    id: &FileId,
    file: &InputFile,
) -> (Vec<Result<Opened, Refused>>, Vec<Substitute>) {
    let refused = |file, error| Err(Refused { file, error, losses: Vec::new() });
    let UnpackedFiles { captures, passed_over } = match unpacking.unpack(Path::new(&id.path), file) {
        Ok(files) => files,
        Err(error) => return (vec![refused(file.clone(), error)], Vec::new()),
    };
    // A member that is no capture is an error only if the user named the archive and it holds no capture at all.
    let is_named = file.is_named && captures.is_empty();
    let (mut wanted, mut substitutes) = (Vec::new(), Vec::new());
    for capture in captures {
        match SOURCES[capture.kind].role() {
            SourceRole::Substitute { note } => substitutes.push((capture, note)),
            SourceRole::Main | SourceRole::Supplement => wanted.push(capture),
        }
    }
    let mut outcomes: Vec<_> = wanted.into_par_iter().map(|capture| opener.open(capture)).collect();
    outcomes.extend(
        passed_over.into_iter().map(|(shown, cause)| refused(InputFile { shown, is_named }, cause.into())),
    );
    (outcomes, substitutes)
}

impl FoundInputs {
    fn record_losses(&mut self, file: &str, losses: &[String]) {
        if !losses.is_empty() {
            self.salvaged.push(Skipped { file: file.into(), reason: losses.join("\n") });
        }
    }

    fn refuse(&mut self, Refused { file, error, losses }: Refused) -> Result<()> {
        if ends_the_conversion(&error) {
            return Err(error);
        }
        self.record_losses(&file.shown, &losses);
        if let Some(cause) = error.downcast_ref::<NotACapture>().filter(|_| !file.is_named) {
            self.remarks.push((file.shown, cause.remark()));
        } else {
            self.files += 1;
            self.faults.push(FailedInput::new(&file.shown, &error));
        }
        Ok(())
    }
}
