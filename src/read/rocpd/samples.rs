//! The sample table, which mixes marks, calls that took no time and two kinds of counter.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::batch::{Batch, Decoded, Unresolved, unresolved};
use super::decode::Decoder;
use super::event_tables::{self, CounterValue, Event, EventTables, SampleOfEvent};
use super::gauges::{self, Gauge};
use super::tables::Samples;
use crate::model::{
    Agent, Anomaly, CounterReading, Extent, Interval, NameId, Region, RegionName, Row, Sample, Thread,
    category,
};
use crate::read::sqlite::Fields;
use crate::support::spill::Index;

/// A span that shares its event with a sample.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum SampledSpan {
    Region,
    /// `ticks` covers the timestamps of all samples that were streamed during the kernel.
    Kernel {
        agent: Agent,
        times: Option<Interval>,
        ticks: Extent,
    },
}

/// Until its kind is known, a sample is just its id.
pub fn sample(rowid: u64, row: Fields<'_, Samples>, decoder: &mut Decoder<'_>) -> Result<Decoded<u64>> {
    let (thread, event, text) = if decoder.lookups.is_views {
        let event =
            event_tables::event(row, [Samples::Category, Samples::StackId, Samples::Extdata], decoder)?;
        (decoder.thread(row.integer(Samples::Tid)), event, unresolved(row, Samples::Track, decoder)?)
    } else {
        let id = row.integer(Samples::Track);
        match id.and_then(|id| decoder.lookups.tracks.get(&id)) {
            Some((tid, name)) => (
                decoder.thread(*tid),
                Event::default(),
                name.map_or(Unresolved::Nothing, Unresolved::StringId),
            ),
            None => {
                let name = decoder.placeholder("track", id)?;
                (Thread::None, Event::default(), Unresolved::Text(decoder.names.text(name)?.into()))
            }
        }
    };
    let time = row.time(Samples::Time);
    let sample = Row::new(rowid, time, time, thread, row.unsigned(Samples::Id).unwrap_or(0));
    Ok(Decoded { row: sample, event_id: row.unsigned(Samples::EventId), event, text })
}

#[derive(Clone)]
enum SampleKind {
    /// A mark, or a call that took no time.
    Instant,
    Gauge(CounterReading),
    Streamed(Agent, Vec<CounterReading>),
    Unusable(Anomaly),
}

/// Decides what each sample is, and returns the instants and the counter samples.
pub fn classify(
    batch: &mut Batch<u64>,
    event_tables: &EventTables,
    sampled_spans: &Index<SampledSpan>,
    decoder: &mut Decoder<'_>,
) -> Result<(Batch<Region>, Vec<Row<Sample>>)> {
    let mut kinds = if decoder.lookups.is_views {
        vec![SampleKind::Instant; batch.rows.len()]
    } else {
        kinds(batch, event_tables, sampled_spans, decoder)?
    };
    // The view has no values and a salvaged file may have lost them, so there the category has to tell.
    if decoder.lookups.is_views || batch.is_salvaged {
        for (kind, event) in kinds.iter_mut().zip(&batch.events) {
            if matches!(kind, SampleKind::Instant) && !decoder.category_info(event.category)?.holds_instants {
                *kind = SampleKind::Unusable(Anomaly::SampleWithoutValue);
            }
        }
    }
    let mut is_instant = Vec::new();
    let mut samples = Vec::new();
    for (position, kind) in kinds.into_iter().enumerate() {
        is_instant.push(matches!(kind, SampleKind::Instant));
        let (agent, series_name, readings, fault) = match kind {
            SampleKind::Instant => continue,
            SampleKind::Gauge(reading) => (
                decoder.lookups.counter(reading.counter).agent,
                batch.resolve_name(position, decoder)?,
                vec![reading],
                None,
            ),
            SampleKind::Streamed(agent, readings) => (agent, NameId::EMPTY, readings, None),
            SampleKind::Unusable(anomaly) => (Agent::None, NameId::EMPTY, Vec::new(), Some(anomaly)),
        };
        let mut category = decoder.category_info(batch.events[position].category)?.category;
        // Streamed samples share the event of their kernel.
        if category == decoder.intern(category::KERNEL_DISPATCH.as_bytes())? {
            category = decoder.intern(category::SPM.as_bytes())?;
        }
        let recorded = &batch.rows[position];
        let mut row = Row::new(
            recorded.id,
            recorded.start,
            recorded.end,
            recorded.thread,
            Sample { category, agent, series_name },
        );
        row.fault = recorded.fault.or(fault);
        row.extras.get_or_insert_default().readings = readings;
        samples.push(row);
    }
    let instant =
        || Region { category: NameId::EMPTY, title: RegionName::Function(NameId::EMPTY), is_instant: true };
    let mut instants = batch.take_where(&is_instant, instant);
    instants.name_regions(event_tables, decoder)?;
    Ok((instants, samples))
}

fn kinds(
    batch: &mut Batch<u64>,
    event_tables: &EventTables,
    sampled_spans: &Index<SampledSpan>,
    decoder: &mut Decoder<'_>,
) -> Result<Vec<SampleKind>> {
    let lookups = decoder.lookups;
    let mut spans = vec![None; batch.rows.len()];
    sampled_spans.join(batch.event_ids.iter().copied(), |position, sampled_span| {
        spans[position] = Some(sampled_span)
    })?;
    let kind_by_span = |sampled_span: &Option<SampledSpan>| match sampled_span {
        None => SampleKind::Instant,
        Some(SampledSpan::Region) => SampleKind::Unusable(Anomaly::SampleRepeatsRegion),
        Some(SampledSpan::Kernel { .. }) => SampleKind::Unusable(Anomaly::SampleWithoutValue),
    };
    let mut kinds: Vec<_> = spans.iter().map(kind_by_span).collect();

    let sample_ids: Vec<_> = batch.rows.iter().map(|row| Some(row.what)).collect();
    let mut is_streamed = vec![false; batch.rows.len()];
    event_tables::join_values(&event_tables.streamed_values, sample_ids.into_iter(), |position, values| {
        is_streamed[position] = true;
        event_tables.count_as_used(event_tables::usable_count(values));
        let readings = event_tables::combined(values, lookups);
        kinds[position] = match (spans[position], readings.is_empty()) {
            (_, true) => SampleKind::Unusable(Anomaly::SampleWithoutValue),
            // The counter table lists a counter for one agent only, whichever ran the kernel.
            (Some(SampledSpan::Kernel { agent, times: Some(times), ticks }), _) => {
                place_in_kernel(&mut batch.rows[position], times, ticks, decoder);
                SampleKind::Streamed(agent, readings)
            }
            // Ticks say nothing without the times of their kernel.
            _ => SampleKind::Unusable(Anomaly::Untimed),
        };
    })?;

    let mut polls: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (position, event_id) in batch.event_ids.iter().enumerate() {
        if let Some(event_id) = event_id.filter(|_| {
            !is_streamed[position] && !matches!(spans[position], Some(SampledSpan::Kernel { .. }))
        }) {
            polls.entry(event_id).or_default().push(position);
        }
    }
    let readings = gauge_readings(&polls, event_tables, decoder)?;
    for (positions, by_rowid) in polls.values().zip(readings) {
        let Some(by_rowid) = by_rowid else { continue };
        for &position in positions {
            let reading = by_rowid.get(&batch.rows[position].id);
            event_tables.count_as_used(reading.is_some().into());
            kinds[position] = reading.map_or(SampleKind::Unusable(Anomaly::SampleWithoutValue), |reading| {
                SampleKind::Gauge(*reading)
            });
        }
    }
    Ok(kinds)
}

/// Ticks run at a steady rate, so the first goes to the kernel's start and the last to its end.
fn place_in_kernel(row: &mut Row<u64>, kernel: Interval, ticks: Extent, decoder: &Decoder<'_>) {
    let Some(ticks) = ticks.get().filter(|ticks| !kernel.encloses(*ticks) && ticks.contains(row.start))
    else {
        return;
    };
    let elapsed = u128::from(row.start - ticks.start) * u128::from(kernel.duration())
        / u128::from(ticks.duration().max(1));
    row.start = kernel.start + elapsed as u64;
    row.end = row.start;
    decoder.anomalies.note(Anomaly::SampleInTicks);
}

/// For each event that has values, the reading of each of its samples that has one, by rowid.
fn gauge_readings(
    polls: &BTreeMap<u64, Vec<usize>>,
    event_tables: &EventTables,
    decoder: &mut Decoder<'_>,
) -> Result<Vec<Option<HashMap<u64, CounterReading>>>> {
    let mut values: Vec<Vec<CounterValue>> = vec![Vec::new(); polls.len()];
    event_tables.values.join(polls.keys().copied().map(Some), |poll, value| values[poll].push(value))?;
    let mut samples: Vec<Vec<SampleOfEvent>> = vec![Vec::new(); polls.len()];
    let with_values =
        polls.keys().zip(&values).map(|(event_id, values)| (!values.is_empty()).then_some(*event_id));
    event_tables.samples.join(with_values, |poll, sample| samples[poll].push(sample))?;

    let mut counter_names: HashMap<NameId, Option<NameId>> = HashMap::default();
    let mut readings = Vec::new();
    for (samples, values) in samples.iter().zip(&values) {
        let mut gauges = Vec::new();
        for sample in samples {
            let name_id = sample.track_id.and_then(|id| decoder.lookups.tracks.get(&id)?.1);
            let track_name = decoder.string(name_id)?;
            let counter_name = match counter_names.get(&track_name) {
                Some(known) => *known,
                None => *counter_names.entry(track_name).or_insert(counter_named_by(track_name, decoder)?),
            };
            gauges.push(Gauge { track_name, counter_name });
        }
        let name = |value: &CounterValue| Some(decoder.lookups.counter(value.reading?.counter).name);
        let pairs = gauges::pair(&gauges, &values.iter().map(name).collect::<Vec<_>>());
        let by_rowid = samples
            .iter()
            .zip(pairs)
            .filter_map(|(sample, value)| Some((sample.rowid, values[value?].reading?)));
        readings.push((!values.is_empty()).then(|| by_rowid.collect()));
    }
    decoder.count_dangling_ids();
    Ok(readings)
}

fn counter_named_by(track_name: NameId, decoder: &mut Decoder<'_>) -> Result<Option<NameId>> {
    let text = decoder.names.text(track_name)?;
    let stem = decoder.intern(text.split(" [").next().unwrap_or_default().as_bytes())?;
    Ok([track_name, stem].into_iter().find(|name| decoder.lookups.has_counter(*name)))
}
