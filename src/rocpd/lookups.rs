//! The small tables that rows refer to, held in memory by id.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::decode::{Decoder, clean};
use super::sqlite::{Database, Fields};
use super::table::{Table, optional, required};
use super::{Layout, extdata};
use crate::timeline::{
    Accrual, AgentInfo, AgentKind, Anomalies, Counter, Definitions, NameId, Names, Symbol, Thread,
};

pub(super) const TABLES: [&Table; 6] = [&STRINGS, &THREADS, &AGENTS, &SYMBOLS, &COUNTERS, &TRACKS];

const STRINGS: Table =
    Table { base: "rocpd_string", view: "", columns: &[required("id"), required("string")] };

const THREADS: Table =
    Table { base: "rocpd_info_thread", view: "", columns: &[required("id"), required("tid")] };

const AGENTS: Table = Table {
    base: "rocpd_info_agent",
    view: "rocpd_info_agent",
    columns: &[
        required("id"),
        required("type"),
        optional("absolute_index"),
        optional("logical_index"),
        optional("type_index"),
        optional("name"),
        optional("product_name"),
        optional("extdata"),
    ],
};

const SYMBOLS: Table = Table {
    base: "rocpd_info_kernel_symbol",
    view: "",
    columns: &[
        required("id"),
        optional("display_name"),
        optional("kernel_name"),
        optional("sgpr_count"),
        optional("arch_vgpr_count"),
        optional("accum_vgpr_count"),
    ],
};

const COUNTERS: Table = Table {
    base: "rocpd_info_pmc",
    view: "",
    columns: &[
        required("id"),
        required("name"),
        optional("units"),
        optional("value_type"),
        optional("agent_id"),
    ],
};

pub(super) const TRACKS: Table =
    Table { base: "rocpd_track", view: "", columns: &[required("id"), optional("tid"), optional("name_id")] };

#[derive(Default)]
pub struct Lookups {
    pub definitions: Definitions,
    /// The views have already resolved strings, threads and symbols, and name agents by absolute index.
    pub(super) is_views: bool,
    pub(super) strings: HashMap<i64, NameId>,
    pub(super) threads: HashMap<i64, i64>,
    pub(super) agents: HashMap<i64, u32>,
    pub(super) symbols: HashMap<i64, Symbol>,
    pub(super) counters: HashMap<i64, u32>,
    pub(super) counter_names: HashSet<NameId>,
    pub(super) tracks: HashMap<i64, (Thread, NameId)>,
}

impl Lookups {
    pub fn read(database: &Database, layout: &Layout, names: &Names, anomalies: &Anomalies) -> Result<Self> {
        layout.unread.iter().for_each(|(anomaly, rows)| anomalies.add(*anomaly, *rows));
        let mut own = Self { is_views: layout.is_views, ..Self::default() };
        let id = |fields: &mut Fields<'_>| fields.integer().unwrap_or(0);
        let name = |fields: &mut Fields<'_>| clean(fields.bytes(), anomalies).map(|text| names.intern(&text));

        own.strings
            .extend(layout.collect(database, &STRINGS, |mut row| Ok((id(&mut row), name(&mut row)?)))?);
        own.threads.extend(layout.collect(database, &THREADS, |mut row| Ok((id(&mut row), id(&mut row))))?);
        own.symbols.extend(layout.collect(database, &SYMBOLS, |mut row| {
            let (id, display_name, mangled_name) = (id(&mut row), name(&mut row)?, name(&mut row)?);
            let display_name = [display_name, mangled_name].into_iter().find(|name| *name != NameId::EMPTY);
            let display_name =
                display_name.unwrap_or_else(|| names.intern(&format!("<unnamed kernel {id}>")));
            Ok((id, Symbol { display_name, mangled_name, registers: registers(&mut row) }))
        })?);

        let mut agents = layout.collect(database, &AGENTS, |mut row| agent(id(&mut row), row, anomalies))?;
        agents.sort_by(|a, b| a.1.cmp(&b.1));
        for (position, (id, info)) in agents.into_iter().enumerate() {
            own.agents.insert(if own.is_views { info.absolute_index as i64 } else { id }, position as u32);
            own.definitions.agents.push(info);
        }

        let mut decoder = Decoder::new(&own, names, anomalies);
        let tracks = layout.collect(database, &TRACKS, |mut row| {
            Ok((id(&mut row), (decoder.thread(&mut row), decoder.name(&mut row)?)))
        })?;
        let counters = layout.collect(database, &COUNTERS, |mut row| {
            let (id, name, unit) = (id(&mut row), name(&mut row)?, name(&mut row)?);
            let accrual = match row.bytes() {
                b"ACCUM" => Accrual::Total,
                b"RELATIVE" => Accrual::Change,
                _ => Accrual::Point,
            };
            Ok((id, Counter { name, unit, accrual, agent: decoder.agent(&mut row) }))
        })?;
        own.tracks.extend(tracks);
        for (position, (id, counter)) in counters.into_iter().enumerate() {
            own.counters.insert(id, position as u32);
            own.counter_names.insert(counter.name);
            own.definitions.counters.push(counter);
        }
        Ok(own)
    }
}

pub(super) fn registers(fields: &mut Fields<'_>) -> [Option<u16>; 3] {
    [(); 3].map(|()| fields.integer().and_then(|count| count.try_into().ok()))
}

fn agent(id: i64, mut fields: Fields<'_>, anomalies: &Anomalies) -> Result<(i64, AgentInfo)> {
    let kind = match fields.bytes() {
        b"CPU" => AgentKind::Cpu,
        b"GPU" => AgentKind::Gpu,
        b"NIC" => AgentKind::Nic,
        _ => AgentKind::Other,
    };
    let absolute_index = fields.unsigned().unwrap_or(id as u64);
    let [logical_index, type_index] = [(); 2].map(|()| fields.unsigned().unwrap_or(absolute_index));
    let architecture = clean(fields.bytes(), anomalies)?.into_owned();
    let product = clean(fields.bytes(), anomalies)?;
    let model = if product.is_empty() { architecture.clone() } else { product.into_owned() };
    let pci_address = if kind == AgentKind::Gpu { extdata::pci_address(fields.bytes()) } else { None };
    Ok((id, AgentInfo { absolute_index, logical_index, type_index, kind, model, architecture, pci_address }))
}
