//! What a log holds. The order of the fields and the numbers of the variants are the format.

use alloc::string::String;
use alloc::vec::Vec;

use crate::group::Group;
use crate::wire::{RequestId, stored};

stored! {
    /// The process that wrote the log.
    #[derive(Default)]
    pub struct Header {
        /// The node name of `uname`, which rocprofv3 records too.
        pub host: String,
        /// The text of `/etc/machine-id`, or nothing.
        pub machine_id: String,
        pub pid: u32,
        /// The program's file name, without folder or arguments.
        pub program: String,
        pub world_rank: u32,
        pub world_size: u32,
        /// The first line of `MPI_Get_library_version`.
        pub library: String,
        pub slurm_job: Option<u64>,
        pub slurm_step: Option<u64>,
        /// When the log was opened, on the clock of the calls.
        pub opened: u64,
        /// The same moment in nanoseconds since 1970, as the host believes it.
        pub opened_unix: u64,
    }
}

impl Header {
    /// The nanoseconds that turn the time of a call into one since 1970.
    pub fn wall_clock_offset(&self) -> u64 {
        self.opened_unix.saturating_sub(self.opened)
    }
}

stored! {
    /// A place in the program that calls one MPI function. It comes before the first call from there.
    #[derive(Default)]
    pub struct Site {
        /// Sites are numbered from 0 in each log.
        pub id: u32,
        /// C's name, such as `MPI_Isend`, whichever binding or large-count variant was called.
        pub function: String,
        /// The file name of the calling program or library, or nothing for generated code.
        pub module: String,
        /// The return address, less the address at which the module was loaded. It is the same on all ranks.
        pub offset: u64,
        /// The calling function's mangled name if the module exports it, or else nothing.
        pub symbol: String,
    }
}

stored! {
    /// How a communicator came to be.
    pub enum Origin {
        World = 0,
        /// `MPI_COMM_SELF`.
        Alone = 1,
        /// All members of `parent` made it, in their collective with this `number`.
        Parent { parent: u32, number: u64 } = 2,
        /// Only its members made it, as with `MPI_Comm_create_group` and `MPI_Intercomm_create`. They had
        /// made `number` others in the same way before.
        Members { number: u64 } = 3,
        /// The recorder first saw it when it was used.
        Unseen = 4,
    }
}

stored! {
    /// It comes before the first event that names it.
    pub struct Communicator {
        /// What this log's events call it. An id is never used again, though MPI's handles are.
        pub id: u32,
        /// The same in the logs of all members, and different for every other communicator of the job. It is
        /// `None` if the members cannot agree on one: the making of it or of an ancestor was not seen, or it
        /// reaches into another `MPI_COMM_WORLD`.
        pub key: Option<u64>,
        pub origin: Origin,
        /// This process's rank among `members`.
        pub rank: u32,
        pub members: Group,
        /// The other side of an intercommunicator.
        pub remote_members: Option<Group>,
        /// The ranks that a neighbourhood collective receives from, with `None` for `MPI_PROC_NULL`.
        pub sources: Vec<Option<u32>>,
        /// The ranks that a neighbourhood collective sends to.
        pub destinations: Vec<Option<u32>>,
    }
}

impl Communicator {
    /// The group in which peers and roots are ranks.
    pub fn peers(&self) -> &Group {
        self.remote_members.as_ref().unwrap_or(&self.members)
    }
}

/// One call of an MPI function, or one run of polls that found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Call<'a> {
    /// The system's thread id.
    pub thread: u32,
    /// The id of a [`Site`], which also names the function.
    pub site: u32,
    /// Nanoseconds of `CLOCK_BOOTTIME`.
    pub start: u64,
    /// It is never before `start`.
    pub end: u64,
    pub events: &'a [Event],
}

stored! {
    pub enum SendMode {
        Standard = 0,
        Buffered = 1,
        Synchronous = 2,
        Ready = 3,
    }
}

stored! {
    pub enum Root {
        /// The collective has no root.
        None = 0,
        /// A rank in [`Communicator::peers`].
        Rank { rank: u32 } = 1,
        /// This process is the root on an intercommunicator.
        ThisProcess = 2,
        /// Another process on this side of an intercommunicator is the root, so this one has no part.
        ThisGroup = 3,
    }
}

stored! {
    pub enum CollectiveKind {
        Barrier = 0,
        Bcast = 1,
        Gather = 2,
        Gatherv = 3,
        Scatter = 4,
        Scatterv = 5,
        Allgather = 6,
        Allgatherv = 7,
        Alltoall = 8,
        Alltoallv = 9,
        Alltoallw = 10,
        Reduce = 11,
        Allreduce = 12,
        ReduceScatter = 13,
        ReduceScatterBlock = 14,
        Scan = 15,
        Exscan = 16,
        NeighborAllgather = 17,
        NeighborAllgatherv = 18,
        NeighborAlltoall = 19,
        NeighborAlltoallv = 20,
        NeighborAlltoallw = 21,
        /// All members of a communicator make new ones from it.
        MakeCommunicator = 22,
    }
}

stored! {
    /// What a call did. A `communicator` is the id of a [`Communicator`], and a `destination` or `source` is a
    /// rank in its [`peers`](Communicator::peers). Nothing is recorded for `MPI_PROC_NULL`.
    pub enum Event {
        /// A send was posted. Without a request, this call completed it too.
        Send {
            request: Option<RequestId>,
            communicator: u32,
            destination: u32,
            tag: u32,
            bytes: u64,
            mode: SendMode,
        } = 0,
        SendCompleted { request: RequestId } = 1,
        /// A receive took its place in the order of matching, and a later call completes it. `None` is a
        /// wildcard. A matching probe posts the receive of the message that it found.
        ReceivePosted { request: RequestId, communicator: u32, source: Option<u32>, tag: Option<u32> } = 2,
        /// A receive completed with this message. Without a request, this call posted it too.
        Received { request: Option<RequestId>, communicator: u32, source: u32, tag: u32, bytes: u64 } = 3,
        /// The receive of an `MPI_Isendrecv` completed. MPICH gives no status for it, so only what was
        /// posted is known.
        ReceivedWithoutStatus { request: RequestId } = 4,
        /// A probe found this message, and left it for a receive.
        Probed { communicator: u32, source: u32, tag: u32, bytes: u64 } = 5,
        /// The operation was cancelled, so it matches nothing.
        Cancelled { request: RequestId } = 6,
        /// The request was freed, or lost in an error. The operation goes on, and its end is not recorded.
        Freed { request: RequestId } = 7,
        /// A collective began. Without a request, this call completed it too.
        ///
        /// `number` counts the communicator's collectives from 0. A persistent one is counted when it is set
        /// up, and `repetition` counts its starts from 0. The bytes are the sizes of this process's send and
        /// receive buffers, with `MPI_IN_PLACE` counted as if it were a buffer.
        Collective {
            request: Option<RequestId>,
            kind: CollectiveKind,
            communicator: u32,
            number: u64,
            repetition: u64,
            root: Root,
            bytes_sent: u64,
            bytes_received: u64,
        } = 8,
        CollectiveCompleted { request: RequestId } = 9,
        /// The call stands for `count` tests or probes in a row that found nothing, and has the site of the
        /// first. They took `time_inside` nanoseconds, and the program had the rest of the call's time.
        FailedPolls { count: u64, time_inside: u64 } = 10,
        CommunicatorFreed { communicator: u32 } = 11,
        /// The call returned this error code of the MPI library.
        Failed { code: u32 } = 12,
    }
}
