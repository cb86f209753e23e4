// A small MPI program to record. In each step a rank sends to its two neighbours, works, and waits for their messages.
// Rank 2 has more work than the others. Sleeping stands in for the work, so that a laptop can run any number of ranks.
#include <mpi.h>
#include <unistd.h>

enum { STEPS = 12, HALO = 16, SLOW_RANK = 2, WORK_US = 40000, SLOW_WORK_US = 70000 };

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int neighbours[2] = {rank > 0 ? rank - 1 : MPI_PROC_NULL, rank < size - 1 ? rank + 1 : MPI_PROC_NULL};

    double edges[2][HALO] = {0}, halos[2][HALO];
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[4];
        MPI_Status statuses[4];
        for (int side = 0; side < 2; side++) {
            MPI_Irecv(halos[side], HALO, MPI_DOUBLE, neighbours[side], 0, MPI_COMM_WORLD, &requests[side]);
            MPI_Isend(edges[side], HALO, MPI_DOUBLE, neighbours[side], 0, MPI_COMM_WORLD, &requests[2 + side]);
        }
        usleep(rank == SLOW_RANK ? SLOW_WORK_US : WORK_US);
        MPI_Waitall(4, requests, statuses);
    }
    return MPI_Finalize();
}
