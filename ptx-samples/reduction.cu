// Each block adds up its elements in dynamic shared memory, halving them at each barrier. The threads
// that still work are the lowest, so warps stay whole until fewer than 32 are left.
extern "C" __global__ void reduction(const int* in, int* sums) {
    extern __shared__ int partial[];
    unsigned t = threadIdx.x;
    partial[t] = in[blockIdx.x * blockDim.x + t];
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) {
            partial[t] += partial[t + half];
        }
    }
    if (t == 0) {
        sums[blockIdx.x] = partial[0];
    }
}
