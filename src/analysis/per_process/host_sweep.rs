//! Follows what each thread of the host is in, as time goes on.

use anyhow::Result;
use foldhash::HashMap;

use super::call_kind::{CallKind, CallKinds, MpiKind, is_work_between_polls, waits_for_next_call};
use super::family_index::FamilyIndex;
use super::range_roles::{RangeKind, RangeRole, RangeRoles};
use super::settings::ProfileSettings;
use super::slots::{Slot, Slots};
use crate::analysis::budget_parts::Part;
use crate::model::naming::plain_range_name;
use crate::model::{Interval, RowKind, Thread};
use crate::timeline::attribution::OccurrenceCursor;
use crate::timeline::{ActivityCursor, Call, LaunchedTimes, Timeline};

/// Ranges that start and stop freely can be open by the thousand. Only this many are followed on a thread.
const DEEPEST: usize = 64;

/// One of the ranges that mark the steps.
#[derive(Clone, Copy)]
pub struct StepRange {
    pub number: u64,
    pub thread: Thread,
    pub times: Interval,
}

struct OpenRange {
    end: u64,
    role: RangeRole,
}

struct OpenCall {
    end: u64,
    name: Slot,
    /// For an MPI call that communicates, the time at which its wait ends and the part that follows the wait.
    mpi: Option<(u64, Part)>,
}

#[derive(Default)]
struct ThreadState {
    ranges: Vec<OpenRange>,
    calls: Vec<OpenCall>,
    step: Option<StepRange>,
    /// The end and the name of the latest call that waits for the GPU.
    synchronisation: Option<(u64, Slot)>,
}

/// What a thread is in at one moment.
#[derive(Clone, Copy)]
pub struct HostState {
    pub step: Option<StepRange>,
    pub phase: Option<Slot>,
    /// The innermost range that is not one of PyTorch's operators.
    pub range: Option<RangeRole>,
    /// The innermost call, or without one the innermost operator.
    pub call: Option<Slot>,
    /// The part that a gap on the GPU counts as. It is idle time unless the call communicates.
    pub part: Part,
    /// The state holds until this time, unless another call or range begins.
    pub until: u64,
}

pub struct HostSweep<'a> {
    timeline: &'a Timeline,
    settings: &'a ProfileSettings<'a>,
    roles: &'a RangeRoles,
    ranges: OccurrenceCursor<'a>,
    calls: ActivityCursor<'a>,
    family_index: FamilyIndex,
    /// A second cursor, which finds the call that ends a run of polls.
    later_calls: ActivityCursor<'a>,
    kinds: CallKinds<'a>,
    threads: HashMap<Thread, ThreadState>,
    /// The thread whose ranges also cover the other threads. It has the latest step, or is the main thread.
    step_thread: Thread,
    main_thread: Thread,
    /// The time from the end of the first step's range to the start of the latest step's range.
    inner_steps: Option<(u64, u64)>,
}

impl<'a> HostSweep<'a> {
    pub fn new(
        timeline: &'a Timeline,
        settings: &'a ProfileSettings<'a>,
        roles: &'a RangeRoles,
        main_thread: Thread,
    ) -> Result<Self> {
        Ok(Self {
            timeline,
            settings,
            roles,
            ranges: timeline.occurrences.cursor()?,
            calls: timeline.activity.calls.cursor()?,
            family_index: FamilyIndex::default(),
            later_calls: timeline.activity.calls.cursor()?,
            kinds: CallKinds::new(timeline),
            threads: HashMap::default(),
            step_thread: main_thread,
            main_thread,
            inner_steps: None,
        })
    }

    /// Enters every call and range that begins by `time`, and returns when the next one begins.
    pub fn advance_to(&mut self, time: u64, slots: &mut Slots<'_>) -> Result<u64> {
        self.sweep(time, time, slots, |_, _, _, _, _| Ok(()))
    }

    /// The call that begins next, on any thread.
    pub fn next_call(&self, slots: &mut Slots<'_>) -> Result<Option<Slot>> {
        self.calls.times().map(|_| Ok(slots.of_call(&self.calls.call()?.0))).transpose()
    }

    /// The call in which the thread waited for the GPU until `time` or later.
    pub fn synchronisation(&self, thread: Thread, time: u64) -> Option<Slot> {
        self.threads.get(&thread)?.synchronisation.filter(|(end, _)| *end >= time).map(|(_, name)| name)
    }

    /// `visit` gets each call with what it launched, its name, and the state of its thread. Returns the times of
    /// all marked steps but the first and the last, which are often stubs.
    #[inline]
    pub fn visit_calls(
        mut self,
        slots: &mut Slots<'_>,
        visit: impl FnMut(
            &Call<'_>,
            LaunchedTimes<'_>,
            Option<Slot>,
            &dyn Fn() -> HostState,
            &mut Slots<'_>,
        ) -> Result<()>,
    ) -> Result<Option<Interval>> {
        self.sweep(0, u64::MAX, slots, visit)?;
        Ok(self.inner_steps.filter(|(start, end)| start < end).map(|(start, end)| Interval { start, end }))
    }

    /// Calls that end before `needed_from` are passed over.
    #[inline]
    fn sweep(
        &mut self,
        needed_from: u64,
        time: u64,
        slots: &mut Slots<'_>,
        mut visit: impl FnMut(
            &Call<'_>,
            LaunchedTimes<'_>,
            Option<Slot>,
            &dyn Fn() -> HostState,
            &mut Slots<'_>,
        ) -> Result<()>,
    ) -> Result<u64> {
        loop {
            let next_call = self.calls.times().map(|times| times.start);
            let next_range = self.ranges.start();
            let Some(next) = next_call.into_iter().chain(next_range).min() else { return Ok(u64::MAX) };
            if next > time {
                return Ok(next);
            }
            if next_range == Some(next) {
                self.enter_range()?;
                self.ranges.advance()?;
                continue;
            }
            if self.calls.times().is_some_and(|times| times.end < needed_from) {
                self.calls.advance()?;
                continue;
            }
            let (call, launched) = self.calls.call()?;
            let kind = self.kinds.of(&call)?;
            let is_named =
                matches!(kind, CallKind::Mpi(_)) || self.timeline.label(call.label).kind == RowKind::Call;
            let name = is_named.then(|| slots.of_call(&call));
            if let Some(name) = name.filter(|_| !is_work_between_polls(&call)) {
                let mpi = match kind {
                    CallKind::Mpi(kind) => {
                        split(&call, kind, &mut self.later_calls, &mut self.kinds, self.settings)?
                    }
                    _ => None,
                };
                let ThreadState { calls, synchronisation, .. } = self.threads.entry(call.thread).or_default();
                calls.retain(|open| open.end > next);
                if calls.is_empty() || (kind != CallKind::Internal && calls.len() < DEEPEST) {
                    calls.push(OpenCall { end: call.times.end, name, mpi });
                }
                if kind == CallKind::Synchronisation {
                    *synchronisation = Some((call.times.end, name));
                }
            }
            visit(&call, launched, name, &|| self.state(call.thread, next), slots)?;
            self.calls.advance()?;
        }
    }

    fn enter_range(&mut self) -> Result<()> {
        let occurrence = self.ranges.occurrence()?;
        let Some(in_family) = self.family_index.enter(&plain_range_name(occurrence.text)) else {
            return Ok(());
        };
        let (thread, times) = (occurrence.thread, occurrence.times);
        let role = self.roles.by_family[in_family.family];
        let entered = self.threads.entry(thread).or_default();
        entered.ranges.retain(|open| open.end > times.start);
        let is_within_step = entered.step.is_some_and(|step| times.end <= step.times.end);
        if times.duration() == 0
            || entered.ranges.len() == DEEPEST
            || (role.kind == RangeKind::Step && is_within_step)
        {
            return Ok(());
        }
        entered.ranges.push(OpenRange { end: times.end, role });
        if role.kind == RangeKind::Step {
            let counter = self.roles.steps.as_ref().and_then(|family| family.counter);
            let number = counter.map_or(in_family.ordinal, |counter| in_family.numbers[counter]);
            entered.step = Some(StepRange { number, thread, times });
            self.step_thread = thread;
            self.inner_steps = Some((self.inner_steps.map_or(times.end, |(start, _)| start), times.start));
        }
        Ok(())
    }

    /// Every call and range that begins by `time` must have been entered, and no later one.
    pub fn state(&self, thread: Thread, time: u64) -> HostState {
        let mut state =
            HostState { step: None, phase: None, range: None, call: None, part: Part::Idle, until: u64::MAX };
        let asked = self.threads.get(&thread);
        let step_thread = match asked {
            Some(asked) if asked.step.is_some() => None,
            _ => self.threads.get(&self.step_thread).filter(|_| thread != self.step_thread),
        };
        for (owner, is_asked_thread) in [(step_thread, false), (asked, true)] {
            let Some(owner) = owner else { continue };
            state.step = owner.step.filter(|step| step.times.end > time).or(state.step);
            for OpenRange { end, role } in owner.ranges.iter().filter(|open| open.end > time) {
                state.until = state.until.min(*end);
                match role.kind {
                    RangeKind::Step => state.phase = None,
                    RangeKind::Wrapper => {}
                    RangeKind::Operator | RangeKind::Plain => state.phase = state.phase.or(Some(role.phase)),
                }
                match role.kind {
                    RangeKind::Operator if is_asked_thread => state.call = Some(role.name),
                    RangeKind::Operator => {}
                    _ => state.range = Some(*role),
                }
            }
        }

        // In a code with OpenMP, any thread may launch the next kernel while the main thread does the communicating.
        let main = self.threads.get(&self.main_thread).filter(|_| thread != self.main_thread);
        for (owner, is_asked_thread) in [(asked, true), (main, false)] {
            for call in owner.iter().flat_map(|owner| &owner.calls).filter(|open| open.end > time) {
                state.until = state.until.min(call.end);
                if is_asked_thread || call.mpi.is_some() {
                    state.call = Some(call.name);
                }
                if let Some((arrival, after)) = call.mpi {
                    let is_waiting = time < arrival;
                    state.part = if is_waiting { Part::Wait } else { after };
                    state.until = if is_waiting { state.until.min(arrival) } else { state.until };
                    return state;
                }
            }
        }
        state
    }
}

/// Returns when an MPI call's wait ends and the part that follows the wait, or `None` if the call does not communicate.
#[inline]
fn split(
    call: &Call<'_>,
    kind: MpiKind,
    later_calls: &mut ActivityCursor<'_>,
    kinds: &mut CallKinds<'_>,
    settings: &ProfileSettings<'_>,
) -> Result<Option<(u64, Part)>> {
    let (wait, part) = settings.split(call.wait);
    let is_logged = call.site.is_some();
    Ok(match kind {
        MpiKind::File => None,
        MpiKind::Init | MpiKind::Finalize if is_logged => None,
        MpiKind::Window => Some((0, Part::Unsplit)),
        _ if is_logged && waits_for_next_call(call, kind) => {
            Some(split_polls(call, later_calls, kinds, settings)?)
        }
        _ => Some((call.times.start.saturating_add(wait), part)),
    })
}

/// Polls and probes wait until the message that the next call completes was sent.
fn split_polls(
    polls: &Call<'_>,
    later_calls: &mut ActivityCursor<'_>,
    kinds: &mut CallKinds<'_>,
    settings: &ProfileSettings<'_>,
) -> Result<(u64, Part)> {
    while let Some(times) = later_calls.times() {
        if times.start >= polls.times.end && times != polls.times {
            let (next, _) = later_calls.call()?;
            let Some(wait) = next.wait.filter(|_| next.thread == polls.thread) else { break };
            let after = settings.split(Some(wait)).1;
            match (wait.until, kinds.of(&next)?) {
                (Some(until), _) => return Ok((times.start.saturating_add_signed(until), after)),
                // The probe that succeeds stands between the failed ones and the receive.
                (None, CallKind::Mpi(MpiKind::Probe)) if next.failed_polls.is_none() => {}
                // A test that depends on no other rank has completed a send.
                (None, CallKind::Mpi(MpiKind::Completion)) if next.failed_polls.is_none() => {
                    return Ok((0, after));
                }
                (None, _) if after == Part::Unsplit => return Ok((0, after)),
                (None, _) => break,
            }
        }
        later_calls.advance()?;
    }
    Ok((polls.times.end, Part::Wait))
}
