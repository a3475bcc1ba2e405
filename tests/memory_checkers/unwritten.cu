// Each `bad_` kernel has one bug, on the line that is marked; the `good_` one after it is correct.
// They run as one block of 64 threads, with in[i] = i and n = 16.
// nvcc -arch=compute_90 -lineinfo -ptx unwritten.cu

#define KERNEL(name) extern "C" __global__ void name(const int* in, int* out, int n)
#define SHORT_TILE               \
    __shared__ int tile[64];     \
    int t = threadIdx.x;         \
    if (t < n) tile[t] = in[t];  \
    __syncthreads()

KERNEL(bad_branch) {
    SHORT_TILE;
    if (tile[63 - t] > 3) atomicAdd(out, 1);  // uninitialized
}

KERNEL(good_padding_thrown_away) {
    SHORT_TILE;
    int padded = static_cast<volatile int*>(tile)[t] * 3 + 1;
    out[t] = t < n ? padded : 0;
}

KERNEL(bad_index) {
    SHORT_TILE;
    out[t] = in[tile[t ^ 1] & 63];  // uninitialized
}

KERNEL(good_masked_off) {
    SHORT_TILE;
    out[t] = in[tile[t ^ 1] & (in[t] < n ? 63 : in[0])];
}

KERNEL(bad_shuffled_in) {
    SHORT_TILE;
    int v = tile[t ^ 1];  // uninitialized
    v += __shfl_down_sync(~0u, v, 9);
    if (t < n / 2) out[t] = v;
}

KERNEL(good_shuffled_past) {
    SHORT_TILE;
    int v = tile[t ^ 1];
    v += __shfl_down_sync(~0u, v, 8);
    int odd = __ballot_sync(~0u, v & 1);
    if (t < n / 2) out[t] = v + __popc(odd & 0xff);
}

KERNEL(bad_bitmap) {
    __shared__ unsigned seen;
    if (threadIdx.x < n) atomicOr(&seen, 1 << in[threadIdx.x]);
    __syncthreads();
    out[threadIdx.x] = seen & 0x1ffff;  // uninitialized
}

KERNEL(good_bitmap) {
    __shared__ unsigned seen;
    int t = threadIdx.x;
    if (t < n) atomicOr(&seen, 1 << in[t]);
    else if (t < 2 * n - 1) atomicAnd(&seen, ~(1 << in[t]));
    __syncthreads();
    out[t] = seen << 1;
}

__device__ __noinline__ int look_up(const int* in, int filled, int at) {
    int table[16];
#pragma unroll 1
    for (int k = 0; k < filled; k++) table[k] = in[k];
    return table[at];  // uninitialized in bad_stale_frame
}

KERNEL(bad_stale_frame) {
    out[threadIdx.x] = look_up(in, n, 9) + look_up(in, n / 2, 10);
}

struct Entry {
    short key, unset;
    int more[3];
};

__device__ __noinline__ int key_of(Entry entry, int at) { return entry.key + entry.more[at]; }

KERNEL(good_struct_with_a_hole) {
    __shared__ Entry entries[64];
    int t = threadIdx.x;
    entries[t].key = in[t];
    for (int k = 0; k < 3; k++) entries[t].more[k] = k;
    __syncthreads();
    out[t] = key_of(entries[63 - t], t % 3);
}

KERNEL(bad_heap_counter) {
    int* count = static_cast<int*>(malloc(sizeof(int)));
    atomicAdd(count, in[threadIdx.x]);  // uninitialized
    free(count);
}

KERNEL(good_recycled_heap) {
    for (int size = 1; size < n; size *= 2) {
        volatile int* block = static_cast<int*>(malloc(size * sizeof(int)));
        block[size - 1] = in[size];
        out[threadIdx.x] = block[size - 1];
        free(const_cast<int*>(block));
    }
}

// Multiplies a 16x8 tile, of which 8 rows are written, by ones. Gives a lane's sum in the upper or the lower rows.
__device__ float row_sum(bool lower) {
    __shared__ __align__(16) unsigned tile[16][4];
    int t = threadIdx.x;
    if (t < 32) tile[t / 4][t % 4] = 0x3c003c00;
    __syncthreads();
    unsigned a[2], row = __cvta_generic_to_shared(tile[t % 16]);
    float d[4] = {};
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(a[0]), "=r"(a[1]) : "r"(row) : "memory");  // uninitialized in bad_matrix_row
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(0x3c003c00));
    return lower ? d[2] : d[0];
}

KERNEL(bad_matrix_row) { out[threadIdx.x] = row_sum(n > 8); }

KERNEL(good_matrix_padding) { out[threadIdx.x] = row_sum(n < 8); }
