//! Finds the processes in a file without reading their rows: from the base tables if we know their
//! layout, else from the public views.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, ensure};

use super::layout::Layout;
use super::process_rows::{Owner, filter, owners};
use super::suffixes::{METADATA, tables_by_suffix};
use super::tables::{Arguments, CounterValues, DISPENSABLE, FACTS, LOOKUPS, Samples, TIMED, is_among};
use crate::model::{Anomaly, Process};
use crate::read::capture::Capture;
use crate::read::source::{Recording, Source, Survey};
use crate::read::sqlite::{Database, Declaration, Mismatch, Relation, Schema, Spelling, Table, quoted};
use crate::support::text::printable;

const TIME_COLUMNS: [&str; 4] = ["start", "timestamp", "start_id", "timestamp_id"];
/// No process that began in a host's first four seconds is profiled from a minute later on.
const FIRST_MINUTE: u64 = 60_000_000_000;
/// A sample that comes more than this before every span is probably timed in GPU ticks.
const LONGEST_LEAD: u64 = 3_600_000_000_000;

pub struct Rocpd;

impl Source for Rocpd {
    fn survey(&self, capture: &Capture, variables: &[&str]) -> Result<Option<Survey>> {
        let schema = capture.schema()?;
        let has_views = schema.has("processes") && (schema.has("regions") || schema.has("kernels"));
        if !has_views && !schema.relations().any(|(name, _)| name.starts_with("rocpd_")) {
            return Ok(None);
        }

        let surveyor = Surveyor { database: capture.database()?, schema, variables };
        let outcome = match surveyor.base_tables() {
            Err(error) if error.is::<Mismatch>() => surveyor.views(),
            outcome => outcome,
        };
        outcome
            .map(Some)
            .map_err(|error| if error.is::<Mismatch>() { surveyor.unknown_schema(&error) } else { error })
    }
}

struct Surveyor<'a> {
    database: &'a Database,
    schema: &'a Schema,
    variables: &'a [&'a str],
}

/// The relations of one suffix, or the views.
#[derive(Default)]
struct Probed {
    /// Each with all its columns.
    relations: Vec<(Relation, Vec<String>)>,
    /// The dispensable tables whose layout is unknown.
    unreadable: Vec<&'static str>,
    /// Two runs in a container can share a guid, but not the ends of their tables.
    fingerprint: String,
    first_span: Option<u64>,
    first_sample: Option<u64>,
}

/// The tables that will not be read.
#[derive(Default)]
struct Unknown {
    timed_rows: u64,
    may_refer_to_events: bool,
}

impl Surveyor<'_> {
    fn base_tables(&self) -> Result<Survey> {
        let by_suffix = tables_by_suffix(self.schema);
        ensure!(!by_suffix.is_empty(), Mismatch("no base tables".into()));
        let mut survey = Survey::default();
        for (suffix, tables) in by_suffix {
            // Schema 4 keeps the names of the tables but points their ids elsewhere.
            let is_known = ["rocpd_string", "rocpd_info_process"].iter().all(|table| tables.contains(table))
                && TIMED.iter().any(|table| tables.contains(table.name))
                && !tables.contains("rocpd_info_category");
            ensure!(is_known, Mismatch("unknown base tables".into()));

            let spelling = Spelling::Table(suffix);
            let probed = self.probe(spelling)?;
            if probed.unreadable.contains(&Arguments::DECLARATION.name) {
                survey.notes.push("the table of arguments has an unknown layout, so there are none".into());
            }
            let is_read = |table: &Declaration| !probed.unreadable.contains(&table.name);
            let unknown = self.unknown_tables(suffix, &tables, is_read, &mut survey)?;
            let unread = vec![(Anomaly::UnknownTable, unknown.timed_rows)];
            self.add_recordings(spelling, &probed, unread, !unknown.may_refer_to_events, &mut survey)?;
        }
        Ok(survey)
    }

    fn views(&self) -> Result<Survey> {
        let has_view = |table: &Declaration| self.schema.has(table.view);
        ensure!(
            TIMED.iter().any(|table| has_view(table)),
            Mismatch("it has none of `regions`, `kernels`, `memory_copies` and `memory_allocations`".into())
        );
        let mut survey = Survey::default();
        survey
            .notes
            .push("the base tables are absent or of an unknown layout, so the public views were read".into());
        let by_suffix = tables_by_suffix(self.schema);
        let mut unread = Vec::new();
        for (suffix, tables) in &by_suffix {
            unread.push((
                Anomaly::UnknownTable,
                self.unknown_tables(suffix, tables, has_view, &mut survey)?.timed_rows,
            ));
        }
        let in_base_tables = |table: &Declaration| -> Result<u64> {
            let holders = by_suffix.iter().filter(|(_, tables)| tables.contains(table.name));
            holders.map(|(suffix, _)| self.database.count(&format!("{}{suffix}", table.name))).sum()
        };
        unread.push((Anomaly::UnusedCounterValue, in_base_tables(CounterValues::DECLARATION)?));
        for table in TIMED.into_iter().filter(|table| has_view(table)) {
            if let recorded @ 1.. = in_base_tables(table)? {
                unread.push((
                    Anomaly::DroppedByView,
                    recorded.saturating_sub(self.database.count(table.view)?),
                ));
            }
        }
        self.add_recordings(Spelling::View, &self.probe(Spelling::View)?, unread, false, &mut survey)?;
        Ok(survey)
    }

    fn probe(&self, spelling: Spelling<'_>) -> Result<Probed> {
        let mut probed = Probed::default();
        for table in TIMED.into_iter().chain(FACTS).chain(LOOKUPS) {
            let (mut relation, columns) = match Relation::find(self.database, self.schema, table, spelling) {
                Ok(Some(found)) => found,
                Ok(None) => continue,
                Err(error) if error.is::<Mismatch>() && is_among(table.name, &DISPENSABLE) => {
                    probed.unreadable.push(table.name);
                    continue;
                }
                Err(error) => return Err(error),
            };
            if relation.has_rowids() && !is_among(table.name, &LOOKUPS) {
                let Some(ends) = relation.measure(self.database)? else { continue };
                probed.fingerprint += &format!(" {}:{}", ends.last_rowid, ends.last.unwrap_or(0));
                // Where rows are written as they end, the outermost range is the last.
                let starts = [ends.first, ends.last].into_iter().flatten().filter(|start| *start > 0);
                let earliest = starts.min().map(|start| start as u64);
                if table.name == Samples::DECLARATION.name {
                    probed.first_sample = earliest;
                } else if is_among(table.name, &TIMED) {
                    probed.first_span = probed.first_span.into_iter().chain(earliest).min();
                }
            }
            probed.relations.push((relation, columns));
        }
        Ok(probed)
    }

    fn add_recordings(
        &self,
        spelling: Spelling<'_>,
        probed: &Probed,
        mut unread: Vec<(Anomaly, u64)>,
        knows_all_tables: bool,
        survey: &mut Survey,
    ) -> Result<()> {
        let may_have_rows =
            probed.relations.iter().any(|(relation, _)| is_among(relation.declaration.name, &TIMED));
        let mut owners = owners(self.database, self.schema, spelling, self.variables)?;
        if owners.is_empty() {
            let consequence = if may_have_rows { "a placeholder stands in" } else { "it has no rows either" };
            survey
                .warnings
                .push(format!("the capture is unfinished: its process was never written, and {consequence}"));
            owners.extend(may_have_rows.then(Owner::placeholder));
        } else if let Spelling::Table(suffix) = spelling
            && let metadata = format!("{METADATA}{suffix}")
            && self.schema.has(&metadata)
            && self.database.count(&metadata)? == 0
        {
            survey.warnings.push(
                "the capture is unfinished: its metadata was never written, so rows may be missing".into(),
            );
        }

        for (position, owner) in owners.iter().enumerate() {
            let mut relations = BTreeMap::new();
            for (relation, columns) in &probed.relations {
                let mut own = relation.clone();
                own.filter =
                    filter(&owners, position, is_among(own.declaration.name, &TIMED), columns, spelling);
                relations.insert(own.declaration.name, own);
            }
            let layout = Layout {
                is_views: matches!(spelling, Spelling::View),
                relations,
                is_shared: owners.len() > 1,
                answers_for_events: knows_all_tables && position == 0,
                unread: std::mem::take(&mut unread),
            };
            let fingerprint =
                if owner.guid.is_empty() { String::new() } else { owner.guid.clone() + &probed.fingerprint };
            survey.recordings.push(Recording {
                process: with_first_event(owner.process.clone(), probed),
                fingerprint,
                variables: owner.variables.clone(),
                may_have_rows,
                rows: Box::new(layout),
            });
        }
        Ok(())
    }

    /// Warns of the timed ones.
    fn unknown_tables(
        &self,
        suffix: &str,
        tables: &BTreeSet<&str>,
        is_read: impl Fn(&Declaration) -> bool,
        survey: &mut Survey,
    ) -> Result<Unknown> {
        let is_known = |name: &str| {
            let is_untimed = is_among(name, &FACTS) || is_among(name, &LOOKUPS) || name == METADATA;
            is_untimed
                || name.starts_with("rocpd_info_")
                || TIMED.iter().any(|table| table.name == name && is_read(table))
        };
        let mut unknown = Unknown::default();
        for base in tables.iter().filter(|name| !is_known(name)) {
            let name = format!("{base}{suffix}");
            let columns = self.database.column_names(&name)?;
            let is_timed = is_among(base, &TIMED)
                || columns.iter().any(|column| TIME_COLUMNS.contains(&column.as_str()));
            let has_events = columns.iter().any(|column| column == "event_id");
            let rows = if is_timed || has_events { self.database.count(&name)? } else { 0 };
            unknown.may_refer_to_events |= rows > 0;
            if is_timed && rows > 0 {
                survey
                    .warnings
                    .push(format!("the timed table {} is unknown and was not converted", printable(base)));
                unknown.timed_rows += rows;
            }
        }
        Ok(unknown)
    }

    fn unknown_schema(&self, fault_of_views: &anyhow::Error) -> anyhow::Error {
        let version = || {
            let (metadata, _) = self.schema.relations().find(|(name, _)| name.starts_with(METADATA))?;
            let sql =
                format!("SELECT CAST(value AS TEXT) FROM {} WHERE tag = 'schema_version'", quoted(metadata));
            let version: String = self.database.ask(&sql, |row| row.get(0)).ok()?.pop()?;
            Some(format!(" (version {})", printable(&version)))
        };
        anyhow!(
            "an unknown rocPD schema{}, and its public views cannot stand in: {fault_of_views}",
            version().unwrap_or_default()
        )
    }
}

/// For a time rocprofiler-systems cut the process's start and end to 32 bits. Those are dropped.
fn with_first_event(process: Process, probed: &Probed) -> Process {
    let first_event = probed.first_span.map(|span| {
        let sample = probed.first_sample.filter(|sample| span.saturating_sub(*sample) <= LONGEST_LEAD);
        sample.map_or(span, |sample| sample.min(span))
    });
    let was_cut =
        process.start.is_some_and(|start| start <= u32::MAX.into()) && probed.first_span > Some(FIRST_MINUTE);
    let whole = |time: Option<u64>| time.filter(|_| !was_cut);
    Process { start: whole(process.start), end: whole(process.end), first_event, ..process }
}
