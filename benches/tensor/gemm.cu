// C = A B', with f16 factors whose rows run along k, and f32 results. A block of 256 threads works out 128 by 128 of
// them, and fetches the next 64 terms while it multiplies the last.
//
//     nvcc -ptx -arch=sm_90a gemm.cu

#include <mma.h>

constexpr int SIDE = 128, TERMS = 64, ROW_BYTES = 2 * TERMS, TILE_BYTES = SIDE * ROW_BYTES;

extern __shared__ __align__(1024) char stages[];

// Where a row's `piece` of 16 bytes is in a tile. With the swizzle, it is the layout that wgmma knows as 128-byte.
__device__ unsigned place(int row, int piece, bool swizzled) {
  return row * ROW_BYTES + (swizzled ? piece ^ row % 8 : piece) * 16;
}

// Calls `multiply` with the offsets in `stages` of each pair of tiles in turn.
template <bool SWIZZLED, class Multiply>
__device__ void for_each_stage(const half* a, const half* b, int k, Multiply multiply) {
  auto fetch = [&](int stage) {
    unsigned to = __cvta_generic_to_shared(stages) + stage % 2 * 2 * TILE_BYTES;
    int piece = threadIdx.x % 8, term = stage * TERMS + piece * 8;
    for (int row = threadIdx.x / 8; row < SIDE; row += 32) {
      unsigned at = to + place(row, piece, SWIZZLED);
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(at),
                   "l"(a + (blockIdx.y * SIDE + row) * k + term));
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(at + TILE_BYTES),
                   "l"(b + (blockIdx.x * SIDE + row) * k + term));
    }
  };
  fetch(0);
  for (int stage = 0; stage < k / TERMS; stage++) {
    asm volatile("cp.async.wait_all; fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (stage + 1 < k / TERMS) fetch(stage + 1);
    multiply(stage % 2 * 2 * TILE_BYTES, (stage % 2 * 2 + 1) * TILE_BYTES);
  }
}

// Stores a warp's 16 by 8 results.
__device__ void store(float* c, int row, int column, const float* sums) {
  int lane = threadIdx.x % 32, n = gridDim.x * SIDE;
  c += (blockIdx.y * SIDE + row + lane / 4) * n + blockIdx.x * SIDE + column + lane % 4 * 2;
  *(float2*)c = {sums[0], sums[1]};
  *(float2*)(c + 8 * n) = {sums[2], sums[3]};
}

__device__ void load_tiles(unsigned (&tiles)[4], unsigned offset) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(tiles[0]), "=r"(tiles[1]), "=r"(tiles[2]), "=r"(tiles[3])
               : "r"(unsigned(__cvta_generic_to_shared(stages)) + offset));
}

#define FOUR(at) "+f"((at)[0]), "+f"((at)[1]), "+f"((at)[2]), "+f"((at)[3])
#define SIXTEEN(at) FOUR(at), FOUR(at + 4), FOUR(at + 8), FOUR(at + 12)

// Each warp has 64 by 32 results.
extern "C" __global__ void mma_sync(const half* a, const half* b, float* c, int k) {
  int lane = threadIdx.x % 32, top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32;
  float sums[4][4][4] = {};
  for_each_stage<true>(a, b, k, [&](unsigned as, unsigned bs) {
#pragma unroll 1
    for (int piece = lane / 16; piece < 8; piece += 2) {
      unsigned x[4][4], y[2][4];
      for (int i = 0; i < 4; i++) load_tiles(x[i], as + place(top + 16 * i + lane % 16, piece, true));
      for (int j = 0; j < 2; j++) load_tiles(y[j], bs + place(left + 16 * j + lane % 16, piece, true));
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
          asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
              "{%0, %1, %2, %3};"
              : FOUR(sums[i][j])
              : "r"(x[i][0]), "r"(x[i][1]), "r"(x[i][2]), "r"(x[i][3]), "r"(y[j / 2][j % 2]),
                "r"(y[j / 2][j % 2 + 2]));
    }
  });
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) store(c, top + 16 * i, left + 8 * j, sums[i][j]);
}

// Each warp has 64 by 32 results.
extern "C" __global__ void wmma(const half* a, const half* b, float* c, int k) {
  namespace w = nvcuda::wmma;
  int top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32, n = gridDim.x * SIDE;
  w::fragment<w::accumulator, 16, 16, 16, float> sums[4][2] = {};
  for_each_stage<false>(a, b, k, [&](unsigned as, unsigned bs) {
#pragma unroll 1
    for (int piece = 0; piece < 8; piece += 2) {
      w::fragment<w::matrix_a, 16, 16, 16, half, w::row_major> x[4];
      w::fragment<w::matrix_b, 16, 16, 16, half, w::col_major> y[2];
      auto at = [&](unsigned tile, int row) { return (half*)(stages + tile + place(row, piece, false)); };
      for (int i = 0; i < 4; i++) w::load_matrix_sync(x[i], at(as, top + 16 * i), TERMS);
      for (int j = 0; j < 2; j++) w::load_matrix_sync(y[j], at(bs, left + 16 * j), TERMS);
      for (int i = 0; i < 4; i++)
        for (int j = 0; j < 2; j++) w::mma_sync(sums[i][j], x[i], y[j], sums[i][j]);
    }
  });
  c += (blockIdx.y * SIDE + top) * n + blockIdx.x * SIDE + left;
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 2; j++) w::store_matrix_sync(c + 16 * (i * n + j), sums[i][j], n, w::mem_row_major);
}

__device__ unsigned long long descriptor(unsigned offset) {
  return (__cvta_generic_to_shared(stages) + offset) / 16 | 8ull * ROW_BYTES / 16 << 32 | 1ull << 62;
}

// Each warpgroup has 64 by 128 results.
extern "C" __global__ void wgmma(const half* a, const half* b, float* c, int k) {
  float sums[64] = {};
  for_each_stage<true>(a, b, k, [&](unsigned as, unsigned bs) {
    asm volatile("wgmma.fence.sync.aligned;");
    for (int offset = 0; offset < ROW_BYTES; offset += 32)
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, "
          "%12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
          "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, "
          "%52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 0;"
          : SIXTEEN(sums), SIXTEEN(sums + 16), SIXTEEN(sums + 32), SIXTEEN(sums + 48)
          : "l"(descriptor(as + threadIdx.x / 128 * 64 * ROW_BYTES + offset)), "l"(descriptor(bs + offset)));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  });
  for (int j = 0; j < 16; j++) store(c, threadIdx.x / 32 * 16, 8 * j, sums + 4 * j);
}
