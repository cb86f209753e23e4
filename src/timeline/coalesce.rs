//! Merges each burst of short spans within one parent into a block that says what it stands for.
//!
//! A burst ends at a long span, at a long gap and at the end of its parent. So a block hides no stretch of work or of
//! idleness that is as long as the threshold, and its `busy_ns` is the exact sum of its spans.
//!
//! A viewer's profile counts a block's length for the block's paradigm. Where a process calls MPI, that profile is what
//! users read first. So there a burst becomes a block for each paradigm, each as long as the time spent in that
//! paradigm.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::label::{Label, LabelId};
use super::lane::Lane;
use super::span::{Detail, Span, SpanRecord, span_key};
use crate::model::{Interval, Paradigm, RowKind, Value, attribute};
use crate::support::id::Id;
use crate::support::sorting::ColdSort;
use crate::support::spill::{RecordWriter, STREAM_BLOCK, Store};

/// A block adds up the time of at most this many texts. That is enough to find the text with the most time, unless
/// nearly all texts differ.
const MOST_TEXTS_COMPARED: usize = 1024;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Coalesced {
    pub spans: u64,
    pub blocks: u64,
}

impl AddAssign for Coalesced {
    fn add_assign(&mut self, other: Self) {
        self.spans += other.spans;
        self.blocks += other.blocks;
    }
}

pub struct Coalescer<'a> {
    pub below: u64,
    pub labels: &'a [Label],
    /// The label that a block gets, indexed by the label of its spans.
    pub block_labels: &'a [LabelId],
    pub store: &'a Arc<Store>,
    pub splits_paradigms: bool,
}

/// Some neighbouring spans, with all that is inside them.
#[derive(Default)]
struct Merged {
    times: Interval,
    /// The number of spans that are not inside another of the merged spans.
    outermost: u64,
    count: u64,
    /// There is one block, with the key `None`, unless paradigms are kept apart.
    blocks: BTreeMap<Option<Paradigm>, Block>,
    /// The end and the block of each span that encloses the latest one.
    open: Vec<(u64, Option<Paradigm>)>,
    /// The first span, which is written unchanged if no other joins it.
    first: (Interval, SpanRecord),
}

#[derive(Default)]
struct Block {
    busy_ns: u64,
    kinds: BTreeMap<RowKind, u64>,
    /// The total nanoseconds, and the ordinal of the first span to settle ties.
    time_by_label: HashMap<LabelId, (u64, u64)>,
    time_by_text: HashMap<Box<str>, (u64, u64, LabelId)>,
}

impl Coalescer<'_> {
    pub fn coalesce(&self, lane: &Lane) -> Result<(Lane, Coalesced)> {
        let mut out = Output {
            writer: RecordWriter::new(self.store, STREAM_BLOCK),
            record: SpanRecord::default(),
            count: Coalesced::default(),
        };
        let mut parent_ends: Vec<u64> = Vec::new();
        let mut burst = Merged::default();
        // If the burst has only one outermost span, that span stays and only the spans inside it are merged.
        let mut inside = Merged::default();
        lane.for_each_span(|span| {
            let times = span.times;
            if burst.outermost > 0 && times.start < burst.times.end {
                if burst.outermost == 1 {
                    self.add(&mut inside, &span)?;
                }
                return self.add(&mut burst, &span);
            }
            let has_left_parent = parent_ends.last().is_some_and(|end| *end <= times.start);
            let is_long = times.duration() >= self.below;
            if burst.outermost > 0
                && (is_long || has_left_parent || times.start - burst.times.end >= self.below)
            {
                self.end_burst(&mut burst, &mut inside, &mut out)?;
            }
            while parent_ends.pop_if(|end| *end <= times.start).is_some() {}
            if !is_long {
                return self.add(&mut burst, &span);
            }
            parent_ends.push(times.end);
            self.copy_span(&span, &mut out.record)?;
            out.writer.push(span_key(times, true), out.record.bytes())
        })?;
        self.end_burst(&mut burst, &mut inside, &mut out)?;
        Ok((Lane { records: out.writer.finish()?, clip: Interval::EVERYTHING }, out.count))
    }

    /// Short work may end up in a block, so it has no arrow.
    fn copy_span(&self, span: &Span<'_>, record: &mut SpanRecord) -> Result<()> {
        record.begin(span.label, span.text, false);
        span.for_each_detail(|detail| {
            match detail {
                Detail::FlowOut { work_duration, .. } if work_duration < self.below => {}
                Detail::FlowIn(_) if span.times.duration() < self.below => {}
                _ => record.add(detail),
            }
            Ok(())
        })
    }

    fn add(&self, merged: &mut Merged, span: &Span<'_>) -> Result<()> {
        let label = &self.labels[span.label.index()];
        let paradigm = self.splits_paradigms.then_some(label.paradigm);
        let duration = span.times.duration();
        if merged.count == 0 {
            merged.times = span.times;
            merged.first.0 = span.times;
            self.copy_span(span, &mut merged.first.1)?;
        }
        merged.count += 1;
        while merged.open.pop_if(|(end, _)| *end <= span.times.start).is_some() {}
        let parent = merged.open.last().map(|(_, paradigm)| *paradigm);
        merged.open.push((span.times.end, paradigm));
        match parent {
            None => (merged.outermost, merged.times.end) = (merged.outermost + 1, span.times.end),
            Some(parent) => merged.blocks.entry(parent).or_default().busy_ns -= duration,
        }
        let block = merged.blocks.entry(paradigm).or_default();
        *block.kinds.entry(label.kind).or_default() += 1;
        block.busy_ns += duration;
        if parent == Some(paradigm) {
            return Ok(());
        }
        match span.text {
            None => block.time_by_label.entry(span.label).or_insert((0, merged.count)).0 += duration,
            Some(text) if let Some((time, ..)) = block.time_by_text.get_mut(text) => *time += duration,
            Some(text) => {
                if block.time_by_text.len() == MOST_TEXTS_COMPARED {
                    let mut entries: Vec<_> = block.time_by_text.drain().collect();
                    entries.cold_sort_by_key(|(_, (time, ordinal, _))| (!time, *ordinal));
                    block.time_by_text.extend(entries.into_iter().take(MOST_TEXTS_COMPARED / 2));
                }
                block.time_by_text.insert(text.into(), (duration, merged.count, span.label));
            }
        }
        Ok(())
    }

    fn end_burst(&self, burst: &mut Merged, inside: &mut Merged, out: &mut Output) -> Result<()> {
        if burst.outermost == 1 {
            out.push_first(burst)?;
            match inside.count {
                0 => {}
                1 => out.push_first(inside)?,
                _ => self.push_blocks(inside, out)?,
            }
        } else if burst.outermost > 1 {
            self.push_blocks(burst, out)?;
        }
        burst.clear();
        inside.clear();
        Ok(())
    }

    fn push_blocks(&self, merged: &Merged, out: &mut Output) -> Result<()> {
        let gaps = merged.times.duration() - merged.blocks.values().map(|block| block.busy_ns).sum::<u64>();
        let gap = gaps / (merged.blocks.len() as u64 + 1);
        let mut start = merged.times.start + gap;
        for block in merged.blocks.values() {
            let times = if self.splits_paradigms {
                Interval { start, end: start + block.busy_ns }
            } else {
                merged.times
            };
            self.push_block(block, times, out)?;
            start = times.end + gap;
        }
        Ok(())
    }

    fn push_block(&self, block: &Block, times: Interval, out: &mut Output) -> Result<()> {
        let by_label =
            block.time_by_label.iter().map(|(label, (time, ordinal))| (*time, !ordinal, *label, None));
        let by_text = block
            .time_by_text
            .iter()
            .map(|(text, (time, ordinal, label))| (*time, !ordinal, *label, Some(&**text)));
        let Some((.., label, text)) = by_label.chain(by_text).max() else { return Ok(()) };
        let count: u64 = block.kinds.values().sum();
        let name = match block.kinds.len() {
            1 | 2 => {
                block.kinds.iter().map(|(kind, count)| kind.counted(*count)).collect::<Vec<_>>().join(" and ")
            }
            _ => crate::support::text::counted(count, "span", "spans"),
        };
        out.record.begin(self.block_labels[label.index()], Some(&name), false);
        out.record.number(attribute::COUNT, Some(count));
        out.record.number(attribute::BUSY_NS, Some(block.busy_ns));
        let mostly = text.map_or(Value::Name(self.labels[label.index()].name), Value::Text);
        out.record.add(Detail::Attribute(attribute::MOSTLY, mostly));
        out.count += Coalesced { spans: count, blocks: 1 };
        out.writer.push(span_key(times, true), out.record.bytes())
    }
}

impl Merged {
    fn clear(&mut self) {
        self.outermost = 0;
        self.count = 0;
        self.blocks.clear();
        self.open.clear();
    }
}

struct Output {
    writer: RecordWriter,
    record: SpanRecord,
    count: Coalesced,
}

impl Output {
    fn push_first(&mut self, merged: &Merged) -> Result<()> {
        let (times, record) = &merged.first;
        self.writer.push(span_key(*times, true), record.bytes())
    }
}
