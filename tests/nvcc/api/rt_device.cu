// The device's properties, limits and flags, and the names of errors.
#include "show.h"

extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__global__ void nothing() {}
__global__ void allocate(void **out, size_t bytes) { *out = malloc(bytes); }
__device__ int counter = 5;

static void properties() {
    cudaDeviceProp p;
    int n;
    SHOW(cudaGetDeviceCount(&n), n);
    SHOW(cudaGetDevice(&n), n);
    SHOW(cudaGetDeviceProperties(&p, 1));
    SHOW(cudaGetDeviceProperties(nullptr, 0));
    SHOW(cudaGetDeviceProperties(&p, 0), p.major, p.minor, p.multiProcessorCount, p.warpSize);
    VALUES(p.sharedMemPerBlock, p.sharedMemPerBlockOptin, p.sharedMemPerMultiprocessor, p.reservedSharedMemPerBlock);
    VALUES(p.regsPerBlock, p.regsPerMultiprocessor, p.maxThreadsPerMultiProcessor, p.maxBlocksPerMultiProcessor);
    VALUES(p.maxThreadsPerBlock, p.maxThreadsDim[0], p.maxThreadsDim[1], p.maxThreadsDim[2]);
    VALUES(p.maxGridSize[0], p.maxGridSize[1], p.maxGridSize[2], p.memPitch, p.totalConstMem);
    VALUES(p.textureAlignment, p.texturePitchAlignment, p.surfaceAlignment, p.maxTexture1D, p.maxTexture2D[1], p.maxTexture3D[2]);
    VALUES(p.integrated, p.canMapHostMemory, p.concurrentKernels, p.unifiedAddressing, p.managedMemory, p.concurrentManagedAccess);
    VALUES(p.cooperativeLaunch, p.clusterLaunch, p.memoryPoolsSupported, p.hostRegisterSupported, p.streamPrioritiesSupported);
    VALUES(p.globalL1CacheSupported, p.localL1CacheSupported, p.computePreemptionSupported, p.isMultiGpuBoard, p.tccDriver);
    SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrComputeMode, 0), n);
    SHOW(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)0, 0), n);
    SHOW(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)9999, 0), n);
    SHOW(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 1), n);
    SHOW(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
    SHOW(cudaChooseDevice(&n, &p), n);
    SHOW(cudaRuntimeGetVersion(&n), n / 1000);
    SHOW(cudaDriverGetVersion(&n), n / 1000);
    char bus[32];
    SHOW(cudaDeviceGetPCIBusId(bus, sizeof bus, 0), strlen(bus));
    SHOW(cudaDeviceGetByPCIBusId(&n, bus), n);
    SHOW(cudaDeviceGetByPCIBusId(&n, "ffff:ff:1f.0"), n);
    SHOW(cudaDeviceCanAccessPeer(&n, 0, 0), n);
    SHOW(cudaDeviceCanAccessPeer(&n, 0, 1), n);
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    SHOW(cudaDeviceEnablePeerAccess(1, 0));
    SHOW(cudaDeviceDisablePeerAccess(0));
    SHOW(cudaDeviceGetP2PAttribute(&n, cudaDevP2PAttrAccessSupported, 0, 0), n);
    SHOW(cudaSetDevice(-1));
    SHOW(cudaInitDevice(0, 0, 0));
    SHOW(cudaInitDevice(1, 0, 0));
    SHOW(cudaSetValidDevices(nullptr, 0));
    SHOW(cudaProfilerStart());
    SHOW(cudaProfilerStop());
}

static void limits() {
    size_t n;
    for (int limit = 0; limit < 8; limit++) {
        printf("%d: ", limit);
        SHOW(cudaDeviceGetLimit(&n, (cudaLimit)limit), n);
    }
    for (int limit : {0, 1, 2, 4, 5})
        for (size_t wanted : {100, 5001, 20000001}) {
            if (limit == 4 && wanted > 5001) continue;
            int code = cudaDeviceSetLimit((cudaLimit)limit, wanted);
            OK(cudaDeviceGetLimit(&n, (cudaLimit)limit));
            printf("limit %d set to %zu: %d, now %zu\n", limit, wanted, code, n);
        }
    SHOW(cudaDeviceSetLimit((cudaLimit)99, 1));
    void **out;
    OK(cudaMallocManaged(&out, 8));
    allocate<<<1, 1>>>(out, 16 << 20);
    SHOW(cudaDeviceSynchronize(), *out != nullptr);
    allocate<<<1, 1>>>(out, 64 << 20);
    SHOW(cudaDeviceSynchronize(), *out != nullptr);
    SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
}

static void settings() {
    unsigned flags;
    int least, greatest;
    cudaFuncCache cache;
    cudaSharedMemConfig banks;
    SHOW(cudaGetDeviceFlags(&flags), flags);
    SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    SHOW(cudaGetDeviceFlags(&flags), flags);
    OK(cudaFree(nullptr));
    SHOW(cudaSetDeviceFlags(cudaDeviceScheduleYield | cudaDeviceMapHost));
    SHOW(cudaGetDeviceFlags(&flags), flags);
    SHOW(cudaSetDeviceFlags(3));
    SHOW(cudaSetDeviceFlags(0x1000));
    SHOW(cudaDeviceGetStreamPriorityRange(&least, &greatest), least, greatest);
    SHOW(cudaDeviceGetStreamPriorityRange(nullptr, nullptr));
    SHOW(cudaDeviceGetCacheConfig(&cache), cache);
    SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    SHOW(cudaDeviceGetCacheConfig(&cache), cache);
    SHOW(cudaDeviceSetCacheConfig((cudaFuncCache)9));
    SHOW(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
    SHOW(cudaDeviceGetSharedMemConfig(&banks), banks);
    SHOW(cudaCtxResetPersistingL2Cache());
}

static void reset() {
    int *p, value = 9;
    size_t stack;
    cudaPointerAttributes a;
    SHOW(cudaDeviceReset());
    OK(cudaMalloc(&p, 4));
    OK(cudaMemcpyToSymbol(counter, &value, 4));
    OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    SHOW(cudaSetDevice(7));
    SHOW(cudaDeviceReset());
    SHOW(cudaGetLastError());
    SHOW(cudaPointerGetAttributes(&a, p), a.type);
    SHOW(cudaFree(p));
    SHOW(cudaGetLastError());
    SHOW(cudaMemcpyFromSymbol(&value, counter, 4), value);
    SHOW(cudaDeviceGetLimit(&stack, cudaLimitStackSize), stack);
    nothing<<<1, 1>>>();
    SHOW(cudaDeviceSynchronize());
}

static void error_texts() {
    for (int code : {0, 1, 2, 3, 4, 9, 12, 13, 17, 18, 20, 21, 35, 46, 52, 98, 100, 101, 200, 201, 209, 215, 217, 218, 222, 300,
                     301, 400, 401, 500, 600, 700, 701, 702, 704, 705, 708, 709, 710, 712, 713, 714, 715, 716, 717, 718, 719,
                     720, 800, 801, 900, 901, 902, 903, 904, 905, 906, 907, 908, 910, 912, 999, 12345})
        printf("%d %s: %s\n", code, cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
}

int main() {
    SECTION(properties());
    SECTION(limits());
    SECTION(settings());
    SECTION(reset());
    SECTION(error_texts());
}
