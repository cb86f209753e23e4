//! Follows each wait back through the GPUs that passed it on, to one that was not waiting.
//!
//! A GPU that comes late has either worked longer than the one that waits for it, or waited longer itself since the two
//! last met. That second part of the wait is charged to the origin of the late GPU's own waiting.

use anyhow::Result;
use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::pass::{Pass, run};
use super::under_way::UnderWay;
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{CauseTime, GpuProfile, ReplayRecord};
use crate::timeline::{Completion, DependencyEvent, DependencyKind};

/// Times are the nanoseconds of exposed waiting in all steady steps. GPUs are positions among those that were traced.
#[derive(Default)]
pub struct TracedWaiting {
    /// For each GPU, the waiting that leads back to it, by the role of the GPUs that wait.
    caused: Vec<HashMap<usize, f64>>,
    /// GPUs have equal numbers if a chain of dependencies in the steady steps joins them.
    pub components: Vec<usize>,
    /// The waiting for a receiver, and all waiting for one other GPU as opposed to the members of a larger collective.
    pub for_receivers: f64,
    pub in_pairs: f64,
    pub total: f64,
}

impl TracedWaiting {
    /// `roles` has a number for each GPU.
    pub fn of(gpus: &[&GpuProfile], roles: &[usize]) -> Result<Self> {
        let mut tracer = Tracer::new(roles);
        if gpus.iter().any(|gpu| gpu.has_dependencies) {
            run(gpus, &mut tracer)?;
        }
        Ok(tracer.finish())
    }

    /// The waiting that leads back to a GPU, of the GPUs whose role is accepted.
    pub fn caused_by(&self, gpu: usize, accepts: impl Fn(usize) -> bool) -> f64 {
        let times = self.caused[gpu].iter().filter(|(role, _)| accepts(**role));
        // Whole nanoseconds add up alike in any order.
        times.map(|(_, time)| *time as u64).sum::<u64>() as f64
    }
}

/// A GPU as it was when it began something that others depend on.
#[derive(Clone, Copy)]
struct Start {
    time: u64,
    gpu: usize,
    waited: f64,
    waited_since_collective: f64,
    origin: usize,
    is_pair: bool,
}

#[derive(Clone, Default)]
struct GpuState {
    /// The waiting until its latest completion, and since then.
    waited: f64,
    pending: f64,
    waited_at_collective: f64,
    /// For each peer, how much longer that one had waited than this GPU when this one last depended on it.
    leads: HashMap<usize, f64>,
    /// The origin of most of its recent waiting, and by how much that is ahead of other origins.
    origin: usize,
    origin_weight: f64,
}

impl GpuState {
    /// Older waiting counts half with each new wait, so that the origin follows a fault that moves.
    fn note_origin(&mut self, origin: usize, time: f64) {
        let weight = self.origin_weight / 2.0;
        (self.origin, self.origin_weight) = match origin == self.origin {
            true => (origin, weight + time),
            false if time > self.origin_weight => (origin, time),
            false => (self.origin, self.origin_weight - time),
        };
    }
}

pub(super) struct Tracer<'a> {
    roles: &'a [usize],
    gpus: Vec<GpuState>,
    under_way: UnderWay<Start>,
    joined: UnionFind<usize>,
    traced: TracedWaiting,
}

impl<'a> Tracer<'a> {
    pub fn new(roles: &'a [usize]) -> Self {
        let count = roles.len();
        let gpus = (0..count).map(|origin| GpuState { origin, ..GpuState::default() }).collect();
        let traced = TracedWaiting { caused: vec![HashMap::default(); count], ..TracedWaiting::default() };
        Self { roles, gpus, under_way: UnderWay::default(), joined: UnionFind::new(count), traced }
    }

    pub fn finish(self) -> TracedWaiting {
        TracedWaiting { components: self.joined.into_labeling(), ..self.traced }
    }

    fn complete(&mut self, gpu: usize, completion: &Completion, is_steady: bool) {
        let state = &mut self.gpus[gpu];
        let wait = std::mem::take(&mut state.pending);
        let (waited_before, waited_at_collective) = (state.waited, state.waited_at_collective);
        state.waited += wait;
        // The start that came last, its kind, and how much longer its GPU had waited than this one.
        let mut last: Option<(Start, DependencyKind, f64)> = None;
        self.under_way.end(completion, |key, start| {
            let longer = match key.kind {
                DependencyKind::Sender | DependencyKind::Receiver => {
                    let lead = state.leads.insert(start.gpu, start.waited - state.waited);
                    start.waited - waited_before - lead.unwrap_or(0.0)
                }
                DependencyKind::LoggedMembers | DependencyKind::MatchedMembers => {
                    state.waited_at_collective = state.waited;
                    start.waited_since_collective - (waited_before - waited_at_collective)
                }
            };
            if is_steady {
                self.joined.union(gpu, start.gpu);
            }
            if last.is_none_or(|(last, ..)| start.time > last.time) {
                last = Some((*start, key.kind, longer));
            }
        });
        let Some((start, kind, longer)) = last.filter(|(start, ..)| wait > 0.0 && start.gpu != gpu) else {
            return;
        };
        // Two GPUs that take turns each wait for the other's work.
        let passed_on = if start.origin == gpu { 0.0 } else { longer.clamp(0.0, wait) };
        for (origin, time) in [(start.gpu, wait - passed_on), (start.origin, passed_on)] {
            if time > 0.0 {
                *self.traced.caused[origin].entry(self.roles[gpu]).or_default() += time;
                state.note_origin(origin, time);
            }
        }
        self.traced.total += wait;
        self.traced.in_pairs += if start.is_pair { wait } else { 0.0 };
        self.traced.for_receivers += if kind == DependencyKind::Receiver { wait } else { 0.0 };
    }
}

impl Pass for Tracer<'_> {
    #[inline]
    fn add(&mut self, gpu: usize, time: u64, record: &ReplayRecord, before: &[CauseTime]) {
        let state = &mut self.gpus[gpu];
        state.pending += before
            .iter()
            .filter(|(_, part, _)| *part == Part::Wait)
            .map(|(.., time)| *time as f64)
            .sum::<f64>();
        match &record.event {
            Some(DependencyEvent::Begins(begins)) => {
                let waited_since_collective = state.waited - state.waited_at_collective;
                let start = Start {
                    time,
                    gpu,
                    waited: state.waited,
                    waited_since_collective,
                    origin: state.origin,
                    is_pair: true,
                };
                for begin in begins {
                    self.under_way.begin(
                        *begin,
                        Start { is_pair: begin.dependents <= 2, ..start },
                        |last, new| *last = new,
                    );
                }
            }
            Some(DependencyEvent::Ends(completion)) => self.complete(gpu, completion, record.step.is_some()),
            None => {}
        }
    }
}
