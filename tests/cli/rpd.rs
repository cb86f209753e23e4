//! The rpd format of rocmProfileData.

use rocpd_fixtures::rpd::{Session, VERSIONS, Version};
use serde_json::json;

use crate::support::Scratch;

fn one_session(version: Version) -> (Scratch, Session) {
    let scratch = Scratch::new();
    let session = Session::create(&scratch.path("run.rpd"), version, 7);
    (scratch, session)
}

/// The row by which a file shows that it was recorded through roctracer.
fn record_through_roctracer(session: &Session) {
    session.annotation("rpd_tracer", "hcc_activity_callback", "count=1", 1..2);
}

#[test]
fn every_kind_of_row_is_converted_in_both_versions() {
    for version in VERSIONS {
        let (scratch, s) = one_session(version);
        record_through_roctracer(&s);
        let launch = s.kernel_call("hipLaunchKernel", 0x20, 8, 20..30);
        s.kernel(launch, 2, "gemm", 40..50);
        s.op(Some(s.copy_call(0x20, 4096, 31..35)), 2, ["CopyDeviceToHost", ""], 50..60);
        let fill = s.call("hipMemsetAsync", "dst=0x7f00 | sizeBytes=0x100 | stream=0x20", 36..38);
        s.op(Some(fill), 2, ["FillBuffer", ""], 60..70);
        s.op(Some(s.call("hipStreamWaitEvent", "", 39..40)), 2, ["Barrier", ""], 70..71);
        s.range("ready", 80..80);
        s.annotation("python", "forward", "", 15..85);
        s.range("step", 10..90);
        s.gauge(4, "sclk", "800", 5..45);
        s.gauge(4, "sclk", "1700", 45..95);

        let trace = scratch.otf2("");
        let mut outline = trace.outline();
        outline.sort();
        let expected = [
            "Thread 7, Compute on GPU Agent-2, Queue 0: gemm 40..50",
            "Thread 7, Copy to CPU Agent-0: CopyDeviceToHost 50..60",
            "Thread 7, Copy to GPU Agent-2: FillBuffer 60..70",
            "Thread 7, HIP Event on GPU Agent-2, Queue 0: Barrier 70..71",
            "Thread 7: hcc_activity_callback 1..2, step 10..90, >forward 15..85, >>hipLaunchKernel 20..30, \
             >>hipMemcpyAsync 31..35, >>hipMemsetAsync 36..38, >>hipStreamWaitEvent 39..40, >>ready 80..80",
        ];
        assert_eq!(outline, expected);
        assert_eq!(trace.processes(), ["process (pid 7)"]);
        assert_eq!(
            trace.span("gemm").described(),
            "category=\"kernel_dispatch\" correlation_id=1 dispatch_id=1 grid_x=512 grid_y=1 grid_z=1 stream=32 \
             workgroup_x=64 workgroup_y=1 workgroup_z=1"
        );
        let attribute = |span, name| trace.span(span).attributes[name].as_str();
        assert_eq!(
            [attribute("CopyDeviceToHost", "bytes"), attribute("FillBuffer", "bytes")],
            ["4096", "256"]
        );
        let range_category = if version == Version::Two { "\"user\"" } else { "\"python\"" };
        assert_eq!(
            ["hipLaunchKernel", "step", "ready", "forward", "hcc_activity_callback"]
                .map(|span| attribute(span, "category")),
            ["\"hip_api\"", "\"marker_api\"", "\"marker_mark\"", range_category, "\"rpd_tracer\""]
        );

        let trace = scratch.perfetto("");
        let arrows = [
            "hipLaunchKernel@20 -> gemm@40",
            "hipMemcpyAsync@31 -> CopyDeviceToHost@50",
            "hipMemsetAsync@36 -> FillBuffer@60",
        ];
        assert_eq!(trace.arrows(), arrows);
        assert_eq!(trace.counters(), ["sclk [gpu 4]: 800@5 1700@45"]);
        let report = scratch.report();
        assert_eq!(
            [&report["rows"]["written"], &report["anomalies"], &report["warnings"]],
            [&json!(14), &json!({}), &json!([])]
        );
    }
}

#[test]
fn a_grid_is_in_work_items_or_left_out() {
    for (callback, of_plain_launch) in [
        ("hcc_activity_callback", Some("512")),
        ("RocprofDataSource::buffer_callback", Some("8")),
        ("rpdflush", None),
    ] {
        let (scratch, s) = one_session(Version::Three);
        s.annotation("rpd_tracer", callback, "", 1..2);
        s.kernel(s.kernel_call("hipLaunchKernel", 0, 8, 10..20), 0, "plain", 30..40);
        s.kernel(s.kernel_call("hipExtModuleLaunchKernel", 0, 128, 20..30), 0, "extended", 40..50);
        let trace = scratch.otf2("");
        let grid = |kernel| trace.span(kernel).attributes.get("grid_x").map(String::as_str);
        assert_eq!([grid("plain"), grid("extended")], [of_plain_launch, Some("128")]);
    }
}

#[test]
fn the_ops_of_a_graph_get_its_stream_and_a_span_but_no_sizes() {
    let (scratch, s) = one_session(Version::Two);
    let launch = s.call("hipGraphLaunch", "graphExec = 0x2492 | stream = 0x10", 10..20);
    s.op(Some(launch), 2, ["Task", "norm"], 30..40);
    s.op(Some(launch), 2, ["CopyDeviceToDevice", ""], 40..50);
    let split = s.copy_call(0, 4096, 21..22);
    s.op(Some(split), 2, ["CopyHostToDevice", ""], 60..70);
    s.op(Some(split), 2, ["CopyHostToDevice", ""], 70..80);

    let trace = scratch.otf2("--add all");
    assert_eq!(
        trace.span("norm").described(),
        "category=\"kernel_dispatch\" correlation_id=1 dispatch_id=1 stream=16"
    );
    assert!(trace.spans().all(|span| !span.attributes.contains_key("bytes")));
    assert_eq!(trace.span("HIP graph").outline(), "HIP graph 30..50");
}

#[test]
fn a_bandwidth_is_that_of_the_copies_whose_sizes_are_known() {
    let (scratch, s) = one_session(Version::Two);
    s.op(Some(s.copy_call(0, 5000, 10..20)), 0, ["CopyDeviceToDevice", ""], 1000..2000);
    s.op(Some(s.call("hipGraphLaunch", "", 20..30)), 0, ["CopyDeviceToDevice", ""], 2000..6000);
    scratch.run("-i run.rpd --summary").succeeds().says(" 5 GB/s");
}

#[test]
fn a_kernel_without_a_description_has_the_name_that_its_call_recorded() {
    let (scratch, s) = one_session(Version::Two);
    s.kernel(s.kernel_call("hipLaunchKernel", 0, 8, 10..20), 0, "", 30..40);
    s.sql(&format!("UPDATE rocpd_kernelapi SET kernelName_id = {}", s.string("gemm")));
    assert_eq!(scratch.otf2("").names(), ["hipLaunchKernel", "gemm"]);
}

#[test]
fn arguments_are_taken_apart_if_they_have_names() {
    for version in VERSIONS {
        let (scratch, s) = one_session(version);
        s.call("hipMalloc", "ptr=0x7f00 | size=0x200", 10..20);
        s.call("hipFree", r#"{"ptr": "0x7f00", "flags": 3}"#, 20..30);
        s.call("hipOther", "a text = not a name", 30..40);
        let trace = scratch.otf2("--add args");
        let expected = [
            r#"category="hip_api" ptr="0x7f00" size="0x200""#,
            r#"category="hip_api" flags="3" ptr="0x7f00""#,
            r#"args="a text = not a name" category="hip_api""#,
        ];
        assert_eq!(trace.spans().map(|span| span.described()).collect::<Vec<_>>(), expected);
        assert!(scratch.otf2("").spans().all(|span| span.attributes.len() == 1));
    }
}

#[test]
fn counters_go_with_their_kernels_and_unusable_values_are_counted() {
    let (scratch, s) = one_session(Version::Three);
    let kernel = s.kernel(s.kernel_call("hipLaunchKernel", 0, 8, 10..20), 1, "k", 30..40);
    s.counter_value(kernel, "SQ_WAVES", 12.0);
    s.counter_value(kernel + 1, "SQ_WAVES", 99.0);
    s.gauge(0, "sclk", "N/A", 10..20);
    assert_eq!(scratch.otf2("").span("k").attributes["SQ_WAVES"], "12.0");
    assert_eq!(scratch.report()["anomalies"], json!({"sample_without_value": 1, "unused_counter_value": 1}));
}

#[test]
fn each_session_and_each_pid_in_it_is_a_process_with_its_own_ops() {
    for version in VERSIONS {
        let (scratch, first) = one_session(version);
        let _idle = Session::create(&scratch.path("run.rpd"), version, 8);
        let second = Session::create(&scratch.path("run.rpd"), version, 9);
        // Sessions write at the same time.
        for (session, name, start) in [(&first, "a", 100), (&second, "b", 200), (&first, "c", 300)] {
            session.kernel(
                session.kernel_call("hipLaunchKernel", 0, 8, start..start + 5),
                0,
                name,
                start + 10..start + 20,
            );
            session.range(&name.to_uppercase(), start - 1..start + 6);
        }
        second.op(None, 1, ["KernelExecution", "unlaunched"], 400..410);
        second.pid.set(10);
        second.tid.set(10);
        second.kernel(second.kernel_call("hipLaunchKernel", 0, 8, 50..55), 1, "forked", 60..70);
        second.gauge(0, "sclk", "800", 10..20);

        let trace = scratch.otf2("");
        assert_eq!(trace.processes(), ["process (pid 7)", "process (pid 9)", "process (pid 10)"]);
        let expected = [
            "Thread 7: A 99..106, >hipLaunchKernel 100..105, C 299..306, >hipLaunchKernel 300..305",
            "Thread 7, Compute on GPU Agent-0, Queue 0: a 110..120, c 310..320",
            "Thread 9: B 199..206, >hipLaunchKernel 200..205",
            "Thread 9, Compute on GPU Agent-0, Queue 0: b 210..220",
            "Unknown Thread, Compute on GPU Agent-1, Queue 0: unlaunched 400..410",
            "Thread 10: hipLaunchKernel 50..55",
            "Thread 10, Compute on GPU Agent-1, Queue 0: forked 60..70",
        ];
        assert_eq!(trace.outline(), expected);
        let report = scratch.report();
        let read: Vec<_> =
            report["processes"].as_array().unwrap().iter().map(|process| &process["rows"]["read"]).collect();
        assert_eq!(read, [7, 4, 2]);
        assert_eq!([&report["anomalies"], &report["warnings"]], [&json!({}), &json!([])]);
    }
}

#[test]
fn a_copy_of_a_file_counts_once_but_another_run_with_its_pid_does_not() {
    let (scratch, s) = one_session(Version::Two);
    s.call("hipInit", "", 10..20);
    scratch.write("copy.rpd", scratch.read("run.rpd"));
    assert_eq!(scratch.otf2("").names(), ["hipInit"]);
    assert_eq!(scratch.report()["warnings"], json!([]));

    Session::create(&scratch.path("again.rpd"), Version::Two, 7).call("hipFree", "", 30..40);
    scratch.run("-i .").succeeds().says("processes: 2").says("records no host");
}

#[test]
fn selections_and_names_work_as_for_rocpd() {
    let (scratch, s) = one_session(Version::Three);
    s.steps(3, 1);
    s.range("first", 999_999..1_000_950);
    s.kernel(s.kernel_call("hipLaunchKernel", 0, 8, 2_000_000..2_000_010), 3, "late", 2_000_020..2_000_030);
    let kernels =
        |flags: &str| scratch.otf2(&format!("--categories kernel_dispatch {flags}")).names().join(", ");
    assert_eq!(kernels(""), "kernel_0, kernel_1, kernel_2, late");
    assert_eq!(kernels("--kernel-rename"), "step 0, step 1, step 2, late");
    assert_eq!(kernels("--kernel-names range"), "step 0, step 1, step 2, late");
    assert_eq!(kernels("--kernels _[12]"), "kernel_1, kernel_2");
    assert_eq!(kernels("--gpus 3"), "late");
    assert_eq!(kernels("--dispatches 3"), "kernel_1");
    assert_eq!(kernels("--start 1001000 --end 1002000"), "kernel_1");
    assert_eq!(kernels("--start 50%"), "late");
    assert_eq!(kernels("--range first"), "kernel_0");
    scratch.run("-i run.rpd --list").succeeds().says("step").says("rpd");
    assert!(!scratch.otf2("--exclude-categories hip_api,rpd_tracer").names().contains(&"hipLaunchKernel"));
}

#[test]
fn a_file_of_several_parts_gives_one_trace_whatever_the_threads() {
    let (scratch, first) = one_session(Version::Three);
    first.steps(11_000, 0);
    Session::create(&scratch.path("run.rpd"), Version::Three, 8).steps(100, 1);
    let convert = |flags: &str| {
        scratch.run(&format!("-i run.rpd -o t.pftrace --report report.json {flags}")).succeeds();
        assert_eq!(scratch.report()["rows"]["written"], 7 * 11_100);
        scratch.read("t.pftrace")
    };
    assert!(convert("-j 1") == convert("-j 4"));
}

#[test]
fn rows_that_a_table_has_lost_are_warned_of() {
    for (damage, message, anomaly) in [
        ("DELETE FROM rocpd_op", "at least 20 rows are missing from `rocpd_op`", "missing_row"),
        ("DELETE FROM rocpd_op WHERE id = 5", "at least 1 row is missing from `rocpd_op`", "missing_row"),
        (
            "DELETE FROM rocpd_api_ops WHERE id > 17",
            "at least 3 rows are missing from `rocpd_api_ops`",
            "missing_row",
        ),
        (
            "DELETE FROM rocpd_monitor WHERE id < 3",
            "at least 2 rows are missing from `rocpd_monitor`",
            "missing_row",
        ),
        (
            "DELETE FROM rocpd_api WHERE id = 2147483652",
            "at least 1 row is missing from `rocpd_api`",
            "missing_row",
        ),
        ("DELETE FROM rocpd_api WHERE id = 3", "missing_launch", "missing_launch"),
        ("DELETE FROM rocpd_kernelapi WHERE api_ptr_id = 3", "missing_row", "missing_row"),
        (
            "DELETE FROM rocpd_api; DELETE FROM sqlite_sequence",
            "session 0 never wrote its calls",
            "missing_launch",
        ),
        ("DELETE FROM rocpd_string WHERE string = 'step 4'", "dangling_id", "dangling_id"),
    ] {
        let (scratch, s) = one_session(Version::Two);
        record_through_roctracer(&s);
        s.steps(10, 0);
        s.sql(damage);
        scratch.run("-i run.rpd --report report.json").succeeds().says(message);
        assert!(scratch.report()["anomalies"][anomaly].is_u64(), "{damage}");
    }
}

#[test]
fn an_unknown_version_is_warned_of_and_an_unknown_layout_is_refused() {
    let (scratch, s) = one_session(Version::Three);
    s.range("step", 10..20);
    s.sql("UPDATE rocpd_metadata SET value = '4' WHERE tag = 'schema_version'");
    scratch.run("-i run.rpd").succeeds().says("warning: run.rpd: its rpd schema version is 4");
    assert_eq!(scratch.otf2("").names(), ["step"]);
    s.sql("ALTER TABLE rocpd_op DROP gpuId");
    scratch
        .run("-i run.rpd")
        .fails_with("run.rpd: an rpd file of unknown schema: `rocpd_op` has no column `gpuId`");
}
