/* Does with MPI what its first argument names. It exits with 9 if the recorder has disturbed it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define IS(name) !strcmp(words[1], name)
#define CHECK(condition) if (!(condition)) _exit(9)

enum { WORLD = 0x44000000, INT = 0x4c000405 };
int MPI_Init(), MPI_Finalize(), MPI_Abort(), MPI_Send(), MPI_Isend(), MPI_Recv(), MPI_Wait(), MPI_Iprobe(),
    MPI_Comm_dup(), MPI_Comm_free();
int MPI_Send_c() __attribute__((weak)), MPI_Gatherv_c() __attribute__((weak)), MPI_Bsend() __attribute__((weak));

static char secret[] = "the content of a buffer";
static void *const IGNORE = (void *)1;

void *send_many(void *count) {
    for (long i = 0; i < (long)count; i++) {
        errno = ENOTTY;
        CHECK(MPI_Send(secret, 3, INT, 0, (int)i, WORLD) == 0 && errno == ENOTTY);
    }
    return NULL;
}

int main(int count, char **words) {
    int requests[3], flag, comm;
    MPI_Init(NULL, NULL);
    send_many((void *)2);
    if (IS("requests")) {
        for (int i = 0; i < 3; i++) MPI_Isend(secret, i, INT, 0, 0, WORLD, &requests[i]);
        for (int i = 2; i >= 0; i--) MPI_Wait(&requests[i], IGNORE);
        CHECK(MPI_Recv(secret, 1, INT, -2, -1, WORLD, IGNORE) == 14);
    } else if (IS("communicators")) {
        for (int i = 0; i < 2; i++) MPI_Comm_dup(WORLD, &comm), MPI_Comm_free(&comm);
        MPI_Send(secret, 1, INT, 0, 0, 0x84000000);
    } else if (IS("large")) {
        CHECK(MPI_Send_c(secret, 5L, INT, 0, 7, WORLD) == 0);
        CHECK(MPI_Gatherv_c(secret, 2L, INT, secret, (long[]){2}, (long[]){5}, INT, 0, WORLD) == 0);
        CHECK(MPI_Send_c(secret, 1L << 32, INT, 0, 7, WORLD) != 0);
        CHECK(MPI_Bsend(secret, 1, INT, 0, 7, WORLD) != 0 && !dlerror());
    } else if (IS("threads")) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, send_many, (void *)50000);
        /* The children are made while other threads hold the recorder's locks. */
        for (int i = 0; i < 20; i++) {
            if (!fork()) send_many((void *)5), exit(0);
            CHECK(wait(&flag) > 0 && flag == 0);
        }
        for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    } else if (IS("many")) {
        send_many((void *)200000);
    } else if (IS("leak")) {
        struct rusage before, after;
        getrusage(RUSAGE_SELF, &before);
        for (int i = 0; i < 1000000; i++) MPI_Isend(secret, 1, INT, 0, 0, WORLD, requests);
        getrusage(RUSAGE_SELF, &after);
        CHECK(after.ru_maxrss - before.ru_maxrss < 16 * 1024);
    } else if (IS("close")) {
        for (int file = 3; file < 64; file++) close(file);
        for (int file = 3; file < 64; file++) open("result", O_WRONLY | O_CREAT, 0600);
    } else if (IS("hang")) {
        for (;;) MPI_Iprobe(0, 0, WORLD, &flag, IGNORE), usleep(10);
    } else if (IS("abort")) {
        MPI_Abort(WORLD, 3);
    } else if (IS("exit")) {
        return 3;
    }
    return MPI_Finalize();
}
