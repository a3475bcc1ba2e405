/* As much of the driver's interface as the tests share. Every handle is a `void *`. */

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuCtxSynchronize(void);
int cuModuleLoad(void **module, const char *path);
int cuModuleLoadData(void **module, const void *image);
int cuModuleGetFunction(void **function, void *module, const char *name);
int cuModuleGetGlobal_v2(uint64_t *address, size_t *size, void *module, const char *name);
int cuMemAlloc_v2(uint64_t *address, size_t size);
int cuMemFree_v2(uint64_t address);
int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size);
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, void *stream, void **arguments, void **extra);

#define CHECK(call)                                                       \
    do {                                                                  \
        int result = (call);                                              \
        if (result) fprintf(stderr, "%s: %d\n", #call, result), exit(99); \
    } while (0)

/* Makes the device's context current, and loads a PTX file. */
static inline void *start(const char *path) {
    void *context, *module;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, path));
    return module;
}

static inline uint64_t allocate(size_t size) {
    uint64_t address;
    CHECK(cuMemAlloc_v2(&address, size));
    return address;
}

/* Launches a kernel and waits for it. */
static inline int launch(void *module, const char *name, unsigned blocks, unsigned threads, void **arguments) {
    void *function;
    CHECK(cuModuleGetFunction(&function, module, name));
    int result = cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL);
    return result ? result : cuCtxSynchronize();
}
