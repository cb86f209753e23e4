//! Adds up how long a rank's receives waited for each sender to begin, which is Scalasca's "late sender".

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::call_kind::{MpiKind, waits_for_next_call};
use crate::model::{Interval, Periods, Thread};
use crate::timeline::Call;

/// A call counts its latest sender only, and the failed polls and probes just before it count with it.
#[derive(Default)]
pub struct LateSenders {
    by_sender: BTreeMap<u32, u64>,
    /// The polls and probes of each thread whose latest call was one.
    polling: HashMap<Thread, Interval>,
}

impl LateSenders {
    /// Takes the logged calls in the order of their starts. Only time within `periods` counts.
    #[inline]
    pub fn add(&mut self, call: &Call<'_>, kind: MpiKind, periods: &Periods) {
        let polling = if self.polling.is_empty() { None } else { self.polling.remove(&call.thread) };
        if let Some((sender, began)) = call.latest_sender {
            let began = call.times.start.saturating_add_signed(began);
            let waited = |times: Interval| {
                periods.overlap(Interval { start: times.start, end: began.clamp(times.start, times.end) })
            };
            *self.by_sender.entry(sender).or_default() += waited(call.times) + polling.map_or(0, waited);
        } else if waits_for_next_call(call, kind) {
            // The probe that succeeds stands between the failed ones and the receive.
            let earlier = polling.filter(|_| call.failed_polls.is_none());
            self.polling.insert(call.thread, earlier.map_or(call.times, |earlier| earlier.hull(call.times)));
        }
    }

    /// The nanoseconds for each sender, in the order of their ranks.
    pub fn finish(self) -> Vec<(u32, u64)> {
        self.by_sender.into_iter().filter(|(_, time)| *time > 0).collect()
    }
}
