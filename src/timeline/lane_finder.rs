//! Assigns a track's spans to lanes in which they nest. Times never change.
//!
//! A span takes the first lane that it fits. A tree over the lanes finds that lane in logarithmic time, so neither deep
//! nesting nor heavy overlap makes the assignment quadratic.

/// A serving system has thousands of requests open. Each lane costs two files in OTF2.
pub const MOST_LANES: usize = 65_536;

/// The earliest and the latest end among the innermost open spans of some lanes. An empty lane counts as ended at 0.
#[derive(Clone, Copy, Default)]
struct Ends {
    earliest: u64,
    latest: u64,
}

pub struct LaneFinder {
    nests: bool,
    most_lanes: usize,
    /// The ends of the open spans in each lane, outermost first.
    open: Vec<Vec<u64>>,
    /// A binary tree with its root at 1 and lane `n` at `open.len() + n`.
    tree: Vec<Ends>,
}

impl LaneFinder {
    /// Without `nests`, a lane holds one span at a time.
    pub fn new(nests: bool) -> Self {
        Self { nests, most_lanes: MOST_LANES, open: vec![Vec::new()], tree: vec![Ends::default(); 2] }
    }

    pub fn with_one_lane() -> Self {
        Self { most_lanes: 1, ..Self::new(true) }
    }

    /// Returns the span's lane, or `None` past the limit. Spans must come in order of start, parents first.
    #[inline]
    pub fn place(&mut self, start: u64, end: u64) -> Option<usize> {
        let nests = self.nests;
        let may_fit = |ends: Ends| ends.earliest <= start || (nests && ends.latest >= end);
        loop {
            if !may_fit(self.tree[1]) {
                self.double()?;
            }
            let mut node = 1;
            while node < self.open.len() {
                node = 2 * node + usize::from(!may_fit(self.tree[2 * node]));
            }
            let lane = node - self.open.len();
            let open = &mut self.open[lane];
            while open.pop_if(|open_end| *open_end <= start).is_some() {}
            let fits = open.last().is_none_or(|parent_end| nests && *parent_end >= end);
            if fits {
                open.push(end);
            }
            self.update(lane);
            if fits {
                return Some(lane);
            }
        }
    }

    #[inline]
    fn update(&mut self, lane: usize) {
        let end = self.open[lane].last().copied().unwrap_or_default();
        let mut node = self.open.len() + lane;
        self.tree[node] = Ends { earliest: end, latest: end };
        while node > 1 {
            node /= 2;
            let (left, right) = (self.tree[2 * node], self.tree[2 * node + 1]);
            self.tree[node] =
                Ends { earliest: left.earliest.min(right.earliest), latest: left.latest.max(right.latest) };
        }
    }

    #[cold]
    fn double(&mut self) -> Option<()> {
        let lanes = Some(self.open.len()).filter(|lanes| *lanes < self.most_lanes)?;
        self.open.resize(2 * lanes, Vec::new());
        self.tree = vec![Ends::default(); 4 * lanes];
        (0..lanes).for_each(|lane| self.update(lane));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_span_takes_the_first_lane_that_it_fits() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..300 {
            let nests = round % 2 == 0;
            let mut spans: Vec<_> = (0..80)
                .map(|_| random.u64(1..60))
                .collect::<Vec<_>>()
                .into_iter()
                .map(|start| (start, start + random.u64(..25)))
                .collect();
            spans.sort_by_key(|&(start, end)| (start, if nests { !end } else { end }));
            let mut finder = LaneFinder::new(nests);
            let mut placed: Vec<(usize, u64)> = Vec::new();
            for (start, end) in spans {
                let blocks = |other_end: u64| other_end > start && !(nests && other_end >= end);
                let first_fit =
                    (0..).find(|lane| !placed.iter().any(|(taken, until)| taken == lane && blocks(*until)));
                let lane = finder.place(start, end).unwrap();
                assert_eq!(Some(lane), first_fit);
                placed.push((lane, end));
            }
        }
    }
}
