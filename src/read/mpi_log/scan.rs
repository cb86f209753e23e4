//! The first reading of a log, which finds all that a later one must know in advance.

use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashSet;
use mpi_log::{Header, Outcome, Record};

use super::communicators::store_communicator;
use super::doubts::Doubts;
use super::log_file::LogFile;
use super::numbers::{CountingCheck, number_by_sorting};
use super::outcomes::OutcomeFinder;
use crate::model::{Extent, Interval};
use crate::read::capture::Capture;
use crate::support::spill::{
    FeedOrder, RecordWriter, SMALL_BLOCK, STREAM_BLOCK, SortedRecords, Sorter, Store,
};

pub struct ScannedLog {
    pub header: Header,
    pub bytes: u64,
    pub calls: u64,
    pub times: Extent,
    /// There is a record with the name of each site's function.
    pub functions: SortedRecords,
    pub communicators: SortedRecords,
    /// A [`RequestOutcome`](super::postings::RequestOutcome) under the position of each posting that has one.
    pub outcomes: SortedRecords,
    /// The postings' numbers, unless counting gives them.
    pub numbers: Option<SortedRecords>,
    pub doubts: Doubts,
    pub unknown_peers: u64,
}

pub fn scan(capture: &Capture, store: &Arc<Store>) -> Result<(ScannedLog, Outcome)> {
    let bytes = capture.path.metadata().context("cannot open the file")?.len();
    let file = LogFile::open(capture, bytes)?;
    let header = file.header().clone();
    let outcomes = Sorter::new(store, STREAM_BLOCK);
    let mut finder = OutcomeFinder::new(outcomes.feed(FeedOrder(0)));
    let mut counting = CountingCheck::default();
    let [mut functions, mut communicators] = [(); 2].map(|()| RecordWriter::new(store, SMALL_BLOCK));
    let mut sites = HashSet::default();
    let (mut calls, mut position, mut times) = (0, 0, Extent::default());
    let outcome = file.for_each(|record| {
        match record {
            Record::Call(call, site) => {
                calls += 1;
                times.cover(Interval { start: call.start, end: call.end });
                if sites.insert((site.id, site.id == call.site)) {
                    functions.push(Default::default(), site.function.as_bytes())?;
                }
                if site.function == "MPI_Cancel" {
                    finder.add_possible_cancel();
                }
                counting.add(&call);
                for event in call.events {
                    finder.add(&call, event, position)?;
                    position += 1;
                }
            }
            Record::Communicator(defined) => store_communicator(&defined, &mut communicators)?,
            Record::Gap => finder.add_possible_cancel(),
        }
        Ok(())
    })?;

    let (doubts, unknown_peers) = finder.finish()?;
    let outcomes = outcomes.into_sorted()?.into_records()?;
    let sorted = || number_by_sorting(LogFile::open(capture, bytes)?, &outcomes, store);
    let numbers = counting.needs_sorting.then(sorted).transpose()?;
    let (functions, communicators) = (functions.finish()?, communicators.finish()?);
    let log = ScannedLog {
        header,
        bytes,
        calls,
        times,
        functions,
        communicators,
        outcomes,
        numbers,
        doubts,
        unknown_peers,
    };
    Ok((log, outcome))
}
