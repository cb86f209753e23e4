//! Who made whom wait, and what that cost, in logged jobs whose truth is known.

use rocpd_fixtures::mpi_job::{CollectiveKind, Event, LATENCY_NS, MpiJob, SendMode, WORLD};
use serde_json::{Value, json};

use crate::lockstep::{assert_has, causes};
use crate::summary::{fields, summary};
use crate::support::Scratch;

const MS: u64 = 1_000_000;
const STEPS: u64 = 40;

fn written(mut job: MpiJob) -> Scratch {
    job.finalize();
    let scratch = Scratch::new();
    job.write(&scratch.path("job"));
    scratch
}

fn in_ms(time: &Value) -> u64 {
    (time.as_u64().unwrap() + MS / 2) / MS
}

/// Two phases of noisy work in each step, with an exchange after each. Returns the job, and the rank that may be slow.
fn random_job(seed: u64, has_fault: bool) -> (MpiJob, u32) {
    let mut random = fastrand::Rng::with_seed(seed);
    let ranks = random.u32(4..12);
    let mut job = MpiJob::new(ranks, 1);
    let (culprit, slow_phase, extra) = (random.u32(..ranks), random.u64(..2), random.u64(2 * MS..6 * MS));
    let (onset, is_ring) = (random.u64(..2) * STEPS / 3, [random.bool(), random.bool()]);
    for (step, phase) in (0..STEPS).flat_map(|step| [(step, 0), (step, 1)]) {
        for rank in 0..ranks {
            let is_slow = has_fault && (rank, phase) == (culprit, slow_phase) && step >= onset;
            job.compute(rank, random.u64(4_800_000..5_200_000) + if is_slow { extra } else { 0 });
        }
        job.at_site(0x1100 + 0x100 * phase);
        match is_ring[phase as usize] {
            true => job.ring(WORLD, 0, 4096),
            false => job.collective(WORLD, CollectiveKind::Allreduce, None, 8),
        }
    }
    (job, culprit)
}

#[test]
fn a_slow_rank_is_named_with_its_place_and_costs_what_the_job_without_it_saves() {
    for seed in 0..16 {
        let [(faulty, culprit), (healthy, _)] = [true, false].map(|has_fault| random_job(seed, has_fault));
        let ends = |job: &MpiJob| job.ranks.iter().map(|rank| rank.now).sum::<u64>() / job.ranks.len() as u64;
        let truth = (ends(&faulty) - ends(&healthy)) as f64 / STEPS as f64;
        let found = summary(&written(faulty), "-i job")["findings"].take();
        assert_eq!(fields(&found, &["ranks"]), json!([[[culprit]]]), "seed {seed}: {found}");
        let ratio = found[0]["cost_ns"].as_f64().unwrap() / truth;
        assert!((0.85..1.15).contains(&ratio), "seed {seed}: {ratio} of the true cost");
        assert_has(&found[0]["text"], "in the code between `MPI_");
        assert!(found[0]["headline"].as_str().unwrap().len() <= 80 && found[0]["advice"].is_string());
        assert_eq!(causes(&written(healthy), "-i job"), json!([]), "seed {seed}");
    }
}

#[test]
fn a_master_is_blamed_and_has_a_budget_of_its_own() {
    let mut job = MpiJob::new(5, 1);
    for worker in (0..STEPS).flat_map(|_| 1..5) {
        job.compute(worker, 3 * MS);
        (job.rank(0).site_offset, job.rank(worker).site_offset) = (0x1100, 0x1200);
        job.message(WORLD, worker, 0, 0, 8);
        job.compute(0, 2 * MS);
        job.message(WORLD, 0, worker, 0, 8);
    }
    let found = summary(&written(job), "-i job");
    assert_eq!(fields(&found["findings"], &["kind", "ranks"]), json!([["straggler", [0]]]));
    let groups = found["groups"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| json!([group["ranks"], in_ms(&group["total_ns"])]));
    assert_eq!(Value::from_iter(groups), json!([[[0], 2], [[1, 2, 3, 4], 8]]));
}

#[test]
fn a_member_of_an_ensemble_is_held_against_its_own_group() {
    let mut job = MpiJob::new(8, 2);
    let halves = job.split(WORLD, |rank| rank / 4);
    for _ in 0..STEPS {
        (0..8).for_each(|rank| job.compute(rank, [20, 20, 20, 20, 10, 13, 10, 10][rank as usize] * MS));
        halves.iter().for_each(|half| job.collective(*half, CollectiveKind::Allreduce, None, 8));
    }
    let scratch = written(job);
    assert_eq!(causes(&scratch, "-i job"), json!([["straggler", [5], 3]]));
    scratch.run("job --summary").says("makes 3 ranks wait").says("3 ms a step, 23%").says("\ngroups\n");
}

#[test]
fn a_wavefront_blames_nobody_and_its_efficiency_is_lost_to_serialisation() {
    let mut job = MpiJob::new(4, 2);
    for _ in 0..STEPS {
        for rank in 0..4 {
            job.compute(rank, 2 * MS);
            if rank < 3 {
                job.message(WORLD, rank, rank + 1, 0, 100);
            }
        }
        job.collective(WORLD, CollectiveKind::Barrier, None, 0);
    }
    let found = summary(&written(job), "-i job");
    assert_eq!(fields(&found["findings"], &["kind", "ranks"]), json!([["wait", []]]));
    assert_has(&found["findings"][0]["headline"], "wait for their turn");
    let percent = |key: &str| (found["efficiency"][0][key].as_f64().unwrap() * 100.0).round();
    assert_eq!(
        ["parallel", "load_balance", "serialisation", "transfer"].map(percent),
        [25.0, 100.0, 25.0, 100.0]
    );
    assert_eq!(
        fields(&found["efficiency"], &["bytes_within_hosts", "bytes_between_hosts"]),
        json!([[8_000, 4_000]])
    );
}

/// Rank 1 works for 4 ms in each step and rank 0 for 1 ms. Then they `exchange` one message.
fn uneven_pair(exchange: impl Fn(&mut MpiJob)) -> Value {
    let mut job = MpiJob::new(2, 1);
    for _ in 0..STEPS {
        job.compute(0, MS);
        job.compute(1, 4 * MS);
        exchange(&mut job);
    }
    summary(&written(job), "-i job")
}

#[test]
fn polling_and_probing_for_a_late_sender_is_waiting() {
    let polls = [Event::FailedPolls { count: 1_000, time_inside: 2 * MS }];
    for (function, events) in [("MPI_Iprobe", &polls[..]), ("MPI_Probe", &[]), ("MPI_Comm_rank", &[])] {
        let found = uneven_pair(|job| {
            let sent = if function == "MPI_Comm_rank" { 0 } else { job.rank(1).now };
            job.rank(0).call(function, sent, events);
            job.message(WORLD, 1, 0, 0, 8);
        });
        assert_eq!(in_ms(&found["messages"][0]["late_sender_ns"]), 3 * STEPS, "{function}");
        assert_eq!(
            (&found["findings"][0]["ranks"], in_ms(&found["findings"][0]["cost_ns"])),
            (&json!([1]), 3)
        );
        assert_eq!(found["budget"][0]["unsplit_ns"], 0);
    }
}

#[test]
fn a_send_that_lasts_until_its_receive_is_posted_waits_for_the_receiver() {
    let found = uneven_pair(|job| {
        let (communicator, tag, bytes, end) = (WORLD, 0, 1 << 20, job.rank(1).now + 10 * LATENCY_NS);
        let send =
            Event::Send { request: None, communicator, destination: 1, tag, bytes, mode: SendMode::Standard };
        job.rank(0).call("MPI_Sendrecv", end, &[send]);
        job.rank(1).call(
            "MPI_Sendrecv",
            end,
            &[Event::Received { request: None, communicator, source: 0, tag, bytes }],
        );
    });
    assert_eq!(found["messages"][0]["late_sender_ns"], 0);
    assert_eq!((&found["findings"][0]["ranks"], in_ms(&found["findings"][0]["cost_ns"])), (&json!([1]), 3));
}

#[test]
fn waiting_that_a_kernel_hides_costs_nothing() {
    // Rank 1 sends 3 ms late in each step, but both GPUs are busy until long after that.
    let mut job = MpiJob::new(2, 1);
    let step_start = |job: &MpiJob| job.ranks[0].now.max(job.ranks[1].now);
    let mut kernels = Vec::new();
    for _ in 0..STEPS {
        let start = step_start(&job);
        job.compute(1, 3 * MS);
        job.message(WORLD, 1, 0, 0, 8);
        kernels.push(start..start + 10 * MS);
        job.ranks.iter_mut().for_each(|rank| rank.now = start + 10 * MS);
    }
    job.finalize();
    let scratch = Scratch::new();
    job.write(&scratch.path("job"));
    for rank in 0..2 {
        let capture = job.database(&scratch.path("job"), rank);
        kernels.iter().for_each(|times| _ = capture.kernel("interior", job.recorded(rank, times.clone())));
    }
    let found = summary(&scratch, "-i job");
    assert_eq!(in_ms(&found["messages"][0]["late_sender_ns"]), 3 * STEPS);
    assert_eq!((&found["budget"][0]["wait_ns"], &found["findings"]), (&json!(0), &json!([])));
}

#[test]
fn a_finding_does_not_depend_on_the_shown_clocks_or_on_the_other_selected_ranks() {
    let mut job = MpiJob::new(6, 3);
    for _ in 0..STEPS {
        (0..6).for_each(|rank| job.compute(rank, if rank == 4 { 8 * MS } else { 5 * MS }));
        job.ring(WORLD, 0, 64);
        job.collective(WORLD, CollectiveKind::Allreduce, None, 8);
    }
    let scratch = written(job);
    for flags in ["", "--align none", "--align start", "--ranks 2-5"] {
        assert_eq!(causes(&scratch, &format!("-i job {flags}")), json!([["straggler", [4], 3]]), "{flags}");
    }
    let without_culprit = summary(&scratch, "-i job --ranks 0-3")["findings"].take();
    assert_eq!(fields(&without_culprit, &["ranks"]), json!([[[]]]));
    assert_has(&without_culprit[0]["headline"], "others that are not judged here");
}

#[test]
fn a_send_that_needs_its_receiver_in_mpi_waits_for_it_even_after_the_receive_was_posted() {
    let mut job = MpiJob::new(2, 1);
    let (communicator, tag, bytes, mode) = (WORLD, 0, 1 << 20, SendMode::Standard);
    for _ in 0..STEPS {
        let [send, receive] = [0, 1].map(|rank| job.rank(rank).new_request());
        job.rank(0).call(
            "MPI_Isend",
            0,
            &[Event::Send { request: Some(send), communicator, destination: 1, tag, bytes, mode }],
        );
        job.rank(1).call(
            "MPI_Irecv",
            0,
            &[Event::ReceivePosted { request: receive, communicator, source: Some(0), tag: Some(tag) }],
        );
        job.compute(0, MS);
        job.compute(1, 4 * MS);
        let end = job.rank(1).now + 10 * LATENCY_NS;
        job.rank(0).call("MPI_Test", end, &[Event::FailedPolls { count: 1_000, time_inside: 2 * MS }]);
        job.rank(0).call("MPI_Test", 0, &[Event::SendCompleted { request: send }]);
        job.rank(1).call(
            "MPI_Wait",
            end,
            &[Event::Received { request: Some(receive), communicator, source: 0, tag, bytes }],
        );
    }
    assert_eq!(causes(&written(job), "-i job"), json!([["straggler", [1], 3]]));
}

#[test]
fn work_that_is_uneven_between_collectives_is_no_pipeline() {
    let mut job = MpiJob::new(4, 1);
    for _ in 0..STEPS {
        for layer in 0..4 {
            (0..4).for_each(|rank| job.compute(rank, if rank == layer { 3 * MS } else { MS }));
            job.at_site(0x1100).collective(WORLD, CollectiveKind::Alltoall, None, 8);
        }
        (0..4).for_each(|rank| job.compute(rank, 5 * MS));
        job.at_site(0x1200).collective(WORLD, CollectiveKind::Allreduce, None, 8);
    }
    let found = summary(&written(job), "-i job")["findings"].take();
    assert_has(&found[0]["headline"], "whichever has most to do");
    assert_eq!(fields(&found, &["ranks"]), json!([[[]]]));
}
