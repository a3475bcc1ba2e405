/* Times launches of an empty kernel, queued and waited for. docs/performance.md has the commands. */

#include <time.h>

#include "../tests/programs/cuda.h"

#ifndef LAUNCHES
#define LAUNCHES 500000
#endif

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(void) {
    void *context, *module, *empty;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n.entry empty() { ret; }"));
    CHECK(cuModuleGetFunction(&empty, module, "empty"));
    for (int waits = 0; waits < 2; waits++) {
        double start = seconds();
        for (int nth = 0; nth < LAUNCHES; nth++) {
            CHECK(cuLaunchKernel(empty, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
            if (waits) CHECK(cuCtxSynchronize());
        }
        CHECK(cuCtxSynchronize());
        printf("%s: %.0f a second\n", waits ? "each waited for" : "queued", LAUNCHES / (seconds() - start));
    }
}
