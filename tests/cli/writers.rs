//! What the newer profilers and tracers really write.

use rocpd_fixtures::rpd::{Session, Version};
use rocpd_fixtures::{CPU, GPU0, Process};

use crate::support::{Scratch, one_capture};

#[test]
fn the_copies_of_a_batch_share_one_location() {
    let (scratch, c) = one_capture();
    let call = c.call("hipMemcpyBatchAsync", 10..20);
    (0..600).for_each(|_| _ = c.copy(CPU, GPU0, 1000, 100..200).launched_by(call));
    c.copy(CPU, GPU0, 1000, 150..250);
    let spans: Vec<_> = scratch.otf2("").locations.iter().map(|location| location.lane.spans.len()).collect();
    assert_eq!(spans, [1, 600, 1]);
}

#[test]
fn a_download_under_openmp_has_its_direction_from_its_name() {
    let (scratch, c) = one_capture();
    c.copy(CPU, GPU0, 64, 10..20).set("src_agent_id", GPU0);
    c.copy(GPU0, CPU, 64, 30..40).set("dst_agent_id", GPU0);
    let trace = scratch.otf2("--add arrows");
    let expected = [
        "Thread 7, Copy to CPU Agent-0: MEMORY_COPY_DEVICE_TO_HOST 30..40",
        "Thread 7, Copy to GPU Agent-1: MEMORY_COPY_HOST_TO_DEVICE 10..20",
    ];
    assert_eq!(trace.outline(), expected);
    let records = trace.locations.iter().flat_map(|location| &location.rma);
    let count = |word| records.clone().filter(|record| record.starts_with(word)).count();
    assert_eq!([count("get"), count("put")], [1, 1]);
}

#[test]
fn pc_samples_are_left_out_with_a_note() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20);
    let event = c.event("PC_SAMPLING").id;
    c.sql(&format!(
        "CREATE TABLE rocpd_gpu_pc_sample{{suffix}} AS SELECT 15 AS timestamp, {event} AS event_id"
    ));
    let run = scratch.run("run.db").succeeds().says("note: run.db: its PC samples are left out");
    assert!(!run.stderr.contains("warning"));
}

#[test]
fn a_unit_loses_its_prefix_to_the_exponent() {
    let (scratch, c) = one_capture();
    for (name, unit) in [("a", "MB"), ("b", "KiB"), ("c", "mW"), ("d", "%"), ("e", "Messages")] {
        c.event("amd_smi").value(c.counter(name, unit, CPU), 1.0).sample(name, 10);
    }
    let metrics = scratch.otf2("").metrics();
    let units: Vec<_> = metrics.iter().map(|metric| metric.split(['[', ']']).nth(1).unwrap()).collect();
    assert_eq!(units, ["10^6 B", "2^10 B", "10^-3 W", "%", "Messages"]);
}

#[test]
fn every_rank_stands_at_its_index_among_mpis_locations() {
    let scratch = Scratch::new();
    for rank in 0..4 {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        c.region("mpi", "MPI_Init", 10..20);
        let mut random = fastrand::Rng::with_seed(1);
        for round in (1..30).filter(|_| rank > 0) {
            let end = round * 3_000_000 + random.i64(0..1_000_000);
            let waits = [0; 4].map(|_| random.i64(50_000..300_000));
            c.region("mpi", "MPI_Allreduce", end - waits[rank as usize]..end + rank * 100);
        }
    }
    let trace = scratch.otf2("--add collectives");
    let (.., listed) = trace.member_groups.iter().find(|group| group.0 == "MPI_LOCATIONS").unwrap();
    let threads: Vec<_> = listed.iter().map(|id| &trace.locations[*id as usize].name).collect();
    assert_eq!(threads, ["Thread 100", "Thread 101", "Thread 102", "Thread 103"]);
    assert_eq!(trace.communicators[0].members, listed[1..]);
}

/// As the back end for rocprofiler-sdk records an upload, on a host with two CPUs.
fn upload(session: &Session, gpu: i64, bytes: i64, time: i64) {
    let call = session.call("hipMemcpyAsync", &format!(r#"{{"sizeBytes":"{bytes}"}}"#), time..time + 5);
    let cut = bytes % (1 << 32);
    session.insert(
        "copyapi",
        &[("api_ptr_id", &call), ("size", &cut), ("srcDevice", &0), ("dstDevice", &(gpu + 2))],
    );
    session.op(Some(call), 0, ["MEMORY_COPY_HOST_TO_DEVICE", ""], time + 10..time + 20);
}

#[test]
fn an_rpd_copy_is_on_the_gpu_of_its_call_or_on_none_and_has_its_whole_size() {
    let scratch = Scratch::new();
    let copies_on = |kernel_gpus: &[i64], copy_gpus: &[i64]| {
        _ = std::fs::remove_file(scratch.path("run.rpd"));
        let session = Session::create(&scratch.path("run.rpd"), Version::Three, 7);
        for gpu in kernel_gpus {
            session.kernel(session.kernel_call("hipLaunchKernel", 0, 1, 1..2), *gpu, "k", 3..4);
        }
        copy_gpus.iter().for_each(|gpu| upload(&session, *gpu, 5 << 30, 100 + 100 * gpu));
        let trace = scratch.otf2("");
        let copies = trace.spans().filter(|span| span.name.starts_with("MEMORY_COPY"));
        assert!(copies.clone().all(|span| span.attributes["bytes"] == (5_u64 << 30).to_string()));
        copies
            .map(|span| span.attributes.get("dst_agent").cloned().unwrap_or_default())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(copies_on(&[3], &[3]), r#""GPU Agent-3""#);
    assert_eq!(copies_on(&[1, 2], &[1, 2]), r#""GPU Agent-1" "GPU Agent-2""#);
    assert_eq!(copies_on(&[1, 2], &[2]), "");
}

#[test]
fn the_nodes_of_one_rpd_file_are_hosts_on_one_clock() {
    let scratch = Scratch::new();
    for node in 0..2 {
        let session = Session::on_node(&scratch.path("run.rpd"), Version::Three, 1000, node);
        let start = 10 + 100 * node;
        session.kernel(
            session.kernel_call("hipLaunchKernel", 0, 1, start..start + 5),
            1 + 1000 * node,
            "k",
            start + 10..start + 20,
        );
    }
    let outline = scratch.otf2("").outline();
    assert_eq!(outline[3], "Thread 1000, Compute on GPU Agent-1, Queue 0: k 120..130");
    let processes = &scratch.report()["processes"];
    assert!(
        processes[0]["host"] == "node 0" && processes[1]["host"] == "node 1" && processes[1]["pid"] == 1000
    );
}

#[test]
fn the_tracers_own_rows_need_no_domain() {
    let scratch = Scratch::new();
    let session = Session::create(&scratch.path("run.rpd"), Version::Three, 7);
    session.annotation("", "BLOCKING", "", 10..20);
    session.sql("UPDATE rocpd_api SET domain_id = 140737351234568");
    assert_eq!(scratch.otf2("").span("BLOCKING").attributes["category"], r#""rpd_tracer""#);
    assert_eq!(scratch.report()["warnings"], serde_json::json!([]));
}

#[test]
fn an_rpd_file_without_rows_says_so() {
    let scratch = Scratch::new();
    Session::create(&scratch.path("run.rpd"), Version::Three, 7);
    scratch.run("run.rpd").fails_with("run.rpd: it holds no events");
    scratch.run(".").fails_with("run.rpd: passed over: it holds no events");
}
