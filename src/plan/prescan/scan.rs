//! Prescans one process.

use anyhow::Result;
use parking_lot::Mutex;

use super::range_search::RangeSearch;
use super::request::PrescanRequest;
use super::result::{Prescan, PrescanNames};
use super::worker::{GpuPrescan, HostPrescan, PartialPrescan, PrescanContext};
use crate::model::{Anomalies, Clock, Names, Thread};
use crate::read::{OpenProcess, ReadContext};
use crate::timeline::attribution::{LaunchIndexBuilder, RangeSweep, until_unambiguous};

pub fn prescan(
    source: OpenProcess<'_>,
    request: &PrescanRequest,
    main_thread: Thread,
) -> Result<(Prescan, PrescanNames)> {
    let OpenProcess { store, progress, .. } = source;
    let names = Names::new(store)?;
    // Anomalies are counted when the process is converted, so these are dropped.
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
        let gpu_reader = source.open(request.wanted(), context)?;
        let inventory = gpu_reader.inventory();
        let launches = LaunchIndexBuilder::new(store);
        let host_reader =
            gpu_reader.read(&|feed_order| Box::new(GpuPrescan::new(shared, launches.feed(feed_order))))?;
        let sweep = RangeSweep::new(store);
        let host_rows = |feed_order| HostPrescan::new(shared, sweep.feed(feed_order));
        let found = launches.read_host_rows(host_reader, shared_ids, &Clock::default(), host_rows)?;
        Ok(found.map_or(Ok((seen.into_inner(), inventory, sweep)), Err))
    })?;
    let occurrences = sweep.sweep(main_thread, false)?.occurrences;

    let prescan = Prescan {
        extent: seen.extent,
        contents: if request.contents { seen.counts.finish(&inventory, &names)? } else { Default::default() },
        range_matches: search.range_matches(&occurrences)?,
    };
    let kernel_names = seen.kernel_names.into_iter().map(|name| names.text(name));
    Ok((
        prescan,
        PrescanNames { families: seen.families, kernel_names: kernel_names.collect::<Result<_>>()? },
    ))
}
