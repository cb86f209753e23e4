//! Joins the operations of a pool into collectives.
//!
//! No single coincidence joins anything. A kind of one participant's operations is compared with another
//! participant as a whole, and is joined only if the two end together time after time. The tightest partners
//! come first. By the time that two groups which merely run side by side are compared, each is therefore
//! complete, and it shows that each ends after its own last start and not after the other's.

use anyhow::Result;

use super::agreement::{
    Coupling, Lag, RUN, WIDEST_SCATTER, WIDEST_SPREAD, centred, cluster_radius, ends_stand_out, scatter,
};
use super::kinds;
use super::pool::{EntryId, Offer, Pool, PoolPlace};
use super::statistics::{US, median, part, spread_sample, window};
use crate::support::stop::Stop;

/// A pass multiplies a group's size by up to `CANDIDATES`, so this is reached only by stray leftovers.
const MOST_PASSES: usize = 12;
/// How many participants a kind is compared with in one pass. This keeps the cost linear in ranks.
const CANDIDATES: usize = 24;
const SAMPLED_RUNS: usize = 4;
const FEWEST_RECURRENCES: usize = 3;
/// The same, where only some operations of the kind have a partner.
const FEWEST_PARTIAL_RECURRENCES: usize = 8;
/// Partners whose scatter is within this factor of the tightest one's are joined in the same pass.
const EQUALLY_TIGHT: f64 = 1.4;
/// However short a collective is, its ends may lie this far apart.
const LEAST_SPREAD: f64 = 50.0 * US;

/// What to do with operations that end together, where the starts do not show whether they wait for each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InDoubt {
    Join,
    LeaveApart,
}

pub fn join_collectives(pool: &mut Pool, in_doubt: InDoubt, stop: &Stop) -> Result<()> {
    let mut active: Vec<_> = pool.seats().collect();
    if active.len() < 2 {
        return Ok(());
    }
    for _ in 0..MOST_PASSES {
        let ends = Ends::of(pool);
        let mut grown = Vec::new();
        for seat in active {
            stop.check()?;
            if grow_groups_of(pool, seat, &ends, in_doubt) {
                grown.push(seat);
            }
        }
        if grown.is_empty() {
            break;
        }
        active = grown;
    }
    Ok(())
}

fn grow_groups_of(pool: &mut Pool, seat: PoolPlace, ends: &Ends, in_doubt: InDoubt) -> bool {
    let can_grow = |&id: &EntryId| pool.leads(id) && (pool.group(id).size as usize) < pool.seats().len();
    let led: Vec<_> = pool.entries_of(seat).filter(can_grow).collect();
    let channels = kinds::by_channel(pool, &led);
    let kinds: Vec<_> = channels.into_iter().flat_map(|channel| kinds::by_timing(pool, channel)).collect();

    let mut has_grown = false;
    for kind in kinds.iter().filter(|kind| kind.len() >= FEWEST_RECURRENCES) {
        let candidates = ends.often_near(pool, kind);
        let mut partners: Vec<_> =
            candidates.into_iter().filter_map(|seat| Partner::of(pool, kind, seat, in_doubt)).collect();
        partners.sort_by(|a, b| a.scatter.total_cmp(&b.scatter));
        for partner in
            partners.iter().take_while(|partner| partner.scatter <= EQUALLY_TIGHT * partners[0].scatter)
        {
            has_grown |= partner.join(pool, kind);
        }
    }
    has_grown
}

/// Every group's end and leader at the beginning of a pass, in order of time.
struct Ends(Vec<(f64, EntryId)>);

impl Ends {
    fn of(pool: &Pool) -> Self {
        let mut ends: Vec<_> = pool.leaders().map(|id| (pool.group(id).mean_end, id)).collect();
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(ends)
    }

    /// The participants that most often lead a group which ends near one of these.
    fn often_near(&self, pool: &Pool, kind: &[EntryId]) -> Vec<PoolPlace> {
        const SAMPLED: usize = 32;
        const NEIGHBOURS: usize = 64;
        let own = pool.entry(kind[0]).seat;
        let mut votes = Vec::new();
        for id in spread_sample(kind, SAMPLED) {
            let end = pool.group(id).mean_end;
            let reach = WIDEST_SPREAD.min(pool.entry(id).room.into());
            let position = self.0.partition_point(|other| other.0 < end);
            let neighbours = &self.0[window(position, NEIGHBOURS, self.0.len())];
            let near = neighbours.iter().filter(|other| (other.0 - end).abs() <= reach);
            votes.extend(
                near.map(|other| pool.entry(pool.group(other.1).leader).seat).filter(|&seat| seat != own),
            );
        }
        votes.sort_unstable();
        let mut stats: Vec<_> = votes.chunk_by(|a, b| a == b).filter(|votes| votes.len() > 1).collect();
        stats.sort_by_key(|votes| std::cmp::Reverse(votes.len()));
        stats.iter().take(CANDIDATES).map(|votes| votes[0]).collect()
    }
}

/// A participant that shares the collectives of a kind, or a clearly marked part of them.
struct Partner {
    seat: PoolPlace,
    scatter: f64,
    /// How far apart the ends of a pair may lie.
    tolerance: f64,
    /// Whether every sampled operation had its pair. Then a wider pair is more likely an outlier than a
    /// stranger.
    is_constant: bool,
}

impl Partner {
    fn of(pool: &Pool, kind: &[EntryId], seat: PoolPlace, in_doubt: InDoubt) -> Option<Self> {
        let sample = Sample::draw(pool, kind, seat);
        if sample.lags.len() < FEWEST_RECURRENCES.max(sample.size / 4) {
            return None;
        }
        let all_centred = centred(&sample.lags);
        let count_within = |radius: f64| all_centred.iter().filter(|lag| lag.end.abs() <= radius).count();

        // What lies just outside a cluster shows how many strangers lie inside it.
        let radius = cluster_radius(all_centred.iter().map(|lag| lag.end));
        let inside = count_within(radius);
        let just_outside = count_within(3.0 * radius) - inside;
        let is_distinct = 10 * just_outside <= inside && 3.0 * radius <= WIDEST_SPREAD;
        let radius = if is_distinct { radius } else { WIDEST_SPREAD };
        let (paired, paired_centred): (Vec<Lag>, Vec<Lag>) =
            sample.lags.iter().zip(&all_centred).filter(|(_, centred)| centred.end.abs() <= radius).unzip();

        let recurs_mostly = paired.len() >= FEWEST_RECURRENCES && 100 * paired.len() >= 85 * sample.size;
        let recurs_partly = is_distinct && paired.len() >= FEWEST_PARTIAL_RECURRENCES.max(sample.size / 4);
        let is_above_chance = 6.0 * scatter(&paired) <= sample.room;
        let scatter = scatter(&paired_centred);
        if !(recurs_mostly || recurs_partly) || !is_above_chance || scatter > WIDEST_SCATTER {
            return None;
        }
        // A receive can end a steady while after a much shorter send. The members of a collective have
        // worked together for longer than their ends lie apart.
        if median(paired.iter().map(|lag| lag.end.abs())) > sample.transfer + pool.slack() + LEAST_SPREAD {
            return None;
        }
        // Members that wait for unseen ones can mimic waiting for each other, but not as tightly.
        if sample.known_scatter > 0.0 && scatter > 3.0 * sample.known_scatter + 10.0 * US {
            return None;
        }
        let is_looser = sample.known_scatter > 0.0 && scatter > EQUALLY_TIGHT * sample.known_scatter;
        let waits = match Coupling::of(&paired_centred) {
            Coupling::Waiting => true,
            Coupling::Independent => false,
            Coupling::ProbablyWaiting if !is_looser => true,
            Coupling::ProbablyWaiting | Coupling::Unknown => {
                in_doubt == InDoubt::Join || ends_stand_out(&paired)
            }
        };
        let widest = paired.iter().map(|lag| lag.end.abs()).fold(0.0, f64::max);
        let tolerance = (4.0 * scatter).max(widest + scatter);
        waits.then_some(Self { seat, scatter, tolerance, is_constant: paired.len() == sample.size })
    }

    fn join(&self, pool: &mut Pool, kind: &[EntryId]) -> bool {
        let mut has_joined = false;
        for &id in kind {
            let Offer::PooledOperation(other) = pool.offer(id, self.seat) else { continue };
            let own = pool.group(id);
            let theirs = pool.group(other);
            let tolerance = if self.is_constant {
                // The ends of a long transfer spread further than those of a short one.
                let transfer = own.mean_end - own.last_start.max(theirs.last_start);
                (3.0 * self.tolerance).max(transfer / 10.0)
            } else {
                self.tolerance
            };
            if (theirs.mean_end - own.mean_end).abs() <= tolerance.min(WIDEST_SPREAD) {
                has_joined |= pool.join(id, other, self.scatter);
            }
        }
        has_joined
    }
}

/// A few runs of a kind's operations, from the time in which another participant was recorded.
struct Sample {
    size: usize,
    /// Of those for which that participant has an operation that could be the same collective.
    lags: Vec<Lag>,
    /// The median room of those.
    room: f64,
    /// The median scatter within the groups on either side, which is 0 if both are single operations.
    known_scatter: f64,
    /// The median time from the last start of both to the earlier end.
    transfer: f64,
}

impl Sample {
    fn draw(pool: &Pool, kind: &[EntryId], seat: PoolPlace) -> Self {
        let period = pool.period(seat);
        let from = kind.partition_point(|&id| pool.entry(id).end < period.start);
        let to = kind.partition_point(|&id| pool.entry(id).end <= period.end + WIDEST_SPREAD);
        let shared = &kind[from..to];
        let run = |index| {
            let part = &shared[part(shared.len(), index, SAMPLED_RUNS)];
            &part[window(index * part.len() / (SAMPLED_RUNS - 1), RUN, part.len())]
        };

        let mut size = 0;
        let mut lags = Vec::new();
        let mut rooms = Vec::new();
        let mut scatters = Vec::new();
        let mut transfers = Vec::new();
        for &id in (0..SAMPLED_RUNS).flat_map(run) {
            match pool.offer(id, seat) {
                Offer::Joined => continue,
                Offer::Nothing => {}
                Offer::PooledOperation(other) => {
                    let own = pool.group(id);
                    let theirs = pool.group(other);
                    let lag = Lag {
                        start: theirs.last_start - own.last_start,
                        end: theirs.mean_end - own.mean_end,
                    };
                    if lag.end.abs() <= WIDEST_SPREAD {
                        lags.push(lag);
                        transfers
                            .push(own.mean_end.min(theirs.mean_end) - own.last_start.max(theirs.last_start));
                        scatters.push(own.scatter.max(theirs.scatter).into());
                        rooms.push(pool.entry(id).room.min(pool.entry(other).room).into());
                    }
                }
            }
            size += 1;
        }
        Self { size, lags, room: median(rooms), known_scatter: median(scatters), transfer: median(transfers) }
    }
}
