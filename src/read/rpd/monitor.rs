//! The gauges that the tracer polls, like a GPU's clock. A row is a value and the time during which it held.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::lookups::Lookups;
use super::sessions::check_count;
use super::tables::Monitor;
use crate::model::{
    Agent, Anomaly, Counter, CounterId, CounterReading, Inventory, NameId, Row, Sample, Thread, ValueMode,
    category,
};
use crate::read::source::HostReceiver;
use crate::read::sqlite::{Fields, RowidRange};
use crate::support::id::Id;

/// The gauges by their name.
pub struct Gauges(BTreeMap<String, CounterId>);

impl Gauges {
    /// Finds the gauges and adds them to the inventory.
    pub fn find(lookups: &Lookups<'_>, inventory: &mut Inventory) -> Result<Self> {
        let mut names = BTreeSet::new();
        for query in lookups.layout.queries().filter(|_| lookups.wanted.other_rows) {
            let query = query.only(&[Monitor::DeviceType, Monitor::Device, Monitor::Quantity]);
            query.for_each(lookups.database, |row| {
                names.insert(gauge_name(row));
                check_count(names.len(), "gauges")
            })?;
        }
        let mut gauges = BTreeMap::new();
        for text in names {
            let name = lookups.context.names.intern(&text)?;
            gauges.insert(text, CounterId::from_index(inventory.counters.len()));
            inventory.counters.push(Counter {
                name,
                unit: NameId::EMPTY,
                value_mode: ValueMode::Step,
                agent: Agent::None,
            });
        }
        Ok(Self(gauges))
    }

    pub fn scan(
        &self,
        rowids: &RowidRange<'_, Monitor>,
        lookups: &Lookups<'_>,
        receiver: &mut dyn HostReceiver,
    ) -> Result<()> {
        let category = lookups.context.names.intern(category::AMD_SMI)?;
        let decode = |rowid, fields: Fields<'_, Monitor>| {
            let time = fields.time(Monitor::Start);
            let sample = Sample { category, agent: Agent::None, series_name: NameId::EMPTY };
            let mut row = Row::new(rowid, time, time, Thread::None, sample);
            let value =
                fields.string(Monitor::Value).trim().parse().ok().filter(|value: &f64| value.is_finite());
            match self.0.get(&gauge_name(fields)).zip(value) {
                Some((&counter, value)) => {
                    row.extras.get_or_insert_default().readings.push(CounterReading { counter, value })
                }
                None => row.fault = Some(Anomaly::SampleWithoutValue),
            }
            Ok(Some(row))
        };
        rowids.scan_in_batches(decode, |rows| receiver.samples(rows))
    }
}

/// Returns a name like `sclk [gpu 4]`. The monitor numbers devices differently, so a gauge cannot be put on an agent.
fn gauge_name(row: Fields<'_, Monitor>) -> String {
    let [quantity, device_type, device] =
        [Monitor::Quantity, Monitor::DeviceType, Monitor::Device].map(|column| row.string(column));
    format!("{quantity} [{device_type} {device}]")
}
