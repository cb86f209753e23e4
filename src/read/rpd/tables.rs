//! The tables and columns that are read.

use crate::read::sqlite::{Declaration, Table, optional, required, table};

table!(Calls, "rocpd_api", "", {
    Id = required("id"),
    Pid = required("pid"),
    Tid = required("tid"),
    Start = required("start"),
    End = required("end"),
    Name = required("apiName_id"),
    Arguments = required("args_id"),
    Domain = optional("domain_id"),
});

table!(Ops, "rocpd_op", "", {
    Id = required("id"),
    Gpu = required("gpuId"),
    Queue = required("queueId"),
    Start = required("start"),
    End = required("end"),
    Type = required("opType_id"),
    Description = required("description_id"),
});

table!(Links, "rocpd_api_ops", "", { Call = required("api_id"), Op = required("op_id") });

table!(KernelCalls, "rocpd_kernelapi", "", {
    Call = required("api_ptr_id"),
    Stream = optional("stream"),
    Name = optional("kernelName_id"),
    GridX = optional("gridX").detail(),
    GridY = optional("gridY").detail(),
    GridZ = optional("gridZ").detail(),
    WorkgroupX = optional("workgroupX").detail(),
    WorkgroupY = optional("workgroupY").detail(),
    WorkgroupZ = optional("workgroupZ").detail(),
    LdsBytes = optional("groupSegmentSize").detail(),
    ScratchBytes = optional("privateSegmentSize").detail(),
});

table!(CopyCalls, "rocpd_copyapi", "", {
    Call = required("api_ptr_id"),
    Stream = optional("stream"),
    Bytes = optional("size"),
    Width = optional("width"),
    Height = optional("height"),
    Source = optional("srcDevice"),
    Destination = optional("dstDevice"),
});

table!(CounterValues, "rocpd_counter", "", {
    Op = required("op_id"),
    Name = required("name_id"),
    Value = required("value"),
});

table!(Monitor, "rocpd_monitor", "", {
    Id = optional("id"),
    DeviceType = required("deviceType"),
    Device = required("deviceId"),
    Quantity = required("monitorType"),
    Start = required("start"),
    Value = required("value"),
});

table!(Strings, "rocpd_string", "", { Id = required("id"), Text = required("string") });
table!(ArgumentStrings, "rocpd_ustring", "", { Id = required("id"), Text = required("string") });
table!(Metadata, "rocpd_metadata", "", { Tag = required("tag"), Value = required("value") });

// SQLite records here the highest id that each table has ever had.
table!(HighestIds, "sqlite_sequence", "", { Table = required("name"), Id = required("seq") });

/// The tables that may be large, and are scanned in ranges of rowids.
pub const SCANNED: [&Declaration; 7] = [
    Calls::DECLARATION,
    Ops::DECLARATION,
    Links::DECLARATION,
    KernelCalls::DECLARATION,
    CopyCalls::DECLARATION,
    CounterValues::DECLARATION,
    Monitor::DECLARATION,
];
