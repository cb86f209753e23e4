//! Holds the fit against dependencies whose true times are known.

use fastrand::Rng;

use super::*;

const US: f64 = 1e3;
const MS: f64 = 1e6;
const SECOND: f64 = 1e9;

/// Dependencies between hosts whose clocks have an offset, a drift, and for the last a change of that halfway.
struct Truth {
    clocks: Vec<[f64; 3]>,
    length: f64,
    dependencies: Dependencies,
    messages: SourceId,
    barriers: SourceId,
}

impl Truth {
    fn new(random: &mut Rng, hosts: usize, length: f64, change_of_drift: f64) -> Self {
        let mut clocks =
            Vec::from_iter((0..hosts).map(|_| [random.f64() * SECOND, (random.f64() - 0.5) * 100e-6, 0.0]));
        clocks[hosts - 1][2] = change_of_drift;
        let mut dependencies = Dependencies::default();
        let messages = dependencies.add_source(Ending::SoonAfterCause);
        let barriers = dependencies.add_source(Ending::Together { within_ns: US });
        Self { clocks, length, dependencies, messages, barriers }
    }

    fn read(&self, host: usize, time: f64) -> Moment {
        let [offset, drift, change] = self.clocks[host];
        Moment {
            host,
            time: (offset + time * (1.0 + drift) + change * (time - self.length / 2.0).max(0.0)).round(),
        }
    }

    fn message(&mut self, [from, to]: [usize; 2], time: f64, latency: f64) {
        self.dependencies.push(self.messages, [self.read(from, time)], [self.read(to, time + latency)]);
    }

    /// Neighbours on a ring exchange messages, of which only some are waited for.
    fn exchange(&mut self, random: &mut Rng, rounds: usize) {
        let hosts = self.clocks.len();
        for (round, host) in (0..rounds).flat_map(|round| (0..hosts).map(move |host| (round, host))) {
            for pair in [[host, (host + 1) % hosts], [(host + 1) % hosts, host]] {
                let unwaited = if random.bool() { random.f64() * MS } else { 0.0 };
                self.message(
                    pair,
                    self.length * round as f64 / rounds as f64,
                    (2.0 + random.f64()) * US + unwaited,
                );
            }
        }
    }

    fn fit(&self) -> Fit {
        let lengths = Vec::from_iter((0..self.clocks.len()).map(|host| self.read(host, self.length).time));
        fit_clocks(&self.dependencies, &lengths, &Stop::default()).unwrap()
    }

    /// Checks that the bounds hold, and returns the largest error.
    #[track_caller]
    fn error(&self, fit: &Fit) -> f64 {
        let clocks = clocks_of(&fit.placements);
        let error = |host: usize| {
            let at = |time: f64| {
                (self.read(host, time).on_axis(&clocks) - self.read(0, time).on_axis(&clocks)).abs()
            };
            let error = (0..=20).map(|part| at(self.length * f64::from(part) / 20.0)).fold(0.0, f64::max);
            assert!(
                error <= fit.bounds[host].unwrap(),
                "host {host} is {error} ns off, beyond {:?}",
                fit.bounds[host]
            );
            error
        };
        (1..clocks.len()).map(error).fold(0.0, f64::max)
    }

    fn count_backwards(&self, fit: &Fit) -> usize {
        let clocks = clocks_of(&fit.placements);
        self.dependencies.iter().filter(|dependency| runs_backwards(dependency, &clocks)).count()
    }
}

#[test]
fn no_dependency_runs_backwards_and_no_clock_is_beyond_its_bound() {
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let (hosts, length, rounds) =
            (random.usize(2..12), 10_f64.powf(random.f64() * 3.0) * SECOND, random.usize(20..100));
        let mut truth = Truth::new(random, hosts, length, 0.0);
        truth.exchange(random, rounds);
        for _ in 0..random.usize(0..30) {
            let time = random.f64() * length;
            let mut moments = |sign: f64| {
                Vec::from_iter(
                    (0..hosts).map(|host| truth.read(host, time + sign * (US + random.f64() * 50.0 * US))),
                )
            };
            let (starts, ends) = (moments(-1.0), moments(1.0));
            truth.dependencies.push(truth.barriers, starts, ends);
        }
        let fit = truth.fit();
        assert_eq!((truth.count_backwards(&fit), fit.wild.iter().sum::<u64>()), (0, 0), "seed {seed}");
        assert!(truth.error(&fit) < 30.0 * US, "seed {seed}: {}", truth.error(&fit));
    }
}

#[test]
fn beside_a_steady_straggler_the_fit_follows_the_messages_that_were_waited_for() {
    let random = &mut Rng::with_seed(1);
    let mut truth = Truth::new(random, 2, SECOND, 0.0);
    for round in 0..200 {
        let time = f64::from(round) * 5.0 * MS;
        truth.message([0, 1], time, (2.0 + random.f64()) * US);
        truth.message([1, 0], time, (3.0 + 0.5 * random.f64()) * MS);
    }
    let fit = truth.fit();
    assert!(truth.error(&fit) < 5.0 * US && fit.bounds[1] > Some(3.0 * MS));
}

#[test]
fn a_bent_clock_gets_pieces_and_a_straight_one_does_not() {
    for (change, is_bent) in [(0.0, false), (5e-6, true), (-200e-6, true)] {
        let random = &mut Rng::with_seed(2);
        let mut truth = Truth::new(random, 3, 600.0 * SECOND, change);
        truth.exchange(random, 2_000);
        let fit = truth.fit();
        assert_eq!(
            (fit.placements[2].clock.pieces() > 1, truth.count_backwards(&fit)),
            (is_bent, 0),
            "{change}"
        );
        assert!(truth.error(&fit) < 100.0 * US, "{change}: {}", truth.error(&fit));
    }
}

#[test]
fn a_few_wild_timestamps_are_counted_and_cost_nothing() {
    for by in [30.0 * US, 5.0 * MS, 3_600.0 * SECOND] {
        let random = &mut Rng::with_seed(3);
        let mut truth = Truth::new(random, 4, SECOND, 0.0);
        truth.exchange(random, 100);
        [0.2, 0.5, 0.9].into_iter().for_each(|time| truth.message([1, 2], time * SECOND, -by));
        let fit = truth.fit();
        assert_eq!((&fit.wild[..], truth.count_backwards(&fit)), (&[0, 0, 3, 0][..], 3), "{by}");
        assert!(truth.error(&fit) < 3.0 * US, "{by}");
    }
}

#[test]
fn a_source_that_no_clocks_make_true_is_left_out_whole() {
    let random = &mut Rng::with_seed(4);
    let mut truth = Truth::new(random, 2, SECOND, 0.0);
    truth.exchange(random, 100);
    for round in 0..20 {
        let (time, apart) = (f64::from(round) * 50.0 * MS, (random.f64() - 0.5) * 10.0 * MS);
        let moments = |length: f64| [truth.read(0, time + length), truth.read(1, time + apart + length)];
        let (starts, ends) = (moments(0.0), moments(20.0 * US));
        truth.dependencies.push(truth.barriers, starts, ends);
    }
    let fit = truth.fit();
    assert_eq!(fit.contradicted, [truth.barriers].into());
    assert!(truth.error(&fit) < 3.0 * US);
}

#[test]
fn messages_in_one_direction_give_a_clock_but_no_bound() {
    let mut truth = Truth::new(&mut Rng::with_seed(5), 2, SECOND, 0.0);
    (0..50).for_each(|round| truth.message([0, 1], f64::from(round) * 20.0 * MS, 2.0 * US));
    let fit = truth.fit();
    assert_eq!((fit.placements[1].reference, fit.bounds[1], truth.count_backwards(&fit)), (0, None, 0));
}

#[test]
fn a_sample_and_a_second_reading_leave_none_of_many_messages_backwards() {
    let random = &mut Rng::with_seed(6);
    let mut truth = Truth::new(random, 2, 3_000.0 * SECOND, 0.0);
    truth.exchange(random, 10_000);
    let lengths = [0, 1].map(|host| truth.read(host, truth.length).time);
    let mut chosen = Dependencies::default();
    let kind = (chosen.add_source(Ending::SoonAfterCause), Ending::SoonAfterCause);
    let mut clocks: Option<Vec<Curve>> = None;
    let mut fit = None;
    loop {
        let mut sample = Sample::new(&lengths, clocks.as_deref());
        for message in truth.dependencies.iter() {
            sample.offer(kind, message.causes.iter().copied(), message.effects.iter().copied());
        }
        if !sample.add_to(&mut chosen) {
            break;
        }
        clocks = Some(fit.insert(fit_clocks(&chosen, &lengths, &Stop::default()).unwrap()).clocks());
    }
    let fit = fit.unwrap();
    assert!(chosen.iter().count() < 10_000);
    assert_eq!((truth.count_backwards(&fit), &fit.matched[..]), (0, &[40_000; 2][..]));
    assert!(truth.error(&fit) < 3.0 * US, "{}", truth.error(&fit));
}
