//! What a span is: its names, its category and the part that it plays.

use serde::{Deserialize, Serialize};

use super::{MemoryLevel, MemoryOperation, NameId, Names, RowKind, Symbol, category, kernel_name};
use crate::options::KernelNames;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LabelId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub name: NameId,
    /// A kernel's mangled name; otherwise the name.
    pub canonical_name: NameId,
    pub description: NameId,
    pub category: NameId,
    pub kind: RowKind,
    pub role: Role,
    pub paradigm: Paradigm,
    /// A moment, as opposed to a span that happens to have length 0.
    pub instant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Role {
    Function,
    ApiCall,
    UserCode,
    Transfer,
    Allocate,
    Deallocate,
    FileIo,
    PointToPoint,
    OneToAll,
    AllToOne,
    AllToAll,
    /// Not code that ran: a mark, a driver event or a projected range.
    Artificial,
}

impl Role {
    pub fn is_collective(self) -> bool {
        matches!(self, Self::OneToAll | Self::AllToOne | Self::AllToAll)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Paradigm {
    Hip,
    User,
    OpenMp,
    Mpi,
    Pthread,
    Shmem,
    Kokkos,
    Sampling,
    Other,
}

/// All that a label depends on, as it stands in a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A region or an instant sample, with its recorded category.
    Host {
        name: NameId,
        category: NameId,
        instant: bool,
    },
    CounterSample {
        category: NameId,
    },
    Kernel {
        symbol: Symbol,
        rename: Option<NameId>,
    },
    Copy(NameId),
    Memory(MemoryLevel, MemoryOperation),
    GraphLaunch,
    HipEvent(NameId),
    GpuRange(NameId),
}

impl Subject {
    pub fn label(self, names: &Names, kernel_names: KernelNames) -> Label {
        let plain = |name, category: &str, kind, role| Label {
            name,
            canonical_name: name,
            description: NameId::EMPTY,
            category: names.intern(category),
            kind,
            role,
            paradigm: paradigm(category),
            instant: false,
        };
        match self {
            Self::Host { name, category, instant } => {
                let recorded = names.text(category);
                let (category, kind, role) = host_activity(&names.text(name), &recorded, instant);
                Label { instant, ..plain(name, category, kind, role) }
            }
            Self::CounterSample { category } => {
                let recorded = names.text(category);
                let category = match category::of(&recorded) {
                    // They share the event of their kernel.
                    category::KERNEL_DISPATCH => category::SPM,
                    own => own,
                };
                Label { instant: true, ..plain(NameId::EMPTY, category, RowKind::Sample, Role::Artificial) }
            }
            Self::Kernel { rename: Some(name), .. } => {
                plain(name, category::KERNEL_DISPATCH, RowKind::Kernel, Role::Function)
            }
            Self::Kernel { symbol, rename: None } => {
                let mangled = if symbol.mangled_name == NameId::EMPTY {
                    symbol.display_name
                } else {
                    symbol.mangled_name
                };
                let name = match kernel_names {
                    KernelNames::Full => symbol.display_name,
                    KernelNames::Short => names.intern(&kernel_name::short(&names.text(symbol.display_name))),
                    KernelNames::Mangled => mangled,
                };
                let description = names.intern(&kernel_description(&symbol, name, names));
                let label = plain(name, category::KERNEL_DISPATCH, RowKind::Kernel, Role::Function);
                Label { canonical_name: mangled, description, ..label }
            }
            Self::Copy(name) => plain(name, category::MEMORY_COPY, RowKind::Copy, Role::Transfer),
            Self::Memory(level, operation) => {
                let role = match operation {
                    MemoryOperation::Allocate => Role::Allocate,
                    MemoryOperation::Free => Role::Deallocate,
                    MemoryOperation::Other => Role::Function,
                };
                plain(
                    names.intern(&memory_name(level, operation)),
                    category::MEMORY_ALLOCATION,
                    RowKind::Allocation,
                    role,
                )
            }
            Self::GraphLaunch => plain(
                names.intern("[Graph Execution]"),
                category::HIP_API,
                RowKind::GraphLaunch,
                Role::Function,
            ),
            Self::HipEvent(name) => plain(name, category::HIP_EVENT, RowKind::HipEvent, Role::Function),
            Self::GpuRange(name) => plain(name, category::GPU_RANGE, RowKind::Range, Role::Artificial),
        }
    }
}

fn host_activity<'a>(name: &str, recorded: &'a str, instant: bool) -> (&'a str, RowKind, Role) {
    let category = category::of(recorded);
    let is_roctx_call =
        matches!(recorded, "MARKER_CONTROL_API" | "MARKER_NAME_API") || name == "roctxGetThreadId";
    let (kind, role) = match category {
        category::MARKER_API if instant => return (category::MARKER_MARK, RowKind::Mark, Role::Artificial),
        category::MARKER_API if !is_roctx_call => (RowKind::Range, Role::UserCode),
        category::KFD_EVENTS => (RowKind::KfdEvent, Role::Artificial),
        category::RCCL_API => (RowKind::Call, rccl_role(name)),
        category::HIP_API => (RowKind::Call, hip_role(name)),
        category::HIPFILE_API => (RowKind::Call, Role::FileIo),
        _ if category.ends_with("_api") => (RowKind::Call, Role::ApiCall),
        _ => (RowKind::Call, Role::Function),
    };
    (category, kind, role)
}

fn hip_role(name: &str) -> Role {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if starts(&["hipMalloc", "hipHostMalloc", "hipHostAlloc", "hipExtMalloc"]) {
        Role::Allocate
    } else if starts(&["hipFree", "hipHostFree"]) {
        Role::Deallocate
    } else if starts(&["hipMemcpy"]) {
        Role::Transfer
    } else {
        Role::ApiCall
    }
}

fn rccl_role(name: &str) -> Role {
    match name.to_ascii_lowercase().trim_start_matches("nccl") {
        "send" | "recv" => Role::PointToPoint,
        "broadcast" | "bcast" | "scatter" => Role::OneToAll,
        "reduce" | "gather" => Role::AllToOne,
        "allreduce" | "allreducewithbias" | "allgather" | "reducescatter" | "alltoall" | "alltoallv" => {
            Role::AllToAll
        }
        _ => Role::ApiCall,
    }
}

fn paradigm(category: &str) -> Paradigm {
    match category {
        category::MARKER_API | category::MARKER_MARK | category::GPU_RANGE | "user" | "python" => {
            Paradigm::User
        }
        category::OPENMP | "ompt" | "rocm_ompt_api" => Paradigm::OpenMp,
        category::ROCSHMEM_API => Paradigm::Shmem,
        "mpi" => Paradigm::Mpi,
        "pthread" => Paradigm::Pthread,
        "kokkos" => Paradigm::Kokkos,
        category::NONE => Paradigm::Other,
        _ if category::is_sampled_stack(category) => Paradigm::Sampling,
        _ if category::is_standard(category) => Paradigm::Hip,
        _ => Paradigm::Other,
    }
}

/// The full name, if it is not the one shown, and the register counts.
fn kernel_description(symbol: &Symbol, shown: NameId, names: &Names) -> String {
    let counts = ["sgpr_count", "arch_vgpr_count", "accum_vgpr_count"].iter().zip(symbol.registers);
    let counts: Vec<_> = counts.filter_map(|(name, count)| Some(format!("{name}={}", count?))).collect();
    match (shown == symbol.display_name, counts.join(" ")) {
        (true, counts) => counts,
        (false, counts) if counts.is_empty() => names.text(symbol.display_name).to_string(),
        (false, counts) => format!("{} [{counts}]", names.text(symbol.display_name)),
    }
}

/// AMD's names.
fn memory_name(level: MemoryLevel, operation: MemoryOperation) -> String {
    let (stem, recorded) = match level {
        MemoryLevel::Real => ("MEMORY", "REAL"),
        MemoryLevel::Virtual => ("MEMORY_VMEM", "VIRTUAL"),
        MemoryLevel::Scratch => ("SCRATCH_MEMORY", "SCRATCH"),
        MemoryLevel::Unknown => return "UNKNOWN_LEVEL".into(),
    };
    match operation {
        MemoryOperation::Allocate => format!("{stem}_ALLOCATE"),
        MemoryOperation::Free => format!("{stem}_FREE"),
        MemoryOperation::Other => format!("{recorded}_MEMORY_NONE"),
    }
}
