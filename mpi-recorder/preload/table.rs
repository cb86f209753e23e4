//! Every function that is wrapped: its name without `MPI_`, `+c` if it has a large-count variant, its
//! signature, what it does, and when.
//!
//! Queries such as `MPI_Initialized` and `MPI_Comm_rank` are absent on purpose. They take no time, and libraries
//! look for them to learn whether a process has MPI.

use mpi_log::CollectiveKind::*;
use mpi_log::SendMode::*;

use crate::entry::wrap;
use crate::function::Action::*;
use crate::function::Which::*;

wrap! {
    // Starting and ending
    Init ".." Init, Blocking;
    Init_thread "...." Init, Blocking;
    Finalize "" Finalize, Blocking;
    Abort ".." Abort, Blocking;

    // Messages
    Send+c ".n...." Send(Standard), Blocking;
    Isend+c ".n....." Send(Standard), Nonblocking;
    Send_init+c ".n....." Send(Standard), Persistent;
    Bsend+c ".n...." Send(Buffered), Blocking;
    Ibsend+c ".n....." Send(Buffered), Nonblocking;
    Bsend_init+c ".n....." Send(Buffered), Persistent;
    Ssend+c ".n...." Send(Synchronous), Blocking;
    Issend+c ".n....." Send(Synchronous), Nonblocking;
    Ssend_init+c ".n....." Send(Synchronous), Persistent;
    Rsend+c ".n...." Send(Ready), Blocking;
    Irsend+c ".n....." Send(Ready), Nonblocking;
    Rsend_init+c ".n....." Send(Ready), Persistent;
    Recv+c ".n....." Receive, Blocking;
    Irecv+c ".n....." Receive, Nonblocking;
    Recv_init+c ".n....." Receive, Persistent;
    Sendrecv+c ".n....n....." SendReceive, Blocking;
    Isendrecv+c ".n....n....." SendReceive, Nonblocking;
    Sendrecv_replace+c ".n......." SendReceiveReplace, Blocking;
    Isendrecv_replace+c ".n......." SendReceiveReplace, Nonblocking;
    Probe "...." Probe, Blocking;
    Iprobe "....." Probe, Nonblocking;
    Mprobe "....." MatchingProbe, Blocking;
    Improbe "......" MatchingProbe, Nonblocking;
    Mrecv+c ".n..." MatchedReceive, Blocking;
    Imrecv+c ".n..." MatchedReceive, Nonblocking;
    Buffer_detach ".." Timed, Blocking;

    // Requests
    Start "." Start, Blocking;
    Startall ".." StartAll, Blocking;
    Cancel "." Cancel, Blocking;
    Request_free "." FreeRequest, Blocking;
    Request_get_status "..." RequestStatus, Blocking;
    Wait ".." Wait(One), Blocking;
    Waitall "..." Wait(All), Blocking;
    Waitany "...." Wait(Any), Blocking;
    Waitsome "....." Wait(Several), Blocking;
    Test "..." Test(One), Blocking;
    Testall "...." Test(All), Blocking;
    Testany "....." Test(Any), Blocking;
    Testsome "....." Test(Several), Blocking;

    // Collectives
    Barrier "." Collective(Barrier), Blocking;
    Ibarrier ".." Collective(Barrier), Nonblocking;
    Barrier_init "..." Collective(Barrier), Persistent;
    Bcast+c ".n..." Collective(Bcast), Blocking;
    Ibcast+c ".n...." Collective(Bcast), Nonblocking;
    Bcast_init+c ".n....." Collective(Bcast), Persistent;
    Gather+c ".n..n..." Collective(Gather), Blocking;
    Igather+c ".n..n...." Collective(Gather), Nonblocking;
    Gather_init+c ".n..n....." Collective(Gather), Persistent;
    Gatherv+c ".n..AA..." Collective(Gatherv), Blocking;
    Igatherv+c ".n..AA...." Collective(Gatherv), Nonblocking;
    Gatherv_init+c ".n..AA....." Collective(Gatherv), Persistent;
    Scatter+c ".n..n..." Collective(Scatter), Blocking;
    Iscatter+c ".n..n...." Collective(Scatter), Nonblocking;
    Scatter_init+c ".n..n....." Collective(Scatter), Persistent;
    Scatterv+c ".AA..n..." Collective(Scatterv), Blocking;
    Iscatterv+c ".AA..n...." Collective(Scatterv), Nonblocking;
    Scatterv_init+c ".AA..n....." Collective(Scatterv), Persistent;
    Allgather+c ".n..n.." Collective(Allgather), Blocking;
    Iallgather+c ".n..n..." Collective(Allgather), Nonblocking;
    Allgather_init+c ".n..n...." Collective(Allgather), Persistent;
    Allgatherv+c ".n..AA.." Collective(Allgatherv), Blocking;
    Iallgatherv+c ".n..AA..." Collective(Allgatherv), Nonblocking;
    Allgatherv_init+c ".n..AA...." Collective(Allgatherv), Persistent;
    Alltoall+c ".n..n.." Collective(Alltoall), Blocking;
    Ialltoall+c ".n..n..." Collective(Alltoall), Nonblocking;
    Alltoall_init+c ".n..n...." Collective(Alltoall), Persistent;
    Alltoallv+c ".AA..AA.." Collective(Alltoallv), Blocking;
    Ialltoallv+c ".AA..AA..." Collective(Alltoallv), Nonblocking;
    Alltoallv_init+c ".AA..AA...." Collective(Alltoallv), Persistent;
    Alltoallw+c ".AA..AA.." Collective(Alltoallw), Blocking;
    Ialltoallw+c ".AA..AA..." Collective(Alltoallw), Nonblocking;
    Alltoallw_init+c ".AA..AA...." Collective(Alltoallw), Persistent;
    Reduce+c "..n...." Collective(Reduce), Blocking;
    Ireduce+c "..n....." Collective(Reduce), Nonblocking;
    Reduce_init+c "..n......" Collective(Reduce), Persistent;
    Allreduce+c "..n..." Collective(Allreduce), Blocking;
    Iallreduce+c "..n...." Collective(Allreduce), Nonblocking;
    Allreduce_init+c "..n....." Collective(Allreduce), Persistent;
    Reduce_scatter+c "..A..." Collective(ReduceScatter), Blocking;
    Ireduce_scatter+c "..A...." Collective(ReduceScatter), Nonblocking;
    Reduce_scatter_init+c "..A....." Collective(ReduceScatter), Persistent;
    Reduce_scatter_block+c "..n..." Collective(ReduceScatterBlock), Blocking;
    Ireduce_scatter_block+c "..n...." Collective(ReduceScatterBlock), Nonblocking;
    Reduce_scatter_block_init+c "..n....." Collective(ReduceScatterBlock), Persistent;
    Scan+c "..n..." Collective(Scan), Blocking;
    Iscan+c "..n...." Collective(Scan), Nonblocking;
    Scan_init+c "..n....." Collective(Scan), Persistent;
    Exscan+c "..n..." Collective(Exscan), Blocking;
    Iexscan+c "..n...." Collective(Exscan), Nonblocking;
    Exscan_init+c "..n....." Collective(Exscan), Persistent;
    Neighbor_allgather+c ".n..n.." Collective(NeighborAllgather), Blocking;
    Ineighbor_allgather+c ".n..n..." Collective(NeighborAllgather), Nonblocking;
    Neighbor_allgather_init+c ".n..n...." Collective(NeighborAllgather), Persistent;
    Neighbor_allgatherv+c ".n..AA.." Collective(NeighborAllgatherv), Blocking;
    Ineighbor_allgatherv+c ".n..AA..." Collective(NeighborAllgatherv), Nonblocking;
    Neighbor_allgatherv_init+c ".n..AA...." Collective(NeighborAllgatherv), Persistent;
    Neighbor_alltoall+c ".n..n.." Collective(NeighborAlltoall), Blocking;
    Ineighbor_alltoall+c ".n..n..." Collective(NeighborAlltoall), Nonblocking;
    Neighbor_alltoall_init+c ".n..n...." Collective(NeighborAlltoall), Persistent;
    Neighbor_alltoallv+c ".AA..AA.." Collective(NeighborAlltoallv), Blocking;
    Ineighbor_alltoallv+c ".AA..AA..." Collective(NeighborAlltoallv), Nonblocking;
    Neighbor_alltoallv_init+c ".AA..AA...." Collective(NeighborAlltoallv), Persistent;
    Neighbor_alltoallw+c ".A...A..." Collective(NeighborAlltoallw), Blocking;
    Ineighbor_alltoallw+c ".A...A...." Collective(NeighborAlltoallw), Nonblocking;
    Neighbor_alltoallw_init+c ".A...A....." Collective(NeighborAlltoallw), Persistent;

    // Communicators
    Comm_dup ".." Derive, Blocking;
    Comm_dup_with_info "..." Derive, Blocking;
    Comm_split "...." Derive, Blocking;
    Comm_split_type "....." Derive, Blocking;
    Comm_create "..." Derive, Blocking;
    Cart_create "......" Derive, Blocking;
    Cart_sub "..." Derive, Blocking;
    Graph_create "......" Derive, Blocking;
    Dist_graph_create "........." Derive, Blocking;
    Dist_graph_create_adjacent ".........." Derive, Blocking;
    Intercomm_merge "..." Derive, Blocking;
    Comm_idup "..." Derive, Nonblocking;
    Comm_idup_with_info "...." Derive, Nonblocking;
    Comm_create_group "...." AssembleWithTag, Blocking;
    Comm_create_from_group "....." Assemble, Blocking;
    Intercomm_create "......" Assemble, Blocking;
    Intercomm_create_from_groups "........" Assemble, Blocking;
    Comm_free "." FreeCommunicator, Blocking;
    Comm_disconnect "." FreeCommunicator, Blocking;
    Comm_spawn "........" Timed, Blocking;
    Comm_spawn_multiple "........." Timed, Blocking;
    Comm_accept "....." Timed, Blocking;
    Comm_connect "....." Timed, Blocking;
    Comm_join ".." Timed, Blocking;

    // Partitioned messages
    Psend_init "........." Timed, Blocking;
    Precv_init "........." Timed, Blocking;
    Pready ".." Timed, Blocking;
    Pready_range "..." Timed, Blocking;
    Pready_list "..." Timed, Blocking;
    Parrived "..." TimedPoll, Blocking;

    // One-sided communication
    Put+c ".n...n.." Timed, Blocking;
    Get+c ".n...n.." Timed, Blocking;
    Accumulate+c ".n...n..." Timed, Blocking;
    Get_accumulate+c ".n..n...n..." Timed, Blocking;
    Fetch_and_op "......." Timed, Blocking;
    Compare_and_swap "......." Timed, Blocking;
    Rput+c ".n...n..." Timed, Blocking;
    Rget+c ".n...n..." Timed, Blocking;
    Raccumulate+c ".n...n...." Timed, Blocking;
    Rget_accumulate+c ".n..n...n...." Timed, Blocking;
    Win_create+c "..n..." Timed, Blocking;
    Win_create_dynamic "..." Timed, Blocking;
    Win_allocate+c ".n...." Timed, Blocking;
    Win_allocate_shared+c ".n...." Timed, Blocking;
    Win_free "." Timed, Blocking;
    Win_set_info ".." Timed, Blocking;
    Win_fence ".." Timed, Blocking;
    Win_start "..." Timed, Blocking;
    Win_complete "." Timed, Blocking;
    Win_post "..." Timed, Blocking;
    Win_wait "." Timed, Blocking;
    Win_lock "...." Timed, Blocking;
    Win_lock_all ".." Timed, Blocking;
    Win_unlock ".." Timed, Blocking;
    Win_unlock_all "." Timed, Blocking;
    Win_flush ".." Timed, Blocking;
    Win_flush_all "." Timed, Blocking;
    Win_flush_local ".." Timed, Blocking;
    Win_flush_local_all "." Timed, Blocking;
    Win_sync "." Timed, Blocking;
    Win_test ".." TimedPoll, Blocking;

    // Files
    File_open "....." Timed, Blocking;
    File_close "." Timed, Blocking;
    File_delete ".." Timed, Blocking;
    File_set_size ".." Timed, Blocking;
    File_preallocate ".." Timed, Blocking;
    File_set_info ".." Timed, Blocking;
    File_set_view "......" Timed, Blocking;
    File_read_at+c "...n.." Timed, Blocking;
    File_read_at_all+c "...n.." Timed, Blocking;
    File_write_at+c "...n.." Timed, Blocking;
    File_write_at_all+c "...n.." Timed, Blocking;
    File_iread_at+c "...n.." Timed, Blocking;
    File_iwrite_at+c "...n.." Timed, Blocking;
    File_read+c "..n.." Timed, Blocking;
    File_read_all+c "..n.." Timed, Blocking;
    File_write+c "..n.." Timed, Blocking;
    File_write_all+c "..n.." Timed, Blocking;
    File_iread+c "..n.." Timed, Blocking;
    File_iwrite+c "..n.." Timed, Blocking;
    File_read_shared+c "..n.." Timed, Blocking;
    File_write_shared+c "..n.." Timed, Blocking;
    File_iread_shared+c "..n.." Timed, Blocking;
    File_iwrite_shared+c "..n.." Timed, Blocking;
    File_read_ordered+c "..n.." Timed, Blocking;
    File_write_ordered+c "..n.." Timed, Blocking;
    File_seek_shared "..." Timed, Blocking;
    File_get_position_shared ".." Timed, Blocking;
    File_read_at_all_begin+c "...n." Timed, Blocking;
    File_read_at_all_end "..." Timed, Blocking;
    File_write_at_all_begin+c "...n." Timed, Blocking;
    File_write_at_all_end "..." Timed, Blocking;
    File_read_all_begin+c "..n." Timed, Blocking;
    File_read_all_end "..." Timed, Blocking;
    File_write_all_begin+c "..n." Timed, Blocking;
    File_write_all_end "..." Timed, Blocking;
    File_read_ordered_begin+c "..n." Timed, Blocking;
    File_read_ordered_end "..." Timed, Blocking;
    File_write_ordered_begin+c "..n." Timed, Blocking;
    File_write_ordered_end "..." Timed, Blocking;
    File_set_atomicity ".." Timed, Blocking;
    File_sync "." Timed, Blocking;
    File_iread_at_all+c "...n.." Timed, Blocking;
    File_iwrite_at_all+c "...n.." Timed, Blocking;
    File_iread_all+c "..n.." Timed, Blocking;
    File_iwrite_all+c "..n.." Timed, Blocking;
}
