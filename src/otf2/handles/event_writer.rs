//! Writes the events of one location.

use std::ptr::null_mut;

use anyhow::Result;
use otf2_sys::*;

use super::{Archive, raw};
use crate::otf2::record::Scalar;

pub enum Rma {
    Create,
    Destroy,
    Get { remote: u32, bytes: u64, id: u64 },
    Put { remote: u32, bytes: u64, id: u64 },
    Complete { id: u64 },
}

/// Its pointers are valid for as long as it exists.
pub struct EventWriter<'a> {
    archive: &'a Archive<'a>,
    writer: *mut OTF2_EvtWriter,
    attributes: *mut OTF2_AttributeList,
}

impl<'a> EventWriter<'a> {
    pub fn new(archive: &'a Archive<'a>, location: u64) -> Result<Self> {
        // SAFETY: the archive is open.
        let (writer, attributes) = unsafe {
            (OTF2_Archive_GetEvtWriter(archive.handle.as_ptr(), location), OTF2_AttributeList_New())
        };
        Ok(Self { archive, writer: archive.present(writer)?, attributes: archive.present(attributes)? })
    }

    /// Adds an attribute to the next Enter.
    #[inline(always)]
    pub fn attribute(&mut self, id: u32, value: Scalar) -> Result<()> {
        // SAFETY: see the type.
        self.archive.check(unsafe {
            OTF2_AttributeList_AddAttribute(self.attributes, id, value.kind().0, raw(value))
        })
    }

    #[inline(always)]
    pub fn enter(&mut self, time: u64, region: u32) -> Result<()> {
        // SAFETY: see the type.
        self.archive.check(unsafe { OTF2_EvtWriter_Enter(self.writer, self.attributes, time, region) })
    }

    #[inline(always)]
    pub fn leave(&mut self, time: u64, region: u32) -> Result<()> {
        // SAFETY: see the type.
        self.archive.check(unsafe { OTF2_EvtWriter_Leave(self.writer, null_mut(), time, region) })
    }

    pub fn metric(&mut self, time: u64, metric: u32, value: Scalar) -> Result<()> {
        let raw = match value {
            Scalar::Unsigned(unsigned_int) => OTF2_MetricValue { unsigned_int },
            Scalar::Signed(signed_int) => OTF2_MetricValue { signed_int },
            Scalar::Real(floating_point) => OTF2_MetricValue { floating_point },
            Scalar::Text(_) => unreachable!("a series holds numbers"),
        };
        // SAFETY: see the type; one type and one value are passed.
        self.archive.check(unsafe {
            OTF2_EvtWriter_Metric(self.writer, null_mut(), time, metric, 1, &value.kind().0, &raw)
        })
    }

    /// On window 0, which the location's mapping makes that of its process.
    pub fn rma(&mut self, time: u64, event: Rma) -> Result<()> {
        let (w, none) = (self.writer, null_mut());
        // SAFETY: see the type.
        self.archive.check(unsafe {
            match event {
                Rma::Create => OTF2_EvtWriter_RmaWinCreate(w, none, time, 0),
                Rma::Destroy => OTF2_EvtWriter_RmaWinDestroy(w, none, time, 0),
                Rma::Get { remote, bytes, id } => OTF2_EvtWriter_RmaGet(w, none, time, 0, remote, bytes, id),
                Rma::Put { remote, bytes, id } => OTF2_EvtWriter_RmaPut(w, none, time, 0, remote, bytes, id),
                Rma::Complete { id } => OTF2_EvtWriter_RmaOpCompleteBlocking(w, none, time, 0, id),
            }
        })
    }

    /// Returns the number of events written.
    pub fn close(self) -> Result<u64> {
        let mut events = 0;
        // SAFETY: see the type; the writer is not used again.
        unsafe {
            self.archive.check(OTF2_EvtWriter_GetNumberOfEvents(self.writer, &mut events))?;
            self.archive
                .check_closing(OTF2_Archive_CloseEvtWriter(self.archive.handle.as_ptr(), self.writer))?;
        }
        Ok(events)
    }
}

impl Drop for EventWriter<'_> {
    fn drop(&mut self) {
        // SAFETY: see the type. This only frees memory, and fails only for a null list.
        unsafe { OTF2_AttributeList_Delete(self.attributes) };
    }
}
