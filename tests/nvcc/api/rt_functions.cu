// Kernels' attributes, occupancy, and every way to launch.
#include "show.h"

extern __shared__ int dynamic[];
__constant__ int table[10];
__global__ void plain(int *out) { dynamic[0] = 1; }
__global__ void store(int *out, char small, double wide) { *out = small + wide + table[1]; }
__global__ void tiled(int *out) {
    __shared__ int tile[2500];
    tile[threadIdx.x] = *out;
    __syncthreads();
    *out = tile[*out];
}
__global__ void __launch_bounds__(192) bounded(int *out) { *out = 1; }
__global__ void __cluster_dims__(2, 1, 1) paired(int *out) { *out = __clusterSizeInBlocks(); }
__global__ void cluster_size(int *out) { *out = __clusterSizeInBlocks(); }
static void host_function() {}

static void show_attributes(const void *kernel) {
    cudaFuncAttributes a;
    OK(cudaFuncGetAttributes(&a, kernel));
    VALUES(a.sharedSizeBytes, a.constSizeBytes, a.localSizeBytes, a.maxThreadsPerBlock, a.ptxVersion, a.binaryVersion);
    VALUES(a.cacheModeCA, a.maxDynamicSharedSizeBytes, a.preferredShmemCarveout, a.clusterDimMustBeSet, a.requiredClusterWidth, a.requiredClusterHeight);
}

static void attributes() {
    cudaFuncAttributes a;
    const char *name;
    size_t offset, size;
    for (auto kernel : {plain, tiled, bounded, paired}) show_attributes((void *)kernel);
    SHOW(cudaFuncGetAttributes(&a, host_function));
    SHOW(cudaFuncGetAttributes(&a, (void *)nullptr));
    SHOW(cudaFuncGetAttributes(nullptr, plain));
    SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 10000));
    SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 9999));
    SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
    SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
    SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    SHOW(cudaFuncSetAttribute(tiled, (cudaFuncAttribute)0, 1));
    SHOW(cudaFuncSetAttribute(paired, cudaFuncAttributeRequiredClusterWidth, 4));
    show_attributes((void *)tiled);
    SHOW(cudaFuncSetCacheConfig(plain, cudaFuncCachePreferShared));
    SHOW(cudaFuncSetCacheConfig(host_function, cudaFuncCachePreferShared));
    SHOW(cudaFuncSetSharedMemConfig(plain, cudaSharedMemBankSizeFourByte));
    SHOW(cudaFuncGetName(&name, (void *)store), !strcmp(name, "_Z5storePicd"));
    for (int i = 0; i < 4; i++) SHOW(cudaFuncGetParamInfo((void *)store, i, &offset, &size), offset, size);
}

static void occupancy_table(void (*kernel)(int *)) {
    for (int shared : {0, 1, 6272, 6273, 20000, 39152, 49152, 49153, 100000, 232448}) {
        printf("%6d bytes:", shared);
        for (int threads : {1, 32, 65, 96, 128, 192, 200, 256, 384, 512, 700, 1024, 1025}) {
            int blocks, code = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared);
            printf(" %d", code ? -code : blocks);
        }
        int grid = 0, block = 0, code = cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel, shared);
        printf("; best %d: %d of %d\n", code, grid, block);
    }
}

static void occupancy() {
    int n;
    size_t bytes;
    for (auto kernel : {plain, tiled, bounded}) occupancy_table(kernel);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, plain, 0, 0), n);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&n, plain, 64, 0, 7), n);
    for (int blocks : {0, 1, 4, 5, 16, 17}) SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, plain, blocks, 128), blocks, bytes);
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, tiled, 8, 128), bytes);
    SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448));
    occupancy_table(plain);
    for (int percent : {0, 10, 25, 50, 100}) {
        OK(cudaFuncSetAttribute(plain, cudaFuncAttributePreferredSharedMemoryCarveout, percent));
        SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, plain, 64, 10000), percent, n);
    }
}

static int *out;

static int finish(int code) { return code ? code : cudaDeviceSynchronize(); }

static int launch_with(void (*kernel)(int *), int blocks, cudaLaunchAttributeID id, int value) {
    cudaLaunchAttribute attribute = {id};
    attribute.val.clusterDim = {(unsigned)value, 1, 1};
    cudaLaunchConfig_t config = {blocks, 32, 0, 0, &attribute, 1};
    return finish(cudaLaunchKernelEx(&config, kernel, out));
}

static void launches() {
    OK(cudaMallocManaged(&out, 4));
    char small = 3;
    double wide = 4;
    void *args[] = {&out, &small, &wide};
    SHOW(finish(cudaLaunchKernel(store, 1, 1, args)), *out);
    SHOW(cudaLaunchKernel(store, 1, 1, nullptr));
    SHOW(cudaLaunchKernel(host_function, 1, 1, args));
    SHOW(cudaLaunchKernel((void *)nullptr, 1, 1, args, 0, 0));
    SHOW(cudaLaunchKernel(store, 1, dim3(32, 33), args));
    SHOW(cudaLaunchKernel(store, 1u << 31, 1, args));
    SHOW(cudaLaunchKernel(tiled, 1, 1, args, 39153));
    OK(cudaFuncSetAttribute(plain, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
    SHOW(finish(cudaLaunchKernel(plain, 1, 1, args, 100)));
    SHOW(cudaLaunchKernel(plain, 1, 1, args, 101));
    cudaKernel_t handle;
    cudaFunction_t function;
    SHOW(cudaGetKernel(&handle, store));
    SHOW(finish(cudaLaunchKernel((void *)handle, 1, 1, args, 0, 0)));
    SHOW(cudaGetFuncBySymbol(&function, (void *)store));
    SHOW(cudaGetFuncBySymbol(&function, (void *)host_function));
    SHOW(finish(cudaLaunchCooperativeKernel(store, 4, 32, args)));
    SHOW(cudaLaunchCooperativeKernel(store, 265, 1024, args));
    SHOW(launch_with(cluster_size, 4225, cudaLaunchAttributeCooperative, 1));
    SHOW(launch_with(cluster_size, 1, cudaLaunchAttributeIgnore, 0), *out);
    SHOW(launch_with(cluster_size, 1, cudaLaunchAttributePriority, -99));
    SHOW(launch_with(cluster_size, 1, cudaLaunchAttributeProgrammaticStreamSerialization, 1));
    SHOW(launch_with(cluster_size, 1, (cudaLaunchAttributeID)99, 1));
    SHOW(finish(cudaLaunchKernel(paired, 4, 1, args)), *out);
    SHOW(finish(cudaLaunchKernel(paired, 3, 1, args)), *out);
    SHOW(launch_with(paired, 4, cudaLaunchAttributeClusterDimension, 4), *out);
    SHOW(launch_with(cluster_size, 6, cudaLaunchAttributeClusterDimension, 3), *out);
    SHOW(launch_with(cluster_size, 6, cudaLaunchAttributeClusterDimension, 4), *out);
    SHOW(launch_with(cluster_size, 6, cudaLaunchAttributeClusterDimension, 0), *out);
    SHOW(launch_with(cluster_size, 16, cudaLaunchAttributeClusterDimension, 16), *out);
    int n;
    cudaLaunchConfig_t config = {16, 32};
    SHOW(cudaOccupancyMaxPotentialClusterSize(&n, cluster_size, &config), n);
    SHOW(cudaOccupancyMaxActiveClusters(&n, cluster_size, &config), n > 0);
    SHOW(cudaOccupancyMaxActiveClusters(&n, paired, &config), n > 0);
    OK(cudaFuncSetAttribute(cluster_size, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
    SHOW(cudaOccupancyMaxPotentialClusterSize(&n, cluster_size, &config), n);
    SHOW(launch_with(cluster_size, 16, cudaLaunchAttributeClusterDimension, 16), *out);
    SHOW(launch_with(cluster_size, 32, cudaLaunchAttributeClusterDimension, 32), *out);
}

int main() {
    SECTION(attributes());
    SECTION(occupancy());
    SECTION(launches());
}
