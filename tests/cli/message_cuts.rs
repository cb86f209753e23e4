//! A cut keeps all ends of a recorded message or collective, or none.

use std::collections::BTreeMap;

use rocpd_fixtures::mpi_job::{CollectiveKind, Event, MpiJob, WORLD};

use crate::messages::{
    MILLISECOND, collective_records, counts, lines, remarks, send, sorted, true_lines, with_job,
};
use crate::support::{Scratch, Span, otf2};

/// Calls of many lengths and with gaps of many lengths, in two ranges on each rank. Each message has a size of its own.
fn irregular_job(scratch: &Scratch) -> MpiJob {
    let mut job = MpiJob::new(3, 1);
    let mut random = fastrand::Rng::with_seed(3);
    let mut middle = Vec::new();
    for step in 0..200 {
        (0..3).for_each(|rank| job.compute(rank, random.u64(..30_000) * random.u64(..2)));
        match random.u32(..4) {
            0 => job.collective(WORLD, CollectiveKind::Allreduce, None, 8),
            1 => job.ring(WORLD, 1, step),
            _ => job.message(WORLD, random.u32(..2), 2, 2, step),
        }
        if step == 100 {
            middle = job.ranks.iter().map(|rank| rank.now + random.u64(..100_000)).collect();
        }
    }
    job.finalize();
    job.write(&scratch.path("job"));
    for (rank, middle) in (0..).zip(middle) {
        job.database(&scratch.path("job"), rank).range("early", job.recorded(rank, MILLISECOND..middle));
    }
    job
}

#[test]
fn a_cut_keeps_a_line_exactly_where_it_keeps_both_calls() {
    let scratch = Scratch::new();
    let job = irregular_job(&scratch);
    let offset = job.ranks[0].clock_offset;
    let all_reduces = |trace: &otf2::Trace| {
        let mut members = BTreeMap::<String, usize>::new();
        let calls = trace.spans().filter(|span| span.name == "MPI_Allreduce");
        calls.for_each(|span| *members.entry(span.attributes["collective_id"].clone()).or_default() += 1);
        members
    };
    let whole_bytes = scratch.otf2("").spans().count() * 20;
    for (cut, ranks, keeps_some) in [
        ("--ranks 0,2", 2, true),
        ("--start 40% --end 70%", 3, true),
        ("--start 41% --end 71% --inclusive false", 3, true),
        ("--range early", 3, true),
        ("--min-duration 3us", 3, false),
        ("--exclude-categories mpi", 3, false),
        ("--coalesce 3us", 3, true),
        ("--coalesce 12us", 3, true),
        (&format!("--max-size {whole_bytes}"), 3, true),
    ] {
        let trace = scratch.otf2(cut);
        let has_call = |rank: u32, is_it: &dyn Fn(&Span) -> bool| {
            let on_rank = trace.locations.iter().filter(|at| at.group.starts_with(&format!("Rank {rank}")));
            on_rank.flat_map(|at| &at.lane.spans).any(|span| span.name.starts_with("MPI_") && is_it(span))
        };
        let expected = job.messages.iter().filter(|sent| {
            has_call(sent.from, &|span| span.start == sent.sent + offset)
                && has_call(sent.to, &|span| span.end == sent.received + offset)
        });
        let expected = sorted(expected.map(|sent| (sent.from, sent.to, sent.bytes, sent.received + offset)));
        let drawn =
            sorted(trace.messages().iter().map(|line| (line.from, line.to, line.bytes, line.received)));
        assert_eq!(drawn, expected, "{cut}");
        assert!(drawn.len() < job.messages.len() && drawn.is_empty() != keeps_some, "{cut}: {}", drawn.len());
        assert_eq!(scratch.report()["messages"]["written"], drawn.len());

        let complete = all_reduces(&trace).into_values().filter(|members| *members == ranks).count();
        assert_eq!(collective_records(&trace).iter().sum::<usize>(), complete * ranks, "{cut}");
        assert_eq!(scratch.report()["collectives"]["written"], complete);
    }
}

#[test]
fn a_cut_that_reorders_receives_says_so() {
    let mut job = MpiJob::new(2, 1);
    let (request, communicator, source, tag) = (job.rank(1).new_request(), WORLD, 0, 0);
    job.rank(1).call(
        "MPI_Irecv",
        0,
        &[Event::ReceivePosted { request, communicator, source: Some(source), tag: Some(tag) }],
    );
    for (function, request, bytes) in [("MPI_Recv", None, 8), ("MPI_Wait", Some(request), 8)] {
        let end = job.ranks[1].now + MILLISECOND;
        job.rank(0).call("MPI_Send", end, &[send(1, bytes)]);
        job.rank(1).call(
            function,
            end + MILLISECOND,
            &[Event::Received { request, communicator, source, tag, bytes }],
        );
    }
    let scratch = with_job(&job);
    scratch.otf2("");
    assert_eq!(remarks(&scratch, "warnings"), "[]");
    assert_eq!(lines(&scratch.otf2("--min-duration 10us")).len(), 2);
    assert!(remarks(&scratch, "warnings").contains("1 receive out of order"));
}

#[test]
fn a_process_that_is_skipped_late_leaves_no_half_lines() {
    let job = MpiJob::stencil(4, 1, 5);
    let scratch = with_job(&job);
    // Only a reading of the ranges' texts meets this one.
    let database = job.database(&scratch.path("job"), 1);
    database.sql(r#"UPDATE {event} SET extdata = '{"message":"' || printf('%.*c', 5 << 20, 'm') || '"}'"#);
    drop(database);
    for cut in ["", "--min-duration 1ns"] {
        scratch.run(&format!("job -o t.otf2 --report report.json --keep-going {cut}")).exits(3);
        let trace = otf2::read(&scratch.path("t.otf2"));
        assert_eq!(lines(&trace), true_lines(&job, |rank| rank != 1));
        assert_eq!(counts(&scratch, "messages"), "matched=25 written=15");
    }
}
