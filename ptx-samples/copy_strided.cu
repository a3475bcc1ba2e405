// Each thread copies a run of its own, as a CPU thread would. At every step a warp's lanes are a run
// apart, so each float costs a whole sector. Compare copy_coalesced.cu.
extern "C" __global__ void copy_strided(int each, const float* in, float* out) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int k = 0; k < each; k++) {
        int i = thread * each + k;
        out[i] = in[i];
    }
}
