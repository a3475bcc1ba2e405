// The code of each fault in a kernel, what still works after one, and that no reset helps.
#include <assert.h>
#include <cuda.h>
#include "show.h"

extern __shared__ int dynamic[];
__device__ __noinline__ int descend(int depth) {
    volatile int frame[64];
    frame[depth % 64] = depth;
    return depth ? descend(depth - 1) + frame[depth % 64] : 0;
}

__global__ void fine(int *p, int n) { *p = n; }
__global__ void wild_store(int *p, int n) { p[1ll << 40] = n; }
__global__ void null_load(int *p, int n) { *p = *(int *)(size_t)(n - 1); }
__global__ void misaligned(int *p, int n) { *(int *)((char *)p + n) = n; }
__global__ void misaligned_shared(int *p, int n) { *p = *(int *)((char *)dynamic + n); }
__global__ void past_shared(int *p, int n) { dynamic[n * 100000] = n; }
__global__ void past_local(int *p, int n) { volatile int mine[8]; mine[n * 1000000] = n; *p = mine[n]; }
__global__ void trap(int *p, int n) { __trap(); }
__global__ void breakpoint(int *p, int n) { __brkpt(); }
__global__ void failed_assert(int *p, int n) { assert(n == 0); }
__global__ void overflow(int *p, int n) { *p = descend(n * 100000); }
__global__ void local_atomic(int *p, int n) { int mine[2] = {}; int *volatile q = mine; *p = atomicAdd(q, n); }
__global__ void outside_mask(int *p, int n) { __syncwarp(n + 1); *p = n; }
__global__ void bad_barrier(int *p, int n) { asm volatile("bar.sync 1, %0;" ::"r"(n)); }

static void fault(void (*kernel)(int *, int)) {
    int *p;
    OK(cudaMalloc(&p, 64));
    kernel<<<1, 1, 64>>>(p, 1);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaMalloc(&p, 4));
}

static void aftermath() {
    int *p, *pinned, n = -1;
    size_t size;
    cudaStream_t stream;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaDeviceProp properties;
    cudaFuncAttributes attributes;
    OK(cudaMalloc(&p, 4));
    OK(cudaMallocHost(&pinned, 4));
    OK(cudaStreamCreate(&stream));
    OK(cudaEventCreate(&event));
    wild_store<<<1, 1, 0, stream>>>(p, 1);
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventRecord(event));
    SHOW(cudaEventDestroy(event));
    SHOW(cudaStreamDestroy(stream));
    SHOW(cudaStreamCreate(&stream));
    SHOW(cudaMemset(p, 0, 4));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaFree(nullptr));
    SHOW(cudaMemGetInfo(&size, &size));
    SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    SHOW(cudaFuncGetAttributes(&attributes, fine));
    SHOW(cudaGraphCreate(&graph, 0));
    SHOW(cudaGetDevice(&n));
    SHOW(cudaSetDevice(0));
    SHOW(cudaGetDeviceProperties(&properties, 0));
    SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 0));
    SHOW(cudaDeviceReset());
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&p, 4));
    fine<<<1, 1>>>(p, 3);
    SHOW(cudaMemcpy(&n, p, 4, cudaMemcpyDeviceToHost), n);
}

static void other_contexts() {
    CUcontext bystander, culprit;
    OK(cuInit(0));
    OK(cuCtxCreate(&bystander, nullptr, 0, 0));
    OK(cuCtxCreate(&culprit, nullptr, 0, 0));
    trap<<<1, 1>>>(nullptr, 0);
    SHOW(cuCtxSynchronize());
    SHOW(cuCtxDestroy(culprit));
    SHOW(cuCtxSynchronize());
    SHOW(cuCtxCreate(&culprit, nullptr, 0, 0));
    SHOW(cuDevicePrimaryCtxRetain(&culprit, 0));
}

int main() {
    SECTION(fault(wild_store));
    SECTION(fault(null_load));
    SECTION(fault(misaligned));
    SECTION(fault(misaligned_shared));
    SECTION(fault(past_shared));
    SECTION(fault(past_local));
    SECTION(fault(trap));
    SECTION(fault(breakpoint));
    SECTION(fault(failed_assert));
    SECTION(fault(overflow));
    SECTION(fault(local_atomic));
    SECTION(fault(outside_mask));
    SECTION(fault(bad_barrier));
    SECTION(aftermath());
    SECTION(other_contexts());
}
