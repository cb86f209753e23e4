/* Prints the nanoseconds that a call takes on one rank, for three patterns, and then how many calls it made.
 * Each figure is the best of many short rounds, so that other work on the machine matters little. */
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 200, REPEATS = 500 };

static double value, result;

static void messages(void) {
    MPI_Request request;
    MPI_Irecv(&result, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void collectives(void) { MPI_Allreduce(&value, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

static void polls(void) {
    int flag;
    MPI_Iprobe(0, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static int measure(const char *name, void (*pattern)(void), int calls) {
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = MPI_Wtime();
        for (int i = 0; i < REPEATS; i++) pattern();
        double seconds = MPI_Wtime() - start;
        if (seconds < best) best = seconds;
    }
    printf("%s %.1f\n", name, best * 1e9 / REPEATS / calls);
    return ROUNDS * REPEATS * calls;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int calls = measure("messages", messages, 3);
    calls += measure("collectives", collectives, 1);
    calls += measure("polls", polls, 1);
    printf("calls %d\n", calls);
    return MPI_Finalize();
}
