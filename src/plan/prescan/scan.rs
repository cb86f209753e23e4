//! Takes the first look at one process.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::range_search::Search;
use super::request::Questions;
use super::result::{Look, SharedLook};
use super::worker::{GpuGlance, HostGlance, Scene, Seen, SeenOperation, pattern};
use crate::model::{Anomalies, Clock, Names, Role, Thread, role_of_communication};
use crate::plan::collectives::Library;
use crate::read::{Capture, Rows, Workspace};
use crate::support::spill::Store;
use crate::timeline::attribution::{Causes, Contexts, Launches, until_unambiguous};

pub fn take(
    rows: &dyn Rows,
    capture: &Capture,
    questions: &Questions,
    main_thread: Thread,
    store: &Arc<Store>,
    progress: &(dyn Fn(f64) + Sync),
) -> Result<(Look, SharedLook)> {
    let names = Names::new(store)?;
    // They are counted when the process is converted.
    let anomalies = Anomalies::default();
    let workspace = Workspace { names: &names, anomalies: &anomalies, store, progress };
    let search = Search::new(&questions.landmarks);
    let (seen, inventory, causes) = until_unambiguous(|repeats| {
        let seen = Mutex::new(Seen::default());
        let scene = Scene {
            questions,
            credits_ranges: questions.credits_ranges(),
            search: &search,
            names: &names,
            seen: &seen,
        };
        let gpu_reader = rows.open(capture, questions.wanted(), workspace)?;
        let inventory = gpu_reader.inventory();
        let launches = Launches::new(store);
        let host_reader = gpu_reader.read(&|turn| Box::new(GpuGlance::new(scene, launches.feed(turn))))?;
        let linked = launches.link(repeats, Clock::default())?;
        let causes = Causes::new(store);
        host_reader.read(&|turn| {
            Box::new(HostGlance::new(scene, &linked, linked.launchers(turn), causes.feed(turn)))
        })?;
        Ok(linked.unexpected_repeats()?.map_or(Ok((seen.into_inner(), inventory, causes)), Err))
    })?;
    let (occurrences, contexts) = causes.sweep(main_thread, false)?;

    store.note_held("the collectives of one process", size_of_val(&*seen.operations) as u64);
    let mut operations = outermost(seen.operations);
    add_patterns(&mut operations, &contexts, &names)?;
    let mut rccl_calls = Vec::new();
    for (name, times) in seen.rccl_calls {
        rccl_calls.push((times, names.text(name)?));
    }
    rccl_calls.sort();
    let look = Look {
        extent: seen.extent,
        contents: if questions.contents {
            seen.counts.finish(&inventory, &names)?
        } else {
            Default::default()
        },
        sightings: search.sightings(&occurrences)?,
        operation_rows: operations.iter().map(|seen| seen.row_id).collect(),
        operations: operations.into_iter().map(|seen| seen.operation).collect(),
        rccl_calls: rccl_calls.into_iter().map(|(times, name)| (name, times.end)).collect(),
    };
    let kernel_names =
        seen.kernel_names.into_iter().filter(|_| questions.kernel_names).map(|name| names.text(name));
    Ok((look, SharedLook { families: seen.families, kernel_names: kernel_names.collect::<Result<_>>()? }))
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

fn add_patterns(operations: &mut [SeenOperation], contexts: &Contexts, names: &Names) -> Result<()> {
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
