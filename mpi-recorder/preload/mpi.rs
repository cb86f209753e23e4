//! The two binary interfaces of MPI, and the local queries that the recorder makes.

use alloc::ffi::CString;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ffi::c_int;
use core::mem::transmute;

use mpi_log::Group;

use crate::loader::{self, Place};
use crate::system::first_line;

/// MPICH's `MPI_MAX_LIBRARY_VERSION_STRING` is the largest known, and this leaves room for four times that.
const VERSION_BYTES: usize = 32 << 10;
/// The libraries that share MPICH's interface. Cray's calls itself CRAY MPICH.
const MPICH_FAMILY: [&str; 3] = ["MPICH", "MVAPICH", "Intel(R) MPI"];
/// Translating this many ranks at a time keeps memory small in a job of any size.
const RANKS_AT_ONCE: u32 = 4096;

/// What `mpi.h` would say.
pub struct Abi {
    handle_bytes: usize,
    pub status_bytes: usize,
    pub status_ignore: usize,
    pub in_place: usize,
    pub any_source: c_int,
    pub root: c_int,
    pub error_truncate: c_int,
    pub error_in_status: c_int,
    pub error_pending: c_int,
    cartesian: c_int,
    graph: c_int,
    distributed_graph: c_int,
    read_status: unsafe fn(usize) -> Status,
}

const MPICH: Abi = Abi {
    handle_bytes: 4,
    status_bytes: 20,
    status_ignore: 1,
    in_place: usize::MAX,
    any_source: -2,
    root: -3,
    error_truncate: 14,
    error_in_status: 17,
    error_pending: 18,
    cartesian: 2,
    graph: 1,
    distributed_graph: 3,
    read_status: |address| {
        // SAFETY: `Mpi::status` has the caller's promise.
        let [low, high_and_cancelled, source, tag, error] = unsafe { read::<[c_int; 5]>(address, 0) };
        let bytes = u64::from(high_and_cancelled as u32 >> 1) << 32 | u64::from(low as u32);
        Status { source, tag, error, bytes, is_cancelled: high_and_cancelled & 1 != 0 }
    },
};
const MPICH_WORLD: usize = 0x4400_0000;
const MPICH_SELF: usize = 0x4400_0001;
const MPICH_NULL_COMMUNICATOR: usize = 0x0400_0000;

const OPEN_MPI: Abi = Abi {
    handle_bytes: 8,
    status_bytes: 24,
    status_ignore: 0,
    in_place: 1,
    any_source: -1,
    root: -4,
    error_truncate: 15,
    error_in_status: 18,
    error_pending: 19,
    cartesian: 1,
    graph: 2,
    distributed_graph: 3,
    read_status: |address| {
        // SAFETY: `Mpi::status` has the caller's promise.
        let ([source, tag, error, cancelled], bytes) = unsafe { (read(address, 0), read(address, 2)) };
        Status { source, tag, error, bytes, is_cancelled: cancelled != 0 }
    },
};

pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    pub error: c_int,
    pub bytes: u64,
    pub is_cancelled: bool,
}

/// Reads an element of an array of the program's.
///
/// # Safety
///
/// The array has that element.
pub unsafe fn read<T>(array: usize, index: usize) -> T {
    // SAFETY: The caller promises it. Fortran aligns less strictly than C.
    unsafe { (array as *const T).add(index).read_unaligned() }
}

/// A rank or a tag, unless it is one of the special values, which are all negative.
pub fn unless_special(value: c_int) -> Option<u32> {
    value.try_into().ok()
}

/// The sizes of a communicator, which say how long the arrays of a collective are.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rank: u32,
    pub size: u32,
    pub remote_size: Option<u32>,
    pub sources: u32,
    pub destinations: u32,
}

impl Shape {
    pub fn peers(&self) -> u32 {
        self.remote_size.unwrap_or(self.size)
    }
}

type Ranks = Vec<Option<u32>>;

macro_rules! queries {
    ($($name:ident($($type:ty),*);)*) => {
        #[allow(non_snake_case)]
        struct Queries {
            $($name: extern "C" fn($($type),*) -> c_int,)*
        }

        impl Queries {
            fn find(caller: usize) -> Option<Self> {
                Some(Self {$(
                    // SAFETY: This is the standard's signature, with a word for each handle.
                    $name: unsafe { transmute::<usize, extern "C" fn($($type),*) -> c_int>(query(stringify!($name), caller)?) },
                )*})
            }
        }
    };
}

queries! {
    Error_class(c_int, &mut c_int);
    Type_size_x(usize, &mut i64);
    Comm_rank(usize, &mut u32);
    Comm_size(usize, &mut u32);
    Comm_test_inter(usize, &mut c_int);
    Comm_remote_size(usize, &mut u32);
    Comm_group(usize, &mut usize);
    Comm_remote_group(usize, &mut usize);
    Group_translate_ranks(usize, u32, *const u32, usize, *mut c_int);
    Group_free(&mut usize);
    Topo_test(usize, &mut c_int);
    Cartdim_get(usize, &mut u32);
    Cart_shift(usize, u32, c_int, &mut c_int, &mut c_int);
    Graph_neighbors_count(usize, u32, &mut u32);
    Graph_neighbors(usize, u32, u32, *mut c_int);
    Dist_graph_neighbors_count(usize, &mut u32, &mut u32, &mut c_int);
    Dist_graph_neighbors(usize, u32, *mut c_int, *mut c_int, u32, *mut c_int, *mut c_int);
}

fn query(name: &str, caller: usize) -> Option<usize> {
    loader::next_symbol(&CString::new(format!("PMPI_{name}")).ok()?, caller)
}

/// The MPI library of this process. Its methods take only handles that MPI has just accepted.
pub struct Mpi {
    pub abi: Abi,
    pub version: String,
    pub world: usize,
    pub alone: usize,
    pub null_communicator: usize,
    queries: Queries,
}

impl Mpi {
    /// The error is what an unknown library calls itself.
    pub fn recognise(caller: usize) -> Result<Self, String> {
        let get_version = query("Get_library_version", caller).ok_or("it has no version")?;
        let mut text = vec![0; VERSION_BYTES];
        // SAFETY: The signature has no handles, so it is the same in every MPI.
        let call = unsafe { transmute::<usize, extern "C" fn(*mut u8, &mut c_int) -> c_int>(get_version) };
        call(text.as_mut_ptr(), &mut 0);
        let version = Vec::from_iter(first_line(&text).split_whitespace()).join(" ");

        // Both families also offer the standard interface of MPI 5, under the same version text.
        let is_standard_abi =
            Place::of(get_version).is_some_and(|place| place.file_name().contains("mpi_abi"));
        let known = if is_standard_abi {
            None
        } else if version.contains("Open MPI") {
            let names = [c"ompi_mpi_comm_world", c"ompi_mpi_comm_self", c"ompi_mpi_comm_null"];
            match names.map(|name| loader::variable(name, caller)) {
                [Some(world), Some(alone), Some(null)] => Some((OPEN_MPI, [world, alone, null])),
                _ => None,
            }
        } else {
            let is_mpich = MPICH_FAMILY.iter().any(|name| version.contains(name));
            is_mpich.then_some((MPICH, [MPICH_WORLD, MPICH_SELF, MPICH_NULL_COMMUNICATOR]))
        };
        match known.zip(Queries::find(caller)) {
            Some(((abi, [world, alone, null_communicator]), queries)) => {
                Ok(Self { abi, version, world, alone, null_communicator, queries })
            }
            None => Err(version),
        }
    }

    /// The handle in an argument, without the undefined upper half that an `int` has.
    pub fn handle(&self, argument: usize) -> usize {
        if self.abi.handle_bytes == size_of::<u32>() { argument as u32 as usize } else { argument }
    }

    /// # Safety
    ///
    /// The array has that element.
    pub unsafe fn handle_in(&self, array: usize, index: usize) -> usize {
        let is_int = self.abi.handle_bytes == size_of::<u32>();
        // SAFETY: The caller promises it.
        unsafe { if is_int { read::<u32>(array, index) as usize } else { read(array, index) } }
    }

    pub fn address_of_handle(&self, array: usize, index: usize) -> usize {
        array + index * self.abi.handle_bytes
    }

    /// # Safety
    ///
    /// The array has that element.
    pub unsafe fn status(&self, array: usize, index: usize) -> Status {
        // SAFETY: The caller promises it.
        unsafe { (self.abi.read_status)(array + index * self.abi.status_bytes) }
    }

    pub fn error_class(&self, code: c_int) -> c_int {
        let mut class = 0;
        (self.queries.Error_class)(code, &mut class);
        class
    }

    /// With no elements the datatype may be null, so it is not asked about.
    pub fn bytes(&self, elements: u64, datatype: usize) -> u64 {
        let mut size = 0;
        if elements > 0 {
            (self.queries.Type_size_x)(datatype, &mut size);
        }
        elements.saturating_mul(size.max(0) as u64)
    }

    /// Also returns the sources and the destinations of its topology.
    pub fn shape(&self, communicator: usize) -> (Shape, Ranks, Ranks) {
        let (mut rank, mut size, mut remote_size, mut is_inter) = (0, 0, 0, 0);
        (self.queries.Comm_rank)(communicator, &mut rank);
        (self.queries.Comm_size)(communicator, &mut size);
        (self.queries.Comm_test_inter)(communicator, &mut is_inter);
        let mut neighbours = [Vec::new(), Vec::new()];
        if is_inter == 0 {
            neighbours = self.neighbours(communicator, rank);
        } else {
            (self.queries.Comm_remote_size)(communicator, &mut remote_size);
        }
        let [from, to] = neighbours.map(|ranks| Ranks::from_iter(ranks.into_iter().map(unless_special)));
        let remote_size = (is_inter != 0).then_some(remote_size);
        (
            Shape { rank, size, remote_size, sources: from.len() as u32, destinations: to.len() as u32 },
            from,
            to,
        )
    }

    fn neighbours(&self, communicator: usize, rank: u32) -> [Vec<c_int>; 2] {
        let (queries, mut topology, mut count) = (&self.queries, 0, 0);
        (queries.Topo_test)(communicator, &mut topology);
        let mut sources = Vec::new();
        if topology == self.abi.cartesian {
            (queries.Cartdim_get)(communicator, &mut count);
            for dimension in 0..count {
                let (mut below, mut above) = (0, 0);
                (queries.Cart_shift)(communicator, dimension, 1, &mut below, &mut above);
                sources.extend([below, above]);
            }
        } else if topology == self.abi.graph {
            (queries.Graph_neighbors_count)(communicator, rank, &mut count);
            // An empty vector's pointer is a small number, which MPI could take for one of its constants.
            sources = vec![0; count as usize + 1];
            (queries.Graph_neighbors)(communicator, rank, count, sources.as_mut_ptr());
            sources.pop();
        } else if topology == self.abi.distributed_graph {
            let mut out_count = 0;
            (queries.Dist_graph_neighbors_count)(communicator, &mut count, &mut out_count, &mut 0);
            let mut lists = [count, count, out_count, out_count].map(|count| vec![0; count as usize + 1]);
            let [from, from_weights, to, to_weights] = lists.each_mut().map(|list| list.as_mut_ptr());
            (queries.Dist_graph_neighbors)(
                communicator,
                count,
                from,
                from_weights,
                out_count,
                to,
                to_weights,
            );
            return [lists[0][..count as usize].into(), lists[2][..out_count as usize].into()];
        }
        [sources.clone(), sources]
    }

    pub fn members(&self, communicator: usize, shape: &Shape) -> (Group, Option<Group>) {
        let remote = |size| self.world_ranks(communicator, size, self.queries.Comm_remote_group);
        (self.world_ranks(communicator, shape.size, self.queries.Comm_group), shape.remote_size.map(remote))
    }

    fn world_ranks(
        &self,
        communicator: usize,
        size: u32,
        get: extern "C" fn(usize, &mut usize) -> c_int,
    ) -> Group {
        let (mut group, mut world, mut members) = (0, 0, Group::default());
        get(communicator, &mut group);
        (self.queries.Comm_group)(self.world, &mut world);
        if group == world {
            members = (0..size).collect();
        }
        while members.size() < size {
            let ranks = Vec::from_iter((members.size()..size).take(RANKS_AT_ONCE as usize));
            let mut translated = vec![-1; ranks.len()];
            let (count, into) = (ranks.len() as u32, translated.as_mut_ptr());
            (self.queries.Group_translate_ranks)(group, count, ranks.as_ptr(), world, into);
            translated.into_iter().for_each(|rank| members.push(unless_special(rank)));
        }
        (self.queries.Group_free)(&mut group);
        (self.queries.Group_free)(&mut world);
        members
    }
}
