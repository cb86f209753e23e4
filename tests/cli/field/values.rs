//! Counters and sizes come out with the values that were measured.

use rocpd_fixtures::{CPU, Capture, GPU0, GPU1, Inserted};
use serde_json::json;

use crate::support::{Scratch, one_capture};

/// Like `name: 5@100 6@200`. Perfetto's trace must have the same points.
fn series(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let points = |line: &String| line.rsplit_once(':').unwrap().1.to_owned();
    let mut in_perfetto: Vec<_> = scratch.perfetto(arguments).counters().iter().map(points).collect();
    let metrics = scratch.otf2(arguments).metrics();
    let mut in_otf2: Vec<_> = metrics.iter().map(points).collect();
    in_perfetto.sort();
    in_otf2.sort();
    assert_eq!(in_perfetto, in_otf2);

    // The unit stands in the last brackets.
    let shorten = |line: &String| format!("{}:{}", line.rsplit_once(" [").unwrap().0, points(line));
    let mut series: Vec<_> = metrics.iter().map(shorten).collect();
    series.sort();
    series
}

#[test]
fn one_event_may_hold_a_whole_poll_of_a_gpu() {
    let (scratch, c) = one_capture();
    let power = c.counter("device_power", "W", GPU0);
    let temperature = c.counter("device_temp", "C", GPU0);
    let link = c.counter("xgmi_read", "KB", GPU0);
    for (time, step) in [(100, 0.0), (200, 1.0)] {
        let poll = c.event("amd_smi");
        poll.value(power, 410.0 + step).sample("device_power [0]", time);
        poll.value(temperature, 48.0 + step).sample("device_temp [0]", time);
        poll.value(link, 7.0 + step).sample("xgmi_read [Link 0]", time);
        poll.value(link, 90.0 + step).sample("xgmi_read [Link 1]", time);
    }
    let expected = [
        "device_power [0]: 410@100 411@200",
        "device_temp [0]: 48@100 49@200",
        "xgmi_read [Link 0]: 7@100 8@200",
        "xgmi_read [Link 1]: 90@100 91@200",
    ];
    assert_eq!(series(&scratch, ""), expected);
    assert_eq!(scratch.report()["anomalies"], json!({}));
}

#[test]
fn a_tracks_name_finds_its_value_in_whatever_order_they_were_written() {
    let (scratch, c) = one_capture();
    let poll = c.event("amd_smi");
    poll.value(c.counter("device_power", "W", GPU0), 410.0).value(c.counter("device_temp", "C", GPU0), 48.0);
    poll.sample("device_temp [0]", 100);
    poll.sample("device_power [0]", 100);
    assert_eq!(series(&scratch, ""), ["device_power [0]: 410@100", "device_temp [0]: 48@100"]);
}

#[test]
fn gauges_of_one_event_are_never_summed_nor_guessed() {
    let (scratch, c) = one_capture();
    let frequency = c.counter("frequency", "MHz", CPU);
    let poll = c.event("cpu_frequency");
    poll.value(frequency, 1500.0).sample("cpu 0", 100);
    poll.value(frequency, 3700.0).sample("cpu 1", 100);
    let expected = ["cpu 0: 1500@100", "cpu 1: 3700@100"];
    assert_eq!(series(&scratch, ""), expected);

    // Nothing says which of two values is the one sample's.
    c.event("cpu_frequency").value(frequency, 1.0).value(frequency, 2.0).sample("cpu 0", 200);
    assert_eq!(series(&scratch, ""), expected);
    assert_eq!(scratch.report()["anomalies"], json!({"sample_without_value": 1, "unused_counter_value": 2}));
}

#[test]
fn a_replayed_kernels_counter_is_the_mean_of_its_passes() {
    let (scratch, c) = one_capture();
    let waves = c.counter("SQ_WAVES", "", GPU0);
    let hits = c.counter("TCC_HIT", "", GPU0);
    let kernel = c.kernel("k", 100..200).value(waves, 30.0).value(waves, 10.0);
    // Only the second pass collected the hits.
    for (counter, value) in [(waves, 35.0), (waves, 25.0), (hits, 9.0)] {
        kernel.value(counter, value);
        c.sql(r#"UPDATE {pmc_event} SET extdata = '{"replay_pass": 1}' WHERE id = last_insert_rowid()"#);
    }
    assert_eq!(series(&scratch, "--add counters"), ["SQ_WAVES: 50@100", "TCC_HIT: 9@100"]);
    assert_eq!(scratch.otf2("").span("k").attributes["SQ_WAVES"], "50.0");
}

fn stream_value(c: &Capture, kernel: Inserted<'_>, counter: i64, tick: i64, value: f64) {
    let sample = kernel.value(counter, value).sample("SPM", tick);
    c.sql(&format!(
        "UPDATE {{pmc_event}} SET sample_id = {} WHERE id = (SELECT max(id) FROM {{pmc_event}})",
        sample.id
    ));
}

#[test]
fn samples_in_gpu_ticks_are_placed_inside_their_kernel() {
    let (scratch, c) = one_capture();
    let waves = c.counter("SQ_WAVES", "", GPU0);
    let first = c.kernel("first", 9_000_000..9_000_400);
    let second = c.kernel("second", 9_001_000..9_001_100);
    for (kernel, tick, value) in
        [(first, 520, 2.0), (first, 510, 1.0), (first, 550, 3.0), (second, 700, 4.0), (second, 710, 5.0)]
    {
        stream_value(&c, kernel, waves, tick, value);
    }
    assert_eq!(series(&scratch, ""), ["SQ_WAVES: 1@9000000 2@9000100 3@9000400 4@9001000 5@9001100"]);
    assert_eq!(scratch.report()["anomalies"], json!({"sample_in_ticks": 5}));
    assert_eq!(scratch.otf2("--start 0%").clock, (9_000_000, 9_001_100));
    assert_eq!(scratch.report()["window_start_ns"], 9_000_000);
}

#[test]
fn ticks_whose_kernel_has_no_times_are_left_out() {
    let (scratch, c) = one_capture();
    c.call("hipLaunchKernel", 9_000_000..9_000_010);
    stream_value(&c, c.kernel("k", 0..0), c.counter("SQ_WAVES", "", GPU0), 510, 1.0);
    assert_eq!(series(&scratch, ""), [""; 0]);
    assert_eq!(scratch.report()["anomalies"], json!({"untimed": 2}));
}

#[test]
fn memory_in_use_is_withheld_where_frees_were_not_recorded() {
    let (scratch, c) = one_capture();
    c.allocate(GPU0, 0x1000, 64, 10..20);
    c.allocate(GPU0, 0x2000, 64, 50..60);
    // A program that never frees does hold ever more.
    let climbing = ["Memory in use: 64@20 128@60"];
    assert_eq!(series(&scratch, "--add memory"), climbing);
    assert_eq!(scratch.report()["notes"], json!([]));

    c.call("hipFree", 30..40);
    for selection in ["", "--categories memory_allocation", "--start 45"] {
        assert_eq!(series(&scratch, &format!("--add memory {selection}")), [""; 0]);
        assert!(scratch.report()["notes"][0].as_str().unwrap().contains("allocations but not their frees"));
    }

    // rocprofiler-systems records no free, even where no call shows that there was one.
    c.sql("DELETE FROM {event} WHERE id IN (SELECT event_id FROM {region}); DELETE FROM {region}");
    assert_eq!(series(&scratch, "--add memory"), climbing);
    c.sql(&format!("UPDATE {{event}} SET category_id = {}", c.string("rocm_memory_allocate")));
    assert_eq!(series(&scratch, "--add memory"), [""; 0]);
}

#[test]
fn a_negative_size_is_no_size_however_it_was_stored() {
    let (scratch, c) = one_capture();
    c.copy(CPU, GPU0, -1, 10..20);
    // What is above the signed maximum is stored as a real number.
    c.copy(CPU, GPU1, 0, 30..40).set("size", u64::MAX as f64);
    c.allocate(GPU0, 0x1000, -1, 50..60);
    c.kernel("k", 70..80).set("grid_size_x", -4).set("group_segment_size", -1);
    let (otf2, perfetto) = (scratch.otf2(""), scratch.perfetto(""));
    assert_eq!(otf2.spans().chain(perfetto.spans()).count(), 8);
    for span in otf2.spans().chain(perfetto.spans()) {
        assert!(
            ["bytes", "grid_x", "lds_bytes"].iter().all(|name| !span.attributes.contains_key(*name)),
            "{span:?}"
        );
    }
    assert_eq!(scratch.report()["anomalies"], json!({"invalid_size": 5}));
}

#[test]
fn a_table_of_arguments_in_an_unknown_layout_costs_only_the_arguments() {
    let (scratch, c) = one_capture();
    c.call("hipMemset", 10..20).argument("dst", "0x10");
    c.kernel("k", 30..40).value(c.counter("SQ_WAVES", "", GPU0), 12.0);
    c.sql("PRAGMA legacy_alter_table = ON; ALTER TABLE {arg} RENAME COLUMN value TO content");
    assert_eq!(series(&scratch, "--add args,counters"), ["SQ_WAVES: 12@30"]);
    assert!(
        scratch.report()["notes"][0]
            .as_str()
            .unwrap()
            .contains("the table of arguments has an unknown layout")
    );
}
