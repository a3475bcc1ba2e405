// A whole program: each block reverses its part of an array through shared memory.
// With -DFORGET_BARRIER it has a race, which need not spoil the result.
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int BLOCKS = 4, THREADS = 128;

__global__ void reverse(int *values) {
    __shared__ int tile[THREADS];
    int *own = values + blockIdx.x * THREADS + threadIdx.x;
    tile[threadIdx.x] = *own;
#ifndef FORGET_BARRIER
    __syncthreads();
#endif
    *own = tile[THREADS - 1 - threadIdx.x];
}

int main() {
    std::vector<int> values(BLOCKS * THREADS);
    std::iota(values.begin(), values.end(), 0);
    size_t bytes = values.size() * sizeof(int);

    int *on_device;
    cudaMalloc(&on_device, bytes);
    cudaMemcpy(on_device, values.data(), bytes, cudaMemcpyHostToDevice);
    reverse<<<BLOCKS, THREADS>>>(on_device);
    cudaMemcpy(values.data(), on_device, bytes, cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    if (cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 2;
    }

    int wrong = 0;
    for (int i = 0; i < BLOCKS * THREADS; i++) wrong += values[i] != (i ^ (THREADS - 1));
    printf("%d wrong\n", wrong);
    return wrong != 0;
}
