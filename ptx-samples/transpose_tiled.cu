// Turning a tile in shared memory lets both the read and the write run along rows. But a column of the
// tile lies in one bank, so reading it takes 32 wavefronts. transpose_padded.cu is the cure.
constexpr int TILE = 32;

extern "C" __global__ void transpose_tiled(int rows, int columns, const float* in, float* out) {
    __shared__ float tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[y][x] = in[(top + y) * columns + left + x];
    __syncthreads();
    float value = tile[x][y];
    out[(left + y) * rows + top + x] = value;
}
