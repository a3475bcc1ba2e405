// The bug: a float4 must lie at a multiple of 16 bytes, and rows of 6 floats put every other one at 8.
extern "C" __global__ void misaligned_vector(const float* rows, float* sums) {
    float4 head = *reinterpret_cast<const float4*>(rows + 6 * threadIdx.x);
    sums[threadIdx.x] = head.x + head.y + head.z + head.w;
}
