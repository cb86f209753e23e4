/* Uses every kind of MPI call on four ranks. Each rank writes what it did to truth-RANK.txt, in the order of posting:
 *
 *     send WORLD_RANK TAG BYTES
 *     receive WORLD_RANK TAG BYTES
 *     collective KIND BYTES_SENT BYTES_RECEIVED
 *
 * The numbers follow from how the program is built, and never from asking MPI. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) if (!(condition)) fprintf(stderr, "line %d\n", __LINE__), MPI_Abort(WORLD, 1)

static int rank, next, previous, out[256], in[256];
static FILE *truth;

static void sends(int to, int tag, int ints) { fprintf(truth, "send %d %d %d\n", to, tag, 4 * ints); }
static void receives(int from, int tag, int ints) { fprintf(truth, "receive %d %d %d\n", from, tag, 4 * ints); }
static void ring(int tag, int ints) { sends(next, tag, ints), receives(previous, tag, ints); }
static void did(const char *kind, int sent, int received) {
    fprintf(truth, "collective %s %d %d\n", kind, 4 * sent, 4 * received);
}
static void barrier(void) { MPI_Barrier(WORLD), did("Barrier", 0, 0); }
static void made(void) { did("MakeCommunicator", 0, 0); }
static void finish(MPI_Request *request) { MPI_Wait(request, MPI_STATUS_IGNORE); }

/* Sends one message each way between two ranks of a communicator, and frees it. */
static void exchange(MPI_Comm *comm, int peer, int world_peer, int ints) {
    MPI_Sendrecv(out, ints, MPI_INT, peer, 50, in, 256, MPI_INT, peer, 50, *comm, MPI_STATUS_IGNORE);
    sends(world_peer, 50, ints), receives(world_peer, 50, ints);
    MPI_Comm_free(comm);
}

static void send_modes(void) {
    MPI_Request receive[12], send[8];
    for (int i = 0; i < 12; i++) MPI_Irecv(in + 16 * i, 16, MPI_INT, previous, 1, WORLD, &receive[i]), ring(1, i + 1);
    barrier();
    MPI_Send(out, 1, MPI_INT, next, 1, WORLD);
    MPI_Bsend(out, 2, MPI_INT, next, 1, WORLD);
    MPI_Ssend(out, 3, MPI_INT, next, 1, WORLD);
    MPI_Rsend(out, 4, MPI_INT, next, 1, WORLD);
    MPI_Isend(out, 5, MPI_INT, next, 1, WORLD, &send[0]);
    MPI_Ibsend(out, 6, MPI_INT, next, 1, WORLD, &send[1]);
    MPI_Issend(out, 7, MPI_INT, next, 1, WORLD, &send[2]);
    MPI_Irsend(out, 8, MPI_INT, next, 1, WORLD, &send[3]);
    MPI_Send_init(out, 9, MPI_INT, next, 1, WORLD, &send[4]);
    MPI_Bsend_init(out, 10, MPI_INT, next, 1, WORLD, &send[5]);
    MPI_Ssend_init(out, 11, MPI_INT, next, 1, WORLD, &send[6]);
    MPI_Rsend_init(out, 12, MPI_INT, next, 1, WORLD, &send[7]);
    for (int i = 4; i < 8; i++) MPI_Start(&send[i]);
    MPI_Waitall(8, send, MPI_STATUSES_IGNORE);
    /* Messages match in the order of posting, not of completion. */
    for (int i = 11; i >= 0; i--) finish(&receive[i]);
    for (int i = 4; i < 8; i++) MPI_Request_free(&send[i]);
}

static void waits_and_tests(void) {
    for (int way = 0; way < 7; way++) {
        MPI_Request requests[7] = {MPI_REQUEST_NULL};
        MPI_Status statuses[7];
        int flag = 0, index = 0, count = 0, indices[7];
        for (int i = 0; i < 3; i++) {
            MPI_Irecv(in + 16 * i, 16, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1 + i]);
            MPI_Isend(out, way + i, MPI_INT, next, 2 + i, WORLD, &requests[4 + i]), ring(2 + i, way + i);
        }
        if (way == 0) while (index != MPI_UNDEFINED) MPI_Waitany(7, requests, &index, MPI_STATUS_IGNORE);
        if (way == 1) while (count != MPI_UNDEFINED) MPI_Waitsome(7, requests, &count, indices, statuses);
        if (way == 2) while (!flag) MPI_Testall(7, requests, &flag, MPI_STATUSES_IGNORE);
        if (way == 3) while (!flag || index != MPI_UNDEFINED) MPI_Testany(7, requests, &index, &flag, statuses);
        if (way == 4) while (count != MPI_UNDEFINED) MPI_Testsome(7, requests, &count, indices, MPI_STATUSES_IGNORE);
        if (way == 5) for (int i = 0; i < 7; i += flag) MPI_Test(&requests[i], &flag, MPI_STATUS_IGNORE);
        if (way == 6) {
            while (!flag) MPI_Request_get_status(requests[1], &flag, statuses);
            MPI_Waitall(7, requests, statuses);
            CHECK(statuses[2].MPI_SOURCE == previous && statuses[2].MPI_TAG == 3);
        }
    }
    barrier();
}

static void probes_and_oddities(void) {
    MPI_Request requests[4];
    MPI_Message first, second;
    MPI_Status status;
    int flag = 0;
    for (int i = 0; i < 4; i++) MPI_Isend(out, i + 1, MPI_INT, next, 10, WORLD, &requests[i]), ring(10, i + 1);
    MPI_Probe(MPI_ANY_SOURCE, 10, WORLD, MPI_STATUS_IGNORE);
    while (!flag) MPI_Iprobe(previous, 10, WORLD, &flag, &status);
    MPI_Mprobe(previous, 10, WORLD, &first, MPI_STATUS_IGNORE);
    for (flag = 0; !flag;) MPI_Improbe(MPI_ANY_SOURCE, 10, WORLD, &flag, &second, &status);
    MPI_Recv(in, 16, MPI_INT, previous, 10, WORLD, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 16, MPI_INT, &second, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Imrecv(in, 16, MPI_INT, &first, requests), finish(requests);
    MPI_Request_free(&requests[3]);
    MPI_Recv(in, 16, MPI_INT, previous, 10, WORLD, &status);

    MPI_Irecv(in, 16, MPI_INT, previous, 11, WORLD, requests);
    for (int i = 0; i < 1000; i++) MPI_Iprobe(previous, 11, WORLD, &flag, &status);
    MPI_Cancel(requests), finish(requests);
    barrier();

    MPI_Recv_init(in, 16, MPI_INT, MPI_ANY_SOURCE, 11, WORLD, &requests[0]);
    MPI_Send_init(out, 5, MPI_INT, next, 11, WORLD, &requests[1]);
    for (int i = 0; i < 3; i++) MPI_Startall(2, requests), MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), ring(11, 5);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);

    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &first, &status), MPI_Mrecv(in, 1, MPI_INT, &first, &status);

    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 5, MPI_INT, &strided), MPI_Type_commit(&strided);
    MPI_Sendrecv_replace(in, 2, strided, next, 12, previous, 12, WORLD, MPI_STATUS_IGNORE), ring(12, 12);
    MPI_Type_free(&strided);
    MPI_Sendrecv(out, 3, MPI_INT, 0, 13, in, 3, MPI_INT, 0, 13, MPI_COMM_SELF, &status);
    sends(rank, 13, 3), receives(rank, 13, 3);

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_INT, 99, 0, WORLD) != MPI_SUCCESS);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
#if MPI_VERSION >= 4
    MPI_Isendrecv(out, 2, MPI_INT, next, 14, in, 2, MPI_INT, previous, 14, WORLD, requests), finish(requests);
    MPI_Isendrecv_replace(in, 3, MPI_INT, next, 14, previous, 14, WORLD, requests), finish(requests);
    MPI_Sendrecv_c(out, 4, MPI_INT, next, 14, in, 4, MPI_INT, previous, 14, WORLD, &status);
    ring(14, 2), ring(14, 3), ring(14, 4);
#endif
}

/* Runs a collective in each of its forms. A persistent one is started twice, except a scatter, whose second
 * start fails in MPICH 4.0 with or without the recorder. */
#if MPI_VERSION >= 4
#define PERSISTENT(name, kind, sent, received, ...) \
    MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
    for (int i = !strcmp(kind, "Scatter"); i < 2; i++) MPI_Start(&request), finish(&request), did(kind, sent, received); \
    MPI_Request_free(&request);
#else
#define PERSISTENT(...)
#endif
#define TWO_FORMS(name, nonblocking, kind, sent, received, ...) \
    MPI_##name(__VA_ARGS__), did(kind, sent, received); \
    MPI_##nonblocking(__VA_ARGS__, &request), finish(&request), did(kind, sent, received);
#define ALL_FORMS(name, nonblocking, ...) TWO_FORMS(name, nonblocking, __VA_ARGS__) PERSISTENT(name, __VA_ARGS__)

static void collectives(void) {
    MPI_Request request;
    int mine = rank + 1, is_root = rank == 1, counts[] = {1, 2, 3, 4}, same[] = {mine, mine, mine, mine};
    int at[] = {0, 16, 32, 48}, twos[] = {2, 2, 2, 2};
    MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT}, none = MPI_DATATYPE_NULL;
    /* What only the root needs is invalid on the others. */
    MPI_Datatype root_type = is_root ? MPI_INT : none;
    int *root_counts = is_root ? counts : NULL;
    ALL_FORMS(Barrier, Ibarrier, "Barrier", 0, 0, WORLD)
    ALL_FORMS(Bcast, Ibcast, "Bcast", 3 * is_root, 3 * !is_root, in, 3, MPI_INT, 1, WORLD)
    ALL_FORMS(Gather, Igather, "Gather", 2, 8 * is_root, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD)
    ALL_FORMS(Gatherv, Igatherv, "Gatherv", mine, 10 * is_root, out, mine, MPI_INT, in, counts, at, MPI_INT, 1, WORLD)
    ALL_FORMS(Scatter, Iscatter, "Scatter", 8 * is_root, 2, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD)
    ALL_FORMS(Scatterv, Iscatterv, "Scatterv", 10 * is_root, mine, out, counts, at, MPI_INT, in, mine, MPI_INT, 1, WORLD)
    ALL_FORMS(Allgather, Iallgather, "Allgather", 2, 8, out, 2, MPI_INT, in, 2, MPI_INT, WORLD)
    ALL_FORMS(Allgatherv, Iallgatherv, "Allgatherv", mine, 10, out, mine, MPI_INT, in, counts, at, MPI_INT, WORLD)
    ALL_FORMS(Alltoall, Ialltoall, "Alltoall", 8, 8, out, 2, MPI_INT, in, 2, MPI_INT, WORLD)
    ALL_FORMS(Alltoallv, Ialltoallv, "Alltoallv", 10, 4 * mine, out, counts, at, MPI_INT, in, same, at, MPI_INT, WORLD)
    ALL_FORMS(Alltoallw, Ialltoallw, "Alltoallw", 10, 4 * mine, out, counts, at, ints, in, same, at, ints, WORLD)
    ALL_FORMS(Reduce, Ireduce, "Reduce", 3, 3 * is_root, out, in, 3, MPI_INT, MPI_SUM, 1, WORLD)
    ALL_FORMS(Allreduce, Iallreduce, "Allreduce", 3, 3, out, in, 3, MPI_INT, MPI_SUM, WORLD)
    ALL_FORMS(Reduce_scatter, Ireduce_scatter, "ReduceScatter", 10, mine, out, in, counts, MPI_INT, MPI_SUM, WORLD)
    ALL_FORMS(Reduce_scatter_block, Ireduce_scatter_block, "ReduceScatterBlock", 8, 2, out, in, 2, MPI_INT, MPI_SUM, WORLD)
    ALL_FORMS(Scan, Iscan, "Scan", 3, 3, out, in, 3, MPI_INT, MPI_SUM, WORLD)
    ALL_FORMS(Exscan, Iexscan, "Exscan", 3, rank ? 3 : 0, out, in, 3, MPI_INT, MPI_SUM, WORLD)

    void *from = is_root ? MPI_IN_PLACE : (void *)out, *into = is_root ? MPI_IN_PLACE : (void *)in;
    MPI_Datatype type = is_root ? none : MPI_INT;
    MPI_Gather(from, 2, type, in, 2, root_type, 1, WORLD), did("Gather", 2, 8 * is_root);
    MPI_Gatherv(from, mine, type, in, root_counts, at, root_type, 1, WORLD), did("Gatherv", mine, 10 * is_root);
    MPI_Scatter(out, 2, root_type, into, 2, type, 1, WORLD), did("Scatter", 8 * is_root, 2);
    MPI_Scatterv(out, root_counts, at, root_type, into, mine, type, 1, WORLD), did("Scatterv", 10 * is_root, mine);
    MPI_Allgather(MPI_IN_PLACE, 9, none, in, 2, MPI_INT, WORLD), did("Allgather", 2, 8);
    MPI_Allgatherv(MPI_IN_PLACE, 9, none, in, counts, at, MPI_INT, WORLD), did("Allgatherv", mine, 10);
    MPI_Alltoall(MPI_IN_PLACE, 9, none, in, 2, MPI_INT, WORLD), did("Alltoall", 8, 8);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, none, in, twos, at, MPI_INT, WORLD), did("Alltoallv", 8, 8);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in, twos, at, ints, WORLD), did("Alltoallw", 8, 8);

    MPI_Comm circle;
    MPI_Aint wide_at[] = {0, 64};
    MPI_Cart_create(WORLD, 1, (int[]){4}, (int[]){1}, 0, &circle), made();
    ALL_FORMS(Neighbor_allgather, Ineighbor_allgather, "NeighborAllgather", 3, 6, out, 3, MPI_INT, in, 3, MPI_INT, circle)
    ALL_FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, "NeighborAllgatherv", 2, 4, out, 2, MPI_INT, in, twos, at, MPI_INT, circle)
    ALL_FORMS(Neighbor_alltoall, Ineighbor_alltoall, "NeighborAlltoall", 6, 6, out, 3, MPI_INT, in, 3, MPI_INT, circle)
    ALL_FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, "NeighborAlltoallv", 4, 4, out, twos, at, MPI_INT, in, twos, at, MPI_INT, circle)
    ALL_FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, "NeighborAlltoallw", 4, 4, out, twos, wide_at, ints, in, twos, wide_at, ints, circle)
    MPI_Comm_free(&circle);
#if MPI_VERSION >= 4
    MPI_Allgatherv_c(out, mine, MPI_INT, in, (MPI_Count[]){1, 2, 3, 4}, (MPI_Aint[]){0, 4, 8, 12}, MPI_INT, WORLD);
    did("Allgatherv", mine, 10);
#endif
}

static void communicators(void) {
    MPI_Comm comm, twin, half, inter;
    MPI_Group world, pair;
    MPI_Request requests[2];
    int partner = rank ^ 1, across = rank ^ 2;

    /* Only their communicators tell these two messages apart. */
    MPI_Comm_dup(WORLD, &comm), made();
    MPI_Comm_idup(WORLD, &twin, requests), finish(requests), made();
    MPI_Isend(out, 1, MPI_INT, next, 20, comm, &requests[0]), sends(next, 20, 1);
    MPI_Isend(out, 2, MPI_INT, next, 20, twin, &requests[1]), sends(next, 20, 2);
    MPI_Recv(in, 2, MPI_INT, previous, 20, twin, MPI_STATUS_IGNORE), receives(previous, 20, 2);
    MPI_Recv(in, 2, MPI_INT, previous, 20, comm, MPI_STATUS_IGNORE), receives(previous, 20, 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comm), MPI_Comm_disconnect(&twin);

    MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm), made(), exchange(&comm, partner, partner, 1);
    MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, 0, &comm), made();
    if (rank) MPI_Barrier(comm), did("Barrier", 0, 0), MPI_Comm_free(&comm);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm), made();
    exchange(&comm, 3 - partner, partner, 2);

    MPI_Comm_group(WORLD, &world), MPI_Group_incl(world, 2, (int[]){rank | 1, rank & 2}, &pair);
    MPI_Comm_create(WORLD, pair, &comm), made(), exchange(&comm, rank % 2, partner, 3);
    for (int i = 0; i < 1 + rank / 2; i++) MPI_Comm_create_group(WORLD, pair, 7, &comm), exchange(&comm, rank % 2, partner, 4);

    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &twin), made();
    MPI_Cart_sub(twin, (int[]){1, 0}, &comm), made(), exchange(&comm, across / 2, across, 5);
    MPI_Comm_free(&twin);
    MPI_Graph_create(WORLD, 4, (int[]){1, 2, 3, 4}, (int[]){1, 0, 3, 2}, 0, &comm), made();
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, comm), did("NeighborAllgather", 1, 1);
    exchange(&comm, partner, partner, 6);
    int one = 1, others[] = {1, 2, 3}, ones[] = {1, 1, 1}, hub = 0;
    MPI_Dist_graph_create(WORLD, 1, &rank, &one, &next, ones, MPI_INFO_NULL, 0, &comm), made();
    exchange(&comm, partner, partner, 7);
    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, &hub, ones, rank ? 0 : 3, others, ones, MPI_INFO_NULL, 0, &comm), made();
    MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, comm), did("NeighborAlltoall", rank ? 0 : 6, rank ? 2 : 0);
    MPI_Comm_free(&comm);

    MPI_Comm_split(WORLD, rank / 2, 0, &half), made();
    MPI_Intercomm_create(half, 0, WORLD, across & 2, 8, &inter);
    MPI_Bcast(in, 3, MPI_INT, rank > 1 ? 1 : rank ? MPI_ROOT : MPI_PROC_NULL, inter);
    did("Bcast", rank == 1 ? 3 : 0, rank > 1 ? 3 : 0);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, rank > 1 ? 1 : rank ? MPI_ROOT : MPI_PROC_NULL, inter);
    did("Gather", rank > 1 ? 2 : 0, rank == 1 ? 4 : 0);
    MPI_Comm_dup(inter, &comm), made(), exchange(&comm, rank % 2, across, 8);
    MPI_Intercomm_merge(inter, rank < 2, &comm), made(), exchange(&comm, partner ^ 2, partner, 9);
    exchange(&inter, rank % 2, across, 10);
    MPI_Comm_free(&half);
#if MPI_VERSION >= 4
    MPI_Comm_idup_with_info(WORLD, MPI_INFO_NULL, &comm, requests), finish(requests), made();
    exchange(&comm, partner, partner, 11);
    MPI_Comm_create_from_group(pair, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    exchange(&comm, rank % 2, partner, 12);
#endif
    MPI_Group_free(&pair), MPI_Group_free(&world);
}

/* MPI carries these out with messages and communicators of its own, which must not appear. */
static void windows_and_files(void) {
    MPI_Win window;
    MPI_File file;
    int *memory;
    MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window), MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, window), MPI_Win_fence(0, window);
    MPI_Request request;
    MPI_Win_lock_all(0, window);
    MPI_Rget_accumulate(&rank, 1, MPI_INT, in, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, window, &request);
    finish(&request), MPI_Win_unlock_all(window), MPI_Win_free(&window);
    CHECK(in[0] == rank);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 4 * rank, &rank, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_File_close(&file);
}

enum { THREADS = 2, ROUNDS = 10 };

static void *in_thread(void *tag) {
    int buffer[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Request requests[2];
        MPI_Irecv(buffer, ROUNDS, MPI_INT, previous, *(int *)tag, WORLD, &requests[0]);
        MPI_Isend(out, i, MPI_INT, next, *(int *)tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), ring(*(int *)tag, i);
    }
    return NULL;
}

int main(int argc, char **argv) {
    static char attached[1 << 16];
    char name[32];
    int provided, tags[THREADS] = {100, 101};
    void *detached;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(WORLD, &rank), next = (rank + 1) % 4, previous = (rank + 3) % 4;
    sprintf(name, "truth-%d.txt", rank), truth = fopen(name, "w");
    MPI_Buffer_attach(attached, sizeof attached);
    send_modes(), waits_and_tests(), probes_and_oddities(), collectives(), communicators(), windows_and_files();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, in_thread, &tags[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Buffer_detach(&detached, &provided);
    fclose(truth);
    return MPI_Finalize();
}
