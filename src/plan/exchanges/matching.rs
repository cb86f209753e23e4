//! Merges the ends of one run's logs, and keeps the exchanges that match.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::end::End;
use super::logs::{Log, Logs};
use super::verdict::{Conflict, Judge, Verdict};
use crate::api::ExchangeCounts;
use crate::model::ExchangePart;
use crate::support::spill::{Key, RecordWriter, STREAM_BLOCK, Sorted, SortedRecords, Store, decode};

pub struct MatchedRun {
    /// The exchanges in the order of their keys.
    pub stretches: Vec<Stretch>,
    /// Where the stretches are kept.
    pub store: Arc<Store>,
    pub messages: ExchangeCounts,
    pub collectives: ExchangeCounts,
    /// The first sign that the logs are of different runs. Nothing is matched then.
    pub conflict: Option<Conflict>,
}

/// Consecutive exchanges, which one thread works on. Where they are cut shows in no output.
pub struct Stretch {
    /// A record holds the ends of one exchange, and its key is the exchange's position in the stretch.
    pub records: SortedRecords,
    /// A record holds the members of a collective that lacks the log of another.
    pub partial_collectives: SortedRecords,
    pub messages: Tally,
    pub collectives: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub counts: ExchangeCounts,
    ends: u64,
}

/// `ends` are those of `members`.
pub fn match_run(logs: &Logs, members: &[&Log], ends: Sorted, store: &Arc<Store>) -> Result<MatchedRun> {
    let matched =
        ends.into_stretches()?.into_par_iter().map(|ends| match_stretch(logs, members, ends, store));
    let (mut stretches, conflicts): (Vec<_>, Vec<_>) =
        matched.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let conflict = conflicts.into_iter().flatten().next();
    let add = |sum: ExchangeCounts, tally: &Tally| match conflict {
        None => sum.plus(tally.counts),
        Some(_) => ExchangeCounts { conflicting_logs: sum.conflicting_logs + tally.ends, ..sum },
    };
    let mut messages = stretches.iter().map(|stretch| &stretch.messages).fold(Default::default(), add);
    let mut collectives = stretches.iter().map(|stretch| &stretch.collectives).fold(Default::default(), add);
    for facts in members.iter().flat_map(|log| &log.facts) {
        messages.order_unknown += facts.message_ends_without_key;
        collectives.order_unknown += facts.collective_ends_without_key;
    }
    if conflict.is_some() {
        stretches.clear();
    }
    Ok(MatchedRun { stretches, store: store.clone(), messages, collectives, conflict })
}

fn match_stretch(
    logs: &Logs,
    members: &[&Log],
    ends: Sorted,
    store: &Arc<Store>,
) -> Result<(Stretch, Option<Conflict>)> {
    let mut matcher = Matcher {
        judge: Judge::new(logs, members),
        writer: RecordWriter::new(store, STREAM_BLOCK),
        partial_collectives: RecordWriter::new(store, STREAM_BLOCK),
        matched: 0,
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
    let Matcher { judge, writer, partial_collectives, tallies: [messages, collectives], .. } = matcher;
    let (records, partial_collectives) = (writer.finish()?, partial_collectives.finish()?);
    Ok((Stretch { records, partial_collectives, messages, collectives }, judge.err()))
}

struct Matcher<'a> {
    judge: Result<Judge<'a>, Conflict>,
    writer: RecordWriter,
    partial_collectives: RecordWriter,
    matched: u64,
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
                    self.writer.push(self.matched.into(), &self.record)?;
                    self.matched += 1;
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
