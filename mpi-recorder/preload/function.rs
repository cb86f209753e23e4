//! What the table says about an MPI function.

use mpi_log::{CollectiveKind, SendMode};

/// `MPI_Rget_accumulate` has the most arguments.
pub const MOST_ARGUMENTS: usize = 13;

/// Every argument of a wrapped function is an integer, a handle or a pointer, so each travels as one word. The
/// upper half of an `int` is undefined.
pub type Arguments = [usize; MOST_ARGUMENTS];

pub struct Function {
    /// C's name, such as `MPI_Send`.
    pub name: &'static str,
    /// One letter for each argument: `n` is a count and `A` leads to counts, both wider in the large-count
    /// variant. `.` is anything else.
    pub signature: &'static str,
    pub action: Action,
    pub form: Form,
}

/// When the operation happens. The request of one that is not blocking is the last argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

/// Which of the given requests a wait or a test completes.
#[derive(Clone, Copy, PartialEq)]
pub enum Which {
    One,
    All,
    Any,
    Several,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Init,
    Finalize,
    Abort,
    /// Only the time is recorded. Wrapping it also hides the messages that MPI sends to carry it out.
    Timed,
    /// It is only timed, and its last argument says whether it found anything.
    TimedPoll,
    Send(SendMode),
    Receive,
    SendReceive,
    SendReceiveReplace,
    Probe,
    MatchingProbe,
    MatchedReceive,
    Start,
    StartAll,
    Cancel,
    FreeRequest,
    RequestStatus,
    Wait(Which),
    Test(Which),
    Collective(CollectiveKind),
    /// All members of the first argument make a communicator.
    Derive,
    /// Only the members of the new communicator take part.
    Assemble,
    /// The same, from a parent and with a tag that tells concurrent calls apart.
    AssembleWithTag,
    FreeCommunicator,
}
