// transpose_tiled.cu with one spare float in each row of the tile. Each row now starts one bank later,
// so a column covers all 32 banks and is read in one wavefront.
constexpr int TILE = 32;

extern "C" __global__ void transpose_padded(int rows, int columns, const float* in, float* out) {
    __shared__ float tile[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y;
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    tile[y][x] = in[(top + y) * columns + left + x];
    __syncthreads();
    float value = tile[x][y];
    out[(left + y) * rows + top + x] = value;
}
