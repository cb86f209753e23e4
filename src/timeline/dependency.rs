//! The dependencies between processes, as one process sees them: "this could not end before that began."
//!
//! A message makes its receive depend on its send. A send that is still running when its receiver enters a call for
//! it depends on that call. A member of a collective depends on the members that began before it ended.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// What a call or a kernel waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DependencyKind {
    Sender,
    Receiver,
    /// The members of a collective whose calls were logged.
    LoggedMembers,
    /// The members of a collective that was matched among the kernels or the ranges of a profiler.
    MatchedMembers,
}

/// Identifies a dependency within its run. Both sides have the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DependencyKey {
    pub kind: DependencyKind,
    pub id: u64,
}

/// The start of a call or a kernel that others depend on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Begin {
    pub key: DependencyKey,
    /// How many calls or kernels of the selected processes depend on it.
    pub dependents: u32,
}

/// The other side of a dependency, as the logged call that depends on it sees it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Awaited {
    pub key: DependencyKey,
    /// The nanoseconds from the start of this call until the other side began. They are negative if it began earlier.
    pub began: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum DependencyEvent {
    Begins(SmallVec<[Begin; 2]>),
    Ends(Completion),
}

/// The end of a call or a kernel that depends on others. Its time is waiting first, and then transfer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Completion {
    /// The first `needed` of these can hold it up. The others are listed so that a replay can forget them.
    pub keys: SmallVec<[DependencyKey; 2]>,
    pub needed: usize,
    pub duration: u64,
    pub wait: u64,
}

/// An event, with the nanoseconds that bring its time from the trace's axis onto the one that the matching used. The two
/// differ if the user asked for another `--align`.
pub type ShiftedEvent = (i64, DependencyEvent);
