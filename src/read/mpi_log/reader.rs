//! Hands over the calls of a scanned log as rows: in the log's order, as one stretch, and with ids that count from 1.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use mpi_log::{Call, Event, Record, Site};

use super::communicators::load_communicators;
use super::exchanges::{Exchanges, KnownCommunicators};
use super::log_file::LogFile;
use super::scan::ScannedLog;
use crate::model::naming::function_in_symbol;
use crate::model::{Anomaly, Inventory, LoggedCall, NameId, Region, RegionName, Row, Thread, category};
use crate::read::capture::Capture;
use crate::read::source::{BATCH_ROWS, ReadContext, RowChoice, RowRequest, StoredRows};
use crate::read::source::{GpuReader, GpuReceivers, HostReader, HostReceiver, HostReceivers, Numbering};
use crate::support::spill::FeedOrder;
use crate::support::text::without_nul;

/// A batch also ends at this many events, since one `MPI_Waitall` can have thousands.
const BATCH_EVENTS: usize = 8 * BATCH_ROWS;
/// A row keeps the room for this many events from one batch to the next.
const EVENTS_KEPT_ROOM_FOR: usize = 16;

impl StoredRows for ScannedLog {
    fn open<'a>(
        &'a self,
        capture: &'a Capture,
        wanted: RowRequest,
        context: ReadContext<'a>,
    ) -> Result<Box<dyn GpuReader<'a> + 'a>> {
        let (communicators, communicator_ids) = match wanted.exchanges {
            true => load_communicators(&self.communicators, self.header.world_size, context.store)?,
            false => Default::default(),
        };
        let inventory = Arc::new(Inventory { communicators, ..Inventory::default() });
        let numbering = Numbering { inventory, ..Numbering::default() };
        Ok(Box::new(Reader { log: self, capture, communicator_ids, numbering, wanted, context }))
    }

    fn wall_clock_offset(&self) -> u64 {
        self.header.wall_clock_offset()
    }
}

struct Reader<'a> {
    log: &'a ScannedLog,
    capture: &'a Capture,
    communicator_ids: Vec<u32>,
    numbering: Numbering,
    wanted: RowRequest,
    context: ReadContext<'a>,
}

#[derive(Clone, Copy)]
struct SiteNames {
    function: NameId,
    call_site: NameId,
}

impl<'a> GpuReader<'a> for Reader<'a> {
    fn inventory(&self) -> Arc<Inventory> {
        self.numbering.inventory.clone()
    }

    fn renumber(&mut self, numbering: Numbering) {
        self.numbering = numbering;
    }

    fn read(self: Box<Self>, _: &GpuReceivers<'_>) -> Result<Box<dyn HostReader + 'a>> {
        Ok(self)
    }
}

impl HostReader for Reader<'_> {
    fn read(self: Box<Self>, receivers: &HostReceivers<'_>) -> Result<()> {
        if !self.has_wanted_function()? {
            return Ok(());
        }
        let Numbering { ref inventory, first_communicator, first_row_id, .. } = self.numbering;
        let communicators = KnownCommunicators {
            ids: &self.communicator_ids,
            all: &inventory.communicators,
            first: first_communicator,
        };
        let exchanges = self.wanted.exchanges.then(|| Exchanges::new(self.log, communicators, first_row_id));
        let mut rows = RowMaker {
            reader: &self,
            receiver: receivers(FeedOrder(0)),
            exchanges: exchanges.transpose()?,
            category: self.context.names.intern(category::MPI)?,
            sites: HashMap::default(),
            batch: Vec::new(),
            filled: 0,
            events: 0,
            calls: 0,
        };
        LogFile::open(self.capture, self.log.bytes)?.for_each(|record| {
            match (record, &mut rows.exchanges) {
                (Record::Call(call, site), _) => rows.add(&call, site)?,
                (Record::Gap, Some(exchanges)) => exchanges.is_after_gap = true,
                _ => {}
            }
            Ok(())
        })?;
        rows.hand_over()?;
        let unknown_peers = rows.exchanges.map_or(0, |exchanges| exchanges.unknown_peers);
        self.context.anomalies.add(Anomaly::UnknownPeer, unknown_peers);
        rows.receiver.finish()
    }
}

impl Reader<'_> {
    fn has_wanted_function(&self) -> Result<bool> {
        let mut has_one = false;
        self.log.functions.for_each(|_, function| {
            has_one |= self.wanted.regions.takes(str::from_utf8(function)?);
            Ok(())
        })?;
        Ok(has_one)
    }

    /// Returns `None` if the site's calls are not wanted.
    #[cold]
    fn site_names(&self, site: &Site) -> Result<Option<SiteNames>> {
        if !self.wanted.regions.takes(&site.function) {
            return Ok(None);
        }
        let intern = |text: &str| self.context.names.intern(&without_nul(text));
        Ok(Some(SiteNames { function: intern(&site.function)?, call_site: intern(&call_site_text(site))? }))
    }

    fn is_wanted_at(&self, call: &Call<'_>) -> bool {
        !matches!(self.wanted.regions, RowChoice::Outermost)
            || self.log.times.get().is_some_and(|all| call.start == all.start || call.end == all.end)
    }
}

/// Gives a text like `LAMMPS_NS::CommBrick::borders (liblammps.so.0+0x4c21f7)`. Code outside any module has an address
/// that differs between ranks, so it gets none.
fn call_site_text(site: &Site) -> String {
    let Site { module, offset, symbol, .. } = site;
    match (module.is_empty(), symbol.is_empty()) {
        (true, _) => String::new(),
        (false, true) => format!("{module}+{offset:#x}"),
        (false, false) => format!("{} ({module}+{offset:#x})", function_in_symbol(symbol)),
    }
}

struct RowMaker<'a, 'r> {
    reader: &'a Reader<'a>,
    receiver: Box<dyn HostReceiver + 'r>,
    exchanges: Option<Exchanges<'a>>,
    category: NameId,
    /// The key is the site's id, and whether it is truly that site, since the one that stands for lost ones has an id too.
    sites: HashMap<(u32, bool), Option<SiteNames>>,
    /// The rows are used again, so that a call needs no allocation. The first `filled` of them are new.
    batch: Vec<Row<Region>>,
    filled: usize,
    /// How many events the new rows have.
    events: usize,
    calls: u64,
}

impl RowMaker<'_, '_> {
    #[inline]
    fn add(&mut self, call: &Call<'_>, site: &Site) -> Result<()> {
        self.calls += 1;
        let names = match self.sites.entry((site.id, site.id == call.site)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.reader.site_names(site)?),
        };
        if self.filled == self.batch.len() {
            let title = RegionName::Function(NameId::EMPTY);
            self.batch.push(Row::new(
                0,
                0,
                0,
                Thread::None,
                Region { category: self.category, title, is_instant: false },
            ));
        }
        let row = &mut self.batch[self.filled];
        let logged: &mut LoggedCall = row.extras.get_or_insert_default().logged.get_or_insert_default();
        logged.events.clear();
        // A call that is not wanted still has its place in the order of messages.
        if let Some(exchanges) = &mut self.exchanges {
            exchanges.add_events(call, &mut logged.events)?;
        }
        let Some(names) = names.filter(|_| self.reader.is_wanted_at(call)) else { return Ok(()) };

        self.events += logged.events.len();
        logged.site = names.call_site;
        logged.failed_polls = match *call.events {
            [Event::FailedPolls { count, time_inside }] => {
                Some((count, time_inside.min(call.end - call.start)))
            }
            _ => None,
        };
        let Numbering { first_row_id, time_shift, .. } = self.reader.numbering;
        row.id = first_row_id + self.calls;
        (row.start, row.end) = (call.start.saturating_add(time_shift), call.end.saturating_add(time_shift));
        row.thread = Thread::Known(call.thread.into());
        row.what.title = RegionName::Function(names.function);
        self.filled += 1;
        if self.filled == BATCH_ROWS || self.events >= BATCH_EVENTS { self.hand_over() } else { Ok(()) }
    }

    fn hand_over(&mut self) -> Result<()> {
        let rows = &mut self.batch[..std::mem::take(&mut self.filled)];
        (self.reader.context.progress)(rows.len() as f64 / self.reader.log.calls as f64);
        self.receiver.regions(rows)?;
        // Otherwise each row would in time keep room for the largest `MPI_Waitall`.
        let lists = rows.iter_mut().filter_map(|row| row.extras.as_mut()?.logged.as_mut());
        lists.for_each(|logged| {
            logged.events.clear();
            logged.events.shrink_to(EVENTS_KEPT_ROOM_FOR);
        });
        self.events = 0;
        Ok(())
    }
}
