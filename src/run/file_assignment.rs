//! Gives each database file to exactly one task that can see it, balancing by size.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use foldhash::HashMap;

use super::input_log::InputLog;
use super::team::Team;
use crate::api::Options;
use crate::read::cycle_hint;
use crate::read::inputs::FailedInput;
use crate::read::inputs::{self, FileId, Found, InputFile, NotACapture};

/// The files of one task.
pub type AssignedFiles = Vec<(FileId, InputFile)>;

/// All tasks must call this.
pub fn assign_files(options: &Options, team: &Team, log: &mut InputLog<'_>) -> Result<AssignedFiles> {
    let mut found = inputs::find(&options.inputs, &options.command_line);

    // On a shared file system thousands of tasks find the same list, which only one of them need send.
    let mut hash = DefaultHasher::new();
    found.hash(&mut hash);
    let mut tasks_by_view: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    let is_sender = team.decide(Ok(hash.finish()), |results| {
        results
            .iter()
            .enumerate()
            .for_each(|(task, hash)| tasks_by_view.entry(*hash).or_default().push(task));
        Ok(results.iter().enumerate().map(|(task, hash)| tasks_by_view[hash][0] == task).collect())
    })?;

    if is_sender && team.size() > 1 {
        let hint = |id: &FileId| Some((id.clone(), cycle_hint(id.path.as_ref())?));
        found.cycle_hints = found.files.keys().filter_map(hint).collect();
    }

    team.decide(Ok(Some(found).filter(|_| is_sender)), |mut all| {
        let mut views: Vec<_> =
            tasks_by_view.into_values().filter_map(|tasks| Some((all[tasks[0]].take()?, tasks))).collect();
        views.sort_by_key(|(_, tasks)| tasks[0]);
        let by_task = balance(&views, all.len());
        let faults = faults(&views);
        log.input_files = by_task.iter().map(Vec::len).sum::<usize>() + faults.len();
        let unreadable = views.iter().flat_map(|(found, _)| &found.unreadable);
        log.remarks.about_files(
            unreadable.map(|(file, cause)| (file, NotACapture::unreadable(file.as_ref(), cause).remark())),
        );
        log.skip(faults)?;
        Ok(by_task)
    })
}

/// What some tasks all see.
type View = (Found, Vec<usize>);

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

/// Places first the files that fewest views have, then the largest, each on the idlest task that sees it. The
/// profiling cycles of one process stay together.
fn balance(views: &[View], tasks: usize) -> Vec<AssignedFiles> {
    let mut files: BTreeMap<&FileId, (InputFile, Vec<usize>)> = BTreeMap::new();
    for (view, (found, _)) in views.iter().enumerate() {
        for (id, file) in &found.files {
            let (kept, seen_by) = files.entry(id).or_insert_with(|| (file.clone(), Vec::new()));
            kept.is_named |= file.is_named;
            seen_by.push(view);
        }
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_by_key(|(id, (_, seen_by))| (seen_by.len(), Reverse(id.bytes)));

    let mut idlest: Vec<BinaryHeap<_>> =
        views.iter().map(|(_, tasks)| tasks.iter().map(|task| Reverse((0, *task))).collect()).collect();
    let mut by_task = vec![AssignedFiles::new(); tasks];
    let hints: HashMap<_, _> =
        views.iter().flat_map(|(found, _)| &found.cycle_hints).map(|(id, hint)| (id, *hint)).collect();
    let mut task_of_cycles: HashMap<_, usize> = HashMap::default();
    for (id, (file, seen_by)) in files {
        let cycles = hints.get(id).map(|hint| (*hint, seen_by.clone()));
        if let Some(task) = cycles.as_ref().and_then(|cycles| task_of_cycles.get(cycles)) {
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
        task_of_cycles.extend(cycles.map(|cycles| (cycles, *index)));
        by_task[*index].push((id.clone(), file));
    }
    by_task
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_go_to_tasks_that_see_them_and_even_out_their_loads() {
        let folder = tempfile::tempdir().unwrap();
        let view = |sizes: &[usize], tasks: &[usize]| {
            let paths: Vec<_> = sizes.iter().map(|size| folder.path().join(format!("{size}.db"))).collect();
            paths
                .iter()
                .zip(sizes)
                .filter(|(path, _)| !path.exists())
                .for_each(|(path, size)| std::fs::write(path, vec![0; *size]).unwrap());
            (inputs::find(&paths, &[]), tasks.to_vec())
        };
        let by_task = balance(
            &[view(&[90, 50, 40, 10], &[0, 1]), view(&[90, 50, 40, 10, 80], &[2]), view(&[], &[3])],
            4,
        );
        let sizes: Vec<Vec<u64>> =
            by_task.iter().map(|files| files.iter().map(|(id, _)| id.bytes).collect()).collect();
        assert_eq!(sizes, [vec![90], vec![50, 40], vec![80, 10], vec![]]);
    }
}
