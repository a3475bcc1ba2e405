// The bug: the guard is off by one, so thread n writes just past the end.
extern "C" __global__ void off_by_one(int n, float* values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) {
        values[i] = 1.0f;
    }
}
