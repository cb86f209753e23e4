//! What is written by default besides names and times, and the flags that change how it looks.

use otf2_sys::*;
use rocpd_fixtures::{CPU, GPU0, GPU1};
use serde_json::json;

use crate::support::one_capture;

#[test]
fn a_kernel_has_its_sizes_its_summed_counters_and_the_id_of_its_launch() {
    let (scratch, c) = one_capture();
    let (waves, other_instance) = (c.counter("SQ_WAVES", "", GPU0), c.counter("SQ_WAVES", "", GPU0));
    c.call("idle", 1..2);
    let kernel = c.kernel("k", 30..40).launched_by(c.call("launch", 10..20));
    kernel
        .value(waves, 10.0)
        .value(c.counter("stream", "", GPU0), 0.5)
        .value(waves, 20.0)
        .value(other_instance, 30.0);
    c.sql(
        "UPDATE {kernel_dispatch} SET stream_id = 3, grid_size_y = 2, grid_size_z = 5, workgroup_size_y = 4,
         workgroup_size_z = 6, group_segment_size = 1024, private_segment_size = 48",
    );
    let expected = "SQ_WAVES=60.0 category=\"kernel_dispatch\" correlation_id=3 dispatch_id=1 grid_x=4096 grid_y=2 grid_z=5 \
        lds_bytes=1024 scratch_bytes=48 stream=3 stream_13=0.5 workgroup_x=256 workgroup_y=4 workgroup_z=6";
    let trace = scratch.otf2("");
    assert_eq!(trace.span("k").described(), expected);
    assert_eq!(trace.span("launch").described(), "category=\"hip_api\" correlation_id=3");
    assert_eq!(trace.span("idle").described(), "category=\"hip_api\"");
    assert_eq!(
        (&*trace.region("k").description, &*trace.region("k").canonical_name),
        ("sgpr_count=32 arch_vgpr_count=64", "_Z1k0.kd")
    );
    assert!(trace.metrics().is_empty());
    assert_eq!(scratch.perfetto("").spans().last().unwrap().described(), expected);
}

#[test]
fn a_copy_has_its_size_and_agents_and_a_free_the_size_of_its_allocation() {
    let (scratch, c) = one_capture();
    c.copy(CPU, GPU1, 1 << 33, 10..20);
    c.free(4096, 50..60).on_thread(8);
    c.allocate(GPU0, 4096, 512, 30..40);
    let trace = scratch.otf2("");
    let copy = "bytes=8589934592 category=\"memory_copy\" correlation_id=1 dst_agent=\"GPU Agent-2\" src_agent=\"CPU Agent-0\" stream=0";
    assert_eq!(trace.span("MEMORY_COPY_HOST_TO_DEVICE").described(), copy);
    for name in ["MEMORY_ALLOCATE", "MEMORY_FREE"] {
        assert_eq!(trace.span(name).described(), "address=4096 bytes=512 category=\"memory_allocation\"");
    }
}

#[test]
fn graph_launches_hip_events_and_kfd_events_have_locations_and_details() {
    let (scratch, c) = one_capture();
    let launch =
        c.timed("graph_launch", "HIP_GRAPH", 10..20, &[("graph_exec_id", &5), ("kernel_dispatch_count", &2)]);
    c.kernel("node", 30..40).launched_by(launch).set("graph_exec_id", 5).set("graph_node_id", 9);
    let event = c.timed(
        "hip_event",
        "HIP_EVENT",
        41..42,
        &[("name_id", &c.string("record")), ("agent_id", &GPU0), ("queue_id", &2)],
    );
    event.set("hip_event_handle", 1e19).set("source_queue_id", 1);
    let details = json!({"kfd": {"migrate": {"start_address": u64::MAX, "dst_agent": {"handle": 4}, "error_code": -5, "trigger": "fault"}}});
    c.region("KFD_PAGE_MIGRATE", "migrate", 15..35)
        .details(&details.to_string())
        .value(c.counter("moved", "", GPU0), 8192.0);
    c.event("OMPT").sample("omp_lock", 50);

    let trace = scratch.otf2("");
    let expected = [
        "Thread 7: omp_lock 50..50",
        "Thread 7, HIP Graph Launch: [Graph Execution] 10..20",
        "KFD Events: migrate 15..35",
        "Thread 7, Compute on GPU Agent-1, Queue 1: node 30..40",
        "Thread 7, HIP Event on GPU Agent-1, Queue 2: record 41..42",
    ];
    assert_eq!(trace.outline(), expected);
    assert_eq!(
        trace.span("[Graph Execution]").described(),
        "category=\"hip_api\" correlation_id=1 graph_exec_id=5 kernel_dispatch_count=2"
    );
    assert!(trace.span("node").described().contains("graph_exec_id=5 graph_node_id=9"));
    assert_eq!(
        trace.span("record").described(),
        "category=\"hip_event\" correlation_id=3 hip_event_handle=10000000000000000000 source_queue_id=1"
    );
    let kfd = "category=\"kfd_events\" dst_agent=4 error_code=-5 moved=8192.0 start_address=18446744073709551615 trigger=\"fault\"";
    assert_eq!(trace.span("migrate").described(), kfd);
    assert_eq!(scratch.otf2("--no-annotate-kfd").span("migrate").described(), "category=\"kfd_events\"");
}

#[test]
fn samples_that_share_an_event_each_get_their_own_value_on_their_own_device() {
    let (scratch, c) = one_capture();
    for (gpu, watts) in [(GPU0, 150.0), (GPU1, 300.5)] {
        let event = c
            .event("amd_smi")
            .value(c.counter("temp", "°C", gpu), 40.0)
            .value(c.counter("power", "W", gpu), watts);
        event.sample("power", 10).sample("temp", 10);
        event.sample("fan", 10);
    }
    c.event("cpu_frequency").value(c.counter("frequency", "MHz", CPU), 2400.0).sample("frequency [3]", 20);
    c.region("timer_sampling", "main", 5..9).sample("timer_sampling", 5);
    c.event("amd_smi").value(c.counter("unsampled", "", GPU0), 1.0);

    let trace = scratch.otf2("");
    let expected = [
        "frequency [3] [10^6 Hz] of CPU Agent-0 of app (pid 7): 2400@20",
        "power [W] of GPU Agent-1 of app (pid 7): 150@10",
        "temp [°C] of GPU Agent-1 of app (pid 7): 40@10",
        "power [W] of GPU Agent-2 of app (pid 7): 300.5@10",
        "temp [°C] of GPU Agent-2 of app (pid 7): 40@10",
    ];
    assert_eq!(trace.metrics(), expected);
    assert!(
        trace
            .locations
            .iter()
            .all(|location| location.metrics.is_empty() != (location.kind == OTF2_LOCATION_TYPE_METRIC))
    );
    assert_eq!(trace.names(), ["main"]);
    assert_eq!(
        scratch.report()["anomalies"],
        json!({"sample_without_value": 2, "sample_repeats_region": 1, "unused_counter_value": 1})
    );
}

#[test]
fn streamed_counters_are_summed_per_sample_on_the_gpu_that_ran_the_kernel() {
    let (scratch, c) = one_capture();
    let counter = c.counter("TCC_HIT", "", GPU0);
    let kernel = c.kernel("k", 10..40).set("agent_id", GPU1);
    for (time, values) in [(20, [1.0, 2.0]), (30, [10.0, 20.0])] {
        let sample = kernel.sample("SPM", time);
        for value in values {
            c.insert(
                "pmc_event",
                &[
                    ("event_id", &kernel.event),
                    ("sample_id", &sample.id),
                    ("pmc_id", &counter),
                    ("value", &value),
                ],
            );
        }
    }
    let trace = scratch.otf2("");
    assert_eq!(trace.metrics(), ["TCC_HIT [] of GPU Agent-2 of app (pid 7): 3@20 30@30"]);
    assert!(!trace.span("k").attributes.contains_key("TCC_HIT"));
    assert!(scratch.otf2("--exclude-categories spm,amd_smi").metrics().is_empty());
    assert_eq!(scratch.report()["anomalies"], json!({}));
}

#[test]
fn gpu_work_is_grouped_by_thread_queue_or_stream() {
    let (scratch, c) = one_capture();
    c.kernel("a", 10..20).set("stream_id", 5);
    c.kernel("b", 30..40).set("stream_id", 6).on_thread(8);
    c.copy(GPU0, CPU, 8, 50..60).set("stream_id", 5);
    let copy = "MEMORY_COPY_DEVICE_TO_HOST 50..60";
    assert_eq!(scratch.otf2("--group-by thread").locations.len(), 3);
    assert_eq!(
        scratch.otf2("--group-by queue").outline(),
        [&format!("Copy to CPU Agent-0: {copy}"), "Compute on GPU Agent-1, Queue 1: a 10..20, b 30..40"]
    );
    assert_eq!(
        scratch.otf2("--group-by stream").outline(),
        [&format!("GPU Agent-1, Stream 5: a 10..20, {copy}"), "GPU Agent-1, Stream 6: b 30..40"]
    );
}

#[test]
fn agents_are_numbered_by_the_index_that_is_asked_for() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20).set("agent_id", GPU1);
    for (index, name) in
        [("absolute", "GPU Agent-6"), ("relative", "GPU Agent-2"), ("type-relative", "GPU-1")]
    {
        let trace = scratch.otf2(&format!("--agent-index-value {index}"));
        assert_eq!(trace.locations[0].name, format!("Thread 7, Compute on {name}, Queue 1"));
    }
}

#[test]
fn kernels_of_one_function_get_distinct_short_names_and_keep_their_full_ones() {
    let (scratch, c) = one_capture();
    c.kernel("void ns::k<float>(int)", 10..20).set("region_name_id", c.string("forward"));
    c.kernel("void ns::k<half>(int)", 30..40);
    let short = scratch.otf2("--kernel-names short");
    assert_eq!(short.names(), ["ns::k<float>", "ns::k<half>"]);
    let descriptions: Vec<_> =
        short.names().iter().map(|name| short.region(name).description.split(" [").next().unwrap()).collect();
    assert_eq!(descriptions, ["void ns::k<float>(int)", "void ns::k<half>(int)"]);
    assert_eq!(scratch.otf2("--kernel-names mangled").names(), ["_Z1k0.kd", "_Z1k1.kd"]);

    let renamed = scratch.otf2("--kernel-rename");
    assert_eq!(renamed.names(), ["forward", "void ns::k<half>(int)"]);
    assert_eq!(renamed.span("forward").attributes["kernel"], "\"void ns::k<float>(int)\"");
}

#[test]
fn gpus_can_be_written_as_threads_of_their_process() {
    let (scratch, c) = one_capture();
    c.kernel("k", 30..40).launched_by(c.call("launch", 10..20));
    let places = |arguments| {
        scratch
            .otf2(arguments)
            .locations
            .into_iter()
            .map(|location| (location.kind, location.group))
            .collect::<Vec<_>>()
    };
    let thread = (OTF2_LOCATION_TYPE_CPU_THREAD, "app (pid 7)".to_owned());
    assert_eq!(
        places(""),
        [thread.clone(), (OTF2_LOCATION_TYPE_ACCELERATOR_STREAM, "GPU Agent-1 of app (pid 7)".into())]
    );
    assert_eq!(places("--gpus-as-threads"), [thread.clone(), thread]);
}

#[test]
fn a_sample_never_takes_the_value_of_another_counter_or_a_sum_over_devices() {
    let (scratch, c) = one_capture();
    let (first, second) = (c.counter("temp", "C", GPU0), c.counter("temp", "C", GPU1));
    c.counter("power", "W", GPU0);
    c.event("amd_smi").value(first, 55.0).sample("temp", 10).sample("power", 10);
    c.event("amd_smi").value(first, 50.0).value(second, 60.0).sample("temp", 20);
    assert_eq!(scratch.otf2("").metrics(), ["temp [C] of GPU Agent-1 of app (pid 7): 55@10"]);
    assert_eq!(scratch.report()["anomalies"], json!({"sample_without_value": 2, "unused_counter_value": 2}));
}
