//! Gives each input file to one of the converter's MPI tasks that can see it. The tasks get about equally many bytes,
//! and the files of one profiled process go to one task.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::input_log::InputLog;
use super::team::{LeaderOnly, Team};
use crate::api::Options;
use crate::model::Process;
use crate::read::inputs::{self, FailedInput, FileId, Found, InputFile};
use crate::read::{self, FoundProcess, Supplement, TaskHint};
use crate::support::sorting::ColdSort;

/// The files of one task.
pub type AssignedFiles = Vec<(FileId, InputFile)>;

/// The input files that a group of tasks found. Tasks find different files if their hosts have local disks.
struct View {
    found: Found,
    tasks: Vec<usize>,
}

/// The supplements that one task reads.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AssignedSupplements {
    /// These add rows to a process of this task.
    pub with_owner: AssignedFiles,
    /// No task that sees these has a process for them.
    pub without_owner: AssignedFiles,
}

pub struct FileAssignment {
    pub files: AssignedFiles,
    /// This is `None` on all tasks if no file is held back.
    held_back: Option<LeaderOnly<HeldBack>>,
}

/// A supplement is a file, like a log of MPI calls, that adds rows to a process of another file, its owner. Supplements
/// are held back until it is known which tasks have their owners.
#[derive(Default)]
struct HeldBack {
    views: Vec<View>,
    supplements: Vec<Supplement>,
    /// The file of each supplement, and the task that reads it if it has no owner.
    files: Vec<((FileId, InputFile), usize)>,
}

/// All tasks must call this.
pub fn assign_files(options: &Options, team: &Team, log: &mut InputLog<'_>) -> Result<FileAssignment> {
    let kinds = read::file_kinds();
    let found = inputs::find(&options.inputs, &options.command_line, &kinds);

    // On a shared file system thousands of tasks find the same list, which only one of them need send.
    let mut hash = DefaultHasher::new();
    found.hash(&mut hash);
    let (tasks_by_view, is_sender) = team.lead(team.start(), Ok(hash.finish()), |(), hashes| {
        let mut tasks_by_view: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        hashes.iter().enumerate().for_each(|(task, hash)| tasks_by_view.entry(*hash).or_default().push(task));
        let are_senders =
            hashes.iter().enumerate().map(|(task, hash)| tasks_by_view[hash][0] == task).collect();
        Ok((tasks_by_view, are_senders))
    })?;

    let hint = |id: &FileId| Some((id.clone(), read::task_hint(id.path.as_ref())?));
    let hints = Vec::from_iter(found.files.keys().filter(|_| is_sender && team.size() > 1).filter_map(hint));
    let message = Ok((is_sender.then_some(found), hints));
    let (held_back, (files, is_any_held_back)) =
        team.lead(tasks_by_view, message, |tasks_by_view, all| {
            let (mut found, hints): (Vec<_>, Vec<_>) = all.into_iter().unzip();
            let mut hints: HashMap<_, _> = hints.into_iter().flatten().collect();
            let mut views: Vec<_> = tasks_by_view
                .into_values()
                .filter_map(|tasks| Some(View { found: found[tasks[0]].take()?, tasks }))
                .collect();
            views.cold_sort_by_key(|view| view.tasks[0]);
            let mut by_task = balance(&views, &hints, team.size());

            let faults = faults(&views);
            log.input_files = by_task.iter().map(Vec::len).sum::<usize>() + faults.len();
            let unreadable = views.iter().flat_map(|view| &view.found.unreadable);
            log.remarks.about_files(
                unreadable.map(|(file, cause)| (file, kinds.unreadable(file.as_ref(), cause).remark())),
            );
            log.skip(faults)?;

            let held_back = HeldBack::take_from(&mut by_task, &mut hints, views);
            let is_any_held_back = !held_back.files.is_empty();
            Ok((held_back, by_task.into_iter().map(|files| (files, is_any_held_back)).collect()))
        })?;
    Ok(FileAssignment { files, held_back: is_any_held_back.then_some(held_back) })
}

impl FileAssignment {
    /// Returns the supplements that this task must read. They are assigned late, since only opening an archive or a
    /// merged database tells which `processes` it holds. All tasks must call this.
    pub fn assign_supplements(self, team: &Team, processes: &[FoundProcess]) -> Result<AssignedSupplements> {
        let Some(held_back) = self.held_back else { return Ok(Default::default()) };
        let owners =
            processes.iter().filter(|found| !found.is_supplement()).map(|found| found.process.clone());
        let assign = |held_back: HeldBack, by_task: Vec<_>| Ok(((), held_back.assign_to_owners(&by_task)));
        let (_, supplements) = team.lead(held_back, Ok(Vec::from_iter(owners)), assign)?;
        Ok(supplements)
    }
}

impl HeldBack {
    fn take_from(
        by_task: &mut [AssignedFiles],
        hints: &mut HashMap<FileId, TaskHint>,
        views: Vec<View>,
    ) -> Self {
        let mut held_back = Self { views, ..Self::default() };
        for (task, files) in by_task.iter_mut().enumerate() {
            files.retain(|(id, file)| {
                let Some(TaskHint::WithOwner(supplement)) = hints.remove(id) else { return true };
                held_back.supplements.push(*supplement);
                held_back.files.push(((id.clone(), file.clone()), task));
                false
            });
        }
        held_back
    }

    fn assign_to_owners(self, processes_by_task: &[Vec<Process>]) -> Vec<AssignedSupplements> {
        let (tasks, processes): (Vec<_>, Vec<_>) = (processes_by_task.iter().enumerate())
            .flat_map(|(task, processes)| processes.iter().map(move |process| (task, process)))
            .unzip();
        let mut assigned = vec![AssignedSupplements::default(); processes_by_task.len()];
        for (((id, file), fallback_task), owners) in
            self.files.into_iter().zip(read::find_owners(&self.supplements, &processes))
        {
            let sees_file = |task: &usize| {
                let view = self.views.iter().find(|view| view.tasks.binary_search(task).is_ok());
                view.is_some_and(|view| view.found.files.contains_key(&id))
            };
            let owning_tasks =
                BTreeSet::from_iter(owners.iter().map(|owner| tasks[*owner]).filter(sees_file));
            owning_tasks.iter().for_each(|task| assigned[*task].with_owner.push((id.clone(), file.clone())));
            if owning_tasks.is_empty() {
                assigned[fallback_task].without_owner.push((id, file));
            }
        }
        assigned
    }
}

/// Returns the inputs that failed. A path or pattern from the user has failed only if no task found a file for it.
fn faults(views: &[View]) -> Vec<FailedInput> {
    let mut failures: BTreeMap<&String, Option<&FailedInput>> = BTreeMap::new();
    for (request, failure) in views.iter().flat_map(|view| &view.found.requests) {
        failures
            .entry(request)
            .and_modify(|earlier| *earlier = failure.as_ref().and(*earlier))
            .or_insert(failure.as_ref());
    }
    let faults: BTreeSet<_> =
        failures.into_values().flatten().chain(views.iter().flat_map(|view| &view.found.faults)).collect();
    faults.into_iter().cloned().collect()
}

/// Gives each file to the least loaded task that sees it. Files that few tasks see are assigned first, and among those
/// the largest. Files with equal hints go to one task.
fn balance(views: &[View], hints: &HashMap<FileId, TaskHint>, tasks: usize) -> Vec<AssignedFiles> {
    let mut files: BTreeMap<&FileId, (InputFile, Vec<usize>)> = BTreeMap::new();
    for (view, View { found, .. }) in views.iter().enumerate() {
        for (id, file) in &found.files {
            let (merged, seen_by) = files.entry(id).or_insert_with(|| (file.clone(), Vec::new()));
            // A file counts as named by the user if it does so on any task.
            merged.is_named |= file.is_named;
            seen_by.push(view);
        }
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.cold_sort_by_key(|(id, (_, seen_by))| (seen_by.len(), Reverse(id.bytes)));

    let mut least_loaded: Vec<BinaryHeap<_>> =
        views.iter().map(|view| view.tasks.iter().map(|task| Reverse((0, *task))).collect()).collect();
    let mut by_task = vec![AssignedFiles::new(); tasks];
    let mut task_of_group: HashMap<_, usize> = HashMap::default();
    for (id, (file, seen_by)) in files {
        let group = match hints.get(id) {
            Some(TaskHint::Together(group_id)) => Some((*group_id, seen_by.clone())),
            _ => None,
        };
        if let Some(task) = group.as_ref().and_then(|group| task_of_group.get(group)) {
            by_task[*task].push((id.clone(), file));
            continue;
        }
        let view = seen_by
            .into_iter()
            .max_by_key(|view| least_loaded[*view].peek().copied())
            .expect("some view has the file");
        let mut task = least_loaded[view].peek_mut().expect("every view has a task");
        let Reverse((load, index)) = &mut *task;
        *load += id.bytes;
        task_of_group.extend(group.map(|group| (group, *index)));
        by_task[*index].push((id.clone(), file));
    }
    by_task
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    /// Each file is named after its size.
    fn view(folder: &Path, sizes: &[usize], tasks: &[usize]) -> View {
        let paths: Vec<_> = sizes.iter().map(|size| folder.join(format!("{size}.db"))).collect();
        for (path, size) in paths.iter().zip(sizes).filter(|(path, _)| !path.exists()) {
            std::fs::write(path, vec![0; *size]).unwrap();
        }
        View { found: inputs::find(&paths, &[], &read::file_kinds()), tasks: tasks.to_vec() }
    }

    fn sizes(files: &AssignedFiles) -> Vec<u64> {
        files.iter().map(|(id, _)| id.bytes).collect()
    }

    #[test]
    fn files_go_to_tasks_that_see_them_and_even_out_their_loads() {
        let folder = tempfile::tempdir().unwrap();
        let view = |sizes, tasks| view(folder.path(), sizes, tasks);
        let views = [view(&[90, 50, 40, 10], &[0, 1]), view(&[90, 50, 40, 10, 80], &[2]), view(&[], &[3])];
        let by_task = balance(&views, &HashMap::default(), 4);
        assert_eq!(Vec::from_iter(by_task.iter().map(sizes)), [vec![90], vec![50, 40], vec![80, 10], vec![]]);
    }

    #[test]
    fn a_supplement_goes_to_the_task_of_its_owner_if_that_sees_it() {
        let folder = tempfile::tempdir().unwrap();
        let views = vec![view(folder.path(), &[30, 20, 10], &[0, 1]), view(folder.path(), &[], &[2])];
        let process = |pid| Process { pid: pid as i64, ..Process::default() };
        let hint = |id: &FileId| {
            let supplement = Supplement { process: process(id.bytes), wall_clock_offset: 0 };
            (id.clone(), TaskHint::WithOwner(Box::new(supplement)))
        };
        let mut hints = views[0].found.files.keys().map(hint).collect();
        let mut by_task = balance(&views, &hints, 3);
        let held_back = HeldBack::take_from(&mut by_task, &mut hints, views);
        assert!(by_task.iter().all(Vec::is_empty));

        let assigned = held_back.assign_to_owners(&[vec![], vec![process(30)], vec![process(20)]]);
        let assigned =
            Vec::from_iter(assigned.iter().map(|task| [&task.with_owner, &task.without_owner].map(sizes)));
        assert_eq!(assigned, [[vec![], vec![]], [vec![30], vec![20, 10]], [vec![], vec![]]]);
    }
}
