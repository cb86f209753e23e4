//! Sends, receives and probes.

use alloc::collections::BTreeMap;
use core::ffi::c_int;

use mpi_log::{Event, RequestId, SendMode};

use crate::communicators;
use crate::function::Action;
use crate::invocation::Invocation;
use crate::lock::Lock;
use crate::mpi::{Status, unless_special};
use crate::requests::{self, Request, Requests};

/// What a matching probe posted, by the handle of the message, until its receive is called.
static MATCHED: Lock<BTreeMap<usize, Event>> = Lock::new(BTreeMap::new());

pub fn send(call: &mut Invocation<'_>, mode: SendMode) {
    let [_, count, datatype, destination, tag, communicator, ..] = call.arguments();
    if call.run() {
        let communicator = communicators::id(call.mpi, communicator);
        let event = sending(call, [count, datatype, destination, tag], communicator, mode);
        requests::post(call, event);
    }
}

pub fn receive(call: &mut Invocation<'_>) {
    let [_, _, _, source, tag, communicator, ..] = call.arguments();
    let status = call.is_blocking().then(|| call.require_statuses(1));
    if call.run() {
        let communicator = communicators::id(call.mpi, communicator);
        let event = match status {
            Some(status) => received(None, communicator, &filled(call, status)),
            None => receiving(call, RequestId(0), [source, tag], communicator),
        };
        requests::post(call, event);
    }
}

pub fn send_and_receive(call: &mut Invocation<'_>) {
    let [_, count, datatype, destination, send_tag, ..] = call.arguments();
    let [source, receive_tag, communicator] = [3, 2, 1].map(|index| call.argument_from_end(index));
    let status = call.is_blocking().then(|| call.require_statuses(1));
    if !call.run() {
        return;
    }
    let communicator = communicators::id(call.mpi, communicator);
    let send = sending(call, [count, datatype, destination, send_tag], communicator, SendMode::Standard);
    if let Some(status) = status {
        let receive = received(None, communicator, &filled(call, status));
        call.scratch.events.extend(send.into_iter().chain(receive));
    } else {
        let id = requests::with(Requests::new_id);
        let receive = receiving(call, id, [source, receive_tag], communicator);
        requests::post_with_receive(call, send, receive.and(Some(id)));
        call.scratch.events.extend(receive);
    }
}

pub fn probe(call: &mut Invocation<'_>) {
    let [_, _, communicator, ..] = call.arguments();
    let is_matching = call.function.action == Action::MatchingProbe;
    let status = call.require_statuses(1);
    if !call.run() {
        return;
    }
    call.is_failed_poll = !call.is_blocking() && !call.flag_from_end(if is_matching { 2 } else { 1 });
    if call.is_failed_poll {
        return;
    }
    let status = filled(call, status);
    let Some((source, tag)) = envelope(&status) else { return };
    let communicator = communicators::id(call.mpi, communicator);
    if is_matching {
        let request = requests::with(Requests::new_id);
        let posting = Event::ReceivePosted { request, communicator, source: Some(source), tag: Some(tag) };
        // SAFETY: MPI has just written the message's handle.
        let message = unsafe { call.mpi.handle_in(call.argument_from_end(1), 0) };
        MATCHED.with(|matched| matched.insert(message, posting));
        call.emit(posting);
    } else {
        call.emit(Event::Probed { communicator, source, tag, bytes: status.bytes });
    }
}

pub fn matched_receive(call: &mut Invocation<'_>) {
    let [_, _, _, variable, ..] = call.arguments();
    // SAFETY: It points to a message's handle, which the call is about to replace.
    let message = (variable != 0).then(|| unsafe { call.mpi.handle_in(variable, 0) });
    let posting = message.and_then(|message| MATCHED.with(|matched| matched.remove(&message)));
    let status = call.is_blocking().then(|| call.require_statuses(1));
    let is_accepted = call.run();
    let Some(Event::ReceivePosted { request, communicator, .. }) = posting else { return };
    match status {
        _ if !is_accepted => call.emit(Event::Freed { request }),
        Some(status) => {
            let event = received(Some(request), communicator, &filled(call, status));
            call.scratch.events.extend(event);
        }
        None => requests::keep(call, |_, _| Request { posting, id: Some(request), ..Request::default() }),
    }
}

/// Returns `None` if no message came, as from `MPI_PROC_NULL`.
pub fn received(request: Option<RequestId>, communicator: u32, status: &Status) -> Option<Event> {
    let (source, tag) = envelope(status)?;
    Some(Event::Received { request, communicator, source, tag, bytes: status.bytes })
}

fn envelope(status: &Status) -> Option<(u32, u32)> {
    unless_special(status.source).zip(unless_special(status.tag))
}

fn filled(call: &Invocation<'_>, status: usize) -> Status {
    // SAFETY: It came from `require_statuses`, and MPI has accepted it.
    unsafe { call.mpi.status(status, 0) }
}

fn sending(call: &Invocation<'_>, arguments: [usize; 4], communicator: u32, mode: SendMode) -> Option<Event> {
    let [count, datatype, destination, tag] = arguments;
    let destination = unless_special(destination as c_int)?;
    let bytes = call.bytes(count, datatype);
    Some(Event::Send { request: None, communicator, destination, tag: tag as u32, bytes, mode })
}

fn receiving(
    call: &Invocation<'_>,
    request: RequestId,
    arguments: [usize; 2],
    communicator: u32,
) -> Option<Event> {
    let [source, tag] = arguments.map(|argument| unless_special(argument as c_int));
    let is_from_nobody = source.is_none() && arguments[0] as c_int != call.mpi.abi.any_source;
    (!is_from_nobody).then_some(Event::ReceivePosted { request, communicator, source, tag })
}
