//! The trace does not depend on the threads, the memory or the order of the rows.

use rocpd_fixtures::workload::{Order, write_job};

use crate::support::{Scratch, one_capture};

#[test]
fn any_number_of_threads_any_memory_limit_and_any_row_order_give_the_same_trace() {
    let scratch = Scratch::new();
    scratch.workload("job", 70_000, 2);
    write_job(&scratch.path("scrambled"), 70_000, 2, Order::Scrambled);
    std::fs::create_dir(scratch.path("spill")).unwrap();
    let convert = |arguments: &str| {
        let run = scratch
            .run(&format!("{arguments} -v -o t.otf2 -f otf2 pftrace --add all --temp-dir spill"))
            .succeeds();
        let files = scratch
            .snapshot()
            .into_iter()
            .filter(|(path, _)| path.starts_with(scratch.path("t")) || path.ends_with("t.def"));
        (files.collect::<Vec<_>>(), scratch.read("t.pftrace"), !run.stderr.contains("spilled 0 B"))
    };
    let (otf2, perfetto, spilled) = convert("-i job -j 1");
    assert!(!spilled);
    assert!(convert("-i job -j 7") == (otf2.clone(), perfetto.clone(), false));
    assert!(convert("-i job --memory-limit 32M") == (otf2.clone(), perfetto, true));
    // Flow ids come from row ids, so only the OTF2 files can be equal here.
    assert!(matches!(convert("-i scrambled --memory-limit 32M"), (files, _, true) if files == otf2));
    assert_eq!(std::fs::read_dir(scratch.path("spill")).unwrap().count(), 0);

    let trace = crate::support::otf2::read(&scratch.path("t.otf2"));
    assert_eq!(
        trace.spans().filter(|span| span.attributes["category"] != "\"gpu_range\"").count(),
        2 * 69_993
    );
}

#[test]
fn threads_that_spill_side_by_side_give_the_same_trace() {
    let scratch = Scratch::new();
    write_job(&scratch.path("job"), 300_000, 1, Order::Scrambled);
    scratch.run("-i job -o alone.pftrace -j 1").succeeds();
    let run = scratch.run("-i job -o together.pftrace -v -j 2 --memory-limit 56M").succeeds();
    assert!(run.stderr.contains("threads: 2;") && !run.stderr.contains("spilled 0 B"), "{}", run.stderr);
    assert!(scratch.read("alone.pftrace") == scratch.read("together.pftrace"));
}

#[test]
fn the_default_memory_limit_stays_inside_the_limits_of_the_shell() {
    let scratch = Scratch::new();
    scratch.workload("job", 1_000, 1);
    for limit in ["ulimit -v 409600", "ulimit -d 409600"] {
        let run = scratch.run_after(limit, "-i job -o t.otf2 -v -j 1").succeeds();
        run.says("rows may fill 43.50 MiB");
    }
}

#[test]
fn a_percentage_counts_from_the_earliest_and_latest_rows_wherever_they_stand() {
    let (scratch, c) = one_capture();
    for times in [500..600, 0..9_000, 100..200, 300..1_100, 700..800] {
        c.call("call", times);
    }
    c.kernel("k", 400..450);
    scratch.otf2("--start 20% --end 60%");
    let report = scratch.report();
    assert_eq!((&report["window_start_ns"], &report["window_end_ns"]), (&300.into(), &700.into()));
}

#[test]
fn a_spill_that_fails_is_an_error_of_the_run_and_not_of_an_input() {
    let scratch = Scratch::new();
    scratch.workload("job", 70_000, 1);
    scratch
        .run("-i job --memory-limit 32M --temp-dir /proc --keep-going")
        .fails_with("error: cannot spill to /proc");
    scratch.run("-i job --temp-dir nowhere").fails_with("cannot spill to nowhere");
}

#[test]
fn a_hundred_thousand_levels_nest_on_one_location() {
    let (scratch, c) = one_capture();
    c.range("level", 1..1_000_000);
    c.sql(
        "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
         INSERT INTO {region} (tid, name_id, event_id, start, end) SELECT tid, name_id, event_id, i, 1000000 - i FROM n, {region}",
    );
    let trace = scratch.otf2("--add all");
    assert_eq!((trace.locations.len(), trace.spans().last().unwrap().depth), (1, 99_999));
}
