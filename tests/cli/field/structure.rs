//! Spans come out on the right track, under the right parent.

use otf2_sys::*;
use rocpd_fixtures::{CPU, Capture, GPU0, GPU1};
use serde_json::json;

use crate::support::{Scratch, one_capture};

/// The outline of the calls, which must be the same in both formats.
fn lanes(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let without_name = |line: &String| line.split_once(": ").unwrap().1.to_owned();
    let in_otf2: Vec<_> = scratch.otf2(arguments).outline().iter().map(without_name).collect();
    assert_eq!(scratch.perfetto(arguments).outline().iter().map(without_name).collect::<Vec<_>>(), in_otf2);
    in_otf2
}

#[test]
fn clipping_keeps_the_true_stack_in_whatever_order_the_rows_are() {
    let calls = [("top", 10..900), ("middle", 20..800), ("bottom", 30..450)];
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
        let (scratch, c) = one_capture();
        for (name, times) in order.map(|index| calls[index].clone()) {
            c.call(name, times);
        }
        assert_eq!(
            lanes(&scratch, "--start 400 --end 500 --clip"),
            ["top 400..500, >middle 400..500, >>bottom 400..450"]
        );
    }
}

#[test]
fn clipping_makes_no_parent_of_a_range_that_only_crosses() {
    let (scratch, c) = one_capture();
    c.range("earlier", 10..600);
    c.range("later", 300..900);
    assert_eq!(lanes(&scratch, "--start 400 --end 500 --clip"), ["earlier 400..500", "later 400..500"]);
}

#[test]
fn of_two_crossing_ranges_the_recorded_parent_keeps_its_children() {
    // After the renaming of ranges, no row says which kind it is.
    for (download_times, download) in [(10..50, "download 10..50"), (45..120, "download 45..120")] {
        let (scratch, c) = one_capture();
        c.region("MARKER_CORE_RANGE_API", "download", download_times);
        let epoch = c.region("MARKER_CORE_RANGE_API", "epoch", 40..90);
        c.call("hipMemset", 46..48).called_by(epoch);
        c.call("hipMemcpy", 60..70).called_by(epoch);
        assert_eq!(lanes(&scratch, ""), ["epoch 40..90, >hipMemset 46..48, >hipMemcpy 60..70", download]);
    }
}

#[test]
fn a_range_of_the_main_thread_covers_the_work_of_all_threads_and_others_only_their_own() {
    let (scratch, c) = one_capture();
    let launch = |tid, at: i64| {
        let call = c.call("hipLaunchKernel", at..at + 5).on_thread(tid);
        c.kernel("k", 1_000 + at..1_010 + at).on_thread(tid).launched_by(call);
    };
    c.range("iteration", 10..400);
    c.range("loss.backward", 100..300);
    c.range("MulBackward", 140..260).on_thread(8);
    for (tid, at) in [(7, 20), (9, 110), (8, 150), (9, 250), (8, 500)] {
        launch(tid, at);
    }
    let mut projected = scratch.otf2("--add gpu-ranges").outline();
    projected.retain(|line| line.contains("ROCTx Ranges"));
    let expected = [
        "Thread 7, ROCTx Ranges on GPU Agent-1: iteration 1020..1260, >loss.backward 1110..1260",
        "Thread 8, ROCTx Ranges on GPU Agent-1: MulBackward 1150..1160",
    ];
    assert_eq!(projected, expected);
}

#[test]
fn of_calls_that_share_an_id_the_last_before_the_work_has_its_arrow() {
    let (scratch, c) = one_capture();
    let early = c.call("early", 10..20);
    // Enough rows between them that they are not read together.
    c.sql("BEGIN");
    for n in 0..2_500 {
        c.call("hipGetLastError", 100 + 2 * n..101 + 2 * n);
    }
    c.sql("COMMIT");
    c.call("late", 6_000..6_010).launched_by(early);
    c.kernel("a", 30..40).launched_by(early);
    c.kernel("b", 6_020..6_030).launched_by(early);
    assert_eq!(scratch.perfetto("").arrows(), ["early@10 -> a@30", "late@6000 -> b@6020"]);
}

#[test]
fn both_profilers_rows_of_the_driver_openmp_and_rccl_look_the_same() {
    let convert = |categories: [&str; 5]| {
        let (scratch, c) = one_capture();
        let names = ["hipMemcpy", "PAGE_FAULT_WRITE_FAULT", "QUEUE_EVICT_SVM", "omp_task", "ncclAllGather"];
        for ((category, name), times) in
            categories.iter().zip(names).zip([10..50, 20..60, 70..70, 80..85, 90..95])
        {
            c.region(category, name, times);
        }
        scratch.otf2("")
    };
    let v3 = convert(["HIP_RUNTIME_API", "KFD_PAGE_FAULT", "KFD_EVENT_QUEUE", "OMPT", "RCCL_API"]);
    let systems = convert([
        "rocm_hip_api",
        "rocm_kfd_page_fault",
        "rocm_kfd_event_queue",
        "rocm_ompt_api",
        "rocm_rccl_api",
    ]);
    assert_eq!(systems, v3);
    assert_eq!(systems.outline()[1], "KFD Events: PAGE_FAULT_WRITE_FAULT 20..60, QUEUE_EVICT_SVM 70..70");
    assert_eq!(systems.span("omp_task").attributes["category"], "\"openmp\"");
    assert_eq!(systems.region("ncclAllGather").role, OTF2_REGION_ROLE_COLL_ALL2ALL);
}

#[test]
fn mpis_calls_have_their_roles_and_kokkos_instants_their_names() {
    let (scratch, c) = one_capture();
    let calls = [
        ("host", "MPI_Init", OTF2_REGION_ROLE_WRAPPER),
        ("mpi", "MPI_Barrier", OTF2_REGION_ROLE_BARRIER),
        ("mpi", "PMPI_Bcast", OTF2_REGION_ROLE_COLL_ONE2ALL),
        ("mpi", "MPI_Gatherv", OTF2_REGION_ROLE_COLL_ALL2ONE),
        ("mpi", "mpi_alltoall_", OTF2_REGION_ROLE_COLL_ALL2ALL),
        ("mpi", "MPI_Isend", OTF2_REGION_ROLE_POINT2POINT),
    ];
    for (start, (category, name, _)) in (10..).step_by(10).zip(calls) {
        c.region(category, name, start..start + 5);
    }
    c.event("kokkos").details(r#"{"name": "halo buffer"}"#).sample("kokkos", 100);
    let trace = scratch.otf2("");
    for (_, name, role) in calls {
        assert_eq!(
            (name, trace.region(name).role, trace.region(name).paradigm),
            (name, role, OTF2_PARADIGM_MPI)
        );
    }
    assert_eq!(trace.span("halo buffer").outline(), "halo buffer 100..100");
    assert_eq!(trace.region("halo buffer").paradigm, OTF2_PARADIGM_KOKKOS);
}

#[test]
fn the_sizes_of_messages_are_selected_with_their_library() {
    let (scratch, c) = one_capture();
    for (time, track) in [(10, "RCCL Comm Send"), (20, "MPI Comm Recv")] {
        c.event(track).value(c.counter(track, "bytes", CPU), 4096.0).sample(track, time);
    }
    for (category, series) in [("rccl_api", "RCCL Comm Send [bytes]"), ("mpi", "MPI Comm Recv [bytes]")] {
        let metrics = scratch.otf2(&format!("--categories {category}")).metrics();
        assert!(metrics.len() == 1 && metrics[0].starts_with(series), "{metrics:?}");
    }
}

#[test]
fn a_copy_to_the_host_that_names_no_gpu_goes_with_its_streams_kernels() {
    let (scratch, c) = one_capture();
    for (stream, gpu) in [(1, GPU0), (2, GPU1)] {
        c.kernel("k", 10..20).set("agent_id", gpu).set("stream_id", stream);
        c.copy(gpu, CPU, 8, 30..40).set("src_agent_id", CPU).set("stream_id", stream);
    }
    let expected = [(1, 1), (2, 2)].map(|(gpu, stream)| {
        format!("GPU Agent-{gpu}, Stream {stream}: k 10..20, MEMORY_COPY_DEVICE_TO_HOST 30..40")
    });
    assert_eq!(scratch.otf2("--group-by stream").outline(), expected);
    assert_eq!(scratch.perfetto("").outline(), expected);
}

/// Ranges that each open one nanosecond after the one before, from 1,001 on, and are open for a millisecond.
fn open_requests(c: &Capture, count: u32) {
    let category = c.string("MARKER_CORE_RANGE_API");
    let name = c.string("request");
    c.sql(&format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
         INSERT INTO {{event}} (id, category_id) SELECT 1000 + i, {category} FROM n;
         INSERT INTO {{region}} (tid, start, end, name_id, event_id)
         SELECT 7, id, id + 1000000, {name}, id FROM {{event}} WHERE id > 1000"
    ));
}

#[test]
fn thousands_of_open_requests_get_a_lane_each() {
    let (scratch, c) = one_capture();
    open_requests(&c, 65_536);
    assert_eq!(scratch.perfetto("").outline().len(), 65_536);
    assert_eq!(scratch.otf2("--end 5200 --inclusive false").outline().len(), 4_200);
}

#[test]
fn the_lane_limit_stops_only_a_trace_that_would_hold_those_spans() {
    let (scratch, c) = one_capture();
    c.kernel("k", 500_000..500_010).launched_by(c.call("hipLaunchKernel", 400_000..400_005));
    open_requests(&c, 65_537);
    let run = scratch.run("-i . -o t.pftrace").fails_with("run.db: Thread 7: more than 65,536 spans overlap");
    scratch.run("-i . --list").succeeds().says("request");
    scratch.run("-i . --summary").succeeds().says("request");

    let remedy = run.stderr.split_once("Leave them out with ").unwrap().1.split('.').next().unwrap();
    for selection in [remedy, "--categories kernel_dispatch,hip_api", "--start 300000 --end 600000"] {
        let trace = scratch.perfetto(selection);
        assert_eq!(trace.spans().map(|span| &*span.name).collect::<Vec<_>>(), ["hipLaunchKernel", "k"]);
    }
    assert_eq!(scratch.report()["rows"]["filtered"], json!(65_537));
    assert_eq!(scratch.perfetto("--end 1101 --clip").outline().len(), 100);
}
