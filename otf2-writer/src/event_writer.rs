//! Writes the events of one location.

use std::ptr::null_mut;

use otf2_sys::*;

use crate::archive::{Archive, Error, Handle, Result, raw};
use crate::callbacks::JOINING;
use crate::chunk::SMALLEST_CHUNK;
use crate::definitions::{Scalar, ScalarType};
use crate::enums::CollectiveOp;
use crate::refs::{AttributeRef, CommRef, LocationRef, MetricRef, RegionRef, RmaWinRef};

#[derive(Clone, Copy, Debug)]
pub enum MetricValue {
    Unsigned(u64),
    Real(f64),
}

/// One location's part in a collective operation.
#[derive(Clone, Copy, Debug)]
pub struct Collective {
    pub operation: CollectiveOp,
    pub comm: CommRef,
    pub root: Option<u32>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

/// One end of a message. `peer` is the rank of the other end.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub peer: u32,
    pub comm: CommRef,
    pub tag: u32,
    pub bytes: u64,
}

/// An event of a message or a collective. A request's number pairs a nonblocking start with its completion.
#[derive(Clone, Copy, Debug)]
pub enum Mpi {
    Send(Message),
    Isend { message: Message, request: u64 },
    IsendComplete { request: u64 },
    Recv(Message),
    IrecvRequest { request: u64 },
    Irecv { message: Message, request: u64 },
    CollectiveBegin,
    CollectiveEnd(Collective),
    CollectiveRequest { request: u64 },
    CollectiveComplete { collective: Collective, request: u64 },
}

/// An event on an RMA window. `remote` is a rank in the window's communicator.
#[derive(Clone, Copy, Debug)]
pub enum Rma {
    Create,
    Destroy,
    Get { remote: u32, bytes: u64, id: u64 },
    Put { remote: u32, bytes: u64, id: u64 },
    Complete { id: u64 },
}

impl Archive<'_> {
    /// Writes a location's `.evt` file, and returns the number of its events. The folder of the locations must exist.
    pub fn write_events<E: From<Error>>(
        self,
        location: LocationRef,
        write: impl FnOnce(&mut EventWriter<'_>) -> Result<(), E>,
    ) -> Result<u64, E> {
        Handle::with(self, &JOINING, SMALLEST_CHUNK, |archive| {
            // SAFETY: the archive is open.
            let writer =
                archive.present(unsafe { OTF2_Archive_GetEvtWriter(archive.handle(), location.0) })?;
            // SAFETY: this only allocates.
            let attributes = archive.present(unsafe { OTF2_AttributeList_New() })?;
            let outcome = write(&mut EventWriter { archive, writer, attributes });
            // SAFETY: the list is not used again. This only frees memory, and fails only for a null list.
            unsafe { OTF2_AttributeList_Delete(attributes) };

            let mut events = 0;
            let closed = archive.ensure_sound().and_then(|()| {
                // SAFETY: the writer is open and sound, and is not used again.
                unsafe {
                    archive.check(OTF2_EvtWriter_GetNumberOfEvents(writer, &mut events))?;
                    archive.check_closing(OTF2_Archive_CloseEvtWriter(archive.handle(), writer))
                }
            });
            outcome.and(closed.map_err(E::from)).map(|()| events)
        })
    }
}

pub struct EventWriter<'a> {
    archive: &'a Handle,
    writer: *mut OTF2_EvtWriter,
    attributes: *mut OTF2_AttributeList,
}

impl EventWriter<'_> {
    /// Any event may flush, which must not follow a failure.
    #[inline(always)]
    fn event(&mut self, write: impl FnOnce(*mut OTF2_EvtWriter) -> OTF2_ErrorCode) -> Result<()> {
        self.archive.ensure_sound()?;
        self.archive.check(write(self.writer))
    }

    /// Adds an attribute to the next Enter.
    #[inline(always)]
    pub fn attribute(&mut self, attribute: AttributeRef, value: Scalar) -> Result<()> {
        // SAFETY: the pointers are valid for as long as `self` exists.
        self.archive.check(unsafe {
            OTF2_AttributeList_AddAttribute(self.attributes, attribute.0, value.kind().code(), raw(value))
        })
    }

    #[inline(always)]
    pub fn enter(&mut self, time: u64, region: RegionRef) -> Result<()> {
        let attributes = self.attributes;
        // SAFETY: the pointers are valid for as long as `self` exists.
        self.event(|writer| unsafe { OTF2_EvtWriter_Enter(writer, attributes, time, region.0) })
    }

    #[inline(always)]
    pub fn leave(&mut self, time: u64, region: RegionRef) -> Result<()> {
        // SAFETY: the pointers are valid for as long as `self` exists.
        self.event(|writer| unsafe { OTF2_EvtWriter_Leave(writer, null_mut(), time, region.0) })
    }

    pub fn metric(&mut self, time: u64, metric: MetricRef, value: MetricValue) -> Result<()> {
        let (kind, value) = match value {
            MetricValue::Unsigned(unsigned_int) => (ScalarType::Unsigned, OTF2_MetricValue { unsigned_int }),
            MetricValue::Real(floating_point) => (ScalarType::Real, OTF2_MetricValue { floating_point }),
        };
        // SAFETY: the pointers are valid for as long as `self` exists; one type and one value are passed.
        self.event(|writer| unsafe {
            OTF2_EvtWriter_Metric(writer, null_mut(), time, metric.0, 1, &kind.code(), &value)
        })
    }

    pub fn rma(&mut self, time: u64, RmaWinRef(win): RmaWinRef, event: Rma) -> Result<()> {
        let none = null_mut();
        // SAFETY: the pointers are valid for as long as `self` exists.
        self.event(|w| unsafe {
            match event {
                Rma::Create => OTF2_EvtWriter_RmaWinCreate(w, none, time, win),
                Rma::Destroy => OTF2_EvtWriter_RmaWinDestroy(w, none, time, win),
                Rma::Get { remote, bytes, id } => {
                    OTF2_EvtWriter_RmaGet(w, none, time, win, remote, bytes, id)
                }
                Rma::Put { remote, bytes, id } => {
                    OTF2_EvtWriter_RmaPut(w, none, time, win, remote, bytes, id)
                }
                Rma::Complete { id } => OTF2_EvtWriter_RmaOpCompleteBlocking(w, none, time, win, id),
            }
        })
    }

    #[inline]
    pub fn mpi(&mut self, time: u64, event: Mpi) -> Result<()> {
        let none = null_mut();
        // SAFETY: the pointers are valid for as long as `self` exists.
        self.event(|w| unsafe {
            match event {
                Mpi::Send(Message { peer, comm, tag, bytes }) => {
                    OTF2_EvtWriter_MpiSend(w, none, time, peer, comm.0, tag, bytes)
                }
                Mpi::Isend { message: Message { peer, comm, tag, bytes }, request } => {
                    OTF2_EvtWriter_MpiIsend(w, none, time, peer, comm.0, tag, bytes, request)
                }
                Mpi::IsendComplete { request } => OTF2_EvtWriter_MpiIsendComplete(w, none, time, request),
                Mpi::Recv(Message { peer, comm, tag, bytes }) => {
                    OTF2_EvtWriter_MpiRecv(w, none, time, peer, comm.0, tag, bytes)
                }
                Mpi::IrecvRequest { request } => OTF2_EvtWriter_MpiIrecvRequest(w, none, time, request),
                Mpi::Irecv { message: Message { peer, comm, tag, bytes }, request } => {
                    OTF2_EvtWriter_MpiIrecv(w, none, time, peer, comm.0, tag, bytes, request)
                }
                Mpi::CollectiveBegin => OTF2_EvtWriter_MpiCollectiveBegin(w, none, time),
                Mpi::CollectiveEnd(Collective { operation, comm, root, bytes_sent, bytes_received }) => {
                    OTF2_EvtWriter_MpiCollectiveEnd(
                        w,
                        none,
                        time,
                        operation as u8,
                        comm.0,
                        root.unwrap_or(OTF2_COLLECTIVE_ROOT_NONE),
                        bytes_sent,
                        bytes_received,
                    )
                }
                Mpi::CollectiveRequest { request } => {
                    OTF2_EvtWriter_NonBlockingCollectiveRequest(w, none, time, request)
                }
                Mpi::CollectiveComplete { collective, request } => {
                    let Collective { operation, comm, root, bytes_sent, bytes_received } = collective;
                    OTF2_EvtWriter_NonBlockingCollectiveComplete(
                        w,
                        none,
                        time,
                        operation as u8,
                        comm.0,
                        root.unwrap_or(OTF2_COLLECTIVE_ROOT_NONE),
                        bytes_sent,
                        bytes_received,
                        request,
                    )
                }
            }
        })
    }
}
