//! Writes the events of one location.

use std::path::Path;
use std::ptr::null_mut;

use anyhow::Result;
use otf2_sys::*;

use super::archive::{Archive, raw};
use super::callbacks::JOINING;
use crate::timeline::Point;
use crate::write::otf2::chunk::SMALLEST_CHUNK;
use crate::write::otf2::record::{Scalar, ScalarType};
use crate::write::otf2::refs::{AttributeRef, CommRef, LocationRef, MetricRef, RegionRef};

/// `OTF2_COLLECTIVE_ROOT_NONE`. Nothing records the root of a collective.
const NO_ROOT: u32 = u32::MAX;

pub enum Rma {
    Create,
    Destroy,
    Get { remote: u32, bytes: u64, id: u64 },
    Put { remote: u32, bytes: u64, id: u64 },
    Complete { id: u64 },
}

/// Writes a location's `.evt` file, and returns the number of its events.
pub fn write_events(
    folder: &Path,
    location: LocationRef,
    write: impl FnOnce(&mut EventWriter<'_>) -> Result<()>,
) -> Result<u64> {
    Archive::with(folder, &JOINING, SMALLEST_CHUNK, |archive| {
        // SAFETY: the archive is open.
        let writer = archive.present(unsafe { OTF2_Archive_GetEvtWriter(archive.handle(), location.0) })?;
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
        outcome.and(closed).map(|()| events)
    })
}

/// Its pointers are valid for as long as it exists.
pub struct EventWriter<'a> {
    archive: &'a Archive,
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
        // SAFETY: see the type.
        self.archive.check(unsafe {
            OTF2_AttributeList_AddAttribute(self.attributes, attribute.0, value.kind().code(), raw(value))
        })
    }

    #[inline(always)]
    pub fn enter(&mut self, time: u64, region: RegionRef) -> Result<()> {
        let attributes = self.attributes;
        // SAFETY: see the type.
        self.event(|writer| unsafe { OTF2_EvtWriter_Enter(writer, attributes, time, region.0) })
    }

    #[inline(always)]
    pub fn leave(&mut self, time: u64, region: RegionRef) -> Result<()> {
        // SAFETY: see the type.
        self.event(|writer| unsafe { OTF2_EvtWriter_Leave(writer, null_mut(), time, region.0) })
    }

    pub fn metric(&mut self, time: u64, metric: MetricRef, point: Point) -> Result<()> {
        let (kind, value) = match point {
            Point::Whole(unsigned_int) => (ScalarType::Unsigned, OTF2_MetricValue { unsigned_int }),
            Point::Real(floating_point) => (ScalarType::Real, OTF2_MetricValue { floating_point }),
        };
        // SAFETY: see the type; one type and one value are passed.
        self.event(|writer| unsafe {
            OTF2_EvtWriter_Metric(writer, null_mut(), time, metric.0, 1, &kind.code(), &value)
        })
    }

    /// On RMA window 0, which the location's mapping makes that of its process.
    pub fn rma(&mut self, time: u64, event: Rma) -> Result<()> {
        let none = null_mut();
        // SAFETY: see the type.
        self.event(|w| unsafe {
            match event {
                Rma::Create => OTF2_EvtWriter_RmaWinCreate(w, none, time, 0),
                Rma::Destroy => OTF2_EvtWriter_RmaWinDestroy(w, none, time, 0),
                Rma::Get { remote, bytes, id } => OTF2_EvtWriter_RmaGet(w, none, time, 0, remote, bytes, id),
                Rma::Put { remote, bytes, id } => OTF2_EvtWriter_RmaPut(w, none, time, 0, remote, bytes, id),
                Rma::Complete { id } => OTF2_EvtWriter_RmaOpCompleteBlocking(w, none, time, 0, id),
            }
        })
    }

    pub fn begin_collective(&mut self, time: u64) -> Result<()> {
        // SAFETY: see the type.
        self.event(|writer| unsafe { OTF2_EvtWriter_MpiCollectiveBegin(writer, null_mut(), time) })
    }

    /// The sizes are not known, and are written as 0.
    pub fn end_collective(
        &mut self,
        time: u64,
        operation: OTF2_CollectiveOp_enum,
        comm: CommRef,
    ) -> Result<()> {
        // SAFETY: see the type.
        self.event(|writer| unsafe {
            OTF2_EvtWriter_MpiCollectiveEnd(writer, null_mut(), time, operation as u8, comm.0, NO_ROOT, 0, 0)
        })
    }
}
