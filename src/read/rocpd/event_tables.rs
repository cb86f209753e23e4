//! The tables that say more about a row through its event id, as indexes that may spill.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::decode::Decoder;
use super::extdata::{self, EventData};
use super::layout::Layout;
use super::lookups::Lookups;
use super::missing_rows::{ConsecutiveIds, MissingRows};
use super::tables::{Arguments, CounterValues, Events, Samples};
use crate::model::{Anomaly, CounterId, CounterReading, NameId, Value, attribute};
use crate::read::source::{ReadContext, RowRequest};
use crate::read::sqlite::{Database, Fields, RowidRange, Scans, Table};
use crate::support::spill::{FeedOrder, Index, IndexBuilder};

/// The event tables' share of the time that reading a process takes.
const SHARE: f64 = 0.3;

#[derive(Default, Serialize, Deserialize)]
pub struct Event {
    /// The recorded category, like `HIP_RUNTIME_API_EXT`.
    pub category: NameId,
    pub stack_id: u64,
    /// The details are boxed because few events have any.
    pub details: Option<Box<EventDetails>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct EventDetails {
    /// The user's text.
    pub message: Option<Box<str>>,
    pub fields: Vec<(NameId, Value<Box<str>>)>,
    /// The parent is only kept if the source's ids were requested.
    pub parent_stack_id: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CounterValue {
    /// An unusable value has no reading, but still shows that its event belongs to a counter sample.
    pub reading: Option<CounterReading>,
    pub pass: u32,
}

/// A row of the sample table, as its event's other rows need to know it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SampleOfEvent {
    pub rowid: u64,
    pub time: u64,
    pub track_id: Option<i64>,
}

/// The indexes are by event id, except `streamed_values` and `parents`.
pub struct EventTables {
    pub events: Index<Event>,
    /// The stack ids that some event names as its parent.
    pub parents: Index<()>,
    pub values: Index<CounterValue>,
    /// The values that were streamed during kernels, by sample id.
    pub streamed_values: Index<CounterValue>,
    pub arguments: Index<(NameId, Box<str>)>,
    pub samples: Index<SampleOfEvent>,
    pub missing_rows: MissingRows,
    value_rows: u64,
    used_value_rows: AtomicU64,
}

impl EventTables {
    pub fn read(
        database: &Database,
        layout: &Layout,
        lookups: &Lookups,
        wanted: RowRequest,
        context: ReadContext<'_>,
    ) -> Result<Self> {
        let store = context.store;
        let events = IndexBuilder::new(store);
        let parents = IndexBuilder::new(store);
        let values = IndexBuilder::new(store);
        let streamed_values = IndexBuilder::new(store);
        let arguments = IndexBuilder::new(store);
        let samples = IndexBuilder::new(store);
        let missing_rows = MissingRows::default();
        let value_rows = AtomicU64::new(0);
        let decoder = || Decoder::new(lookups, context);

        let mut scans = Scans::new(database, FeedOrder(0));
        let query =
            layout.query().filter(|_| wanted.links_and_texts).map(|query| query.with_details(wanted.details));
        scans.add(query, |rowids| {
            scan_events(&rowids, wanted, &mut decoder(), &events, &parents, &missing_rows)
        });
        scans.add(layout.query().filter(|_| wanted.other_rows), |rowids| {
            let rows = scan_values(&rowids, &mut decoder(), &values, &streamed_values, &missing_rows)?;
            value_rows.fetch_add(rows, Relaxed);
            Ok(())
        });
        scans.add(layout.query().filter(|_| wanted.arguments), |rowids| {
            scan_arguments(&rowids, &mut decoder(), &arguments, &missing_rows)
        });
        scans.add(layout.query().filter(|_| wanted.other_rows && !layout.is_views), |rowids| {
            scan_samples(&rowids, &samples)
        });
        scans.run(context.progress, SHARE)?;

        Ok(Self {
            events: events.build()?,
            parents: parents.build()?,
            values: values.build()?,
            streamed_values: streamed_values.build()?,
            arguments: arguments.build()?,
            samples: samples.build()?,
            missing_rows,
            value_rows: value_rows.into_inner(),
            used_value_rows: 0.into(),
        })
    }

    pub fn count_as_used(&self, value_rows: u64) {
        self.used_value_rows.fetch_add(value_rows, Relaxed);
    }

    pub fn unused_values(&self) -> u64 {
        self.value_rows.saturating_sub(self.used_value_rows.load(Relaxed))
    }
}

fn scan_events(
    rowids: &RowidRange<'_, Events>,
    wanted: RowRequest,
    decoder: &mut Decoder<'_>,
    events: &IndexBuilder<Event>,
    parents: &IndexBuilder<()>,
    missing_rows: &MissingRows,
) -> Result<()> {
    let mut events = events.feed(rowids.feed_order);
    let mut parents = parents.feed(rowids.feed_order);
    let mut ids = ConsecutiveIds::default();
    let mut last_parent = 0;
    rowids.scan(|_, row| {
        let id = row.unsigned(Events::Id).unwrap_or(0);
        let mut event = event(row, [Events::Category, Events::StackId, Events::Extdata], decoder)?;
        // GPU work names its stack id as its parent, which makes it no parent.
        let parent = row.unsigned(Events::ParentStackId).unwrap_or(0);
        if parent != last_parent && parent != 0 && parent != event.stack_id {
            last_parent = parent;
            parents.push(parent, &())?;
        }
        if wanted.source_ids {
            event.details.get_or_insert_default().parent_stack_id = row.unsigned(Events::ParentStackId);
        }
        ids.add(id);
        events.push(id, &event)
    })?;
    missing_rows.add_events(ids);
    events.finish()?;
    parents.finish()
}

#[inline(always)]
pub fn event<T: Table>(
    row: Fields<'_, T>,
    [category, stack_id, extdata]: [T; 3],
    decoder: &mut Decoder<'_>,
) -> Result<Event> {
    let details = match row.bytes(extdata) {
        b"{}" | b"" => None,
        json => details(json, decoder)?,
    };
    Ok(Event {
        category: decoder.name(row, category)?,
        stack_id: row.unsigned(stack_id).unwrap_or(0),
        details,
    })
}

fn details(json: &[u8], decoder: &mut Decoder<'_>) -> Result<Option<Box<EventDetails>>> {
    let Ok(EventData { message, name, kfd, transfer_bytes }) = serde_json::from_slice(json) else {
        decoder.anomalies.note(Anomaly::UnreadableDetails);
        return Ok(None);
    };
    let message =
        message.as_ref().map(|bytes| bytes.as_slice()).or_else(|| Some(name.as_ref()?.as_str()?.as_bytes()));
    let message = message.filter(|text| !text.is_empty()).map(|text| decoder.text(text)).transpose()?;
    let mut details = EventDetails { message, ..EventDetails::default() };
    if let Some(bytes) = transfer_bytes.as_ref().and_then(Json::as_u64) {
        details.fields.push((attribute::BYTES, Value::Unsigned(bytes)));
    }
    let mut leaves = Vec::new();
    kfd.iter().for_each(|kfd| extdata::leaves("kfd", kfd, &mut leaves));
    for (key, leaf) in leaves {
        let value = match leaf {
            _ if let Some(number) = leaf.as_u64() => Value::Unsigned(number),
            _ if let Some(number) = leaf.as_i64() => Value::Signed(number),
            _ if let Some(number) = leaf.as_f64() => Value::Real(number),
            Json::String(text) => Value::Text(decoder.text(text.as_bytes())?),
            nested => Value::Text(decoder.text(nested.to_string().as_bytes())?),
        };
        details.fields.push((decoder.intern(key.as_bytes())?, value));
    }
    Ok(Some(Box::new(details)))
}

/// Returns the number of rows.
fn scan_values(
    rowids: &RowidRange<'_, CounterValues>,
    decoder: &mut Decoder<'_>,
    values: &IndexBuilder<CounterValue>,
    streamed_values: &IndexBuilder<CounterValue>,
    missing_rows: &MissingRows,
) -> Result<u64> {
    let mut values = values.feed(rowids.feed_order);
    let mut streamed_values = streamed_values.feed(rowids.feed_order);
    let mut event_ids = ConsecutiveIds::default();
    let mut previous_rowid = rowids.rowid_before();
    let mut rows = 0;
    rowids.scan(|rowid, row| {
        rows += 1;
        missing_rows.follow_rowid(&mut previous_rowid, rowid);
        let counter: Option<CounterId> =
            row.integer(CounterValues::Counter).and_then(|id| decoder.lookups.counters.get(&id).copied());
        if counter.is_none() {
            decoder.dangling();
        }
        let reading = counter
            .zip(row.real(CounterValues::Value))
            .map(|(counter, value)| CounterReading { counter, value });
        let value = CounterValue { reading, pass: extdata::replay_pass(row.bytes(CounterValues::Extdata)) };
        let event_id = row.unsigned(CounterValues::EventId);
        // A value whose event has no row is counted as unused, so the event must not count as missing a row too.
        event_id.into_iter().for_each(|id| event_ids.add(id));
        match (row.unsigned(CounterValues::SampleId), event_id) {
            // Streamed values share the event of their kernel, but are not its counters.
            (Some(sample_id), _) => streamed_values.push(sample_id, &value),
            (None, Some(event_id)) => values.push(event_id, &value),
            (None, None) => Ok(()),
        }
    })?;
    missing_rows.add_references(event_ids);
    values.finish()?;
    streamed_values.finish()?;
    Ok(rows)
}

fn scan_arguments(
    rowids: &RowidRange<'_, Arguments>,
    decoder: &mut Decoder<'_>,
    arguments: &IndexBuilder<(NameId, Box<str>)>,
    missing_rows: &MissingRows,
) -> Result<()> {
    let mut arguments = arguments.feed(rowids.feed_order);
    let mut previous_rowid = rowids.rowid_before();
    rowids.scan(|rowid, row| {
        missing_rows.follow_rowid(&mut previous_rowid, rowid);
        let Some(event_id) = row.unsigned(Arguments::EventId) else { return Ok(()) };
        let name = decoder.intern(row.bytes(Arguments::Name))?;
        arguments.push(event_id, &(name, decoder.text(row.bytes(Arguments::Value))?))
    })?;
    arguments.finish()
}

fn scan_samples(rowids: &RowidRange<'_, Samples>, samples: &IndexBuilder<SampleOfEvent>) -> Result<()> {
    let mut samples = samples.feed(rowids.feed_order);
    rowids.scan(|rowid, row| {
        let sample =
            SampleOfEvent { rowid, time: row.time(Samples::Time), track_id: row.integer(Samples::Track) };
        row.unsigned(Samples::EventId).map_or(Ok(()), |event_id| samples.push(event_id, &sample))
    })?;
    samples.finish()
}

/// Returns one reading for each counter name: the sum over its hardware instances, which have separate ids in
/// newer schemas. For a replayed kernel it is the mean of the passes' sums.
pub fn combined(values: &[CounterValue], lookups: &Lookups) -> Vec<CounterReading> {
    let mut sums: Vec<(CounterReading, Vec<u32>)> = Vec::new();
    for (reading, pass) in values.iter().filter_map(|value| Some((value.reading?, value.pass))) {
        let name = lookups.counter(reading.counter).name;
        match sums.iter_mut().rfind(|(sum, _)| lookups.counter(sum.counter).name == name) {
            Some((sum, passes)) => {
                sum.value += reading.value;
                passes.extend((!passes.contains(&pass)).then_some(pass));
            }
            None => sums.push((reading, vec![pass])),
        }
    }
    sums.into_iter()
        .map(|(sum, passes)| CounterReading { value: sum.value / passes.len() as f64, ..sum })
        .collect()
}

/// Calls `found(position, values)` for each id that has any values.
pub fn join_values(
    index: &Index<CounterValue>,
    ids: impl Iterator<Item = Option<u64>>,
    mut found: impl FnMut(usize, &[CounterValue]),
) -> Result<()> {
    if index.is_empty() {
        return Ok(());
    }
    // A kernel may have thousands of values, so only those of a few rows are held at a time.
    const ROWS_AT_ONCE: usize = 64;
    let ids: Vec<_> = ids.collect();
    let mut values = vec![Vec::new(); ROWS_AT_ONCE];
    for (chunk, ids) in ids.chunks(ROWS_AT_ONCE).enumerate() {
        index.join(ids.iter().copied(), |position, value| values[position].push(value))?;
        for (position, row_values) in
            values.iter_mut().enumerate().filter(|(_, row_values)| !row_values.is_empty())
        {
            found(chunk * ROWS_AT_ONCE + position, row_values);
            row_values.clear();
        }
    }
    Ok(())
}

pub fn usable_count(values: &[CounterValue]) -> u64 {
    values.iter().filter(|value| value.reading.is_some()).count() as u64
}
