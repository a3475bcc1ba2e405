// Shuffles: each warp takes the running sums of one row, 32 elements at a time.
extern "C" __global__ void scan(const unsigned *in, unsigned *out, unsigned length)
{
    unsigned lane = threadIdx.x % 32, row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, carry = 0;
    for (unsigned i = row * length + lane; i < (row + 1) * length; i += 32) {
        unsigned sum = in[i];
        for (unsigned gap = 1; gap < 32; gap *= 2) {
            unsigned before = __shfl_up_sync(~0u, sum, gap);
            if (lane >= gap)
                sum += before;
        }
        out[i] = sum += carry;
        carry = __shfl_sync(~0u, sum, 31);
    }
}
