//! Sums up a process's ROCTx or PyTorch ranges by family. The texts of a family differ only in their numbers.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::density::Density;
use super::family_index::{FamilyIndex, InFamily};
use super::quantiles::{Quantiles, Reservoir};
use super::resolution::Resolution;
use crate::model::naming::{FamilyName, Numbers, plain_range_name};
use crate::model::{Interval, Thread, is_mpi_range};
use crate::support::sorting::ColdSort;
use crate::timeline::Timeline;
use crate::timeline::attribution::Occurrence;

/// The families that occur first keep a large sample for their median, and the others a small one.
const FIRST_FAMILIES: usize = 128;
const LARGE_SAMPLE: usize = 4096;
const SMALL_SAMPLE: usize = 512;

/// All sums but `count` are nanoseconds. An occurrence nested in its family adds only to `count` and `exclusive`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RangeSums {
    pub count: u64,
    pub host: u128,
    /// The part of `host` that is outside the ranges nested in it.
    pub exclusive: u128,
    pub compute: u128,
    pub communication: u128,
    pub copy: u128,
}

impl RangeSums {
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.host += other.host;
        self.exclusive += other.exclusive;
        self.compute += other.compute;
        self.communication += other.communication;
        self.copy += other.copy;
    }

    pub fn gpu(&self) -> u128 {
        self.compute + self.communication + self.copy
    }

    /// A checkpoint takes its time on the host, while a range that only launches kernels takes its time on the GPU.
    pub fn larger_time(&self) -> u128 {
        self.host.max(self.gpu())
    }
}

/// The selected occurrences of a family.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Family {
    /// The key is the same in every process.
    pub key: String,
    pub name: FamilyName,
    pub sums: RangeSums,
    pub elapsed: Quantiles,
    /// The slowest occurrence, named as `--range` takes it.
    pub slowest: String,
    pub slowest_elapsed: u64,
}

/// Describes all occurrences of a family, selected or not, except those nested in another occurrence of the family.
pub struct FamilyShape {
    pub key: Box<str>,
    pub name: FamilyName,
    pub count: u64,
    pub host: u128,
    /// The time of the GPU work that the occurrences launched.
    pub work: u128,
    pub is_operator: bool,
    pub has_children: bool,
    /// `None` if the occurrences are on several threads.
    pub thread: Option<Thread>,
    /// Whether each text has greater numbers than the one before.
    rises: bool,
    last_numbers: Numbers,
}

impl FamilyShape {
    /// The position of a number in its texts that tells the occurrences apart, if there is one.
    pub fn counter(&self) -> Option<usize> {
        self.name.counter().filter(|_| self.rises)
    }
}

/// The sums over a family's selected occurrences.
struct Selected {
    name: Option<FamilyName>,
    sums: RangeSums,
    elapsed: Reservoir,
    slowest: Option<(u64, String, InFamily)>,
}

struct OpenRange {
    family: usize,
    end: u64,
    /// The selected part of the range that no nested range has claimed yet.
    unclaimed: Interval,
}

#[derive(Default)]
pub struct Families {
    pub shapes: Vec<FamilyShape>,
    selected: Vec<Selected>,
    /// How many selected occurrences were left out because there are too many families.
    left_out: u64,
    stacks: HashMap<Thread, Vec<OpenRange>>,
    /// The time until which each family is open on each thread.
    open_until: HashMap<(Thread, usize), u64>,
}

impl Families {
    pub fn of(timeline: &Timeline, density: &mut Density) -> Result<Self> {
        let mut families = Self::default();
        let mut family_index = FamilyIndex::default();
        timeline.occurrences.for_each(|occurrence| {
            let name = plain_range_name(occurrence.text);
            match family_index.enter(&name) {
                Some(in_family) => {
                    if in_family.family == families.shapes.len() {
                        families.open(&family_index.keys[in_family.family], &name, &in_family, occurrence);
                    }
                    families.add(&name, in_family, occurrence, timeline.time_selection.clip());
                }
                None if is_mpi_range(&name) => return Ok(()),
                None => families.left_out += u64::from(occurrence.is_written),
            }
            if occurrence.is_written {
                density.add_host_row(occurrence.times.start, Some(occurrence.text));
            }
            Ok(())
        })?;
        Ok(families)
    }

    fn open(&mut self, key: &str, name: &str, in_family: &InFamily, first: &Occurrence<'_>) {
        let sample = if self.shapes.len() < FIRST_FAMILIES { LARGE_SAMPLE } else { SMALL_SAMPLE };
        self.selected.push(Selected {
            name: None,
            sums: RangeSums::default(),
            elapsed: Reservoir::new(sample),
            slowest: None,
        });
        self.shapes.push(FamilyShape {
            key: key.into(),
            name: FamilyName::new(name, &in_family.numbers),
            count: 0,
            host: 0,
            work: 0,
            is_operator: first.is_operator,
            has_children: false,
            thread: Some(first.thread),
            rises: true,
            last_numbers: Numbers::new(),
        });
    }

    fn add(&mut self, name: &str, in_family: InFamily, occurrence: &Occurrence<'_>, clip: Interval) {
        let Occurrence { thread, times, is_written, ref work, .. } = *occurrence;
        let clipped = |times: Interval| if times.meets(clip) { times.clipped_to(clip) } else { times };
        let family = in_family.family;
        let open_until = self.open_until.entry((thread, family)).or_default();
        let is_outermost = times.end > *open_until || times.start >= *open_until;
        *open_until = times.end.max(*open_until);
        self.nest(family, thread, times, if is_written { clipped(times) } else { Interval::default() });

        let shape = &mut self.shapes[family];
        shape.name.add(name, &in_family.numbers);
        shape.rises &= in_family.numbers > shape.last_numbers;
        shape.last_numbers.clone_from(&in_family.numbers);
        if is_outermost && times.duration() > 0 {
            shape.count += 1;
            shape.host += u128::from(times.duration());
            shape.work += u128::from(work.unfiltered_ns);
            shape.thread.take_if(|first_thread| *first_thread != thread);
        }
        if !is_written {
            return;
        }

        let selected = &mut self.selected[family];
        selected
            .name
            .get_or_insert_with(|| FamilyName::new(name, &in_family.numbers))
            .add(name, &in_family.numbers);
        let host = clipped(times).duration().into();
        let mut sums = RangeSums { count: 1, exclusive: host, ..RangeSums::default() };
        if is_outermost {
            sums.host = host;
            [sums.compute, sums.communication, sums.copy] =
                [work.compute_ns, work.communication_ns, work.copy_ns].map(u128::from);
        }
        selected.sums.merge(&sums);
        let elapsed = clipped(occurrence.elapsed()).duration();
        selected.elapsed.add(elapsed);
        if selected.slowest.as_ref().is_none_or(|(slowest, ..)| elapsed > *slowest) {
            selected.slowest = Some((elapsed, name.into(), in_family));
        }
    }

    /// Subtracts the range's time from the exclusive time of the range around it.
    fn nest(&mut self, family: usize, thread: Thread, times: Interval, selected: Interval) {
        let stack = self.stacks.entry(thread).or_default();
        while stack.pop_if(|open| open.end <= times.start).is_some() {}
        if let Some(parent) = stack.last_mut().filter(|_| times.duration() > 0) {
            self.shapes[parent.family].has_children = true;
            self.selected[parent.family].sums.exclusive -= u128::from(parent.unclaimed.overlap(times));
            parent.unclaimed.start = times.end.clamp(parent.unclaimed.start, parent.unclaimed.end);
        }
        stack.push(OpenRange { family, end: times.end, unclaimed: selected });
    }

    /// Returns the families that take the most time, and how many selected occurrences are in none of them.
    pub fn into_largest(self, resolution: Resolution) -> (Vec<Family>, u64) {
        let family = |(shape, selected): (FamilyShape, Selected)| {
            let (slowest_elapsed, name, in_family) = selected.slowest?;
            let slowest = match in_family.repeat {
                _ if shape.rises => name,
                Some(repeat) => format!("{name}#{repeat}"),
                None => format!("{}#{}", shape.name, in_family.ordinal),
            };
            let elapsed = selected.elapsed.into_quantiles().thinned(resolution.quantiles);
            Some(Family {
                key: shape.key.into(),
                name: selected.name?,
                sums: selected.sums,
                elapsed,
                slowest,
                slowest_elapsed,
            })
        };
        let mut families: Vec<_> = self.shapes.into_iter().zip(self.selected).filter_map(family).collect();
        families.cold_sort_by_key(|family| Reverse(family.sums.larger_time()));
        let least = families.drain(resolution.families.min(families.len())..);
        let left_out = self.left_out + least.map(|family| family.sums.count).sum::<u64>();
        families.shrink_to_fit();
        (families, left_out)
    }
}
