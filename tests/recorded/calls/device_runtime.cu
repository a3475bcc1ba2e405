// What the device runtime answers, to good calls and bad. Each line has the call's result and the last error.
#include <cstdio>
#define S(x) do { int r_ = (int)(x); printf("%s = %d, last %d\n", #x, r_, (int)cudaGetLastError()); } while (0)
#define L(...) do { __VA_ARGS__; printf("%s: %d\n", #__VA_ARGS__, (int)cudaGetLastError()); } while (0)

__device__ int buf[64];
__global__ void nop() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void __cluster_dims__(2, 1, 1) clustered() {}

extern "C" __global__ void shapes() {
    L(nop<<<0,1>>>()); L(nop<<<1,0>>>()); L(nop<<<1,1025>>>()); L(nop<<<1,dim3(1,1,65)>>>());
    L(nop<<<dim3(1,65536),1>>>()); L(nop<<<1,dim3(32,33)>>>()); L(nop<<<0x80000000u,1>>>());
    nop<<<0,1>>>(); nop<<<1,1>>>(); printf("peek %d %d\n", cudaPeekAtLastError(), cudaPeekAtLastError()); S(0);
    S(cudaGetParameterBufferV2((void*)nop, dim3(0), dim3(1), 0) != 0);
    L(nop<<<1,1,49152>>>()); L(nop<<<1,1,49153>>>()); L(nop<<<1,1,300000>>>());
    L(bounded<<<1,65>>>()); L(clustered<<<2,1>>>()); L(clustered<<<3,1>>>());
    S(cudaLaunchDevice((void *)nop, 0, dim3(1), dim3(1), 0, 0));
    S(cudaGetParameterBuffer(4, 50000) != 0); S(cudaGetParameterBuffer(4, 0) != 0);
}

extern "C" __global__ void streams() {
    cudaStream_t s; cudaEvent_t e;
    S(cudaStreamCreateWithFlags(&s, 0)); S(cudaStreamCreateWithFlags(&s, 2)); S(cudaStreamCreateWithFlags(&s, 1));
    S(cudaEventCreateWithFlags(&e, 0)); S(cudaEventCreateWithFlags(&e, 3)); S(cudaEventCreateWithFlags(&e, 6));
    S(cudaStreamWaitEvent(s, e, 0)); S(cudaEventRecord(e, s)); S(cudaEventRecord(e, 0));
    S(cudaEventRecord(e, cudaStreamTailLaunch)); S(cudaEventRecord(e, cudaStreamFireAndForget));
    S(cudaStreamWaitEvent(cudaStreamTailLaunch, e, 0)); S(cudaStreamWaitEvent(cudaStreamFireAndForget, e, 0));
    L(nop<<<1,1,0,cudaStreamPerThread>>>()); S(cudaEventDestroy(e)); S(cudaStreamDestroy(s));
    S(cudaStreamDestroy(0)); S(cudaEventDestroy(0)); S(cudaEventRecord(0, 0));
    S(cudaStreamDestroy(cudaStreamTailLaunch));
}

extern "C" __global__ void memory() {
    void *p = buf; int v = -1; __shared__ int sh[4]; int loc[4];
    S(cudaMalloc(&p, 1 << 30)); S(p == 0); S(cudaMalloc(&p, 0)); S(cudaMalloc(&p, 16)); S(cudaFree(p));
    S(cudaFree(0)); S(cudaMalloc(0, 4));
    S(cudaGetDevice(&v)); S(v); S(cudaGetDeviceCount(&v)); S(v); S(cudaRuntimeGetVersion(&v)); S(v);
    S(cudaGetDevice(0)); S(cudaDeviceGetAttribute(&v, (cudaDeviceAttr)9999, 0));
    for (int i = 2; i < 5; i++) {
        size_t z = 7; int r = cudaDeviceGetLimit(&z, (cudaLimit)i); printf("limit %d: %d %lu\n", i, r, z);
    }
    S(cudaMemcpyAsync(buf, buf + 8, 8, cudaMemcpyHostToDevice));
    S(cudaMemcpyAsync(buf, buf + 8, 8, cudaMemcpyDefault));
    S(cudaMemcpyAsync(buf, sh, 8, cudaMemcpyDeviceToDevice));
    S(cudaMemcpyAsync(buf, loc, 8, cudaMemcpyDeviceToDevice));
    S(cudaMemsetAsync(sh, 0, 8)); S(cudaMemsetAsync(0, 0, 0)); S(cudaMemsetAsync(buf, 0, 4, cudaStreamTailLaunch));
    S(cudaMemset2DAsync(buf, 4, 0, 8, 2));
    S(cudaMemcpy2DAsync(buf, 4, buf + 16, 8, 8, 2, cudaMemcpyDeviceToDevice));
    S(cudaMemcpy2DAsync(buf, 4, buf + 16, 8, 8, 1, cudaMemcpyDeviceToDevice));
    printf("%d %s | %s\n", 9, cudaGetErrorName((cudaError_t)9), cudaGetErrorString((cudaError_t)9));
}

extern "C" __global__ void deep(int n) {
    deep<<<1,1>>>(n + 1);
    if (int e = cudaGetLastError()) printf("depth %d: %d\n", n, e);
}
