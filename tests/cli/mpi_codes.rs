//! Codes that use MPI and no RCCL: one time axis, who waits for whom, and their names.

use rocpd_fixtures::job::{Fault, Recording, Solver};
use rocpd_fixtures::{CPU, GPU0, Process};
use serde_json::json;

use crate::findings::blamed;
use crate::lockstep::{MS, assert_has, causes, first_finding};
use crate::summary::{fields, summary};
use crate::support::{Scratch, one_capture};

const RECORDINGS: [(Recording, &str); 3] = [
    (Recording::Full, "-i job"),
    (Recording::KernelsOnly, "-i job"),
    (Recording::Systems, r"-i job --rank-from=-(\d+)\.db"),
];

fn written(recording: Recording, fault: Option<Fault>) -> Scratch {
    let scratch = Scratch::new();
    Solver { hosts: 3, recording, fault, ..Solver::default() }.write(&scratch.path("job"));
    scratch
}

/// The widest spread of the marks that all ranks made at one true instant.
fn clock_error(scratch: &Scratch, arguments: &str) -> u64 {
    let trace = scratch.otf2(&format!("--categories marker_mark {arguments}"));
    let times = |probe: usize| {
        trace.locations.iter().filter_map(move |location| Some(location.lane.spans.get(probe)?.start))
    };
    (0..3).map(|probe| times(probe).max().unwrap() - times(probe).min().unwrap()).max().unwrap()
}

#[test]
fn hosts_come_onto_one_axis_whatever_was_recorded() {
    for (recording, input) in RECORDINGS {
        assert!(clock_error(&written(recording, None), input) < 20_000, "{recording:?}");
    }
}

#[test]
fn a_marker_that_repeats_gives_the_drift_too() {
    let scratch = Scratch::new();
    Solver { hosts: 2, steps: 400, ..Solver::default() }.write(&scratch.path("job"));
    let [all, first] = ["residual", "boundary#2"]
        .map(|name| clock_error(&scratch, &format!("-i job --align marker:{name}")));
    assert!(all < 5_000 && first > 10 * all, "{all} {first}");
}

#[test]
fn two_runs_of_one_code_are_not_aligned() {
    let scratch = Scratch::new();
    for (seed, host) in [(1, "node000"), (2, "node001")] {
        Solver { seed, hosts: 2, ..Solver::default() }.write(&scratch.path(&seed.to_string()));
        std::fs::rename(scratch.path(&format!("{seed}/{host}")), scratch.path(host)).unwrap();
    }
    scratch.otf2("-i node000 node001");
    assert_eq!(scratch.report()["clocks"]["method"], "start");
}

#[test]
fn the_rank_at_fault_is_found_whether_or_not_mpis_calls_were_recorded() {
    for (recording, input) in RECORDINGS {
        let scratch = written(recording, Some(Fault::MoreCells { rank: 5 }));
        assert_eq!(blamed(&scratch, input), json!([[[5], "step 20"]]), "{recording:?}");
        assert_has(&first_finding(&scratch, input)["text"], "in `flux`");

        let scratch = written(recording, Some(Fault::SlowHost { rank: 6 }));
        // Kernels alone show one gap on every rank, be it the late host or the wait for it.
        let (cause, place) = match recording {
            Recording::KernelsOnly => (json!([["idle", [], 3]]), "before `pack`"),
            _ => (json!([["straggler", [6], 3]]), "in `boundary`"),
        };
        assert_eq!(causes(&scratch, input), cause, "{recording:?}");
        assert_has(&first_finding(&scratch, input)["text"], place);
    }
}

#[test]
fn neither_a_slow_link_nor_a_healthy_run_blames_a_rank() {
    for (recording, input) in RECORDINGS {
        assert_eq!(causes(&written(recording, None), input), json!([]), "{recording:?}");
        let scratch = written(recording, Some(Fault::SlowLink { host: 2 }));
        assert_eq!(blamed(&scratch, input), json!([]), "{recording:?}");
        let kind = if recording == Recording::Systems { "exposed_communication" } else { "idle" };
        assert_eq!(first_finding(&scratch, input)["kind"], kind);
    }
}

#[test]
fn a_gpu_whose_host_is_in_mpi_communicates_but_one_whose_host_writes_a_file_is_idle() {
    let (scratch, capture) = one_capture();
    capture.kernel("a", 100..200);
    capture.range("MPI_Waitall", 150..500);
    capture.region("mpi", "MPI_File_write_at_all", 500..1_000);
    capture.kernel("b", 1_000..1_100);
    let all = summary(&scratch, "-i run.db");
    assert_eq!(fields(&all["gpus"], &["unsplit_ns", "idle_ns"]), json!([[300, 500]]));
    assert_has(&all["findings"][0]["text"], "the I/O call `MPI_File_write_at_all`");
    assert_eq!((all["calls"][1]["name"].as_str(), &all["ranges"]), (Some("MPI_Waitall"), &json!([])));
}

#[test]
fn only_the_thread_that_launches_explains_a_gap() {
    let (scratch, capture) = one_capture();
    capture.kernel("a", MS..2 * MS).launched_by(capture.call("hipLaunchKernel", 100..200));
    capture.range("write_restart", 2 * MS..9 * MS);
    capture.region("OMPT", "omp_sync_region_wait", 3 * MS..9 * MS).on_thread(8);
    capture
        .kernel("b", 9 * MS + 300..10 * MS)
        .launched_by(capture.call("hipLaunchKernel", 9 * MS + 100..9 * MS + 200));
    let text = first_finding(&scratch, "-i run.db")["text"].to_string();
    assert!(text.contains("in `write_restart`") && !text.contains("omp_"), "{text}");
}

#[test]
fn pages_that_a_kernel_waits_for_are_copies() {
    let (scratch, capture) = one_capture();
    let bytes = capture.counter("KFD_PAGE_MIGRATE", "", CPU);
    capture.kernel("k", 1_000..2_000).set("agent_id", GPU0);
    capture.region("KFD_PAGE_MIGRATE", "PAGE_MIGRATE_PAGEFAULT_GPU", 1_100..1_700).value(bytes, 4_096.0);
    capture.region("KFD_PAGE_MIGRATE", "PAGE_MIGRATE_PREFETCH", 1_800..1_900).value(bytes, 4_096.0);
    let all = summary(&scratch, "-i run.db");
    assert_eq!(fields(&all["gpus"], &["compute_ns", "exposed_copy_ns"]), json!([[400, 600]]));
    assert_eq!(fields(&all["copies"], &["total_ns", "bytes"]), json!([[600, 4_096], [100, 4_096]]));
    assert_has(&all["findings"][0]["text"], "PAGE_MIGRATE_PAGEFAULT_GPU");
}

#[test]
fn coalescing_keeps_the_time_of_each_paradigm() {
    let scratch = written(Recording::Systems, None);
    let time = |flags: &str, category: &str| {
        let trace = scratch.otf2(&format!("-i job {flags}"));
        let category = format!("{category:?}");
        let in_category = trace.spans().filter(|span| span.attributes["category"] == category);
        (in_category.map(|span| span.end - span.start).sum::<u64>(), trace.spans().count())
    };
    for category in ["mpi", "hip_api"] {
        let (whole, spans) = time("", category);
        for flags in ["--coalesce 100us", "--coalesce 10ms", "--max-size 100K"] {
            let (coalesced, fewer) = time(flags, category);
            assert!(coalesced == whole && fewer < spans, "{flags}: {coalesced} against {whole}");
        }
    }
}

#[test]
fn the_variable_that_the_profiler_was_told_gives_the_ranks() {
    let scratch = Scratch::new();
    for rank in 0..2 {
        let environment =
            json!({"ROCPROF_MPI_RANK_VAR": "TASK", "TASK": rank.to_string(), "SLURM_PROCID": "0"});
        scratch.tiny(&format!("{rank}.db"), &Process { pid: 9 - rank, environment, ..Process::default() });
    }
    scratch.otf2("-i .");
    assert_eq!(fields(&scratch.report()["processes"], &["rank", "pid"]), json!([[0, 9], [1, 8]]));
}

#[test]
fn without_ranks_the_user_is_told_where_to_get_them() {
    let scratch = written(Recording::Systems, None);
    scratch.run("-i job --ranks 3").fails_with("pass --rank-from");
    assert_has(&summary(&scratch, "-i job")["notes"], "--rank-from");
}
