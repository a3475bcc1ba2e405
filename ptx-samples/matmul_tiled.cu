// c = a * b, for square matrices whose size is a multiple of TILE. A block fetches each tile from global
// memory once, and uses every element of it TILE times.
constexpr int TILE = 16;

extern "C" __global__ void matmul_tiled(int n, const float* a, const float* b, float* c) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        __syncthreads();
    }
    c[row * n + column] = sum;
}
