// The `./app` of the manual: a solver whose steps are NVTX ranges.
#include <nvtx3/nvToolsExt.h>

__global__ void relax(float *values, int count) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) values[at] = values[at] / 2 + 1;
}

int main() {
    float *values;
    cudaMalloc(&values, 1000 * sizeof(float));
    cudaMemset(values, 0, 1000 * sizeof(float));
    nvtxRangePushA("solve");
    for (int step = 0; step < 2; step++) {
        nvtxRangePushA("step");
        for (int sweep = 0; sweep < 3; sweep++) relax<<<4, 256>>>(values, 1000);
        nvtxRangePop();
    }
    nvtxRangePop();
    return cudaDeviceSynchronize();
}
