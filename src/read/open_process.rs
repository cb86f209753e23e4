//! Reads a process as one, however many files give rows to it.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::capture::Capture;
use super::repeated_calls::{RepeatedCalls, WALL_CLOCK_TOLERANCE_NS};
use super::source::{GpuReader, GpuReceivers, HostReader, HostReceivers};
use super::source::{Numbering, ReadContext, RowChoice, RowRequest, StoredRows};
use crate::model::{Counter, Interval, Inventory};
use crate::support::error::ends_the_conversion;
use crate::support::sorting::ColdSort;
use crate::support::spill::{FeedOrder, Store};
use crate::support::text::escaped;

/// The rows that one file gives to a process.
pub struct Contribution {
    /// A position among the task's files.
    pub file: usize,
    /// A supplement gives the same rows to each copy of its process.
    pub(super) rows: Arc<dyn StoredRows>,
    pub(super) is_mpi_log: bool,
    pub(super) first_row_id: u64,
    pub(super) time_shift: u64,
    /// If this is a later cycle, the time for which the profiler was off before it.
    pub(super) pause_before: Option<Interval>,
}

/// One process, ready to be read.
#[derive(Clone, Copy)]
pub struct OpenProcess<'a> {
    pub contributions: &'a [(&'a Contribution, Arc<Capture>)],
    pub store: &'a Arc<Store>,
    /// Takes the fraction of the work on this process that has just been done.
    pub progress: &'a (dyn Fn(f64) + Sync),
}

impl<'a> OpenProcess<'a> {
    pub fn open(self, wanted: RowRequest, context: ReadContext<'a>) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        if let [(contribution, capture)] = self.contributions
            && contribution.time_shift == 0
        {
            return contribution.rows.open(capture, wanted, context);
        }
        let mut inventory = Inventory::default();
        let mut opened = Vec::new();
        for (position, (contribution, capture)) in self.contributions.iter().enumerate() {
            let file = self.file(position);
            let reader = file.blame(contribution.rows.open(capture, wanted, context))?;
            let numbering = Numbering {
                inventory: Arc::default(),
                first_counter: inventory.counters.len(),
                first_group: inventory.groups.len(),
                first_communicator: inventory.communicators.len(),
                first_row_id: contribution.first_row_id,
                time_shift: contribution.time_shift,
            };
            add_to_inventory(&mut inventory, &reader.inventory(), position == 0, contribution.pause_before);
            opened.push((file, reader, numbering));
        }
        let inventory = Arc::new(inventory);
        let readers = opened.into_iter().map(|(file, mut reader, numbering)| {
            reader.renumber(Numbering { inventory: inventory.clone(), ..numbering });
            (file, reader)
        });
        Ok(Box::new(JoinedGpuReader { readers: readers.collect(), inventory, process: self, context }))
    }

    fn file(self, position: usize) -> JoinedFile<'a> {
        let (contribution, capture) = &self.contributions[position];
        let is_mpi_log = contribution.is_mpi_log;
        JoinedFile { position, count: self.contributions.len(), name: &capture.shown, is_mpi_log }
    }

    fn mpi_logs(self) -> impl Iterator<Item = &'a (&'a Contribution, Arc<Capture>)> {
        self.contributions.iter().filter(|(contribution, _)| contribution.is_mpi_log)
    }
}

/// A supplement adds no agents, because the rows of a database could not follow theirs to new positions.
fn add_to_inventory(
    whole: &mut Inventory,
    added: &Inventory,
    is_first: bool,
    pause_before: Option<Interval>,
) {
    if is_first {
        whole.agents.clone_from(&added.agents);
        whole.lacks_range_texts = added.lacks_range_texts;
    } else if pause_before.is_some() {
        whole.agents.extend_from_slice(&added.agents);
        whole.agents.cold_sort_by_key(|agent| (agent.kind, agent.absolute_index));
        whole.agents.dedup_by_key(|agent| (agent.kind, agent.absolute_index));
    }
    whole.counters.extend(added.counters.iter().map(|counter| Counter { ..*counter }));
    whole.groups.extend_from_slice(&added.groups);
    whole.communicators.extend_from_slice(&added.communicators);
    whole.unrecorded.extend(pause_before.iter().chain(&added.unrecorded));
    whole.other_events.extend_from_slice(&added.other_events);
}

/// One of the `count` files of a process.
#[derive(Clone, Copy)]
struct JoinedFile<'a> {
    position: usize,
    count: usize,
    name: &'a str,
    is_mpi_log: bool,
}

impl JoinedFile<'_> {
    /// Each file has an equal share of the orders that come before the derived feeds. The last share is for the rows
    /// that were set aside.
    fn feed_order(self, within_file: FeedOrder) -> FeedOrder {
        FeedOrder(FeedOrder::derived(0).0 / (self.count as u32 + 1) * self.position as u32 + within_file.0)
    }

    /// The error of a process is reported under its first file, so any other file has to be named.
    fn blame<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match self.position == 0 || ends_the_conversion(&error) {
            true => error,
            false => error.context(format!("{}, which is joined to it", escaped(self.name))),
        })
    }
}

struct JoinedGpuReader<'a> {
    readers: Vec<(JoinedFile<'a>, Box<dyn GpuReader<'a> + 'a>)>,
    inventory: Arc<Inventory>,
    process: OpenProcess<'a>,
    context: ReadContext<'a>,
}

impl<'a> GpuReader<'a> for JoinedGpuReader<'a> {
    fn inventory(&self) -> Arc<Inventory> {
        self.inventory.clone()
    }

    fn read(self: Box<Self>, receivers: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        let host_readers = self.readers.into_par_iter().map(|(file, reader)| {
            Ok((file, file.blame(reader.read(&|order| receivers(file.feed_order(order))))?))
        });
        let readers = host_readers.collect::<Result<_>>()?;
        Ok(Box::new(JoinedHostReader { readers, process: self.process, context: self.context }))
    }
}

struct JoinedHostReader<'a> {
    readers: Vec<(JoinedFile<'a>, Box<dyn HostReader + 'a>)>,
    process: OpenProcess<'a>,
    context: ReadContext<'a>,
}

impl<'a> HostReader for JoinedHostReader<'a> {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        let Self { readers, process, context } = *self;
        let repeated = process.mpi_logs().next().map(|_| RepeatedCalls::new(context));
        readers.into_par_iter().try_for_each(|(file, reader)| {
            file.blame(reader.read(&|order| {
                let order = file.feed_order(order);
                match repeated.as_ref().filter(|_| !file.is_mpi_log) {
                    Some(repeated) => repeated.set_aside(order, receivers(order)),
                    None => receivers(order),
                }
            }))
        })?;

        let Some(repeated) = repeated else { return Ok(()) };
        let logs = process.mpi_logs().map(|(log, capture)| {
            let wanted = RowRequest::links_of(RowChoice::Nothing, RowChoice::All);
            let mut reader = log.rows.open(capture, wanted, ReadContext { progress: &|_| {}, ..context })?;
            reader.renumber(Numbering { time_shift: log.time_shift, ..Numbering::default() });
            reader.read(&|_| unreachable!("a log has no rows of a GPU"))
        });
        let is_on_wall_clock = process.mpi_logs().any(|(log, _)| log.time_shift != 0);
        let tolerance_ns = if is_on_wall_clock { WALL_CLOCK_TOLERANCE_NS } else { 0 };
        let after_files = JoinedFile { position: process.contributions.len(), ..process.file(0) };
        repeated.hand_over(logs, tolerance_ns, || receivers(after_files.feed_order(FeedOrder(0))))
    }
}
