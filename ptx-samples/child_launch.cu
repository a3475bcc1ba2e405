// Rows of different lengths, each filled by a child grid of the right size. A kernel can't wait for its children,
// so it leaves the sums to a tail launch, which starts when all the others have ended.
extern "C" __global__ void fill(int* row) {
    row[threadIdx.x] = threadIdx.x;
}

extern "C" __global__ void add_up(const int* table, int* sums) {
    atomicAdd(&sums[blockIdx.x], table[32 * blockIdx.x + threadIdx.x]);
}

extern "C" __global__ void child_launch(int* table, int* sums) {
    int row = threadIdx.x;
    fill<<<1, 8 * (row + 1)>>>(table + 32 * row);
    if (row == 0) {
        add_up<<<blockDim.x, 32, 0, cudaStreamTailLaunch>>>(table, sums);
    }
}
