//! The tables that say more about a row through its event id, and their join with the rows.
//! They can be as large as the rows themselves, so they are held as indexes that may spill.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use serde_json::Value as Json;

use super::Part;
use super::decode::Decoder;
use super::extdata::{self, EventData};
use super::sqlite::{Database, Fields};
use super::table::{Table, optional, required};
use crate::spill::{Index, IndexBuilder, Store};
use crate::timeline::{Anomaly, Counter, Event, Extras, NameId, Reading, Row, Value};

pub const EVENTS: Table = Table {
    base: "rocpd_event",
    view: "",
    columns: &[required("id"), required("category_id"), optional("stack_id"), optional("extdata")],
};

pub const COUNTER_VALUES: Table = Table {
    base: "rocpd_pmc_event",
    view: "",
    columns: &[required("event_id"), optional("sample_id"), required("pmc_id"), required("value")],
};

pub const ARGUMENTS: Table = Table {
    base: "rocpd_arg",
    view: "",
    columns: &[required("event_id"), required("name"), required("value")],
};

/// Takes a category, a stack id and extdata.
#[inline(always)]
pub fn event(fields: &mut Fields<'_>, decoder: &mut Decoder<'_>) -> Result<Event> {
    let (category, stack_id) = (decoder.name(fields)?, fields.unsigned().unwrap_or(0));
    let extras = match fields.bytes() {
        b"{}" | b"" => None,
        json => extras(json, decoder)?,
    };
    Ok(Event { category, stack_id, extras })
}

fn extras(json: &[u8], decoder: &mut Decoder<'_>) -> Result<Option<Box<Extras>>> {
    let Ok(EventData { message, kfd }) = serde_json::from_slice(json) else {
        decoder.anomalies.note(Anomaly::UnreadableDetails);
        return Ok(None);
    };
    let message = message.filter(|text| !text.is_empty()).map(|text| decoder.text(&text)).transpose()?;
    let mut extras = Extras { message, ..Extras::default() };
    let mut leaves = Vec::new();
    kfd.iter().for_each(|kfd| extdata::leaves("kfd", kfd, &mut leaves));
    for (key, leaf) in leaves {
        let number = leaf
            .as_u64()
            .map(Value::Unsigned)
            .or(leaf.as_i64().map(Value::Signed))
            .or(leaf.as_f64().map(Value::Real));
        let value = match (number, leaf) {
            (Some(number), _) => number,
            (None, Json::String(text)) => Value::Text(decoder.text(text.as_bytes())?),
            (None, other) => Value::Text(decoder.text(other.to_string().as_bytes())?),
        };
        extras.fields.push((decoder.text(key.as_bytes())?, value));
    }
    Ok(Some(Box::new(extras)))
}

/// A position in the counters, and a value. A row that has no usable pair still shows that its event is
/// a counter sample.
pub type CounterValue = Option<(u32, f64)>;

/// The indexes while they are being filled.
pub struct Unindexed {
    events: IndexBuilder<Event>,
    values: IndexBuilder<CounterValue>,
    streamed_values: IndexBuilder<CounterValue>,
    arguments: IndexBuilder<(NameId, NameId)>,
    value_rows: AtomicU64,
}

impl Unindexed {
    pub fn new(store: &Arc<Store>) -> Self {
        Self {
            events: IndexBuilder::new(store),
            values: IndexBuilder::new(store),
            streamed_values: IndexBuilder::new(store),
            arguments: IndexBuilder::new(store),
            value_rows: 0.into(),
        }
    }

    pub fn scan_events(&self, database: &Database, part: &Part<'_>, decoder: &mut Decoder<'_>) -> Result<()> {
        let mut events = self.events.feed(part.turn);
        part.scan(database, |_, mut fields| {
            let id = fields.unsigned().unwrap_or(0);
            events.push(id, &event(&mut fields, decoder)?)
        })?;
        events.finish()
    }

    pub fn scan_counter_values(
        &self,
        database: &Database,
        part: &Part<'_>,
        decoder: &Decoder<'_>,
    ) -> Result<()> {
        let (mut values, mut streamed) = (self.values.feed(part.turn), self.streamed_values.feed(part.turn));
        let mut rows = 0;
        part.scan(database, |_, mut fields| {
            rows += 1;
            let (event_id, sample_id) = (fields.unsigned(), fields.unsigned());
            let counter = fields.integer().and_then(|id| decoder.lookups.counters.get(&id).copied());
            let value = counter.or_else(|| decoder.dangling(None)).zip(fields.real());
            match (sample_id, event_id) {
                // Streamed values share the event of their kernel, but are not its counters.
                (Some(sample_id), _) => streamed.push(sample_id, &value),
                (None, Some(event_id)) => values.push(event_id, &value),
                (None, None) => Ok(()),
            }
        })?;
        self.value_rows.fetch_add(rows, Relaxed);
        values.finish().and(streamed.finish())
    }

    pub fn scan_arguments(
        &self,
        database: &Database,
        part: &Part<'_>,
        decoder: &mut Decoder<'_>,
    ) -> Result<()> {
        let mut arguments = self.arguments.feed(part.turn);
        part.scan(database, |_, mut fields| {
            let Some(event_id) = fields.unsigned() else { return Ok(()) };
            arguments.push(event_id, &(decoder.text(fields.bytes())?, decoder.text(fields.bytes())?))
        })?;
        arguments.finish()
    }

    pub fn index(&mut self) -> Result<Facts> {
        Ok(Facts {
            events: self.events.build()?,
            values: self.values.build()?,
            streamed_values: self.streamed_values.build()?,
            arguments: self.arguments.build()?,
            value_rows: *self.value_rows.get_mut(),
            used_value_rows: 0.into(),
        })
    }
}

#[derive(Default)]
pub struct Facts {
    events: Index<Event>,
    /// By event id.
    pub values: Index<CounterValue>,
    /// By sample id.
    pub streamed_values: Index<CounterValue>,
    arguments: Index<(NameId, NameId)>,
    value_rows: u64,
    used_value_rows: AtomicU64,
}

impl Facts {
    /// Gives each row its event and arguments.
    pub fn join_events<T>(
        &self,
        rows: &mut [Row<T>],
        event_ids: &[Option<u64>],
        decoder: &Decoder<'_>,
    ) -> Result<()> {
        let mut missing = event_ids.iter().flatten().count();
        self.events.join(event_ids.iter().copied(), |position, event| {
            rows[position].event = event;
            missing = missing.saturating_sub(1);
        })?;
        if missing > 0 {
            decoder.anomalies.add(Anomaly::DanglingId, missing as u64);
        }
        self.arguments.join(event_ids.iter().copied(), |position, (name, value)| {
            rows[position].event.extras.get_or_insert_default().fields.push((name, Value::Text(value)));
        })
    }

    /// Gives each row the counters of its event.
    pub fn join_values<T>(
        &self,
        rows: &mut [Row<T>],
        event_ids: &[Option<u64>],
        counters: &[Counter],
    ) -> Result<()> {
        self.values.join(event_ids.iter().copied(), |position, value| {
            add_value(&mut rows[position].event, value, counters, |counter| counter.name)
        })?;
        self.count_as_used(rows);
        Ok(())
    }

    pub fn count_as_used<T>(&self, rows: &[Row<T>]) {
        if self.value_rows > 0 {
            let readings = rows.iter().flat_map(|row| row.event.readings());
            self.used_value_rows.fetch_add(readings.map(|reading| reading.instances).sum(), Relaxed);
        }
    }

    pub fn unused_values(&self) -> u64 {
        self.value_rows.saturating_sub(self.used_value_rows.load(Relaxed))
    }
}

/// Sums the counters that have one `key`. That is not the id, because newer schemas give each hardware
/// instance of a counter its own.
pub fn add_value<K: Eq>(
    event: &mut Event,
    value: CounterValue,
    counters: &[Counter],
    key: fn(&Counter) -> K,
) {
    let Some((counter, value)) = value else { return };
    let readings = &mut event.extras.get_or_insert_default().readings;
    let own = key(&counters[counter as usize]);
    match readings.iter_mut().rfind(|reading| key(&counters[reading.counter as usize]) == own) {
        Some(reading) => (reading.value, reading.instances) = (reading.value + value, reading.instances + 1),
        None => readings.push(Reading { counter, value, instances: 1 }),
    }
}
