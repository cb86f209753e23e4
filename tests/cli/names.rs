//! The flags that give kernels, ranges and tracks other names.

use rocpd_fixtures::job::RCCL_KERNEL;
use rocpd_fixtures::{CPU, GPU0, Process};

use crate::support::{Scratch, one_capture};

const GELU: &str =
    "void at::native::vectorized_elementwise_kernel<4, at::native::GeluFunctor<float>>(int, char**)";
const FILL: &str =
    "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>>(int, char**)";
const ADD: &str = "aten::add, seq = 12, op_id = 36, sizes = [[2, 3], [2, 3], []]";

#[test]
fn short_names_tell_kernels_apart_and_are_the_same_on_every_rank() {
    let scratch = Scratch::new();
    for (rank, kernels) in [(0, &[GELU, "void solve<double>(double*, int)"][..]), (1, &[GELU, FILL])] {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        for (start, name) in [10, 30].into_iter().zip(kernels) {
            c.kernel(name, start..start + 10);
        }
    }
    let trace = scratch.otf2("--kernel-names short");
    let [gelu, "solve", gelu_again, fill] = trace.names()[..] else { panic!("{:?}", trace.names()) };
    assert!(gelu == gelu_again && gelu.contains("Gelu") && fill.contains("Fill"), "{gelu}, {fill}");
    assert!(gelu.len() < GELU.len() * 2 / 3, "{gelu}");
    assert!(trace.region(gelu).description.starts_with(GELU));

    let perfetto = scratch.perfetto("--kernel-names short");
    let slice = perfetto.spans().find(|span| span.name == fill).unwrap();
    assert_eq!(slice.attributes["kernel"], format!("{FILL:?}"));
}

#[test]
fn an_rccl_kernel_shows_its_collective() {
    let (scratch, c) = one_capture();
    for (start, call) in [(100, "ncclAllReduce"), (200, "ncclAllGather")] {
        c.region("RCCL_API", call, start..start + 20);
        c.kernel(RCCL_KERNEL, start + 50..start + 60)
            .launched_by(c.call("hipExtLaunchKernel", start + 5..start + 9));
    }
    let short = scratch.otf2("--kernel-names short --categories kernel_dispatch");
    assert_eq!(short.names(), ["ncclAllReduce", "ncclAllGather"]);
    assert_eq!(scratch.otf2("").span(RCCL_KERNEL).attributes["collective"], "\"ncclAllReduce\"");
}

#[test]
fn a_kernel_can_be_named_by_the_innermost_range_that_launched_it() {
    let (scratch, c) = one_capture();
    c.range("step", 10..90);
    c.range(ADD, 20..40);
    c.kernel("a", 200..210).launched_by(c.call("launch", 22..24));
    c.kernel("b", 220..230).launched_by(c.call("launch", 50..52));
    c.kernel("c", 240..250).launched_by(c.call("launch", 60..62).on_thread(8));
    c.kernel("d", 260..270).launched_by(c.call("launch", 95..97));
    // Where HIP calls are not traced, a kernel has the id of its range.
    c.kernel("e", 280..290).launched_by(c.range("untraced", 100..110));

    let flags = "--kernel-names range --categories kernel_dispatch";
    let trace = scratch.otf2(flags);
    assert_eq!(trace.names(), [ADD, "step", "step", "d", "untraced"]);
    assert_eq!(trace.span("untraced").attributes["kernel"], "\"e\"");
    assert_eq!(
        scratch.otf2(&format!("{flags} --range-names short --kernels add|^b$")).names(),
        ["aten::add", "step"]
    );
}

#[test]
fn short_range_names_drop_what_pytorch_appends_and_args_keeps_it() {
    let (scratch, c) = one_capture();
    c.range("load, then decode", 1..5);
    c.range(ADD, 10..20);
    c.kernel("k", 50..60).launched_by(c.call("launch", 12..14));
    c.range("aten::add, seq = 13, op_id = 37", 30..40);

    let trace = scratch.otf2("--range-names short --add gpu-ranges --categories marker_api,gpu_range");
    assert_eq!(trace.names(), ["load, then decode", "aten::add", "aten::add", "aten::add"]);
    assert_eq!(trace.region_group("marker_api").len(), 2);
    assert_eq!(trace.span("aten::add").described(), r#"category="marker_api""#);

    let flags = "--range-names short --add args";
    let expected = r#"op_id=36 seq=12 sizes="[[2, 3], [2, 3], []]""#;
    assert!(scratch.otf2(flags).span("aten::add").described().ends_with(expected));
    let perfetto = scratch.perfetto(flags);
    assert!(perfetto.spans().any(|span| span.name == "aten::add" && span.described().ends_with(expected)));
}

#[test]
fn short_range_names_are_offered_where_they_would_fold_very_many_texts() {
    let (scratch, c) = one_capture();
    c.sql("BEGIN");
    for number in 1..=10_000 {
        c.range(&format!("aten::add, seq = {number}"), 2 * number..2 * number + 1);
    }
    c.sql("COMMIT");
    let is_offered = |flags: &str| {
        let run = scratch.run(&format!("-i run.db -f pftrace {flags}")).succeeds();
        run.stderr.contains("--range-names short")
    };
    assert_eq!(["", "--end 10%", "--range-names short"].map(is_offered), [true, false, false]);
}

#[test]
fn short_track_names_begin_with_what_tells_them_apart() {
    let scratch = Scratch::new();
    for rank in [3, 12] {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        c.range("step", 10..50);
        c.kernel("k", 60..70).set("queue_id", 2).launched_by(c.call("launch", 20..25));
        c.copy(CPU, GPU0, 8, 80..90).on_thread(8).launched_by(c.call("copy", 30..35).on_thread(8));
    }
    let trace = scratch.otf2("--track-names short --add gpu-ranges,busy");
    let names: Vec<_> = trace.locations.iter().take(6).map(|location| &*location.name).collect();
    let on_gpu = ["GPU 1 ranges", "GPU 1 queue 2", "copies to GPU 1, thread 8", "GPU 1 busy"];
    assert!(names[..2].contains(&"main") && names[..2].contains(&"thread 8"), "{names:?}");
    assert_eq!(names[2..], on_gpu);
    let groups: Vec<_> = trace.groups.iter().map(|group| &*group.name).collect();
    assert_eq!(groups, ["Rank 03", "Rank 12", "GPU 1 of Rank 03", "GPU 1 of Rank 12"]);
    assert_eq!(trace.nodes[2].name, "GPU 1");
    assert_eq!(trace.nodes[2].properties["model"], "\"AMD Instinct MI300X\"");
}

#[test]
fn the_kernels_of_gin_and_of_symmetric_memory_communicate() {
    let (scratch, c) = one_capture();
    let names = [
        "void gin::sdma::lsaAllReduceTwoShotKernel<float, 8>(ncclDevComm)",
        "void ncclGinA2AKernel<true>(unsigned long)",
        "void dda::common::ddaBroadcastFabricLL128<true>(char**, char*)",
        "c10d::symmetric_memory::barrier_kernel(unsigned int**, int)",
        "c10d::symmetric_memory::wait_signal_kernel(unsigned int**, int)",
        "c10d::nccl_extension::all_to_all_lsa_kernel(unsigned long)",
        "barrier_kernel(int*)",
    ];
    (100..).step_by(100).zip(names).for_each(|(start, name)| _ = c.kernel(name, start..start + 100));
    let run = scratch.run("run.db --summary gpus --summary-format json").succeeds();
    let gpu = &serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap()["gpus"][0];
    assert_eq!([&gpu["exposed_comm_ns"], &gpu["compute_ns"]], [600, 100]);
}
