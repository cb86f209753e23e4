//! The one fact that the fit is given: "this could not end before that began".

use std::collections::BTreeMap;

use super::curve::Curve;

/// A time on one host's clock, in nanoseconds since that host's first event.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub host: usize,
    pub time: f64,
}

/// What else is known of the dependencies from one source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// An effect that was waited for ends soon after its cause, as a receive does.
    SoonAfterCause,
    /// The effects end together, as the members of a barrier do. One host may lead steadily by up to `within_ns`.
    Together { within_ns: f64 },
}

/// Dependencies that stand or fall together, like those of one inferred communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub usize);

/// None of the effects could end before all of the causes had begun. Each host has at most one of either, in order.
#[derive(Clone, Copy)]
pub struct Dependency<'a> {
    pub source: SourceId,
    pub causes: &'a [Moment],
    pub effects: &'a [Moment],
    /// It is more than 1 for the tightest of many.
    pub stands_for: u32,
}

/// A cause and an effect on another host.
#[derive(Clone, Copy)]
pub struct Edge {
    pub cause: Moment,
    pub effect: Moment,
}

#[derive(Clone, Default)]
pub struct Dependencies {
    endings: Vec<Ending>,
    moments: Vec<Moment>,
    /// Each has its source, the positions at which its causes begin, its effects begin and its effects end, and how many
    /// it stands for.
    entries: Vec<(SourceId, [u32; 3], u32)>,
}

impl Dependencies {
    pub fn add_source(&mut self, ending: Ending) -> SourceId {
        self.endings.push(ending);
        SourceId(self.endings.len() - 1)
    }

    pub fn ending(&self, source: SourceId) -> Ending {
        self.endings[source.0]
    }

    pub fn set_ending(&mut self, source: SourceId, ending: Ending) {
        self.endings[source.0] = ending;
    }

    pub fn clear(&mut self) {
        self.moments.clear();
        self.entries.clear();
    }

    /// Only each host's latest cause and earliest effect matter, and nothing does if all are on one host.
    pub fn push(
        &mut self,
        source: SourceId,
        causes: impl IntoIterator<Item = Moment>,
        effects: impl IntoIterator<Item = Moment>,
    ) {
        self.push_for_many(source, causes, effects, 1);
    }

    pub fn push_for_many(
        &mut self,
        source: SourceId,
        causes: impl IntoIterator<Item = Moment>,
        effects: impl IntoIterator<Item = Moment>,
        stands_for: u32,
    ) {
        let first_cause = self.moments.len();
        self.moments.extend(one_for_each_host(causes, f64::max));
        let first_effect = self.moments.len();
        self.moments.extend(one_for_each_host(effects, f64::min));
        let added = &self.moments[first_cause..];
        if added.iter().any(|moment| moment.host != added[0].host) {
            self.entries.push((
                source,
                [first_cause, first_effect, self.moments.len()].map(|at| at as u32),
                stands_for,
            ));
        } else {
            self.moments.truncate(first_cause);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Dependency<'_>> {
        self.entries.iter().map(|(source, bounds, stands_for)| {
            let [causes, effects, end] = bounds.map(|at| at as usize);
            Dependency {
                source: *source,
                causes: &self.moments[causes..effects],
                effects: &self.moments[effects..end],
                stands_for: *stands_for,
            }
        })
    }

    pub fn count_by_source(&self) -> BTreeMap<SourceId, usize> {
        let mut counts = BTreeMap::new();
        self.entries.iter().for_each(|(source, ..)| *counts.entry(*source).or_default() += 1);
        counts
    }
}

fn one_for_each_host(moments: impl IntoIterator<Item = Moment>, choose: fn(f64, f64) -> f64) -> Vec<Moment> {
    let mut moments = Vec::from_iter(moments);
    moments.sort_by_key(|moment| moment.host);
    moments.dedup_by(|next, kept| {
        let is_same_host = next.host == kept.host;
        kept.time = if is_same_host { choose(kept.time, next.time) } else { kept.time };
        is_same_host
    });
    moments
}

impl Moment {
    pub fn on_axis(self, clocks: &[Curve]) -> f64 {
        self.time + clocks[self.host].at(self.time)
    }
}

impl Edge {
    /// It is negative if the edge runs backwards.
    pub fn latency(self, clocks: &[Curve]) -> f64 {
        self.effect.on_axis(clocks) - self.cause.on_axis(clocks)
    }
}

impl Dependency<'_> {
    /// The edges to its first effect and from its first cause. They touch every host, and are only as many as those.
    pub fn edges(self) -> impl Iterator<Item = Edge> {
        let to_first = self
            .effects
            .iter()
            .take(1)
            .flat_map(move |effect| self.causes.iter().map(move |cause| (cause, effect)));
        let from_first = self
            .causes
            .iter()
            .take(1)
            .flat_map(move |cause| self.effects.iter().skip(1).map(move |effect| (cause, effect)));
        let edges = to_first.chain(from_first).map(|(cause, effect)| Edge { cause: *cause, effect: *effect });
        edges.filter(|edge| edge.cause.host != edge.effect.host)
    }

    /// The least time from a host's cause to its effect, which needs no common clock. It is 0 if no host has both.
    pub fn shortest_stay(self) -> f64 {
        let stay = |cause: &Moment| {
            let position = self.effects.binary_search_by_key(&cause.host, |effect| effect.host).ok()?;
            Some(self.effects[position].time - cause.time)
        };
        self.causes.iter().filter_map(stay).reduce(f64::min).unwrap_or(0.0)
    }

    /// It is negative if the dependency runs backwards.
    pub fn least_latency(self, clocks: &[Curve]) -> f64 {
        self.tightest_edges(clocks).map(|edge| edge.latency(clocks)).fold(f64::INFINITY, f64::min)
    }

    /// The edges from its latest cause and to its earliest effect. If none of them runs backwards, no edge does.
    pub fn tightest_edges(self, clocks: &[Curve]) -> impl Iterator<Item = Edge> {
        let order = |a: &&Moment, b: &&Moment| a.on_axis(clocks).total_cmp(&b.on_axis(clocks));
        let (latest, earliest) = (self.causes.iter().max_by(order), self.effects.iter().min_by(order));
        let from_latest =
            latest.into_iter().flat_map(move |cause| self.effects.iter().map(move |effect| (cause, effect)));
        let to_earliest =
            earliest.into_iter().flat_map(move |effect| self.causes.iter().map(move |cause| (cause, effect)));
        let edges =
            from_latest.chain(to_earliest).map(|(cause, effect)| Edge { cause: *cause, effect: *effect });
        edges.filter(|edge| edge.cause.host != edge.effect.host)
    }
}
