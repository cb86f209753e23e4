//! Gathers decoded rows, and joins them with their events a batch at a time.

use anyhow::Result;

use super::categories::{CALL_AMONG_RANGES, MARK_FUNCTION, RANGE_FUNCTIONS};
use super::decode::Decoder;
use super::event_tables::{self, Event, EventTables};
use super::missing_rows::ConsecutiveIds;
use super::tables::Timed;
use crate::model::{Anomaly, NameId, Region, RegionName, Row, Value};
use crate::read::sqlite::{BATCH_ROWS, Fields, RowidRange, Table};

/// A text that is only resolved once its row's event is known, since it may be a name or a user's text.
pub enum Unresolved {
    Nothing,
    StringId(i64),
    /// The text itself, as a view gives it.
    Text(Box<str>),
}

/// Decoded rows with their events. All lists have an entry for each row.
pub struct Batch<W> {
    pub rows: Vec<Row<W>>,
    pub event_ids: Vec<Option<u64>>,
    pub events: Vec<Event>,
    pub texts: Vec<Unresolved>,
    /// In a salvaged file, an id that matches no row means that part of the row was lost.
    pub is_salvaged: bool,
}

/// A row with only the columns of its table, before it is joined.
pub struct Decoded<W> {
    pub row: Row<W>,
    pub event_id: Option<u64>,
    pub event: Event,
    pub text: Unresolved,
}

#[inline(always)]
pub fn span<T: Timed, W>(
    rowid: u64,
    row: Fields<'_, T>,
    decoder: &mut Decoder<'_>,
    what: W,
    text: Unresolved,
) -> Result<Decoded<W>> {
    let thread = decoder.thread(row.integer(T::TID));
    let event = match decoder.lookups.is_views {
        true => event_tables::event(row, [T::CATEGORY, T::STACK_ID, T::EXTDATA], decoder)?,
        false => Event::default(),
    };
    let event_id = row.unsigned(T::EVENT_ID);
    Ok(Decoded {
        row: Row::new(rowid, row.time(T::START), row.time(T::END), thread, what),
        event_id,
        event,
        text,
    })
}

#[inline(always)]
pub fn unresolved<T: Table>(row: Fields<'_, T>, column: T, decoder: &Decoder<'_>) -> Result<Unresolved> {
    if decoder.lookups.is_views {
        return Ok(Unresolved::Text(decoder.text(row.bytes(column))?));
    }
    Ok(row.integer(column).map_or(Unresolved::Nothing, Unresolved::StringId))
}

/// What a scan needs to fill batches.
#[derive(Clone, Copy)]
pub struct Joiner<'a> {
    pub event_tables: &'a EventTables,
    pub has_events: bool,
    pub gives_source_ids: bool,
    pub is_salvaged: bool,
}

impl Joiner<'_> {
    /// Passes `complete` batches whose rows have their events, correlation ids and fields.
    #[inline]
    pub fn scan<T: Table, W>(
        self,
        rowids: &RowidRange<'_, T>,
        decoder: &mut Decoder<'_>,
        decode: impl Fn(u64, Fields<'_, T>, &mut Decoder<'_>) -> Result<Decoded<W>>,
        mut complete: impl FnMut(&mut Batch<W>, &mut Decoder<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut batch = Batch::new(self.is_salvaged);
        let mut referred_to = ConsecutiveIds::default();
        let mut flush = |batch: &mut Batch<W>, decoder: &mut Decoder<'_>| {
            batch.event_ids.iter().flatten().for_each(|id| referred_to.add(*id));
            self.join(batch, decoder)?;
            complete(batch, decoder)?;
            batch.rows.clear();
            batch.event_ids.clear();
            batch.events.clear();
            batch.texts.clear();
            anyhow::Ok(())
        };
        rowids.scan(|rowid, fields| {
            let decoded = decode(rowid, fields, decoder)?;
            batch.rows.push(decoded.row);
            batch.event_ids.push(decoded.event_id);
            batch.events.push(decoded.event);
            batch.texts.push(decoded.text);
            batch.note_loss(batch.rows.len() - 1, decoder);
            if batch.rows.len() == BATCH_ROWS { flush(&mut batch, decoder) } else { Ok(()) }
        })?;
        flush(&mut batch, decoder)?;
        self.event_tables.missing_rows.add_references(referred_to);
        Ok(())
    }

    fn join<W>(self, batch: &mut Batch<W>, decoder: &mut Decoder<'_>) -> Result<()> {
        let mut is_found = [false; BATCH_ROWS];
        self.event_tables.events.join(batch.event_ids.iter().copied(), |position, event| {
            batch.events[position] = event;
            is_found[position] = true;
        })?;
        for (position, is_found) in is_found.into_iter().enumerate().take(batch.rows.len()) {
            if !is_found && self.has_events && batch.event_ids[position].is_some() {
                decoder.dangling();
                batch.note_loss(position, decoder);
            }
            let row = &mut batch.rows[position];
            let event = &mut batch.events[position];
            row.correlation_id = event.stack_id;
            if self.gives_source_ids {
                let source_ids = &mut row.extras.get_or_insert_default().source_ids;
                source_ids.category = Some(event.category).filter(|category| *category != NameId::EMPTY);
                source_ids.parent_id = event.details.as_ref().and_then(|details| details.parent_stack_id);
            }
            if let Some(details) = event.details.as_mut().filter(|details| !details.fields.is_empty()) {
                row.extras.get_or_insert_default().fields = std::mem::take(&mut details.fields);
            }
        }
        self.event_tables.arguments.join(batch.event_ids.iter().copied(), |position, (name, value)| {
            batch.rows[position].extras.get_or_insert_default().fields.push((name, Value::Text(value)));
        })
    }
}

impl<W> Batch<W> {
    fn new(is_salvaged: bool) -> Self {
        Self { rows: Vec::new(), event_ids: Vec::new(), events: Vec::new(), texts: Vec::new(), is_salvaged }
    }

    #[inline(always)]
    pub fn note_loss(&mut self, position: usize, decoder: &mut Decoder<'_>) {
        match decoder.take_dangling_ids() {
            0 => {}
            _ if self.is_salvaged => self.rows[position].fault = Some(Anomaly::IncompleteRow),
            count => decoder.anomalies.add(Anomaly::DanglingId, count),
        }
    }

    /// Calls `found(row, text)` for each row at these positions whose unresolved text exists.
    pub fn resolve_texts(
        &mut self,
        positions: &[usize],
        decoder: &mut Decoder<'_>,
        mut found: impl FnMut(&mut Row<W>, Box<str>),
    ) -> Result<()> {
        let id = |position: &usize| {
            if let Unresolved::StringId(id) = self.texts[*position] { Some(id) } else { None }
        };
        let ids: Vec<_> = positions.iter().map(id).collect();
        decoder
            .lookups
            .strings
            .join(&ids, |index, text| self.texts[positions[index]] = Unresolved::Text(text))?;
        for &position in positions {
            let text = match std::mem::replace(&mut self.texts[position], Unresolved::Nothing) {
                Unresolved::Nothing => continue,
                Unresolved::Text(text) => text,
                Unresolved::StringId(id) => {
                    let placeholder = decoder.placeholder("string", Some(id))?;
                    decoder.names.text(placeholder)?.into()
                }
            };
            self.note_loss(position, decoder);
            found(&mut self.rows[position], text);
        }
        Ok(())
    }

    /// Moves the chosen rows to a batch of another type.
    pub fn take_where<V>(&mut self, is_chosen: &[bool], what: impl Fn() -> V) -> Batch<V> {
        let mut taken = Batch::new(self.is_salvaged);
        for position in (0..self.rows.len()).filter(|position| is_chosen[*position]) {
            let Row { id, start, end, thread, correlation_id, fault, .. } = self.rows[position];
            let extras = self.rows[position].extras.take();
            taken.rows.push(Row { id, start, end, thread, correlation_id, fault, extras, what: what() });
            taken.event_ids.push(self.event_ids[position]);
            taken.events.push(std::mem::take(&mut self.events[position]));
            taken.texts.push(std::mem::replace(&mut self.texts[position], Unresolved::Nothing));
        }
        taken
    }

    #[inline(always)]
    pub fn resolve_name(&mut self, position: usize, decoder: &mut Decoder<'_>) -> Result<NameId> {
        let name = match &self.texts[position] {
            Unresolved::Nothing => NameId::EMPTY,
            Unresolved::StringId(id) => decoder.string(Some(*id))?,
            Unresolved::Text(text) => decoder.intern(text.as_bytes())?,
        };
        self.note_loss(position, decoder);
        Ok(name)
    }
}

impl Batch<Region> {
    /// Gives each region its category and title. An event's message comes before the row's own name, unless it
    /// only names the function of ROCTx that was called.
    pub fn name_regions(&mut self, event_tables: &EventTables, decoder: &mut Decoder<'_>) -> Result<()> {
        let mut ranges = Vec::new();
        for position in 0..self.rows.len() {
            let event = &mut self.events[position];
            let info = decoder.category_info(event.category)?;
            self.rows[position].what.category = info.category;
            let may_name_a_function = decoder.lookups.is_views && info.holds_ranges;
            match event.details.as_mut().and_then(|details| details.message.take()) {
                Some(message) if may_name_a_function && &*message == MARK_FUNCTION => {
                    self.rows[position].what.is_instant = true;
                }
                Some(message) if may_name_a_function && RANGE_FUNCTIONS.contains(&&*message) => {}
                Some(message) => self.texts[position] = Unresolved::Text(message),
                None => {}
            }
            if info.holds_ranges {
                self.rows[position].what.title = RegionName::Text { text: "".into(), is_parent: false };
                ranges.push(position);
            } else {
                self.rows[position].what.title = RegionName::Function(self.resolve_name(position, decoder)?);
            }
        }
        if ranges.is_empty() {
            return Ok(());
        }

        let call_among_ranges = decoder.intern(CALL_AMONG_RANGES.as_bytes())?;
        self.resolve_texts(&ranges, decoder, |row, text| {
            row.what.title = match &*text {
                CALL_AMONG_RANGES => RegionName::Function(call_among_ranges),
                _ => RegionName::Text { text, is_parent: false },
            };
        })?;
        let stack_ids: Vec<_> =
            ranges.iter().map(|position| Some(self.rows[*position].correlation_id)).collect();
        event_tables.parents.join(stack_ids.into_iter(), |index, ()| {
            if let RegionName::Text { is_parent, .. } = &mut self.rows[ranges[index]].what.title {
                *is_parent = true;
            }
        })
    }
}
