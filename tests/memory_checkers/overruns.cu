// Each `bad_` kernel has one bug, on the line that is marked; the `good_` one after it is correct.
// They run as one block of 64 threads, with in[i] = i and n = 16.
// nvcc -arch=compute_90 -lineinfo -ptx overruns.cu
#include <cuda_pipeline.h>

#define KERNEL(name) extern "C" __global__ void name(const int* in, int* out, int n)
#define TWO_TILES                    \
    __shared__ int a[64], b[64];     \
    int t = threadIdx.x;             \
    a[t] = in[t], b[t] = in[t] + 1;  \
    __syncthreads()

KERNEL(bad_before_the_start) {
    TWO_TILES;
    out[t] = a[t] + b[in[t] - 1];  // out-of-bounds
}

KERNEL(good_biased_pointer) {
    TWO_TILES;
    const int* from_one = b - 1;
    out[t] = a[t] + from_one[in[t] + 1];
}

KERNEL(bad_swapped_buffers) {
    TWO_TILES;
    int *from = b, *to = a;
#pragma unroll 1
    for (int k = 0; k < n; k++) {
        to[t] = from[t + (k == 3)];  // out-of-bounds
        __syncthreads();
        int* old = from;
        from = to, to = old;
    }
    out[t] = from[t];
}

KERNEL(good_buffer_for_each_lane) {
    TWO_TILES;
    const int* mine = in[t] % 2 ? a : b;
    out[t] = mine[63 - in[t]];
}

__device__ __noinline__ const int* advance(const int* p, int by) { return p + by; }

__device__ __noinline__ int before(const int* end, int by) {
    return end[-by];  // out-of-bounds in bad_through_calls
}

KERNEL(bad_through_calls) {
    TWO_TILES;
    out[t] = before(advance(a, 4 * n), t) + before(advance(b, 4 * n), 1);
}

KERNEL(good_end_pointers) {
    TWO_TILES;
    out[t] = before(advance(a, 4 * n), t + 1) + before(advance(b, 4 * n), 1);
}

KERNEL(bad_local_neighbour) {
    int first[8], second[8], t = threadIdx.x;
    for (int k = 0; k < 8; k++) first[k] = in[k], second[k] = in[k + 8];
    out[t] = first[in[t] % 9] + second[in[t] % 9 - (t % 9 == 8) - (t == 0)];  // out-of-bounds
}

KERNEL(good_local_ends) {
    int first[8], second[8], t = threadIdx.x;
    for (int k = 0; k < 8; k++) first[k] = in[k], second[k] = in[k + 8];
    out[t] = before(first + 8, t % 8 + 1) + before(second + 8, t % 8 + 1) + first[in[t] % 8] + second[in[t] % 8];
}

KERNEL(bad_stored_pointer) {
    __shared__ int* rows[2];
    TWO_TILES;
    if (t < 2) rows[t] = t ? b : a;
    __syncthreads();
    out[t] = rows[t / 32][in[t] + 40 * (t < 32)];  // out-of-bounds
}

KERNEL(good_distance_between_arrays) {
    TWO_TILES;
    const int* from_a = advance(b, 0) - advance(a, 0) + a;
    out[t] = from_a[in[t]];
}

KERNEL(bad_copy_into_dynamic) {
    extern __shared__ int spare[];
    __shared__ __align__(16) int tile[128];
    int t = threadIdx.x;
    if (t <= 2 * n) __pipeline_memcpy_async(&tile[4 * t], &in[4 * (t % 16)], 16);  // out-of-bounds
    __pipeline_commit(), __pipeline_wait_prior(0);
    __syncthreads();
    spare[t] = tile[t];
    __syncthreads();
    out[t] = spare[63 - t];
}

KERNEL(good_carved_dynamic) {
    extern __shared__ int spare[];
    TWO_TILES;
    short* second = reinterpret_cast<short*>(spare + 2 * n);
    spare[t / 2] = a[t / 2], second[t] = b[t];
    __syncthreads();
    out[t] = second[63 - t] + spare[t % 32];
}
