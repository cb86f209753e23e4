//! A range that is named like a function of the MPI standard is an MPI call.

use otf2_sys::{OTF2_PARADIGM_MPI, OTF2_REGION_ROLE_COLL_ALL2ALL, OTF2_REGION_ROLE_FILE_IO};
use otf2_sys::{OTF2_REGION_ROLE_POINT2POINT, OTF2_REGION_ROLE_WRAPPER};
use rocpd_fixtures::pytorch::{Times, Trace};
use serde_json::json;

use crate::support::Scratch;

#[test]
fn each_function_is_in_the_group_of_mpi_with_its_role_and_other_ranges_are_not() {
    let functions = [
        ("MPI_Isendrecv", OTF2_REGION_ROLE_POINT2POINT),
        ("MPI_Improbe", OTF2_REGION_ROLE_POINT2POINT),
        ("MPI_Iallreduce_c", OTF2_REGION_ROLE_COLL_ALL2ALL),
        ("MPI_Init", OTF2_REGION_ROLE_WRAPPER),
        ("MPI_Neighbor_alltoallv", OTF2_REGION_ROLE_COLL_ALL2ALL),
        ("mpi_neighbor_allgather_", OTF2_REGION_ROLE_COLL_ALL2ALL),
        ("MPI_Neighbor_allgather_init", OTF2_REGION_ROLE_WRAPPER),
        ("MPI_File_iwrite_at_c", OTF2_REGION_ROLE_FILE_IO),
        ("MPI_Compare_and_swap", OTF2_REGION_ROLE_WRAPPER),
        ("MPI_Pready", OTF2_REGION_ROLE_WRAPPER),
        ("MPI_Buffer_flush", OTF2_REGION_ROLE_WRAPPER),
    ];
    let mut trace = Trace::new(0, Times::BaseFirst);
    for (number, name) in (1..).zip(functions.iter().map(|(name, _)| *name).chain(["mpi_init_grid"])) {
        trace.host("user_annotation", name, number * 1000..number * 1000 + 500, json!({}));
    }
    let scratch = Scratch::new();
    scratch.write("t.json", trace.text());
    let trace = scratch.otf2("-i t.json");
    for (name, role) in functions {
        assert_eq!(
            (trace.region(name).role, trace.region(name).paradigm),
            (role, OTF2_PARADIGM_MPI),
            "{name}"
        );
    }
    assert_eq!(trace.region_group("MPI").len(), functions.len());
}
