//! Replays a run under several scenarios at once. Each takes some time out, and all else keeps its length and its order.
//!
//! Each GPU has the time that it has saved so far. Time that is taken out adds to it. At a dependency, the GPU can save
//! its waiting too, but it cannot get further ahead than the other side lets it.

use std::array::from_fn;

use anyhow::Result;

use super::pass::{Pass, run};
use super::under_way::UnderWay;
use crate::analysis::budget_parts::Part;
use crate::analysis::per_process::{CauseId, CauseTime, GpuProfile, ReplayRecord};
use crate::timeline::{Completion, DependencyEvent};

pub const MOST_SCENARIOS: usize = 16;
/// An operation that starts within this many nanoseconds after another has ended was queued behind it.
const LONGEST_PAUSE_IN_A_QUEUE: u64 = 100_000;

pub type PerScenario = [f64; MOST_SCENARIOS];

pub trait Changes {
    /// The share of some compute, copy or idle time that each scenario takes out. A negative share adds time.
    fn share_removed(&mut self, gpu: usize, step: u64, cause: CauseId, part: Part) -> PerScenario;

    /// The share of all transfers, and of the communication that is not split, that each scenario takes out.
    fn share_of_network_removed(&self) -> PerScenario;
}

/// The nanoseconds over all steady steps of a GPU.
#[derive(Clone, Copy, Default)]
pub struct Saving {
    pub saved: PerScenario,
    /// The GPU's own time that was taken out. The rest of `saved` is waiting that went away.
    pub removed: PerScenario,
    /// The waiting for work from before the other side's first steady step. No scenario changes that work.
    pub waited_for_unsteady: f64,
    /// The waiting for GPUs that are not replayed, since they are not selected or are incomplete.
    pub waited_for_absent: f64,
}

pub fn savings(gpus: &[&GpuProfile], changes: impl Changes) -> Result<Vec<Saving>> {
    let mut replay = Replay::new(gpus.len(), changes);
    run(gpus, &mut replay)?;
    Ok(replay.savings())
}

#[derive(Clone, Default)]
struct GpuState {
    saving: Saving,
    /// The latest steady step, if there was one.
    step: Option<u64>,
    /// The exposed waiting since the latest completion.
    waited: f64,
    latest_completion: u64,
    /// Communication that kernels hide runs ahead of them, or behind. This is how much more the latest operation has
    /// saved than the GPU has, and the operations queued behind it inherit that.
    queue_lead: PerScenario,
    /// The exposed time of those operations that the GPU has not saved. It can, if the queue gets further ahead.
    unsaved: PerScenario,
}

/// The latest start among those that something depends on: as it was, and in each scenario.
struct LatestStart {
    recorded: u64,
    is_steady: bool,
    /// How much earlier than `recorded` it is.
    earlier: PerScenario,
}

impl LatestStart {
    #[inline]
    fn merge(&mut self, other: &Self) {
        let recorded = self.recorded.max(other.recorded);
        let [ours, theirs] = [self.recorded, other.recorded].map(|start| (recorded - start) as f64);
        let is_steady = if self.recorded > other.recorded { self.is_steady } else { other.is_steady };
        *self = Self {
            recorded,
            is_steady,
            earlier: from_fn(|at| least(self.earlier[at] + ours, other.earlier[at] + theirs)),
        };
    }
}

/// `f64::min` also handles NaN, which keeps it from being one instruction for several scenarios.
#[inline]
fn least(one: f64, other: f64) -> f64 {
    if one < other { one } else { other }
}

pub(super) struct Replay<C> {
    changes: C,
    network: PerScenario,
    gpus: Vec<GpuState>,
    under_way: UnderWay<LatestStart>,
}

impl<C: Changes> Replay<C> {
    pub fn new(gpus: usize, changes: C) -> Self {
        let network = changes.share_of_network_removed();
        Self { changes, network, gpus: vec![GpuState::default(); gpus], under_way: UnderWay::default() }
    }

    pub fn savings(self) -> Vec<Saving> {
        self.gpus.into_iter().map(|gpu| gpu.saving).collect()
    }

    /// `exposed_transfer` is the part of the operation's transfer in which the GPU had nothing else to do.
    fn complete(
        &mut self,
        gpu: usize,
        end: u64,
        record: &ReplayRecord,
        completion: &Completion,
        exposed_transfer: f64,
    ) {
        let mut latest: Option<LatestStart> = None;
        self.under_way.end(completion, |_, start| match &mut latest {
            Some(latest) => latest.merge(start),
            None => latest = Some(LatestStart { ..*start }),
        });
        let state = &mut self.gpus[gpu];
        let (start, waited) = (end.saturating_sub(completion.duration), std::mem::take(&mut state.waited));
        state.leave_queue_if_paused(start);
        state.latest_completion = end;
        if record.step.is_none() {
            return;
        }

        // Polls before the call wait too. Waiting for a GPU that is not replayed stays as it is.
        let for_replayed = latest.as_ref().map_or(0, |latest| latest.recorded.saturating_sub(start));
        let for_others = completion.wait.saturating_sub(for_replayed) as f64;
        let wait = if latest.is_some() { waited.max(completion.wait as f64) - for_others } else { 0.0 };
        let (allowed, slack) = match &latest {
            Some(latest) if wait > 0.0 => (latest.earlier, 0.0),
            Some(latest) => {
                (latest.earlier, (start + completion.wait).saturating_sub(latest.recorded) as f64)
            }
            None => ([f64::INFINITY; MOST_SCENARIOS], 0.0),
        };
        state.saving.waited_for_absent += if latest.is_some() { waited.min(for_others) } else { waited };
        if latest.is_some_and(|latest| !latest.is_steady) {
            state.saving.waited_for_unsteady += waited;
        }
        let transfer = (completion.duration - completion.wait) as f64;
        let GpuState { saving, queue_lead, unsaved, .. } = state;
        for at in 0..MOST_SCENARIOS {
            let before = saving.saved[at];
            let operation =
                least(before + queue_lead[at] + wait, allowed[at] + slack) + self.network[at] * transfer;
            let exposed = unsaved[at] + waited + exposed_transfer;
            // A GPU that has other work is not held back by an operation that ends later than it did.
            let limit = if record.is_exposed || operation > before { operation } else { before };
            let after = least(before + exposed, limit);
            (saving.saved[at], queue_lead[at], unsaved[at]) =
                (after, operation - after, exposed - (after - before));
            saving.removed[at] += self.network[at] * exposed_transfer;
        }
    }
}

impl GpuState {
    #[inline]
    fn leave_queue_if_paused(&mut self, start: u64) {
        if start.saturating_sub(self.latest_completion) > LONGEST_PAUSE_IN_A_QUEUE {
            (self.queue_lead, self.unsaved) = Default::default();
        }
    }

    #[inline]
    fn remove(&mut self, time: f64, shares: &PerScenario) {
        let Saving { saved, removed, .. } = &mut self.saving;
        for ((saved, removed), share) in saved.iter_mut().zip(removed).zip(shares) {
            *saved += time * share;
            *removed += time * share;
        }
    }
}

impl<C: Changes> Pass for Replay<C> {
    #[inline]
    fn add(&mut self, gpu: usize, time: u64, record: &ReplayRecord, before: &[CauseTime]) {
        let state = &mut self.gpus[gpu];
        state.step = record.step.or(state.step);
        let (mut transfer, mut unsplit) = (0, 0);
        for &(cause, part, time) in before {
            match part {
                Part::Wait => state.waited += time as f64,
                Part::Transfer => transfer += time,
                Part::Unsplit => unsplit += time,
                _ => state.remove(
                    time as f64,
                    &self.changes.share_removed(gpu, state.step.unwrap_or(0), cause, part),
                ),
            }
        }
        let of_operation = match &record.event {
            Some(DependencyEvent::Ends(completion)) => transfer.min(completion.duration - completion.wait),
            _ => 0,
        };
        state.remove((transfer - of_operation + unsplit) as f64, &self.network);
        match &record.event {
            Some(DependencyEvent::Begins(begins)) => {
                state.leave_queue_if_paused(time);
                let earlier = from_fn(|at| state.saving.saved[at] + state.queue_lead[at]);
                for begin in begins {
                    self.under_way.begin(
                        *begin,
                        LatestStart { recorded: time, is_steady: state.step.is_some(), earlier },
                        |all, new| all.merge(&new),
                    );
                }
            }
            Some(DependencyEvent::Ends(completion)) => {
                self.complete(gpu, time, record, completion, of_operation as f64)
            }
            None => {}
        }
    }
}
