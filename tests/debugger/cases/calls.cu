// calls.ptx is from nvcc -arch=sm_90 -ptx -lineinfo, with the folder taken out of its .file line.
#include <cstdio>

__device__ __forceinline__ unsigned twice(unsigned n) {
    return n * 2 + 1;
}

__device__ __noinline__ unsigned triangle(unsigned n) {
    if (n < 2)
        return n;
    volatile unsigned own[2] = {n, 0};
    unsigned rest = triangle(n - 1);
    return rest + own[0];
}

extern "C" __global__ void calls(unsigned* out) {
    unsigned i = threadIdx.x;
    unsigned odd = twice(i);
    unsigned sum = triangle(odd);
    out[i] = sum;
    printf("%u: %u\n", i, sum);
}
