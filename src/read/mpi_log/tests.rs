//! Holds the keys against a small simulator of MPI's matching.

use std::collections::BTreeMap;

use fastrand::Rng;
use mpi_log::{Event, Origin, RequestId, SendMode};
use parking_lot::Mutex;
use rocpd_fixtures::mpi_job::{CollectiveKind, MpiJob, Root, WORLD};

use super::numbers::MOST_COUNTED_ENVELOPES;
use super::scan::scan;
use crate::model::{Anomalies, ExchangeEvent, ExchangeKey, ExchangePart, Names, Stage};
use crate::read::RowVisitor;
use crate::read::capture::Capture;
use crate::read::source::{ReadContext, RowChoice, RowRequest, StoredRows};
use crate::support::spill::{Budget, Store};
use crate::support::stop::Stop;

/// Returns the events of the chosen calls by row id, and whether the log had to be sorted. Everything spills.
fn read_chosen(log: &[u8], regions: RowChoice) -> (Vec<(u64, ExchangeEvent)>, bool) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log).unwrap();
    let stop = Stop::default();
    let store = &Store::new(&Budget::new(0, std::env::temp_dir()), &stop);
    let capture = Capture::new(file.path(), "log", false, &stop);
    let (log, _) = scan(&capture, store).unwrap();
    let names = &Names::new(store).unwrap();
    let context = ReadContext { names, anomalies: &Anomalies::default(), store, progress: &|_| {} };
    let events = Mutex::new(Vec::new());
    let visitor = RowVisitor {
        kernel: &|_| Ok(()),
        region: &|row| {
            events.lock().extend(row.logged().unwrap().events.iter().map(|event| (row.id, *event)));
            Ok(())
        },
    };
    let wanted = RowRequest { exchanges: true, ..RowRequest::links_of(RowChoice::Nothing, regions) };
    let host_reader = log.open(&capture, wanted, context).unwrap().read(&|_| Box::new(visitor));
    host_reader.unwrap().read(&|_| Box::new(visitor)).unwrap();
    (events.into_inner(), log.numbers.is_some())
}

fn events(job: &MpiJob, rank: usize) -> Vec<ExchangeEvent> {
    read_chosen(&job.ranks[rank].log(), RowChoice::All).0.into_iter().map(|(_, event)| event).collect()
}

/// The number of each posting.
fn numbers(job: &MpiJob) -> Vec<Option<u64>> {
    let postings = events(job, 0).into_iter().filter(|event| event.stage.begins());
    postings.map(|event| Some(event.key?.number)).collect()
}

fn send(request: Option<RequestId>, communicator: u32, destination: u32, tag: u32, bytes: u64) -> Event {
    Event::Send { request, communicator, destination, tag, bytes, mode: SendMode::Standard }
}

fn receive(source: u32, tag: u32) -> Event {
    Event::Received { request: None, communicator: WORLD, source, tag, bytes: 8 }
}

fn post(request: u64, source: Option<u32>, tag: Option<u32>) -> Event {
    Event::ReceivePosted { request: RequestId(request), communicator: WORLD, source, tag }
}

/// Each event is a call of rank 0.
fn job_with(events: &[Event]) -> MpiJob {
    let mut job = MpiJob::new(3, 1);
    events.iter().for_each(|event| _ = job.rank(0).call("MPI_Start", 0, &[*event]));
    job
}

const RANKS: u32 = 4;

/// A message's size is its identity. Its ranks are those of the world.
#[derive(Clone, Copy)]
struct Message {
    communicator: u32,
    from: u32,
    to: u32,
    tag: u32,
    bytes: u64,
}

#[derive(Clone, Copy)]
struct Receive {
    request: RequestId,
    communicator: u32,
    rank: u32,
    from: Option<u32>,
    tag: Option<u32>,
}

impl Receive {
    fn takes(&self, message: &Message) -> bool {
        (self.communicator, self.rank) == (message.communicator, message.to)
            && self.from.is_none_or(|from| from == message.from)
            && self.tag.is_none_or(|tag| tag == message.tag)
    }
}

/// Matches as MPI does: a message takes the first posted receive that fits, and a receive the first such message.
struct Simulator {
    job: MpiJob,
    random: Rng,
    /// Whether some receives are freed, so that the log never says what they took.
    frees_receives: bool,
    unexpected: Vec<Message>,
    posted: Vec<Receive>,
    /// The events that a wait of each rank may yet log.
    completions: Vec<(u32, Event)>,
    messages: u64,
}

impl Simulator {
    /// Communicator 0 is the world, 1 has its ranks in reverse, and 2 joins the even ranks to the odd ones.
    fn new(seed: u64, frees_receives: bool) -> Self {
        let mut job = MpiJob::new(RANKS, 1);
        for (rank, id) in (0..RANKS).flat_map(|rank| [(rank, 1), (rank, 2)]) {
            let peers = Self::peers(id, rank);
            let members = if id == 2 { Self::peers(id, rank + 1) } else { peers.clone() };
            job.rank(rank).define(mpi_log::Communicator {
                id,
                key: Some(id.into()),
                origin: Origin::Members { number: 0 },
                rank: members.iter().position(|member| *member == rank).unwrap() as u32,
                members: members.into_iter().collect(),
                remote_members: (id == 2).then(|| peers.into_iter().collect()),
                sources: Vec::new(),
                destinations: Vec::new(),
            });
        }
        let (unexpected, posted, completions) = Default::default();
        Self {
            job,
            random: Rng::with_seed(seed),
            frees_receives,
            unexpected,
            posted,
            completions,
            messages: 0,
        }
    }

    fn peers(communicator: u32, rank: u32) -> Vec<u32> {
        match communicator {
            0 => (0..RANKS).collect(),
            1 => (0..RANKS).rev().collect(),
            _ => (0..RANKS).filter(|peer| peer % 2 != rank % 2).collect(),
        }
    }

    fn local_rank(communicator: u32, rank: u32, peer: u32) -> u32 {
        Self::peers(communicator, rank).iter().position(|other| *other == peer).unwrap() as u32
    }

    fn received(message: Message, request: Option<RequestId>) -> Event {
        let Message { communicator, from, to, tag, bytes } = message;
        Event::Received {
            request,
            communicator,
            source: Self::local_rank(communicator, to, from),
            tag,
            bytes,
        }
    }

    /// One call does up to three things, as `MPI_Startall`, `MPI_Sendrecv` and `MPI_Waitall` do.
    fn call(&mut self) {
        let rank = self.random.u32(..RANKS);
        let mut events = Vec::new();
        for _ in 0..self.random.usize(1..=3) {
            let communicator = self.random.u32(..3);
            let peer = self.random.choice(Self::peers(communicator, rank)).unwrap();
            let (tag, request) = (self.random.u32(..2), self.job.rank(rank).new_request());
            events.extend(match self.random.u8(..8) {
                0..2 => {
                    Some(self.send(Message { communicator, from: rank, to: peer, tag, bytes: 0 }, request))
                }
                2..4 => {
                    let [from, tag] =
                        [peer, tag].map(|value| Some(value).filter(|_| self.random.u8(..3) > 0));
                    Some(self.receive(Receive { request, communicator, rank, from, tag }))
                }
                4 => self.cancel_receive(rank),
                _ => self.complete(rank),
            });
        }
        self.job.rank(rank).call("MPI_Startall", 0, &events);
    }

    fn send(&mut self, message: Message, request: RequestId) -> Event {
        self.messages += 1;
        let message @ Message { communicator, from, to, tag, bytes } =
            Message { bytes: self.messages, ..message };
        let completion =
            [Event::SendCompleted { request }, Event::Freed { request }, Event::Cancelled { request }];
        let completion = completion.get(self.random.usize(..5)).copied();
        self.completions.extend(completion.map(|event| (from, event)));
        match self.posted.iter().position(|receive| receive.takes(&message)) {
            _ if completion == Some(Event::Cancelled { request }) => {}
            Some(first) => {
                self.completions.push((to, Self::received(message, Some(self.posted.remove(first).request))))
            }
            None => self.unexpected.push(message),
        }
        send(
            completion.and(Some(request)),
            communicator,
            Self::local_rank(communicator, from, to),
            tag,
            bytes,
        )
    }

    fn receive(&mut self, receive: Receive) -> Event {
        let Receive { request, communicator, rank, from, tag } = receive;
        match self.unexpected.iter().position(|message| receive.takes(message)) {
            Some(first) if self.random.bool() => return Self::received(self.unexpected.remove(first), None),
            Some(first) => {
                self.completions.push((rank, Self::received(self.unexpected.remove(first), Some(request))))
            }
            None => self.posted.push(receive),
        }
        let source = from.map(|from| Self::local_rank(communicator, rank, from));
        Event::ReceivePosted { request, communicator, source, tag }
    }

    fn cancel_receive(&mut self, rank: u32) -> Option<Event> {
        let position = self.posted.iter().rposition(|receive| receive.rank == rank)?;
        Some(Event::Cancelled { request: self.posted.remove(position).request })
    }

    fn complete(&mut self, rank: u32) -> Option<Event> {
        self.random.shuffle(&mut self.completions);
        let position = self.completions.iter().position(|(owner, _)| *owner == rank)?;
        Some(match self.completions.remove(position).1 {
            Event::Received { request: Some(request), .. }
                if self.frees_receives && self.random.u8(..40) == 0 =>
            {
                Event::Freed { request }
            }
            event => event,
        })
    }

    fn run(mut self, needs_sorting: bool) -> MpiJob {
        for rank in (0..RANKS).filter(|_| needs_sorting) {
            // Two threads that send at once on a tag of their own make the whole log take the other path.
            for thread in [1, 2] {
                let rank = self.job.rank(rank);
                (rank.thread, rank.now) = (thread, 2_000_000);
                rank.call("MPI_Send", 0, &[send(None, WORLD, 0, 100 + thread, 0)]);
            }
        }
        (0..400).for_each(|_| self.call());
        for rank in 0..RANKS {
            while let Some(event) = self.complete(rank).or_else(|| self.cancel_receive(rank)) {
                self.job.rank(rank).call("MPI_Wait", 0, &[event]);
            }
        }
        self.job
    }
}

#[test]
fn a_receive_has_the_key_of_the_send_whose_message_it_got_or_none() {
    let (mut matched, mut withheld) = (0, 0);
    for seed in 0..60 {
        let (frees_receives, needs_sorting) = (seed % 3 == 0, seed % 2 == 0);
        let job = Simulator::new(seed, frees_receives).run(needs_sorting);
        let mut sends: BTreeMap<ExchangeKey, _> = BTreeMap::new();
        let mut receives = Vec::new();
        for (rank, log) in (0..).zip(&job.ranks) {
            let (events, was_sorted) = read_chosen(&log.log(), RowChoice::All);
            assert_eq!(was_sorted, needs_sorting);
            let mut posted = BTreeMap::new();
            for (_, ExchangeEvent { key, part, stage, .. }) in events {
                match (stage, part) {
                    (Stage::Completed { request }, _) => {
                        assert_eq!(posted.remove(&request), Some((key, part)))
                    }
                    (_, ExchangePart::Send { receiver, tag, bytes }) => {
                        assert_eq!(sends.insert(key.unwrap(), (rank, receiver, tag, bytes)), None);
                    }
                    (_, ExchangePart::Receive { sender, tag, bytes }) => {
                        receives.push((key, sender, rank, tag, bytes))
                    }
                    _ => unreachable!("there are only messages"),
                }
                if let Stage::Posted { request } = stage {
                    posted.insert(request, (key, part));
                }
            }
        }
        for (key, sender, receiver, tag, bytes) in receives {
            assert!(frees_receives || (key.is_some() && bytes.is_some()), "seed {seed}");
            let Some(key) = key else {
                withheld += 1;
                continue;
            };
            let sent = sends.remove(&key).unwrap();
            assert_eq!(sent, (sender, receiver, tag, bytes.unwrap_or(sent.3)), "seed {seed}");
            matched += 1;
        }
    }
    assert!(matched > 4_000 && withheld > 20, "{matched} {withheld}");
}

#[test]
fn a_wildcard_without_an_outcome_unsettles_only_the_later_receives_that_fit_it() {
    let freed = Event::Freed { request: RequestId(1) };
    let later = [receive(1, 5), receive(2, 5), receive(1, 6), send(None, WORLD, 1, 5, 8)];
    for end in [freed, Event::ReceivedWithoutStatus { request: RequestId(1) }, Event::Failed { code: 1 }] {
        let job = job_with(&[&[receive(1, 5), post(1, None, Some(5)), end], &later[..]].concat());
        assert_eq!(numbers(&job), [Some(0), None, None, Some(0), Some(0)]);
    }
    let job = job_with(&[&[post(1, Some(1), None), freed], &later[..]].concat());
    assert_eq!(numbers(&job), [None, Some(0), None, Some(0)]);
}

#[test]
fn a_freed_request_counts_unless_it_may_have_been_cancelled() {
    for (function, expected) in [("MPI_Wait", [0, 1, 0].map(Some)), ("MPI_Cancel", [None, None, Some(0)])] {
        let mut job = job_with(&[post(1, Some(1), Some(5))]);
        job.rank(0).call(function, 0, &[]);
        job.rank(0).call("MPI_Request_free", 0, &[Event::Freed { request: RequestId(1) }]);
        [5, 6].into_iter().for_each(|tag| _ = job.rank(0).call("MPI_Recv", 0, &[receive(1, tag)]));
        assert_eq!(numbers(&job), expected);
    }
}

#[test]
fn threads_lose_their_numbers_only_where_they_post_with_one_envelope_at_once() {
    let mut job = MpiJob::new(2, 1);
    // Each call is a thread, its times in milliseconds, and a tag. The last two were logged out of order.
    let calls = [
        (1, 10, 11, 0),
        (1, 22, 23, 0),
        (1, 24, 25, 1),
        (1, 26, 27, 0),
        (2, 20, 30, 0),
        (1, 42, 43, 0),
        (2, 40, 41, 0),
    ];
    for (thread, start, end, tag) in calls {
        let rank = job.rank(0);
        (rank.thread, rank.now) = (thread, start * 1_000_000);
        rank.call("MPI_Recv", end * 1_000_000, &[receive(1, tag)]);
    }
    assert_eq!(numbers(&job), [Some(0), None, Some(0), None, None, Some(5), Some(4)]);
}

#[test]
fn a_new_tag_for_each_message_is_numbered_by_sorting() {
    let tags = MOST_COUNTED_ENVELOPES as u32 + 1;
    let job = job_with(&Vec::from_iter((0..tags + 2).map(|tag| receive(1, tag % tags))));
    let (events, was_sorted) = read_chosen(&job.ranks[0].log(), RowChoice::All);
    assert!(was_sorted);
    assert!(
        (0..).zip(events).all(|(index, (_, event))| event.key.unwrap().number == u64::from(index / tags))
    );
}

#[test]
fn after_a_gap_messages_have_no_key_and_collectives_keep_theirs() {
    let job = MpiJob::stencil(2, 1, 1_000);
    let (whole, mut log) = (events(&job, 1), job.ranks[1].log());
    let middle = log.len() / 2;
    log[middle] ^= 1;
    let events = Vec::from_iter(read_chosen(&log, RowChoice::All).0.into_iter().map(|(_, event)| event));
    let before = whole.iter().zip(&events).take_while(|(whole, event)| whole == event).count();
    assert!(before > 1_000 && events.len() > before + 1_000);
    // The calls around the gap may have lost the other half of their requests.
    for (whole, event) in whole.iter().rev().zip(events[before + 10..].iter().rev()) {
        let is_collective = matches!(event.part, ExchangePart::Collective { .. });
        assert_eq!(*event, ExchangeEvent { key: whole.key.filter(|_| is_collective), ..*whole });
    }
}

#[test]
fn chosen_calls_have_the_ids_and_keys_of_a_whole_reading() {
    let log = MpiJob::stencil(2, 1, 3).ranks[1].log();
    let (all, _) = read_chosen(&log, RowChoice::All);
    let (chosen, _) = read_chosen(&log, RowChoice::Named(|name| name == "MPI_Waitall"));
    assert_eq!(chosen, Vec::from_iter(all.into_iter().filter(|(_, event)| !event.stage.begins())));
    assert_eq!(Vec::from_iter(chosen.iter().map(|(id, _)| *id)), [5, 5, 11, 11, 17, 17]);
}

#[test]
fn each_start_of_a_persistent_collective_has_one_key_on_all_members_and_a_root_in_the_world() {
    let mut job = Simulator::new(0, false).job;
    // World rank 3 broadcasts to the even ranks.
    let roots = [Root::Rank { rank: 1 }, Root::ThisGroup, Root::Rank { rank: 1 }, Root::ThisProcess];
    for (rank, root) in job.ranks.iter_mut().zip(roots) {
        for (number, repetition) in [(0, 0), (1, 0), (0, 1)] {
            let (kind, request) = (CollectiveKind::Bcast, Some(rank.new_request()));
            let (communicator, bytes_sent, bytes_received) = (2, 0, 0);
            let event = Event::Collective {
                request,
                kind,
                communicator,
                number,
                repetition,
                root,
                bytes_sent,
                bytes_received,
            };
            rank.call("MPI_Start", 0, &[event]);
        }
    }
    let keys = |rank| Vec::from_iter(events(&job, rank).iter().map(|event| event.key.unwrap()));
    assert!((1..4).all(|rank| keys(rank) == keys(0)));
    assert_eq!(std::collections::BTreeSet::from_iter(keys(0)).len(), 3);
    for (rank, expected) in [Some(3), None, Some(3), Some(3)].into_iter().enumerate() {
        assert!(
            matches!(events(&job, rank)[0].part, ExchangePart::Collective { root, .. } if root == expected)
        );
    }
}

#[test]
fn a_communicator_without_a_key_gives_events_without_one() {
    let mut job = MpiJob::new(2, 1);
    job.rank(0).define(mpi_log::Communicator {
        id: 7,
        key: None,
        origin: Origin::Unseen,
        rank: 1,
        members: [1, 0].into_iter().collect(),
        remote_members: None,
        sources: Vec::new(),
        destinations: Vec::new(),
    });
    job.rank(0).call("MPI_Send", 0, &[send(None, 7, 0, 3, 8)]);
    let part = ExchangePart::Send { receiver: 1, tag: 3, bytes: 8 };
    assert_eq!(events(&job, 0), [ExchangeEvent { key: None, communicator: 1, part, stage: Stage::Whole }]);
}
