//! Simulated jobs for the tests, and measures of a result against their truth.

use std::ops::Range;

use fastrand::Rng;

use super::find::find_collectives;
use super::fit::fit_clocks;
use super::operation::{Collective, HostFit, Library, Operation, Participant, Pattern};
use super::statistics::{MS, US};
use crate::support::stop::Stop;

pub const SECOND: f64 = 1e3 * MS;

/// How a collective behaves.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub transfer: f64,
    pub spread: f64,
    pub channel: u64,
    pub library: Library,
    pub pattern: Option<Pattern>,
}

pub fn rccl(transfer: f64, spread: f64) -> Exchange {
    Exchange { transfer, spread, channel: 0, library: Library::Rccl, pattern: None }
}

pub fn mpi(pattern: Pattern) -> Exchange {
    Exchange { library: Library::Mpi, pattern: Some(pattern), ..rccl(20.0 * US, 7.0 * US) }
}

pub struct TrueClock {
    uptime: u64,
    pub drift: f64,
    /// The true time of a step, and its size.
    pub step: Option<(f64, f64)>,
    /// The amplitude and period of a slow swing, such as NTP causes.
    pub wander: Option<(f64, f64)>,
    /// The true time at which the rate changes, and by how much.
    pub slew: Option<(f64, f64)>,
}

impl TrueClock {
    fn read(&self, time: f64) -> u64 {
        let stepped = self.step.map_or(0.0, |(at, by)| if time >= at { by } else { 0.0 });
        let wandered =
            self.wander.map_or(0.0, |(by, period)| by * (std::f64::consts::TAU * time / period).sin());
        let slewed = self.slew.map_or(0.0, |(at, by)| by * (time - at).max(0.0));
        self.uptime.saturating_add_signed((time * (1.0 + self.drift) + stepped + wandered + slewed) as i64)
    }
}

struct Record {
    times: Range<f64>,
    exchange: Exchange,
    /// `None` for a send or receive.
    collective: Option<usize>,
}

pub struct Simulation {
    pub rng: Rng,
    pub clocks: Vec<TrueClock>,
    /// How far each rank has come, in true time.
    pub now: Vec<f64>,
    per_host: usize,
    records: Vec<Vec<Record>>,
    collectives: usize,
}

impl Simulation {
    pub fn new(seed: u64, hosts: usize, per_host: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let clock = |_| TrueClock {
            uptime: rng.u64(10_u64.pow(14)..10_u64.pow(16)),
            drift: (rng.f64() - 0.5) * 90e-6,
            step: None,
            wander: None,
            slew: None,
        };
        let clocks = (0..hosts).map(clock).collect();
        let records = (0..hosts * per_host).map(|_| Vec::new()).collect();
        Self { rng, clocks, now: vec![0.0; hosts * per_host], per_host, records, collectives: 0 }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.now.len()
    }

    pub fn on_host(&self, host: usize) -> Range<usize> {
        host * self.per_host..(host + 1) * self.per_host
    }

    /// The ranks at one place on each host.
    pub fn across(&self, place: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        (place..self.now.len()).step_by(self.per_host)
    }

    /// A number between two others, each order of magnitude being equally likely.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.rng.f64())
    }

    /// Bell-shaped, with a standard deviation of 1.
    fn noise(&mut self) -> f64 {
        2.0 * (self.rng.f64() + self.rng.f64() + self.rng.f64() - 1.5)
    }

    /// `jitter` is the standard deviation as a share of the duration.
    pub fn compute(&mut self, ranks: impl Iterator<Item = usize>, duration: f64, jitter: f64) {
        for rank in ranks {
            self.now[rank] += duration * (1.0 + jitter * self.noise());
        }
    }

    pub fn collective(&mut self, ranks: impl Iterator<Item = usize> + Clone, exchange: Exchange) {
        let done = ranks.clone().map(|rank| self.now[rank]).fold(0.0, f64::max) + exchange.transfer;
        for rank in ranks {
            let end = done + exchange.spread * self.rng.f64();
            self.record(rank, end, exchange, Some(self.collectives));
        }
        self.collectives += 1;
    }

    /// An operation that is no collective.
    pub fn lone(&mut self, rank: usize, end: f64, exchange: Exchange) {
        self.record(rank, end, exchange, None);
    }

    fn record(&mut self, rank: usize, end: f64, exchange: Exchange, collective: Option<usize>) {
        self.records[rank].push(Record { times: self.now[rank]..end, exchange, collective });
        self.now[rank] = end + 2.0 * US;
    }

    /// Forgets what the ranks did outside a period.
    pub fn keep(&mut self, ranks: Range<usize>, period: Range<f64>) {
        for records in &mut self.records[ranks] {
            records.retain(|record| period.contains(&record.times.start));
        }
    }

    pub fn duration(&self) -> f64 {
        self.now.iter().copied().fold(0.0, f64::max)
    }

    pub fn operations(&self) -> Vec<Vec<Operation>> {
        let of_rank = |(rank, records): (usize, &Vec<Record>)| {
            let clock = &self.clocks[rank / self.per_host];
            let operation = |record: &Record| Operation {
                start: clock.read(record.times.start),
                end: clock.read(record.times.end),
                library: record.exchange.library,
                channel: record.exchange.channel,
                pattern: record.exchange.pattern,
            };
            records.iter().map(operation).collect()
        };
        self.records.iter().enumerate().map(of_rank).collect()
    }

    pub fn participants<'a>(&self, operations: &'a [Vec<Operation>]) -> Vec<Participant<'a>> {
        let participant = |(rank, operations): (usize, &'a Vec<Operation>)| Participant {
            host: rank / self.per_host,
            operations,
        };
        operations.iter().enumerate().map(participant).collect()
    }

    pub fn fit(&self) -> Vec<Result<HostFit, String>> {
        fit_clocks(&self.participants(&self.operations()), self.clocks.len(), &Stop::default()).unwrap()
    }

    pub fn find(&self, fits: &[Result<HostFit, String>]) -> Vec<Collective> {
        let axes: Vec<_> = fits.iter().map(|fit| fit.as_ref().ok().copied()).collect();
        find_collectives(&self.participants(&self.operations()), &axes, &Stop::default()).unwrap()
    }

    /// How far apart the fitted hosts put one true instant, at worst, while all of them were recording.
    pub fn error(&self, fits: &[Result<HostFit, String>]) -> f64 {
        let fitted: Vec<_> =
            fits.iter().enumerate().filter_map(|(host, fit)| Some((host, fit.as_ref().ok()?))).collect();
        let records = |host: usize| self.records[self.on_host(host)].iter().flatten();
        let first = |host| records(host).map(|record| record.times.start).fold(f64::MAX, f64::min);
        let last = |host| records(host).map(|record| record.times.end).fold(0.0, f64::max);
        let from = fitted.iter().map(|fit| first(fit.0)).fold(0.0, f64::max);
        let to = fitted.iter().map(|fit| last(fit.0)).fold(self.duration(), f64::min);
        let spread = |tenth: u8| {
            let time = from + (to - from) * f64::from(tenth) / 10.0;
            let aligned = fitted.iter().map(|(host, fit)| fit.aligned(self.clocks[*host].read(time)));
            (aligned.clone().max().unwrap_or(0) - aligned.min().unwrap_or(0)) as f64
        };
        (0..=10).map(spread).fold(0.0, f64::max)
    }

    pub fn score(&self, found: &[Collective]) -> Score {
        let mut sizes = vec![0; self.collectives];
        for collective in self.records.iter().flatten().filter_map(|record| record.collective) {
            sizes[collective] += 1;
        }
        let mut score = Score { real: sizes.iter().filter(|&&size| size > 1).count(), ..Score::default() };
        for Collective { members } in found {
            let truth = |&(rank, operation): &(usize, usize)| self.records[rank][operation].collective;
            match truth(&members[0])
                .filter(|&first| members.iter().all(|member| truth(member) == Some(first)))
            {
                None => score.wrong += 1,
                Some(collective) if sizes[collective] == members.len() => score.whole += 1,
                Some(_) => score.partial += 1,
            }
        }
        score
    }
}

#[derive(Debug, Default)]
pub struct Score {
    /// How many collectives there are.
    pub real: usize,
    /// How many of those found have all members of one, some members of one, and anything else.
    pub whole: usize,
    pub partial: usize,
    pub wrong: usize,
}
