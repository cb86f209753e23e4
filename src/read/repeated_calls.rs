//! Finds the rows in which a profiler or the user's range recorded a call that the process's log has too.
//!
//! A profiler's rows come in any order. So those that are named like an MPI function are set aside, sorted by thread and
//! time, and compared with the logged calls. Then they are handed over, and those that repeat a call say so.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::source::{BATCH_ROWS, HostReader, HostReceiver, ReadContext};
use crate::model::{Interval, NameId, Names, Region, RegionName, Row, Sample, Thread, plain_mpi_function};
use crate::support::spill::{Feed, FeedOrder, Key, RecordCursor, STREAM_BLOCK, Sorter, decode, encode};

/// PyTorch derives its wall-clock times from the processor's counter, so they differ a little from a shifted log's.
pub const WALL_CLOCK_TOLERANCE_NS: u64 = 20_000;
/// More calls than this never fit into the tolerance at both ends of a range.
const MOST_CALLS_COMPARED: usize = 1024;
/// A run of failed polls stands for any of these, whichever of them began it.
const POLLS: [&str; 8] =
    ["test", "testall", "testany", "testsome", "iprobe", "improbe", "request_get_status", "parrived"];

/// An MPI function, however it is spelled.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Function {
    hash: u64,
    is_poll: bool,
}

impl Function {
    fn named(name: &str) -> Option<Self> {
        let plain = plain_mpi_function(name)?;
        Some(Self { hash: FixedState::default().hash_one(plain), is_poll: POLLS.contains(&plain) })
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Call {
    thread: u64,
    times: Interval,
    function: Function,
    is_run_of_polls: bool,
}

impl Call {
    fn key(&self) -> Key {
        Key { major: self.thread, minor: self.times.start as i64 }
    }
}

/// Tells the rows that are named like MPI calls from the others.
struct CallFinder<'a> {
    names: &'a Names,
    functions: HashMap<NameId, Option<Function>>,
}

impl<'a> CallFinder<'a> {
    fn new(names: &'a Names) -> Self {
        Self { names, functions: HashMap::default() }
    }

    #[inline]
    fn call(&mut self, row: &Row<Region>) -> Result<Option<Call>> {
        let (Thread::Known(thread), Some(times), false) = (row.thread, row.times(), row.what.is_instant)
        else {
            return Ok(None);
        };
        let function = match &row.what.title {
            RegionName::Text { text, .. } => Function::named(text),
            RegionName::Function(name) => match self.functions.entry(*name) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(Function::named(&self.names.text(*name)?)),
            },
        };
        let is_run_of_polls = row.logged().is_some_and(|logged| logged.failed_polls.is_some());
        Ok(function.map(|function| Call { thread: thread as u64, times, function, is_run_of_polls }))
    }
}

pub struct RepeatedCalls<'a> {
    context: ReadContext<'a>,
    set_aside: Sorter<()>,
}

impl<'a> RepeatedCalls<'a> {
    pub fn new(context: ReadContext<'a>) -> Self {
        Self { context, set_aside: Sorter::new(context.store, STREAM_BLOCK) }
    }

    /// Returns a receiver for a profiler's rows, which passes on all but those named like MPI calls.
    pub fn set_aside<'r>(
        &'r self,
        order: FeedOrder,
        others: Box<dyn HostReceiver + 'r>,
    ) -> Box<dyn HostReceiver + 'r> {
        Box::new(SetAside {
            finder: CallFinder::new(self.context.names),
            rows: self.set_aside.feed(order),
            others,
        })
    }

    /// Hands over what was set aside. Only if there is any are the `logs` opened and read again.
    pub fn hand_over<'r>(
        self,
        logs: impl Iterator<Item = Result<Box<dyn HostReader + 'a>>>,
        tolerance_ns: u64,
        receiver: impl FnOnce() -> Box<dyn HostReceiver + 'r>,
    ) -> Result<()> {
        let names = self.context.names;
        let rows = self.set_aside.into_sorted()?;
        if rows.bytes() == 0 {
            return Ok(());
        }
        let calls = Sorter::new(self.context.store, STREAM_BLOCK);
        for (position, log) in (0..).zip(logs) {
            log?.read(&|_| {
                Box::new(LoggedCalls {
                    finder: CallFinder::new(names),
                    calls: calls.feed(FeedOrder(position)),
                })
            })?;
        }
        let calls = calls.into_sorted()?.into_records()?;
        let mut nearby =
            NearbyCalls { later: RecordCursor::new(&calls)?, window: VecDeque::new(), tolerance_ns };

        let (mut receiver, mut batch) = (receiver(), Vec::new());
        rows.drain(|_, mut body| {
            let (call, mut row): (Call, Row<Region>) = decode(&mut body)?;
            if nearby.have(&call)? {
                row.extras.get_or_insert_default().repeats_logged_call = true;
            }
            batch.push(row);
            if batch.len() == BATCH_ROWS {
                receiver.regions(&batch)?;
                batch.clear();
            }
            Ok(())
        })?;
        receiver.regions(&batch)?;
        receiver.finish()
    }
}

struct SetAside<'r> {
    finder: CallFinder<'r>,
    rows: Feed<'r, ()>,
    others: Box<dyn HostReceiver + 'r>,
}

impl HostReceiver for SetAside<'_> {
    fn regions(&mut self, rows: &[Row<Region>]) -> Result<()> {
        let mut first_other = 0;
        for (position, row) in rows.iter().enumerate() {
            let Some(call) = self.finder.call(row)? else { continue };
            self.rows.push((), call.key(), |body| encode(&(call, row), body))?;
            if first_other < position {
                self.others.regions(&rows[first_other..position])?;
            }
            first_other = position + 1;
        }
        self.others.regions(&rows[first_other..])
    }

    fn samples(&mut self, rows: &[Row<Sample>]) -> Result<()> {
        self.others.samples(rows)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.rows.finish()?;
        self.others.finish()
    }
}

struct LoggedCalls<'r> {
    finder: CallFinder<'r>,
    calls: Feed<'r, ()>,
}

impl HostReceiver for LoggedCalls<'_> {
    fn regions(&mut self, rows: &[Row<Region>]) -> Result<()> {
        rows.iter().try_for_each(|row| match self.finder.call(row)? {
            Some(call) => self.calls.push((), call.key(), |body| encode(&call, body)),
            None => Ok(()),
        })
    }

    fn samples(&mut self, _: &[Row<Sample>]) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.calls.finish()
    }
}

/// Moves through the logged calls by thread and time. The calls of one thread never overlap.
struct NearbyCalls<'a> {
    window: VecDeque<Call>,
    later: RecordCursor<'a>,
    tolerance_ns: u64,
}

impl NearbyCalls<'_> {
    /// Whether `row` lies around or inside a logged call of its function, and around no other call. Rows must come in
    /// the order of their keys.
    fn have(&mut self, row: &Call) -> Result<bool> {
        let tolerance = self.tolerance_ns;
        let reach = row.times.widened(tolerance);
        while self.get(0)?.is_some_and(|call| (call.thread, call.times.end) < (row.thread, reach.start)) {
            self.window.pop_front();
        }
        let (mut is_repeated, mut calls_inside) = (false, 0);
        for position in 0..MOST_CALLS_COMPARED {
            let is_near = |call: &Call| call.thread == row.thread && call.times.start <= reach.end;
            let Some(call) = self.get(position)?.filter(is_near) else { break };
            let is_same = match call.is_run_of_polls {
                true => row.function.is_poll,
                false => {
                    let nests =
                        reach.encloses(call.times) || call.times.widened(tolerance).encloses(row.times);
                    nests && call.function.hash == row.function.hash
                }
            };
            let is_inside = row.times.encloses(call.times.widened(tolerance));
            calls_inside += usize::from(is_inside);
            if is_inside && (!is_same || calls_inside > 1) {
                return Ok(false);
            }
            is_repeated |= is_same;
        }
        Ok(is_repeated)
    }

    /// `position` may be at most one past the window.
    fn get(&mut self, position: usize) -> Result<Option<Call>> {
        if position == self.window.len() && self.later.key().is_some() {
            self.window.push_back(decode(&mut self.later.body())?);
            self.later.advance()?;
        }
        Ok(self.window.get(position).copied())
    }
}
