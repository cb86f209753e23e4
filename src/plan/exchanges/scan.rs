//! Reads the ends of one log, on the task that holds it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use foldhash::quality::FixedState;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::end::{Call, Calls, End};
use crate::model::{Communicator, ExchangeKey, ExchangePart, Names, Region, Row, Stage};
use crate::read::{OpenProcess, RowChoice, RowRequest, RowVisitor};
use crate::support::spill::{
    FeedOrder, Key, RecordWriter, STREAM_BLOCK, Sorted, SortedRecords, Sorter, Store,
};
use crate::support::spill::{decode, encode};

/// The members of a communicator, of both sides if it has two.
#[derive(Serialize, Deserialize)]
pub struct Group {
    pub ranks: Vec<u32>,
    pub has_two_sides: bool,
}

/// Each group under a hash of its members. All logs of a task share them, since every rank has the whole world.
pub type Groups = BTreeMap<u64, Group>;

/// What the leader needs of a log besides its ends.
#[derive(Default, Serialize, Deserialize)]
pub struct LogFacts {
    /// The key in [`Groups`] of each communicator.
    pub(super) groups: Vec<u64>,
    /// The ends of which MPI's rules cannot tell the exchange.
    pub(super) message_ends_without_key: u64,
    pub(super) collective_ends_without_key: u64,
}

/// Returns the ends in the order of their keys, in `store`. `log` is the process's position among the job's logs.
pub fn scan_log(
    source: OpenProcess<'_>,
    log: u32,
    groups: &Mutex<Groups>,
    store: &Arc<Store>,
) -> Result<(LogFacts, SortedRecords)> {
    let sorter = Sorter::new(source.store, STREAM_BLOCK);
    let found = Mutex::new((sorter.feed(FeedOrder(0)), LogFacts::default(), None));
    let region = |row: &Row<Region>| {
        let Some((logged, times)) = row.logged().zip(row.times()) else { return Ok(()) };
        let (feed, facts, polls) = &mut *found.lock();
        // A log is read in order, so the row before is at hand.
        let before = std::mem::replace(polls, logged.failed_polls.map(|_| (row.thread, times.start)));
        let polled_for = before
            .filter(|(thread, _)| *thread == row.thread)
            .map_or(0, |(_, start)| times.start.saturating_sub(start));
        for (position, event) in (0..).zip(&logged.events) {
            let Some(key) = event.key else {
                match event.part {
                    ExchangePart::Send { .. } => {
                        facts.message_ends_without_key += u64::from(event.stage.begins())
                    }
                    ExchangePart::Receive { .. } => {
                        facts.message_ends_without_key += u64::from(event.stage.completes())
                    }
                    ExchangePart::Collective { .. } => {
                        facts.collective_ends_without_key += u64::from(event.stage.begins())
                    }
                }
                continue;
            };
            let (start, duration) = (times.start, times.duration());
            let call =
                Call { row_id: row.id, event: position, thread: row.thread, start, duration, polled_for };
            let (calls, request) = match event.stage {
                Stage::Whole => (Calls::Blocking(call), None),
                Stage::Posted { request } => {
                    (Calls::Nonblocking { posting: Some(call), completing: None }, Some(request))
                }
                Stage::Completed { request } => {
                    (Calls::Nonblocking { posting: None, completing: Some(call) }, Some(request))
                }
            };
            let end = End { log, communicator: event.communicator, part: event.part, calls };
            feed.push((), sort_key(key), |record| encode(&(request, end), record))?;
        }
        Ok(())
    };
    let wanted = RowRequest {
        links_and_texts: false,
        exchanges: true,
        ..RowRequest::links_of(RowChoice::Nothing, RowChoice::Named(is_logged))
    };
    let inventory = RowVisitor { kernel: &|_| Ok(()), region: &region }.read(
        source,
        wanted,
        &Names::new(source.store)?,
    )?;
    let (feed, facts, _) = found.into_inner();
    feed.finish()?;
    let facts = LogFacts { groups: enter_groups(&inventory.communicators, groups), ..facts };
    Ok((facts, join_stages(sorter.into_sorted()?, store)?))
}

/// Every function of a log passes this test, and few of the other files of its process do.
fn is_logged(function: &str) -> bool {
    function.starts_with("MPI")
}

fn sort_key(key: ExchangeKey) -> Key {
    Key { major: key.sequence, minor: key.number as i64 }
}

/// Makes one end of the two stages of each request. They have one key, so no table of open requests is needed.
fn join_stages(stages: Sorted, store: &Arc<Store>) -> Result<SortedRecords> {
    let mut writer = RecordWriter::new(store, STREAM_BLOCK);
    let mut joined = Vec::new();
    let mut write = |writer: &mut RecordWriter, key: Key, end: &End| {
        joined.clear();
        encode(end, &mut joined);
        writer.push(key, &joined)
    };
    // A process that sends to itself has two requests under one key.
    let mut open: Vec<(u64, End)> = Vec::new();
    let mut open_key = Key::default();
    stages.drain(|key, mut record| {
        if key != open_key {
            open.drain(..).try_for_each(|(_, end)| write(&mut writer, open_key, &end))?;
            open_key = key;
        }
        let Some(request) = decode::<Option<u64>>(&mut record)? else { return writer.push(key, record) };
        let end: End = decode(&mut record)?;
        let Some(position) = open.iter().position(|(other, _)| *other == request) else {
            open.push((request, end));
            return Ok(());
        };
        let (_, other) = open.swap_remove(position);
        let posting = other.posting().or(end.posting()).copied();
        let completing = end.completing().or(other.completing()).copied();
        write(&mut writer, key, &End { calls: Calls::Nonblocking { posting, completing }, ..end })
    })?;
    open.iter().try_for_each(|(_, end)| write(&mut writer, open_key, end))?;
    writer.finish()
}

/// Returns the key of each communicator's group.
fn enter_groups(communicators: &[Communicator], groups: &Mutex<Groups>) -> Vec<u64> {
    let mut keys_of_lists = HashMap::default();
    let key_of = |Communicator { members, remote_members, .. }: &Communicator| {
        let lists = (Arc::as_ptr(members), remote_members.as_ref().map(Arc::as_ptr));
        *keys_of_lists.entry(lists).or_insert_with(|| {
            let mut ranks = [members, remote_members.as_deref().unwrap_or_default()].concat();
            ranks.sort_unstable();
            let has_two_sides = remote_members.is_some();
            let key = FixedState::default().hash_one((&ranks, has_two_sides));
            groups.lock().entry(key).or_insert(Group { ranks, has_two_sides });
            key
        })
    };
    communicators.iter().map(key_of).collect()
}
