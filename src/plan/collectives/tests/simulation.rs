//! Simulated jobs for the tests, and measures of a result against their truth.

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;

use crate::model::{Extent, Interval, Library, OperationKind};
use crate::plan::collectives::{Basis, Channel, ClockEvidence, FittedClock, HostRecording, Member, OnAxis};
use crate::plan::collectives::{Operation, Participant, Refusal, find_collectives};
use crate::support::stop::Stop;

pub const US: f64 = 1e3;
pub const MS: f64 = 1e6;
pub const SECOND: f64 = 1e3 * MS;

pub type Fits = Vec<Result<FittedClock, Refusal>>;

/// How a collective behaves.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub transfer: f64,
    pub spread: f64,
    pub channel: u64,
    pub library: Library,
    pub kind: Option<OperationKind>,
    /// Stands for the kernels around it.
    pub site: u16,
}

pub fn rccl(transfer: f64, spread: f64) -> Exchange {
    Exchange { transfer, spread, channel: 0, library: Library::Rccl, kind: None, site: 0 }
}

pub fn mpi(kind: OperationKind) -> Exchange {
    Exchange { library: Library::Mpi, kind: Some(kind), ..rccl(20.0 * US, 7.0 * US) }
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

    pub fn forget_sites(&mut self) {
        self.records.iter_mut().flatten().for_each(|record| record.exchange.site = 0);
    }

    pub fn duration(&self) -> f64 {
        self.now.iter().copied().fold(0.0, f64::max)
    }

    pub fn participants(&self) -> Vec<Participant> {
        let participant = |(rank, records): (usize, &Vec<Record>)| {
            let clock = &self.clocks[rank / self.per_host];
            let operation = |(row_id, record): (u64, &Record)| {
                let (start, Exchange { channel, kind, site, .. }) =
                    (clock.read(record.times.start), record.exchange);
                let end = clock.read(record.times.end).max(start);
                Operation {
                    start,
                    end,
                    row_id,
                    channel: Channel::local(channel),
                    kind,
                    site,
                    names_peer: false,
                }
            };
            let mut operations: Vec<_> = (0..).zip(records).map(operation).collect();
            operations.sort_by_key(|operation| operation.end);
            let library = records.first().map_or(Library::Rccl, |record| record.exchange.library);
            Participant { library, operations, groups: Vec::new() }
        };
        self.records.iter().enumerate().map(participant).collect()
    }

    pub fn fit_to(&self, basis: Basis) -> Fits {
        let participants = self.participants();
        let times = |on_host: &[Participant]| {
            let operations = on_host.iter().flat_map(|participant| &participant.operations);
            operations
                .map(|&Operation { start, end, .. }| Interval { start, end })
                .collect::<Extent>()
                .get()
                .unwrap_or_default()
        };
        let read = if basis == Basis::Collectives { self.per_host } else { 1 };
        let host = |on_host| HostRecording {
            processes: self.per_host,
            participants: <[_]>::iter(on_host).take(read).collect(),
        };
        let hosts = Vec::from_iter(participants.chunks(self.per_host).map(host));
        let mut evidence = ClockEvidence::new(participants.chunks(self.per_host).map(times).collect());
        let stop = Stop::default();
        match basis {
            Basis::Collectives => evidence.add_collectives(&hosts, &stop).unwrap(),
            _ => evidence.add_repeated_moments(&hosts, basis, &stop).unwrap(),
        }
        evidence.fit(&stop).unwrap().into_iter().map(|fit| fit.map_err(|(_, refusal)| refusal)).collect()
    }

    pub fn fit(&self) -> Fits {
        self.fit_to(Basis::Collectives)
    }

    /// Whether no two fitted hosts are further apart than the larger of their bounds.
    pub fn is_within_bounds(&self, fits: &Fits) -> bool {
        let bounded = |fit: &Result<FittedClock, Refusal>| {
            fit.clone().and_then(|fit| fit.error_bound_ns.map(|_| fit).ok_or(Refusal::NoOperations))
        };
        let fits = Vec::from_iter(fits.iter().map(bounded));
        let bound = fits.iter().flatten().filter_map(|fit| fit.error_bound_ns).max();
        self.error(&fits) <= bound.unwrap_or(0) as f64
    }

    /// How far apart the fitted hosts put one true instant, at worst, while all of them were recording.
    pub fn error(&self, fits: &Fits) -> f64 {
        let fitted: Vec<_> =
            fits.iter().enumerate().filter_map(|(host, fit)| Some((host, fit.as_ref().ok()?))).collect();
        let records = |host: usize| self.records[self.on_host(host)].iter().flatten();
        let first = |host| records(host).map(|record| record.times.start).fold(f64::MAX, f64::min);
        let last = |host| records(host).map(|record| record.times.end).fold(0.0, f64::max);
        let from = fitted.iter().map(|fit| first(fit.0)).fold(0.0, f64::max);
        let to = fitted.iter().map(|fit| last(fit.0)).fold(self.duration(), f64::min);
        let spread = |tenth: u8| {
            let time = from + (to - from) * f64::from(tenth) / 10.0;
            let aligned = fitted.iter().map(|(host, fit)| {
                let recorded = self.clocks[*host].read(time);
                recorded as i64 + fit.clock.shift_at(recorded)
            });
            (aligned.clone().max().unwrap_or(0) - aligned.min().unwrap_or(0)) as f64
        };
        (0..=10).map(spread).fold(0.0, f64::max)
    }

    /// Holds the matching on the fitted clocks against the truth.
    pub fn score(&self, fits: &Fits) -> Score {
        let participants = self.participants();
        let clock = |rank: usize| &fits[rank / self.per_host].as_ref().unwrap().clock;
        let origin = clock(0).origin;
        let on_axis = |(rank, participant)| OnAxis {
            participant,
            host: rank / self.per_host,
            clock: clock(rank),
            origin,
        };
        let on_axis = Vec::from_iter(participants.iter().enumerate().map(on_axis));
        let matching = find_collectives(&on_axis, 0.0, &Stop::default()).unwrap();

        let mut true_members = vec![Vec::new(); self.collectives];
        for (rank, records) in (0..).zip(&self.records) {
            records
                .iter()
                .filter_map(|record| record.collective)
                .for_each(|collective| true_members[collective].push(rank));
        }
        let true_groups: BTreeSet<_> = true_members.iter().collect();
        let mut score = Score {
            real: true_members.iter().filter(|members| members.len() > 1).count(),
            ..Score::default()
        };
        for collective in matching.collectives().filter(|collective| collective.members.len() > 1) {
            let truth = |member: &Member| {
                self.records[member.participant as usize][member.operation(&on_axis).row_id as usize]
                    .collective
            };
            let truths: BTreeSet<_> = collective.members.iter().map(truth).collect();
            match Vec::from_iter(truths)[..] {
                [Some(only)] => {
                    score.whole += usize::from(true_members[only].len() == collective.members.len());
                    score.in_invented_groups +=
                        usize::from(!true_groups.contains(&matching.groups[collective.group].participants));
                }
                [None] => {}
                _ => score.mixed += 1,
            }
        }
        score
    }
}

#[derive(Debug, Default)]
pub struct Score {
    /// How many collectives there are.
    pub real: usize,
    /// How many were found with all their members and no others.
    pub whole: usize,
    /// How many were put together from several.
    pub mixed: usize,
    pub in_invented_groups: usize,
}
