//! Sums up a process's ranges by family.

use serde::{Deserialize, Serialize};

use super::numbering::{FamilyNumbering, NumberingCheck, OccurrenceName, spanning};
use super::register::{PlacedOccurrence, Register};
use crate::analysis::median::{Quantiles, Reservoir};

/// The families that occur first keep a large sample for their median, and the others a small one.
const FIRST_FAMILIES: usize = 128;
const LARGE_SAMPLE: usize = 4096;
const SMALL_SAMPLE: usize = 512;

/// Nanoseconds, apart from the count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RangeSums {
    pub count: u64,
    pub host: u128,
    pub elapsed: u128,
    pub compute: u128,
    pub communication: u128,
    pub copy: u128,
}

impl RangeSums {
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.host += other.host;
        self.elapsed += other.elapsed;
        self.compute += other.compute;
        self.communication += other.communication;
        self.copy += other.copy;
    }

    pub fn gpu(&self) -> u128 {
        self.compute + self.communication + self.copy
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Family {
    /// The same in every process.
    pub key: String,
    /// Any of its names.
    pub member: String,
    /// The least and the greatest in its texts.
    pub numbers: Option<(u64, u64)>,
    pub sums: RangeSums,
    pub elapsed: Quantiles,
    pub slowest: String,
    pub slowest_elapsed: u64,
}

/// A family, with what only its own process needs to know.
pub struct FamilyProfile {
    pub family: Family,
    pub numbering: FamilyNumbering,
    pub operations: Quantiles,
    /// Whether `--range` would take its `NAME#3` for a recorded text.
    pub is_shadowed: bool,
}

struct Counter {
    numbers: Option<(u64, u64)>,
    sums: RangeSums,
    elapsed: Reservoir,
    operations: Reservoir,
    numbering: NumberingCheck,
    slowest: OccurrenceName,
    slowest_elapsed: u64,
}

#[derive(Default)]
pub struct FamilyCounter(Vec<Counter>);

impl FamilyCounter {
    pub fn add(&mut self, entry: &PlacedOccurrence<'_>) {
        if entry.family == self.0.len() {
            self.0.push(Counter {
                numbers: None,
                sums: RangeSums::default(),
                elapsed: Reservoir::new(if entry.family < FIRST_FAMILIES {
                    LARGE_SAMPLE
                } else {
                    SMALL_SAMPLE
                }),
                operations: Reservoir::new(SMALL_SAMPLE),
                numbering: NumberingCheck::new(entry),
                slowest: OccurrenceName::default(),
                slowest_elapsed: 0,
            });
        }
        let counter = &mut self.0[entry.family];
        counter.numbering.add(entry);
        if !entry.is_selected {
            return;
        }
        let elapsed = entry.elapsed.duration();
        if counter.sums.count == 0 || elapsed > counter.slowest_elapsed {
            counter.slowest = OccurrenceName::of(entry);
            counter.slowest_elapsed = elapsed;
        }
        counter.numbers = entry.number.map(|number| spanning(counter.numbers, number));
        counter.sums.merge(&RangeSums {
            count: 1,
            host: entry.host.duration().into(),
            elapsed: elapsed.into(),
            compute: entry.work.compute_ns.into(),
            communication: entry.work.communication_ns.into(),
            copy: entry.work.copy_ns.into(),
        });
        counter.elapsed.add(elapsed);
        counter.operations.add(entry.work.count);
    }

    /// In the register's order, also for those of which nothing is selected.
    pub fn finish(self, register: &Register) -> Vec<FamilyProfile> {
        let shadowed = register.shadowed();
        let profile = |(position, counter): (usize, Counter)| {
            let numbering = counter.numbering.finish();
            let family = Family {
                key: register.keys[position].to_string(),
                numbers: counter.numbers,
                sums: counter.sums,
                elapsed: counter.elapsed.into_quantiles(),
                slowest: counter.slowest.shown(&numbering),
                slowest_elapsed: counter.slowest_elapsed,
                member: counter.slowest.name,
            };
            let operations = counter.operations.into_quantiles();
            FamilyProfile { family, numbering, operations, is_shadowed: shadowed.contains(&position) }
        };
        self.0.into_iter().enumerate().map(profile).collect()
    }
}
