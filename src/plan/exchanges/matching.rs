//! Merges the ends of one run's logs, and keeps the exchanges that match.

use std::sync::Arc;

use anyhow::Result;

use super::end::End;
use super::logs::{Log, Logs};
use super::verdict::{Conflict, Judge, Verdict};
use crate::api::ExchangeCounts;
use crate::model::ExchangePart;
use crate::support::spill::{Key, RecordWriter, STREAM_BLOCK, Sorted, SortedRecords, Store, decode};

pub struct MatchedRun {
    /// A record holds the ends of one exchange, and its key is the exchange's id.
    pub records: SortedRecords,
    /// A record holds the members of a collective that lacks the log of another.
    pub partial_collectives: SortedRecords,
    pub messages: ExchangeCounts,
    pub collectives: ExchangeCounts,
    /// The first sign that the logs are of different runs. Nothing is matched then.
    pub conflict: Option<Conflict>,
}

/// `ends` are those of `members`, whose exchanges get the ids from `first_id` on.
pub fn match_run(
    logs: &Logs,
    members: &[&Log],
    ends: Sorted,
    first_id: u64,
    store: &Arc<Store>,
) -> Result<MatchedRun> {
    let mut matcher = Matcher {
        judge: Judge::new(logs, members),
        writer: RecordWriter::new(store, STREAM_BLOCK),
        partial_collectives: RecordWriter::new(store, STREAM_BLOCK),
        next_id: first_id,
        ends: Vec::new(),
        record: Vec::new(),
        tallies: Default::default(),
    };
    let mut current = Key::default();
    ends.drain(|key, record| {
        // One more than can match is enough to refuse them, however often a damaged log repeats a key.
        if key != current || matcher.ends.len() > members.len() + 1 {
            matcher.settle()?;
            current = key;
        }
        matcher.ends.push(decode(&mut &*record)?);
        matcher.record.extend_from_slice(record);
        Ok(())
    })?;
    matcher.settle()?;

    let conflict = matcher.judge.err();
    let [mut messages, mut collectives] = matcher.tallies.map(|Tally { counts, ends }| match conflict {
        None => counts,
        Some(_) => ExchangeCounts { conflicting_logs: ends, ..ExchangeCounts::default() },
    });
    for facts in members.iter().flat_map(|log| &log.facts) {
        messages.order_unknown += facts.message_ends_without_key;
        collectives.order_unknown += facts.collective_ends_without_key;
    }
    let finish =
        |writer: RecordWriter| conflict.map_or_else(|| writer.finish(), |_| Ok(SortedRecords::default()));
    let (records, partial_collectives) = (finish(matcher.writer)?, finish(matcher.partial_collectives)?);
    Ok(MatchedRun { records, partial_collectives, messages, collectives, conflict })
}

#[derive(Default)]
struct Tally {
    counts: ExchangeCounts,
    ends: u64,
}

struct Matcher<'a> {
    judge: Result<Judge<'a>, Conflict>,
    writer: RecordWriter,
    partial_collectives: RecordWriter,
    next_id: u64,
    /// The ends with the current key, and their records one after another.
    ends: Vec<End>,
    record: Vec<u8>,
    /// That of the messages, and that of the collectives.
    tallies: [Tally; 2],
}

impl Matcher<'_> {
    fn settle(&mut self) -> Result<()> {
        let Some(first) = self.ends.first() else { return Ok(()) };
        let tally = &mut self.tallies[usize::from(matches!(first.part, ExchangePart::Collective { .. }))];
        let ends = self.ends.len() as u64;
        tally.ends += ends;
        if let Ok(judge) = &mut self.judge {
            match judge.judge(&mut self.ends) {
                Verdict::Matched => {
                    tally.counts.matched += 1;
                    self.writer.push(self.next_id.into(), &self.record)?;
                    self.next_id += 1;
                }
                Verdict::PeerMissing => tally.counts.peer_missing += ends,
                Verdict::SomeMembers => {
                    tally.counts.peer_missing += ends;
                    self.partial_collectives.push(Key::default(), &self.record)?;
                }
                Verdict::NoCounterpart => tally.counts.no_counterpart += ends,
                Verdict::Conflict(conflict) => self.judge = Err(conflict),
            }
        }
        self.ends.clear();
        self.record.clear();
        Ok(())
    }
}
