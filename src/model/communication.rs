//! What a function of RCCL or MPI does, as its name says.

use serde::{Deserialize, Serialize};

use super::mpi_functions::standard_function;
use super::role::Role;

/// A library that communicates. RCCL stands for all whose operations are kernels; MPI's are calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Library {
    Rccl,
    Mpi,
}

impl Library {
    pub const ALL: [Self; 2] = [Self::Rccl, Self::Mpi];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum OperationKind {
    Send,
    Receive,
    SendAndReceive,
    Barrier,
    Broadcast,
    Scatter,
    ScatterV,
    Gather,
    GatherV,
    Reduce,
    Scan,
    ExclusiveScan,
    AllReduce,
    AllGather,
    AllGatherV,
    AllToAll,
    AllToAllV,
    AllToAllW,
    ReduceScatter,
    ReduceScatterBlock,
}

impl OperationKind {
    /// Parses a name like `ncclAllReduce`, `MPI_Allreduce_c` or PyTorch's `nccl:_allgather_base`. A function that
    /// only starts a collective has no kind.
    pub fn of(name: &str) -> Option<Self> {
        let function = name.strip_prefix("nccl").or_else(|| mpi_function(name))?.to_ascii_lowercase();
        let words = function.split([':', '_', ' ']).filter(|word| {
            !matches!(*word, "c" | "f08" | "f08ts" | "base" | "oop" | "coalesced" | "into" | "tensor")
        });
        // PyTorch names a send's ranks, as in `nccl:send 0->1`.
        let words = words.take_while(|word| !word.starts_with(|letter: char| letter.is_ascii_digit()));
        let joined: String = words.collect();
        // PyTorch's back end `nccl2` has names like `allGatherSingleImpl` and `all_to_all_v_single`.
        let plain =
            ["impl", "single"].iter().fold(&*joined, |name, end| name.strip_suffix(end).unwrap_or(name));
        Some(match plain {
            "send" | "isend" | "ssend" | "issend" | "bsend" | "ibsend" | "rsend" | "irsend" => Self::Send,
            "recv" | "irecv" | "mrecv" | "imrecv" => Self::Receive,
            "sendrecv" | "sendrecvreplace" | "isendrecv" | "isendrecvreplace" => Self::SendAndReceive,
            // This is `batch_isend_irecv` in PyTorch's back end `nccl2`.
            "batchopissue" => Self::SendAndReceive,
            "barrier" | "allreducebarrier" => Self::Barrier,
            "broadcast" | "bcast" => Self::Broadcast,
            "scatter" => Self::Scatter,
            "scatterv" => Self::ScatterV,
            "gather" => Self::Gather,
            "gatherv" => Self::GatherV,
            "reduce" => Self::Reduce,
            "scan" => Self::Scan,
            "exscan" => Self::ExclusiveScan,
            "allreduce" | "allreducewithbias" => Self::AllReduce,
            "allgather" => Self::AllGather,
            "allgatherv" => Self::AllGatherV,
            "alltoall" => Self::AllToAll,
            "alltoallv" => Self::AllToAllV,
            "alltoallw" => Self::AllToAllW,
            "reducescatter" | "reducescatterv" => Self::ReduceScatter,
            "reducescatterblock" => Self::ReduceScatterBlock,
            _ => return None,
        })
    }

    pub fn role(self) -> Role {
        match self {
            Self::Send | Self::Receive | Self::SendAndReceive => Role::PointToPoint,
            Self::Barrier => Role::Barrier,
            Self::Broadcast | Self::Scatter | Self::ScatterV => Role::OneToAll,
            Self::Gather | Self::GatherV | Self::Reduce => Role::AllToOne,
            Self::Scan | Self::ExclusiveScan => Role::OtherCollective,
            _ => Role::AllToAll,
        }
    }

    pub fn is_point_to_point(self) -> bool {
        self.role() == Role::PointToPoint
    }

    /// Whether some members may be done before others have come, as the root of a broadcast may.
    pub fn is_rooted(self) -> bool {
        matches!(self.role(), Role::OneToAll | Role::AllToOne | Role::OtherCollective)
    }
}

impl Role {
    /// Returns the role of a function of RCCL or MPI. A nonblocking one has that of its blocking form. A wait has none in
    /// particular, since it completes messages and collectives alike, and setting up a persistent request sends nothing.
    pub fn of_communication_call(name: &str) -> Self {
        if let Some(kind) = OperationKind::of(name) {
            return kind.role();
        }
        let function = mpi_function(name).unwrap_or_default().to_ascii_lowercase();
        let blocking = function.strip_prefix('i').unwrap_or(&function);
        let begins_with = |starts: &[&str]| starts.iter().any(|start| blocking.starts_with(start));
        match OperationKind::of(&format!("MPI_{blocking}")) {
            Some(kind) => kind.role(),
            None if begins_with(&["file_"]) => Self::FileIo,
            None if begins_with(&["probe", "mprobe"]) => Self::PointToPoint,
            // A neighbour collective waits only for neighbours, so it gets no kind by which all ranks would be matched.
            None if begins_with(&["neighbor_all"]) && !blocking.contains("_init") => Self::AllToAll,
            None => Self::ApiCall,
        }
    }
}

/// Returns `Allreduce` for `MPI_Allreduce` and `PMPI_Allreduce`, also in Fortran's spellings.
pub fn mpi_function(name: &str) -> Option<&str> {
    let (library, function) = name.split_once('_')?;
    let is_mpi = library.eq_ignore_ascii_case("mpi") || library.eq_ignore_ascii_case("pmpi");
    is_mpi.then(|| function.trim_end_matches(['_', ' ']))
}

/// Returns `allreduce` for every spelling of `MPI_Allreduce`.
#[inline]
pub fn plain_mpi_function(name: &str) -> Option<&'static str> {
    name.starts_with(['M', 'm', 'P', 'p']).then(|| standard_function(mpi_function(name)?))?
}

/// Whether a range with this text wraps an MPI call. A text like `mpi_setup` or `MPI_halo` is an ordinary range.
#[inline]
pub fn is_mpi_range(text: &str) -> bool {
    text.starts_with(['M', 'm', 'P', 'p'])
        && mpi_function(text).is_some_and(|function| {
            standard_function(function).is_some() || OperationKind::of(text).is_some()
        })
}

#[cfg(test)]
mod tests {
    use super::OperationKind::*;
    use super::*;

    #[test]
    fn every_spelling_of_an_operation_is_understood() {
        for (kind, names) in [
            (
                AllReduce,
                "ncclAllReduce,MPI_Allreduce_c,pmpi_allreduce_,MPI_Allreduce_f08,nccl:all_reduce,nccl:allreduce",
            ),
            (
                AllGather,
                "nccl:allGatherSingleImpl,nccl:_allgather_base,nccl:all_gather_into_tensor_coalesced,MPI_ALLGATHER  ",
            ),
            (AllToAll, "ncclAlltoAll,ncclAllToAll,nccl:all_to_all"),
            (Send, "ncclSend,MPI_Isend,nccl:send 0->1"),
            (SendAndReceive, "ncclSendRecv,MPI_Sendrecv_replace"),
        ] {
            names.split(',').for_each(|name| assert_eq!(OperationKind::of(name), Some(kind), "{name}"));
        }
        for name in ["MPI_Iallreduce", "MPI_Allreduce_init", "ncclGroupEnd", "nccl:coalesced", "reduce"] {
            assert_eq!(OperationKind::of(name), None, "{name}");
        }
    }

    #[test]
    fn only_a_range_with_the_name_of_an_mpi_function_is_a_call() {
        assert!(["MPI_Waitall", "MPI_File_write_at_all", "mpi_allreduce_"].into_iter().all(is_mpi_range));
        assert!(["MPI_Send_init_c_f08ts", "pmpi_type_commit_"].into_iter().all(is_mpi_range));
        assert!(!["mpi_setup", "MPI_halo", "mpi_init_grid", "MPI", "ncclSend"].into_iter().any(is_mpi_range));
    }
}
