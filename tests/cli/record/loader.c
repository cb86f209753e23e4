/* Loads the program as Python loads mpi4py, so that its MPI is visible to nobody else. Without arguments it has
 * no MPI, but calls any MPI_Init that it can find. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **words) {
    int (*init)() = dlsym(RTLD_DEFAULT, "MPI_Init");
    if (count == 1) return dlsym(RTLD_DEFAULT, "MPI_Initialized") || (init && init(NULL, NULL) == 0);
    int (*program)() = dlsym(dlopen("./program.so", RTLD_NOW | RTLD_LOCAL), "main");
    return program(count, words);
}
