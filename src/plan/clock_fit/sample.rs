//! Chooses from more dependencies than memory holds: the tightest of each stretch of time between the same hosts.
//!
//! The others hardly ever bind. A second reading finds those that do run backwards on the fit, so that none is missed.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::curve::Curve;
use super::dependency::{Dependencies, Dependency, Ending, Moment, SourceId};
use crate::support::sorting::ColdSort;

/// A recording begins with 2^12 stretches, which is sixteen for each piece that a clock may have.
const FINEST_DOUBLINGS: u32 = 12;
/// Four stretches still show a drift.
const COARSEST_DOUBLINGS: u32 = 2;
/// Stretches are joined while more moments than this are kept. That bounds the fit's memory to about 20 MB.
const MOST_MOMENTS: usize = 1 << 17;

/// Dependencies that compete have one source, one first cause's host, one first effect's host, one size and one stretch.
type Place = (SourceId, [usize; 3], u32);

struct Chosen {
    /// The least is the tightest.
    slack: f64,
    causes: Vec<Moment>,
    effects: Vec<Moment>,
    stands_for: u32,
}

pub struct Sample<'a> {
    lengths: &'a [f64],
    /// With these, only what runs backwards on them is chosen.
    clocks: Option<&'a [Curve]>,
    chosen: HashMap<Place, Chosen>,
    doublings: u32,
    moments: usize,
    offered: Dependencies,
}

impl<'a> Sample<'a> {
    /// `lengths` has each host's time from its first event to its last.
    pub fn new(lengths: &'a [f64], clocks: Option<&'a [Curve]>) -> Self {
        let (chosen, offered) = Default::default();
        Self { lengths, clocks, chosen, doublings: FINEST_DOUBLINGS, moments: 0, offered }
    }

    pub fn offer(
        &mut self,
        (source, ending): (SourceId, Ending),
        causes: impl IntoIterator<Item = Moment>,
        effects: impl IntoIterator<Item = Moment>,
    ) {
        self.offered.clear();
        self.offered.push(source, causes, effects);
        let Some(dependency @ Dependency { causes: [cause, ..], effects: [effect, ..], .. }) =
            self.offered.iter().next()
        else {
            return;
        };
        let slack = match self.clocks {
            Some(clocks) => dependency.least_latency(clocks),
            None if ending == Ending::SoonAfterCause => effect.time - cause.time,
            None => dependency.shortest_stay(),
        };
        if self.clocks.is_some() && slack >= 0.0 {
            return;
        }
        let Dependency { causes, effects, .. } = dependency;
        let size = causes.len() + effects.len();
        let share = (effect.time / self.lengths[effect.host].max(1.0)).clamp(0.0, 1.0);
        let place =
            (source, [cause.host, effect.host, size], (share * f64::from(1 << self.doublings)) as u32);
        let chosen = self.chosen.entry(place).or_insert_with(|| {
            self.moments += size;
            Chosen { slack: f64::INFINITY, causes: Vec::new(), effects: Vec::new(), stands_for: 0 }
        });
        // What a second reading finds was counted in the first.
        chosen.stands_for = chosen.stands_for.saturating_add(self.clocks.is_none().into());
        if slack < chosen.slack {
            chosen.slack = slack;
            causes.clone_into(&mut chosen.causes);
            effects.clone_into(&mut chosen.effects);
        }
        if self.moments > MOST_MOMENTS && self.doublings > COARSEST_DOUBLINGS {
            self.join_stretches();
        }
    }

    fn join_stretches(&mut self) {
        self.doublings -= 1;
        for ((source, hosts @ [.., size], stretch), next) in self.take_in_order() {
            match self.chosen.entry((source, hosts, stretch / 2)) {
                Entry::Vacant(place) => _ = place.insert(next),
                Entry::Occupied(mut place) => {
                    let stands_for = place.get().stands_for.saturating_add(next.stands_for);
                    if next.slack < place.get().slack {
                        place.insert(next);
                    }
                    place.get_mut().stands_for = stands_for;
                    self.moments -= size;
                }
            }
        }
    }

    fn take_in_order(&mut self) -> Vec<(Place, Chosen)> {
        let mut chosen = Vec::from_iter(self.chosen.drain());
        chosen.cold_sort_by_key(|(place, _)| *place);
        chosen
    }

    /// Adds what `dependencies` does not have yet, and returns whether there was any.
    pub fn add_to(mut self, dependencies: &mut Dependencies) -> bool {
        let identity = |source: SourceId, causes: &[Moment], effects: &[Moment]| {
            (
                source,
                [causes.first(), effects.first()].map(|first| first.map(|at| (at.host, at.time.to_bits()))),
            )
        };
        let known: foldhash::HashSet<_> =
            dependencies.iter().map(|known| identity(known.source, known.causes, known.effects)).collect();
        let mut new = self.take_in_order();
        new.retain(|((source, ..), chosen)| {
            !known.contains(&identity(*source, &chosen.causes, &chosen.effects))
        });
        let has_new = !new.is_empty();
        for ((source, ..), Chosen { causes, effects, stands_for, .. }) in new {
            dependencies.push_for_many(source, causes, effects, stands_for);
        }
        has_new
    }
}
