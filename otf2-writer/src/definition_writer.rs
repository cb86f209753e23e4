//! Writes global definitions and mapping tables.

use std::ffi::{CStr, CString};

use otf2_sys::*;

use crate::archive::{Archive, Error, Handle, Result, holds_nul, raw};
use crate::callbacks::{ALONE, JOINING};
use crate::definitions::Definition;
use crate::enums::MappingType;
use crate::refs::{LocationRef, StringRef};

const UNDEFINED: u32 = u32::MAX;
const UNDEFINED_TIME: u64 = u64::MAX;
const TICKS_PER_SECOND: u64 = 1_000_000_000;
const NO_FLAGS: u32 = 0;
const HAS_CREATE_AND_DESTROY_EVENTS: OTF2_RmaWinFlag = 1;

impl Archive<'_> {
    /// Writes a location's `.def` file. Each table maps the location's references of one kind to global ones.
    /// The folder of the locations must exist.
    pub fn write_mappings(
        self,
        location: LocationRef,
        chunk: u64,
        tables: &[(MappingType, Vec<u32>)],
    ) -> Result<()> {
        // SAFETY: the archive is open, and the writer and each map are checked before use and not used after release.
        Handle::with(self, &JOINING, chunk, |archive| unsafe {
            let writer = archive.present(OTF2_Archive_GetDefWriter(archive.handle(), location.0))?;
            for (kind, refs) in tables.iter().filter(|(_, refs)| !refs.is_empty()) {
                let map = archive.present(OTF2_IdMap_CreateFromUint32Array(
                    refs.len() as u64,
                    refs.as_ptr(),
                    false,
                ))?;
                let code = OTF2_DefWriter_WriteMappingTable(writer, *kind as u8, map);
                OTF2_IdMap_Free(map);
                archive.check(code)?;
            }
            archive.check_closing(OTF2_Archive_CloseDefWriter(archive.handle(), writer))
        })
    }

    /// Writes the anchor and the global definitions, and makes the folder of the locations, which must not exist.
    /// `chunk` must hold the largest definition, global or local.
    pub fn write_definitions<E: From<Error>>(
        self,
        creator: &str,
        chunk: u64,
        write: impl FnOnce(&mut DefinitionWriter<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let creator = CString::new(creator).map_err(holds_nul)?;
        Handle::with(self, &ALONE, chunk, |archive| {
            // SAFETY: the archive is open, and the library copies the string.
            let writer = unsafe {
                archive.check(OTF2_Archive_SetCreator(archive.handle(), creator.as_ptr()))?;
                archive.present(OTF2_Archive_GetGlobalDefWriter(archive.handle()))?
            };
            let outcome = write(&mut DefinitionWriter { archive, writer, terminated: Vec::new() });
            let closed = archive.ensure_sound().and_then(|()| {
                // SAFETY: the writer is open and sound, and is not used again.
                archive.check_closing(unsafe { OTF2_Archive_CloseGlobalDefWriter(archive.handle(), writer) })
            });
            outcome.and(closed.map_err(E::from))
        })
    }
}

pub struct DefinitionWriter<'a> {
    archive: &'a Handle,
    writer: *mut OTF2_GlobalDefWriter,
    /// Room for a string with C's terminator.
    terminated: Vec<u8>,
}

impl DefinitionWriter<'_> {
    pub fn string(&mut self, id: StringRef, text: &str) -> Result<()> {
        self.archive.ensure_sound()?;
        self.terminated.clear();
        self.terminated.extend_from_slice(text.as_bytes());
        self.terminated.push(0);
        let text = CStr::from_bytes_with_nul(&self.terminated).map_err(holds_nul)?;
        // SAFETY: the pointers are valid for as long as `self` exists; the library copies the string.
        self.archive.check(unsafe { OTF2_GlobalDefWriter_WriteString(self.writer, id.0, text.as_ptr()) })
    }

    pub fn define(&mut self, definition: &Definition) -> Result<()> {
        let (archive, w) = (self.archive, self.writer);
        archive.ensure_sound()?;
        // SAFETY: the writer lives as long as `self`, and each pointer to values comes with their number.
        archive.check(unsafe {
            match *definition {
                Definition::Clock { start, length } => OTF2_GlobalDefWriter_WriteClockProperties(
                    w,
                    TICKS_PER_SECOND,
                    start,
                    length,
                    UNDEFINED_TIME,
                ),
                Definition::Paradigm { paradigm, name, class, is_rma_only } => {
                    archive.check(OTF2_GlobalDefWriter_WriteParadigm(
                        w,
                        paradigm as u8,
                        name.0,
                        class as u8,
                    ))?;
                    if !is_rma_only {
                        return Ok(());
                    }
                    OTF2_GlobalDefWriter_WriteParadigmProperty(
                        w,
                        paradigm as u8,
                        OTF2_PARADIGM_PROPERTY_RMA_ONLY as u8,
                        OTF2_TYPE_UINT8 as u8,
                        OTF2_AttributeValue { uint8: 1 },
                    )
                }
                Definition::Attribute { id, name, description, kind } => {
                    OTF2_GlobalDefWriter_WriteAttribute(w, id.0, name.0, description.0, kind.code())
                }
                Definition::Region { id, name, canonical_name, description, role, paradigm } => {
                    let (source_file, no_line) = (UNDEFINED, 0);
                    OTF2_GlobalDefWriter_WriteRegion(
                        w,
                        id.0,
                        name.0,
                        canonical_name.0,
                        description.0,
                        role as u8,
                        paradigm as u8,
                        NO_FLAGS,
                        source_file,
                        no_line,
                        no_line,
                    )
                }
                Definition::Node { id, name, class, parent, domain } => {
                    let parent = parent.map_or(UNDEFINED, |parent| parent.0);
                    archive
                        .check(OTF2_GlobalDefWriter_WriteSystemTreeNode(w, id.0, name.0, class.0, parent))?;
                    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(w, id.0, domain as u8)
                }
                Definition::NodeProperty { node, name, value } => {
                    let kind = value.kind().code();
                    OTF2_GlobalDefWriter_WriteSystemTreeNodeProperty(w, node.0, name.0, kind, raw(value))
                }
                Definition::LocationGroup { id, name, kind, node, creator } => {
                    let creator = creator.map_or(UNDEFINED, |creator| creator.0);
                    OTF2_GlobalDefWriter_WriteLocationGroup(w, id.0, name.0, kind as u8, node.0, creator)
                }
                Definition::LocationGroupProperty { group, name, value } => {
                    let kind = value.kind().code();
                    OTF2_GlobalDefWriter_WriteLocationGroupProperty(w, group.0, name.0, kind, raw(value))
                }
                Definition::Location { id, name, kind, events, group } => {
                    OTF2_GlobalDefWriter_WriteLocation(w, id.0, name.0, kind as u8, events, group.0)
                }
                Definition::Group { id, name, kind, paradigm, ref members, has_global_ranks } => {
                    OTF2_GlobalDefWriter_WriteGroup(
                        w,
                        id.0,
                        name.0,
                        kind as u8,
                        paradigm as u8,
                        if has_global_ranks { OTF2_GROUP_FLAG_GLOBAL_MEMBERS } else { NO_FLAGS },
                        members.len() as u32,
                        members.as_ptr(),
                    )
                }
                Definition::Metric { id, name, description, mode, kind, unit, base, exponent } => {
                    archive.check(OTF2_GlobalDefWriter_WriteMetricMember(
                        w,
                        id.0,
                        name.0,
                        description.0,
                        OTF2_METRIC_TYPE_OTHER as u8,
                        mode as u8,
                        kind.code(),
                        base as u8,
                        exponent,
                        unit.0,
                    ))?;
                    let occurrence = OTF2_METRIC_ASYNCHRONOUS as u8;
                    // The other kinds promise a thread, a stream or a metric instance.
                    let recorders = OTF2_RECORDER_KIND_UNKNOWN as u8;
                    OTF2_GlobalDefWriter_WriteMetricClass(w, id.0, 1, &id.0, occurrence, recorders)
                }
                Definition::MetricRecorder { metric, location } => {
                    OTF2_GlobalDefWriter_WriteMetricClassRecorder(w, metric.0, location.0)
                }
                Definition::Comm { id, name, group } => {
                    let parent = UNDEFINED;
                    OTF2_GlobalDefWriter_WriteComm(w, id.0, name.0, group.0, parent, NO_FLAGS)
                }
                Definition::RmaWin { id, name, comm } => {
                    OTF2_GlobalDefWriter_WriteRmaWin(w, id.0, name.0, comm.0, HAS_CREATE_AND_DESTROY_EVENTS)
                }
            }
        })
    }
}
