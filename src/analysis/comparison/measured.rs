//! Makes the rows of a comparison from times and their standard errors, and says whether a change is significant.

use indexmap::IndexMap;

use crate::api::{Change, ComparisonRow};

/// A change is significant if it exceeds this many standard errors of the difference.
const LEAST_EVIDENCE: f64 = 2.5;

/// Nanoseconds of a step, with their standard error if that is known.
#[derive(Clone, Copy)]
pub struct Measured {
    pub time: f64,
    pub error: Option<f64>,
}

const ABSENT: Measured = Measured::without_error(0.0);

impl Measured {
    pub fn new(time: u64, error: Option<u64>) -> Self {
        Self { time: time as f64, error: error.map(|error| error as f64) }
    }

    pub const fn without_error(time: f64) -> Self {
        Self { time, error: None }
    }

    /// If only one run's error is known, the other run is taken to have the same error.
    pub fn change_to(self, new: Self) -> Change {
        let error = self.error.or(new.error).zip(new.error.or(self.error)).map(|(base, new)| base.hypot(new));
        let percent = |time: f64| 100.0 * time / self.time.max(1.0);
        Change {
            percent: percent(new.time - self.time),
            margin: error.map(|error| percent(LEAST_EVIDENCE * error)),
        }
    }
}

pub fn row(kind: &str, name: String, base: Measured, new: Measured) -> ComparisonRow {
    let [base_ns, new_ns] = [base, new].map(|Measured { time, .. }| time.round() as u64);
    ComparisonRow {
        kind: kind.into(),
        name,
        base_ns,
        new_ns,
        is_significant: base.change_to(new).is_significant(),
    }
}

/// Pairs the names that have the same `key`. A name that only one run has takes no time in the other run.
pub fn paired(
    kind: &str,
    base: Vec<(String, Measured)>,
    new: Vec<(String, Measured)>,
    key: fn(&str) -> String,
) -> Vec<ComparisonRow> {
    let mut pairs: IndexMap<String, (String, [Measured; 2])> = IndexMap::new();
    for (side, entries) in [(1, new), (0, base)] {
        for (name, Measured { time, error }) in entries {
            let (_, sums) = pairs.entry(key(&name)).or_insert((name, [ABSENT; 2]));
            let sum = &mut sums[side];
            *sum = Measured {
                time: sum.time + time,
                error: error.map(|error| error.hypot(sum.error.unwrap_or(0.0))),
            };
        }
    }
    pairs.into_values().map(|(name, [base, new])| row(kind, name, base, new)).collect()
}
