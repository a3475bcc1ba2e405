// A five-point filter whose weights are in constant memory, which suits values that all lanes read at
// once. The launch file fills them in. Four of the five loads start inside a sector, and touch one more.
__constant__ int weights[5];

extern "C" __global__ void constant_filter(const int* in, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = 0;
    for (int k = 0; k < 5; k++) {
        sum += weights[k] * in[i + k];
    }
    out[i] = sum;
}
