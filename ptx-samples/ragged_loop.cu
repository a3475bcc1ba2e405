// The steps that each number takes to reach 1 by Collatz's rule. Lanes leave the loop one by one, and
// their warp goes on until the slowest is done.
extern "C" __global__ void ragged_loop(unsigned* steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned count = 0;
    for (unsigned n = i + 1; n != 1; count++) {
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    }
    steps[i] = count;
}
