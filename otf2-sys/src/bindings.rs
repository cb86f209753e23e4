pub const OTF2_DEPRECATED: OTF2_ErrorCode = -3;
pub const OTF2_ABORT: OTF2_ErrorCode = -2;
pub const OTF2_WARNING: OTF2_ErrorCode = -1;
pub const OTF2_SUCCESS: OTF2_ErrorCode = 0;
pub const OTF2_ERROR_INVALID: OTF2_ErrorCode = 1;
pub const OTF2_ERROR_E2BIG: OTF2_ErrorCode = 2;
pub const OTF2_ERROR_EACCES: OTF2_ErrorCode = 3;
pub const OTF2_ERROR_EADDRNOTAVAIL: OTF2_ErrorCode = 4;
pub const OTF2_ERROR_EAFNOSUPPORT: OTF2_ErrorCode = 5;
pub const OTF2_ERROR_EAGAIN: OTF2_ErrorCode = 6;
pub const OTF2_ERROR_EALREADY: OTF2_ErrorCode = 7;
pub const OTF2_ERROR_EBADF: OTF2_ErrorCode = 8;
pub const OTF2_ERROR_EBADMSG: OTF2_ErrorCode = 9;
pub const OTF2_ERROR_EBUSY: OTF2_ErrorCode = 10;
pub const OTF2_ERROR_ECANCELED: OTF2_ErrorCode = 11;
pub const OTF2_ERROR_ECHILD: OTF2_ErrorCode = 12;
pub const OTF2_ERROR_ECONNREFUSED: OTF2_ErrorCode = 13;
pub const OTF2_ERROR_ECONNRESET: OTF2_ErrorCode = 14;
pub const OTF2_ERROR_EDEADLK: OTF2_ErrorCode = 15;
pub const OTF2_ERROR_EDESTADDRREQ: OTF2_ErrorCode = 16;
pub const OTF2_ERROR_EDOM: OTF2_ErrorCode = 17;
pub const OTF2_ERROR_EDQUOT: OTF2_ErrorCode = 18;
pub const OTF2_ERROR_EEXIST: OTF2_ErrorCode = 19;
pub const OTF2_ERROR_EFAULT: OTF2_ErrorCode = 20;
pub const OTF2_ERROR_EFBIG: OTF2_ErrorCode = 21;
pub const OTF2_ERROR_EINPROGRESS: OTF2_ErrorCode = 22;
pub const OTF2_ERROR_EINTR: OTF2_ErrorCode = 23;
pub const OTF2_ERROR_EINVAL: OTF2_ErrorCode = 24;
pub const OTF2_ERROR_EIO: OTF2_ErrorCode = 25;
pub const OTF2_ERROR_EISCONN: OTF2_ErrorCode = 26;
pub const OTF2_ERROR_EISDIR: OTF2_ErrorCode = 27;
pub const OTF2_ERROR_ELOOP: OTF2_ErrorCode = 28;
pub const OTF2_ERROR_EMFILE: OTF2_ErrorCode = 29;
pub const OTF2_ERROR_EMLINK: OTF2_ErrorCode = 30;
pub const OTF2_ERROR_EMSGSIZE: OTF2_ErrorCode = 31;
pub const OTF2_ERROR_EMULTIHOP: OTF2_ErrorCode = 32;
pub const OTF2_ERROR_ENAMETOOLONG: OTF2_ErrorCode = 33;
pub const OTF2_ERROR_ENETDOWN: OTF2_ErrorCode = 34;
pub const OTF2_ERROR_ENETRESET: OTF2_ErrorCode = 35;
pub const OTF2_ERROR_ENETUNREACH: OTF2_ErrorCode = 36;
pub const OTF2_ERROR_ENFILE: OTF2_ErrorCode = 37;
pub const OTF2_ERROR_ENOBUFS: OTF2_ErrorCode = 38;
pub const OTF2_ERROR_ENODATA: OTF2_ErrorCode = 39;
pub const OTF2_ERROR_ENODEV: OTF2_ErrorCode = 40;
pub const OTF2_ERROR_ENOENT: OTF2_ErrorCode = 41;
pub const OTF2_ERROR_ENOEXEC: OTF2_ErrorCode = 42;
pub const OTF2_ERROR_ENOLCK: OTF2_ErrorCode = 43;
pub const OTF2_ERROR_ENOLINK: OTF2_ErrorCode = 44;
pub const OTF2_ERROR_ENOMEM: OTF2_ErrorCode = 45;
pub const OTF2_ERROR_ENOMSG: OTF2_ErrorCode = 46;
pub const OTF2_ERROR_ENOPROTOOPT: OTF2_ErrorCode = 47;
pub const OTF2_ERROR_ENOSPC: OTF2_ErrorCode = 48;
pub const OTF2_ERROR_ENOSR: OTF2_ErrorCode = 49;
pub const OTF2_ERROR_ENOSTR: OTF2_ErrorCode = 50;
pub const OTF2_ERROR_ENOSYS: OTF2_ErrorCode = 51;
pub const OTF2_ERROR_ENOTCONN: OTF2_ErrorCode = 52;
pub const OTF2_ERROR_ENOTDIR: OTF2_ErrorCode = 53;
pub const OTF2_ERROR_ENOTEMPTY: OTF2_ErrorCode = 54;
pub const OTF2_ERROR_ENOTSOCK: OTF2_ErrorCode = 55;
pub const OTF2_ERROR_ENOTSUP: OTF2_ErrorCode = 56;
pub const OTF2_ERROR_ENOTTY: OTF2_ErrorCode = 57;
pub const OTF2_ERROR_ENXIO: OTF2_ErrorCode = 58;
pub const OTF2_ERROR_EOPNOTSUPP: OTF2_ErrorCode = 59;
pub const OTF2_ERROR_EOVERFLOW: OTF2_ErrorCode = 60;
pub const OTF2_ERROR_EPERM: OTF2_ErrorCode = 61;
pub const OTF2_ERROR_EPIPE: OTF2_ErrorCode = 62;
pub const OTF2_ERROR_EPROTO: OTF2_ErrorCode = 63;
pub const OTF2_ERROR_EPROTONOSUPPORT: OTF2_ErrorCode = 64;
pub const OTF2_ERROR_EPROTOTYPE: OTF2_ErrorCode = 65;
pub const OTF2_ERROR_ERANGE: OTF2_ErrorCode = 66;
pub const OTF2_ERROR_EROFS: OTF2_ErrorCode = 67;
pub const OTF2_ERROR_ESPIPE: OTF2_ErrorCode = 68;
pub const OTF2_ERROR_ESRCH: OTF2_ErrorCode = 69;
pub const OTF2_ERROR_ESTALE: OTF2_ErrorCode = 70;
pub const OTF2_ERROR_ETIME: OTF2_ErrorCode = 71;
pub const OTF2_ERROR_ETIMEDOUT: OTF2_ErrorCode = 72;
pub const OTF2_ERROR_ETXTBSY: OTF2_ErrorCode = 73;
pub const OTF2_ERROR_EWOULDBLOCK: OTF2_ErrorCode = 74;
pub const OTF2_ERROR_EXDEV: OTF2_ErrorCode = 75;
pub const OTF2_ERROR_END_OF_FUNCTION: OTF2_ErrorCode = 76;
pub const OTF2_ERROR_INVALID_CALL: OTF2_ErrorCode = 77;
pub const OTF2_ERROR_INVALID_ARGUMENT: OTF2_ErrorCode = 78;
pub const OTF2_ERROR_INVALID_RECORD: OTF2_ErrorCode = 79;
pub const OTF2_ERROR_INVALID_DATA: OTF2_ErrorCode = 80;
pub const OTF2_ERROR_INVALID_SIZE_GIVEN: OTF2_ErrorCode = 81;
pub const OTF2_ERROR_UNKNOWN_TYPE: OTF2_ErrorCode = 82;
pub const OTF2_ERROR_INTEGRITY_FAULT: OTF2_ErrorCode = 83;
pub const OTF2_ERROR_MEM_FAULT: OTF2_ErrorCode = 84;
pub const OTF2_ERROR_MEM_ALLOC_FAILED: OTF2_ErrorCode = 85;
pub const OTF2_ERROR_PROCESSED_WITH_FAULTS: OTF2_ErrorCode = 86;
pub const OTF2_ERROR_INDEX_OUT_OF_BOUNDS: OTF2_ErrorCode = 87;
pub const OTF2_ERROR_INVALID_LINENO: OTF2_ErrorCode = 88;
pub const OTF2_ERROR_END_OF_BUFFER: OTF2_ErrorCode = 89;
pub const OTF2_ERROR_FILE_INTERACTION: OTF2_ErrorCode = 90;
pub const OTF2_ERROR_FILE_CAN_NOT_OPEN: OTF2_ErrorCode = 91;
pub const OTF2_ERROR_INTERRUPTED_BY_CALLBACK: OTF2_ErrorCode = 92;
pub const OTF2_ERROR_PROPERTY_NAME_INVALID: OTF2_ErrorCode = 93;
pub const OTF2_ERROR_PROPERTY_EXISTS: OTF2_ErrorCode = 94;
pub const OTF2_ERROR_PROPERTY_NOT_FOUND: OTF2_ErrorCode = 95;
pub const OTF2_ERROR_PROPERTY_VALUE_INVALID: OTF2_ErrorCode = 96;
pub const OTF2_ERROR_FILE_COMPRESSION_NOT_SUPPORTED: OTF2_ErrorCode = 97;
pub const OTF2_ERROR_DUPLICATE_MAPPING_TABLE: OTF2_ErrorCode = 98;
pub const OTF2_ERROR_INVALID_FILE_MODE_TRANSITION: OTF2_ErrorCode = 99;
pub const OTF2_ERROR_COLLECTIVE_CALLBACK: OTF2_ErrorCode = 100;
pub const OTF2_ERROR_FILE_SUBSTRATE_NOT_SUPPORTED: OTF2_ErrorCode = 101;
pub const OTF2_ERROR_INVALID_ATTRIBUTE_TYPE: OTF2_ErrorCode = 102;
pub const OTF2_ERROR_LOCKING_CALLBACK: OTF2_ErrorCode = 103;
pub const OTF2_ERROR_HINT_INVALID: OTF2_ErrorCode = 104;
pub const OTF2_ERROR_HINT_LOCKED: OTF2_ErrorCode = 105;
pub const OTF2_ERROR_HINT_INVALID_VALUE: OTF2_ErrorCode = 106;
pub type OTF2_ErrorCode = ::std::os::raw::c_int;
pub type OTF2_TimeStamp = u64;
pub type OTF2_StringRef = u32;
pub type OTF2_AttributeRef = u32;
pub type OTF2_SystemTreeNodeRef = u32;
pub type OTF2_LocationGroupRef = u32;
pub type OTF2_LocationRef = u64;
pub type OTF2_RegionRef = u32;
pub type OTF2_GroupRef = u32;
pub type OTF2_MetricMemberRef = u32;
pub type OTF2_MetricRef = u32;
pub type OTF2_CommRef = u32;
pub type OTF2_ParameterRef = u32;
pub type OTF2_RmaWinRef = u32;
pub type OTF2_SourceCodeLocationRef = u32;
pub type OTF2_CallingContextRef = u32;
pub type OTF2_InterruptGeneratorRef = u32;
pub type OTF2_IoFileRef = u32;
pub type OTF2_IoHandleRef = u32;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_EvtReader_struct {
    _unused: [u8; 0],
}
pub type OTF2_EvtReader = OTF2_EvtReader_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_DefReader_struct {
    _unused: [u8; 0],
}
pub type OTF2_DefReader = OTF2_DefReader_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_GlobalDefReader_struct {
    _unused: [u8; 0],
}
pub type OTF2_GlobalDefReader = OTF2_GlobalDefReader_struct;
pub type OTF2_FileMode = u8;
pub const OTF2_FILEMODE_WRITE: OTF2_FileMode_enum = 0;
pub const OTF2_FILEMODE_READ: OTF2_FileMode_enum = 1;
pub const OTF2_FILEMODE_MODIFY: OTF2_FileMode_enum = 2;
pub type OTF2_FileMode_enum = ::std::os::raw::c_uint;
pub type OTF2_Compression = u8;
pub const OTF2_COMPRESSION_UNDEFINED: OTF2_Compression_enum = 0;
pub const OTF2_COMPRESSION_NONE: OTF2_Compression_enum = 1;
pub const OTF2_COMPRESSION_ZLIB: OTF2_Compression_enum = 2;
pub type OTF2_Compression_enum = ::std::os::raw::c_uint;
pub const OTF2_CALLBACK_SUCCESS: OTF2_CallbackCode_enum = 0;
pub const OTF2_CALLBACK_INTERRUPT: OTF2_CallbackCode_enum = 1;
pub const OTF2_CALLBACK_ERROR: OTF2_CallbackCode_enum = 1;
pub type OTF2_CallbackCode_enum = ::std::os::raw::c_uint;
pub use self::OTF2_CallbackCode_enum as OTF2_CallbackCode;
pub type OTF2_FlushType = u8;
pub const OTF2_NO_FLUSH: OTF2_FlushType_enum = 0;
pub const OTF2_FLUSH: OTF2_FlushType_enum = 1;
pub type OTF2_FlushType_enum = ::std::os::raw::c_uint;
pub type OTF2_FileType = u8;
pub type OTF2_FileSubstrate = u8;
pub const OTF2_SUBSTRATE_UNDEFINED: OTF2_FileSubstrate_enum = 0;
pub const OTF2_SUBSTRATE_POSIX: OTF2_FileSubstrate_enum = 1;
pub const OTF2_SUBSTRATE_SION: OTF2_FileSubstrate_enum = 2;
pub const OTF2_SUBSTRATE_NONE: OTF2_FileSubstrate_enum = 3;
pub type OTF2_FileSubstrate_enum = ::std::os::raw::c_uint;
pub type OTF2_MappingType = u8;
pub const OTF2_MAPPING_STRING: OTF2_MappingType_enum = 0;
pub const OTF2_MAPPING_ATTRIBUTE: OTF2_MappingType_enum = 1;
pub const OTF2_MAPPING_LOCATION: OTF2_MappingType_enum = 2;
pub const OTF2_MAPPING_REGION: OTF2_MappingType_enum = 3;
pub const OTF2_MAPPING_GROUP: OTF2_MappingType_enum = 4;
pub const OTF2_MAPPING_METRIC: OTF2_MappingType_enum = 5;
pub const OTF2_MAPPING_COMM: OTF2_MappingType_enum = 6;
pub const OTF2_MAPPING_PARAMETER: OTF2_MappingType_enum = 7;
pub const OTF2_MAPPING_RMA_WIN: OTF2_MappingType_enum = 8;
pub const OTF2_MAPPING_SOURCE_CODE_LOCATION: OTF2_MappingType_enum = 9;
pub const OTF2_MAPPING_CALLING_CONTEXT: OTF2_MappingType_enum = 10;
pub const OTF2_MAPPING_INTERRUPT_GENERATOR: OTF2_MappingType_enum = 11;
pub const OTF2_MAPPING_IO_FILE: OTF2_MappingType_enum = 12;
pub const OTF2_MAPPING_IO_HANDLE: OTF2_MappingType_enum = 13;
pub const OTF2_MAPPING_LOCATION_GROUP: OTF2_MappingType_enum = 14;
pub const OTF2_MAPPING_MAX: OTF2_MappingType_enum = 15;
pub type OTF2_MappingType_enum = ::std::os::raw::c_uint;
pub type OTF2_Type = u8;
pub const OTF2_TYPE_NONE: OTF2_Type_enum = 0;
pub const OTF2_TYPE_UINT8: OTF2_Type_enum = 1;
pub const OTF2_TYPE_UINT16: OTF2_Type_enum = 2;
pub const OTF2_TYPE_UINT32: OTF2_Type_enum = 3;
pub const OTF2_TYPE_UINT64: OTF2_Type_enum = 4;
pub const OTF2_TYPE_INT8: OTF2_Type_enum = 5;
pub const OTF2_TYPE_INT16: OTF2_Type_enum = 6;
pub const OTF2_TYPE_INT32: OTF2_Type_enum = 7;
pub const OTF2_TYPE_INT64: OTF2_Type_enum = 8;
pub const OTF2_TYPE_FLOAT: OTF2_Type_enum = 9;
pub const OTF2_TYPE_DOUBLE: OTF2_Type_enum = 10;
pub const OTF2_TYPE_STRING: OTF2_Type_enum = 11;
pub const OTF2_TYPE_ATTRIBUTE: OTF2_Type_enum = 12;
pub const OTF2_TYPE_LOCATION: OTF2_Type_enum = 13;
pub const OTF2_TYPE_REGION: OTF2_Type_enum = 14;
pub const OTF2_TYPE_GROUP: OTF2_Type_enum = 15;
pub const OTF2_TYPE_METRIC: OTF2_Type_enum = 16;
pub const OTF2_TYPE_COMM: OTF2_Type_enum = 17;
pub const OTF2_TYPE_PARAMETER: OTF2_Type_enum = 18;
pub const OTF2_TYPE_RMA_WIN: OTF2_Type_enum = 19;
pub const OTF2_TYPE_SOURCE_CODE_LOCATION: OTF2_Type_enum = 20;
pub const OTF2_TYPE_CALLING_CONTEXT: OTF2_Type_enum = 21;
pub const OTF2_TYPE_INTERRUPT_GENERATOR: OTF2_Type_enum = 22;
pub const OTF2_TYPE_IO_FILE: OTF2_Type_enum = 23;
pub const OTF2_TYPE_IO_HANDLE: OTF2_Type_enum = 24;
pub const OTF2_TYPE_LOCATION_GROUP: OTF2_Type_enum = 25;
pub type OTF2_Type_enum = ::std::os::raw::c_uint;
pub type OTF2_Paradigm = u8;
pub const OTF2_PARADIGM_UNKNOWN: OTF2_Paradigm_enum = 0;
pub const OTF2_PARADIGM_USER: OTF2_Paradigm_enum = 1;
pub const OTF2_PARADIGM_COMPILER: OTF2_Paradigm_enum = 2;
pub const OTF2_PARADIGM_OPENMP: OTF2_Paradigm_enum = 3;
pub const OTF2_PARADIGM_MPI: OTF2_Paradigm_enum = 4;
pub const OTF2_PARADIGM_CUDA: OTF2_Paradigm_enum = 5;
pub const OTF2_PARADIGM_MEASUREMENT_SYSTEM: OTF2_Paradigm_enum = 6;
pub const OTF2_PARADIGM_PTHREAD: OTF2_Paradigm_enum = 7;
pub const OTF2_PARADIGM_HMPP: OTF2_Paradigm_enum = 8;
pub const OTF2_PARADIGM_OMPSS: OTF2_Paradigm_enum = 9;
pub const OTF2_PARADIGM_HARDWARE: OTF2_Paradigm_enum = 10;
pub const OTF2_PARADIGM_GASPI: OTF2_Paradigm_enum = 11;
pub const OTF2_PARADIGM_UPC: OTF2_Paradigm_enum = 12;
pub const OTF2_PARADIGM_SHMEM: OTF2_Paradigm_enum = 13;
pub const OTF2_PARADIGM_WINTHREAD: OTF2_Paradigm_enum = 14;
pub const OTF2_PARADIGM_QTTHREAD: OTF2_Paradigm_enum = 15;
pub const OTF2_PARADIGM_ACETHREAD: OTF2_Paradigm_enum = 16;
pub const OTF2_PARADIGM_TBBTHREAD: OTF2_Paradigm_enum = 17;
pub const OTF2_PARADIGM_OPENACC: OTF2_Paradigm_enum = 18;
pub const OTF2_PARADIGM_OPENCL: OTF2_Paradigm_enum = 19;
pub const OTF2_PARADIGM_MTAPI: OTF2_Paradigm_enum = 20;
pub const OTF2_PARADIGM_SAMPLING: OTF2_Paradigm_enum = 21;
pub const OTF2_PARADIGM_NONE: OTF2_Paradigm_enum = 22;
pub const OTF2_PARADIGM_HIP: OTF2_Paradigm_enum = 23;
pub const OTF2_PARADIGM_KOKKOS: OTF2_Paradigm_enum = 24;
pub type OTF2_Paradigm_enum = ::std::os::raw::c_uint;
pub type OTF2_ParadigmClass = u8;
pub const OTF2_PARADIGM_CLASS_PROCESS: OTF2_ParadigmClass_enum = 0;
pub const OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN: OTF2_ParadigmClass_enum = 1;
pub const OTF2_PARADIGM_CLASS_THREAD_CREATE_WAIT: OTF2_ParadigmClass_enum = 2;
pub const OTF2_PARADIGM_CLASS_ACCELERATOR: OTF2_ParadigmClass_enum = 3;
pub type OTF2_ParadigmClass_enum = ::std::os::raw::c_uint;
pub type OTF2_ParadigmProperty = u8;
pub const OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE: OTF2_ParadigmProperty_enum = 0;
pub const OTF2_PARADIGM_PROPERTY_RMA_WIN_NAME_TEMPLATE: OTF2_ParadigmProperty_enum = 1;
pub const OTF2_PARADIGM_PROPERTY_RMA_ONLY: OTF2_ParadigmProperty_enum = 2;
pub type OTF2_ParadigmProperty_enum = ::std::os::raw::c_uint;
pub type OTF2_PreFlushCallback = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        fileType: OTF2_FileType,
        location: OTF2_LocationRef,
        callerData: *mut ::std::os::raw::c_void,
        final_: bool,
    ) -> OTF2_FlushType,
>;
pub type OTF2_PostFlushCallback = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        fileType: OTF2_FileType,
        location: OTF2_LocationRef,
    ) -> OTF2_TimeStamp,
>;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct OTF2_FlushCallbacks {
    pub otf2_pre_flush: OTF2_PreFlushCallback,
    pub otf2_post_flush: OTF2_PostFlushCallback,
}
pub type OTF2_MemoryAllocate = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        fileType: OTF2_FileType,
        location: OTF2_LocationRef,
        perBufferData: *mut *mut ::std::os::raw::c_void,
        chunkSize: u64,
    ) -> *mut ::std::os::raw::c_void,
>;
pub type OTF2_MemoryFreeAll = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        fileType: OTF2_FileType,
        location: OTF2_LocationRef,
        perBufferData: *mut *mut ::std::os::raw::c_void,
        final_: bool,
    ),
>;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct OTF2_MemoryCallbacks {
    pub otf2_allocate: OTF2_MemoryAllocate,
    pub otf2_free_all: OTF2_MemoryFreeAll,
}
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_CollectiveContext {
    _unused: [u8; 0],
}
pub type OTF2_Collectives_GetSize = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
        size: *mut u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_GetRank = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
        rank: *mut u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_CreateLocalComm = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        localCommContext: *mut *mut OTF2_CollectiveContext,
        globalCommContext: *mut OTF2_CollectiveContext,
        globalRank: u32,
        globalSize: u32,
        localRank: u32,
        localSize: u32,
        fileNumber: u32,
        numberOfFiles: u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_FreeLocalComm = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        localCommContext: *mut OTF2_CollectiveContext,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_Barrier = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_Bcast = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
        data: *mut ::std::os::raw::c_void,
        numberElements: u32,
        type_: OTF2_Type,
        root: u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_Gather = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
        inData: *const ::std::os::raw::c_void,
        outData: *mut ::std::os::raw::c_void,
        numberElements: u32,
        type_: OTF2_Type,
        root: u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_Gatherv = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
        inData: *const ::std::os::raw::c_void,
        inElements: u32,
        outData: *mut ::std::os::raw::c_void,
        outElements: *const u32,
        type_: OTF2_Type,
        root: u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_Scatter = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
        inData: *const ::std::os::raw::c_void,
        outData: *mut ::std::os::raw::c_void,
        numberElements: u32,
        type_: OTF2_Type,
        root: u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_Scatterv = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        commContext: *mut OTF2_CollectiveContext,
        inData: *const ::std::os::raw::c_void,
        inElements: *const u32,
        outData: *mut ::std::os::raw::c_void,
        outElements: u32,
        type_: OTF2_Type,
        root: u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_Collectives_Release = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        globalCommContext: *mut OTF2_CollectiveContext,
        localCommContext: *mut OTF2_CollectiveContext,
    ),
>;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct OTF2_CollectiveCallbacks {
    pub otf2_release: OTF2_Collectives_Release,
    pub otf2_get_size: OTF2_Collectives_GetSize,
    pub otf2_get_rank: OTF2_Collectives_GetRank,
    pub otf2_create_local_comm: OTF2_Collectives_CreateLocalComm,
    pub otf2_free_local_comm: OTF2_Collectives_FreeLocalComm,
    pub otf2_barrier: OTF2_Collectives_Barrier,
    pub otf2_bcast: OTF2_Collectives_Bcast,
    pub otf2_gather: OTF2_Collectives_Gather,
    pub otf2_gatherv: OTF2_Collectives_Gatherv,
    pub otf2_scatter: OTF2_Collectives_Scatter,
    pub otf2_scatterv: OTF2_Collectives_Scatterv,
}
pub type OTF2_SystemTreeDomain = u8;
pub const OTF2_SYSTEM_TREE_DOMAIN_MACHINE: OTF2_SystemTreeDomain_enum = 0;
pub const OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY: OTF2_SystemTreeDomain_enum = 1;
pub const OTF2_SYSTEM_TREE_DOMAIN_NUMA: OTF2_SystemTreeDomain_enum = 2;
pub const OTF2_SYSTEM_TREE_DOMAIN_SOCKET: OTF2_SystemTreeDomain_enum = 3;
pub const OTF2_SYSTEM_TREE_DOMAIN_CACHE: OTF2_SystemTreeDomain_enum = 4;
pub const OTF2_SYSTEM_TREE_DOMAIN_CORE: OTF2_SystemTreeDomain_enum = 5;
pub const OTF2_SYSTEM_TREE_DOMAIN_PU: OTF2_SystemTreeDomain_enum = 6;
pub const OTF2_SYSTEM_TREE_DOMAIN_ACCELERATOR_DEVICE: OTF2_SystemTreeDomain_enum = 7;
pub const OTF2_SYSTEM_TREE_DOMAIN_NETWORKING_DEVICE: OTF2_SystemTreeDomain_enum = 8;
pub type OTF2_SystemTreeDomain_enum = ::std::os::raw::c_uint;
pub type OTF2_LocationGroupType = u8;
pub const OTF2_LOCATION_GROUP_TYPE_UNKNOWN: OTF2_LocationGroupType_enum = 0;
pub const OTF2_LOCATION_GROUP_TYPE_PROCESS: OTF2_LocationGroupType_enum = 1;
pub const OTF2_LOCATION_GROUP_TYPE_ACCELERATOR: OTF2_LocationGroupType_enum = 2;
pub type OTF2_LocationGroupType_enum = ::std::os::raw::c_uint;
pub type OTF2_LocationType = u8;
pub const OTF2_LOCATION_TYPE_UNKNOWN: OTF2_LocationType_enum = 0;
pub const OTF2_LOCATION_TYPE_CPU_THREAD: OTF2_LocationType_enum = 1;
pub const OTF2_LOCATION_TYPE_ACCELERATOR_STREAM: OTF2_LocationType_enum = 2;
pub const OTF2_LOCATION_TYPE_GPU: OTF2_LocationType_enum = 2;
pub const OTF2_LOCATION_TYPE_METRIC: OTF2_LocationType_enum = 3;
pub type OTF2_LocationType_enum = ::std::os::raw::c_uint;
pub type OTF2_RegionRole = u8;
pub const OTF2_REGION_ROLE_UNKNOWN: OTF2_RegionRole_enum = 0;
pub const OTF2_REGION_ROLE_FUNCTION: OTF2_RegionRole_enum = 1;
pub const OTF2_REGION_ROLE_WRAPPER: OTF2_RegionRole_enum = 2;
pub const OTF2_REGION_ROLE_LOOP: OTF2_RegionRole_enum = 3;
pub const OTF2_REGION_ROLE_CODE: OTF2_RegionRole_enum = 4;
pub const OTF2_REGION_ROLE_PARALLEL: OTF2_RegionRole_enum = 5;
pub const OTF2_REGION_ROLE_SECTIONS: OTF2_RegionRole_enum = 6;
pub const OTF2_REGION_ROLE_SECTION: OTF2_RegionRole_enum = 7;
pub const OTF2_REGION_ROLE_WORKSHARE: OTF2_RegionRole_enum = 8;
pub const OTF2_REGION_ROLE_SINGLE: OTF2_RegionRole_enum = 9;
pub const OTF2_REGION_ROLE_SINGLE_SBLOCK: OTF2_RegionRole_enum = 10;
pub const OTF2_REGION_ROLE_MASTER: OTF2_RegionRole_enum = 11;
pub const OTF2_REGION_ROLE_CRITICAL: OTF2_RegionRole_enum = 12;
pub const OTF2_REGION_ROLE_CRITICAL_SBLOCK: OTF2_RegionRole_enum = 13;
pub const OTF2_REGION_ROLE_ATOMIC: OTF2_RegionRole_enum = 14;
pub const OTF2_REGION_ROLE_BARRIER: OTF2_RegionRole_enum = 15;
pub const OTF2_REGION_ROLE_IMPLICIT_BARRIER: OTF2_RegionRole_enum = 16;
pub const OTF2_REGION_ROLE_FLUSH: OTF2_RegionRole_enum = 17;
pub const OTF2_REGION_ROLE_ORDERED: OTF2_RegionRole_enum = 18;
pub const OTF2_REGION_ROLE_ORDERED_SBLOCK: OTF2_RegionRole_enum = 19;
pub const OTF2_REGION_ROLE_TASK: OTF2_RegionRole_enum = 20;
pub const OTF2_REGION_ROLE_TASK_CREATE: OTF2_RegionRole_enum = 21;
pub const OTF2_REGION_ROLE_TASK_WAIT: OTF2_RegionRole_enum = 22;
pub const OTF2_REGION_ROLE_COLL_ONE2ALL: OTF2_RegionRole_enum = 23;
pub const OTF2_REGION_ROLE_COLL_ALL2ONE: OTF2_RegionRole_enum = 24;
pub const OTF2_REGION_ROLE_COLL_ALL2ALL: OTF2_RegionRole_enum = 25;
pub const OTF2_REGION_ROLE_COLL_OTHER: OTF2_RegionRole_enum = 26;
pub const OTF2_REGION_ROLE_FILE_IO: OTF2_RegionRole_enum = 27;
pub const OTF2_REGION_ROLE_POINT2POINT: OTF2_RegionRole_enum = 28;
pub const OTF2_REGION_ROLE_RMA: OTF2_RegionRole_enum = 29;
pub const OTF2_REGION_ROLE_DATA_TRANSFER: OTF2_RegionRole_enum = 30;
pub const OTF2_REGION_ROLE_ARTIFICIAL: OTF2_RegionRole_enum = 31;
pub const OTF2_REGION_ROLE_THREAD_CREATE: OTF2_RegionRole_enum = 32;
pub const OTF2_REGION_ROLE_THREAD_WAIT: OTF2_RegionRole_enum = 33;
pub const OTF2_REGION_ROLE_TASK_UNTIED: OTF2_RegionRole_enum = 34;
pub const OTF2_REGION_ROLE_ALLOCATE: OTF2_RegionRole_enum = 35;
pub const OTF2_REGION_ROLE_DEALLOCATE: OTF2_RegionRole_enum = 36;
pub const OTF2_REGION_ROLE_REALLOCATE: OTF2_RegionRole_enum = 37;
pub const OTF2_REGION_ROLE_FILE_IO_METADATA: OTF2_RegionRole_enum = 38;
pub type OTF2_RegionRole_enum = ::std::os::raw::c_uint;
pub type OTF2_RegionFlag = u32;
pub type OTF2_GroupType = u8;
pub const OTF2_GROUP_TYPE_UNKNOWN: OTF2_GroupType_enum = 0;
pub const OTF2_GROUP_TYPE_LOCATIONS: OTF2_GroupType_enum = 1;
pub const OTF2_GROUP_TYPE_REGIONS: OTF2_GroupType_enum = 2;
pub const OTF2_GROUP_TYPE_METRIC: OTF2_GroupType_enum = 3;
pub const OTF2_GROUP_TYPE_COMM_LOCATIONS: OTF2_GroupType_enum = 4;
pub const OTF2_GROUP_TYPE_COMM_GROUP: OTF2_GroupType_enum = 5;
pub const OTF2_GROUP_TYPE_COMM_SELF: OTF2_GroupType_enum = 6;
pub type OTF2_GroupType_enum = ::std::os::raw::c_uint;
pub type OTF2_GroupFlag = u32;
pub const OTF2_GROUP_FLAG_NONE: OTF2_GroupFlag_enum = 0;
pub const OTF2_GROUP_FLAG_GLOBAL_MEMBERS: OTF2_GroupFlag_enum = 1;
pub type OTF2_GroupFlag_enum = ::std::os::raw::c_uint;
pub type OTF2_Base = u8;
pub const OTF2_BASE_BINARY: OTF2_Base_enum = 0;
pub const OTF2_BASE_DECIMAL: OTF2_Base_enum = 1;
pub type OTF2_Base_enum = ::std::os::raw::c_uint;
pub type OTF2_MetricOccurrence = u8;
pub const OTF2_METRIC_SYNCHRONOUS_STRICT: OTF2_MetricOccurrence_enum = 0;
pub const OTF2_METRIC_SYNCHRONOUS: OTF2_MetricOccurrence_enum = 1;
pub const OTF2_METRIC_ASYNCHRONOUS: OTF2_MetricOccurrence_enum = 2;
pub type OTF2_MetricOccurrence_enum = ::std::os::raw::c_uint;
pub type OTF2_MetricType = u8;
pub const OTF2_METRIC_TYPE_OTHER: OTF2_MetricType_enum = 0;
pub const OTF2_METRIC_TYPE_PAPI: OTF2_MetricType_enum = 1;
pub const OTF2_METRIC_TYPE_RUSAGE: OTF2_MetricType_enum = 2;
pub const OTF2_METRIC_TYPE_USER: OTF2_MetricType_enum = 3;
pub type OTF2_MetricType_enum = ::std::os::raw::c_uint;
pub type OTF2_MetricMode = u8;
pub const OTF2_METRIC_ACCUMULATED_START: OTF2_MetricMode_enum = 0;
pub const OTF2_METRIC_ACCUMULATED_POINT: OTF2_MetricMode_enum = 16;
pub const OTF2_METRIC_ACCUMULATED_LAST: OTF2_MetricMode_enum = 32;
pub const OTF2_METRIC_ACCUMULATED_NEXT: OTF2_MetricMode_enum = 48;
pub const OTF2_METRIC_ABSOLUTE_POINT: OTF2_MetricMode_enum = 17;
pub const OTF2_METRIC_ABSOLUTE_LAST: OTF2_MetricMode_enum = 33;
pub const OTF2_METRIC_ABSOLUTE_NEXT: OTF2_MetricMode_enum = 49;
pub const OTF2_METRIC_RELATIVE_POINT: OTF2_MetricMode_enum = 18;
pub const OTF2_METRIC_RELATIVE_LAST: OTF2_MetricMode_enum = 34;
pub const OTF2_METRIC_RELATIVE_NEXT: OTF2_MetricMode_enum = 50;
pub type OTF2_MetricMode_enum = ::std::os::raw::c_uint;
pub type OTF2_RecorderKind = u8;
pub const OTF2_RECORDER_KIND_UNKNOWN: OTF2_RecorderKind_enum = 0;
pub const OTF2_RECORDER_KIND_ABSTRACT: OTF2_RecorderKind_enum = 1;
pub const OTF2_RECORDER_KIND_CPU: OTF2_RecorderKind_enum = 2;
pub const OTF2_RECORDER_KIND_GPU: OTF2_RecorderKind_enum = 3;
pub type OTF2_RecorderKind_enum = ::std::os::raw::c_uint;
pub type OTF2_CommFlag = u32;
pub type OTF2_RmaWinFlag = u32;
pub type OTF2_CollectiveOp = u8;
pub const OTF2_COLLECTIVE_OP_BARRIER: OTF2_CollectiveOp_enum = 0;
pub const OTF2_COLLECTIVE_OP_BCAST: OTF2_CollectiveOp_enum = 1;
pub const OTF2_COLLECTIVE_OP_GATHER: OTF2_CollectiveOp_enum = 2;
pub const OTF2_COLLECTIVE_OP_GATHERV: OTF2_CollectiveOp_enum = 3;
pub const OTF2_COLLECTIVE_OP_SCATTER: OTF2_CollectiveOp_enum = 4;
pub const OTF2_COLLECTIVE_OP_SCATTERV: OTF2_CollectiveOp_enum = 5;
pub const OTF2_COLLECTIVE_OP_ALLGATHER: OTF2_CollectiveOp_enum = 6;
pub const OTF2_COLLECTIVE_OP_ALLGATHERV: OTF2_CollectiveOp_enum = 7;
pub const OTF2_COLLECTIVE_OP_ALLTOALL: OTF2_CollectiveOp_enum = 8;
pub const OTF2_COLLECTIVE_OP_ALLTOALLV: OTF2_CollectiveOp_enum = 9;
pub const OTF2_COLLECTIVE_OP_ALLTOALLW: OTF2_CollectiveOp_enum = 10;
pub const OTF2_COLLECTIVE_OP_ALLREDUCE: OTF2_CollectiveOp_enum = 11;
pub const OTF2_COLLECTIVE_OP_REDUCE: OTF2_CollectiveOp_enum = 12;
pub const OTF2_COLLECTIVE_OP_REDUCE_SCATTER: OTF2_CollectiveOp_enum = 13;
pub const OTF2_COLLECTIVE_OP_SCAN: OTF2_CollectiveOp_enum = 14;
pub const OTF2_COLLECTIVE_OP_EXSCAN: OTF2_CollectiveOp_enum = 15;
pub const OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK: OTF2_CollectiveOp_enum = 16;
pub const OTF2_COLLECTIVE_OP_CREATE_HANDLE: OTF2_CollectiveOp_enum = 17;
pub const OTF2_COLLECTIVE_OP_DESTROY_HANDLE: OTF2_CollectiveOp_enum = 18;
pub const OTF2_COLLECTIVE_OP_ALLOCATE: OTF2_CollectiveOp_enum = 19;
pub const OTF2_COLLECTIVE_OP_DEALLOCATE: OTF2_CollectiveOp_enum = 20;
pub const OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE: OTF2_CollectiveOp_enum = 21;
pub const OTF2_COLLECTIVE_OP_DESTROY_HANDLE_AND_DEALLOCATE: OTF2_CollectiveOp_enum = 22;
pub type OTF2_CollectiveOp_enum = ::std::os::raw::c_uint;
pub const OTF2_COLLECTIVE_ROOT_NONE: OTF2_CollectiveRoot_enum = 4294967295;
pub const OTF2_COLLECTIVE_ROOT_SELF: OTF2_CollectiveRoot_enum = 4294967294;
pub const OTF2_COLLECTIVE_ROOT_THIS_GROUP: OTF2_CollectiveRoot_enum = 4294967293;
pub type OTF2_CollectiveRoot_enum = ::std::os::raw::c_uint;
#[repr(C)]
#[derive(Copy, Clone)]
pub union OTF2_MetricValue_union {
    pub signed_int: i64,
    pub unsigned_int: u64,
    pub floating_point: f64,
}
pub type OTF2_MetricValue = OTF2_MetricValue_union;
#[repr(C)]
#[derive(Copy, Clone)]
pub union OTF2_AttributeValue_union {
    pub uint8: u8,
    pub uint16: u16,
    pub uint32: u32,
    pub uint64: u64,
    pub int8: i8,
    pub int16: i16,
    pub int32: i32,
    pub int64: i64,
    pub float32: f32,
    pub float64: f64,
    pub stringRef: OTF2_StringRef,
    pub attributeRef: OTF2_AttributeRef,
    pub locationRef: OTF2_LocationRef,
    pub regionRef: OTF2_RegionRef,
    pub groupRef: OTF2_GroupRef,
    pub metricRef: OTF2_MetricRef,
    pub commRef: OTF2_CommRef,
    pub parameterRef: OTF2_ParameterRef,
    pub rmaWinRef: OTF2_RmaWinRef,
    pub sourceCodeLocationRef: OTF2_SourceCodeLocationRef,
    pub callingContextRef: OTF2_CallingContextRef,
    pub interruptGeneratorRef: OTF2_InterruptGeneratorRef,
    pub ioFileRef: OTF2_IoFileRef,
    pub ioHandleRef: OTF2_IoHandleRef,
    pub locationGroupRef: OTF2_LocationGroupRef,
}
pub type OTF2_AttributeValue = OTF2_AttributeValue_union;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_IdMap_struct {
    _unused: [u8; 0],
}
pub type OTF2_IdMap = OTF2_IdMap_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_DefWriter_struct {
    _unused: [u8; 0],
}
pub type OTF2_DefWriter = OTF2_DefWriter_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_AttributeList_struct {
    _unused: [u8; 0],
}
pub type OTF2_AttributeList = OTF2_AttributeList_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_EvtWriter_struct {
    _unused: [u8; 0],
}
pub type OTF2_EvtWriter = OTF2_EvtWriter_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_EvtReaderCallbacks_struct {
    _unused: [u8; 0],
}
pub type OTF2_EvtReaderCallbacks = OTF2_EvtReaderCallbacks_struct;
pub type OTF2_EvtReaderCallback_Enter = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        region: OTF2_RegionRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_Leave = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        region: OTF2_RegionRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiSend = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        receiver: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiIsend = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        receiver: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
        requestID: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiIsendComplete = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        requestID: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiIrecvRequest = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        requestID: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiRecv = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        sender: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiIrecv = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        sender: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
        requestID: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiCollectiveBegin = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_MpiCollectiveEnd = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        collectiveOp: OTF2_CollectiveOp,
        communicator: OTF2_CommRef,
        root: u32,
        sizeSent: u64,
        sizeReceived: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_Metric = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        metric: OTF2_MetricRef,
        numberOfMetrics: u8,
        typeIDs: *const OTF2_Type,
        metricValues: *const OTF2_MetricValue,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_RmaWinCreate = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        win: OTF2_RmaWinRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_RmaWinDestroy = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        win: OTF2_RmaWinRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_RmaPut = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        win: OTF2_RmaWinRef,
        remote: u32,
        bytes: u64,
        matchingId: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_RmaGet = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        win: OTF2_RmaWinRef,
        remote: u32,
        bytes: u64,
        matchingId: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_RmaOpCompleteBlocking = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        win: OTF2_RmaWinRef,
        matchingId: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_NonBlockingCollectiveRequest = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        requestID: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_EvtReaderCallback_NonBlockingCollectiveComplete = ::std::option::Option<
    unsafe extern "C" fn(
        location: OTF2_LocationRef,
        time: OTF2_TimeStamp,
        eventPosition: u64,
        userData: *mut ::std::os::raw::c_void,
        attributeList: *mut OTF2_AttributeList,
        collectiveOp: OTF2_CollectiveOp,
        communicator: OTF2_CommRef,
        root: u32,
        sizeSent: u64,
        sizeReceived: u64,
        requestID: u64,
    ) -> OTF2_CallbackCode,
>;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_GlobalDefWriter_struct {
    _unused: [u8; 0],
}
pub type OTF2_GlobalDefWriter = OTF2_GlobalDefWriter_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_GlobalDefReaderCallbacks_struct {
    _unused: [u8; 0],
}
pub type OTF2_GlobalDefReaderCallbacks = OTF2_GlobalDefReaderCallbacks_struct;
pub type OTF2_GlobalDefReaderCallback_ClockProperties = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        timerResolution: u64,
        globalOffset: u64,
        traceLength: u64,
        realtimeTimestamp: u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_Paradigm = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        paradigm: OTF2_Paradigm,
        name: OTF2_StringRef,
        paradigmClass: OTF2_ParadigmClass,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_ParadigmProperty = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        paradigm: OTF2_Paradigm,
        property: OTF2_ParadigmProperty,
        type_: OTF2_Type,
        value: OTF2_AttributeValue,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_String = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_StringRef,
        string: *const ::std::os::raw::c_char,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_Attribute = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_AttributeRef,
        name: OTF2_StringRef,
        description: OTF2_StringRef,
        type_: OTF2_Type,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_SystemTreeNode = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_SystemTreeNodeRef,
        name: OTF2_StringRef,
        className: OTF2_StringRef,
        parent: OTF2_SystemTreeNodeRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_LocationGroup = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_LocationGroupRef,
        name: OTF2_StringRef,
        locationGroupType: OTF2_LocationGroupType,
        systemTreeParent: OTF2_SystemTreeNodeRef,
        creatingLocationGroup: OTF2_LocationGroupRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_Location = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_LocationRef,
        name: OTF2_StringRef,
        locationType: OTF2_LocationType,
        numberOfEvents: u64,
        locationGroup: OTF2_LocationGroupRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_Region = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_RegionRef,
        name: OTF2_StringRef,
        canonicalName: OTF2_StringRef,
        description: OTF2_StringRef,
        regionRole: OTF2_RegionRole,
        paradigm: OTF2_Paradigm,
        regionFlags: OTF2_RegionFlag,
        sourceFile: OTF2_StringRef,
        beginLineNumber: u32,
        endLineNumber: u32,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_Group = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_GroupRef,
        name: OTF2_StringRef,
        groupType: OTF2_GroupType,
        paradigm: OTF2_Paradigm,
        groupFlags: OTF2_GroupFlag,
        numberOfMembers: u32,
        members: *const u64,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_MetricMember = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_MetricMemberRef,
        name: OTF2_StringRef,
        description: OTF2_StringRef,
        metricType: OTF2_MetricType,
        metricMode: OTF2_MetricMode,
        valueType: OTF2_Type,
        base: OTF2_Base,
        exponent: i64,
        unit: OTF2_StringRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_MetricClass = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_MetricRef,
        numberOfMetrics: u8,
        metricMembers: *const OTF2_MetricMemberRef,
        metricOccurrence: OTF2_MetricOccurrence,
        recorderKind: OTF2_RecorderKind,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_Comm = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_CommRef,
        name: OTF2_StringRef,
        group: OTF2_GroupRef,
        parent: OTF2_CommRef,
        flags: OTF2_CommFlag,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_RmaWin = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        self_: OTF2_RmaWinRef,
        name: OTF2_StringRef,
        comm: OTF2_CommRef,
        flags: OTF2_RmaWinFlag,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_MetricClassRecorder = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        metric: OTF2_MetricRef,
        recorder: OTF2_LocationRef,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_SystemTreeNodeProperty = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        systemTreeNode: OTF2_SystemTreeNodeRef,
        name: OTF2_StringRef,
        type_: OTF2_Type,
        value: OTF2_AttributeValue,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_SystemTreeNodeDomain = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        systemTreeNode: OTF2_SystemTreeNodeRef,
        systemTreeDomain: OTF2_SystemTreeDomain,
    ) -> OTF2_CallbackCode,
>;
pub type OTF2_GlobalDefReaderCallback_LocationGroupProperty = ::std::option::Option<
    unsafe extern "C" fn(
        userData: *mut ::std::os::raw::c_void,
        locationGroup: OTF2_LocationGroupRef,
        name: OTF2_StringRef,
        type_: OTF2_Type,
        value: OTF2_AttributeValue,
    ) -> OTF2_CallbackCode,
>;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_Archive_struct {
    _unused: [u8; 0],
}
pub type OTF2_Archive = OTF2_Archive_struct;
#[repr(C)]
#[derive(Debug)]
pub struct OTF2_Reader_struct {
    _unused: [u8; 0],
}
pub type OTF2_Reader = OTF2_Reader_struct;
pub type otf2_sys_message_handler = ::std::option::Option<
    unsafe extern "C" fn(code: OTF2_ErrorCode, message: *const ::std::os::raw::c_char),
>;
unsafe extern "C" {
    pub fn OTF2_Error_GetDescription(
        errorCode: OTF2_ErrorCode,
    ) -> *const ::std::os::raw::c_char;
    pub fn OTF2_IdMap_CreateFromUint32Array(
        length: u64,
        mappings: *const u32,
        optimizeSize: bool,
    ) -> *mut OTF2_IdMap;
    pub fn OTF2_IdMap_Free(instance: *mut OTF2_IdMap);
    pub fn OTF2_DefWriter_WriteMappingTable(
        writer: *mut OTF2_DefWriter,
        mappingType: OTF2_MappingType,
        idMap: *const OTF2_IdMap,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_AttributeList_New() -> *mut OTF2_AttributeList;
    pub fn OTF2_AttributeList_Delete(
        attributeList: *mut OTF2_AttributeList,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_AttributeList_AddAttribute(
        attributeList: *mut OTF2_AttributeList,
        attribute: OTF2_AttributeRef,
        type_: OTF2_Type,
        attributeValue: OTF2_AttributeValue,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_AttributeList_GetAttributeByIndex(
        attributeList: *const OTF2_AttributeList,
        index: u32,
        attribute: *mut OTF2_AttributeRef,
        type_: *mut OTF2_Type,
        attributeValue: *mut OTF2_AttributeValue,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_AttributeList_GetNumberOfElements(
        attributeList: *const OTF2_AttributeList,
    ) -> u32;
    pub fn OTF2_EvtWriter_GetNumberOfEvents(
        writer: *mut OTF2_EvtWriter,
        numberOfEvents: *mut u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_Enter(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        region: OTF2_RegionRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_Leave(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        region: OTF2_RegionRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiSend(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        receiver: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiIsend(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        receiver: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
        requestID: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiIsendComplete(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        requestID: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiIrecvRequest(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        requestID: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiRecv(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        sender: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiIrecv(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        sender: u32,
        communicator: OTF2_CommRef,
        msgTag: u32,
        msgLength: u64,
        requestID: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiCollectiveBegin(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_MpiCollectiveEnd(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        collectiveOp: OTF2_CollectiveOp,
        communicator: OTF2_CommRef,
        root: u32,
        sizeSent: u64,
        sizeReceived: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_Metric(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        metric: OTF2_MetricRef,
        numberOfMetrics: u8,
        typeIDs: *const OTF2_Type,
        metricValues: *const OTF2_MetricValue,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_RmaWinCreate(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        win: OTF2_RmaWinRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_RmaWinDestroy(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        win: OTF2_RmaWinRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_RmaPut(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        win: OTF2_RmaWinRef,
        remote: u32,
        bytes: u64,
        matchingId: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_RmaGet(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        win: OTF2_RmaWinRef,
        remote: u32,
        bytes: u64,
        matchingId: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_RmaOpCompleteBlocking(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        win: OTF2_RmaWinRef,
        matchingId: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_NonBlockingCollectiveRequest(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        requestID: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtWriter_NonBlockingCollectiveComplete(
        writer: *mut OTF2_EvtWriter,
        attributeList: *mut OTF2_AttributeList,
        time: OTF2_TimeStamp,
        collectiveOp: OTF2_CollectiveOp,
        communicator: OTF2_CommRef,
        root: u32,
        sizeSent: u64,
        sizeReceived: u64,
        requestID: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_New() -> *mut OTF2_EvtReaderCallbacks;
    pub fn OTF2_EvtReaderCallbacks_Delete(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
    );
    pub fn OTF2_EvtReaderCallbacks_SetEnterCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        enterCallback: OTF2_EvtReaderCallback_Enter,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetLeaveCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        leaveCallback: OTF2_EvtReaderCallback_Leave,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiSendCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiSendCallback: OTF2_EvtReaderCallback_MpiSend,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiIsendCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiIsendCallback: OTF2_EvtReaderCallback_MpiIsend,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiIsendCompleteCallback: OTF2_EvtReaderCallback_MpiIsendComplete,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiIrecvRequestCallback: OTF2_EvtReaderCallback_MpiIrecvRequest,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiRecvCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiRecvCallback: OTF2_EvtReaderCallback_MpiRecv,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiIrecvCallback: OTF2_EvtReaderCallback_MpiIrecv,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiCollectiveBeginCallback: OTF2_EvtReaderCallback_MpiCollectiveBegin,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        mpiCollectiveEndCallback: OTF2_EvtReaderCallback_MpiCollectiveEnd,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetMetricCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        metricCallback: OTF2_EvtReaderCallback_Metric,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetRmaWinCreateCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        rmaWinCreateCallback: OTF2_EvtReaderCallback_RmaWinCreate,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetRmaWinDestroyCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        rmaWinDestroyCallback: OTF2_EvtReaderCallback_RmaWinDestroy,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetRmaPutCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        rmaPutCallback: OTF2_EvtReaderCallback_RmaPut,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetRmaGetCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        rmaGetCallback: OTF2_EvtReaderCallback_RmaGet,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetRmaOpCompleteBlockingCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        rmaOpCompleteBlockingCallback: OTF2_EvtReaderCallback_RmaOpCompleteBlocking,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        nonBlockingCollectiveRequestCallback: OTF2_EvtReaderCallback_NonBlockingCollectiveRequest,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(
        evtReaderCallbacks: *mut OTF2_EvtReaderCallbacks,
        nonBlockingCollectiveCompleteCallback: OTF2_EvtReaderCallback_NonBlockingCollectiveComplete,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteClockProperties(
        writerHandle: *mut OTF2_GlobalDefWriter,
        timerResolution: u64,
        globalOffset: u64,
        traceLength: u64,
        realtimeTimestamp: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteParadigm(
        writerHandle: *mut OTF2_GlobalDefWriter,
        paradigm: OTF2_Paradigm,
        name: OTF2_StringRef,
        paradigmClass: OTF2_ParadigmClass,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteParadigmProperty(
        writerHandle: *mut OTF2_GlobalDefWriter,
        paradigm: OTF2_Paradigm,
        property: OTF2_ParadigmProperty,
        type_: OTF2_Type,
        value: OTF2_AttributeValue,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteString(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_StringRef,
        string: *const ::std::os::raw::c_char,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteAttribute(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_AttributeRef,
        name: OTF2_StringRef,
        description: OTF2_StringRef,
        type_: OTF2_Type,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteSystemTreeNode(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_SystemTreeNodeRef,
        name: OTF2_StringRef,
        className: OTF2_StringRef,
        parent: OTF2_SystemTreeNodeRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteLocationGroup(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_LocationGroupRef,
        name: OTF2_StringRef,
        locationGroupType: OTF2_LocationGroupType,
        systemTreeParent: OTF2_SystemTreeNodeRef,
        creatingLocationGroup: OTF2_LocationGroupRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteLocation(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_LocationRef,
        name: OTF2_StringRef,
        locationType: OTF2_LocationType,
        numberOfEvents: u64,
        locationGroup: OTF2_LocationGroupRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteRegion(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_RegionRef,
        name: OTF2_StringRef,
        canonicalName: OTF2_StringRef,
        description: OTF2_StringRef,
        regionRole: OTF2_RegionRole,
        paradigm: OTF2_Paradigm,
        regionFlags: OTF2_RegionFlag,
        sourceFile: OTF2_StringRef,
        beginLineNumber: u32,
        endLineNumber: u32,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteGroup(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_GroupRef,
        name: OTF2_StringRef,
        groupType: OTF2_GroupType,
        paradigm: OTF2_Paradigm,
        groupFlags: OTF2_GroupFlag,
        numberOfMembers: u32,
        members: *const u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteMetricMember(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_MetricMemberRef,
        name: OTF2_StringRef,
        description: OTF2_StringRef,
        metricType: OTF2_MetricType,
        metricMode: OTF2_MetricMode,
        valueType: OTF2_Type,
        base: OTF2_Base,
        exponent: i64,
        unit: OTF2_StringRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteMetricClass(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_MetricRef,
        numberOfMetrics: u8,
        metricMembers: *const OTF2_MetricMemberRef,
        metricOccurrence: OTF2_MetricOccurrence,
        recorderKind: OTF2_RecorderKind,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteComm(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_CommRef,
        name: OTF2_StringRef,
        group: OTF2_GroupRef,
        parent: OTF2_CommRef,
        flags: OTF2_CommFlag,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteRmaWin(
        writerHandle: *mut OTF2_GlobalDefWriter,
        self_: OTF2_RmaWinRef,
        name: OTF2_StringRef,
        comm: OTF2_CommRef,
        flags: OTF2_RmaWinFlag,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteMetricClassRecorder(
        writerHandle: *mut OTF2_GlobalDefWriter,
        metric: OTF2_MetricRef,
        recorder: OTF2_LocationRef,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteSystemTreeNodeProperty(
        writerHandle: *mut OTF2_GlobalDefWriter,
        systemTreeNode: OTF2_SystemTreeNodeRef,
        name: OTF2_StringRef,
        type_: OTF2_Type,
        value: OTF2_AttributeValue,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(
        writerHandle: *mut OTF2_GlobalDefWriter,
        systemTreeNode: OTF2_SystemTreeNodeRef,
        systemTreeDomain: OTF2_SystemTreeDomain,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefWriter_WriteLocationGroupProperty(
        writerHandle: *mut OTF2_GlobalDefWriter,
        locationGroup: OTF2_LocationGroupRef,
        name: OTF2_StringRef,
        type_: OTF2_Type,
        value: OTF2_AttributeValue,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_New() -> *mut OTF2_GlobalDefReaderCallbacks;
    pub fn OTF2_GlobalDefReaderCallbacks_Delete(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
    );
    pub fn OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        clockPropertiesCallback: OTF2_GlobalDefReaderCallback_ClockProperties,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetParadigmCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        paradigmCallback: OTF2_GlobalDefReaderCallback_Paradigm,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetParadigmPropertyCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        paradigmPropertyCallback: OTF2_GlobalDefReaderCallback_ParadigmProperty,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetStringCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        stringCallback: OTF2_GlobalDefReaderCallback_String,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        attributeCallback: OTF2_GlobalDefReaderCallback_Attribute,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        systemTreeNodeCallback: OTF2_GlobalDefReaderCallback_SystemTreeNode,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        locationGroupCallback: OTF2_GlobalDefReaderCallback_LocationGroup,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetLocationCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        locationCallback: OTF2_GlobalDefReaderCallback_Location,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetRegionCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        regionCallback: OTF2_GlobalDefReaderCallback_Region,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetGroupCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        groupCallback: OTF2_GlobalDefReaderCallback_Group,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        metricMemberCallback: OTF2_GlobalDefReaderCallback_MetricMember,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        metricClassCallback: OTF2_GlobalDefReaderCallback_MetricClass,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetCommCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        commCallback: OTF2_GlobalDefReaderCallback_Comm,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        rmaWinCallback: OTF2_GlobalDefReaderCallback_RmaWin,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetMetricClassRecorderCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        metricClassRecorderCallback: OTF2_GlobalDefReaderCallback_MetricClassRecorder,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodePropertyCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        systemTreeNodePropertyCallback: OTF2_GlobalDefReaderCallback_SystemTreeNodeProperty,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeDomainCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        systemTreeNodeDomainCallback: OTF2_GlobalDefReaderCallback_SystemTreeNodeDomain,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_GlobalDefReaderCallbacks_SetLocationGroupPropertyCallback(
        globalDefReaderCallbacks: *mut OTF2_GlobalDefReaderCallbacks,
        locationGroupPropertyCallback: OTF2_GlobalDefReaderCallback_LocationGroupProperty,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_Open(
        archivePath: *const ::std::os::raw::c_char,
        archiveName: *const ::std::os::raw::c_char,
        fileMode: OTF2_FileMode,
        chunkSizeEvents: u64,
        chunkSizeDefs: u64,
        fileSubstrate: OTF2_FileSubstrate,
        compression: OTF2_Compression,
    ) -> *mut OTF2_Archive;
    pub fn OTF2_Archive_Close(archive: *mut OTF2_Archive) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_SetDefChunkSize(
        archive: *mut OTF2_Archive,
        chunkSize: u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_SetCreator(
        archive: *mut OTF2_Archive,
        creator: *const ::std::os::raw::c_char,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_SetFlushCallbacks(
        archive: *mut OTF2_Archive,
        flushCallbacks: *const OTF2_FlushCallbacks,
        flushData: *mut ::std::os::raw::c_void,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_SetMemoryCallbacks(
        archive: *mut OTF2_Archive,
        memoryCallbacks: *const OTF2_MemoryCallbacks,
        memoryData: *mut ::std::os::raw::c_void,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_SetCollectiveCallbacks(
        archive: *mut OTF2_Archive,
        collectiveCallbacks: *const OTF2_CollectiveCallbacks,
        collectiveData: *mut ::std::os::raw::c_void,
        globalCommContext: *mut OTF2_CollectiveContext,
        localCommContext: *mut OTF2_CollectiveContext,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_SetProperty(
        archive: *mut OTF2_Archive,
        name: *const ::std::os::raw::c_char,
        value: *const ::std::os::raw::c_char,
        overwrite: bool,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_GetEvtWriter(
        archive: *mut OTF2_Archive,
        location: OTF2_LocationRef,
    ) -> *mut OTF2_EvtWriter;
    pub fn OTF2_Archive_GetDefWriter(
        archive: *mut OTF2_Archive,
        location: OTF2_LocationRef,
    ) -> *mut OTF2_DefWriter;
    pub fn OTF2_Archive_GetGlobalDefWriter(
        archive: *mut OTF2_Archive,
    ) -> *mut OTF2_GlobalDefWriter;
    pub fn OTF2_Archive_CloseEvtWriter(
        archive: *mut OTF2_Archive,
        writer: *mut OTF2_EvtWriter,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_CloseDefWriter(
        archive: *mut OTF2_Archive,
        writer: *mut OTF2_DefWriter,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_CloseGlobalDefWriter(
        archive: *mut OTF2_Archive,
        writer: *mut OTF2_GlobalDefWriter,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_OpenEvtFiles(archive: *mut OTF2_Archive) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_CloseEvtFiles(archive: *mut OTF2_Archive) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_OpenDefFiles(archive: *mut OTF2_Archive) -> OTF2_ErrorCode;
    pub fn OTF2_Archive_CloseDefFiles(archive: *mut OTF2_Archive) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_Open(
        anchorFilePath: *const ::std::os::raw::c_char,
    ) -> *mut OTF2_Reader;
    pub fn OTF2_Reader_Close(reader: *mut OTF2_Reader) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_SetSerialCollectiveCallbacks(
        reader: *mut OTF2_Reader,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_RegisterEvtCallbacks(
        reader: *mut OTF2_Reader,
        evtReader: *mut OTF2_EvtReader,
        callbacks: *const OTF2_EvtReaderCallbacks,
        userData: *mut ::std::os::raw::c_void,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_RegisterGlobalDefCallbacks(
        reader: *mut OTF2_Reader,
        defReader: *mut OTF2_GlobalDefReader,
        callbacks: *const OTF2_GlobalDefReaderCallbacks,
        userData: *mut ::std::os::raw::c_void,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_ReadAllLocalEvents(
        reader: *mut OTF2_Reader,
        evtReader: *mut OTF2_EvtReader,
        eventsRead: *mut u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_ReadAllLocalDefinitions(
        reader: *mut OTF2_Reader,
        defReader: *mut OTF2_DefReader,
        definitionsRead: *mut u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_ReadAllGlobalDefinitions(
        reader: *mut OTF2_Reader,
        defReader: *mut OTF2_GlobalDefReader,
        definitionsRead: *mut u64,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_GetEvtReader(
        reader: *mut OTF2_Reader,
        location: OTF2_LocationRef,
    ) -> *mut OTF2_EvtReader;
    pub fn OTF2_Reader_GetDefReader(
        reader: *mut OTF2_Reader,
        location: OTF2_LocationRef,
    ) -> *mut OTF2_DefReader;
    pub fn OTF2_Reader_GetGlobalDefReader(
        reader: *mut OTF2_Reader,
    ) -> *mut OTF2_GlobalDefReader;
    pub fn OTF2_Reader_CloseEvtReader(
        reader: *mut OTF2_Reader,
        evtReader: *mut OTF2_EvtReader,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_CloseDefReader(
        reader: *mut OTF2_Reader,
        defReader: *mut OTF2_DefReader,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_CloseGlobalDefReader(
        reader: *mut OTF2_Reader,
        globalDefReader: *mut OTF2_GlobalDefReader,
    ) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_OpenEvtFiles(reader: *mut OTF2_Reader) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_OpenDefFiles(reader: *mut OTF2_Reader) -> OTF2_ErrorCode;
    pub fn OTF2_Reader_SelectLocation(
        reader: *mut OTF2_Reader,
        location: OTF2_LocationRef,
    ) -> OTF2_ErrorCode;
    pub fn otf2_sys_on_message(handler: otf2_sys_message_handler);
}
