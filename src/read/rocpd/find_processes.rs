//! Finds the processes in a file without reading their rows: from the base tables if we know their
//! layout, else from the public views.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, ensure};

use super::layout::Layout;
use super::process_rows::{ProcessRow, filter, process_rows};
use super::suffixes::{METADATA, tables_by_suffix};
use super::tables::{Arguments, CounterValues, DISPENSABLE, EVENT_TABLES, LOOKUPS, Samples, TIMED, is_among};
use crate::api::Remark;
use crate::model::{Anomaly, Process};
use crate::read::capture::Capture;
use crate::read::source::{DatabaseFormat, FileContents, OpenContext};
use crate::read::sqlite::{Database, Declaration, Mismatch, Relation, Schema, Table, TableOrView, quoted};
use crate::support::text::{counted, printable};

const PC_SAMPLES: &str = "rocpd_gpu_pc_sample";
const TIME_COLUMNS: [&str; 4] = ["start", "timestamp", "start_id", "timestamp_id"];
/// A start time that fits 32 bits lies in the host's first four seconds. If the first row comes later than this,
/// the start was cut to 32 bits, and the process is not really that old.
const FIRST_MINUTE: u64 = 60_000_000_000;
/// A sample that comes more than this before or after every span is probably timed in GPU ticks.
const FARTHEST_SAMPLE: u64 = 3_600_000_000_000;

pub struct Rocpd;

impl DatabaseFormat for Rocpd {
    fn find_processes(&self, capture: &Capture, context: &OpenContext<'_>) -> Result<Option<FileContents>> {
        let schema = capture.schema()?;
        let has_views = schema.has("processes") && (schema.has("regions") || schema.has("kernels"));
        if !has_views && !schema.relations().any(|(name, _)| name.starts_with("rocpd_")) {
            return Ok(None);
        }

        let finder = ProcessFinder { database: capture.database()?, schema, variables: context.variables };
        let outcome = match finder.base_tables() {
            Err(error) if error.is::<Mismatch>() => finder.views(),
            outcome => outcome,
        };
        outcome
            .map(Some)
            .map_err(|error| if error.is::<Mismatch>() { finder.unknown_schema(&error) } else { error })
    }
}

struct ProcessFinder<'a> {
    database: &'a Database,
    schema: &'a Schema,
    variables: &'a [&'a str],
}

/// The relations of one suffix, or the views.
#[derive(Default)]
struct Probed {
    /// Each relation is listed with all its columns.
    relations: Vec<(Relation, Vec<String>)>,
    /// The dispensable tables whose layout is unknown.
    unreadable: Vec<&'static str>,
    /// Two runs in a container can share a guid, but not the ends of their tables.
    fingerprint: String,
    first_span: Option<u64>,
    first_sample: Option<u64>,
    last_span: Option<u64>,
    last_sample: Option<u64>,
}

/// The tables that will not be read.
#[derive(Default)]
struct Unknown {
    timed_rows: u64,
    may_refer_to_events: bool,
}

impl ProcessFinder<'_> {
    fn base_tables(&self) -> Result<FileContents> {
        let by_suffix = tables_by_suffix(self.schema);
        ensure!(!by_suffix.is_empty(), Mismatch("no base tables".into()));
        let mut contents = FileContents::default();
        for (suffix, tables) in by_suffix {
            // Schema 4 keeps the names of the tables but points their ids elsewhere.
            let is_known = ["rocpd_string", "rocpd_info_process"].iter().all(|table| tables.contains(table))
                && TIMED.iter().any(|table| tables.contains(table.name))
                && !tables.contains("rocpd_info_category");
            ensure!(is_known, Mismatch("unknown base tables".into()));

            let table_or_view = TableOrView::Table(suffix);
            let probed = self.probe(table_or_view)?;
            if probed.unreadable.contains(&Arguments::DECLARATION.name) {
                contents
                    .remarks
                    .push(Remark::note("the table of arguments has an unknown layout, so there are none"));
            }
            let is_read = |table: &Declaration| !probed.unreadable.contains(&table.name);
            let unknown = self.unknown_tables(suffix, &tables, is_read, &mut contents)?;
            let unread = vec![(Anomaly::UnknownTable, unknown.timed_rows)];
            self.add_processes(table_or_view, &probed, unread, !unknown.may_refer_to_events, &mut contents)?;
        }
        Ok(contents)
    }

    fn views(&self) -> Result<FileContents> {
        let has_view = |table: &Declaration| self.schema.has(table.view);
        ensure!(
            TIMED.iter().any(|table| has_view(table)),
            Mismatch("it has none of `regions`, `kernels`, `memory_copies` and `memory_allocations`".into())
        );
        let mut contents = FileContents::default();
        contents.remarks.push(Remark::note(
            "the base tables are absent or of an unknown layout, so the public views were read",
        ));
        let by_suffix = tables_by_suffix(self.schema);
        let mut unread = Vec::new();
        for (suffix, tables) in &by_suffix {
            unread.push((
                Anomaly::UnknownTable,
                self.unknown_tables(suffix, tables, has_view, &mut contents)?.timed_rows,
            ));
        }
        let in_base_tables = |table: &Declaration| -> Result<u64> {
            let holders = by_suffix.iter().filter(|(_, tables)| tables.contains(table.name));
            holders.map(|(suffix, _)| self.database.count(&format!("{}{suffix}", table.name))).sum()
        };
        if let values @ 1.. = in_base_tables(CounterValues::DECLARATION)? {
            let values = counted(values, "counter value", "counter values");
            contents.remarks.push(Remark::note(format!("reading the views leaves out its {values}")));
        }
        for table in TIMED.into_iter().filter(|table| has_view(table)) {
            if let recorded @ 1.. = in_base_tables(table)? {
                unread.push((
                    Anomaly::DroppedByView,
                    recorded.saturating_sub(self.database.count(table.view)?),
                ));
            }
        }
        self.add_processes(TableOrView::View, &self.probe(TableOrView::View)?, unread, false, &mut contents)?;
        Ok(contents)
    }

    fn probe(&self, table_or_view: TableOrView<'_>) -> Result<Probed> {
        let mut probed = Probed::default();
        for table in TIMED.into_iter().chain(EVENT_TABLES).chain(LOOKUPS) {
            let (mut relation, columns) =
                match Relation::find(self.database, self.schema, table, table_or_view) {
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
                // Where rows are written as they end, the outermost range is the last row, so either end may start first.
                let starts = [ends.first, ends.last].into_iter().flatten().filter(|start| *start > 0);
                let earliest = starts.clone().min().map(|start| start as u64);
                if table.name == Samples::DECLARATION.name {
                    probed.first_sample = earliest;
                    probed.last_sample = starts.max().map(|time| time as u64);
                } else if is_among(table.name, &TIMED) {
                    probed.first_span = probed.first_span.into_iter().chain(earliest).min();
                    let latest = starts.chain(ends.largest_of_second_column.filter(|end| *end > 0)).max();
                    probed.last_span = probed.last_span.max(latest.map(|time| time as u64));
                }
            }
            probed.relations.push((relation, columns));
        }
        Ok(probed)
    }

    fn add_processes(
        &self,
        table_or_view: TableOrView<'_>,
        probed: &Probed,
        mut unread: Vec<(Anomaly, u64)>,
        knows_all_tables: bool,
        contents: &mut FileContents,
    ) -> Result<()> {
        let may_have_rows =
            probed.relations.iter().any(|(relation, _)| is_among(relation.declaration.name, &TIMED));
        let mut process_rows = process_rows(self.database, self.schema, table_or_view, self.variables)?;
        if process_rows.is_empty() {
            let consequence = if may_have_rows { "a placeholder stands in" } else { "it has no rows either" };
            contents.remarks.push(Remark::warning(format!(
                "the capture is unfinished: its process was never written, and {consequence}"
            )));
            process_rows.extend(may_have_rows.then(ProcessRow::placeholder));
        } else if let TableOrView::Table(suffix) = table_or_view
            && let metadata = format!("{METADATA}{suffix}")
            && self.schema.has(&metadata)
            && self.database.count(&metadata)? == 0
        {
            contents.remarks.push(Remark::warning(
                "the capture is unfinished: its metadata was never written, so rows may be missing",
            ));
        }

        for (position, process_row) in process_rows.iter().enumerate() {
            let mut relations = BTreeMap::new();
            for (relation, columns) in &probed.relations {
                let mut filtered = relation.clone();
                filtered.filter = filter(
                    &process_rows,
                    position,
                    is_among(filtered.declaration.name, &TIMED),
                    columns,
                    table_or_view,
                );
                relations.insert(filtered.declaration.name, filtered);
            }
            let layout = Layout {
                is_views: matches!(table_or_view, TableOrView::View),
                relations,
                is_shared: process_rows.len() > 1,
                counts_missing_rows: knows_all_tables && position == 0,
                unread: std::mem::take(&mut unread),
            };
            let fingerprint = if process_row.guid.is_empty() {
                String::new()
            } else {
                process_row.guid.clone() + &probed.fingerprint
            };
            let process = Process { fingerprint, may_have_rows, ..process_row.process.clone() };
            contents.processes.push((with_first_and_last_event(process, probed), Box::new(layout)));
        }
        Ok(())
    }

    /// Finds the tables that will not be read, and warns of those that have timed rows.
    fn unknown_tables(
        &self,
        suffix: &str,
        tables: &BTreeSet<&str>,
        is_read: impl Fn(&Declaration) -> bool,
        contents: &mut FileContents,
    ) -> Result<Unknown> {
        let is_known = |name: &str| {
            let is_untimed = is_among(name, &EVENT_TABLES) || is_among(name, &LOOKUPS) || name == METADATA;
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
            if *base == PC_SAMPLES && rows > 0 {
                contents.remarks.push(Remark::note(
                    "its PC samples are left out, since a timeline has no place for them",
                ));
            } else if is_timed && rows > 0 {
                contents.remarks.push(Remark::warning(format!(
                    "the timed table {} is unknown and was not converted",
                    printable(base)
                )));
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

/// Some versions of rocprofiler-systems cut the process's start and end to 32 bits. Such times are dropped.
fn with_first_and_last_event(process: Process, probed: &Probed) -> Process {
    let first_event = probed.first_span.map(|span| {
        let sample = probed.first_sample.filter(|sample| span.saturating_sub(*sample) <= FARTHEST_SAMPLE);
        sample.map_or(span, |sample| sample.min(span))
    });
    let last_event = probed.last_span.map(|span| {
        let sample = probed.last_sample.filter(|sample| sample.saturating_sub(span) <= FARTHEST_SAMPLE);
        sample.map_or(span, |sample| sample.max(span))
    });
    let was_cut =
        process.start.is_some_and(|start| start <= u32::MAX.into()) && probed.first_span > Some(FIRST_MINUTE);
    let whole = |time: Option<u64>| time.filter(|_| !was_cut);
    Process { start: whole(process.start), end: whole(process.end), first_event, last_event, ..process }
}
