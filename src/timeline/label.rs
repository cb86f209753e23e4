//! What a span is: its names, its category and its role.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::api::KernelNames;
use crate::model::naming::KernelClassifier;
use crate::model::{
    Activity, MemoryLevel, MemoryOperation, NameId, Names, OperationKind, Paradigm, Region, RegionGroup,
    RegionName, Role, RowKind, Symbol, category, is_mpi_range, mpi_function,
};
use crate::support::id::id;

id!(LabelId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// The name is empty where each span carries a text instead.
    pub name: NameId,
    /// A kernel's full name. For any other span this equals `name`.
    pub full_name: NameId,
    /// A kernel's mangled name. For any other span this equals `name`.
    pub canonical_name: NameId,
    pub description: NameId,
    pub category: NameId,
    pub kind: RowKind,
    pub role: Role,
    pub paradigm: Paradigm,
    pub purpose: Option<RegionGroup>,
    /// Whether this is a moment, as opposed to a span that happens to have length 0.
    pub is_instant: bool,
}

/// All that a label depends on, as it stands in a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LabelKey {
    Function {
        name: NameId,
        category: NameId,
        is_instant: bool,
    },
    /// A ROCTx or PyTorch range, or a mark.
    Text {
        category: NameId,
        is_instant: bool,
    },
    /// A range that wraps an MPI call.
    MpiRange {
        category: NameId,
        role: Role,
    },
    Sample {
        category: NameId,
    },
    Kernel {
        symbol: Symbol,
        rccl_call: Option<NameId>,
        /// Whether the profiler recorded that this very kernel belongs to the operation.
        is_recorded_member: bool,
        has_text: bool,
    },
    Copy(NameId),
    Memory(MemoryLevel, MemoryOperation),
    GraphLaunch,
    HipEvent(NameId),
    GpuRange,
    GpuGraph,
}

/// How kernels are to be named.
#[derive(Clone, Copy)]
pub struct KernelNaming<'a> {
    pub form: KernelNames,
    pub short_names: &'a BTreeMap<String, String>,
    pub classifier: &'a KernelClassifier,
}

impl LabelKey {
    #[inline]
    pub fn for_region(region: &Region) -> Self {
        let Region { category, ref title, is_instant } = *region;
        match *title {
            RegionName::Function(name) => Self::Function { name, category, is_instant },
            RegionName::Text { ref text, .. } if !is_instant && is_mpi_range(text) => {
                Self::MpiRange { category, role: Role::of_communication_call(text) }
            }
            RegionName::Text { .. } => Self::Text { category, is_instant },
        }
    }

    pub fn label(self, names: &Names, naming: KernelNaming<'_>) -> Result<Label> {
        let plain = |name, category: &str, kind, role| plain(names, name, category, kind, role);
        let unnamed = |category: &str, kind, role| plain(NameId::EMPTY, category, kind, role);
        let instant = |category: &str, kind| {
            Ok(Label { is_instant: true, ..unnamed(category, kind, Role::Artificial)? })
        };
        match self {
            Self::Function { name, category, is_instant } => {
                let category = names.text(category)?;
                let (role, purpose) = function_role(&names.text(name)?, &category);
                let kind = if category == category::KFD_EVENTS { RowKind::KfdEvent } else { RowKind::Call };
                let label = plain(name, &category, kind, role)?;
                // rocprofiler-systems files `MPI_Init` under `host`.
                let paradigm = if purpose == Some(RegionGroup::Mpi) { Paradigm::Mpi } else { label.paradigm };
                Ok(Label { purpose, paradigm, is_instant, ..label })
            }
            Self::Text { category, is_instant: false } => {
                unnamed(&names.text(category)?, RowKind::Range, Role::UserCode)
            }
            Self::Text { category, is_instant: true } => {
                instant(category::of_mark(&names.text(category)?), RowKind::Mark)
            }
            Self::MpiRange { category, role } => {
                let label = unnamed(&names.text(category)?, RowKind::Range, role)?;
                Ok(Label { paradigm: Paradigm::Mpi, purpose: Some(RegionGroup::Mpi), ..label })
            }
            Self::Sample { category } => instant(&names.text(category)?, RowKind::Sample),
            Self::Kernel { symbol, rccl_call, is_recorded_member, has_text } => {
                kernel(names, symbol, rccl_call, is_recorded_member, naming, has_text)
            }
            Self::Copy(name) => plain(name, category::MEMORY_COPY, RowKind::Copy, Role::Transfer),
            Self::Memory(level, operation) => {
                let role = match operation {
                    MemoryOperation::Allocate => Role::Allocate,
                    MemoryOperation::Free => Role::Deallocate,
                    MemoryOperation::Other => Role::Function,
                };
                let name = names.intern(&memory_name(level, operation))?;
                plain(name, category::MEMORY_ALLOCATION, RowKind::Allocation, role)
            }
            Self::GraphLaunch => {
                let name = names.intern("[Graph Execution]")?;
                plain(name, category::HIP_API, RowKind::GraphLaunch, Role::Function)
            }
            Self::HipEvent(name) => plain(name, category::HIP_EVENT, RowKind::HipEvent, Role::Function),
            Self::GpuRange => unnamed(category::GPU_RANGE, RowKind::Range, Role::Artificial),
            Self::GpuGraph => unnamed(category::GPU_GRAPH, RowKind::GraphLaunch, Role::Artificial),
        }
    }
}

impl Label {
    /// Returns `None` for a span that keeps no GPU busy.
    pub fn activity(&self) -> Option<Activity> {
        match (self.kind, self.purpose) {
            (RowKind::Kernel, Some(RegionGroup::Rccl)) => Some(Activity::Communication),
            (RowKind::Copy, _) | (RowKind::Kernel | RowKind::KfdEvent, Some(RegionGroup::Copy)) => {
                Some(Activity::Copy)
            }
            (RowKind::Kernel, _) => Some(Activity::Compute),
            _ => None,
        }
    }

    /// The label of a block in which spans with this label take the most time.
    pub fn for_block(self) -> Self {
        let no_name = NameId::EMPTY;
        Self {
            name: no_name,
            full_name: no_name,
            canonical_name: no_name,
            description: no_name,
            role: Role::Artificial,
            is_instant: false,
            ..self
        }
    }
}

fn plain(names: &Names, name: NameId, category: &str, kind: RowKind, role: Role) -> Result<Label> {
    Ok(Label {
        name,
        full_name: name,
        canonical_name: name,
        description: NameId::EMPTY,
        category: names.intern(category)?,
        kind,
        role,
        paradigm: paradigm(category),
        purpose: None,
        is_instant: false,
    })
}

fn kernel(
    names: &Names,
    symbol: Symbol,
    rccl_call: Option<NameId>,
    is_recorded_member: bool,
    naming: KernelNaming<'_>,
    has_text: bool,
) -> Result<Label> {
    let full_name = names.text(symbol.display_name)?;
    let mut label = plain(names, NameId::EMPTY, category::KERNEL_DISPATCH, RowKind::Kernel, Role::Function)?;
    let call = rccl_call.map(|call| names.text(call)).transpose()?;
    let activity = match call {
        _ if is_recorded_member => Activity::Communication,
        Some(_) => naming.classifier.activity_in_operation(&full_name),
        None => naming.classifier.activity(&full_name),
    };
    let role = call.as_deref().and_then(OperationKind::of).map_or(Role::OtherCollective, OperationKind::role);
    (label.role, label.purpose) = match activity {
        Activity::Compute => (Role::Function, None),
        Activity::Communication => (role, Some(RegionGroup::Rccl)),
        Activity::Copy => (Role::Transfer, Some(RegionGroup::Copy)),
    };
    if has_text {
        return Ok(label);
    }

    label.full_name = symbol.display_name;
    label.canonical_name =
        if symbol.mangled_name == NameId::EMPTY { symbol.display_name } else { symbol.mangled_name };
    label.name = match naming.form {
        KernelNames::Full | KernelNames::Range => symbol.display_name,
        KernelNames::Mangled => label.canonical_name,
        KernelNames::Short
            if activity == Activity::Communication
                && let Some(call) = rccl_call =>
        {
            call
        }
        KernelNames::Short => names.intern(naming.short_names.get(&full_name).unwrap_or(&full_name))?,
    };
    let shown_apart = (label.name != symbol.display_name).then_some(full_name.as_str());
    label.description = names.intern(&kernel_description(shown_apart, &symbol))?;
    Ok(label)
}

/// The full name, if it is not the one shown, and the register counts.
fn kernel_description(full_name: Option<&str>, symbol: &Symbol) -> String {
    let counts = ["sgpr_count", "arch_vgpr_count", "accum_vgpr_count"].iter().zip(symbol.registers);
    let counts: Vec<_> = counts.filter_map(|(name, count)| Some(format!("{name}={}", count?))).collect();
    match (full_name, counts.join(" ")) {
        (None, counts) => counts,
        (Some(name), counts) if counts.is_empty() => name.into(),
        (Some(name), counts) => format!("{name} [{counts}]"),
    }
}

fn function_role(name: &str, category: &str) -> (Role, Option<RegionGroup>) {
    let communication = || Role::of_communication_call(name);
    match category {
        category::KFD_EVENTS => {
            (Role::Artificial, name.contains("PAGE_MIGRATE").then_some(RegionGroup::Copy))
        }
        category::RCCL_API => (communication(), Some(RegionGroup::Rccl)),
        category::MPI => (communication(), Some(RegionGroup::Mpi)),
        "host" if mpi_function(name).is_some() => (communication(), Some(RegionGroup::Mpi)),
        category::HIP_API | category::CUDA_API => runtime_call_role(name),
        category::HIPFILE_API => (Role::FileIo, None),
        _ if category.ends_with("_api") => (Role::ApiCall, None),
        _ => (Role::Function, None),
    }
}

/// HIP's functions are named like CUDA's.
fn runtime_call_role(name: &str) -> (Role, Option<RegionGroup>) {
    let name = ["hip", "cuda", "cu"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if starts(&["Malloc", "HostMalloc", "HostAlloc", "ExtMalloc"]) {
        (Role::Allocate, Some(RegionGroup::Allocation))
    } else if starts(&["Free", "HostFree"]) {
        (Role::Deallocate, Some(RegionGroup::Allocation))
    } else if starts(&["Memcpy"]) {
        (Role::Transfer, Some(RegionGroup::Copy))
    } else if name.contains("Synchronize") || starts(&["StreamWait"]) {
        (Role::ApiCall, Some(RegionGroup::Synchronisation))
    } else if name.contains("Launch") {
        (Role::ApiCall, Some(RegionGroup::Launch))
    } else {
        (Role::ApiCall, None)
    }
}

fn paradigm(category: &str) -> Paradigm {
    match category {
        category::MARKER_API
        | category::MARKER_MARK
        | category::GPU_RANGE
        | category::USER
        | category::PYTHON
        | category::OPERATOR
        | category::PYTHON_FUNCTION => Paradigm::User,
        category::CUDA_API => Paradigm::Cuda,
        category::OPENMP => Paradigm::OpenMp,
        category::ROCSHMEM_API | category::SHMEM => Paradigm::Shmem,
        category::MPI => Paradigm::Mpi,
        category::PTHREAD => Paradigm::Pthread,
        category::KOKKOS => Paradigm::Kokkos,
        _ if category::is_sampled_stack(category) => Paradigm::Sampling,
        _ if category::is_of_rocm(category) => Paradigm::Hip,
        _ => Paradigm::Other,
    }
}

/// These are the names that AMD's converter gives.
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
