// Many threads add to the same bins, so the additions are atomic. Each block counts in shared memory
// first, and then adds to each global bin once.
constexpr int BINS = 16;

extern "C" __global__ void histogram(int n, const unsigned char* bytes, unsigned* bins) {
    __shared__ unsigned counts[BINS];
    if (threadIdx.x < BINS) {
        counts[threadIdx.x] = 0;
    }
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(&counts[bytes[i] / (256 / BINS)], 1);
    }
    __syncthreads();
    if (threadIdx.x < BINS) {
        atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
    }
}
