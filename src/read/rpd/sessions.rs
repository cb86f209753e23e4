//! Finds the sessions in a file. No table lists their processes or their GPUs, so that takes a scan.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::tables::{Calls, CopyCalls, CounterValues, KernelCalls, Links, Monitor, Ops};
use crate::read::sqlite::{Database, Fields, Relation, Scans, Table};
use crate::support::spill::FeedOrder;

/// A session's ids begin at a multiple of 2^32.
const SESSION_BITS: u32 = 32;
/// The lower half of a session's ids is for the calls of the runtime, and the upper half for annotations:
/// ranges, marks and the tracer's overhead.
pub const SERIES_BITS: u32 = 31;
/// This limits the sessions, and each session's processes and GPUs. A file with more would not fit in memory.
const MOST_OF_A_KIND: usize = 65_536;

/// The slices of each table, by the table's name. Each slice keeps to one series of rowids.
pub type Slices = BTreeMap<&'static str, Vec<Relation>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SessionId(pub i64);

impl SessionId {
    #[inline]
    pub fn of(id: i64) -> Self {
        Self(id >> SESSION_BITS)
    }
}

/// The numbers count from 1. A link to call 0 says that no call launched the op.
#[inline]
pub fn number_in_session(id: i64) -> u64 {
    id as u64 & ((1 << SESSION_BITS) - 1)
}

#[inline]
pub fn is_annotation(id: i64) -> bool {
    id >> SERIES_BITS & 1 == 1
}

/// The lowest and the highest of some numbers, and their count.
#[derive(Clone, Copy, Debug)]
pub struct MinMaxCount {
    pub lowest: i64,
    pub highest: i64,
    pub count: u64,
}

impl Default for MinMaxCount {
    fn default() -> Self {
        Self { lowest: i64::MAX, highest: i64::MIN, count: 0 }
    }
}

impl MinMaxCount {
    #[inline]
    fn add(&mut self, number: Option<i64>) {
        if let Some(number) = number {
            self.merge(Self { lowest: number, highest: number, count: 1 });
        }
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.lowest = self.lowest.min(other.lowest);
        self.highest = self.highest.max(other.highest);
        self.count += other.count;
    }

    pub fn range(self) -> Option<RangeInclusive<i64>> {
        (self.count > 0).then_some(self.lowest..=self.highest)
    }
}

#[derive(Default)]
pub struct Session {
    /// The session's rowids by table and series. Other sessions' rows may lie in between.
    pub rowids: BTreeMap<(&'static str, i64), MinMaxCount>,
    /// The start times of the calls, by pid.
    pub call_starts: BTreeMap<i64, MinMaxCount>,
    pub op_starts: MinMaxCount,
    /// Each GPU number with the id of a type of op that has it.
    pub op_gpus: BTreeSet<(i64, Option<i64>)>,
    /// The higher of the two device numbers of each copy's call. CPUs have the lowest, so this is a GPU's.
    pub copy_devices: BTreeSet<i64>,
    /// A tool that removes repeated strings renumbers them, so their ids do not show their session.
    pub name_ids: MinMaxCount,
    pub argument_ids: MinMaxCount,
}

impl Session {
    pub fn rows<T: Table>(&self) -> u64 {
        self.rowids_of(T::DECLARATION.name).map(|rowids| rowids.count).sum()
    }

    pub fn rowids_of(&self, table: &'static str) -> impl Iterator<Item = MinMaxCount> {
        self.rowids.range((table, i64::MIN)..=(table, i64::MAX)).map(|(_, rowids)| *rowids)
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        for (key, rowids) in other.rowids {
            self.rowids.entry(key).or_default().merge(rowids);
        }
        for (pid, starts) in other.call_starts {
            self.call_starts.entry(pid).or_default().merge(starts);
        }
        self.op_starts.merge(other.op_starts);
        self.op_gpus.extend(other.op_gpus);
        self.copy_devices.extend(other.copy_devices);
        self.name_ids.merge(other.name_ids);
        self.argument_ids.merge(other.argument_ids);
        check_count(self.call_starts.len(), "processes in one session")?;
        check_count(self.op_gpus.len().max(self.copy_devices.len()), "GPUs")
    }
}

pub fn check_count(count: usize, what: &str) -> Result<()> {
    ensure!(
        count <= MOST_OF_A_KIND,
        "it names more than {MOST_OF_A_KIND} {what}, which is the limit for an rpd file\n\
         It is probably damaged, or was not written by rocmProfileData. Record the run again."
    );
    Ok(())
}

pub type Sessions = BTreeMap<SessionId, Session>;

pub fn find(database: &Database, slices: &Slices) -> Result<Sessions> {
    let sessions = Mutex::default();
    let mut search = Search { scans: Scans::new(database, FeedOrder(0)), slices, sessions: &sessions };

    let columns = [Calls::Id, Calls::Pid, Calls::Start, Calls::Name, Calls::Domain, Calls::Arguments];
    search.add(&columns, |session, row| {
        let pid = row.integer(Calls::Pid).unwrap_or(0);
        session.call_starts.entry(pid).or_default().add(row.integer(Calls::Start).filter(|start| *start > 0));
        session.name_ids.add(row.integer(Calls::Name));
        session.name_ids.add(row.integer(Calls::Domain));
        session.argument_ids.add(row.integer(Calls::Arguments));
    });
    search.add(&[Ops::Id, Ops::Gpu, Ops::Start, Ops::Type, Ops::Description], |session, row| {
        session.op_gpus.extend(row.integer(Ops::Gpu).map(|gpu| (gpu, row.integer(Ops::Type))));
        session.op_starts.add(row.integer(Ops::Start).filter(|start| *start > 0));
        session.name_ids.add(row.integer(Ops::Type));
        session.name_ids.add(row.integer(Ops::Description));
    });
    search.add(&[KernelCalls::Call, KernelCalls::Name], |session, row| {
        session.name_ids.add(row.integer(KernelCalls::Name));
    });
    search.add(&[CounterValues::Op, CounterValues::Name], |session, row| {
        session.name_ids.add(row.integer(CounterValues::Name));
    });
    search.add(&[Links::Op], |_, _| {});
    search.add(&[CopyCalls::Call, CopyCalls::Source, CopyCalls::Destination], |session, row| {
        session.copy_devices.extend(row.integer(CopyCalls::Source).max(row.integer(CopyCalls::Destination)));
    });
    search.add(&[Monitor::Id], |_, _| {});

    search.run()?;
    Ok(sessions.into_inner())
}

struct Search<'a> {
    scans: Scans<'a>,
    slices: &'a Slices,
    sessions: &'a Mutex<Sessions>,
}

impl Search<'_> {
    fn run(self) -> Result<()> {
        self.scans.run(&|_| {}, 0.0).map(drop)
    }

    /// The first of `columns` holds an id of the row's session.
    fn add<T: Table>(&mut self, columns: &[T], learn: fn(&mut Session, Fields<'_, T>)) {
        let table = T::DECLARATION.name;
        let id_column = columns[0];
        let sessions = self.sessions;
        for slice in self.slices.get(table).into_iter().flatten() {
            self.scans.add(Some(slice.query().only(columns)), move |rowid_range| {
                let mut found = BTreeMap::<SessionId, (Session, MinMaxCount)>::new();
                rowid_range.scan(|rowid, row| {
                    let id = SessionId::of(row.integer(id_column).unwrap_or(0));
                    let (session, rowids) = found.entry(id).or_default();
                    rowids.add(Some(rowid as i64));
                    learn(session, row);
                    Ok(())
                })?;

                let mut sessions = sessions.lock();
                for (id, (mut session, rowids)) in found {
                    session.rowids.insert((table, rowids.lowest >> SERIES_BITS), rowids);
                    sessions.entry(id).or_default().merge(session)?;
                }
                check_count(sessions.len(), "sessions")
            });
        }
    }
}
