//! Writes global definitions and mapping tables.

use std::ffi::CString;

use anyhow::Result;
use otf2_sys::*;

use super::{Archive, raw};
use crate::otf2::record::{Record, UNDEFINED};

const TICKS_PER_SECOND: u64 = 1_000_000_000;
const WINDOW_HAS_CREATE_AND_DESTROY_EVENTS: u32 = 1;

impl Archive<'_> {
    /// Writes a location's `.def` file. Each table maps the location's ids of one kind to global ones.
    pub fn write_mappings(&self, location: u64, tables: &[(OTF2_MappingType_enum, Vec<u32>)]) -> Result<()> {
        // SAFETY: the handle is open, and the writer and each map are checked before use and not used after release.
        unsafe {
            let writer = self.present(OTF2_Archive_GetDefWriter(self.handle.as_ptr(), location))?;
            for (kind, ids) in tables.iter().filter(|(_, ids)| !ids.is_empty()) {
                let map =
                    self.present(OTF2_IdMap_CreateFromUint32Array(ids.len() as u64, ids.as_ptr(), false))?;
                let code = OTF2_DefWriter_WriteMappingTable(writer, *kind as u8, map);
                OTF2_IdMap_Free(map);
                self.check(code)?;
            }
            self.check_closing(OTF2_Archive_CloseDefWriter(self.handle.as_ptr(), writer))
        }
    }

    /// Only for the first task. A string's id is its position.
    pub fn write_definitions<'s>(
        &self,
        strings: impl Iterator<Item = &'s str>,
        records: &[Record],
    ) -> Result<()> {
        let creator = CString::new(concat!("rocpd2otf2 ", env!("CARGO_PKG_VERSION")))?;
        // SAFETY: the handle is open, the writer is checked before use, and the library copies the strings.
        unsafe {
            self.check(OTF2_Archive_SetCreator(self.handle.as_ptr(), creator.as_ptr()))?;
            let writer = self.present(OTF2_Archive_GetGlobalDefWriter(self.handle.as_ptr()))?;
            for (id, text) in (0..).zip(strings) {
                self.check(OTF2_GlobalDefWriter_WriteString(writer, id, CString::new(text)?.as_ptr()))?;
            }
            records.iter().try_for_each(|record| self.write_record(writer, record))?;
            self.check_closing(OTF2_Archive_CloseGlobalDefWriter(self.handle.as_ptr(), writer))
        }
    }

    /// # Safety
    /// `w` must be this archive's open global definition writer.
    unsafe fn write_record(&self, w: *mut OTF2_GlobalDefWriter, record: &Record) -> Result<()> {
        // SAFETY: as required of the caller; the only pointers are to slices whose length goes with them.
        self.check(unsafe {
            match *record {
                Record::Clock { first, last } => OTF2_GlobalDefWriter_WriteClockProperties(
                    w,
                    TICKS_PER_SECOND,
                    first,
                    last - first,
                    u64::MAX,
                ),
                Record::HipParadigm { name } => {
                    let (hip, rma_only) = (OTF2_PARADIGM_HIP as u8, OTF2_PARADIGM_PROPERTY_RMA_ONLY as u8);
                    self.check(OTF2_GlobalDefWriter_WriteParadigm(
                        w,
                        hip,
                        name,
                        OTF2_PARADIGM_CLASS_ACCELERATOR as u8,
                    ))?;
                    OTF2_GlobalDefWriter_WriteParadigmProperty(
                        w,
                        hip,
                        rma_only,
                        OTF2_TYPE_UINT8 as u8,
                        OTF2_AttributeValue { uint8: 1 },
                    )
                }
                Record::Attribute { id, name, description, kind } => {
                    OTF2_GlobalDefWriter_WriteAttribute(w, id, name, description, kind.0)
                }
                Record::Region { id, name, canonical_name, description, role, paradigm } => {
                    OTF2_GlobalDefWriter_WriteRegion(
                        w,
                        id,
                        name,
                        canonical_name,
                        description,
                        role as u8,
                        paradigm as u8,
                        0,
                        UNDEFINED,
                        0,
                        0,
                    )
                }
                Record::Node { id, name, class, parent, domain } => {
                    self.check(OTF2_GlobalDefWriter_WriteSystemTreeNode(w, id, name, class, parent))?;
                    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(w, id, domain as u8)
                }
                Record::NodeProperty { node, name, value } => {
                    OTF2_GlobalDefWriter_WriteSystemTreeNodeProperty(
                        w,
                        node,
                        name,
                        value.kind().0,
                        raw(value),
                    )
                }
                Record::LocationGroup { id, name, kind, node, creator } => {
                    OTF2_GlobalDefWriter_WriteLocationGroup(w, id, name, kind as u8, node, creator)
                }
                Record::LocationGroupProperty { group, name, value } => {
                    OTF2_GlobalDefWriter_WriteLocationGroupProperty(
                        w,
                        group,
                        name,
                        value.kind().0,
                        raw(value),
                    )
                }
                Record::Location { id, name, kind, events, group } => {
                    OTF2_GlobalDefWriter_WriteLocation(w, id, name, kind as u8, events, group)
                }
                Record::Group { id, name, kind, paradigm, ref members } => OTF2_GlobalDefWriter_WriteGroup(
                    w,
                    id,
                    name,
                    kind as u8,
                    paradigm as u8,
                    0,
                    members.len() as u32,
                    members.as_ptr(),
                ),
                Record::Metric { id, name, description, mode, kind, unit } => {
                    let (source, base) = (OTF2_METRIC_TYPE_OTHER as u8, OTF2_BASE_DECIMAL as u8);
                    self.check(OTF2_GlobalDefWriter_WriteMetricMember(
                        w,
                        id,
                        name,
                        description,
                        source,
                        mode as u8,
                        kind.0,
                        base,
                        0,
                        unit,
                    ))?;
                    OTF2_GlobalDefWriter_WriteMetricClass(
                        w,
                        id,
                        1,
                        &id,
                        OTF2_METRIC_ASYNCHRONOUS as u8,
                        OTF2_RECORDER_KIND_ABSTRACT as u8,
                    )
                }
                Record::Window { id, name, window_name, group } => {
                    self.check(OTF2_GlobalDefWriter_WriteComm(w, id, name, group, UNDEFINED, 0))?;
                    OTF2_GlobalDefWriter_WriteRmaWin(
                        w,
                        id,
                        window_name,
                        id,
                        WINDOW_HAS_CREATE_AND_DESTROY_EVENTS,
                    )
                }
            }
        })
    }
}
