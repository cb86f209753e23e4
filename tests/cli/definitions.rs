//! What an OTF2 archive defines for viewers. The reader checks OTF2's rules in every test; these are the
//! inputs that put them to the test.

use std::collections::{BTreeMap, BTreeSet};

use otf2_sys::*;
use rocpd_fixtures::job::{Job, Layout, RCCL_KERNEL, Recording};
use rocpd_fixtures::{CPU, GPU0, GPU1};

use crate::support::otf2::Trace;
use crate::support::{Scratch, one_capture};

#[test]
fn a_process_without_host_rows_has_an_empty_main_thread() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20).launched_by(c.call("hipLaunchKernel", 5..6));
    assert!(scratch.otf2("").empty_threads.is_empty());
    let trace = scratch.otf2("--categories kernel_dispatch");
    let empty: Vec<_> = trace.empty_threads.iter().map(|thread| (&*thread.name, &*thread.group)).collect();
    assert_eq!(empty, [("Thread 7", "app (pid 7)")]);
}

#[test]
fn what_has_no_device_or_no_stream_stands_in_the_group_of_its_process() {
    let (scratch, c) = one_capture();
    c.kernel("k", 10..20);
    c.kernel("lost", 10..20).set("agent_id", 99);
    c.free(0x1000, 30..40);
    for gpu in [GPU0, GPU1] {
        c.event("amd_smi").value(c.counter("power", "W", gpu), 150.0).sample("power", 10);
    }
    let places = |arguments| -> BTreeMap<_, _> {
        scratch
            .otf2(arguments)
            .locations
            .into_iter()
            .map(|location| (location.name, location.group))
            .collect()
    };
    let (process, gpu) = ("app (pid 7)", "GPU Agent-1 of app (pid 7)");
    let expected = [
        ("Sampled Counters on GPU Agent-1", gpu),
        ("Sampled Counters on GPU Agent-2", process),
        ("Thread 7, Compute on GPU Agent-1, Queue 1", gpu),
        ("Thread 7, Compute on Unknown Agent 99, Queue 1", process),
        ("Thread 7, Memory Deallocate (Free)", process),
    ];
    assert_eq!(places(""), expected.map(|(name, group)| (name.to_owned(), group.to_owned())).into());
    assert!(places("--gpus-as-threads").values().all(|group| group == process));
}

#[test]
fn only_the_paradigms_that_occur_are_defined() {
    let (scratch, c) = one_capture();
    c.range("step", 10..90);
    assert!(scratch.otf2("").paradigms.is_empty());
    c.region("mpi", "MPI_Barrier", 20..30);
    c.region("OMPT", "omp_parallel", 40..50);
    c.copy(CPU, GPU0, 8, 60..70);
    let expected = [(OTF2_PARADIGM_MPI, false), (OTF2_PARADIGM_OPENMP, false), (OTF2_PARADIGM_HIP, true)];
    assert_eq!(scratch.otf2("--add arrows").paradigms, expected.into());
}

#[test]
fn calls_are_grouped_by_what_they_are_for_or_else_by_category() {
    let (scratch, c) = one_capture();
    let calls = [
        "hipFree",
        "hipGetDevice",
        "hipGraphLaunch",
        "hipLaunchKernel",
        "hipMalloc",
        "hipMemcpyAsync",
        "hipStreamSynchronize",
    ];
    for (start, name) in (10..).step_by(10).zip(calls) {
        c.call(name, start..start + 5);
    }
    c.region("RCCL_API", "ncclBroadcast", 100..120);
    c.kernel(RCCL_KERNEL, 130..140).launched_by(c.call("hipLaunchKernel", 105..110));
    c.region("mpi", "MPI_Allreduce", 150..160);
    c.region("host", "MPI_Init", 1..5);

    let trace = scratch.otf2("");
    assert_eq!(trace.region_group("hip_api"), ["hipGetDevice"]);
    assert_eq!(trace.region_group("HIP_LAUNCH"), ["hipGraphLaunch", "hipLaunchKernel"]);
    assert_eq!(trace.region_group("HIP_SYNC"), ["hipStreamSynchronize"]);
    assert_eq!(trace.region_group("HIP_MEMCPY"), ["hipMemcpyAsync"]);
    assert_eq!(trace.region_group("HIP_MALLOC"), ["hipFree", "hipMalloc"]);
    assert_eq!(trace.region_group("RCCL"), ["ncclBroadcast", RCCL_KERNEL]);
    assert_eq!(trace.region_group("MPI"), ["MPI_Allreduce", "MPI_Init"]);
    let part = |name| (trace.region(name).role, trace.region(name).paradigm);
    assert_eq!(part(RCCL_KERNEL), (OTF2_REGION_ROLE_COLL_ONE2ALL, OTF2_PARADIGM_HIP));
    assert_eq!(part("MPI_Allreduce"), (OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_PARADIGM_MPI));
}

/// Each collective's operation and number of members, after checking that its records agree with each
/// other and with the attributes.
fn collectives(trace: &Trace) -> Vec<(u32, usize)> {
    assert!(trace.empty_threads.is_empty(), "a location's position must be its id");
    let mut by_id: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (id, location) in (0_u64..).zip(&trace.locations) {
        for part in &location.collectives {
            let collective = &location.lane.spans[part.span].attributes["collective_id"];
            by_id.entry(collective).or_default().push((id, part));
        }
    }
    let labelled = trace.spans().filter(|span| span.attributes.contains_key("collective_id")).count();
    assert_eq!(by_id.values().map(Vec::len).sum::<usize>(), labelled);

    let mut collectives = Vec::new();
    for parts in by_id.values() {
        let (_, first) = parts[0];
        let alike = |(_, part): &(_, &crate::support::otf2::Collective)| {
            (part.operation, part.communicator) == (first.operation, first.communicator)
        };
        assert!(parts.iter().all(alike));
        let group = |location: &u64| &trace.locations[*location as usize].group;
        let members = trace.communicators[first.communicator].members.iter();
        assert!(members.map(group).eq(parts.iter().map(|(location, _)| group(location))));
        collectives.push((first.operation, parts.len()));
    }
    collectives
}

#[test]
fn collectives_are_recorded_on_a_communicator_of_the_members_that_are_in_the_trace() {
    let scratch = Scratch::new();
    let truth = Job { layout: Layout::Hybrid, ..Job::default() }.write(&scratch.path(""));
    let plain = scratch.otf2("--add arrows");
    assert!(collectives(&plain).is_empty() && plain.paradigms[&OTF2_PARADIGM_HIP]);

    let trace = scratch.otf2("--add collectives,arrows");
    let found = collectives(&trace);
    assert_eq!(found.len(), truth.collectives.len());
    let kinds: BTreeSet<_> = found.into_iter().collect();
    assert_eq!(kinds, [(OTF2_COLLECTIVE_OP_ALLGATHER, 2), (OTF2_COLLECTIVE_OP_ALLREDUCE, 2)].into());
    // Two within the hosts and two across them.
    assert_eq!(
        trace.communicators.iter().filter(|communicator| communicator.name.starts_with("RCCL")).count(),
        4
    );

    let cut = collectives(&scratch.otf2("--add collectives --ranks 0-2"));
    assert_eq!(cut.iter().map(|(_, members)| *members).collect::<BTreeSet<_>>(), [1, 2].into());
}

#[test]
fn mpi_collectives_have_communicators_of_their_own_paradigm() {
    let scratch = Scratch::new();
    let truth = Job::mpi().write(&scratch.path(""));
    let trace = scratch.otf2("--add collectives");
    assert_eq!(collectives(&trace), vec![(OTF2_COLLECTIVE_OP_ALLREDUCE, 4); truth.collectives.len()]);
    let paradigms: Vec<_> = trace.communicators.iter().map(|communicator| communicator.paradigm).collect();
    assert_eq!(paradigms, [OTF2_PARADIGM_MPI]);
}

#[test]
fn a_collective_whose_call_was_not_recorded_is_labelled_but_given_no_kind() {
    let scratch = Scratch::new();
    let truth = Job { recording: Recording::KernelsOnly, ..Job::default() }.write(&scratch.path(""));
    let trace = scratch.otf2("--add collectives");
    assert_eq!(
        trace.spans().filter(|span| span.attributes.contains_key("collective_id")).count(),
        4 * truth.collectives.len()
    );
    assert!(trace.locations.iter().all(|location| location.collectives.is_empty()));
}

#[test]
fn the_properties_of_a_host_give_back_its_recorded_times() {
    let scratch = Scratch::new();
    Job { steps: 60, ..Job::default() }.write(&scratch.path(""));
    let (recorded, aligned) = (scratch.otf2("--align none"), scratch.otf2(""));
    let mut drifting = 0;
    for host in aligned.nodes.iter().filter(|node| node.properties.contains_key("clock_shift_ns")) {
        let process = &aligned.groups.iter().find(|group| group.place == host.name).unwrap().name;
        let last_start = |trace: &Trace| {
            let thread = trace.locations.iter().find(|location| location.group == *process).unwrap();
            i128::from(thread.lane.spans.last().unwrap().start)
        };
        let whole = |name: &str| host.properties[name].parse::<i128>().unwrap();
        let mut shift = whole("clock_shift_ns");
        if let Some(drift) = host.properties.get("clock_drift_ppm") {
            let elapsed = (last_start(&recorded) - whole("clock_origin_ns")) as f64;
            shift += (elapsed * drift.parse::<f64>().unwrap() * 1e-6).round() as i128;
            drifting += 1;
        }
        assert_eq!(last_start(&recorded) + shift, last_start(&aligned));
    }
    assert_eq!(drifting, 1);
}

#[test]
fn more_names_than_fit_the_smallest_chunk_keep_their_spans() {
    let (scratch, c) = one_capture();
    c.range("r", 1..2);
    c.sql(
        r#"WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 70000)
           INSERT INTO {event} (id, category_id, extdata) SELECT i, category_id, '{"message": "' || i || '"}' FROM n, {event};
           INSERT INTO {region} (tid, name_id, event_id, start, end)
           SELECT r.tid, r.name_id, e.id, 2 * e.id, 2 * e.id + 1 FROM {region} r, {event} e WHERE e.id > 1"#,
    );
    let trace = scratch.otf2("");
    assert_eq!(trace.region_group("marker_api").len(), 70_000);
    assert!(trace.spans().skip(1).all(|span| span.name == (span.start / 2).to_string()));
}
