// Blocks of 1,024 threads: each turns a 32 x 32 tile over in shared memory.
extern "C" __global__ void transpose(const float *in, float *out, unsigned n)
{
    __shared__ float tile[32][33];
    unsigned x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
    tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    out[(left + y) * n + top + x] = tile[x][y];
}
