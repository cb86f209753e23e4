//! Says which processes an rpd file holds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::layout::Layout;
use super::missing_rows::missing_rows;
use super::numbering::{Node, Strides};
use super::sessions::{self, MinMaxCount, SERIES_BITS, Session, SessionId, Slices};
use super::tables::{ArgumentStrings, Calls, HighestIds, Links, Metadata, Monitor, Ops, SCANNED, Strings};
use crate::api::Remark;
use crate::model::{Host, Process};
use crate::read::capture::Capture;
use crate::read::inputs::NotACapture;
use crate::read::source::{DatabaseFormat, FileContents, OpenContext};
use crate::read::sqlite::{Declaration, Mismatch, Relation, Table, TableOrView};
use crate::support::sorting::ColdSort;
use crate::support::text::{counted, printable};

pub struct Rpd;

impl DatabaseFormat for Rpd {
    fn find_processes(&self, capture: &Capture, _: &OpenContext<'_>) -> Result<Option<FileContents>> {
        let schema = capture.schema()?;
        if !schema.has(Calls::DECLARATION.name) && !schema.has(Ops::DECLARATION.name) {
            return Ok(None);
        }
        match find_processes(capture) {
            Err(error) if error.is::<Mismatch>() => Err(error).context("an rpd file of unknown schema"),
            outcome => outcome.map(Some),
        }
    }
}

fn find_processes(capture: &Capture) -> Result<FileContents> {
    let database = capture.database()?;
    let mut slices = Slices::new();
    for table in SCANNED {
        if let Some(relation) = find(capture, table)? {
            slices.insert(table.name, relation.series(database, SERIES_BITS)?);
        }
    }
    for table in [Strings::DECLARATION, ArgumentStrings::DECLARATION] {
        slices.extend(find(capture, table)?.map(|relation| (table.name, vec![relation])));
    }
    // A salvaged file may lack these tables, and salvaging has already named the ones that it lost.
    for table in [Calls::DECLARATION, Ops::DECLARATION, Strings::DECLARATION] {
        let is_present = slices.contains_key(table.name);
        ensure!(is_present || capture.is_salvaged, Mismatch(format!("it has no `{}`", table.name)));
    }

    let mut contents = FileContents::default();
    let tags = Tags::read(capture)?;
    let has_argument_strings = match tags.version.as_deref() {
        Some("2") => false,
        Some("3") => true,
        unknown => {
            let version = printable(unknown.unwrap_or("none"));
            contents.remarks.push(Remark::warning(format!(
                "its rpd schema version is {version}, but only 2 and 3 are known"
            )));
            slices.contains_key(ArgumentStrings::DECLARATION.name)
        }
    };

    let mut sessions = sessions::find(database, &slices)?;
    let missing = missing_rows(&sessions, &highest_ids(capture)?);
    for (table, rows) in missing.iter().filter(|_| !capture.is_salvaged) {
        contents.remarks.push(Remark::warning(format!(
            "at least {} missing from `{table}`: the tracer was killed while writing, or the file is damaged or was edited",
            counted(*rows, "row is", "rows are")
        )));
    }

    let has_samples = sessions.values().any(|session| session.rows::<Monitor>() > 0);
    sessions.retain(|_, session| session.rows::<Calls>() + session.rows::<Ops>() > 0);
    if sessions.is_empty() && has_samples {
        sessions.insert(SessionId(0), Session::default());
    }
    if sessions.is_empty() && !capture.is_salvaged {
        bail!(NotACapture::suspect(
            "it holds no events, only an rpd file's empty tables\nThe tracer was not loaded, or was killed before it wrote anything."
        ));
    }
    let has_several_nodes = sessions.keys().any(|id| Node::of_session(id.0, tags.strides).number > 0);
    for (id, session) in &sessions {
        let node = Node::of_session(id.0, tags.strides);
        let host = match has_several_nodes {
            true => Host { name: format!("node {}", node.number), ..Host::default() },
            false => Host::unknown(),
        };
        let recorded_pid = tags.pids.get(id).copied();
        let has_lost_links = missing.contains_key(Links::DECLARATION.name)
            || (capture.is_salvaged && session.rows::<Links>() < session.rows::<Ops>());
        if session.call_starts.is_empty() && !capture.is_salvaged {
            contents.remarks.push(Remark::warning(format!(
                "the capture is unfinished: session {} never wrote its calls",
                id.0
            )));
        }
        for (position, (pid, starts)) in processes(session, recorded_pid).into_iter().enumerate() {
            // The monitor watches the host, and its rows name no session.
            let is_first_of_file = contents.processes.is_empty();
            let mut name_ids = session.name_ids;
            if !has_argument_strings {
                name_ids.merge(session.argument_ids);
            }
            let layout = Layout {
                session: *id,
                node,
                pid,
                is_first_of_session: position == 0,
                slices: slices_of(session, &slices, is_first_of_file),
                op_gpus: session.op_gpus.clone(),
                copy_devices: session.copy_devices.clone(),
                name_ids: name_ids.range(),
                argument_ids: session.argument_ids.range().filter(|_| has_argument_strings),
                has_all_links: !has_lost_links,
                missing_rows: if is_first_of_file { missing.values().sum() } else { 0 },
            };
            let first_event = starts.range().map(|starts| *starts.start() as u64);
            let fingerprint =
                format!("{} {} {} {}", starts.lowest, starts.highest, starts.count, session.op_starts.count);
            let process = Process {
                host: host.clone(),
                // The tracer synchronises the clocks of the nodes that write one file.
                has_common_clock: has_several_nodes,
                pid: node.local_pid(pid),
                first_event,
                last_event: starts.range().map(|starts| *starts.end() as u64),
                fingerprint,
                may_have_rows: true,
                ..Process::default()
            };
            contents.processes.push((process, Box::new(layout)));
        }
    }
    Ok(contents)
}

fn find(capture: &Capture, table: &'static Declaration) -> Result<Option<Relation>> {
    let found = Relation::find(capture.database()?, capture.schema()?, table, TableOrView::Table(""))?;
    Ok(found.map(|(relation, _)| relation))
}

/// Each pid with the starts of its rows. The one that began the session comes first.
fn processes(session: &Session, recorded_pid: Option<i64>) -> Vec<(i64, MinMaxCount)> {
    let mut processes: Vec<_> = session.call_starts.iter().map(|(pid, starts)| (*pid, *starts)).collect();
    processes.cold_sort_by_key(|(pid, starts)| (Some(*pid) != recorded_pid, starts.lowest));
    if processes.is_empty() {
        processes.push((recorded_pid.unwrap_or(0), session.op_starts));
    }
    processes
}

/// Narrows the tables to where the session's rows are, so that a file is not read once for each process.
fn slices_of(session: &Session, whole: &Slices, with_monitor: bool) -> Slices {
    let mut narrowed = whole.clone();
    for table in SCANNED.into_iter().filter(|table| table.name != Monitor::DECLARATION.name) {
        let Some(relation) = whole.get(table.name).and_then(|slices| slices.first()) else { continue };
        if relation.has_rowids() {
            let slice = |rowids: MinMaxCount| relation.clone().within(rowids.lowest..=rowids.highest);
            narrowed.insert(table.name, session.rowids_of(table.name).map(slice).collect());
        }
    }
    if !with_monitor {
        narrowed.remove(Monitor::DECLARATION.name);
    }
    narrowed
}

fn highest_ids(capture: &Capture) -> Result<BTreeMap<String, i64>> {
    let Some(relation) = find(capture, HighestIds::DECLARATION)? else { return Ok(BTreeMap::new()) };
    let rows = relation.query().collect(capture.database()?, |row| {
        Ok((row.string(HighestIds::Table), row.integer(HighestIds::Id).unwrap_or(0)))
    })?;
    Ok(rows.into_iter().collect())
}

/// What the metadata says.
#[derive(Default)]
struct Tags {
    version: Option<String>,
    /// The pid that began each session. Older tracers do not record it.
    pids: BTreeMap<SessionId, i64>,
    strides: Strides,
}

impl Tags {
    fn read(capture: &Capture) -> Result<Self> {
        let mut tags = Self::default();
        let Some(relation) = find(capture, Metadata::DECLARATION)? else { return Ok(tags) };
        relation.query().for_each(capture.database()?, |row| {
            match row.bytes(Metadata::Tag) {
                b"schema_version" => tags.version = Some(row.string(Metadata::Value)),
                b"pid_stride" => tags.strides.pid = row.integer(Metadata::Value).unwrap_or(0),
                b"gpu_stride" => tags.strides.gpu = row.integer(Metadata::Value).unwrap_or(0),
                b"session" => tags.pids.extend(session_and_pid(&row.string(Metadata::Value))),
                _ => {}
            }
            Ok(())
        })?;
        Ok(tags)
    }
}

/// Parses a text like `id=1 pid=4411`.
fn session_and_pid(text: &str) -> Option<(SessionId, i64)> {
    let number = |key: &str| text.split(' ').find_map(|word| word.strip_prefix(key)?.parse().ok());
    Some((SessionId(number("id=")?), number("pid=")?))
}
