//! One worker's share of a prescan.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::range_search::RangeSearch;
use super::request::PrescanRequest;
use super::row_counts::{Category, Counts};
use crate::model::Library;
use crate::model::naming::{FamilyCounts, is_rccl_kernel};
use crate::model::{
    Agent, Allocation, Extent, GraphLaunch, HipEvent, Interval, Kernel, MemoryCopy, NameId, Names,
};
use crate::model::{Region, RegionName, Role, Row, Sample, category, mpi_function, role_of_communication};
use crate::plan::collectives::{Operation, Pattern};
use crate::read::GpuReceiver;
use crate::timeline::attribution::LinkedHostReceiver;
use crate::timeline::attribution::{
    self, Activity, HostRow, Launch, LaunchIndexFeed, Launched, RangeSweepFeed, RcclCall, SelectionResult,
};

/// What the workers have seen.
#[derive(Default)]
pub struct PartialPrescan {
    pub extent: Extent,
    pub counts: Counts,
    pub families: FamilyCounts,
    pub kernel_names: HashSet<NameId>,
    pub operations: Vec<SeenOperation>,
}

pub struct SeenOperation {
    pub operation: Operation,
    pub row_id: u64,
    pub correlation_id: u64,
}

impl PartialPrescan {
    fn merge(&mut self, mut other: Self) {
        self.extent.merge(other.extent);
        self.counts.merge(other.counts);
        self.families.merge(&other.families);
        self.kernel_names.extend(other.kernel_names);
        self.operations.append(&mut other.operations);
    }
}

/// What all workers on one process share.
#[derive(Clone, Copy)]
pub struct PrescanContext<'a> {
    pub request: &'a PrescanRequest,
    pub credits_ranges: bool,
    pub search: &'a RangeSearch<'a>,
    pub names: &'a Names,
    pub seen: &'a Mutex<PartialPrescan>,
}

impl PrescanContext<'_> {
    /// Returns the row's times, if it is usable.
    #[inline]
    fn count<T>(
        &self,
        seen: &mut PartialPrescan,
        row: &Row<T>,
        category: Category,
        agents: &[Agent],
    ) -> Option<Interval> {
        if self.request.contents {
            seen.counts.add(category, agents);
        }
        row.times().inspect(|times| seen.extent.cover(*times))
    }
}

pub fn pattern(role: Role) -> Option<Pattern> {
    Some(match role {
        Role::Barrier => Pattern::Barrier,
        Role::AllToAll => Pattern::AllToAll,
        // In a scan too, the first ranks may leave before the last have come.
        Role::OneToAll | Role::OtherCollective => Pattern::OneToAll,
        Role::AllToOne => Pattern::AllToOne,
        Role::PointToPoint => Pattern::PointToPoint,
        _ => return None,
    })
}

fn channel(place: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(place)
}

pub struct GpuPrescan<'a> {
    shared: PrescanContext<'a>,
    seen: PartialPrescan,
    launches: LaunchIndexFeed<'a>,
    is_rccl: HashMap<NameId, bool>,
}

impl<'a> GpuPrescan<'a> {
    pub fn new(shared: PrescanContext<'a>, launches: LaunchIndexFeed<'a>) -> Self {
        Self { shared, seen: PartialPrescan::default(), launches, is_rccl: HashMap::default() }
    }

    #[inline]
    fn link(&mut self, correlation_id: u64, agent: Agent, activity: Activity, times: Interval) -> Result<()> {
        let wants_context = self.shared.request.patterns && activity == Activity::Communication;
        if correlation_id == 0 || !(self.shared.credits_ranges || wants_context) {
            return Ok(());
        }
        let operation = attribution::LinkedWork {
            start: times.start,
            duration: times.duration(),
            agent,
            activity: Some(activity),
            selection: SelectionResult::Written,
            flow: None,
            is_of_known_graph: false,
            wants_context,
        };
        self.launches.push(correlation_id, &Some(operation))
    }
}

impl GpuReceiver for GpuPrescan<'_> {
    fn kernels(&mut self, rows: &[Row<Kernel>]) -> Result<()> {
        for row in rows {
            let Kernel { symbol, placement, .. } = row.what;
            let category = Category::Fixed(category::KERNEL_DISPATCH);
            let Some(times) = self.shared.count(&mut self.seen, row, category, &[placement.agent]) else {
                continue;
            };
            let is_rccl = match self.is_rccl.get(&symbol.display_name) {
                Some(known) => *known,
                None => *self
                    .is_rccl
                    .entry(symbol.display_name)
                    .or_insert(is_rccl_kernel(&self.shared.names.text(symbol.display_name)?)),
            };
            if is_rccl && self.shared.request.operations {
                let channel = channel((placement.agent, placement.queue, placement.stream));
                let operation = Operation {
                    start: times.start,
                    end: times.end,
                    library: Library::Rccl,
                    channel,
                    pattern: None,
                };
                self.seen.operations.push(SeenOperation {
                    operation,
                    row_id: row.id,
                    correlation_id: row.correlation_id,
                });
            }
            self.link(
                row.correlation_id,
                placement.agent,
                if is_rccl { Activity::Communication } else { Activity::Compute },
                times,
            )?;
        }
        Ok(())
    }

    fn copies(&mut self, rows: &[Row<MemoryCopy>]) -> Result<()> {
        for row in rows {
            let MemoryCopy { source, destination, device, .. } = row.what;
            let other_end =
                [source, destination].into_iter().find(|end| *end != device).unwrap_or(Agent::None);
            if let Some(times) = self.shared.count(
                &mut self.seen,
                row,
                Category::Fixed(category::MEMORY_COPY),
                &[device, other_end],
            ) {
                self.link(row.correlation_id, device, Activity::Copy, times)?;
            }
        }
        Ok(())
    }

    fn allocations(&mut self, rows: &[Row<Allocation>]) -> Result<()> {
        for row in rows {
            self.shared.count(
                &mut self.seen,
                row,
                Category::Fixed(category::MEMORY_ALLOCATION),
                &[row.what.placement.agent],
            );
        }
        Ok(())
    }

    fn graph_launches(&mut self, rows: &[Row<GraphLaunch>]) -> Result<()> {
        for row in rows {
            self.shared.count(&mut self.seen, row, Category::Fixed(category::HIP_API), &[row.what.agent]);
        }
        Ok(())
    }

    fn hip_events(&mut self, rows: &[Row<HipEvent>]) -> Result<()> {
        for row in rows {
            self.shared.count(
                &mut self.seen,
                row,
                Category::Fixed(category::HIP_EVENT),
                &[row.what.placement.agent],
            );
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.seen.kernel_names.extend(self.is_rccl.keys());
        self.shared.seen.lock().merge(self.seen);
        self.launches.finish()
    }
}

pub struct HostPrescan<'a> {
    shared: PrescanContext<'a>,
    seen: PartialPrescan,
    sweep: RangeSweepFeed<'a>,
    functions: HashMap<NameId, Function>,
}

/// What follows from a function's name.
#[derive(Clone, Copy)]
struct Function {
    mpi_collective: Option<Pattern>,
    rccl_call: Option<RcclCall>,
    is_named_range: bool,
}

impl<'a> HostPrescan<'a> {
    pub fn new(shared: PrescanContext<'a>, sweep: RangeSweepFeed<'a>) -> Self {
        Self { shared, seen: PartialPrescan::default(), sweep, functions: HashMap::default() }
    }

    #[inline]
    fn function(&mut self, id: NameId) -> Result<Function> {
        if let Some(known) = self.functions.get(&id) {
            return Ok(*known);
        }
        let name = self.shared.names.text(id)?;
        let collective = role_of_communication(&name).filter(|role| role.is_collective());
        let is_rccl = name.starts_with("nccl");
        let function = Function {
            mpi_collective: collective.filter(|_| mpi_function(&name).is_some()).and_then(pattern),
            rccl_call: is_rccl.then(|| RcclCall::of(&name)),

            is_named_range: self.shared.search.wants(&name, true),
        };
        self.functions.insert(id, function);
        Ok(function)
    }
}

impl LinkedHostReceiver for HostPrescan<'_> {
    #[inline]
    fn region(&mut self, row: &Row<Region>, launched: Option<&Launched>) -> Result<()> {
        let PrescanContext { request, search, names, .. } = self.shared;
        let Region { category, ref title, is_instant } = row.what;
        let is_mark = is_instant && matches!(title, RegionName::Text { .. });
        let category = if is_mark { Category::OfMark(category) } else { Category::Named(category) };
        let Some(times) = self.shared.count(&mut self.seen, row, category, &[]) else { return Ok(()) };
        let launch = launched.map(|launched| Launch {
            work: launched.work.clone(),
            context_id: launched.wants_context.then_some(row.correlation_id),
            is_picked: true,
        });
        let mut part = HostRow::OtherCall;
        match title {
            RegionName::Text { text, .. } => {
                self.seen.families.add(text);
                if launch.is_some() || search.wants(text, false) {
                    part = HostRow::Range { text, is_written: true };
                }
            }
            RegionName::Function(name) => {
                let function = self.function(*name)?;
                if let Some(pattern) = function.mpi_collective.filter(|_| request.operations && !is_instant) {
                    let channel = channel(row.thread);
                    let operation = Operation {
                        start: times.start,
                        end: times.end,
                        library: Library::Mpi,
                        channel,
                        pattern: Some(pattern),
                    };
                    self.seen.operations.push(SeenOperation { operation, row_id: row.id, correlation_id: 0 });
                }

                if function.is_named_range {
                    self.sweep.push(
                        row.thread,
                        times,
                        HostRow::Range { text: &names.text(*name)?, is_written: false },
                        None,
                    )?;
                }
                if let Some(call) = function.rccl_call.filter(|_| request.patterns) {
                    part = HostRow::Rccl(*name, call);
                }
            }
        }
        if matches!(part, HostRow::OtherCall) && launch.is_none() {
            return Ok(());
        }
        self.sweep.push(row.thread, times, part, launch)
    }

    fn sample(&mut self, row: &Row<Sample>) -> Result<()> {
        self.shared.count(&mut self.seen, row, Category::Named(row.what.category), &[row.what.agent]);
        Ok(())
    }

    fn finish(self) -> Result<()> {
        self.shared.seen.lock().merge(self.seen);
        self.sweep.finish()
    }
}
