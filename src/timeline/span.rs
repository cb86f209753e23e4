//! A span is a named interval on a track. This file also encodes it as a record that can be sorted and spilled.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::label::LabelId;
use super::settings::Membership;
use crate::model::{
    Agent, Direction, ExchangePart, Extras, Interval, Inventory, NameId, Names, Row, SourceIds, Stage,
    Thread, Value, attribute,
};
use crate::support::id::Id;
use crate::support::spill::{Key, decode, encode};

/// Nearly all details are unsigned attributes, which are stored as just name + 1 and value.
const ANY_DETAIL: u32 = 0;
/// A record's first number has these flags in its lowest bits, and the label in the others.
const HAS_TEXT: u32 = 1;
const MAY_LEAVE_STACK: u32 = 2;
const IS_COPY: u32 = 4;
const FLAG_BITS: u32 = 3;
/// This is several times the counters of any GPU. A limit is needed since attributes are compared pairwise, here and in
/// libotf2.
const MOST_ATTRIBUTES: usize = 4096;

/// What a span carries besides its name and times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Detail<'a> {
    Attribute(NameId, #[serde(borrow)] Value<&'a str>),
    /// This call launched the work with this flow id, which is unique within the process.
    FlowOut {
        flow: u64,
        work_duration: u64,
    },
    /// This work is the end of a flow. The call at which the flow begins may be missing from the trace.
    FlowIn(u64),
    Transfer(Transfer),
    /// The span is a member of the collective with this id. The root is a position among the members.
    Collective {
        id: u64,
        root: Option<u32>,
    },
    /// The call took part in a matched message or collective, all of whose ends are in the trace. If the trace lacks
    /// one stage of a part, the other has [`Stage::Whole`](crate::model::Stage::Whole).
    Exchange {
        /// All events of one exchange share it, and no other exchange of the job has it.
        id: u64,
        /// A position in [`Inventory::communicators`].
        communicator: u32,
        part: ExchangePart,
        stage: Stage,
    },
    RowOrigin(RowOrigin),
}

/// A copy between a host thread and a device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub thread: Thread,
    pub direction: Direction,
    pub bytes: u64,
    pub correlation_id: u64,
}

/// What a row records that its track may not show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowOrigin {
    pub thread: Thread,
    pub correlation_id: u64,
    /// A copy's source and destination. Other GPU work has its agent in both places.
    pub agents: [Agent; 2],
    pub queue: Option<u64>,
    pub source_ids: SourceIds,
}

impl RowOrigin {
    pub(super) fn new<T>(row: &Row<T>) -> Self {
        let source_ids = row.extras.as_ref().map(|extras| extras.source_ids).unwrap_or_default();
        Self {
            thread: row.thread,
            correlation_id: row.correlation_id,
            agents: [Agent::None; 2],
            queue: None,
            source_ids,
        }
    }
}

/// Orders spans by start. Where spans nest, the longer comes first because it is the parent. Elsewhere the shorter
/// comes first, so that a span of length 0 needs no extra lane.
#[inline]
pub(super) fn span_key(times: Interval, nests: bool) -> Key {
    let duration = times.duration() as i64;
    Key { major: times.start, minor: if nests { -duration } else { duration } }
}

#[inline]
pub(super) fn span_times(key: Key) -> Interval {
    Interval { start: key.major, end: key.major + key.minor.unsigned_abs() }
}

/// A range that no row names as its parent may come from `roctxRangeStart`, and such a range is not on the call stack.
#[inline]
pub(super) fn may_leave_stack(record: &[u8]) -> bool {
    u32::from(record[0]) & MAY_LEAVE_STACK != 0
}

#[inline]
pub(super) fn is_copy(record: &[u8]) -> bool {
    u32::from(record[0]) & IS_COPY != 0
}

#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub times: Interval,
    pub label: LabelId,
    /// The span's name, if its label has none.
    pub text: Option<&'a str>,
    details: &'a [u8],
}

impl<'a> Span<'a> {
    #[inline(always)]
    pub(super) fn decode(times: Interval, mut record: &'a [u8]) -> Result<Self> {
        let head: u32 = decode(&mut record)?;
        let text = if head & HAS_TEXT == 0 { None } else { Some(decode(&mut record)?) };
        Ok(Self { times, label: LabelId(head >> FLAG_BITS), text, details: record })
    }

    #[inline(always)]
    pub fn for_each_detail(&self, mut visit: impl FnMut(Detail<'a>) -> Result<()>) -> Result<()> {
        let mut rest = self.details;
        while !rest.is_empty() {
            match decode(&mut rest)? {
                ANY_DETAIL => visit(decode(&mut rest)?)?,
                tag => visit(Detail::Attribute(NameId(tag - 1), Value::Unsigned(decode(&mut rest)?)))?,
            }
        }
        Ok(())
    }
}

/// The record of the span that is being added to a track.
#[derive(Default)]
pub(super) struct SpanRecord(Vec<u8>);

impl SpanRecord {
    #[inline(always)]
    pub fn begin(&mut self, label: LabelId, text: Option<&str>, may_leave_stack: bool) {
        let flags = u32::from(text.is_some()) * HAS_TEXT + u32::from(may_leave_stack) * MAY_LEAVE_STACK;
        self.0.clear();
        encode(&(label.0 << FLAG_BITS | flags), &mut self.0);
        if let Some(text) = text {
            encode(text, &mut self.0);
        }
    }

    pub fn mark_as_copy(&mut self) {
        self.0[0] |= IS_COPY as u8;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline(always)]
    pub fn number(&mut self, name: NameId, value: Option<u64>) {
        if let Some(value) = value {
            encode(&(name.0 + 1, value), &mut self.0);
        }
    }

    #[inline]
    pub fn add(&mut self, detail: Detail<'_>) {
        match detail {
            Detail::Attribute(name, Value::Unsigned(number)) => self.number(name, Some(number)),
            _ => encode(&(ANY_DETAIL, detail), &mut self.0),
        }
    }

    pub fn membership(&mut self, membership: Membership) {
        let id = membership.id.into();
        self.number(if membership.is_pair { attribute::PAIR_ID } else { attribute::COLLECTIVE_ID }, Some(id));
        if membership.has_others {
            self.number(attribute::WAIT_NS, Some(membership.wait_ns));
            self.number(attribute::LAST_RANK, membership.last_rank.map(u64::from));
        }
        if !membership.is_pair && membership.has_communicator {
            self.add(Detail::Collective { id, root: membership.root });
        }
    }

    /// Adds a row's counters, and then its other recorded details.
    #[inline]
    pub fn extras(&mut self, extras: Option<&Extras>, inventory: &Inventory, names: &Names) -> Result<()> {
        let has_any = |extras: &&Extras| !(extras.readings.is_empty() && extras.fields.is_empty());
        let Some(extras) = extras.filter(has_any) else { return Ok(()) };
        let readings = extras
            .readings
            .iter()
            .map(|reading| (inventory.counters[reading.counter.index()].name, Value::Real(reading.value)));
        self.recorded(
            readings.chain(extras.fields.iter().map(|(name, value)| (*name, value.borrowed()))),
            names,
        )
    }

    /// Adds attributes that the capture names. A name that is already taken gets a number after it.
    pub fn recorded<'v>(
        &mut self,
        attributes: impl Iterator<Item = (NameId, Value<&'v str>)>,
        names: &Names,
    ) -> Result<()> {
        let mut taken = Vec::new();
        Span::decode(Interval::default(), &self.0)?.for_each_detail(|detail| {
            if let Detail::Attribute(name, _) = detail {
                taken.push(name);
            }
            Ok(())
        })?;
        for (count, (wanted, value)) in attributes.enumerate() {
            ensure!(
                count < MOST_ATTRIBUTES,
                "a row has more counters and arguments than the limit of {MOST_ATTRIBUTES}"
            );
            let mut name = wanted;
            let mut number = taken.len();
            while name == attribute::CATEGORY || name == NameId::EMPTY || taken.contains(&name) {
                number += 1;
                name = names.intern(&format!("{}_{number}", names.text(wanted)?))?;
            }
            taken.push(name);
            self.add(Detail::Attribute(name, value));
        }
        Ok(())
    }
}
