// Each thread copies several elements, a whole grid apart. At every step a warp's lanes are neighbours,
// so 32 floats cost 4 sectors. Compare copy_strided.cu.
extern "C" __global__ void copy_coalesced(int each, const float* in, float* out) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int k = 0; k < each; k++) {
        int i = k * gridDim.x * blockDim.x + thread;
        out[i] = in[i];
    }
}
