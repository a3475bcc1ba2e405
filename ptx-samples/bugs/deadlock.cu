// The bug: half of the warp waits for all 32 lanes at the shuffle, while the other half waits at the barrier.
extern "C" __global__ void deadlock(int* values) {
    int value = values[threadIdx.x];
    if (threadIdx.x < 16) {
        value += __shfl_down_sync(0xffffffff, value, 8);
    }
    __syncthreads();
    values[threadIdx.x] = value;
}
