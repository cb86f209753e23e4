//! Reads the process and host rows, and says which other rows belong to each process.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::extdata::numeric_variables;
use super::tables::{Environments, Hosts, Processes, Tracks};
use crate::model::{Host, Process};
use crate::read::sqlite::{Database, Fields, Mismatch, Relation, Schema, Table, TableOrView, quoted};

pub struct ProcessRow {
    pub process: Process,
    pub guid: String,
    /// The columns by which other rows refer to the process, with their values as SQL literals.
    key: Vec<(&'static str, String)>,
}

pub fn process_rows(
    database: &Database,
    schema: &Schema,
    table_or_view: TableOrView<'_>,
    variables: &[&str],
) -> Result<Vec<ProcessRow>> {
    let Some((processes, columns)) = Relation::find(database, schema, Processes::DECLARATION, table_or_view)?
    else {
        bail!(Mismatch("it has no `processes`".into()));
    };
    // Each entry has a key column's name in other tables, its name in the process table, and the column.
    let key_columns: &[_] = match table_or_view {
        TableOrView::Table(_) => &[("pid", "id", Processes::Id), ("nid", "nid", Processes::Node)],
        TableOrView::View => &[
            ("guid", "guid", Processes::Guid),
            ("nid", "nid", Processes::Node),
            ("pid", "pid", Processes::Pid),
        ],
    };
    let mut process_rows = processes.query().collect(database, |row| {
        let time = |column| Some(row.time(column)).filter(|time| *time > 0);
        let process = Process {
            host: Host::unknown(),
            pid: row.integer(Processes::Pid).unwrap_or(0),
            start: time(Processes::Start),
            end: time(Processes::End),
            command: row.string(Processes::Command),
            variables: numeric_variables(row.bytes(Processes::Environment), variables),
            ..Process::default()
        };
        let guid = match table_or_view {
            TableOrView::Table(suffix) => suffix.to_owned(),
            TableOrView::View => row.string(Processes::Guid),
        };
        let present = key_columns.iter().filter(|(_, name, _)| has(&columns, name));
        let key = present.map(|(referring, _, column)| (*referring, row.literal(*column))).collect();
        Ok(ProcessRow { process, guid, key })
    })?;
    // A repeated process row must not repeat the process's other rows.
    let mut keys = BTreeSet::new();
    process_rows.retain(|process_row| keys.insert(process_row.key.clone()));

    if let Some((hosts, columns)) = Relation::find(database, schema, Hosts::DECLARATION, table_or_view)? {
        for process_row in &mut process_rows {
            let condition = match table_or_view {
                TableOrView::Table(_) => {
                    process_row.condition(|column| (column == "nid" && has(&columns, "id")).then_some("id"))
                }
                TableOrView::View => process_row.condition(Some),
            };
            let found = hosts.query().matching(condition).collect(database, |row| Ok(host(row)))?;
            if let Some((host, facts)) = found.into_iter().next() {
                process_row.process.host = host;
                process_row.process.host_facts = facts;
            }
        }
    }
    if let TableOrView::View = table_or_view
        && let Some((environments, columns)) =
            Relation::find(database, schema, Environments::DECLARATION, table_or_view)?
    {
        for process_row in
            process_rows.iter_mut().filter(|process_row| process_row.process.variables.is_empty())
        {
            let query = environments
                .query()
                .matching(process_row.condition(|column| has(&columns, column).then_some(column)));
            let mut found = query.collect(database, |row| {
                Ok(numeric_variables(row.bytes(Environments::Environment), variables))
            })?;
            process_row.process.variables = found.pop().unwrap_or_default();
        }
    }
    Ok(process_rows)
}

fn has(columns: &[String], column: &str) -> bool {
    columns.iter().any(|present| present == column)
}

fn host(row: Fields<'_, Hosts>) -> (Host, Vec<(String, String)>) {
    let name = Some(row.string(Hosts::Name)).filter(|name| !name.is_empty());
    let host = Host { name: name.unwrap_or(Host::unknown().name), machine_id: row.string(Hosts::MachineId) };
    let facts = [
        ("operating_system", Hosts::System),
        ("kernel_release", Hosts::Release),
        ("architecture", Hosts::Architecture),
    ];
    let facts = facts.into_iter().map(|(fact, column)| (fact.to_owned(), row.string(column)));
    (host, facts.filter(|(_, value)| !value.is_empty()).collect())
}

impl ProcessRow {
    /// Makes a process for rows whose process was never written.
    pub fn placeholder() -> Self {
        let process = Process { host: Host::unknown(), ..Process::default() };
        Self { process, guid: String::new(), key: Vec::new() }
    }

    /// Returns two SQL tuples: the key's columns as `spell` names them, and the values that they must equal.
    fn comparison<'a>(&self, spell: impl Fn(&'static str) -> Option<&'a str>) -> Option<(String, String)> {
        let pairs = self.key.iter().filter_map(|(column, literal)| Some((spell(column)?, literal.as_str())));
        let (columns, literals): (Vec<_>, Vec<_>) = pairs.unzip();
        (!columns.is_empty())
            .then(|| (format!("({})", columns.join(", ")), format!("({})", literals.join(", "))))
    }

    fn condition<'a>(&self, spell: impl Fn(&'static str) -> Option<&'a str>) -> Option<String> {
        self.comparison(spell).map(|(columns, literals)| format!("{columns} IS {literals}"))
    }
}

/// The condition that picks the rows of `process_rows[position]` from a table with these columns, if others
/// have rows there too. The first process also takes the timed rows that name no process, so that no row is lost.
pub fn filter(
    process_rows: &[ProcessRow],
    position: usize,
    is_timed: bool,
    columns: &[String],
    table_or_view: TableOrView<'_>,
) -> Option<String> {
    if process_rows.len() == 1 {
        return None;
    }
    let through_track = match table_or_view {
        TableOrView::Table(suffix) if has(columns, "track_id") => {
            let tracks = quoted(&format!("{}{suffix}", Tracks::DECLARATION.name));
            Some(format!("(SELECT pid FROM {tracks} WHERE id = track_id)"))
        }
        _ => None,
    };
    let spell = |column: &'static str| match (table_or_view, column) {
        (TableOrView::Table(_), _) if !is_timed => None,
        (TableOrView::Table(_), "pid") if through_track.is_some() => through_track.as_deref(),
        (TableOrView::Table(_), "nid") => None,
        // Agents belong to a host, whichever process recorded them.
        (TableOrView::View, "pid") if !is_timed => None,
        _ => has(columns, column).then_some(column),
    };
    match (is_timed, position) {
        (false, _) => process_rows[position].condition(spell),
        (true, 0) => {
            let (columns, first_key) = process_rows[0].comparison(spell)?;
            let all_keys: Vec<_> = process_rows
                .iter()
                .filter_map(|process_row| process_row.comparison(spell))
                .map(|(_, key)| key)
                .collect();
            Some(format!(
                "({columns} IS {first_key} OR ({columns} IN (VALUES {})) IS NOT 1)",
                all_keys.join(", ")
            ))
        }
        // Where the columns cannot tell two processes apart, the earlier has the rows.
        (true, _) => {
            let is_first = |condition: &String| {
                process_rows[..position]
                    .iter()
                    .all(|earlier| earlier.condition(spell).as_ref() != Some(condition))
            };
            process_rows[position].condition(spell).filter(is_first).or(Some("0".into()))
        }
    }
}
