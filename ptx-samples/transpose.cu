// The plain transpose. A warp reads along a row, which coalesces, and writes down a column, which can't.
// transpose_tiled.cu is the cure.
extern "C" __global__ void transpose(int rows, int columns, const float* in, float* out) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < columns) {
        float value = in[row * columns + column];
        out[column * rows + row] = value;
    }
}
