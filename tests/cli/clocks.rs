//! Each host gets one clock shift.

use rocpd_fixtures::Process;
use serde_json::json;

use crate::support::Scratch;

/// Two ranks on `a`, which start at 100 and 110, and one on `b`, which starts at 5000.
fn job() -> Scratch {
    let scratch = Scratch::new();
    for (rank, host, start, delay) in [(0, "a", 100, 0), (1, "a", 110, 0), (2, "b.cluster", 5_000, 30)] {
        let c = scratch.capture(&format!("{rank}.db"), &Process { start, ..Process::rank(rank, host) });
        let t = start + delay;
        c.mark("sync", t + 10);
        c.mark("sync", t + 20 + delay);
        if rank == 0 {
            c.region("RCCL_API", "ncclBroadcast", t + 60..t + 65);
        }
        c.region("RCCL_API", "ncclAllReduce", t + 70..t + 80 + 2 * delay);
        c.region("RCCL_API", "ncclAllReduce", t + 200..t + 300);
    }
    scratch
}

/// By host.
fn shifts(scratch: &Scratch, arguments: &str) -> Vec<i64> {
    let trace = scratch.otf2(arguments);
    let shifts: Vec<_> = scratch.report()["clocks"]["shifts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|host| host["shift_ns"].as_i64().unwrap())
        .collect();
    let in_trace = trace.nodes.iter().filter_map(|node| node.properties.get("clock_shift_ns"));
    assert_eq!(in_trace.map(|shift| shift.parse().unwrap()).collect::<Vec<i64>>(), shifts);
    shifts
}

#[test]
fn several_hosts_are_aligned_by_their_earliest_start_and_told_that_this_is_coarse() {
    let scratch = job();
    let trace = scratch.otf2("");
    assert_eq!(
        trace.locations.iter().map(|location| location.lane.spans[0].start).collect::<Vec<_>>(),
        [5_010, 5_020, 5_040]
    );
    assert!(trace.nodes[0].properties["clock_alignment"].contains("coarse"));
    assert_eq!(scratch.report()["processes"][1]["clock_shift_ns"], 4_900);
    scratch.run("-i .").succeeds().says("aligned by start (coarse").says("offset +4.9 us");
    assert!(scratch.perfetto("").process_labels[1].contains("shifted by 4900 ns, aligned by start (coarse"));
}

#[test]
fn one_host_is_left_alone_but_selecting_one_keeps_the_jobs_axis() {
    let scratch = job();
    assert_eq!(shifts(&scratch, "-i 0.db 1.db"), [0]);
    assert_eq!(scratch.report()["clocks"]["method"], json!("none"));
    assert_eq!(shifts(&scratch, "--ranks 1"), [4_900]);
    assert_eq!(shifts(&scratch, "--align none"), [0, 0]);
}

#[test]
fn the_first_event_stands_in_for_a_start_that_was_not_recorded() {
    let scratch = job();
    scratch.capture("3.db", &Process { start: 0, ..Process::rank(3, "c") }).kernel("k", 700..800);
    assert_eq!(shifts(&scratch, ""), [4_900, 0, 4_300]);
}

#[test]
fn a_marker_aligns_the_hosts() {
    let scratch = job();
    assert_eq!(shifts(&scratch, "--align marker:sync"), [(5_040 - 110 + 5_080 - 120) / 2, 0]);
    assert_eq!(shifts(&scratch, "--align marker:sync#2"), [5_080 - 120, 0]);

    scratch.tiny("3.db", &Process::rank(3, "c"));
    scratch.run("-i . --align marker:sync").fails_with("the marker `sync` is missing for the hosts c");
}

#[test]
fn a_file_gives_the_offsets() {
    let scratch = job();
    scratch.write("offsets", "\u{feff}# measured\r\na\t+25\r\n\r\nb -4000 # short name\r\nunused 1\r\n");
    assert_eq!(shifts(&scratch, "--align offsets"), [25, -4_000]);
    for (content, message) in [
        ("a 1\n", "an offset is missing for the hosts b.cluster"),
        ("a 1\nb 1.5\n", "offsets: line 2: expected a host, a blank and a whole number"),
        ("a 1\nb 2\na 3\n", "line 3: a has two offsets"),
        ("a 0\nb -6000\n", "2.db: the clock shift of -6000 ns takes the time"),
    ] {
        scratch.write("offsets", content);
        scratch.run("-i . --align offsets").fails_with(message);
    }
    scratch.run("-i . --align strat").exits(2).says("expected auto, collectives, none, start");
}
