//! Collectives, with their roots and the sizes of their buffers.

use core::ffi::c_int;

use mpi_log::CollectiveKind::{self, *};
use mpi_log::{Event, Root};

use crate::communicators::{self, Known};
use crate::function::{Form, Function};
use crate::invocation::Invocation;
use crate::mpi::{Shape, read, unless_special};
use crate::requests;

/// Only a request and an info follow the communicator. A root comes just before it.
pub fn communicator_position(function: &Function) -> usize {
    let following = match function.form {
        Form::Blocking => 0,
        Form::Nonblocking => 1,
        Form::Persistent => 2,
    };
    function.signature.len() - 1 - following
}

pub fn collective(call: &mut Invocation<'_>, kind: CollectiveKind) {
    if !call.run() {
        return;
    }
    let (arguments, position) = (call.arguments(), communicator_position(call.function));
    let known = communicators::count_collective(call.mpi, arguments[position]);
    let root = match kind {
        Bcast | Gather | Gatherv | Scatter | Scatterv | Reduce => match arguments[position - 1] as c_int {
            root if root == call.mpi.abi.root => Root::ThisProcess,
            root => unless_special(root).map_or(Root::ThisGroup, |rank| Root::Rank { rank }),
        },
        _ => Root::None,
    };
    let bytes = Buffers { call, shape: known.shape }.sent_and_received(kind, root);
    post(call, kind, &known, root, bytes);
}

pub fn derive_communicator(call: &mut Invocation<'_>) {
    if call.run() {
        let parent = communicators::count_collective(call.mpi, call.arguments()[0]);
        communicators::derived(call, parent);
        post(call, MakeCommunicator, &parent, Root::None, (0, 0));
    }
}

fn post(call: &mut Invocation<'_>, kind: CollectiveKind, known: &Known, root: Root, bytes: (u64, u64)) {
    let ((bytes_sent, bytes_received), communicator, number) = (bytes, known.id, known.collectives);
    let (request, repetition) = (None, 0);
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
    requests::post(call, Some(event));
}

struct Buffers<'a> {
    call: &'a Invocation<'a>,
    shape: Shape,
}

impl Buffers<'_> {
    /// An argument that MPI ignores on this process may be anything, so it is never looked at.
    fn sent_and_received(&self, kind: CollectiveKind, root: Root) -> (u64, u64) {
        let Self { call, shape } = self;
        let argument = call.arguments();
        let is_inter = shape.remote_size.is_some();
        let is_root = root == Root::ThisProcess || (!is_inter && root == Root::Rank { rank: shape.rank });
        // The root of an intracommunicator has a share of the data like any other member.
        let has_share = matches!(root, Root::Rank { .. });
        let is_in_place = |buffer: usize| argument[buffer] == call.mpi.abi.in_place;
        let (sources, destinations) = match kind {
            NeighborAllgather | NeighborAllgatherv | NeighborAlltoall | NeighborAlltoallv
            | NeighborAlltoallw => (shape.sources, shape.destinations),
            _ => (shape.peers(), shape.peers()),
        };

        // These take the positions of arguments. A datatype follows its count, or its counts and displacements.
        let block = |count: usize| call.bytes(argument[count], argument[count + 1]);
        let blocks =
            |count: usize, peers: u32| if peers == 0 { 0 } else { block(count).saturating_mul(peers.into()) };
        let varied = |counts: usize, peers: u32| self.sum(argument[counts], 0..peers, argument[counts + 2]);
        let share =
            |counts: usize| self.sum(argument[counts], shape.rank..shape.rank + 1, argument[counts + 2]);
        let typed =
            |counts: usize, peers: u32| self.sum_by_type(argument[counts], peers, argument[counts + 2]);
        let when = |condition: bool, bytes: &dyn Fn() -> u64| if condition { bytes() } else { 0 };

        match kind {
            Barrier | MakeCommunicator => (0, 0),
            Bcast => (when(is_root, &|| block(1)), when(has_share && !is_root, &|| block(1))),
            Reduce => (when(has_share, &|| block(2)), when(is_root, &|| block(2))),
            Allreduce | Scan => (block(2), block(2)),
            Exscan => (block(2), when(shape.rank > 0, &|| block(2))),
            ReduceScatterBlock => (blocks(2, shape.size), block(2)),
            ReduceScatter => {
                let of = |ranks| self.sum(argument[2], ranks, argument[3]);
                (of(0..shape.size), of(shape.rank..shape.rank + 1))
            }
            Gather => (
                when(has_share, &|| block(if is_in_place(0) { 4 } else { 1 })),
                when(is_root, &|| blocks(4, sources)),
            ),
            Gatherv => (
                when(has_share, &|| if is_in_place(0) { share(4) } else { block(1) }),
                when(is_root, &|| varied(4, sources)),
            ),
            Scatter => (
                when(is_root, &|| blocks(1, destinations)),
                when(has_share, &|| block(if is_in_place(3) { 1 } else { 4 })),
            ),
            Scatterv => (
                when(is_root, &|| varied(1, destinations)),
                when(has_share, &|| if is_in_place(4) { share(1) } else { block(5) }),
            ),
            Allgather if is_in_place(0) => (block(4), blocks(4, sources)),
            Allgatherv if is_in_place(0) => (share(4), varied(4, sources)),
            Alltoall if is_in_place(0) => (blocks(4, sources), blocks(4, sources)),
            Alltoallv if is_in_place(0) => (varied(5, sources), varied(5, sources)),
            Alltoallw if is_in_place(0) => (typed(5, sources), typed(5, sources)),
            Allgather | NeighborAllgather => (blocks(1, destinations.min(1)), blocks(4, sources)),
            Allgatherv | NeighborAllgatherv => (blocks(1, destinations.min(1)), varied(4, sources)),
            Alltoall | NeighborAlltoall => (blocks(1, destinations), blocks(4, sources)),
            Alltoallv | NeighborAlltoallv => (varied(1, destinations), varied(5, sources)),
            Alltoallw | NeighborAlltoallw => (typed(1, destinations), typed(5, sources)),
        }
    }

    fn count(&self, counts: usize, peer: u32) -> u64 {
        // SAFETY: MPI has accepted the array, which has an element for each peer.
        self.call.count(unsafe {
            if self.call.has_large_counts {
                read(counts, peer as usize)
            } else {
                read::<u32>(counts, peer as usize) as usize
            }
        })
    }

    fn sum(&self, counts: usize, peers: core::ops::Range<u32>, datatype: usize) -> u64 {
        self.call.mpi.bytes(peers.map(|peer| self.count(counts, peer)).sum(), datatype)
    }

    fn sum_by_type(&self, counts: usize, peers: u32, datatypes: usize) -> u64 {
        let mpi = self.call.mpi;
        // SAFETY: As in `count`.
        let datatype = |peer| unsafe { mpi.handle_in(datatypes, peer as usize) };
        (0..peers).map(|peer| mpi.bytes(self.count(counts, peer), datatype(peer))).sum()
    }
}
