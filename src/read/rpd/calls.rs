//! Makes regions of the rows of the table of calls, which holds ranges and marks too.

use anyhow::Result;

use super::arguments::named_arguments;
use super::layout::Layout;
use super::lookups::{Lookups, Memo, resolve_all};
use super::row_kinds::{CallKind, call_kind};
use super::sessions::is_annotation;
use super::tables::Calls;
use crate::model::category::RPD_TRACER;
use crate::model::{NameId, Region, RegionName, Row, Thread, Value};
use crate::read::source::HostReceiver;
use crate::read::sqlite::{Fields, RowidRange};

/// A row as its table has it.
pub struct Call {
    pub rowid: u64,
    pub id: i64,
    pub pid: i64,
    pub thread: Thread,
    pub start: u64,
    pub end: u64,
    pub name: Option<i64>,
    pub domain: Option<i64>,
    pub arguments: Option<i64>,
}

impl Call {
    /// Returns `None` for a call of another session.
    #[inline]
    pub fn decode(layout: &Layout, rowid: u64, row: Fields<'_, Calls>) -> Option<Self> {
        Some(Self {
            rowid,
            id: layout.id_in_session(row.integer(Calls::Id))?,
            pid: row.integer(Calls::Pid).unwrap_or(0),
            thread: row
                .integer(Calls::Tid)
                .map_or(Thread::None, |tid| Thread::Known(layout.node.local_pid(tid))),
            start: row.time(Calls::Start),
            end: row.time(Calls::End),
            name: row.integer(Calls::Name),
            domain: row.integer(Calls::Domain),
            arguments: row.integer(Calls::Arguments),
        })
    }
}

/// What follows from a call's name and domain.
#[derive(Clone, Copy)]
struct CallInfo {
    kind: CallKind,
    category: NameId,
    /// The name is empty unless the row is a function.
    name: NameId,
    is_chosen: bool,
    has_lost_string: bool,
}

pub fn scan(
    rowids: &RowidRange<'_, Calls>,
    lookups: &Lookups<'_>,
    receiver: &mut dyn HostReceiver,
) -> Result<()> {
    let layout = lookups.layout;
    let mut infos = Memo::new();
    let decode = |rowid, row: Fields<'_, Calls>| {
        let Some(call) = Call::decode(layout, rowid, row).filter(|call| call.pid == layout.pid) else {
            return Ok(None);
        };
        let info = infos.get((call.name, call.domain, is_annotation(call.id)), || info(&call, lookups))?;
        Ok(info.is_chosen.then_some((call, info)))
    };
    rowids.scan_in_batches(decode, |calls| receiver.regions(&regions(calls, lookups)?))
}

#[cold]
fn info(call: &Call, lookups: &Lookups<'_>) -> Result<CallInfo> {
    let names = lookups.context.names;
    let name = lookups.name(call.name)?;
    let domain = lookups.name(call.domain)?;
    let known_domain = if domain.is_lost { "" } else { &domain.text };
    let (kind, category) = call_kind(&name.text, known_domain, is_annotation(call.id));
    Ok(CallInfo {
        kind,
        category: names.intern(&category)?,
        name: if kind == CallKind::Function { names.intern(&name.text)? } else { NameId::EMPTY },
        is_chosen: lookups.wanted.regions.takes(&name.text),
        // Some versions of the tracer left the domain of their overhead rows uninitialised.
        has_lost_string: name.is_lost || (domain.is_lost && category != RPD_TRACER),
    })
}

fn regions(calls: &[(Call, CallInfo)], lookups: &Lookups<'_>) -> Result<Vec<Row<Region>>> {
    let wanted = lookups.wanted;
    let mut name_ids = Vec::with_capacity(calls.len());
    let mut argument_ids = Vec::with_capacity(calls.len());
    for (call, CallInfo { kind, .. }) in calls {
        let needs_arguments =
            if *kind == CallKind::Marker { wanted.links_and_texts } else { wanted.arguments };
        name_ids.push(call.name.filter(|_| *kind == CallKind::NamedRange));
        argument_ids.push(call.arguments.filter(|_| needs_arguments));
    }
    let range_names = resolve_all(&lookups.names, &name_ids)?;
    let all_arguments = resolve_all(lookups.arguments(), &argument_ids)?;

    let mut rows = Vec::with_capacity(calls.len());
    for (((call, info), range_name), mut arguments) in calls.iter().zip(range_names).zip(all_arguments) {
        let title = match info.kind {
            CallKind::Function => RegionName::Function(info.name),
            CallKind::Marker => {
                RegionName::Text { text: std::mem::take(&mut arguments.text), is_parent: false }
            }
            CallKind::NamedRange => RegionName::Text { text: range_name.text, is_parent: false },
        };
        let is_instant = info.kind != CallKind::Function && call.start == call.end;
        let region = Region { category: info.category, title, is_instant };
        let mut row = Row::new(call.rowid, call.start, call.end, call.thread, region);
        row.correlation_id = call.id as u64;
        if info.has_lost_string || arguments.is_lost {
            lookups.note_lost_string(&mut row);
        }
        if !arguments.is_lost {
            for (name, value) in named_arguments(&arguments.text) {
                let field = (lookups.context.names.intern(&name)?, Value::Text(value.into()));
                row.extras.get_or_insert_default().fields.push(field);
            }
        }
        rows.push(row);
    }
    Ok(rows)
}
