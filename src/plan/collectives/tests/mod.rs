//! Holds the matching, and the clocks that follow from it, against simulated jobs.

mod scenarios;
mod simulation;

use std::ops::Range;

use self::scenarios::Training;
use self::simulation::{Fits, MS, SECOND, Simulation, US, rccl};
use super::{Basis, Channel, ClockEvidence, HostRecording, Operation, Participant, Refusal};
use crate::model::{Interval, Library};
use crate::support::stop::Stop;

fn refusals(fits: &Fits) -> Vec<Option<Refusal>> {
    fits.iter().map(|fit| fit.as_ref().err().copied()).collect()
}

/// Every host is fitted to within `limit` and its bound, nearly every collective is found whole, and no group is invented.
#[track_caller]
fn assert_solved(scenario: fn(u64) -> Simulation, seeds: Range<u64>, limit: f64) {
    for seed in seeds {
        let job = scenario(seed);
        let fits = job.fit();
        assert!(fits.iter().all(Result::is_ok), "seed {seed}: {fits:?}");
        assert!(fits.iter().flatten().all(|fit| fit.error_bound_ns.is_some()), "seed {seed}: {fits:?}");
        let error = job.error(&fits);
        assert!(error <= limit && job.is_within_bounds(&fits), "seed {seed}: {error} ns");
        let score = job.score(&fits);
        assert!(100 * score.whole >= 95 * score.real, "seed {seed}: {score:?}");
        assert_eq!((score.mixed, score.in_invented_groups), (0, 0), "seed {seed}");
    }
}

#[track_caller]
fn assert_refused(scenario: fn(u64) -> Simulation, seeds: Range<u64>) {
    for seed in seeds {
        for fits in [Basis::Collectives, Basis::Events].map(|basis| scenario(seed).fit_to(basis)) {
            assert!(fits.iter().all(Result::is_err), "seed {seed}: {fits:?}");
        }
    }
}

/// Returns how many hosts were fitted.
#[track_caller]
fn assert_never_wrong(scenario: fn(u64) -> Simulation, basis: Basis, seeds: Range<u64>) -> usize {
    let fitted = |seed| {
        let job = scenario(seed);
        let fits = job.fit_to(basis);
        assert!(job.is_within_bounds(&fits), "seed {seed}: {} ns, {fits:?}", job.error(&fits));
        fits.iter().flatten().count()
    };
    seeds.map(fitted).sum()
}

#[test]
fn a_data_parallel_job_is_solved() {
    assert_solved(scenarios::data_parallel, 0..9, 100.0 * US);
}

#[test]
fn recordings_may_begin_late_and_end_early() {
    assert_solved(scenarios::late, 0..9, 100.0 * US);
}

#[test]
fn groups_that_run_side_by_side_stay_apart() {
    assert_solved(scenarios::twin_groups, 0..6, 200.0 * US);
    assert_solved(scenarios::hybrid, 0..4, 150.0 * US);
    assert_solved(scenarios::side_by_side, 0..6, 10.0 * US);
}

#[test]
fn sums_along_rows_and_columns_may_take_turns() {
    assert_solved(scenarios::rows_and_columns, 100..102, 10.0 * US);
}

#[test]
fn hosts_may_be_linked_only_through_others() {
    assert_solved(scenarios::chain, 0..2, 200.0 * US);
}

#[test]
fn steps_may_vary_less_than_the_ends_do() {
    assert_solved(scenarios::regular, 0..2, 30.0 * US);
}

#[test]
fn drift_may_exceed_the_period_of_dense_collectives() {
    assert_solved(scenarios::dense, 0..4, 5.0 * US);
}

#[test]
fn collectives_may_be_sparse_and_clocks_may_wander() {
    assert_solved(scenarios::sparse, 0..3, 200.0 * US);
}

#[test]
fn a_clock_whose_rate_was_changed_is_fitted_in_pieces() {
    assert_solved(scenarios::slewed, 0..4, 500.0 * US);
}

#[test]
fn a_tiny_collective_is_not_taken_for_the_long_one_before_it() {
    assert_solved(scenarios::back_to_back, 0..6, 5.0 * US);
}

#[test]
fn mpi_collectives_serve_as_well() {
    assert_solved(scenarios::solver, 0..9, 10.0 * US);
}

#[test]
fn a_straggler_is_not_taken_for_a_sender() {
    assert_solved(scenarios::straggling, 0..2, 100.0 * US);
}

#[test]
fn ends_may_scatter_with_a_long_tail() {
    for seed in 0..4 {
        let mut job = Simulation::new(seed, 2, 1);
        for step in 0..120 {
            job.compute(0..1, 10.0 * MS, 0.05);
            job.compute(1..2, 20.0 * MS, 0.05);
            job.collective(job.all(), rccl(2.0 * MS, if step % 3 == 0 { 300.0 * US } else { 5.0 * US }));
        }
        let fits = job.fit();
        assert!(
            fits.iter().all(Result::is_ok) && job.error(&fits) < 50.0 * US && job.is_within_bounds(&fits),
            "{fits:?}"
        );
    }
}

#[test]
fn one_short_collective_a_step_links_the_stages() {
    assert_solved(|seed| scenarios::pipeline(seed, true), 1..3, 10.0 * US);
    assert_eq!(assert_never_wrong(|seed| scenarios::micro_batches(seed, true), Basis::Collectives, 0..4), 11);
    for seed in 0..9 {
        // Without compute kernels, nothing tells the places in a program apart.
        let mut job = scenarios::micro_batches(seed, true);
        job.forget_sites();
        let fits = job.fit();
        assert!(fits.iter().all(Result::is_ok) && job.error(&fits) < 20.0 * US, "seed {seed}: {fits:?}");
    }
}

#[test]
fn the_collectives_of_stages_that_never_run_at_once_are_not_joined_by_their_order() {
    assert_solved(scenarios::staggered_stages, 0..4, 10.0 * US);
}

#[test]
fn missing_ranks_never_make_a_fit_wrong() {
    assert!(assert_never_wrong(scenarios::missing_ranks, Basis::Collectives, 0..3) >= 8);
}

#[test]
fn stages_that_only_hand_over_are_refused_or_within_their_bounds() {
    assert_never_wrong(|seed| scenarios::pipeline(seed, false), Basis::Collectives, 0..4);
    let without_compute_kernels = |seed| {
        let mut job = scenarios::micro_batches(seed, false);
        job.forget_sites();
        job
    };
    assert_never_wrong(without_compute_kernels, Basis::Collectives, 0..9);
}

#[test]
fn the_early_end_of_a_root_stays_within_the_bound() {
    assert!(assert_never_wrong(scenarios::broadcasts, Basis::Collectives, 0..4) > 0);
}

#[test]
fn the_bound_holds_where_ranks_only_exchange_halos() {
    assert!(assert_never_wrong(scenarios::halos, Basis::Events, 0..12) >= 30);
}

#[test]
fn separate_runs_of_one_program_are_refused() {
    assert_refused(scenarios::unrelated, 0..9);
}

#[test]
fn separate_runs_over_the_same_inputs_are_refused() {
    assert_refused(scenarios::replayed, 0..12);
}

#[test]
fn a_host_whose_clock_was_set_is_named_and_the_others_are_fitted() {
    for seed in (1..8).filter(|seed| seed % 4 != 0) {
        let job = scenarios::clock_step(seed);
        let fits = job.fit();
        let (stepped, others) = fits.split_last().unwrap();
        assert!(matches!(stepped, Err(Refusal::Jumps { .. })), "seed {seed}: {fits:?}");
        assert!(others.iter().all(|fit| fit.is_ok() == (others.len() > 1)), "seed {seed}: {fits:?}");
        assert!(job.error(&fits) <= 100.0 * US, "seed {seed}");
    }
    assert_never_wrong(|seed| scenarios::clock_step(4 * seed), Basis::Collectives, 0..4);
}

#[test]
fn steps_of_exactly_one_length_are_paired_by_their_order_only_if_they_are_equally_many() {
    let mut job = Simulation::new(1, 2, 1);
    for step in 1..100 {
        job.now.fill(f64::from(step) * 50.0 * MS);
        job.compute(0..1, 10.0 * MS, 0.0);
        job.compute(1..2, 5.0 * MS, 0.1);
        job.collective(job.all(), rccl(MS, 20.0 * US));
    }
    assert!(job.fit().iter().all(Result::is_ok) && job.error(&job.fit()) < 10.0 * US);
    job.keep(1..2, SECOND..f64::MAX);
    assert!(matches!(
        refusals(&job.fit())[..],
        [Some(Refusal::Ambiguous { .. }), Some(Refusal::Ambiguous { .. })]
    ));
}

#[test]
fn only_the_largest_linked_set_is_fitted() {
    let mut job = Simulation::new(1, 6, 2);
    let training = Training::vary(&mut job);
    training.run(&mut job, 0..4);
    training.run(&mut job, 4..10);
    let other_set = Some(Refusal::OtherSet);
    assert_eq!(refusals(&job.fit()), [other_set, other_set, None, None, None, Some(Refusal::NoOperations)]);
}

#[test]
fn drifts_are_relative_to_the_fastest_clock() {
    let mut job = Simulation::new(1, 3, 2);
    let (all, gradients) = (job.all(), rccl(MS, 50.0 * US));
    Training { steps: 40, layers: 2, layer: 0.2 * SECOND, jitter: 0.01, gradients }.run(&mut job, all);
    let fastest = job.clocks.iter().map(|clock| clock.drift).fold(f64::MIN, f64::max);
    for (fit, clock) in job.fit().into_iter().zip(&job.clocks) {
        let fit = fit.unwrap();
        assert!(
            fit.clock.drift_ppm >= 0.0 && (fit.clock.drift_ppm - (fastest - clock.drift) * 1e6).abs() < 1.0,
            "{fit:?}"
        );
        assert_eq!(fit.matched, 80);
        // The earlier of two ends that are uniform within 50 us, against another such: 17 us.
        assert!((11_000..23_000).contains(&fit.residual_ns), "{fit:?}");
    }
}

#[test]
fn the_bound_of_a_brief_link_grows_with_the_time_that_it_is_stretched_over() {
    let mut job = Simulation::new(1, 2, 2);
    for _ in 0..30 {
        job.compute(job.all(), 3.0 * MS, 0.2);
        job.collective(job.all(), rccl(0.5 * MS, 100.0 * US));
    }
    assert!(job.fit().iter().all(|fit| fit.as_ref().unwrap().error_bound_ns < Some(1_000_000)));
    for _ in 0..6 {
        job.compute(job.all(), 600.0 * SECOND, 0.01);
        job.collective(job.on_host(0), rccl(MS, 50.0 * US));
        job.collective(job.on_host(1), rccl(MS, 50.0 * US));
    }
    assert!(job.is_within_bounds(&job.fit()));
}

#[test]
fn the_result_does_not_depend_on_threads() {
    let job = scenarios::chain(2);
    let fit =
        |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| job.fit());
    assert_eq!(fit(1), fit(3));
}

#[test]
fn senseless_times_are_survived() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let base = *rng.choice(&[0, 1 << 62, i64::MAX as u64 - 5]).unwrap();
        let range = *rng.choice(&[0, 3, 5_000, 1 << 40, 1 << 62]).unwrap();
        let participant = |_| {
            let count = rng.usize(0..40);
            let operation = |_| {
                let [a, b] = [0; 2].map(|_| (base + rng.u64(0..=range)).min(i64::MAX as u64));
                Operation {
                    start: a.min(b),
                    end: a.max(b),
                    row_id: 0,
                    channel: Channel::local(rng.bool()),
                    site: 0,
                    kind: None,
                    names_peer: false,
                }
            };
            let mut operations: Vec<_> = (0..count).map(operation).collect();
            operations.sort_by_key(|operation| operation.end);
            Participant { library: Library::Rccl, operations, groups: Vec::new() }
        };
        let participants: Vec<_> = (0..4).map(participant).collect();
        let hosts = Vec::from_iter(
            participants
                .chunks(2)
                .map(|on_host| HostRecording { processes: 2, participants: on_host.iter().collect() }),
        );
        let mut evidence =
            ClockEvidence::new(vec![Interval { start: base, end: base.saturating_add(range) }; 2]);
        evidence.add_collectives(&hosts, &Stop::default()).unwrap();
        let fits = evidence.fit(&Stop::default()).unwrap();
        // Times that all but coincide may well be fitted.
        assert!(fits.iter().all(Result::is_err) || range < 1 << 40 || base > 1 << 62, "{fits:?}");
    }
}
