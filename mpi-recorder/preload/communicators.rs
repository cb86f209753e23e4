//! Gives each communicator an id, and a key on which its members agree without sending anything.
//!
//! MPI has all members of a communicator call its collectives in the same order. So a new communicator is named
//! by its parent's key, the number of the collective that made it, and its members.

use alloc::collections::BTreeMap;

use mpi_log::{Communicator, Event, Group, Origin, hash};

use crate::function::Action;
use crate::invocation::Invocation;
use crate::lock::Lock;
use crate::log;
use crate::mpi::{Mpi, Shape};

/// A key's first word says how the communicator was made, so that two ways never give one key.
const FROM_WORLD: u64 = 0;
const FROM_SELF: u64 = 1;
const FROM_PARENT: u64 = 2;
const FROM_MEMBERS: u64 = 3;

#[derive(Clone, Copy)]
pub struct Known {
    pub id: u32,
    pub shape: Shape,
    /// How many collectives it has had.
    pub collectives: u64,
    key: Option<u64>,
}

struct Table {
    by_handle: BTreeMap<usize, Known>,
    next_id: u32,
    /// How many communicators were made by their members alone, by the hash of those members and the tag.
    assembled: BTreeMap<u64, u64>,
}

static TABLE: Lock<Table> =
    Lock::new(Table { by_handle: BTreeMap::new(), next_id: 0, assembled: BTreeMap::new() });

#[derive(Clone, Copy)]
enum Making {
    /// By all members of this parent, in the collective that its `collectives` counts.
    Derived(Known),
    /// By the members, with a hash of what else tells it from others.
    Assembled(u64),
    Unseen,
}

/// Every log starts with the world, so that its id is 0.
pub fn define_world(mpi: &Mpi) {
    id(mpi, mpi.world);
}

#[inline]
pub fn id(mpi: &Mpi, argument: usize) -> u32 {
    with(mpi, argument, |known| known.id)
}

/// Counts a collective, and returns the communicator as it was before.
pub fn count_collective(mpi: &Mpi, argument: usize) -> Known {
    with(mpi, argument, |known| {
        core::mem::replace(known, Known { collectives: known.collectives + 1, ..*known })
    })
}

#[inline]
fn with<R>(mpi: &Mpi, argument: usize, work: impl Fn(&mut Known) -> R) -> R {
    let handle = mpi.handle(argument);
    loop {
        match TABLE.with(|table| table.by_handle.get_mut(&handle).map(&work)) {
            Some(result) => return result,
            None => define(mpi, handle, handle, Making::Unseen),
        }
    }
}

/// Defines what a collective of `parent` has made, if this process is a member.
pub fn derived(call: &Invocation<'_>, parent: Known) {
    let Some(handle) = made(call, if call.is_blocking() { 0 } else { 1 }) else { return };
    // An unfinished duplicate must not be asked anything, but it has its parent's members and topology.
    let described_by = if call.is_blocking() { handle } else { call.arguments()[0] };
    define(call.mpi, handle, described_by, Making::Derived(parent));
}

pub fn assemble(call: &mut Invocation<'_>) {
    let [parent, _, tag, ..] = call.arguments();
    if call.run()
        && let Some(handle) = made(call, 0)
    {
        let scope = match call.function.action {
            Action::AssembleWithTag => {
                hash(with(call.mpi, parent, |known| known.key).into_iter().chain([(tag as u32).into()]))
            }
            _ => 0,
        };
        define(call.mpi, handle, handle, Making::Assembled(scope));
    }
}

pub fn free(call: &mut Invocation<'_>) {
    // Once MPI has freed it, another thread can get the same handle.
    let forgotten = forget(call.mpi, call.arguments()[0]);
    match (call.run(), forgotten) {
        (true, Some((_, known))) => call.emit(Event::CommunicatorFreed { communicator: known.id }),
        (false, Some((handle, known))) => _ = TABLE.with(|table| table.by_handle.insert(handle, known)),
        (_, None) => {}
    }
}

/// Takes the address of a communicator's handle that is about to be freed.
pub fn forget(mpi: &Mpi, variable: usize) -> Option<(usize, Known)> {
    // SAFETY: The standard asks for the address of a handle.
    let handle = (variable != 0).then(|| unsafe { mpi.handle_in(variable, 0) })?;
    TABLE.with(|table| table.by_handle.remove_entry(&handle))
}

fn made(call: &Invocation<'_>, from_end: usize) -> Option<usize> {
    // SAFETY: MPI has just written the handle.
    let handle = unsafe { call.mpi.handle_in(call.argument_from_end(from_end), 0) };
    (handle != call.mpi.null_communicator).then_some(handle)
}

#[cold]
fn define(mpi: &Mpi, handle: usize, described_by: usize, making: Making) {
    let (shape, sources, destinations) = mpi.shape(described_by);
    let (members, remote_members) = mpi.members(described_by, &shape);
    let members_hash = hash_of_both_sides(&members, remote_members.as_ref());
    TABLE.with(|table| {
        let (origin, lineage) = match making {
            Making::Derived(Known { id, key, collectives, .. }) => (
                Origin::Parent { parent: id, number: collectives },
                key.map(|key| [FROM_PARENT, key, collectives]),
            ),
            Making::Assembled(scope) => {
                let count = table.assembled.entry(hash([scope, members_hash.unwrap_or(0)])).or_default();
                let number = core::mem::replace(count, *count + 1);
                (Origin::Members { number }, Some([FROM_MEMBERS, scope, number]))
            }
            // Another thread may have been quicker.
            Making::Unseen if table.by_handle.contains_key(&handle) => return,
            Making::Unseen if handle == mpi.world => (Origin::World, Some([FROM_WORLD, 0, 0])),
            Making::Unseen if handle == mpi.alone => (Origin::Alone, Some([FROM_SELF, 0, 0])),
            Making::Unseen => (Origin::Unseen, None),
        };
        let key =
            lineage.zip(members_hash).map(|(lineage, members)| hash(lineage.into_iter().chain([members])));
        let (id, rank) = (table.next_id, shape.rank);
        table.next_id += 1;
        table.by_handle.insert(handle, Known { id, shape, collectives: 0, key });
        let defined = Communicator { id, key, origin, rank, members, remote_members, sources, destinations };
        log::define(|encoder| encoder.communicator(&defined));
    });
}

/// It is the same from either side of an intercommunicator, and `None` if a member is of another world.
fn hash_of_both_sides(members: &Group, remote_members: Option<&Group>) -> Option<u64> {
    let of = |group: &Group| group.world_ranks().all(|rank| rank.is_some()).then(|| group.stable_hash());
    let (near, far) = (of(members)?, remote_members.map_or(Some(0), of)?);
    Some(hash([near.min(far), near.max(far)]))
}
