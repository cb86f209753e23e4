//! What a collective's kernels and calls say about themselves in the trace.

use std::collections::{BTreeMap, BTreeSet};

use otf2_sys::*;
use rocpd_fixtures::job::{Job, Late, Layout, RCCL_KERNEL, Recording, Straggler, Truth};
use rocpd_fixtures::{Capture, Process};

use super::{RANK_IN_NAME, written};
use crate::support::{Scratch, Span, one_capture, otf2};

#[test]
fn an_rccl_kernel_has_the_name_and_the_role_of_its_call() {
    let (scratch, c) = one_capture();
    let rccl = |name, times| c.region("RCCL_API", name, times);
    let kernel = |start: i64| c.kernel(RCCL_KERNEL, start..start + 10);
    let launch_in = |call, start: i64| c.call("hipExtLaunchKernel", start..start + 1).called_by(call);
    kernel(1_000).launched_by(launch_in(rccl("ncclAllReduce", 10..19), 12));
    // With HIP untraced.
    kernel(1_100).launched_by(rccl("ncclBroadcast", 20..29));
    for (t, second) in [(100, "ncclSend"), (200, "ncclRecv")] {
        rccl("ncclGroupStart", t..t + 1);
        rccl("ncclSend", t + 2..t + 3);
        rccl(second, t + 4..t + 5);
        kernel(1_100 + t).launched_by(launch_in(rccl("ncclGroupEnd", t + 6..t + 9), t + 7));
    }
    kernel(1_400).launched_by(c.call("hipExtLaunchKernel", 300..301));
    c.kernel("scale", 1_500..1_510).launched_by(rccl("ncclAllReduce", 400..409));

    let expected = [
        "\"ncclAllReduce\"",
        "\"ncclBroadcast\"",
        "\"ncclSend\"",
        "\"ncclSendRecv\"",
        "",
        "\"ncclAllReduce\"",
    ];
    let collective = |span: &Span| span.attributes.get("collective").cloned().unwrap_or_default();
    let is_kernel = |span: &&Span| span.start >= 1_000;
    for selection in ["", "--categories kernel_dispatch", "--start 900"] {
        assert_eq!(
            scratch.otf2(selection).spans().filter(is_kernel).map(collective).collect::<Vec<_>>(),
            expected
        );
    }
    assert_eq!(scratch.perfetto("").spans().filter(is_kernel).map(collective).collect::<Vec<_>>(), expected);

    let trace = scratch.otf2("");
    let regions = trace.regions.iter().filter(|region| region.name == RCCL_KERNEL);
    let expected = [
        OTF2_REGION_ROLE_COLL_ALL2ALL,
        OTF2_REGION_ROLE_COLL_ONE2ALL,
        OTF2_REGION_ROLE_POINT2POINT,
        OTF2_REGION_ROLE_COLL_OTHER,
    ];
    assert_eq!(regions.map(|region| region.role).collect::<BTreeSet<_>>(), expected.into());
}

fn rank_of(location: &otf2::Location) -> usize {
    location.group.split_once("Rank ").unwrap().1.split(':').next().unwrap().parse().unwrap()
}

fn number(span: &Span, attribute: &str) -> u64 {
    span.attributes[attribute].parse().unwrap()
}

/// The members of each collective, with their ranks.
fn labelled(scratch: &Scratch, arguments: &str) -> BTreeMap<u64, Vec<(usize, Span)>> {
    let mut collectives = BTreeMap::<_, Vec<_>>::new();
    for location in scratch.otf2(&format!("--add collectives {arguments}")).locations {
        for span in location.lane.spans.iter().filter(|span| span.attributes.contains_key("collective_id")) {
            collectives
                .entry(number(span, "collective_id"))
                .or_default()
                .push((rank_of(&location), span.clone()));
        }
    }
    collectives
}

/// Checks that all which is labelled together was one collective, and returns how many were found whole.
#[track_caller]
fn found_whole(scratch: &Scratch, truth: &Truth, arguments: &str) -> usize {
    let mut true_collective = BTreeMap::new();
    for (index, members) in truth.collectives.iter().enumerate() {
        true_collective
            .extend(members.iter().map(|member| ((member.rank, member.recorded.start as u64), index)));
    }
    let is_whole = |members: &&Vec<(usize, Span)>| {
        let indexes: BTreeSet<_> =
            members.iter().map(|(rank, span)| true_collective.get(&(*rank, span.start))).collect();
        let [Some(&index)] = indexes.into_iter().collect::<Vec<_>>()[..] else { panic!("{members:#?}") };
        truth.collectives[index].len() == members.len()
    };
    labelled(scratch, &format!("--align none {arguments}")).values().filter(is_whole).count()
}

#[test]
fn members_are_labelled_with_their_collective_their_wait_and_who_came_last() {
    let usual = Job::default();
    for (job, arguments) in [
        (Job { hosts: 1, ranks_per_host: 4, ..usual.clone() }, ""),
        (Job { recording: Recording::WithoutHip, ..usual.clone() }, ""),
        (Job { hosts: 3, layout: Layout::Hybrid, recording: Recording::KernelsOnly, ..usual.clone() }, ""),
        (Job { steps: 16, late: Some(Late { host: 0, from_step: 4 }), ..usual.clone() }, ""),
        (Job { steps: 30, layout: Layout::Pipeline { stages: 2, joined: true }, ..usual }, ""),
        (Job::mpi(), RANK_IN_NAME),
    ] {
        println!("{job:?}");
        let (scratch, truth) = written(&job);
        let whole = found_whole(&scratch, &truth, arguments);
        assert!(10 * whole >= 9 * truth.collectives.len(), "{whole} of {}", truth.collectives.len());
        assert!(scratch.report()["notes"].to_string().contains("inferred"));

        for members in labelled(&scratch, arguments).values() {
            let (last_rank, last) = members.iter().max_by_key(|(_, span)| span.start).unwrap();
            for (_, span) in members {
                assert!(span.end >= last.start, "{members:#?}");
                // Each host's times are rounded on their own.
                assert!((span.start + number(span, "wait_ns")).abs_diff(last.start) <= 2, "{members:#?}");
                assert_eq!(number(span, "last_rank"), *last_rank as u64);
            }
        }
    }
}

#[test]
fn a_cut_and_the_perfetto_trace_have_the_labels_of_the_whole() {
    let straggler = Some(Straggler { rank: 3, from_step: 0, factor: 1.3 });
    let (scratch, truth) = written(&Job { straggler, ..Job::default() });
    assert!(scratch.otf2("").spans().all(|span| !span.attributes.contains_key("collective_id")));
    let whole = labelled(&scratch, "");
    assert!(whole.values().flatten().all(|(_, span)| number(span, "last_rank") == 3));

    let cut = labelled(&scratch, "--ranks 0 --start 50%");
    assert!(!cut.is_empty() && cut.iter().all(|(id, members)| members[..] == whole[id][..1]));

    let labels = |span: &Span| {
        Some((span.start, ["collective_id", "wait_ns"].map(|name| span.attributes.get(name).cloned())))
    };
    let in_otf2: BTreeSet<_> = whole.values().flatten().filter_map(|(_, span)| labels(span)).collect();
    let perfetto = scratch.perfetto("--add collectives");
    assert_eq!(
        perfetto.spans().filter(|span| span.name == RCCL_KERNEL).filter_map(labels).collect::<BTreeSet<_>>(),
        in_otf2
    );
    assert_eq!(whole.len(), truth.collectives.len());
}

#[test]
fn two_runs_of_one_program_each_keep_their_own() {
    let job = Job { hosts: 1, ..Job::default() };
    let (scratch, mut truth) = written(&job);
    truth.collectives.extend(Job { first_host: 1, ..job }.write(&scratch.path("job")).collectives);
    assert_eq!(found_whole(&scratch, &truth, ""), truth.collectives.len());
}

#[test]
fn a_send_is_paired_with_its_receive_and_is_no_collective() {
    let both = &["ncclSend", "ncclRecv"][..];
    let (send, receive) = both.split_at(1);
    for (calls, pairs) in [([send, receive], 20), ([both, both], 20), ([receive, receive], 0)] {
        let scratch = Scratch::new();
        let mut random = fastrand::Rng::with_seed(3);
        for (rank, calls) in (0..).zip(calls) {
            let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
            for t in (1..=20).map(|round| round * 50_000_000) {
                let start = t + 5_000_000 * rank + random.i64(100..4_000_000);
                c.region("RCCL_API", "ncclGroupStart", t..t + 1);
                for (start, name) in (t + 10..).step_by(10).zip(calls) {
                    c.region("RCCL_API", name, start..start + 1);
                }
                let kernel = c.kernel(RCCL_KERNEL, start..t + 10_000_000 + random.i64(0..4_000));
                kernel.launched_by(c.region("RCCL_API", "ncclGroupEnd", t + 50..t + 60));
            }
        }
        let trace = scratch.otf2("--add collectives --kernel-names short --categories kernel_dispatch");
        let paired: Vec<_> = trace.spans().filter(|span| span.attributes.contains_key("pair_id")).collect();
        assert_eq!(paired.len(), 2 * pairs, "{calls:?}");
        assert!(
            paired
                .iter()
                .all(|span| number(span, "last_rank") == 1 && !span.attributes.contains_key("collective_id"))
        );
        assert!(trace.locations.iter().all(|location| location.collectives.is_empty()));
        assert!(
            trace
                .regions
                .iter()
                .all(|span| span.role == OTF2_REGION_ROLE_POINT2POINT && span.name != "ncclGroupEnd")
        );
    }
}

/// Ranks 0 and 1 each run `operation` 20 times, and rank 1 is always last.
fn two_ranks(operation: impl Fn(&Capture, std::ops::Range<i64>)) -> Scratch {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(5);
    for rank in 0..2 {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        for t in (1..=20).map(|round| round * 50_000_000) {
            operation(
                &c,
                t + 5_000_000 * rank + random.i64(100..4_000_000)..t + 10_000_000 + random.i64(0..4_000),
            );
        }
    }
    scratch
}

#[test]
fn a_kernel_communicates_by_its_name_by_the_call_that_launched_it_or_by_the_users_word() {
    let named = |name: &'static str| two_ranks(move |c, times| _ = c.kernel(name, times));
    assert_eq!(labelled(&named("void vllm::cross_device_reduce_1stage<half, 2>(int)"), "").len(), 20);
    let job = named("my_exchange");
    assert_eq!(
        (labelled(&job, "").len(), labelled(&job, "--communication ^my_ --communication other").len()),
        (0, 20)
    );

    let launched = two_ranks(|c, times| {
        let call = c.region("RCCL_API", "ncclAllReduce", times.start - 90..times.start - 10);
        let launch = c.call("hipExtLaunchKernel", times.start - 80..times.start - 70).called_by(call);
        c.kernel("next_years_kernel", times).launched_by(launch);
    });
    assert_eq!(labelled(&launched, "").len(), 20);
    assert_eq!(launched.otf2("").span("next_years_kernel").attributes["collective"], "\"ncclAllReduce\"");
}

#[test]
fn a_range_that_is_named_like_an_mpi_call_is_one() {
    let scratch = two_ranks(|c, times| _ = c.range("MPI_Allreduce_c", times));
    let trace = scratch.otf2("--add collectives");
    assert_eq!(trace.region("MPI_Allreduce_c").paradigm, OTF2_PARADIGM_MPI);
    let operations = trace
        .locations
        .iter()
        .flat_map(|location| &location.collectives)
        .map(|collective| collective.operation);
    assert_eq!(operations.collect::<Vec<_>>(), [OTF2_COLLECTIVE_OP_ALLREDUCE; 40]);
}

#[test]
fn broadcasts_are_placed_by_their_order_though_the_root_is_done_before_the_others_begin() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(6);
    for rank in 0..3 {
        let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
        for t in (1..=10).map(|round| round * 50_000_000) {
            let arrival = t + 2_000_000 * rank + random.i64(0..500_000);
            c.kernel(RCCL_KERNEL, arrival..arrival + 10_000);
            c.kernel(RCCL_KERNEL, arrival + 9_000_000..t + 15_000_000 + random.i64(0..4_000));
        }
    }
    let found = labelled(&scratch, "");
    assert_eq!(found.values().map(Vec::len).collect::<Vec<_>>(), [3; 20]);
    assert!(found.values().flatten().all(|(_, span)| number(span, "last_rank") == 2));
}

#[test]
fn a_call_that_is_recorded_under_both_of_mpis_names_is_one_member() {
    let scratch = Scratch::new();
    let mut random = fastrand::Rng::with_seed(2);
    let captures = [0, 1].map(|rank| scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a")));
    for round in 1..=20 {
        for c in &captures {
            let start = round * 50_000_000 + random.i64(0..9_000_000);
            let end = round * 50_000_000 + 10_000_000 + random.i64(0..4_000);
            c.region("mpi", "MPI_Barrier", start..end);
            c.region("mpi", "PMPI_Barrier", start + 100..end - 100);
        }
    }
    let collectives = labelled(&scratch, "");
    let names = |members: &Vec<(usize, Span)>| members.iter().map(|(_, span)| span.name.clone()).collect();
    assert_eq!(collectives.values().map(names).collect::<Vec<Vec<_>>>(), vec![["MPI_Barrier"; 2]; 20]);
}
