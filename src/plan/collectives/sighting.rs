//! What one host saw of the job's collectives, and how well two hosts' views fit under a line.

use std::ops::Range;

use super::agreement::{Lag, WIDEST_SPREAD};
use super::kinds;
use super::line::{Correction, Line};
use super::operation::Library;
use super::pool::{EntryId, Pool, PoolPlace};
use super::statistics::{RESOLUTION, nearest};

/// With fewer, a coincidence cannot be told from two runs of one program.
pub const FEWEST_MATCHES: usize = 8;

/// An operation, with what the others on its host add to it.
#[derive(Clone, Copy)]
pub struct Observation {
    /// Of all operations on the host that seem to be the same collective.
    pub last_start: f64,
    pub end: f64,
    /// The mean time between the process's ends around it.
    pub spacing: f64,

    pub channel: u32,
    pub is_alone: bool,
    /// Whether it is known to be a collective, and not a send or receive.
    pub is_named: bool,
}

impl Observation {
    /// From the last start on its host.
    pub fn duration(&self) -> f64 {
        self.end - self.last_start
    }

    pub fn strand(&self) -> (u32, bool) {
        (self.channel, self.is_alone)
    }
}

/// One participant's sightings. Every list is in order of end, and has at least `FEWEST_MATCHES`.
pub struct View {
    pub library: Library,
    pub all: Vec<Observation>,
    /// Those that no earlier participant of the host shares, by channel and by whether they are alone.
    pub strands: Vec<Vec<Observation>>,
    /// The strands that can be divided further, in their kinds.
    pub kinds: Vec<Vec<Observation>>,
}

impl View {
    /// The pool holds one host, and its collectives are joined. A participant that has nothing of its own
    /// to show gets no view.
    pub fn all_of(pool: &Pool, library: Library) -> Vec<Self> {
        let is_first = |&id: &EntryId| pool.group(id).first_seat == pool.entry(id).seat;
        let view = |seat| {
            let (alone, joined): (Vec<_>, Vec<_>) =
                pool.entries_of(seat).filter(is_first).partition(|&id| pool.group(id).size == 1);
            let mut strands = [kinds::by_channel(pool, &joined), kinds::by_channel(pool, &alone)].concat();
            strands.retain(|strand| strand.len() >= FEWEST_MATCHES);
            (!strands.is_empty()).then(|| Self::of(pool, library, seat, &strands))
        };
        pool.seats().filter_map(view).collect()
    }

    fn of(pool: &Pool, library: Library, seat: PoolPlace, strands: &[Vec<EntryId>]) -> Self {
        let sighting = |id: EntryId| {
            let entry = pool.entry(id);
            let group = pool.group(id);
            Observation {
                last_start: group.last_start,
                end: entry.end,
                spacing: pool.spacing(id),
                channel: entry.channel,
                is_alone: group.size == 1,
                is_named: group.pattern.is_some(),
            }
        };
        let sightings = |ids: &Vec<EntryId>| ids.iter().copied().map(sighting).collect();
        let divided = strands.iter().map(|strand| kinds::by_timing(pool, strand.clone()));
        Self {
            library,
            all: pool.entries_of(seat).map(sighting).collect(),
            strands: strands.iter().map(sightings).collect(),
            kinds: divided.filter(|kinds| kinds.len() > 1).flatten().map(|kind| sightings(&kind)).collect(),
        }
    }
}

/// A sighting of the source host, and the target host's that ends nearest to it under some line.
#[derive(Clone, Copy)]
pub struct Pair {
    /// The source's end, by its own clock.
    pub time: f64,
    pub target: usize,
    pub lag: Lag,
    /// How likely an end is to come as near by chance.
    pub chance: f64,
}

impl Pair {
    pub fn new(source: &Observation, target: &[Observation], line: Line) -> Self {
        let end = line.apply(source.end);
        let index = nearest(target, end, |sighting| sighting.end);
        let other = target[index];
        let lag = Lag { start: other.last_start - line.apply(source.last_start), end: other.end - end };
        let chance = 2.0 * lag.end.abs().max(RESOLUTION) / source.spacing.min(other.spacing);
        Self { time: source.end, target: index, lag, chance: chance.min(1.0) }
    }

    pub fn all(source: &[Observation], target: &[Observation], line: Line) -> Vec<Self> {
        source.iter().map(|sighting| Self::new(sighting, target, line)).collect()
    }

    pub fn is_plausible(&self) -> bool {
        self.chance < 1.0 && self.lag.end.abs() <= WIDEST_SPREAD
    }

    /// What it says about a line, given the one that it was paired under.
    pub fn point(&self, line: Line) -> Correction {
        Correction { time: self.time, shift: line.shift_at(self.time) + self.lag.end, weight: 1.0 }
    }
}

/// How far the pairs are above chance, as the negative logarithm of a probability.
///
/// If the nearest k of n pairs each had a chance of at most p, Chernoff's bound on the binomial gives the
/// probability of that. The k that is most surprising counts, so no tolerance has to be known, and
/// operations that are not shared do little harm.
pub fn evidence(pairs: &[Pair]) -> f64 {
    const LEVELS: usize = 8;
    let mut chances: Vec<_> = pairs.iter().map(|pair| pair.chance).collect();
    chances.sort_unstable_by(f64::total_cmp);
    let count = chances.len() as f64;
    let surprise = |near: usize| {
        let chance = chances[near - 1];
        let share = near as f64 / count;
        if share <= chance {
            return 0.0;
        }
        let of_the_rest =
            if share < 1.0 { (1.0 - share) * ((1.0 - share) / (1.0 - chance)).ln() } else { 0.0 };
        count * (share * (share / chance).ln() + of_the_rest)
    };
    let levels = (2..=LEVELS).map(|level| level * chances.len() / LEVELS);
    levels.filter(|&near| near > 1).map(surprise).fold(0.0, f64::max)
}

/// Which of the source's sightings fall into the time that the target was recorded.
pub fn shared_range(source: &[Observation], target: &[Observation], line: Line) -> Range<usize> {
    let first = target[0].end - WIDEST_SPREAD;
    let last = target[target.len() - 1].end + WIDEST_SPREAD;
    let from = source.partition_point(|sighting| line.apply(sighting.end) < first);
    from..source.partition_point(|sighting| line.apply(sighting.end) <= last)
}
