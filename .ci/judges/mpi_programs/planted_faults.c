/* Small MPI patterns for 8 ranks, each with a planted fault: `planted_faults PATTERN 0|1`.
 *
 * Work is a sleep with seeded jitter, so the ranks need no cores of their own. Without its fault, no rank of a
 * pattern works longer than the others. Rank 0 prints the seconds that the main loop took.
 */
#include <errno.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD
enum { RANKS = 8, STEPS = 48, SMALL = 64, LARGE = 32768 };
enum { DATA, RESULT, STOP };

static int rank, faulty;
static uint64_t jitter_state;
static double out[LARGE], in[LARGE];

/* Returns the next number of a sequence that is uniform between 0 and 1. */
static double uniform(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) / 9007199254740992.0;
}

static void pause_ms(double ms) {
    long ns = (long)(ms * 1e6);
    struct timespec left = {ns / 1000000000, ns % 1000000000};
    while (nanosleep(&left, &left) && errno == EINTR) {
    }
}

/* Works for this many milliseconds, give or take 3%. */
static void work(double ms) { pause_ms(ms * (0.97 + 0.06 * uniform(&jitter_state))); }

/* Works for the longer time if the fault is on and strikes here. */
static void work_or(double ms, int strikes, double longer_ms) { work(faulty && strikes ? longer_ms : ms); }

static void sum(MPI_Comm comm) { MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, comm); }

static void shift(int to, int from, MPI_Comm comm) {
    MPI_Sendrecv(out, SMALL, MPI_DOUBLE, to, DATA, in, SMALL, MPI_DOUBLE, from, DATA, comm, MPI_STATUS_IGNORE);
}

static void send_to(int to, int tag) { MPI_Send(out, SMALL, MPI_DOUBLE, to, tag, WORLD); }

static void receive_from(int from) { MPI_Recv(in, SMALL, MPI_DOUBLE, from, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE); }

/* Starts the four transfers of a halo exchange with both neighbours in a ring. */
static void start_halo(MPI_Request requests[4]) {
    int left = (rank + RANKS - 1) % RANKS, right = (rank + 1) % RANKS;
    MPI_Irecv(in, SMALL, MPI_DOUBLE, left, DATA, WORLD, &requests[0]);
    MPI_Irecv(in + SMALL, SMALL, MPI_DOUBLE, right, DATA, WORLD, &requests[1]);
    MPI_Isend(out, SMALL, MPI_DOUBLE, right, DATA, WORLD, &requests[2]);
    MPI_Isend(out, SMALL, MPI_DOUBLE, left, DATA, WORLD, &requests[3]);
}

static void halo(void) {
    MPI_Request requests[4];
    start_halo(requests);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* A stencil on an open 4 by 2 grid checks its residual in each step. Rank 5 has more cells. */
static void cartesian(void) {
    MPI_Comm grid;
    MPI_Cart_create(WORLD, 2, (int[]){4, 2}, (int[]){0, 0}, 0, &grid);
    for (int step = 0; step < STEPS; step++) {
        for (int axis = 0; axis < 2; axis++) {
            int below, above;
            MPI_Cart_shift(grid, axis, 1, &below, &above);
            shift(above, below, grid);
            shift(below, above, grid);
        }
        work_or(12, rank == 5, 18);
        sum(grid);
    }
    MPI_Comm_free(&grid);
}

/* A conjugate gradient solver has two dot products in a step. Only the preconditioner of rank 2 is slow. */
static void solver(void) {
    for (int step = 0; step < STEPS; step++) {
        halo();
        work(10);
        sum(WORLD);
        work_or(6, rank == 2, 11);
        sum(WORLD);
        work(4);
    }
}

/* Rank 0 hands out tasks. With the fault, it digests each result before it answers, and starves the workers. */
static void farm(void) {
    enum { WORKERS = RANKS - 1, TASKS = 36 * WORKERS };
    MPI_Status status;
    if (rank == 0) {
        for (int worker = 1; worker <= WORKERS; worker++) send_to(worker, DATA);
        for (int done = 0; done < TASKS; done++) {
            MPI_Probe(MPI_ANY_SOURCE, RESULT, WORLD, &status);
            receive_from(status.MPI_SOURCE);
            if (faulty) work(4);
            send_to(status.MPI_SOURCE, done + WORKERS < TASKS ? DATA : STOP);
        }
        return;
    }
    for (;;) {
        MPI_Recv(in, SMALL, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, &status);
        if (status.MPI_TAG == STOP) return;
        work(14);
        send_to(0, RESULT);
    }
}

/* Every 8th step gathers a snapshot. With the fault, rank 0 writes it while the others go on to the next halo. */
static void snapshots(void) {
    for (int step = 0; step < STEPS; step++) {
        halo();
        work(10);
        sum(WORLD);
        if (step % 8 == 7) {
            MPI_Gather(out, SMALL, MPI_DOUBLE, in, SMALL, MPI_DOUBLE, 0, WORLD);
            if (faulty && rank == 0) work(50);
        }
    }
}

/* Items pass through a line of stages with synchronous sends. Stage 4 is slow. */
static void pipeline(void) {
    for (int step = 0; step < STEPS; step++) {
        if (rank > 0) receive_from(rank - 1);
        work_or(10, rank == 4, 17);
        if (rank < RANKS - 1) MPI_Ssend(out, SMALL, MPI_DOUBLE, rank + 1, DATA, WORLD);
    }
}

/* The even and the odd ranks run independent ensembles. Rank 3 holds up the odd one. */
static void ensembles(void) {
    MPI_Comm ensemble;
    int member = rank / 2, members = RANKS / 2;
    MPI_Comm_split(WORLD, rank % 2, rank, &ensemble);
    for (int step = 0; step < STEPS; step++) {
        shift((member + 1) % members, (member + members - 1) % members, ensemble);
        work_or(12, rank == 3, 19);
        sum(ensemble);
    }
    MPI_Comm_free(&ensemble);
}

/* A spectral code transposes twice in a step. Ranks 1 and 6 are equally slow. */
static void transpose(void) {
    for (int step = 0; step < STEPS; step++) {
        for (int pass = 0; pass < 2; pass++) {
            double ms = pass ? 6 : 9;
            work_or(ms, rank == 1 || rank == 6, 1.5 * ms);
            MPI_Alltoall(out, SMALL, MPI_DOUBLE, in, SMALL, MPI_DOUBLE, WORLD);
        }
    }
}

/* The halos overlap with the interior, and are then polled for. Rank 7 is throttled from the middle of the run. */
static void polling(void) {
    for (int step = 0; step < STEPS; step++) {
        MPI_Request requests[4];
        int throttled = rank == 7 && step >= STEPS / 2;
        start_halo(requests);
        work_or(8, throttled, 18);
        for (int done = 0; !done;) MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
        work_or(4, throttled, 9);
    }
}

/* Six ranks of atmosphere and two of ocean exchange fluxes through their leaders. The ocean is too slow. */
static void coupled(void) {
    enum { OCEAN = 6 };
    MPI_Comm component;
    int is_ocean = rank >= OCEAN;
    MPI_Comm_split(WORLD, is_ocean, rank, &component);
    for (int step = 0; step < STEPS; step++) {
        work_or(12, is_ocean, 20);
        MPI_Reduce(out, in, SMALL, MPI_DOUBLE, MPI_SUM, 0, component);
        if (rank == 0 || rank == OCEAN) shift(OCEAN - rank, OCEAN - rank, WORLD);
        MPI_Bcast(in, SMALL, MPI_DOUBLE, 0, component);
    }
    MPI_Comm_free(&component);
}

/* One rank is delayed in each step. All take equally many turns, in shuffled order, so nobody is to blame. */
static void wandering(void) {
    uint64_t shared_state = 2718;
    int order[RANKS] = {0, 1, 2, 3, 4, 5, 6, 7};
    for (int step = 0; step < STEPS; step++) {
        int turn = step % RANKS, other = turn + (int)(uniform(&shared_state) * (RANKS - turn));
        int delayed = order[other];
        order[other] = order[turn];
        order[turn] = delayed;
        halo();
        work_or(10, rank == delayed, 18);
        sum(WORLD);
    }
}

/* Sweeps cross a 4 by 2 grid from one corner. The fault is a sum that drains each sweep, and is no rank's fault. */
static void wavefront(void) {
    int row = rank / 2, column = rank % 2;
    for (int step = 0; step < STEPS; step++) {
        if (row > 0) receive_from(rank - 2);
        if (column > 0) receive_from(rank - 1);
        work(6);
        if (row < 3) send_to(rank + 2, DATA);
        if (column < 1) send_to(rank + 1, DATA);
        if (faulty) sum(WORLD);
    }
}

/* Rank 3 broadcasts the forcing of each step. With the fault, it first reads it from a file. */
static void broadcast(void) {
    for (int step = 0; step < STEPS; step++) {
        if (faulty && rank == 3) work(6);
        MPI_Bcast(in, SMALL, MPI_DOUBLE, 3, WORLD);
        work(12);
    }
}

/* Two analysis ranks each take large fields from three producers. Rank 6 is late to receive them. */
static void rendezvous(void) {
    enum { PRODUCERS = 6 };
    for (int step = 0; step < STEPS; step++) {
        work_or(14, rank == 6, 22);
        if (rank < PRODUCERS) {
            MPI_Send(out, LARGE, MPI_DOUBLE, PRODUCERS + rank % 2, DATA, WORLD);
        } else {
            for (int from = rank - PRODUCERS; from < PRODUCERS; from += 2)
                MPI_Recv(in, LARGE, MPI_DOUBLE, from, DATA, WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static const struct {
    const char *name;
    void (*run)(void);
} PATTERNS[] = {
    {"cartesian", cartesian},   {"solver", solver},       {"farm", farm},           {"snapshots", snapshots},
    {"pipeline", pipeline},     {"ensembles", ensembles}, {"transpose", transpose}, {"polling", polling},
    {"coupled", coupled},       {"wandering", wandering}, {"wavefront", wavefront}, {"broadcast", broadcast},
    {"rendezvous", rendezvous},
};

int main(int argc, char **argv) {
    void (*run)(void) = NULL;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (size_t i = 0; argc == 3 && i < sizeof PATTERNS / sizeof *PATTERNS; i++)
        if (!strcmp(argv[1], PATTERNS[i].name)) run = PATTERNS[i].run;
    if (!run || size != RANKS) {
        if (rank == 0) fprintf(stderr, "usage: mpirun -n %d %s PATTERN 0|1\n", RANKS, argv[0]);
        MPI_Finalize();
        return 2;
    }
    faulty = !strcmp(argv[2], "1");
    jitter_state = 0x9e3779b97f4a7c15u * (uint64_t)(rank + 1);

    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    run();
    MPI_Barrier(WORLD);
    if (rank == 0) printf("%.6f\n", MPI_Wtime() - start);
    MPI_Finalize();
    return 0;
}
