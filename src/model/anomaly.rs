//! The one list of ways in which a row is repaired, left out or not understood.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

macro_rules! anomalies {
    ($($variant:ident, $name:literal, $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Anomaly {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Anomaly {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// The anomaly's key in the report.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What was found, and what was done about it.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

anomalies! {
    Untimed, "untimed", "no start time; left out";
    EndBeforeStart, "end_before_start", "the end precedes the start; written with length 0";
    DanglingId, "dangling_id", "an id that its table does not hold; a placeholder stands in";
    InvalidText, "invalid_text", "text with a NUL or bytes that are not UTF-8; U+FFFD stands in";
    UnreadableDetails, "unreadable_details", "an event's extdata is not plain JSON; its text and details are missing";
    SampleWithoutValue, "sample_without_value", "a counter sample with no value of its own; left out";
    SampleRepeatsRegion, "sample_repeats_region", "a sample of an event that is written as a region; left out";
    UnusedCounterValue, "unused_counter_value", "a counter value that is not a number or belongs to no row; left out";
    UnmatchedFree, "unmatched_free", "a free of memory whose allocation was not recorded; its size is unknown";
    WorkBeforeLaunch, "work_before_launch", "GPU work that starts before the call that launched it; it has no flow arrow";
    DroppedByView, "dropped_by_view", "a row of a base table that its public view leaves out; not converted";
    UnknownTable, "unknown_table", "a row of a timed table that this version does not know; not converted";
    UnknownEvent, "unknown_event", "an event of a PyTorch trace whose phase this version does not know; not converted";
    EventWithoutRow, "event_without_row", "an event that no row refers to, so rows are missing: the profiler was killed while writing, or the file is damaged";
    MissingDetail, "missing_detail", "a gap in the ids of the counter values or arguments, so some are missing: the file is damaged or was edited";
    MissingRow, "missing_row", "a row of an rpd file that its ids or links show to be missing: the tracer was killed while writing, or the file is damaged or was edited";
    MissingLaunch, "missing_launch", "GPU work in an rpd file whose launching call is missing; written without its thread, stream and sizes";
    IncompleteRow, "incomplete_row", "a salvaged row whose event or name was lost; left out";
    InvalidSize, "invalid_size", "a size or count that is negative; written without it";
    SampleInTicks, "sample_in_ticks", "a streamed counter sample that is timed in GPU ticks; placed inside its kernel, in order";
    OutsideLifetime, "outside_lifetime", "a row that lies far outside the lifetime of its process, so it is probably on another clock; written all the same";
    WildTimestamp, "wild_timestamp", "a collective or message that ends on this host before it begins on another, against all others; written all the same, and left out of the clock fit";
    UnknownPeer, "unknown_peer", "a logged message or collective whose peer is unknown: a wildcard receive without a status, a spawned process, or a communicator lost to damage; its call is written without it";
    ArrowPastLimit, "arrow_past_limit", "GPU work past the first 100,000 of one call or range; it has no flow arrow";
}

/// A count for each anomaly, which any worker may add to.
#[derive(Default)]
pub struct Anomalies([AtomicU64; Anomaly::ALL.len()]);

impl Anomalies {
    #[cold]
    pub fn note(&self, anomaly: Anomaly) {
        self.add(anomaly, 1);
    }

    pub fn add(&self, anomaly: Anomaly, count: u64) {
        self.0[anomaly as usize].fetch_add(count, Relaxed);
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|count| count.store(0, Relaxed));
    }

    /// Returns the counts that are not zero.
    pub fn counts(&self) -> BTreeMap<Anomaly, u64> {
        let counts = Anomaly::ALL.iter().zip(&self.0).map(|(anomaly, count)| (*anomaly, count.load(Relaxed)));
        counts.filter(|(_, count)| *count > 0).collect()
    }
}
