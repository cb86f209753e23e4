//! What the host was in during the longest gaps of a process's GPUs.

use std::cmp::Reverse;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::gpu_time::GpuTime;
use crate::model::{Interval, RowKind};
use crate::support::text::printable;
use crate::timeline::{Span, Timeline};

const STALLS_KEPT: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stall {
    /// An index into the digest's GPUs.
    pub gpu: usize,
    pub times: Interval,
    /// The innermost call, and the innermost range, that covers at least half of it. Both are printable.
    pub call: Option<String>,
    pub range: Option<String>,
}

/// A span that covers a gap.
struct Place {
    /// The least is the innermost of the main thread.
    order: (bool, u64),
    name: String,
}

struct Watch {
    gpu: usize,
    times: Interval,
    call: Option<Place>,
    range: Option<Place>,
}

pub struct StallWatch {
    watches: Vec<Watch>,
    /// No shorter span covers half of any of the gaps.
    least_length: u64,
}

impl StallWatch {
    pub fn new(gpus: &[GpuTime]) -> Self {
        let mut watches = Vec::new();
        for (gpu, time) in gpus.iter().enumerate().filter(|(_, time)| time.compute > 0) {
            watches.extend(time.gaps.iter().map(|gap| Watch { gpu, times: *gap, call: None, range: None }));
        }
        watches.sort_by_key(|watch| Reverse(watch.times.duration()));
        watches.truncate(STALLS_KEPT);
        let least_length = watches.last().map_or(u64::MAX, |watch| watch.times.duration() / 2);
        Self { watches, least_length }
    }

    #[inline]
    pub fn add(&mut self, span: &Span<'_>, is_on_main_thread: bool, timeline: &Timeline) -> Result<()> {
        let length = span.times.duration();
        if length < self.least_length {
            return Ok(());
        }
        for watch in &mut self.watches {
            let gap = watch.times.duration();
            // A helper thread that waits for the whole run explains nothing.
            let may_explain = is_on_main_thread || length / 2 <= gap;
            if span.times.overlap(watch.times) < gap.div_ceil(2) || !may_explain {
                continue;
            }
            let innermost = match timeline.label(span.label).kind {
                RowKind::Call => &mut watch.call,
                RowKind::Range => &mut watch.range,
                _ => return Ok(()),
            };
            let order = (!is_on_main_thread, length);
            if innermost.as_ref().is_none_or(|known| order < known.order) {
                *innermost = Some(Place { order, name: printable(&timeline.name_of(span)?) });
            }
        }
        Ok(())
    }

    /// The longest first.
    pub fn finish(self) -> Vec<Stall> {
        let stall = |watch: Watch| Stall {
            gpu: watch.gpu,
            times: watch.times,
            call: watch.call.map(|place| place.name),
            range: watch.range.map(|place| place.name),
        };
        self.watches.into_iter().map(stall).collect()
    }
}
