//! The hardware counters of kernels. The tracer has already summed or averaged their instances.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::lookups::Lookups;
use super::sessions::check_count;
use super::tables::CounterValues;
use crate::model::{Agent, Anomaly, Counter, CounterId, CounterReading, Inventory, NameId, ValueMode};
use crate::read::sqlite::{RowidRange, Scans};
use crate::support::id::Id;
use crate::support::spill::{FeedOrder, Index, IndexBuilder};

pub struct Counters {
    /// This maps an op's id to the id of a counter's name, and its value.
    values: Index<(i64, f64)>,
    /// The counters by the id of their name.
    ids: HashMap<i64, CounterId>,
    rows: u64,
    used_rows: AtomicU64,
}

/// The counter names and the number of rows that a scan found.
#[derive(Default)]
struct Found {
    name_ids: BTreeSet<i64>,
    rows: u64,
}

impl Counters {
    /// Reads the counters, adds them to the inventory, and reports `share` of progress.
    pub fn read(lookups: &Lookups<'_>, inventory: &mut Inventory, share: f64) -> Result<Self> {
        let context = lookups.context;
        let values = IndexBuilder::new(context.store);
        let found = Mutex::default();
        let mut scans = Scans::new(lookups.database, FeedOrder(0));
        for query in lookups.layout.queries().filter(|_| lookups.wanted.other_rows) {
            scans.add(Some(query), |rowids| scan(&rowids, lookups, &values, &found));
        }
        scans.run(context.progress, share)?;

        let Found { name_ids, rows } = found.into_inner();
        let mut ids = HashMap::default();
        for name_id in name_ids {
            let name = lookups.name(Some(name_id))?;
            // The values of a counter without a name count as unused.
            if name.is_lost {
                context.anomalies.note(Anomaly::DanglingId);
                continue;
            }
            ids.insert(name_id, CounterId::from_index(inventory.counters.len()));
            let name = context.names.intern(&name.text)?;
            inventory.counters.push(Counter {
                name,
                unit: NameId::EMPTY,
                value_mode: ValueMode::Point,
                agent: Agent::None,
            });
        }
        Ok(Self { values: values.build()?, ids, rows, used_rows: AtomicU64::default() })
    }

    /// The readings of each of these ops.
    pub fn readings(&self, op_ids: &[i64], inventory: &Inventory) -> Result<Vec<Vec<CounterReading>>> {
        let name = |counter: CounterId| inventory.counters[counter.index()].name;
        let mut readings = vec![Vec::<CounterReading>::new(); op_ids.len()];
        let mut used_rows = 0;
        self.values.join(op_ids.iter().map(|id| Some(*id as u64)), |position, (name_id, value)| {
            let Some(&counter) = self.ids.get(&name_id) else { return };
            used_rows += 1;
            match readings[position].iter_mut().find(|reading| name(reading.counter) == name(counter)) {
                Some(reading) => reading.value += value,
                None => readings[position].push(CounterReading { counter, value }),
            }
        })?;
        self.used_rows.fetch_add(used_rows, Relaxed);
        Ok(readings)
    }

    /// The count is only right once all ops are read.
    pub fn unused_values(&self) -> u64 {
        self.rows.saturating_sub(self.used_rows.load(Relaxed))
    }
}

fn scan(
    rowids: &RowidRange<'_, CounterValues>,
    lookups: &Lookups<'_>,
    values: &IndexBuilder<(i64, f64)>,
    found: &Mutex<Found>,
) -> Result<()> {
    let mut feed = values.feed(rowids.feed_order);
    let mut in_range = Found::default();
    rowids.scan(|_, row| {
        let Some(op) = lookups.layout.id_in_session(row.integer(CounterValues::Op)) else { return Ok(()) };
        in_range.rows += 1;
        let Some((name, value)) = row.integer(CounterValues::Name).zip(row.real(CounterValues::Value)) else {
            return Ok(());
        };
        in_range.name_ids.insert(name);
        feed.push(op as u64, &(name, value))
    })?;
    feed.finish()?;

    let mut found = found.lock();
    found.rows += in_range.rows;
    found.name_ids.extend(in_range.name_ids);
    check_count(found.name_ids.len(), "counters")
}
