//! Holds each of some peers against the others, round by round. A round is a step, or else a slice of time.

use std::ops::Range;

use crate::analysis::median::{median, upper_median};

/// Healthy GPUs of one model differ by a few percent.
const LEAST_SLOWDOWN: f64 = 0.10;
/// More or fewer operations than the others' are other work.
const MOST_WORK_DIFFERENCE: f64 = 0.05;
/// Where work varies from step to step, some rank is behind for a while by chance. Among many ranks and many
/// runs of rounds, chance reaches four or five standard errors.
const LEAST_STANDARD_ERRORS: f64 = 6.0;
/// A shorter run must be half of all rounds.
const LASTING_ROUNDS: usize = 6;
/// A standard deviation over a mean absolute one: 1.25 for normal noise, and more around a median of few.
const DEVIATION_FACTOR: f64 = 1.5;

/// What one peer did in one round. Times are nanoseconds.
#[derive(Clone, Copy)]
pub struct Effort {
    /// The time of its kernels for an equal amount of work. The unit does not matter.
    pub pace: f64,
    /// Where equal work can be counted.
    pub operations: Option<f64>,
    pub length: f64,
    pub compute: f64,
    pub communication: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    /// Its kernels take longer.
    Kernels,
    /// Its kernels do not, and yet the others wait for it.
    Host,
}

impl Blame {
    /// By what share `own` is behind `usual`.
    fn excess(self, own: Effort, usual: Effort) -> f64 {
        match self {
            Self::Kernels => own.pace / usual.pace - 1.0,
            Self::Host => {
                let explained = (own.compute - usual.compute).max(0.0);
                (usual.communication - own.communication - explained) / usual.length
            }
        }
    }
}

/// How much a run of rounds proves.
#[derive(Clone, Copy)]
pub struct Proof {
    pub least_rounds: usize,
    /// Slices can be shorter than a step, and then repeat each other's noise.
    pub most_independent_rounds: usize,
}

/// A run of rounds in which one peer is behind.
pub struct Lag {
    pub blame: Blame,
    pub rounds: Range<usize>,
    /// Those of them in which it is behind.
    pub slow_rounds: Vec<usize>,
    /// By what share it is behind in the median round.
    pub excess: f64,
}

pub struct Comparison {
    /// By peer and round.
    efforts: Vec<Vec<Option<Effort>>>,
    /// The medians of each round.
    usual: Vec<Option<Effort>>,
    /// For each peer, how far it is from the median in the average round.
    kernel_scatter: Vec<Option<f64>>,
    host_scatter: Vec<Option<f64>>,
}

impl Comparison {
    pub fn new(efforts: Vec<Vec<Option<Effort>>>) -> Self {
        let rounds = efforts.first().map_or(0, Vec::len);
        let in_round = |round: usize| Vec::from_iter(efforts.iter().filter_map(|peer| peer[round]));
        let usual = (0..rounds).map(|round| usual(&in_round(round), efforts.len())).collect();
        let mut comparison = Self { efforts, usual, kernel_scatter: Vec::new(), host_scatter: Vec::new() };
        comparison.kernel_scatter = comparison.scatter(Blame::Kernels);
        comparison.host_scatter = comparison.scatter(Blame::Host);
        comparison
    }

    /// How many rounds of the peer can be held against others.
    pub fn comparable_rounds(&self, peer: usize) -> usize {
        self.excesses(peer, Blame::Kernels).count()
    }

    /// For each round in which the peer did the usual work.
    fn excesses(&self, peer: usize, blame: Blame) -> impl Iterator<Item = (usize, f64)> {
        self.efforts[peer].iter().enumerate().filter_map(move |(round, own)| {
            let own = (*own)?;
            let usual = self.usual[round]?;
            let is_same_work = (own.operations.zip(usual.operations))
                .is_none_or(|(own, usual)| (own - usual).abs() <= usual * MOST_WORK_DIFFERENCE);
            is_same_work.then(|| (round, blame.excess(own, usual)))
        })
    }

    fn scatter(&self, blame: Blame) -> Vec<Option<f64>> {
        let around_median = |peer| mean(self.excesses(peer, blame).map(|(_, excess)| excess.abs()));
        // Of two, one is the median. All that is left to show the noise is how its pace varies over time.
        let over_time = |peer: usize| {
            let paces = || self.efforts[peer].iter().flatten().map(|effort| effort.pace);
            let usual = median(paces())?;
            mean(paces().map(|pace| 2.0 * (pace / usual - 1.0).abs()))
        };
        let peers = 0..self.efforts.len();
        if peers.len() > 2 { peers.map(around_median).collect() } else { peers.map(over_time).collect() }
    }

    /// The standard deviation of the other peers' excess.
    fn noise(&self, peer: usize, blame: Blame) -> Option<f64> {
        let scatter = if blame == Blame::Kernels { &self.kernel_scatter } else { &self.host_scatter };
        let others = scatter.iter().enumerate().filter(|(other, _)| *other != peer);
        Some(upper_median(others.filter_map(|(_, scatter)| *scatter))? * DEVIATION_FACTOR)
    }

    /// The peer must be behind in a tenth of all rounds, in three of four of the run, and by more than chance.
    pub fn lag(&self, peer: usize, blame: Blame, proof: Proof) -> Option<Lag> {
        let excesses = Vec::from_iter(self.excesses(peer, blame));
        let run = &excesses[slowest_run(&excesses)];
        let slow = run.iter().filter(|(_, excess)| *excess >= LEAST_SLOWDOWN);
        let slow_rounds = Vec::from_iter(slow.map(|(round, _)| *round));
        let least = proof.least_rounds.max(LASTING_ROUNDS.min(excesses.len() / 2)).max(excesses.len() / 10);
        if slow_rounds.len() < least || slow_rounds.len() * 4 < run.len() * 3 {
            return None;
        }
        let excess = median(run.iter().map(|(_, excess)| *excess))?;
        let independent_rounds = run.len().min(proof.most_independent_rounds);
        let standard_error = self.noise(peer, blame)? / (independent_rounds as f64).sqrt();
        let rounds = run.first()?.0..run.last()?.0 + 1;
        (excess >= LEAST_STANDARD_ERRORS * standard_error).then_some(Lag {
            blame,
            rounds,
            slow_rounds,
            excess,
        })
    }
}

/// The run in which the rounds that are behind outnumber the others by most.
fn slowest_run(excesses: &[(usize, f64)]) -> Range<usize> {
    let mut best = 0..0;
    let mut best_lead = 0;
    let mut start = 0;
    let mut lead = 0;
    for (index, (_, excess)) in excesses.iter().enumerate() {
        lead += if *excess >= LEAST_SLOWDOWN { 1 } else { -1 };
        if lead <= 0 {
            start = index + 1;
            lead = 0;
        } else if lead > best_lead {
            best = start..index + 1;
            best_lead = lead;
        }
    }
    best
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values = Vec::from_iter(values);
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn usual(efforts: &[Effort], peers: usize) -> Option<Effort> {
    if efforts.len() < (peers / 2).max(2) {
        return None;
    }
    // Of two middle values, each takes the one that is not the straggler's.
    let usual = Effort {
        pace: median(efforts.iter().map(|effort| effort.pace))?,
        operations: median(efforts.iter().filter_map(|effort| effort.operations)),
        length: upper_median(efforts.iter().map(|effort| effort.length))?,
        compute: median(efforts.iter().map(|effort| effort.compute))?,
        communication: upper_median(efforts.iter().map(|effort| effort.communication))?,
    };
    (usual.pace > 0.0 && usual.length > 0.0).then_some(usual)
}
