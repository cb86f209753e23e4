//! Generates the declarations that `src/bindings.rs` holds a copy of.

use std::path::PathBuf;

use anyhow::Result;

use crate::out_dir;

const FUNCTIONS: &[&str] = &[
    "otf2_sys_on_message",
    "OTF2_Error_GetDescription",
    "OTF2_Archive_(Open|Close)(EvtFiles|DefFiles)?",
    "OTF2_Archive_Set(Flush|Memory|Collective)Callbacks",
    "OTF2_Archive_Set(Creator|DefChunkSize|Property)",
    "OTF2_Archive_(Get|Close)(Evt|Def|GlobalDef)Writer",
    "OTF2_AttributeList_(New|Delete|AddAttribute|GetNumberOfElements|GetAttributeByIndex)",
    "OTF2_IdMap_(CreateFromUint32Array|Free)",
    "OTF2_DefWriter_WriteMappingTable",
    "OTF2_EvtWriter_(Enter|Leave|Metric|GetNumberOfEvents)",
    "OTF2_EvtWriter_Mpi(Send|Isend|IsendComplete|IrecvRequest|Recv|Irecv|Collective(Begin|End))",
    "OTF2_EvtWriter_NonBlockingCollective(Request|Complete)",
    "OTF2_EvtWriter_Rma(WinCreate|WinDestroy|Put|Get|OpCompleteBlocking)",
    "OTF2_GlobalDefWriter_Write(ClockProperties|String|Attribute|Paradigm|ParadigmProperty|Region|Group)",
    "OTF2_GlobalDefWriter_Write(SystemTreeNode(Domain|Property)?|LocationGroup(Property)?|Location)",
    "OTF2_GlobalDefWriter_Write(Metric(Member|Class|ClassRecorder)|Comm|RmaWin)",
    "OTF2_Reader_(Open|Close|SetSerialCollectiveCallbacks|SelectLocation|OpenEvtFiles|OpenDefFiles)",
    "OTF2_Reader_((Get|Close)(GlobalDef|Def|Evt)Reader|Register(GlobalDef|Evt)Callbacks)",
    "OTF2_Reader_ReadAll(GlobalDefinitions|LocalDefinitions|LocalEvents)",
    "OTF2_(GlobalDef|Evt)ReaderCallbacks_(New|Delete)",
    "OTF2_GlobalDefReaderCallbacks_Set(ClockProperties|String|Attribute|Region|Group|Location)Callback",
    "OTF2_GlobalDefReaderCallbacks_Set(SystemTreeNode(Domain|Property)?|LocationGroup(Property)?)Callback",
    "OTF2_GlobalDefReaderCallbacks_Set(Metric(Member|Class|ClassRecorder)|Paradigm(Property)?|Comm|RmaWin)Callback",
    "OTF2_EvtReaderCallbacks_SetMpi(Send|Isend|IsendComplete|IrecvRequest|Recv|Irecv)Callback",
    "OTF2_EvtReaderCallbacks_SetNonBlockingCollective(Request|Complete)Callback",
    "OTF2_EvtReaderCallbacks_Set(Enter|Leave|Metric|MpiCollective(Begin|End))Callback",
    "OTF2_EvtReaderCallbacks_SetRma(WinCreate|WinDestroy|Put|Get|OpCompleteBlocking)Callback",
];

/// The functions take these as plain integers, so nothing else would pull their constants in.
const ENUMS: &[&str] = &[
    "OTF2_(FileMode|FileSubstrate|Compression|FlushType|Type|MappingType|Base|RecorderKind)_enum",
    "OTF2_(Paradigm|ParadigmClass|ParadigmProperty|RegionRole|Group(Type|Flag)|SystemTreeDomain)_enum",
    "OTF2_(LocationType|LocationGroupType|Collective(Op|Root)|Metric(Type|Mode|Occurrence))_enum",
];

pub fn generate(includes: &[PathBuf]) -> Result<()> {
    bindgen::builder()
        .header("src/messages.h")
        .clang_args(includes.iter().map(|folder| format!("-I{}", folder.display())))
        .allowlist_function(FUNCTIONS.join("|"))
        .allowlist_type(ENUMS.join("|"))
        .prepend_enum_name(false)
        // The comments are OTF2's text, and the layout tests hold for one platform only.
        .generate_comments(false)
        .layout_tests(false)
        .disable_header_comment()
        .merge_extern_blocks(true)
        .formatter(bindgen::Formatter::Prettyplease)
        .generate()?
        .write_to_file(out_dir().join("bindings.rs"))?;
    Ok(())
}
