// Even and odd threads take different arms. A warp runs one arm and then the other, each with half of
// its lanes idle. Choosing by i / 32 would keep every warp whole.
extern "C" __global__ void divergent_branch(int rounds, unsigned* values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned value = values[i];
    if (i % 2 == 0) {
#pragma unroll 1
        for (int k = 0; k < rounds; k++) value = value * 5 + 1;
    } else {
#pragma unroll 1
        for (int k = 0; k < rounds; k++) value ^= value << 3;
    }
    values[i] = value;
}
