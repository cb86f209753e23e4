//! How recorded messages and collectives look in the traces.

use std::collections::BTreeSet;

use mpi_log::{Communicator, Origin};
use otf2_sys::*;
use rocpd_fixtures::mpi_job::{
    CALL_NS, CollectiveKind, Event, LATENCY_NS, MpiJob, RequestId, Root, SendMode, WORLD,
};

use crate::support::Scratch;
use crate::support::otf2::messages::{self, Message};
use crate::support::otf2::{Location, Trace};

fn written(job: &mut MpiJob) -> Scratch {
    let scratch = Scratch::new();
    job.finalize();
    job.write(&scratch.path("job"));
    scratch
}

/// Sender, receiver, tag, bytes and both times, sorted. The job must be on one host.
fn sent(job: &MpiJob) -> Vec<(u32, u32, u32, u64, u64, u64)> {
    let offset = job.ranks[0].clock_offset;
    let all =
        job.messages.iter().map(|m| (m.from, m.to, m.tag, m.bytes, m.sent + offset, m.received + offset));
    BTreeSet::from_iter(all).into_iter().collect()
}

fn drawn(trace: &Trace) -> Vec<(u32, u32, u32, u64, u64, u64)> {
    let mut all =
        Vec::from_iter(trace.messages().iter().map(|m| (m.from, m.to, m.tag, m.bytes, m.sent, m.received)));
    all.sort_unstable();
    all
}

/// Like `MPI_Isend: start Isend`, for each of MPI's records that is no part of a blocking collective.
fn placed(location: &Location) -> Vec<String> {
    let describe = |record: &messages::Record| {
        let span = &location.lane.spans[record.span];
        assert!([span.start, span.end].contains(&record.time));
        let name = match record.event {
            messages::Event::Send(_, None) => "Send",
            messages::Event::Send(_, Some(_)) => "Isend",
            messages::Event::SendComplete(_) => "IsendComplete",
            messages::Event::ReceiveRequest(_) => "IrecvRequest",
            messages::Event::Receive(_, None) => "Recv",
            messages::Event::Receive(_, Some(_)) => "Irecv",
            messages::Event::CollectiveRequest(_) => "CollectiveRequest",
            messages::Event::CollectiveComplete(_) => "CollectiveComplete",
        };
        format!("{}: {} {name}", span.name, if record.time == span.start { "start" } else { "end" })
    };
    location.mpi.iter().map(describe).collect()
}

fn send(request: Option<RequestId>, communicator: u32, destination: u32, tag: u32) -> Event {
    Event::Send { request, communicator, destination, tag, bytes: 8, mode: SendMode::Standard }
}

fn collective(
    request: Option<RequestId>,
    kind: CollectiveKind,
    communicator: u32,
    number: u64,
    root: Root,
) -> Event {
    let (bytes_sent, bytes_received) = (8, 16);
    Event::Collective { request, kind, communicator, number, repetition: 0, root, bytes_sent, bytes_received }
}

/// The positions in `MPI_LOCATIONS` of a communicator's members.
fn members(trace: &Trace, communicator: usize) -> Vec<usize> {
    let position = |id: &u64| trace.ranks().iter().position(|rank| rank.id == *id).unwrap();
    trace.communicators[communicator].members.iter().map(position).collect()
}

#[test]
fn what_begins_follows_the_enter_and_what_completes_precedes_the_leave() {
    let mut job = MpiJob::new(2, 1);
    job.message(WORLD, 0, 1, 7, 64);
    job.message(WORLD, 1, 0, 8, 32);
    job.ring(WORLD, 9, 4096);
    let scratch = written(&mut job);
    let trace = scratch.otf2("");
    assert_eq!(
        placed(trace.ranks()[0]),
        [
            "MPI_Send: start Send",
            "MPI_Recv: end Recv",
            "MPI_Irecv: start IrecvRequest",
            "MPI_Isend: start Isend",
            "MPI_Waitall: end Irecv",
            "MPI_Waitall: end IsendComplete"
        ]
    );
    assert_eq!(drawn(&trace), sent(&job));
    let [start, end] =
        [job.messages[0].sent, job.messages[0].received].map(|time| time + job.ranks[0].clock_offset);
    assert_eq!(trace.messages()[0].outline(), format!("0 MPI_Send@{start} -> 1 MPI_Recv@{end}"));
    assert_eq!(Vec::from_iter(trace.communicators.iter().map(|comm| &*comm.name)), ["MPI_COMM_WORLD"]);
}

#[test]
fn each_used_communicator_is_defined_once_and_its_peers_and_roots_are_ranks_of_the_world() {
    let mut job = MpiJob::new(6, 1);
    let halves = job.split(WORLD, |rank| rank % 2);
    job.split(WORLD, |rank| rank / 2);
    let copy = job.split(WORLD, |_| 0)[0];
    job.ring(halves[1], 1, 100);
    job.message(copy, 4, 2, 1, 200);
    job.collective(halves[1], CollectiveKind::Bcast, Some(5), 24);
    let trace = written(&mut job).otf2("");
    assert_eq!(drawn(&trace), sent(&job));
    let defined = Vec::from_iter((0..trace.communicators.len()).map(|comm| members(&trace, comm)));
    assert_eq!(defined, [vec![0, 1, 2, 3, 4, 5], vec![1, 3, 5], vec![0, 1, 2, 3, 4, 5]]);
    assert!(
        trace.communicators[1].name.ends_with(" of size 3")
            && trace.communicators[2].name != "MPI_COMM_WORLD"
    );
    // The copy of the world shares the world's group.
    assert_eq!(trace.member_groups.iter().filter(|group| group.1 == OTF2_GROUP_TYPE_COMM_GROUP).count(), 2);

    let parts = |rank: usize| {
        let parts = trace.ranks()[rank].collectives.iter();
        Vec::from_iter(parts.map(|part| (part.operation, part.communicator, part.root, part.bytes)))
    };
    assert_eq!(parts(0), [(OTF2_COLLECTIVE_OP_CREATE_HANDLE, 0, None, [0, 0]); 3]);
    assert_eq!(parts(1)[3..], [(OTF2_COLLECTIVE_OP_BCAST, 1, Some(5), [0, 24])]);
    assert_eq!(parts(5)[3..], [(OTF2_COLLECTIVE_OP_BCAST, 1, Some(5), [24, 0])]);
}

#[test]
fn an_intercommunicator_is_one_communicator_of_both_sides() {
    const BRIDGE: u32 = 1;
    let mut job = MpiJob::new(4, 1);
    let roots = [Root::ThisGroup, Root::ThisProcess, Root::Rank { rank: 1 }, Root::Rank { rank: 1 }];
    for (rank, root) in (0..).zip(roots) {
        let [local, remote] = if rank < 2 { [0..2, 2..4] } else { [2..4, 0..2] };
        job.rank(rank).define(Communicator {
            id: BRIDGE,
            key: Some(77),
            origin: Origin::Members { number: 0 },
            rank: rank % 2,
            members: local.collect(),
            remote_members: Some(remote.collect()),
            sources: Vec::new(),
            destinations: Vec::new(),
        });
        job.rank(rank).call("MPI_Bcast", 0, &[collective(None, CollectiveKind::Bcast, BRIDGE, 0, root)]);
    }
    let start = job.rank(3).call("MPI_Send", 0, &[send(None, BRIDGE, 0, 5)]).start;
    let received = Event::Received { request: None, communicator: BRIDGE, source: 1, tag: 5, bytes: 8 };
    job.rank(0).call("MPI_Recv", start + LATENCY_NS, &[received]);
    let trace = written(&mut job).otf2("");
    assert_eq!(trace.communicators.len(), 1);
    assert_eq!(members(&trace, 0), [0, 1, 2, 3]);
    assert_eq!(trace.communicators[0].name, "intercommunicator 0000004d of size 4");
    assert!(matches!(trace.messages()[..], [Message { from: 3, to: 0, .. }]));
    assert_eq!(
        Vec::from_iter(trace.ranks().iter().map(|rank| rank.collectives[0].root)),
        [None, Some(1), Some(1), Some(1)]
    );
}

#[test]
fn nonblocking_collectives_have_a_request_unless_a_cut_leaves_only_their_wait() {
    let mut job = MpiJob::new(2, 1);
    for rank in &mut job.ranks {
        let [first, second] = [rank.new_request(), rank.new_request()];
        rank.call(
            "MPI_Iallreduce",
            0,
            &[collective(Some(first), CollectiveKind::Allreduce, WORLD, 0, Root::None)],
        );
        let root = Root::Rank { rank: 1 };
        rank.call("MPI_Igather", 0, &[collective(Some(second), CollectiveKind::Gather, WORLD, 1, root)]);
        let completions = [first, second].map(|request| Event::CollectiveCompleted { request });
        rank.call("MPI_Waitall", rank.now + 50 * CALL_NS, &completions);
    }
    let scratch = written(&mut job);
    let parts = |trace: &Trace| {
        Vec::from_iter(
            trace.ranks()[0].collectives.iter().map(|part| (part.operation, part.root, part.bytes)),
        )
    };
    let expected =
        [(OTF2_COLLECTIVE_OP_ALLREDUCE, None, [8, 16]), (OTF2_COLLECTIVE_OP_GATHER, Some(1), [8, 16])];

    let trace = scratch.otf2("");
    assert_eq!(
        placed(trace.ranks()[0]),
        [
            "MPI_Iallreduce: start CollectiveRequest",
            "MPI_Igather: start CollectiveRequest",
            "MPI_Waitall: end CollectiveComplete",
            "MPI_Waitall: end CollectiveComplete"
        ]
    );
    assert!(trace.messages().is_empty());
    assert_eq!(parts(&trace), expected);
    assert_eq!(trace.region("MPI_Iallreduce").role, OTF2_REGION_ROLE_COLL_ALL2ALL);
    assert_eq!(trace.region("MPI_Igather").role, OTF2_REGION_ROLE_COLL_ALL2ONE);

    let cut = scratch.otf2(&format!("--start {}", trace.span("MPI_Waitall").start));
    assert!(placed(cut.ranks()[0]).is_empty());
    assert_eq!(parts(&cut), expected);
}

#[test]
fn one_wait_completes_thousands_of_messages() {
    const COUNT: u32 = 3_000;
    let mut job = MpiJob::new(2, 1);
    let mut completions = Vec::new();
    for tag in 0..COUNT {
        let request = job.rank(1).new_request();
        let posting = Event::ReceivePosted { request, communicator: WORLD, source: Some(0), tag: Some(tag) };
        job.rank(1).call("MPI_Irecv", 0, &[posting]);
        job.rank(0).call("MPI_Send", 0, &[send(None, WORLD, 1, tag)]);
        completions.push(Event::Received {
            request: Some(request),
            communicator: WORLD,
            source: 0,
            tag,
            bytes: 8,
        });
    }
    job.rank(1).call("MPI_Waitall", 0, &completions);
    let scratch = written(&mut job);
    assert!(scratch.otf2("").messages().iter().map(|message| message.tag).eq(0..COUNT));
    let trace = scratch.perfetto("");
    assert_eq!(trace.arrows().len(), COUNT as usize);
    let wait = trace.spans().find(|span| span.name == "MPI_Waitall").unwrap();
    assert_eq!(wait.attributes["request_count"], COUNT.to_string());
    assert!(!wait.attributes.contains_key("receive_from"));
}

#[test]
fn the_thread_with_most_messages_has_the_rank_as_its_reference_and_the_main_thread_stands_for_the_rank() {
    let mut job = MpiJob::new(3, 1);
    job.message(WORLD, 0, 1, 1, 8);
    job.rank(1).thread = 900;
    job.ring(WORLD, 2, 8);
    job.rank(1).thread = 101;
    let scratch = written(&mut job);
    job.database(&scratch.path("job"), 0).kernel("solve", job.recorded(0, 2_000..3_000));
    let trace = scratch.otf2("--track-names short");
    assert_eq!(drawn(&trace), sent(&job));
    let named = |location: &Location| format!("{} of {}", location.name, location.group);
    let by_reference = Vec::from_iter(trace.locations.iter().map(named));
    assert_eq!(by_reference[..3], ["main of Rank 0", "thread 900 of Rank 1", "main of Rank 2"]);
    assert!(trace.ranks().into_iter().map(named).eq(["main of Rank 0", "main of Rank 1", "main of Rank 2"]));
    assert_eq!(by_reference.len(), 5);

    // Without MPI's records, each process's locations stay together.
    let without = scratch.otf2("--track-names short --exclude-categories mpi");
    assert!(without.ranks().is_empty() && without.locations[1].group.ends_with(" of Rank 0"));
}

#[test]
fn ranks_that_are_left_out_keep_their_positions() {
    let mut job = MpiJob::new(5, 1);
    job.ring(WORLD, 1, 8);
    job.message(WORLD, 3, 1, 2, 8);
    job.collective(WORLD, CollectiveKind::Bcast, Some(4), 8);
    let trace = written(&mut job).otf2("--ranks 1,3");
    let groups = Vec::from_iter(trace.ranks().iter().map(|rank| &*rank.group));
    let absent = |rank: u32| format!("Rank {rank}: not_in_this_trace (pid 0)");
    assert_eq!(
        groups,
        [&absent(0), "Rank 1: app (pid 101)", &absent(2), "Rank 3: app (pid 103)", &absent(4)]
    );
    assert_eq!(trace.processes(), groups);
    assert!(trace.ranks().iter().map(|rank| rank.id).eq(0..5));
    assert!(matches!(trace.messages()[..], [Message { from: 3, to: 1, tag: 2, .. }]));
    assert_eq!((members(&trace, 0), trace.ranks()[1].collectives[0].root), (vec![0, 1, 2, 3, 4], Some(4)));
}

#[test]
fn a_small_cut_of_a_large_job_says_why_it_has_many_locations() {
    let mut job = MpiJob::new(1_100, 1);
    job.message(WORLD, 0, 1, 1, 8);
    job.ranks.truncate(2);
    let scratch = Scratch::new();
    job.write(&scratch.path("job"));
    scratch.run("job -o t.otf2").succeeds().says("1,098 of them are empty");
}

#[test]
fn each_run_has_its_own_world_and_positions_even_if_the_last_rank_of_the_first_left_no_log() {
    let scratch = Scratch::new();
    for (run, size) in [(0, 3), (1, 2)] {
        let mut job = MpiJob::new(size, 1);
        for rank in &mut job.ranks {
            rank.header.pid += 100 * run;
            rank.thread = rank.header.pid;
            rank.clock_offset += u64::from(run) * 600_000_000_000;
        }
        job.message(WORLD, 1, 0, run, 8);
        job.finalize();
        job.ranks.truncate(2);
        job.write(&scratch.path(&format!("run{run}")));
    }
    let trace = scratch.otf2("");
    assert!(matches!(
        trace.messages()[..],
        [
            Message { from: 1, to: 0, tag: 0, communicator: 0, .. },
            Message { from: 4, to: 3, tag: 1, communicator: 1, .. }
        ]
    ));
    assert_eq!([members(&trace, 0), members(&trace, 1)], [vec![0, 1, 2], vec![3, 4]]);
    assert_eq!(trace.ranks()[3].group, "Rank 0: app (pid 200)");
    assert_eq!(scratch.perfetto("").arrows().len(), 2);
}

#[test]
fn a_flow_leads_from_the_start_of_a_send_to_the_end_of_its_receive_beside_the_flows_of_launches() {
    let mut job = MpiJob::new(3, 1);
    job.compute(0, 80_000);
    job.message(WORLD, 0, 2, 7, 64);
    job.ring(WORLD, 9, 4096);
    let scratch = written(&mut job);
    let capture = job.database(&scratch.path("job"), 0);
    let launch = capture.call("hipLaunchKernel", job.recorded(0, 1_010_000..1_011_000));
    capture.kernel("solve", job.recorded(0, 1_020_000..1_030_000)).launched_by(launch);
    drop(capture);
    let offset = job.ranks[0].clock_offset;
    let arrow = |message: &rocpd_fixtures::mpi_job::Message| {
        let [send, receive] =
            if message.tag == 7 { ["MPI_Send", "MPI_Recv"] } else { ["MPI_Isend", "MPI_Waitall"] };
        format!("{send}@{} -> {receive}@{}", message.sent + offset, message.received + offset)
    };
    let mut expected = Vec::from_iter(job.messages.iter().map(arrow));
    expected.push(format!("hipLaunchKernel@{} -> solve@{}", offset + 1_010_000, offset + 1_020_000));
    expected.sort();
    assert_eq!(scratch.perfetto("").arrows(), expected);
}

#[test]
fn a_slice_shows_the_peer_tag_bytes_and_communicator_of_each_of_a_few_parts() {
    let mut job = MpiJob::new(2, 1);
    job.ring(WORLD, 9, 4096);
    job.collective(WORLD, CollectiveKind::Bcast, Some(1), 24);
    let requests = [job.rank(0).new_request(), job.rank(0).new_request()];
    job.rank(0).call(
        "MPI_Startall",
        0,
        &[send(Some(requests[0]), WORLD, 1, 3), send(Some(requests[1]), WORLD, 1, 4)],
    );
    for tag in [3, 4] {
        let received = Event::Received { request: None, communicator: WORLD, source: 0, tag, bytes: 8 };
        job.rank(1).call("MPI_Recv", 0, &[received]);
    }
    let trace = written(&mut job).perfetto("");
    let shown = |name: &str, prefix: &str| {
        let span = trace.spans().find(|span| span.name == name).unwrap();
        Vec::from_iter(span.described().split(' ').filter(|field| field.starts_with(prefix))).join(" ")
    };
    let world = r#"communicator="MPI_COMM_WORLD""#;
    assert_eq!(shown("MPI_Waitall", "send"), format!("send_bytes=4096 send_{world} send_tag=9 send_to=1"));
    assert_eq!(
        shown("MPI_Waitall", "receive"),
        format!("receive_bytes=4096 receive_{world} receive_from=1 receive_tag=9")
    );
    assert_eq!(shown("MPI_Startall", "send_tag"), "send_tag=3 send_tag_2=4");
    assert_eq!(
        shown("MPI_Bcast", "collective"),
        format!(
            "collective_bytes_received=24 collective_bytes_sent=0 collective_{world} collective_id=1 collective_root=1"
        )
    );
}

#[test]
fn traces_with_lines_fit_a_size_limit_and_do_not_depend_on_the_number_of_threads() {
    let scratch = Scratch::new();
    MpiJob::stencil(4, 2, 400).write(&scratch.path("job"));
    assert_eq!(scratch.otf2("-j 1"), scratch.otf2("-j 4"));
    scratch.perfetto("--max-size 300K").arrows();
    assert!(scratch.read("t.pftrace").len() <= 300 << 10);
    scratch.otf2("--max-size 300K").messages();
    let files = scratch.path("t").read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    assert!(files.sum::<u64>() <= 300 << 10);
}
