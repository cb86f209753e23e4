//! The steps that match exchanges, which are the recorded MPI messages and collectives. Each of the converter's MPI
//! tasks reads its logs, and the first task, the leader, matches them.
//!
//! All tasks must call each function.

use anyhow::Result;
use parking_lot::Mutex;

use super::input_log::{InputLog, PassResults};
use super::progress::Progress;
use super::record_transport::{gather, scatter};
use super::task::Task;
use super::team::LeaderOnly;
use super::worker::Worker;
use crate::plan::exchanges::{Exchanges, KeptCalls, LinkCounts, LogFacts, Logs, scan_log};
use crate::plan::{self, Plan, PrescannedJob, ProcessAddress, RecordsByProcess};
use crate::support::error::{ErrorKind, OrKind};
use crate::support::spill::{SortedRecords, Store};

/// The tasks read the logs, and the leader matches them. A process that cannot be read leaves the job.
pub fn match_exchanges(
    task: Task<'_>,
    worker: &Worker<'_>,
    mut job: LeaderOnly<&mut PrescannedJob>,
    log: &mut InputLog<'_>,
) -> Result<LeaderOnly<Exchanges>> {
    let Task { team, observer, stop, .. } = task;
    let (logs, (has_logs, requests)) = team.lead(job.as_mut(), Ok(()), |job, _| {
        let logs = Logs::of(job);
        let by_task = plan::by_task(logs.positions(), team.size(), |(address, _)| *address);
        let answers = by_task.into_iter().map(|requests| (!logs.is_empty(), requests)).collect();
        Ok((logs, answers))
    })?;
    if !has_logs {
        return team.collect(logs, Ok(()), |_, _| Ok(Exchanges::default()));
    }

    // Each step has a store of its own, so that its spill file goes when the next is done with it.
    let passing_store = || Store::new(&worker.budget, stop);
    let mut ends = RecordsByProcess::new();
    let groups = Mutex::default();
    let pass = {
        let store = passing_store();
        worker.each_process("Scanning", &requests, |log, source| scan_log(source, *log, &groups, &store))
    };
    let found = pass.map(|pass| (take_ends(pass, &mut ends), groups.into_inner()));
    let logs = team.collect(job.and(logs), found, |(job, mut logs), by_task| {
        Progress::begin_unmeasured(observer, "Matching");
        let (passes, groups) = by_task.into_iter().unzip();
        let (facts, failed) = log.split_results(passes, job.members.iter().map(|(member, _)| member))?;
        job.remove(&failed).or_kind(ErrorKind::Input)?;
        logs.add_facts(facts, groups);
        Ok(logs)
    })?;
    let store = Store::lasting(&worker.budget, task.stop);
    let ends = gather(team, ends, &passing_store())?;
    let exchanges = team.collect(logs.and(ends), Ok(()), |(logs, ends), _| {
        worker.threads.run(|| Exchanges::new(logs, ends, &store, &mut log.remarks))
    })?;
    worker.threads.release_freed_memory();
    Ok(exchanges)
}

/// Leaves only what can go into one message.
fn take_ends(
    pass: PassResults<(LogFacts, SortedRecords)>,
    ends: &mut RecordsByProcess,
) -> PassResults<LogFacts> {
    let mut keep = |address: ProcessAddress, (facts, records)| {
        ends.insert(address, records);
        facts
    };
    let results =
        pass.results.into_iter().map(|(address, result)| (address, result.map(|found| keep(address, found))));
    PassResults { results: results.collect(), remarks: pass.remarks }
}

/// The leader links the calls, and each task gets the links of its processes.
pub fn link_exchanges(
    task: Task<'_>,
    worker: &Worker<'_>,
    plan_and_kept: LeaderOnly<(&Plan, &KeptCalls)>,
    has_traces: bool,
    is_analysed: bool,
) -> Result<(RecordsByProcess, LeaderOnly<LinkCounts>)> {
    let store = Store::lasting(&worker.budget, task.stop);
    let linked = task.team.collect(plan_and_kept, Ok(()), |(plan, kept), _| {
        Progress::begin_unmeasured(task.observer, "Matching");
        let store = Store::new(&worker.budget, task.stop);
        worker.threads.run(|| plan.exchanges.links(has_traces.then_some(kept), is_analysed, &store))
    })?;
    let (links, counts) = linked.unzip();
    let links = scatter(task.team, links, &store)?;
    worker.threads.release_freed_memory();
    Ok((links, counts))
}
