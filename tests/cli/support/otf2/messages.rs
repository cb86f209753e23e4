//! MPI's records, and the messages that a viewer makes of them.

use std::collections::BTreeMap;

use otf2_sys::*;

use super::{Location, Trace};

/// What a send or a receive says. `peer` is a position in `MPI_LOCATIONS`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Envelope {
    pub peer: u32,
    pub communicator: usize,
    pub tag: u32,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// A nonblocking one has a request.
    Send(Envelope, Option<u64>),
    SendComplete(u64),
    ReceiveRequest(u64),
    Receive(Envelope, Option<u64>),
    CollectiveRequest(u64),
    CollectiveComplete(u64),
}

#[derive(Debug, PartialEq)]
pub struct Record {
    pub time: u64,
    /// The position, in the location's lane, of the span around it.
    pub span: usize,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Message {
    pub sent: u64,
    pub received: u64,
    /// Both are positions in `MPI_LOCATIONS`.
    pub from: u32,
    pub to: u32,
    pub tag: u32,
    pub bytes: u64,
    pub communicator: usize,
    /// The names of the spans around the two ends.
    pub calls: [String; 2],
}

impl Message {
    /// Like `0 MPI_Send@100 -> 1 MPI_Recv@200`.
    pub fn outline(&self) -> String {
        let Self { from, to, sent, received, calls: [send, receive], .. } = self;
        format!("{from} {send}@{sent} -> {to} {receive}@{received}")
    }
}

impl Trace {
    /// The members of `MPI_LOCATIONS`, in order.
    pub fn ranks(&self) -> Vec<&Location> {
        let all = BTreeMap::from_iter(self.locations.iter().chain(&self.empty_threads).map(|at| (at.id, at)));
        let list = self.member_groups.iter().find(|group| group.0 == "MPI_LOCATIONS");
        list.into_iter().flat_map(|group| &group.2).map(|id| all[id]).collect()
    }

    /// Pairs sends with receives as a viewer does: by communicator, peers, tag and the order in which they were
    /// posted. None may be left over. The messages are sorted by the time of sending.
    pub fn messages(&self) -> Vec<Message> {
        let ranks = self.ranks().into_iter().map(|location| self.process_of(location)).zip(0..);
        let rank_of_process: BTreeMap<_, u32> = ranks.collect();
        let records = || {
            self.locations.iter().flat_map(|at| at.mpi.iter().map(move |record| (at, record))).map(
                |(at, record)| (rank_of_process[&self.process_of(at)], &at.lane.spans[record.span], record),
            )
        };
        let mut posted = BTreeMap::new();
        for (order, (rank, _, record)) in records().enumerate() {
            if let Event::Send(_, Some(request))
            | Event::ReceiveRequest(request)
            | Event::CollectiveRequest(request) = record.event
            {
                assert!(
                    posted.insert((rank, request), (record.time, order)).is_none(),
                    "{record:?} is posted twice"
                );
            }
        }
        let mut sequences: BTreeMap<_, [Vec<_>; 2]> = BTreeMap::new();
        for (order, (rank, span, record)) in records().enumerate() {
            let mut complete =
                |request| posted.remove(&(rank, request)).expect("a completion without a request");
            let (side, envelope, peers, posting) = match record.event {
                Event::Send(envelope, _) => (0, envelope, (rank, envelope.peer), (record.time, order)),
                Event::Receive(envelope, request) => {
                    (1, envelope, (envelope.peer, rank), request.map_or((span.start, order), complete))
                }
                Event::SendComplete(request) | Event::CollectiveComplete(request) => {
                    complete(request);
                    continue;
                }
                Event::ReceiveRequest(_) | Event::CollectiveRequest(_) => continue,
            };
            let ends = sequences.entry((envelope.communicator, peers, envelope.tag)).or_default();
            ends[side].push((posting, record.time, envelope.bytes, &span.name));
        }
        assert!(posted.is_empty(), "requests that never complete: {posted:?}");

        let mut messages = Vec::new();
        for ((communicator, (from, to), tag), [mut sends, mut receives]) in sequences {
            assert_eq!(sends.len(), receives.len(), "sends and receives from {from} to {to} with tag {tag}");
            sends.sort();
            receives.sort();
            for ((_, sent, bytes, send), (_, received, _, receive)) in sends.into_iter().zip(receives) {
                let calls = [send.clone(), receive.clone()];
                messages.push(Message { sent, received, from, to, tag, bytes, communicator, calls });
            }
        }
        messages.sort();
        messages
    }

    /// The group of the process to which a thread or a stream belongs.
    pub(super) fn process_of(&self, location: &Location) -> usize {
        match self.group_kinds[location.group_id] {
            (OTF2_LOCATION_GROUP_TYPE_PROCESS, ..) => location.group_id,
            (.., creator) => creator as usize,
        }
    }

    /// Checks that the location and its peer may use the communicator.
    pub(super) fn envelope(
        &self,
        location: u64,
        peer: u32,
        communicator: u32,
        tag: u32,
        bytes: u64,
    ) -> Envelope {
        let communicator = communicator as usize;
        self.use_communicator(communicator, location);
        let defined = &self.communicators[communicator];
        assert!(defined.has_global_ranks && self.paradigms.contains_key(&OTF2_PARADIGM_MPI));
        let ranks = &self.member_groups.iter().find(|group| group.0 == "MPI_LOCATIONS").unwrap().2;
        assert!(defined.members.contains(&ranks[peer as usize]), "{peer} is not in {}", defined.name);
        Envelope { peer, communicator, tag, bytes }
    }

    pub(super) fn add_mpi(&mut self, location: u64, time: u64, event: Event) {
        let location = self.at(location, time);
        let span = *location.lane.open.last().expect("an MPI record outside any region");
        location.mpi.push(Record { time, span, event });
    }
}
