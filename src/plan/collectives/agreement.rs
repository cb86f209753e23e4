//! Judges whether paired operations end together because they wait for each other.
//!
//! Ending close together is not enough. Two groups that run the same program side by side do that too, but
//! there the one that starts later also ends later. In one collective, who ends first does not depend on
//! who started first.

use super::statistics::{MS, RESOLUTION, US, mean, median, part, root_mean_square};

/// Ends that lie further apart are never one collective. Those measured on MI300X lie within 0.6 ms.
pub const WIDEST_SPREAD: f64 = 2.0 * MS;
/// The same limit for the standard deviation of the differences.
pub const WIDEST_SCATTER: f64 = 0.5 * MS;
/// Over this many pairs in a row, the error of a clock is taken to be constant.
pub const RUN: usize = 16;
/// Separate groups do not keep in step as closely as this.
const LOCKSTEP: f64 = 3.0 * US;

/// How much later one operation of a pair starts and ends than the other.
#[derive(Clone, Copy)]
pub struct Lag {
    pub start: f64,
    pub end: f64,
}

/// Takes from each run of lags what its ends have in common, which is an error of the clocks or a habit of
/// the algorithm.
pub fn centred(lags: &[Lag]) -> Vec<Lag> {
    let runs = (lags.len() / RUN).max(1);
    let centre = |index| {
        let run = &lags[part(lags.len(), index, runs)];
        let common = median(run.iter().map(|lag| lag.end));
        run.iter().map(move |lag| Lag { start: lag.start - common, end: lag.end - common })
    };
    (0..runs).flat_map(centre).collect()
}

/// The distance that holds the tightest cluster around 0, which has at least a quarter of the values.
pub fn cluster_radius(values: impl IntoIterator<Item = f64>) -> f64 {
    // For normal noise, five times the median distance is 3.4 standard deviations.
    const MEDIANS: f64 = 5.0;
    let mut distances: Vec<_> = values.into_iter().map(f64::abs).collect();
    distances.sort_unstable_by(f64::total_cmp);
    let mut inside = (distances.len() / 2).max(10).min(distances.len());
    loop {
        let radius = MEDIANS * distances.get(inside / 2).map_or(RESOLUTION, |middle| middle.max(RESOLUTION));
        let reached = distances.partition_point(|&distance| distance <= radius);
        if reached <= inside {
            return radius.min(WIDEST_SPREAD);
        }
        inside = reached;
    }
}

pub fn scatter(lags: &[Lag]) -> f64 {
    root_mean_square(lags.iter().map(|lag| lag.end)).max(RESOLUTION)
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Coupling {
    /// A late start on one side delays both ends.
    Waiting,
    /// The same, though half of the delay might stay on that side, as between groups with unseen members.
    ProbablyWaiting,
    /// A late start on one side delays that side's end.
    Independent,
    /// The starts vary too little to tell.
    Unknown,
}

impl Coupling {
    /// Compares the third of the centred lags with the earliest starts to the third with the latest.
    pub fn of(lags: &[Lag]) -> Self {
        Self::after_tries(lags, 1)
    }

    /// The same for one of many tries, of which some would seem to wait by chance.
    pub fn after_tries(lags: &[Lag], tries: usize) -> Self {
        /// In standard errors.
        const CLEAR: f64 = 3.0;
        let beyond_luck = (CLEAR * CLEAR + 2.0 * (tries as f64).ln()).sqrt();
        let third = lags.len() / 3;
        if third == 0 {
            return Self::Unknown;
        }
        let mut by_start = lags.to_vec();
        by_start.sort_unstable_by(|a, b| a.start.total_cmp(&b.start));
        let early = &by_start[..third];
        let late = &by_start[lags.len() - third..];
        let start_rise = late[third / 2].start - early[third / 2].start;
        let end_rise = mean(late.iter().map(|lag| lag.end)) - mean(early.iter().map(|lag| lag.end));
        let error = scatter(lags) * (2.0 / third as f64).sqrt();

        // One member of a separate group of n passes on only about 1/n of its delay, so a tenth counts.
        if end_rise > CLEAR * error && end_rise > 0.1 * start_rise {
            Self::Independent
        } else if 0.5 * start_rise - end_rise.max(0.0) > beyond_luck * error {
            Self::Waiting
        } else if start_rise - end_rise.max(0.0) > CLEAR * error && end_rise < 0.5 * start_rise {
            Self::ProbablyWaiting
        } else {
            Self::Unknown
        }
    }
}

/// For lags on a known axis, whose size means something: the ends agree far better than the starts do, or
/// better than separate groups could.
pub fn ends_stand_out(lags: &[Lag]) -> bool {
    let ends = scatter(lags);
    ends <= LOCKSTEP || median(lags.iter().map(|lag| lag.start.abs())) >= 8.0 * ends
}
