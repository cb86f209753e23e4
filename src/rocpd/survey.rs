//! Finds the processes in a file without reading their rows: from the base tables if we know their
//! layout, else from the public views.

mod owner;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use super::layout::{Layout, Mismatch, Probe, Side, probe};
use super::schema::{Kind, Schema};
use super::sqlite::{Database, quoted};
use super::{events, lookups, rows, samples, table::Table};
use crate::timeline::{Anomaly, LONGEST_NAME, Process};
use crate::wording::printable;
use owner::Owner;

pub(super) const TIMED: [&Table; 7] = [
    &rows::REGIONS,
    &rows::KERNELS,
    &rows::COPIES,
    &rows::ALLOCATIONS,
    &rows::GRAPH_LAUNCHES,
    &rows::HIP_EVENTS,
    &samples::SAMPLES,
];
const FACTS: [&Table; 3] = [&events::EVENTS, &events::COUNTER_VALUES, &events::ARGUMENTS];
const TIME_COLUMNS: [&str; 4] = ["start", "timestamp", "start_id", "timestamp_id"];

pub struct Survey {
    pub recordings: Vec<Recording>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

pub struct Recording {
    /// Without rank and clock shift, which depend on the other processes.
    pub process: Process,
    /// Equal for two copies of one recording; empty if there is nothing to tell that by.
    pub fingerprint: String,
    /// Those of the asked-for environment variables that hold a number.
    pub variables: BTreeMap<String, u64>,
    pub layout: Layout,
}

pub fn survey(database: &Database, variables: &[&str]) -> Result<Survey> {
    database.verify_wal()?;
    let schema = Schema::read(database)?;
    let mut surveyor = Surveyor { database, schema: &schema, variables, warnings: Vec::new() };
    let mut notes = Vec::new();
    if database.has_wal() {
        notes.push("rows in the -wal file were read too".into());
    }
    let recordings = match surveyor.base_tables() {
        Err(error) if error.is::<Mismatch>() => {
            notes.push(
                "the base tables are absent or of an unknown layout, so the public views were read".into(),
            );
            surveyor.warnings.clear();
            surveyor.views().or_else(|error| {
                Err(if error.is::<Mismatch>() { schema.diagnose(database, &error)? } else { error })
            })?
        }
        outcome => outcome?,
    };
    for Recording { process, .. } in &recordings {
        let facts = process.host_facts.iter().map(|(_, fact)| fact);
        let longest = facts.chain([&process.command, &process.host.name]).map(String::len).max();
        ensure!(
            longest <= Some(LONGEST_NAME),
            "the command line or a fact about the host is longer than the limit of 4 MiB"
        );
    }
    Ok(Survey { recordings, notes, warnings: surveyor.warnings })
}

struct Surveyor<'a> {
    database: &'a Database,
    schema: &'a Schema,
    variables: &'a [&'a str],
    warnings: Vec<String>,
}

impl Surveyor<'_> {
    fn base_tables(&mut self) -> Result<Vec<Recording>> {
        let mut found = Vec::new();
        for (suffix, tables) in self.schema.recordings() {
            // Schema 4 keeps the names of the tables but points their ids elsewhere.
            let is_known = ["rocpd_string", "rocpd_info_process"].iter().all(|table| tables.contains(table))
                && TIMED.iter().any(|table| tables.contains(table.base))
                && !tables.contains("rocpd_info_category");
            ensure!(is_known, Mismatch("unknown base tables".into()));
            let unknown_rows = self.unknown_rows(suffix, &tables, |_| true)?;
            found.append(
                &mut self.recordings(Side::Base(suffix), vec![(Anomaly::UnknownTable, unknown_rows)])?,
            );
        }
        ensure!(!found.is_empty(), Mismatch("no base tables".into()));
        Ok(found)
    }

    fn views(&mut self) -> Result<Vec<Recording>> {
        let has_view = |table: &Table| self.schema.kind(table.view).is_some();
        if !TIMED.iter().any(|table| has_view(table)) {
            bail!(Mismatch(
                "it has none of `regions`, `kernels`, `memory_copies` and `memory_allocations`".into()
            ));
        }
        let schema = self.schema;
        let (recordings, mut unknown_rows) = (schema.recordings(), 0);
        for (suffix, tables) in &recordings {
            unknown_rows += self.unknown_rows(suffix, tables, |table| schema.kind(table.view).is_some())?;
        }
        let in_base_tables = |table: &Table| -> Result<u64> {
            let holders = recordings.iter().filter(|(_, tables)| tables.contains(table.base));
            holders.map(|(suffix, _)| self.count(&format!("{}{suffix}", table.base))).sum()
        };
        let mut unread = vec![
            (Anomaly::UnknownTable, unknown_rows),
            (Anomaly::UnusedCounterValue, in_base_tables(&events::COUNTER_VALUES)?),
        ];
        for table in TIMED.into_iter().filter(|table| schema.kind(table.view).is_some()) {
            if let recorded @ 1.. = in_base_tables(table)? {
                unread.push((Anomaly::DroppedByView, recorded.saturating_sub(self.count(table.view)?)));
            }
        }
        self.recordings(Side::Views, unread)
    }

    fn count(&self, relation: &str) -> Result<u64> {
        let counting = format!("(SELECT count(*) AS n FROM {})", quoted(relation));
        Ok(self
            .database
            .collect("n", &counting, |mut fields| Ok(fields.unsigned()))?
            .pop()
            .flatten()
            .unwrap_or(0))
    }

    fn recordings(&self, side: Side<'_>, mut unread: Vec<(Anomaly, u64)>) -> Result<Vec<Recording>> {
        let mut probes = Vec::new();
        let mut fingerprint = String::new();
        for table in TIMED.iter().chain(&FACTS).chain(&lookups::TABLES) {
            let Some(mut probe) = probe(self.database, self.schema, table, side)? else { continue };
            let may_be_large = !lookups::TABLES.iter().any(|lookup| lookup.base == table.base);
            if !may_be_large
                || probe.kind != Kind::Table
                || self.measure(table, &mut probe, side, &mut fingerprint)?
            {
                probes.push((*table, probe));
            }
        }

        let owners = owner::owners(self.database, self.schema, side, self.variables)?;
        let recording = |(position, owner): (usize, &Owner)| {
            let mut relations = BTreeMap::new();
            for (table, probe) in &probes {
                let is_timed = TIMED.iter().any(|timed| timed.base == table.base);
                let filter = owner::filter(&owners, position, is_timed, probe, side);
                relations.insert(table.base, super::layout::Relation { filter, ..probe.relation.clone() });
            }
            let (is_views, is_shared) = (matches!(side, Side::Views), owners.len() > 1);
            Recording {
                process: owner.process.clone(),
                fingerprint: if owner.guid.is_empty() {
                    String::new()
                } else {
                    format!("{}{fingerprint}", owner.guid)
                },
                variables: owner.variables.clone(),
                layout: Layout { is_views, relations, is_shared, unread: std::mem::take(&mut unread) },
            }
        };
        Ok(owners.iter().enumerate().map(recording).collect())
    }

    /// Finds a table's rowids, and whether it has any. Two runs in a container can share a guid, but not
    /// the ends of their tables, so those go into the fingerprint.
    fn measure(
        &self,
        table: &Table,
        probe: &mut Probe,
        side: Side<'_>,
        fingerprint: &mut String,
    ) -> Result<bool> {
        let name = &probe.relation.name;
        let first_column =
            quoted(if matches!(side, Side::Views) { table.columns[0].view } else { table.columns[0].base });
        let last = format!(
            "(SELECT rowid AS last, {first_column} AS value FROM {name} ORDER BY rowid DESC LIMIT 1)"
        );
        let ends = self.database.collect(
            &format!("(SELECT min(rowid) FROM {name}), last, value"),
            &last,
            |mut fields| {
                Ok((fields.integer().unwrap_or(0)..=fields.integer().unwrap_or(0), fields.integer()))
            },
        )?;
        let Some((rowids, last_value)) = ends.into_iter().next() else { return Ok(false) };
        fingerprint.push_str(&format!(" {}:{}", rowids.end(), last_value.unwrap_or(0)));
        probe.relation.rowids = Some(rowids);
        // An index that someone has added would give the rows in its own order.
        probe.relation.name += " NOT INDEXED";
        Ok(true)
    }

    /// Counts and warns of the rows in timed tables that will not be read.
    fn unknown_rows(
        &mut self,
        suffix: &str,
        tables: &BTreeSet<&str>,
        is_read: impl Fn(&Table) -> bool,
    ) -> Result<u64> {
        let is_known = |name: &str| {
            let untimed = FACTS.iter().chain(&lookups::TABLES).any(|table| table.base == name);
            untimed
                || name.starts_with("rocpd_info_")
                || TIMED.iter().any(|table| table.base == name && is_read(table))
        };
        let mut total = 0;
        for base in tables.iter().filter(|name| !is_known(name)) {
            let name = format!("{base}{suffix}");
            if self.database.column_names(&name)?.iter().any(|column| TIME_COLUMNS.contains(&column.as_str()))
                && let count @ 1.. = self.count(&name)?
            {
                self.warnings
                    .push(format!("the timed table {} is unknown and was not converted", printable(base)));
                total += count;
            }
        }
        Ok(total)
    }
}
