// The bug is in the launch file: one of its indices is too large, and the assertion catches it.
#include <cassert>

extern "C" __global__ void failed_assert(int n, const int* indices, const float* table, float* out) {
    int index = indices[threadIdx.x];
    assert(index < n);
    out[threadIdx.x] = table[index];
}
