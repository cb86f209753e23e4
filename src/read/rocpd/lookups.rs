//! The tables that rows refer to by id.

use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;

use super::extdata;
use super::layout::Layout;
use super::tables::{Agents, Counters, Strings, Symbols, Threads, Tracks};
use crate::model::{Agent, AgentId, AgentInfo, AgentKind, Anomalies, Anomaly, Counter, CounterId, ValueMode};
use crate::model::{Inventory, NameId, Symbol};
use crate::read::source::{ReadContext, RowChoice, RowRequest};
use crate::read::sqlite::{Database, Fields, StringTable, Table, clean};
use crate::support::id::Id;
use crate::support::sorting::ColdSort;

#[derive(Default)]
pub struct Lookups {
    pub inventory: Arc<Inventory>,
    pub is_views: bool,
    pub strings: StringTable,
    pub threads: HashMap<i64, i64>,
    pub agents: HashMap<i64, AgentId>,
    pub symbols: HashMap<i64, Symbol>,
    pub counters: HashMap<i64, CounterId>,
    /// The ids of each track's thread and name.
    pub tracks: HashMap<i64, (Option<i64>, Option<i64>)>,
    /// Where kernels or regions are wanted by name, the ids that have such a name.
    pub chosen_symbols: Vec<i64>,
    pub chosen_strings: Vec<i64>,
}

impl Lookups {
    pub fn read(
        database: &Database,
        layout: &Layout,
        wanted: RowRequest,
        context: ReadContext<'_>,
    ) -> Result<Self> {
        let ReadContext { names, anomalies, store, .. } = context;
        let name = |bytes: &[u8]| names.intern(&clean(bytes, anomalies)?);
        let mut lookups = Self { is_views: layout.is_views, ..Self::default() };

        let columns = [Strings::Id, Strings::Text];
        lookups.strings =
            StringTable::read(database, layout.query(), columns, store, anomalies, |id, text| {
                if matches!(wanted.regions, RowChoice::Named(is_chosen) if is_chosen(text)) {
                    lookups.chosen_strings.push(id);
                }
            })?;
        each_row(database, layout, |row| {
            lookups
                .threads
                .insert(row.integer(Threads::Id).unwrap_or(0), row.integer(Threads::Tid).unwrap_or(0));
            Ok(())
        })?;
        each_row(database, layout, |row| {
            lookups.tracks.insert(
                row.integer(Tracks::Id).unwrap_or(0),
                (row.integer(Tracks::Tid), row.integer(Tracks::Name)),
            );
            Ok(())
        })?;
        each_row(database, layout, |row| {
            let id = row.integer(Symbols::Id).unwrap_or(0);
            let mangled = clean(row.bytes(Symbols::MangledName), anomalies)?;
            let mut display = clean(row.bytes(Symbols::DisplayName), anomalies)?;
            if display.is_empty() {
                display = if mangled.is_empty() {
                    format!("<unnamed kernel {id}>").into()
                } else {
                    mangled.clone()
                };
            }
            match wanted.kernels {
                RowChoice::All | RowChoice::Outermost => {}
                RowChoice::Named(is_chosen) if is_chosen(&display) => lookups.chosen_symbols.push(id),
                _ => return Ok(()),
            }
            let registers = registers(row, [Symbols::Sgprs, Symbols::Vgprs, Symbols::AccumVgprs]);
            let symbol = Symbol {
                display_name: names.intern(&display)?,
                mangled_name: names.intern(&mangled)?,
                registers,
            };
            lookups.symbols.insert(id, symbol);
            Ok(())
        })?;

        let mut inventory = Inventory::default();
        let mut agents = Vec::new();
        each_row(database, layout, |row| agent(row, anomalies).map(|agent| agents.push(agent)))?;
        agents.cold_sort();
        for (info, id) in agents {
            let key = if layout.is_views { info.absolute_index as i64 } else { id };
            lookups.agents.insert(key, AgentId::from_index(inventory.agents.len()));
            inventory.agents.push(info);
        }
        each_row(database, layout, |row| {
            let value_mode = match row.bytes(Counters::ValueMode) {
                b"ACCUM" => ValueMode::Total,
                b"RELATIVE" => ValueMode::Change,
                _ => ValueMode::Point,
            };
            let agent = lookups.agent(row.integer(Counters::Agent));
            anomalies.add(Anomaly::DanglingId, matches!(agent, Agent::Dangling(_)).into());
            lookups.counters.insert(
                row.integer(Counters::Id).unwrap_or(0),
                CounterId::from_index(inventory.counters.len()),
            );
            let counter = Counter {
                name: name(row.bytes(Counters::Name))?,
                unit: name(row.bytes(Counters::Unit))?,
                value_mode,
                agent,
            };
            inventory.counters.push(counter);
            Ok(())
        })?;
        lookups.inventory = Arc::new(inventory);
        Ok(lookups)
    }

    #[inline(always)]
    pub fn agent(&self, id: Option<i64>) -> Agent {
        let Some(id) = id else { return Agent::None };
        self.agents.get(&id).map_or(Agent::Dangling(id), |known| Agent::Known(*known))
    }

    pub fn counter(&self, id: CounterId) -> &Counter {
        &self.inventory.counters[id.index()]
    }

    pub fn has_counter(&self, name: NameId) -> bool {
        self.inventory.counters.iter().any(|counter| counter.name == name)
    }
}

fn each_row<T: Table>(
    database: &Database,
    layout: &Layout,
    visit: impl FnMut(Fields<'_, T>) -> Result<()>,
) -> Result<()> {
    layout.query().map_or(Ok(()), |query| query.for_each(database, visit))
}

pub fn registers<T: Table>(row: Fields<'_, T>, columns: [T; 3]) -> [Option<u16>; 3] {
    columns.map(|column| row.integer(column).and_then(|count| count.try_into().ok()))
}

fn agent(row: Fields<'_, Agents>, anomalies: &Anomalies) -> Result<(AgentInfo, i64)> {
    let id = row.integer(Agents::Id).unwrap_or(0);
    let kind = match row.bytes(Agents::Kind) {
        b"CPU" => AgentKind::Cpu,
        b"GPU" => AgentKind::Gpu,
        b"NIC" => AgentKind::Nic,
        _ => AgentKind::Other,
    };
    let absolute_index = row.unsigned(Agents::AbsoluteIndex).unwrap_or(id as u64);
    let architecture = clean(row.bytes(Agents::Architecture), anomalies)?.into_owned();
    let product = clean(row.bytes(Agents::Product), anomalies)?;
    let info = AgentInfo {
        absolute_index,
        logical_index: row.unsigned(Agents::LogicalIndex).unwrap_or(absolute_index),
        type_index: row.unsigned(Agents::TypeIndex).unwrap_or(absolute_index),
        kind,
        model: if product.is_empty() { architecture.clone() } else { product.into_owned() },
        architecture,
        pci_address: if kind == AgentKind::Gpu {
            extdata::pci_address(row.bytes(Agents::Extdata))
        } else {
            None
        },
    };
    Ok((info, id))
}
