//! What a collective's kernels and calls say about themselves in the trace.

use std::collections::{BTreeMap, BTreeSet};

use otf2_sys::*;
use rocpd_fixtures::Process;
use rocpd_fixtures::job::{Job, Late, Layout, RCCL_KERNEL, Recording, Straggler, Truth};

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

    let expected = ["\"ncclAllReduce\"", "\"ncclBroadcast\"", "\"ncclSend\"", "\"ncclGroupEnd\"", "", ""];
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
        true_collective.extend(members.iter().map(|own| ((own.rank, own.recorded.start as u64), index)));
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
fn what_only_looks_alike_stays_unlabelled() {
    // Sends and receives have the same kernel name, and no call says what they are.
    let layout = Layout::Pipeline { stages: 4, joined: false };
    let job = Job {
        hosts: 1,
        ranks_per_host: 4,
        steps: 20,
        layout,
        recording: Recording::KernelsOnly,
        ..Job::default()
    };
    let (scratch, _) = written(&job);
    assert_eq!(labelled(&scratch, ""), BTreeMap::new());

    // Two runs of one program each keep their own.
    let job = Job { hosts: 1, ..Job::default() };
    let (scratch, mut truth) = written(&job);
    truth.collectives.extend(Job { first_host: 1, ..job }.write(&scratch.path("job")).collectives);
    assert_eq!(found_whole(&scratch, &truth, ""), truth.collectives.len());
}

#[test]
fn receives_that_end_together_are_doubted_and_their_calls_settle_it() {
    for (calls, collectives) in [(&[][..], 20), (&["ncclRecv"], 0), (&["ncclSend", "ncclRecv"], 0)] {
        let scratch = Scratch::new();
        let mut random = fastrand::Rng::with_seed(3);
        for rank in 0..2 {
            let c = scratch.capture(&format!("{rank}.db"), &Process::rank(rank, "a"));
            for t in (1..=20).map(|round| round * 50_000_000) {
                let times = t + random.i64(100..9_000_000)..t + 10_000_000 + random.i64(0..4_000);
                let kernel = c.kernel(RCCL_KERNEL, times);
                if !calls.is_empty() {
                    c.region("RCCL_API", "ncclGroupStart", t..t + 1);
                    for (start, name) in (t + 10..).step_by(10).zip(calls) {
                        c.region("RCCL_API", name, start..start + 1);
                    }
                    kernel.launched_by(c.region("RCCL_API", "ncclGroupEnd", t + 50..t + 60));
                }
            }
        }
        assert_eq!(labelled(&scratch, "").len(), collectives, "{calls:?}");
        assert_eq!(scratch.report()["notes"].to_string().contains("--rccl-trace"), calls.is_empty());
    }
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
