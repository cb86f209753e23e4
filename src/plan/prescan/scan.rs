//! Prescans one process.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::range_search::RangeSearch;
use super::request::PrescanRequest;
use super::result::{Prescan, PrescanNames};
use super::worker::{GpuPrescan, HostPrescan, PartialPrescan, PrescanContext, SeenOperation, pattern};
use crate::model::Library;
use crate::model::{Anomalies, Clock, Names, Role, Thread, role_of_communication};
use crate::read::{OpenProcess, ReadContext};
use crate::timeline::attribution::{LaunchContexts, LaunchIndexBuilder, RangeSweep, until_unambiguous};

pub fn prescan(
    source: OpenProcess<'_>,
    request: &PrescanRequest,
    main_thread: Thread,
) -> Result<(Prescan, PrescanNames)> {
    let OpenProcess { rows, capture, store, progress } = source;
    let names = Names::new(store)?;
    // They are counted when the process is converted.
    let anomalies = Anomalies::default();
    let context = ReadContext { names: &names, anomalies: &anomalies, store, progress };
    let search = RangeSearch::new(&request.named_ranges);
    let (seen, inventory, sweep) = until_unambiguous(|shared_ids| {
        let seen = Mutex::new(PartialPrescan::default());
        let shared = PrescanContext {
            request,
            credits_ranges: request.credits_ranges(),
            search: &search,
            names: &names,
            seen: &seen,
        };
        let gpu_reader = rows.open(capture, request.wanted(), context)?;
        let inventory = gpu_reader.inventory();
        let launches = LaunchIndexBuilder::new(store);
        let host_reader =
            gpu_reader.read(&|feed_order| Box::new(GpuPrescan::new(shared, launches.feed(feed_order))))?;
        let sweep = RangeSweep::new(store);
        let host_rows = |feed_order| HostPrescan::new(shared, sweep.feed(feed_order));
        let found = launches.read_host_rows(host_reader, shared_ids, Clock::default(), host_rows)?;
        Ok(found.map_or(Ok((seen.into_inner(), inventory, sweep)), Err))
    })?;
    let (occurrences, contexts) = sweep.sweep(main_thread, false)?;

    store.note_held("the collectives of one process", size_of_val(&*seen.operations) as u64);
    let mut operations = outermost(seen.operations);
    add_patterns(&mut operations, &contexts, &names)?;

    let prescan = Prescan {
        extent: seen.extent,
        contents: if request.contents { seen.counts.finish(&inventory, &names)? } else { Default::default() },
        range_matches: search.range_matches(&occurrences)?,
        operation_rows: operations.iter().map(|seen| seen.row_id).collect(),
        operations: operations.into_iter().map(|seen| seen.operation).collect(),
    };
    let kernel_names =
        seen.kernel_names.into_iter().filter(|_| request.kernel_names).map(|name| names.text(name));
    Ok((
        prescan,
        PrescanNames { families: seen.families, kernel_names: kernel_names.collect::<Result<_>>()? },
    ))
}

/// In the order of their starts. One call may be recorded as `MPI_X` and, inside that, as `PMPI_X`.
fn outermost(mut operations: Vec<SeenOperation>) -> Vec<SeenOperation> {
    operations.sort_unstable_by_key(|seen| {
        (seen.operation.start, Reverse(seen.operation.end), seen.row_id, seen.operation.channel)
    });
    let mut ends: HashMap<u64, u64> = HashMap::default();
    operations.retain(|SeenOperation { operation, .. }| {
        let end = ends.entry(operation.channel).or_default();
        let is_inside = operation.library == Library::Mpi && operation.end <= *end;
        *end = operation.end.max(*end);
        !is_inside
    });
    operations
}

fn add_patterns(operations: &mut [SeenOperation], contexts: &LaunchContexts, names: &Names) -> Result<()> {
    for batch in operations.chunks_mut(1024) {
        let launches: Vec<_> = batch.iter().map(|seen| (seen.correlation_id, seen.operation.start)).collect();
        for (seen, context) in batch.iter_mut().zip(contexts.of(&launches)?) {
            if let Some(call) = context.and_then(|context| context.rccl_call) {
                // A group that mixes operations is most often one of sends and receives.
                let role = role_of_communication(&names.text(call)?).unwrap_or(Role::PointToPoint);
                seen.operation.pattern = pattern(role);
            }
        }
    }
    Ok(())
}
