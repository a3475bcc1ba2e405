// Small blocks: one warp smooths 32 neighbouring samples with five taps, through shared memory.
extern "C" __global__ void blur(const float *in, float *out, unsigned n)
{
    __shared__ float tile[36];
    unsigned t = threadIdx.x, i = blockIdx.x * 32 + t;
    tile[t] = in[i];
    if (t < 4)
        tile[32 + t] = in[i + 32];
    __syncthreads();
    float near = tile[t + 1] + tile[t + 3], far = tile[t] + tile[t + 4];
    if (i < n)
        out[i] = fmaf(0.375f, tile[t + 2], fmaf(0.25f, near, 0.0625f * far));
}
