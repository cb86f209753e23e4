//! Holds the fit and the matching against simulated jobs.

use std::sync::atomic::Ordering;

use super::operation::{Library, Operation, Participant};
use super::scenarios::{self, Training};
use super::simulation::{SECOND, Simulation, rccl};
use super::statistics::{MS, US};
use super::verdict::Refusal;
use super::{HostFit, find_collectives, fit_clocks};
use crate::support::stop::Stop;

fn refusals(fits: &[Result<HostFit, String>]) -> Vec<Option<String>> {
    fits.iter().map(|fit| fit.clone().err()).collect()
}

/// Every host is fitted to within `limit`, and nearly every collective is found whole and nothing else is.
#[track_caller]
fn assert_solved(scenario: fn(u64) -> Simulation, seeds: u64, limit: f64) {
    for seed in 0..seeds {
        let job = scenario(seed);
        let fits = job.fit();
        assert!(fits.iter().all(Result::is_ok), "seed {seed}: {fits:?}");
        assert!(job.error(&fits) <= limit, "seed {seed}: {} ns", job.error(&fits));
        let score = job.score(&job.find(&fits));
        assert!(score.wrong == 0 && 100 * score.whole >= 85 * score.real, "seed {seed}: {score:?}");
    }
}

#[track_caller]
fn assert_refused(scenario: fn(u64) -> Simulation, seeds: u64) {
    for seed in 0..seeds {
        let fits = scenario(seed).fit();
        assert!(fits.iter().all(Result::is_err), "seed {seed}: {fits:?}");
    }
}

#[test]
fn a_data_parallel_job_is_solved() {
    assert_solved(scenarios::data_parallel, 12, 100.0 * US);
}

#[test]
fn recordings_may_begin_late_and_end_early() {
    assert_solved(scenarios::late, 12, 100.0 * US);
}

#[test]
fn groups_that_run_side_by_side_stay_apart_and_sends_stay_out() {
    assert_solved(scenarios::hybrid, 8, 100.0 * US);
}

#[test]
fn hosts_may_be_linked_only_through_others() {
    assert_solved(scenarios::chain, 3, 200.0 * US);
}

#[test]
fn steps_may_vary_less_than_the_ends_do() {
    assert_solved(scenarios::regular, 2, 30.0 * US);
}

#[test]
fn drift_may_exceed_the_period_of_dense_collectives() {
    assert_solved(scenarios::dense, 6, 5.0 * US);
}

#[test]
fn collectives_may_be_sparse_and_clocks_may_wander() {
    assert_solved(scenarios::sparse, 3, 200.0 * US);
}

#[test]
fn a_tiny_collective_is_not_taken_for_the_long_one_before_it() {
    assert_solved(scenarios::back_to_back, 8, 5.0 * US);
}

#[test]
fn mpi_collectives_serve_as_well() {
    assert_solved(scenarios::solver, 12, 10.0 * US);
}

#[test]
fn missing_ranks_never_make_a_fit_wrong() {
    let mut fitted = 0;
    for seed in [0, 1, 2, 3, 4, 110] {
        let job = scenarios::missing_ranks(seed);
        let fits = job.fit();
        assert!(job.error(&fits) <= 100.0 * US, "seed {seed}");
        fitted += fits.iter().flatten().count();
    }
    assert!(fitted >= 15, "{fitted} of 18 hosts");
}

#[test]
fn separate_runs_of_one_program_are_refused() {
    assert_refused(scenarios::unrelated, 9);
}

#[test]
fn separate_runs_over_the_same_inputs_are_refused() {
    assert_refused(scenarios::replayed, 12);
}

#[test]
fn stages_that_only_hand_over_are_refused() {
    assert_refused(|seed| scenarios::pipeline(3 * seed, false), 3);
}

#[test]
fn a_buffered_send_is_not_taken_for_a_collective_whose_one_host_is_always_late() {
    for seed in [3, 5, 7, 8, 15, 17] {
        for joined in [false, true] {
            let job = scenarios::micro_batches(seed, joined);
            let fits = job.fit();
            assert!(job.error(&fits) <= 30.0 * US, "seed {seed}: {fits:?}");
        }
    }
}

#[test]
fn a_straggler_is_not_taken_for_a_sender() {
    assert_solved(scenarios::straggling, 4, 100.0 * US);
}

#[test]
fn a_line_that_holds_for_only_a_part_of_the_recording_is_refused() {
    for seed in [0, 2, 3, 12] {
        assert_eq!(
            refusals(&scenarios::slewed(seed).fit()),
            vec![Some(Refusal::Slew.reason()); 2],
            "seed {seed}"
        );
    }
}

#[test]
fn one_short_collective_a_step_links_the_stages() {
    for seed in [0, 1, 3, 4] {
        let job = scenarios::pipeline(seed, true);
        let fits = job.fit();
        assert!(fits.iter().all(Result::is_ok), "seed {seed}: {fits:?}");
        assert!(job.error(&fits) <= 10.0 * US, "seed {seed}");
    }
}

#[test]
fn a_host_whose_clock_was_set_is_named_and_the_others_are_fitted() {
    for seed in 0..12 {
        let job = scenarios::clock_step(seed);
        let fits = job.fit();
        let (stepped, others) = fits.split_last().unwrap();
        assert_eq!(stepped, &Err(Refusal::ClockStep.reason()), "seed {seed}");
        assert!(others.iter().all(|fit| fit.is_ok() == (others.len() > 1)), "seed {seed}: {fits:?}");
        assert!(job.error(&fits) <= 100.0 * US, "seed {seed}");
    }
}

#[test]
fn steps_of_exactly_one_length_leave_the_offset_open() {
    let mut job = Simulation::new(1, 2, 1);
    for step in 1..100 {
        job.now.fill(f64::from(step) * 50.0 * MS);
        job.compute(0..1, 10.0 * MS, 0.0);
        job.compute(1..2, 5.0 * MS, 0.1);
        job.collective(job.all(), rccl(MS, 20.0 * US));
    }
    assert_eq!(refusals(&job.fit()), vec![Some(Refusal::Ambiguous.reason()); 2]);
}

#[test]
fn three_collectives_fit_no_clock_but_are_found_on_one_host() {
    let mut job = Simulation::new(1, 2, 4);
    for _ in 0..3 {
        job.compute(job.all(), 100.0 * MS, 0.05);
        job.collective(job.all(), rccl(MS, 20.0 * US));
    }
    let fits = job.fit();
    assert_eq!(refusals(&fits), vec![Some(Refusal::TooFew.reason()); 2]);
    let sizes: Vec<_> = job.find(&fits).iter().map(|collective| collective.members.len()).collect();
    assert_eq!(sizes, [4; 6]);
}

#[test]
fn only_the_largest_linked_set_is_fitted() {
    let mut job = Simulation::new(1, 6, 2);
    let training = Training::vary(&mut job);
    training.run(&mut job, 0..4);
    training.run(&mut job, 4..10);
    let other_set = Some(Refusal::OtherSet.reason());
    let idle = Some(Refusal::NoOperations.reason());
    assert_eq!(refusals(&job.fit()), [other_set.clone(), other_set, None, None, None, idle]);
}

#[test]
fn drifts_are_relative_to_the_fastest_clock() {
    let mut job = Simulation::new(1, 3, 2);
    let all = job.all();
    let gradients = rccl(MS, 50.0 * US);
    Training { steps: 40, layers: 2, layer: 0.2 * SECOND, jitter: 0.01, gradients }.run(&mut job, all);
    let fastest = job.clocks.iter().map(|clock| clock.drift).fold(f64::MIN, f64::max);
    for (fit, clock) in job.fit().into_iter().zip(&job.clocks) {
        let fit = fit.unwrap();
        assert!(
            fit.drift_ppm >= 0.0 && (fit.drift_ppm - (fastest - clock.drift) * 1e6).abs() < 1.0,
            "{fit:?}"
        );
        assert_eq!(fit.matched, 80);
        // Two ends that are uniform within 50 us against four: 12.5 us.
        assert!((9_000..16_000).contains(&fit.residual_ns), "{fit:?}");
    }
}

/// Collectives for a tenth of a second.
fn brief() -> Simulation {
    let mut job = Simulation::new(1, 2, 2);
    for _ in 0..30 {
        job.compute(job.all(), 3.0 * MS, 0.2);
        job.collective(job.all(), rccl(0.5 * MS, 100.0 * US));
    }
    job
}

#[test]
fn a_drift_that_the_time_is_too_short_to_show_is_withheld() {
    let job = brief();
    let fits = job.fit();
    assert!(fits.iter().all(|fit| fit.as_ref().unwrap().drift_ppm == 0.0), "{fits:?}");
    assert!(job.error(&fits) <= 30.0 * US);
}

#[test]
fn a_brief_link_is_not_stretched_over_an_hour() {
    let mut job = brief();
    for _ in 0..6 {
        job.compute(job.all(), 600.0 * SECOND, 0.01);
        job.collective(job.on_host(0), rccl(MS, 50.0 * US));
        job.collective(job.on_host(1), rccl(MS, 50.0 * US));
    }
    assert_eq!(refusals(&job.fit()), vec![Some(Refusal::TooBrief.reason()); 2]);
}

#[test]
fn no_member_ends_before_another_starts_even_on_a_wrong_axis() {
    let job = scenarios::back_to_back(3);
    let mut fits = job.fit();
    fits[1].as_mut().unwrap().shift_ns += 16_000;
    let operations = job.operations();
    let participants = job.participants(&operations);
    let found = job.find(&fits);
    assert!(found.iter().any(|collective| collective.members.len() == participants.len()));
    for collective in found {
        let times = |time: fn(&Operation) -> u64| {
            let aligned = |&(rank, index): &(usize, usize)| {
                fits[participants[rank].host].as_ref().unwrap().aligned(time(&operations[rank][index]))
            };
            collective.members.iter().map(aligned).collect::<Vec<_>>()
        };
        assert!(
            times(|operation| operation.start).iter().max() <= times(|operation| operation.end).iter().min()
        );
    }
}

#[test]
fn the_result_does_not_depend_on_threads() {
    let job = scenarios::hybrid(2);
    let solve = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let fits = job.fit();
            (job.find(&fits), fits)
        })
    };
    assert_eq!(solve(1), solve(3));
}

#[test]
fn a_stop_ends_both() {
    let job = scenarios::data_parallel(3);
    let operations = job.operations();
    let participants = job.participants(&operations);
    let stop = Stop::default();
    stop.0.store(true, Ordering::Relaxed);
    assert!(fit_clocks(&participants, 2, &stop).is_err());
    assert!(find_collectives(&participants, &[None, None], &stop).is_err());
}

#[test]
fn senseless_times_are_survived() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let base = *rng.choice(&[0, 1 << 62, u64::MAX - 5]).unwrap();
        let range = *rng.choice(&[0, 3, 5_000, 1 << 40, u64::MAX]).unwrap();
        let operations = |_| {
            let count = rng.usize(0..40);
            let operation = |_| Operation {
                start: base.saturating_add(rng.u64(0..=range)),
                end: base.saturating_add(rng.u64(0..=range)),
                library: Library::Rccl,
                channel: rng.u64(0..2),
                pattern: None,
            };
            let mut operations: Vec<_> = (0..count).map(operation).collect();
            operations.sort_by_key(|operation| operation.start);
            operations
        };
        let operations: Vec<_> = (0..4).map(operations).collect();
        let participants: Vec<_> = operations
            .iter()
            .enumerate()
            .map(|(rank, operations)| Participant { host: rank / 2, operations })
            .collect();
        let fits = fit_clocks(&participants, 2, &Stop::default()).unwrap();
        assert!(fits.iter().all(Result::is_err), "{fits:?}");
        let found = find_collectives(&participants, &[None, None], &Stop::default()).unwrap();
        assert!(found.iter().all(|collective| collective.members.len() == 2));
    }
}
