//! Gives each input file to a task that can see it. The loads are balanced, and files that belong together stay so.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use foldhash::HashMap;

use super::input_log::InputLog;
use super::team::{LeaderOnly, Team};
use crate::api::Options;
use crate::model::Process;
use crate::read::inputs::{self, FailedInput, FileId, Found, InputFile};
use crate::read::{self, FoundProcess, Supplement, TaskHint};
use crate::support::sorting::ColdSort;

/// The files of one task.
pub type AssignedFiles = Vec<(FileId, InputFile)>;

/// What some tasks all see, and the numbers of those tasks.
type View = (Found, Vec<usize>);

pub struct FileAssignment {
    pub files: AssignedFiles,
    /// This is `None` on all tasks if no file is held back.
    held_back: Option<LeaderOnly<HeldBack>>,
}

/// The supplements that wait until it is known which tasks have their owners.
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
                .filter_map(|tasks| Some((found[tasks[0]].take()?, tasks)))
                .collect();
            views.cold_sort_by_key(|(_, tasks)| tasks[0]);
            let mut by_task = balance(&views, &hints, team.size());

            let faults = faults(&views);
            log.input_files = by_task.iter().map(Vec::len).sum::<usize>() + faults.len();
            let unreadable = views.iter().flat_map(|(found, _)| &found.unreadable);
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
    /// Returns the held back files that add to one of this task's `processes`, and those that have no owner anywhere.
    /// Only opening tells which processes an archive or a merged database holds. All tasks must call this.
    pub fn place_supplements(
        self,
        team: &Team,
        processes: &[FoundProcess],
    ) -> Result<(AssignedFiles, AssignedFiles)> {
        let Some(held_back) = self.held_back else { return Ok(Default::default()) };
        let owners =
            processes.iter().filter(|found| !found.is_supplement()).map(|found| found.process.clone());
        let place = |held_back: HeldBack, by_task: Vec<_>| Ok(((), held_back.place(&by_task)));
        Ok(team.lead(held_back, Ok(Vec::from_iter(owners)), place)?.1)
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
            files.retain(|file| {
                let Some(TaskHint::WithOwner(supplement)) = hints.remove(&file.0) else { return true };
                held_back.supplements.push(*supplement);
                held_back.files.push((file.clone(), task));
                false
            });
        }
        held_back
    }

    fn place(self, processes_by_task: &[Vec<Process>]) -> Vec<(AssignedFiles, AssignedFiles)> {
        let (tasks, processes): (Vec<_>, Vec<_>) = (processes_by_task.iter().enumerate())
            .flat_map(|(task, processes)| processes.iter().map(move |process| (task, process)))
            .unzip();
        let mut placed = vec![(Vec::new(), Vec::new()); processes_by_task.len()];
        for ((file, spare_task), owners) in
            self.files.into_iter().zip(read::find_owners(&self.supplements, &processes))
        {
            let sees_file = |task: &usize| {
                let view = self.views.iter().find(|(_, tasks)| tasks.binary_search(task).is_ok());
                view.is_some_and(|(found, _)| found.files.contains_key(&file.0))
            };
            let owning_tasks =
                BTreeSet::from_iter(owners.iter().map(|owner| tasks[*owner]).filter(sees_file));
            owning_tasks.iter().for_each(|task| placed[*task].0.push(file.clone()));
            if owning_tasks.is_empty() {
                placed[spare_task].1.push(file);
            }
        }
        placed
    }
}

/// A request has only failed if it led nowhere on every task.
fn faults(views: &[View]) -> Vec<FailedInput> {
    let mut failures: BTreeMap<&String, Option<&FailedInput>> = BTreeMap::new();
    for (request, failure) in views.iter().flat_map(|(found, _)| &found.requests) {
        failures
            .entry(request)
            .and_modify(|earlier| *earlier = failure.as_ref().and(*earlier))
            .or_insert(failure.as_ref());
    }
    let faults: BTreeSet<_> =
        failures.into_values().flatten().chain(views.iter().flat_map(|(found, _)| &found.faults)).collect();
    faults.into_iter().cloned().collect()
}

/// Places first the files that fewest views have, then the largest, each on the idlest task that sees it. Files
/// with equal hints stay together.
fn balance(views: &[View], hints: &HashMap<FileId, TaskHint>, tasks: usize) -> Vec<AssignedFiles> {
    let mut files: BTreeMap<&FileId, (InputFile, Vec<usize>)> = BTreeMap::new();
    for (view, (found, _)) in views.iter().enumerate() {
        for (id, file) in &found.files {
            let (kept, seen_by) = files.entry(id).or_insert_with(|| (file.clone(), Vec::new()));
            kept.is_named |= file.is_named;
            seen_by.push(view);
        }
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.cold_sort_by_key(|(id, (_, seen_by))| (seen_by.len(), Reverse(id.bytes)));

    let mut idlest: Vec<BinaryHeap<_>> =
        views.iter().map(|(_, tasks)| tasks.iter().map(|task| Reverse((0, *task))).collect()).collect();
    let mut by_task = vec![AssignedFiles::new(); tasks];
    let mut task_of_group: HashMap<_, usize> = HashMap::default();
    for (id, (file, seen_by)) in files {
        let group = match hints.get(id) {
            Some(TaskHint::Together(number)) => Some((*number, seen_by.clone())),
            _ => None,
        };
        if let Some(task) = group.as_ref().and_then(|group| task_of_group.get(group)) {
            by_task[*task].push((id.clone(), file));
            continue;
        }
        let view = seen_by
            .into_iter()
            .max_by_key(|view| idlest[*view].peek().copied())
            .expect("some view has the file");
        let mut task = idlest[view].peek_mut().expect("every view has a task");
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
        (inputs::find(&paths, &[], &read::file_kinds()), tasks.to_vec())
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
        let mut hints = views[0].0.files.keys().map(hint).collect();
        let mut by_task = balance(&views, &hints, 3);
        let held_back = HeldBack::take_from(&mut by_task, &mut hints, views);
        assert!(by_task.iter().all(Vec::is_empty));

        let placed = held_back.place(&[vec![], vec![process(30)], vec![process(20)]]);
        let placed = Vec::from_iter(placed.iter().map(|(joined, alone)| [joined, alone].map(sizes)));
        assert_eq!(placed, [[vec![], vec![]], [vec![30], vec![20, 10]], [vec![], vec![]]]);
    }
}
