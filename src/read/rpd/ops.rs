//! Makes kernels, copies and HIP events of ops.

use anyhow::Result;

use super::agents::Agents;
use super::counters::Counters;
use super::launches::{Launcher, Launchers, Parameters};
use super::lookups::{Lookups, Memo};
use super::row_kinds::{OpKind, Side, op_kind};
use super::sessions::number_in_session;
use super::tables::Ops;
use crate::model::{Agent, Anomaly, Direction, GraphNode, HipEvent, Inventory, Kernel};
use crate::model::{CounterReading, MemoryCopy, NameId, Placement, Row, Symbol, Thread};
use crate::read::source::GpuReceiver;
use crate::read::sqlite::{Fields, RowidRange};

/// A row as its table has it.
struct Op {
    rowid: u64,
    id: i64,
    start: u64,
    end: u64,
    gpu: Agent,
    queue: Option<u64>,
    op_type: Option<i64>,
    description: Option<i64>,
}

/// What follows from an op's type and description.
#[derive(Clone, Copy)]
struct OpInfo {
    kind: OpKind,
    name: NameId,
    is_described: bool,
    /// Whether the op's recorded GPU number means nothing.
    lacks_gpu: bool,
    is_chosen: bool,
    has_lost_string: bool,
}

/// An op, with what the other tables say about it.
struct Joined<'a> {
    op: &'a Op,
    info: OpInfo,
    call_id: Option<i64>,
    launcher: Option<Launcher>,
    readings: Vec<CounterReading>,
}

pub struct OpReader<'a> {
    pub lookups: &'a Lookups<'a>,
    pub inventory: &'a Inventory,
    pub agents: &'a Agents,
    pub launchers: &'a Launchers,
    pub counters: &'a Counters,
}

type OpInfos = Memo<(Option<i64>, Option<i64>), OpInfo>;

impl OpReader<'_> {
    pub fn scan(&self, rowids: &RowidRange<'_, Ops>, receiver: &mut dyn GpuReceiver) -> Result<()> {
        let mut infos = Memo::new();
        let decode = |rowid, row: Fields<'_, Ops>| Ok(self.decode(rowid, row));
        rowids.scan_in_batches(decode, |ops| self.hand_over(self.join(ops, &mut infos)?, receiver))
    }

    #[inline]
    fn decode(&self, rowid: u64, row: Fields<'_, Ops>) -> Option<Op> {
        Some(Op {
            rowid,
            id: self.lookups.layout.id_in_session(row.integer(Ops::Id))?,
            start: row.time(Ops::Start),
            end: row.time(Ops::End),
            gpu: self.agents.gpu(row.integer(Ops::Gpu)),
            // Work of the driver, like a page migration, has a negative queue.
            queue: row.integer(Ops::Queue).and_then(|queue| queue.try_into().ok()),
            op_type: row.integer(Ops::Type),
            description: row.integer(Ops::Description),
        })
    }

    /// Keeps the ops that are this process's and are wanted.
    fn join<'o>(&self, ops: &'o [Op], infos: &mut OpInfos) -> Result<Vec<Joined<'o>>> {
        let layout = self.lookups.layout;
        let op_ids: Vec<_> = ops.iter().map(|op| op.id).collect();
        let mut call_ids = vec![None; ops.len()];
        let keys = op_ids.iter().map(|id| Some(*id as u64));
        self.launchers.call_ids.join(keys, |position, id| call_ids[position] = Some(id))?;
        let mut launchers = vec![None; ops.len()];
        let keys = call_ids.iter().map(|id| id.map(|id| id as u64));
        self.launchers.calls.join(keys, |position, launcher| launchers[position] = Some(launcher))?;
        let readings = self.counters.readings(&op_ids, self.inventory)?;

        let mut joined = Vec::with_capacity(ops.len());
        for (position, (op, readings)) in ops.iter().zip(readings).enumerate() {
            let launcher: Option<Launcher> = launchers[position];
            if !launcher.map_or(layout.is_first_of_session, |launcher| launcher.pid == layout.pid) {
                continue;
            }
            let mut info_with =
                |description| infos.get((op.op_type, description), || self.info(op.op_type, description));
            let mut info = info_with(op.description)?;
            // Early tracers name a kernel only in its call.
            if info.kind == OpKind::Kernel
                && !info.is_described
                && let Some(name) = launcher.and_then(|launcher| launcher.parameters.kernel_name)
            {
                info = info_with(Some(name))?;
            }
            if info.is_chosen {
                joined.push(Joined { op, info, call_id: call_ids[position], launcher, readings });
            }
        }
        Ok(joined)
    }

    #[cold]
    fn info(&self, op_type: Option<i64>, description: Option<i64>) -> Result<OpInfo> {
        let wanted = self.lookups.wanted;
        let op_type = self.lookups.name(op_type)?;
        let description = self.lookups.name(description)?;
        let kind = op_kind(&op_type.text, &description.text);
        let is_described = !description.text.is_empty();
        let name = if !is_described {
            op_type.text.to_string()
        } else if kind == OpKind::Kernel || op_type.text == description.text {
            description.text.to_string()
        } else {
            format!("{} ({})", op_type.text, description.text)
        };
        Ok(OpInfo {
            kind,
            name: self.lookups.context.names.intern(&name)?,
            is_described,
            lacks_gpu: op_type.text.starts_with("MEMORY_COPY_"),
            is_chosen: if kind == OpKind::Kernel { wanted.kernels.takes(&name) } else { wanted.other_rows },
            has_lost_string: op_type.is_lost || description.is_lost,
        })
    }

    fn hand_over(&self, ops: Vec<Joined<'_>>, receiver: &mut dyn GpuReceiver) -> Result<()> {
        let mut kernels = Vec::new();
        let mut copies = Vec::new();
        let mut others = Vec::new();
        for joined in ops {
            let Joined { op, info: OpInfo { kind, name, lacks_gpu, .. }, .. } = joined;
            let parameters = joined.launcher.map(|launcher| launcher.parameters).unwrap_or_default();
            let mut placement = Placement { agent: op.gpu, queue: op.queue, stream: parameters.stream };
            match kind {
                OpKind::Kernel => kernels.push(self.row(joined, kernel(op, name, placement, &parameters))),
                OpKind::Copy { source, destination } => {
                    if lacks_gpu {
                        placement.agent = self.agents.gpu_of_copy(parameters.devices, destination);
                    }
                    let copy = self.copy(name, source, destination, placement, parameters.copied_bytes);
                    copies.push(self.row(joined, copy));
                }
                OpKind::Other => others
                    .push(self.row(joined, HipEvent { name, placement, handle: None, source_queue: None })),
            }
        }
        receiver.kernels(&kernels)?;
        receiver.copies(&copies)?;
        receiver.hip_events(&others)
    }

    fn copy(
        &self,
        name: NameId,
        source: Option<Side>,
        destination: Side,
        placement: Placement,
        bytes: Option<u64>,
    ) -> MemoryCopy {
        let agent = |side| match side {
            Side::Host => self.agents.host,
            Side::Device => placement.agent,
        };
        MemoryCopy {
            name,
            source: source.map_or(Agent::None, agent),
            destination: agent(destination),
            device: placement.agent,
            direction: match (source, destination) {
                (Some(Side::Host), Side::Device) => Some(Direction::ToDevice),
                (Some(Side::Device), Side::Host) => Some(Direction::ToHost),
                _ => None,
            },
            stream: placement.stream,
            bytes,
            graph: GraphNode::default(),
        }
    }

    #[inline]
    fn row<T>(&self, joined: Joined<'_>, what: T) -> Row<T> {
        let Joined { op, info, call_id, launcher, readings } = joined;
        let thread = launcher.map_or(Thread::None, |launcher| launcher.thread);
        let mut row = Row::new(op.rowid, op.start, op.end, thread, what);
        row.correlation_id = call_id.unwrap_or(0) as u64;
        // The tracer leaves out the calls that cause most barriers.
        if call_id.is_some() && launcher.is_none() && info.kind != OpKind::Other {
            self.lookups.context.anomalies.note(Anomaly::MissingLaunch);
        }
        if info.has_lost_string {
            self.lookups.note_lost_string(&mut row);
        }
        if !readings.is_empty() {
            row.extras.get_or_insert_default().readings = readings;
        }
        row
    }
}

fn kernel(op: &Op, name: NameId, placement: Placement, parameters: &Parameters) -> Kernel {
    Kernel {
        symbol: Symbol { display_name: name, ..Symbol::default() },
        range_text: None,
        placement,
        dispatch_id: Some(number_in_session(op.id)),
        grid: parameters.grid,
        workgroup: parameters.workgroup,
        lds_bytes: parameters.lds_bytes,
        scratch_bytes: parameters.scratch_bytes,
        operation: None,
        graph: GraphNode::default(),
    }
}
