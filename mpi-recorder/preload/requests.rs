//! Remembers what each open request stands for.
//!
//! A handle does not name one request. MPI gives the same one to all sends that finished at once, and can give a
//! freed one to another thread before the first thread has logged its wait. So requests are kept by handle and
//! by a serial number, and a call looks only at those that existed when it began.

use alloc::collections::BTreeMap;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use mpi_log::{Event, RequestId};

use crate::function::Form;
use crate::invocation::Invocation;
use crate::lock::Lock;

/// Among requests that share a handle, only this many are searched for the program's variable. All of them have
/// finished, so taking the oldest instead changes no message.
const MOST_SEARCHED: usize = 16;

static REQUESTS: Lock<Requests> = Lock::new(Requests(BTreeMap::new()));
/// It gives both the serial numbers and the ids, and only changes under the lock.
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Default)]
pub struct Request {
    /// The event that posts it, or `None` if its peer is `MPI_PROC_NULL`.
    pub posting: Option<Event>,
    /// It is `None` while a persistent request is not started.
    pub id: Option<RequestId>,
    /// The receive of an `MPI_Isendrecv`, whose send is the `posting`.
    pub paired_receive: Option<RequestId>,
    pub is_persistent: bool,
    pub is_cancel_requested: bool,
    /// Where the program had MPI put the handle.
    pub variable: usize,
}

impl Request {
    fn may_share_its_handle(&self) -> bool {
        !self.is_persistent && !matches!(self.posting, Some(Event::ReceivePosted { .. }))
    }

    /// Returns the event that posts it under this id.
    pub fn start(&mut self, id: RequestId) -> Option<Event> {
        self.id = Some(id);
        match self.posting.as_mut()? {
            Event::Send { request, .. } => *request = Some(id),
            Event::ReceivePosted { request, .. } => *request = id,
            Event::Collective { request, .. } => *request = Some(id),
            _ => {}
        }
        let event = self.posting;
        if let Some(Event::Collective { repetition, .. }) = &mut self.posting {
            *repetition += 1;
        }
        event
    }
}

/// A handle as a call found it.
#[derive(Clone, Copy)]
pub struct Given {
    pub handle: usize,
    pub variable: usize,
    /// What `next_number` was before the call.
    pub before: u64,
}

pub struct Requests(BTreeMap<(usize, u64), Request>);

pub fn with<R>(work: impl FnOnce(&mut Requests) -> R) -> R {
    REQUESTS.with(work)
}

pub fn next_number() -> u64 {
    NEXT_NUMBER.load(Relaxed)
}

impl Requests {
    pub fn new_id(&mut self) -> RequestId {
        let number = next_number();
        NEXT_NUMBER.store(number + 1, Relaxed);
        RequestId(number)
    }

    /// `make` is given the serial number.
    pub fn add(&mut self, handle: usize, make: impl FnOnce(RequestId) -> Request) {
        let id = self.new_id();
        self.0.insert((handle, id.0), make(id));
    }

    pub fn get(&mut self, given: Given) -> Option<&mut Request> {
        self.0.get_mut(&self.find(given)?.0)
    }

    pub fn remove(&mut self, given: Given) -> Option<Request> {
        self.0.remove(&self.find(given)?.0)
    }

    /// Returns the request as it was. A persistent one stays, to be started again.
    #[inline]
    pub fn complete(&mut self, given: Given) -> Option<Request> {
        let (key, is_persistent) = self.find(given)?;
        if !is_persistent {
            return self.0.remove(&key);
        }
        let request = self.0.get_mut(&key)?;
        Some(core::mem::replace(request, Request { id: None, is_cancel_requested: false, ..*request }))
    }

    /// Returns the request's key, and whether it is persistent.
    fn find(&self, given: Given) -> Option<((usize, u64), bool)> {
        let mut older = self.0.range((given.handle, 0)..(given.handle, given.before));
        let newest = older.next_back()?;
        let (key, request) = if newest.1.may_share_its_handle() {
            let mut sharing =
                older.take(MOST_SEARCHED).chain([newest]).filter(|(_, one)| one.may_share_its_handle());
            let in_same_variable = sharing.clone().find(|(_, request)| request.variable == given.variable);
            in_same_variable.or_else(|| sharing.next())?
        } else {
            newest
        };
        Some((*key, request.is_persistent))
    }
}

/// Keeps the request that MPI has just made. `describe` completes it, given its serial number.
#[inline]
pub fn keep(call: &mut Invocation<'_>, describe: impl FnOnce(&mut Invocation<'_>, RequestId) -> Request) {
    let variable = call.argument_from_end(0);
    // SAFETY: MPI has just written the handle.
    let handle = unsafe { call.mpi.handle_in(variable, 0) };
    with(|requests| requests.add(handle, |id| Request { variable, ..describe(call, id) }));
}

/// Logs an operation that MPI has accepted, or keeps it for `MPI_Start` if it is persistent.
#[inline]
pub fn post(call: &mut Invocation<'_>, posting: Option<Event>) {
    post_with_receive(call, posting, None);
}

#[inline]
pub fn post_with_receive(
    call: &mut Invocation<'_>,
    posting: Option<Event>,
    paired_receive: Option<RequestId>,
) {
    if call.is_blocking() {
        return call.scratch.events.extend(posting);
    }
    keep(call, |call, id| {
        let is_persistent = call.function.form == Form::Persistent;
        let mut request = Request { posting, paired_receive, is_persistent, ..Request::default() };
        if !is_persistent {
            call.scratch.events.extend(request.start(id));
        }
        request
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECEIVE: Event =
        Event::ReceivePosted { request: RequestId(0), communicator: 0, source: None, tag: None };

    fn table(requests: &[(u64, usize, Option<Event>)]) -> Requests {
        let entry = |&(serial, variable, posting): &(u64, usize, Option<Event>)| {
            ((7, serial), Request { id: Some(RequestId(serial)), variable, posting, ..Request::default() })
        };
        Requests(requests.iter().map(entry).collect())
    }

    fn complete(requests: &mut Requests, variable: usize, before: u64) -> Option<u64> {
        Some(requests.complete(Given { handle: 7, variable, before })?.id?.0)
    }

    #[test]
    fn requests_that_share_a_handle_are_told_apart_by_their_variable_or_else_by_age() {
        let mut requests = table(&[(0, 100, None), (1, 108, None), (2, 116, None)]);
        let completed = [108, 900, 900, 900].map(|variable| complete(&mut requests, variable, 3));
        assert_eq!(completed, [Some(1), Some(0), Some(2), None]);
    }

    #[test]
    fn a_handle_that_another_thread_got_during_a_wait_is_not_taken_by_that_wait() {
        for order in [[1, 2], [2, 1]] {
            let mut requests = table(&[(0, 100, Some(RECEIVE)), (1, 200, Some(RECEIVE))]);
            for before in order {
                assert_eq!(complete(&mut requests, 900, before), Some(before - 1));
            }
        }
    }
}
