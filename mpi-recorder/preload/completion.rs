//! What happens to requests after they are made: starts, waits, tests, cancelling and freeing.

use alloc::vec::Vec;
use core::ffi::c_int;

use mpi_log::Event;

use crate::function::{Action, Which};
use crate::invocation::Invocation;
use crate::messages::received;
use crate::mpi::{Status, read, unless_special};
use crate::requests::{self, Given, Request};
use crate::{log, memory};

/// What one request of an array can add to the scratch room and the log, with vectors that double.
const BYTES_PER_REQUEST: usize = 200;

/// The program's requests, whose handles are copied to the scratch room since MPI replaces them.
struct RequestArray {
    address: usize,
    count: usize,
    before: u64,
}

impl RequestArray {
    /// The arguments start with a request, or with a count and an array. If those are too many to follow, the
    /// recording stops and the array is empty.
    #[inline]
    fn of(call: &mut Invocation<'_>, is_one: bool) -> Self {
        let [first, second, ..] = call.arguments();
        let (address, count) = if is_one { (first, 1) } else { (second, (first as c_int).max(0) as usize) };
        let mut count = if address == 0 { 0 } else { count };
        let Invocation { mpi, scratch, .. } = call;
        if !memory::has_room_for(count.saturating_sub(scratch.handles.capacity()) * BYTES_PER_REQUEST) {
            log::stop_at_memory_limit();
            count = 0;
        }
        scratch.handles.clear();
        // SAFETY: The standard asks for an array of this length.
        scratch.handles.extend((0..count).map(|index| unsafe { mpi.handle_in(address, index) }));
        Self { address, count, before: requests::next_number() }
    }

    fn given(&self, call: &Invocation<'_>, index: usize) -> Given {
        let variable = call.mpi.address_of_handle(self.address, index);
        Given { handle: call.scratch.handles[index], variable, before: self.before }
    }

    /// Returns the new handle if MPI has replaced the one that was given.
    fn replacement(&self, call: &Invocation<'_>, index: usize) -> Option<usize> {
        // SAFETY: The same element was read before the call.
        let handle = unsafe { call.mpi.handle_in(self.address, index) };
        (handle != call.scratch.handles[index]).then_some(handle)
    }
}

pub fn start(call: &mut Invocation<'_>) {
    let array = RequestArray::of(call, call.function.action == Action::Start);
    if !call.run() {
        return;
    }
    requests::with(|requests| {
        for index in 0..array.count {
            let (given, id) = (array.given(call, index), requests.new_id());
            call.scratch.events.extend(requests.get(given).and_then(|request| request.start(id)));
            // Open MPI swaps a persistent request for a new one if it still sends the last buffered message.
            if let Some(handle) = array.replacement(call, index)
                && let Some(request) = requests.remove(given)
            {
                requests.add(handle, |_| request);
            }
        }
    });
}

pub fn cancel(call: &mut Invocation<'_>) {
    let array = RequestArray::of(call, true);
    // Another thread may be waiting for the request, and must find the mark when it wakes.
    if array.count == 1 {
        let given = array.given(call, 0);
        requests::with(|requests| requests.get(given).map(|request| request.is_cancel_requested = true));
    }
    call.run();
}

pub fn free(call: &mut Invocation<'_>) {
    let array = RequestArray::of(call, true);
    call.run();
    forget_replaced(call, &array);
}

pub fn complete(call: &mut Invocation<'_>, which: Which, is_test: bool) {
    let array = RequestArray::of(call, which == Which::One);
    if array.count == 0 {
        call.is_failed_poll = call.run() && is_test;
        return;
    }
    let [_, _, index_or_count, indices, ..] = call.arguments();
    let statuses = call.require_statuses(if which == Which::Any { 1 } else { array.count });
    let has_results = call.run() && (!is_test || which == Which::Several || call.flag_from_end(1));
    let has_failed = call.forward.result != 0;
    // SAFETY: It is used only for numbers that MPI has written.
    let number = |array, index| unless_special(unsafe { read(array, index) }).map(|number| number as usize);
    let results = match which {
        _ if !has_results => 0,
        Which::One | Which::Any => 1,
        Which::All => array.count,
        Which::Several => number(index_or_count, 0).unwrap_or(0),
    };

    call.is_failed_poll = is_test;
    for result in 0..results {
        let index = match which {
            Which::One | Which::All => Some(result),
            Which::Any => number(index_or_count, 0),
            Which::Several => number(indices, result),
        };
        let Some(index) = index.filter(|index| *index < array.count) else { continue };
        // SAFETY: MPI has written one status for each result.
        let status = unsafe { call.mpi.status(statuses, result) };
        if has_failed && which == Which::All && status.error == call.mpi.abi.error_pending {
            continue;
        }
        let given = array.given(call, index);
        if let Some(handle) = array.replacement(call, index) {
            call.scratch.handles[index] = handle;
            call.is_failed_poll = false;
        }
        if let Some(request) = requests::with(|requests| requests.complete(given)) {
            log_completion(&request, &status, &mut call.scratch.events);
        }
    }
    if has_failed {
        forget_replaced(call, &array);
    }
}

fn log_completion(completed: &Request, status: &Status, events: &mut Vec<Event>) {
    if let Some((posting, request)) = completed.posting.zip(completed.id) {
        events.push(match posting {
            // The flag of a send's status is only sure to be set after `MPI_Cancel`.
            _ if completed.is_cancel_requested && status.is_cancelled => Event::Cancelled { request },
            Event::Send { .. } => Event::SendCompleted { request },
            Event::ReceivePosted { communicator, .. } => {
                received(Some(request), communicator, status).unwrap_or(Event::Freed { request })
            }
            _ => Event::CollectiveCompleted { request },
        });
    }
    events.extend(completed.paired_receive.map(|request| Event::ReceivedWithoutStatus { request }));
}

/// Drops the requests that MPI has destroyed without saying how they ended.
fn forget_replaced(call: &mut Invocation<'_>, array: &RequestArray) {
    for index in 0..array.count {
        if array.replacement(call, index).is_some()
            && let Some(freed) = requests::with(|requests| requests.remove(array.given(call, index)))
        {
            let open = freed.posting.and(freed.id).into_iter().chain(freed.paired_receive);
            call.scratch.events.extend(open.map(|request| Event::Freed { request }));
        }
    }
}
