//! Decides whether a call is recorded, and hands it to the code that knows what it means.

use core::ffi::c_int;

use mpi_log::Call;

use crate::entry::{Frame, Symbol};
use crate::function::Action;
use crate::invocation::{Forward, Invocation};
use crate::system::{Errno, now};
use crate::thread::Thread;
use crate::{collectives, communicators, completion, large_counts, log, messages, start};

/// What a call returns that no library defines. A program comes to make one if it takes the recorder's symbols
/// for a sign of MPI. The number is `MPI_ERR_OTHER` in Open MPI and MPI 5, and `MPI_ERR_INTERN` in MPICH.
const NOT_AVAILABLE: c_int = 16;

/// # Safety
///
/// Only `entry::enter` calls it, with the frame of a call of that symbol.
pub unsafe extern "C" fn intercept(symbol: &'static Symbol, frame: *const Frame) -> c_int {
    let (errno, slot) = (Errno::of_this_thread(), Frame::return_slot(frame));
    // SAFETY: The table gives the number of arguments.
    let (arguments, caller) = unsafe { (Frame::arguments(frame, symbol.function.signature.len()), *slot) };
    let errno_value = errno.get();
    let mut forward =
        Forward { real: 0, arguments, errno, errno_value, result: NOT_AVAILABLE, start: 0, end: 0 };
    match symbol.next(caller) {
        Some(real) => {
            forward.real = real;
            carry_out(symbol, &mut forward, slot, caller);
        }
        None => large_counts::narrow(symbol, &mut forward, caller, |symbol, forward| {
            carry_out(symbol, forward, slot, caller);
        }),
    }
    errno.set(forward.errno_value);
    forward.result
}

fn carry_out(symbol: &'static Symbol, forward: &mut Forward, slot: *const usize, caller: usize) {
    let function = symbol.function;
    if !log::is_recording() && function.action != Action::Init {
        return forward.run();
    }
    let Some(mut thread) = Thread::enter() else { return run_nested(function.action, forward) };
    let Thread { id, sites, scratch } = &mut *thread;
    scratch.events.clear();
    let mut is_failed_poll = false;
    match (function.action, start::mpi()) {
        (Action::Init, _) => {
            forward.run_timed();
            if forward.result == 0 {
                start::start(caller);
            }
        }
        // It never returns, so it is logged first.
        (Action::Abort, _) => {
            forward.start = now();
            forward.end = forward.start;
        }
        (_, Some(mpi)) => {
            let has_large_counts = symbol.ordinary.is_some();
            let mut call = Invocation { forward, mpi, function, has_large_counts, scratch, is_failed_poll };
            interpret(&mut call);
            is_failed_poll = call.is_failed_poll && call.scratch.events.is_empty();
        }
        (_, None) => forward.run(),
    }

    if log::is_recording() {
        // SAFETY: The call is still running.
        let site = unsafe { sites.site(function, slot) };
        let call = Call { thread: *id, site, start: forward.start, end: forward.end, events: &[] };
        if is_failed_poll {
            log::failed_poll(call)
        } else {
            log::call(&Call { events: &scratch.events, ..call })
        }
    }
    match function.action {
        Action::Finalize if log::is_recording() => log::finalized(),
        Action::Abort => run_nested(Action::Abort, forward),
        _ => {}
    }
}

/// A call from within MPI or from a callback is not recorded, but two of them matter to the recorder.
fn run_nested(action: Action, forward: &mut Forward) {
    match (action, start::mpi()) {
        (Action::Abort, _) => log::exiting(),
        (Action::FreeCommunicator, Some(mpi)) => _ = communicators::forget(mpi, forward.arguments[0]),
        _ => {}
    }
    forward.run();
}

/// Every branch calls MPI exactly once.
fn interpret(call: &mut Invocation<'_>) {
    match call.function.action {
        Action::Init | Action::Abort | Action::Finalize | Action::Timed => _ = call.run(),
        Action::TimedPoll => call.is_failed_poll = call.run() && !call.flag_from_end(0),
        Action::Send(mode) => messages::send(call, mode),
        Action::Receive => messages::receive(call),
        Action::SendReceive | Action::SendReceiveReplace => messages::send_and_receive(call),
        Action::Probe | Action::MatchingProbe => messages::probe(call),
        Action::MatchedReceive => messages::matched_receive(call),
        Action::Start | Action::StartAll => completion::start(call),
        Action::Cancel => completion::cancel(call),
        Action::FreeRequest => completion::free(call),
        Action::RequestStatus => call.is_failed_poll = call.run() && !call.flag_from_end(1),
        Action::Wait(which) => completion::complete(call, which, false),
        Action::Test(which) => completion::complete(call, which, true),
        Action::Collective(kind) => collectives::collective(call, kind),
        Action::Derive => collectives::derive_communicator(call),
        Action::Assemble | Action::AssembleWithTag => communicators::assemble(call),
        Action::FreeCommunicator => communicators::free(call),
    }
}
