/* Just enough of an MPI with MPICH's interface for one rank, so that the tests need no real one. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BOTH_NAMES(name, ...) \
    int MPI_##name(__VA_ARGS__) __attribute__((weak, alias("PMPI_" #name))); \
    int PMPI_##name(__VA_ARGS__)
#define UNUSED(name) int PMPI_##name(void) { abort(); }

int PMPI_Get_library_version(char *text, int *length) {
    *length = strlen(strcpy(text, getenv("VERSION") ? getenv("VERSION") : "MPICH Version:\t0.1\nmore"));
    return 0;
}
int PMPI_Error_class(int code, int *class) { return *class = code, 0; }
int PMPI_Type_size_x(int type, long *size) { return errno = EDOM, *size = type >> 8 & 255, 0; }
int PMPI_Comm_rank(int comm, int *rank) { return *rank = 0, 0; }
int PMPI_Comm_size(int comm, int *size) { return *size = 1, 0; }
int PMPI_Comm_test_inter(int comm, int *flag) { return *flag = 0, 0; }
int PMPI_Comm_group(int comm, int *group) { return *group = 1, 0; }
int PMPI_Group_free(int *group) { return 0; }
int PMPI_Topo_test(int comm, int *kind) { return *kind = -32766, 0; }
UNUSED(Comm_remote_size) UNUSED(Comm_remote_group) UNUSED(Group_translate_ranks) UNUSED(Cartdim_get)
UNUSED(Cart_shift) UNUSED(Graph_neighbors_count) UNUSED(Graph_neighbors) UNUSED(Dist_graph_neighbors_count)
UNUSED(Dist_graph_neighbors)

BOTH_NAMES(Init, int *count, char ***words) { return 0; }
BOTH_NAMES(Finalize, void) { return 0; }
BOTH_NAMES(Abort, int comm, int code) { _exit(code); }
BOTH_NAMES(Send, void *buffer, int count, int type, int to, int tag, int comm) { return 0; }
/* Like a real one, it calls MPI itself, and it gives every finished send the same handle. */
BOTH_NAMES(Isend, void *buffer, int count, int type, int to, int tag, int comm, int *request) {
    return *request = 0x6c000001, PMPI_Send(buffer, count, type, to, tag, comm);
}
BOTH_NAMES(Wait, int *request, int *status) { return *request = 0x2c000000, 0; }
/* Every message is too long for its receive. */
BOTH_NAMES(Recv, void *buffer, int count, int type, int from, int tag, int comm, int *status) {
    return memcpy(status, (int[]){4, 2, 0, 9}, 4 * sizeof(int)), 14;
}
BOTH_NAMES(Iprobe, int from, int tag, int comm, int *flag, int *status) { return *flag = 0, 0; }
BOTH_NAMES(Comm_dup, int comm, int *made) { return *made = 0x84000000, 0; }
BOTH_NAMES(Comm_free, int *comm) { return *comm = 0x04000000, 0; }
BOTH_NAMES(Gatherv, void *from, int count, int type, void *into, int *counts, int *at, int into_type, int root, int comm) {
    return counts[0] != count || at[0] != 5;
}
