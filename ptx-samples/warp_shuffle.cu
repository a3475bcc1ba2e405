// A running sum within each warp. Lanes read one another's registers, with no shared memory and no barrier.
extern "C" __global__ void warp_shuffle(int* values) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = values[i];
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        int below = __shfl_up_sync(0xffffffff, sum, distance);
        if (threadIdx.x % 32 >= distance) {
            sum += below;
        }
    }
    values[i] = sum;
}
