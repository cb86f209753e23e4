//! The sample table, which mixes marks, calls that took no time and two kinds of counter.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::decode::Decoder;
use super::events::{self, Facts, add_value};
use super::rows::time;
use super::sqlite::Fields;
use super::table::{Table, optional, required, view_only};
use crate::spill::Index;
use crate::timeline::{Agent, Event, Names, Row, Sample, SampleNature, Thread, category};

pub const SAMPLES: Table = Table {
    base: "rocpd_sample",
    view: "samples",
    columns: &[
        required("timestamp"),
        optional("id"),
        required("track_id").in_view("name"),
        optional("event_id").in_view("tid"),
        view_only("category"),
        view_only("stack_id"),
        view_only("extdata"),
    ],
};

/// The other row that has a sample's event.
#[derive(Serialize, Deserialize)]
pub enum Sharer {
    Region,
    Kernel(Agent),
}

/// Returns the row and its event id.
pub fn sample(
    mut fields: Fields<'_>,
    decoder: &mut Decoder<'_>,
    names: &Names,
) -> Result<(Row<Sample>, Option<u64>)> {
    let (start, id) = (time(&mut fields), fields.unsigned().unwrap_or(0));
    let row = |thread, event, track_name, nature| Row {
        id,
        start,
        end: start,
        thread,
        event,
        what: Sample { track_name, nature },
    };
    if decoder.lookups.is_views {
        let (track_name, thread) = (decoder.name(&mut fields)?, decoder.thread(&mut fields));
        let event = events::event(&mut fields, decoder)?;
        // The view has no values, so only the category tells a moment from a counter.
        let category = names.text(event.category);
        let category = category::of(&category);
        let is_instant = category::is_standard(category)
            && ![category::NONE, category::KERNEL_DISPATCH].contains(&category);
        let nature = if is_instant { SampleNature::Instant } else { SampleNature::WithoutValue };
        return Ok((row(thread, event, track_name, nature), None));
    }
    let track_id = fields.integer();
    let track = track_id.and_then(|id| decoder.lookups.tracks.get(&id).copied());
    let (thread, track_name) =
        track.unwrap_or_else(|| (Thread::None, decoder.placeholder("track", track_id)));
    Ok((row(thread, Event::default(), track_name, SampleNature::Instant), fields.unsigned()))
}

/// Settles what each sample of a base table is, and leaves it only the values that are its own.
pub fn classify(
    rows: &mut [Row<Sample>],
    event_ids: &[Option<u64>],
    facts: &Facts,
    sharers: &Index<Sharer>,
    decoder: &Decoder<'_>,
) -> Result<()> {
    let counters = &decoder.lookups.definitions.counters;
    let mut kernel_agents = vec![None; rows.len()];
    sharers.join(event_ids.iter().copied(), |position, sharer| match sharer {
        Sharer::Region => rows[position].what.nature = SampleNature::RepeatsRegion,
        Sharer::Kernel(agent) => kernel_agents[position] = Some(agent),
    })?;

    let sample_ids: Vec<_> = rows.iter().map(|row| Some(row.id)).collect();
    facts.streamed_values.join(sample_ids.into_iter(), |position, value| {
        // The counter table lists a counter for one agent only, whichever ran the kernel.
        let listed = value.map_or(Agent::None, |(counter, _)| counters[counter as usize].agent);
        let row = &mut rows[position];
        if row.event.readings().is_empty() {
            row.what.nature = SampleNature::Streamed(kernel_agents[position].unwrap_or(listed));
        }
        add_value(&mut row.event, value, counters, |counter| counter.name);
    })?;

    facts.values.join(event_ids.iter().copied(), |position, value| {
        let row = &mut rows[position];
        match row.what.nature {
            SampleNature::Streamed(_) => {}
            _ if kernel_agents[position].is_some() => row.what.nature = SampleNature::WithoutValue,
            _ => {
                row.what.nature = SampleNature::Gauge;
                add_value(&mut row.event, value, counters, |counter| (counter.name, counter.agent));
            }
        }
    })?;

    // Several samples share an event; each has the value that its track is named for. A track that is
    // named for no counter, like that of one core, can only mean the event's sole value.
    for row in rows.iter_mut().filter(|row| matches!(row.what.nature, SampleNature::Gauge)) {
        let (Some(extras), name) = (&mut row.event.extras, row.what.track_name) else { continue };
        if decoder.lookups.counter_names.contains(&name) {
            extras.readings.retain(|reading| counters[reading.counter as usize].name == name);
        }
        if extras.readings.len() > 1 {
            extras.readings.clear();
        }
    }
    facts.count_as_used(rows);
    Ok(())
}
