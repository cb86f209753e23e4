//! Collectives as PyTorch's newer back ends and profilers record them.

use std::ops::Range;

use rocpd_fixtures::job::RCCL_KERNEL;
use rocpd_fixtures::pytorch::{Times, Trace};
use serde_json::{Value, json};

use crate::summary::{fields, summary};
use crate::support::Scratch;

const US: u64 = 1000;
const MS: u64 = 1000 * US;
const SLOW_RANK: u64 = 2;
const ROOT: u64 = 3;

fn arguments(operation: &str, sequence: Option<u64>) -> Value {
    let mut arguments = json!({
        "stream": 4, "Collective name": operation, "Group size": 4, "Process Group Name": "0",
        "Process Group Description": "default_pg", "Process Group Ranks": "[]",
    });
    sequence.inspect(|sequence| arguments["Seq"] = (*sequence).into());
    arguments
}

/// An operator with this `Rank`, and its kernel.
fn launch(trace: &mut Trace, mut arguments: Value, rank: u64, times: Range<u64>) {
    let called = times.start - 9 * US;
    trace.work("kernel", RCCL_KERNEL, called, times, arguments.clone());
    arguments["Rank"] = rank.into();
    trace.host("cpu_op", "record_param_comms", called - US..called + 2 * US, arguments);
}

/// Four ranks take 12 steps of 10 ms. Each computes for 6 ms, or the slow one for 9 ms, and has the rest to `communicate`.
fn job(communicate: impl Fn(&mut Trace, u64, Range<u64>)) -> Scratch {
    let scratch = Scratch::new();
    for rank in 0..4 {
        let mut trace = Trace::new(rank, Times::BaseFirst);
        trace.world_size = 4;
        for step in 1..=12 {
            let start = step * 10 * MS;
            let computed = start + if rank == SLOW_RANK { 9 * MS } else { 6 * MS };
            trace.host(
                "user_annotation",
                &format!("ProfilerStep#{step}"),
                start..start + 9990 * US,
                json!({}),
            );
            trace.work("kernel", "gemm", start + US, start + 20 * US..computed, json!({}));
            communicate(&mut trace, step, computed + 20 * US..start + 9900 * US);
        }
        scratch.write(&format!("in/{rank}.json"), trace.text());
    }
    scratch
}

fn assert_waiting_for_the_slow_rank(scratch: &Scratch) {
    let summary = summary(scratch, "-i in");
    assert_eq!(fields(&summary["budget"], &["wait_ns", "transfer_ns"])[0], json!([2250 * US, 880 * US]));
    assert_eq!(summary["findings"][0]["ranks"], json!([SLOW_RANK]));
}

/// The operation and the root of each collective record.
fn records(scratch: &Scratch, flags: &str) -> Vec<(u32, Option<u32>)> {
    let trace = scratch.otf2(&format!("-i in --add collectives {flags}"));
    let all = trace.locations.iter().flat_map(|location| &location.collectives);
    all.map(|collective| (collective.operation, collective.root)).collect()
}

#[test]
fn the_names_of_nccl2_are_the_same_operations() {
    for (name, operation) in [
        ("allGatherSingleImpl", otf2_sys::OTF2_COLLECTIVE_OP_ALLGATHER),
        ("reduceScatterSingleImpl", otf2_sys::OTF2_COLLECTIVE_OP_REDUCE_SCATTER),
        ("allToAllSingleImpl", otf2_sys::OTF2_COLLECTIVE_OP_ALLTOALL),
        ("all_to_all_v_single", otf2_sys::OTF2_COLLECTIVE_OP_ALLTOALLV),
    ] {
        let scratch = job(|trace, step, times| launch(trace, arguments(name, Some(step)), trace.rank, times));
        assert_eq!(records(&scratch, ""), [(operation, None); 48], "{name}");
    }
}

#[test]
fn a_batch_of_sends_and_receives_is_no_collective_of_its_group() {
    let scratch = job(|trace, step, times| {
        let end = times.end - trace.rank / 2 * (200 + step * step * 3) * US;
        launch(trace, arguments("batch_op_issue", Some(7)), trace.rank, times.start..end);
    });
    assert_eq!(records(&scratch, ""), []);
    assert!(scratch.report()["notes"].to_string().contains("found 24 inferred pairs"));
}

#[test]
fn a_kernel_that_is_recorded_as_part_of_a_collective_communicates_whatever_its_name() {
    assert_waiting_for_the_slow_rank(&job(|trace, _, times| {
        let name = "__amd_rocclr_batchMemOp.kd";
        trace.work("kernel", name, times.start - 9 * US, times, arguments("_allgather_base", None));
    }));
}

#[test]
fn a_collective_without_its_group_is_in_that_of_its_stream() {
    for is_numbered in [false, true] {
        assert_waiting_for_the_slow_rank(&job(|trace, step, times| {
            let called = times.start - 9 * US;
            trace.host("user_annotation", "nccl:all_reduce", called - US..called + 2 * US, json!({}));
            let recorded = match (step + trace.rank) % 3 {
                0 => json!({"stream": 4}),
                _ => arguments("allreduce", is_numbered.then_some(step)),
            };
            trace.work("kernel", RCCL_KERNEL, called, times, recorded);
        }));
    }
}

/// A broadcast that is over in 20 us on every rank, and then an all-reduce.
fn broadcasts(root: impl Fn(u64) -> u64, is_numbered: bool) -> Scratch {
    job(|trace, step, times| {
        let mut broadcast = arguments("broadcast", is_numbered.then_some(2 * step));
        if !is_numbered {
            broadcast["External id"] = step.into();
        }
        launch(trace, broadcast, root(trace.rank), times.start..times.start + 20 * US);
        let all_reduce = arguments("allreduce", is_numbered.then_some(2 * step + 1));
        launch(trace, all_reduce, trace.rank, times.start + 40 * US..times.end);
    })
}

#[test]
fn a_broadcast_has_its_root_as_a_position_among_the_members_in_the_trace() {
    let roots = |scratch: &Scratch, flags| {
        let mut records = records(scratch, flags);
        records.retain(|(operation, _)| *operation == otf2_sys::OTF2_COLLECTIVE_OP_BCAST);
        Vec::from_iter(records.into_iter().map(|(_, root)| root))
    };
    for is_numbered in [false, true] {
        let scratch = broadcasts(|_| ROOT, is_numbered);
        assert_eq!(roots(&scratch, ""), [Some(3); 48]);
        assert_eq!(roots(&scratch, "--ranks 1,3"), [Some(1); 24]);
        assert_eq!(roots(&scratch, "--ranks 0,1"), [None; 24]);
        assert_eq!(roots(&scratch, "--end +8ms"), [None; 3]);
    }
    assert_eq!(roots(&broadcasts(|rank| rank, true), ""), [None; 48]);
}

#[test]
fn waiting_never_exceeds_its_span() {
    let trace = broadcasts(|_| ROOT, true).otf2("-i in --add collectives --ranks 3");
    let waits = trace.spans().filter_map(|span| span.attributes.get("wait_ns"));
    assert_eq!(Vec::from_iter(waits), ["20000", "3000000"].repeat(12));
}

#[test]
fn a_root_in_the_header_of_an_on_demand_trace_is_not_taken_for_the_rank() {
    let scratch = broadcasts(|_| ROOT, true);
    for rank in 0..4 {
        let name = format!("in/{rank}.json");
        let text = String::from_utf8(scratch.read(&name)).unwrap();
        scratch.write(&name, text.replace(&format!("\"rank\":{rank}"), &format!("\"rank\":{ROOT}")));
    }
    let expected = [0, 1, 2, 3].map(|rank| format!("Rank {rank}: process (pid 50{rank})"));
    assert_eq!(scratch.otf2("-i in").processes(), expected);
}

/// Three stages pass five messages on. Those of the first are buffered, so they end before their receives begin.
fn pipeline_with_peers() -> Scratch {
    let scratch = Scratch::new();
    let mut traces = Vec::from_iter((0..3).map(|rank| Trace::new(rank, Times::BaseFirst)));
    for (step, sender) in (1..=5).flat_map(|step| [(step, 0), (step, 1)]) {
        let time = (10 * step + 4 * sender) * MS;
        let send = time..time + if sender == 0 { 50 * US } else { 2 * MS };
        for (rank, operation, key, peer, times) in [
            (sender, "send", "Dst Rank", sender + 1, send),
            (sender + 1, "recv", "Src Rank", sender, time + MS..time + 2 * MS),
        ] {
            let mut arguments = arguments(operation, None);
            (arguments[key], arguments["dtype"]) = (peer.into(), "Float".into());
            (arguments["In msg nelems"], arguments["Out msg nelems"]) = (step.into(), step.into());
            launch(&mut traces[rank as usize], arguments, peer, times);
        }
    }
    for (rank, trace) in traces.iter().enumerate() {
        scratch.write(&format!("rank{rank}.pt.trace.json"), trace.text());
    }
    scratch
}

#[test]
fn kernels_that_name_each_other_get_a_line_where_both_are_kept() {
    let scratch = pipeline_with_peers();
    let lines = |arguments: &str| {
        let messages = scratch.otf2(arguments).messages();
        assert!(messages.iter().all(|message| message.sent < message.received));
        let mut lines =
            Vec::from_iter(messages.iter().map(|message| (message.from, message.to, message.bytes)));
        lines.sort_unstable();
        lines
    };
    let from = |sender: u32| Vec::from_iter((1..=5).map(|step| (sender, sender + 1, 4 * step)));
    assert_eq!(lines(""), [from(0), from(1)].concat());
    assert_eq!(lines("--ranks 1-2"), from(1));
    assert_eq!(lines("--min-duration 100us"), from(1));
    assert_eq!(lines("--start +500us"), [&from(0)[1..], &from(1)].concat());
}
