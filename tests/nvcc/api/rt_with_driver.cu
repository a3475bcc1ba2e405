// The runtime beside the driver: shared contexts and handles, libraries and entry points.
#include "driver.h"

__global__ void store(int *p, int value) { *p = value; }
__device__ int number = 3;

static void contexts() {
    CUcontext seen, own;
    int *p, value = 4, active;
    unsigned flags;
    SHOW(cudaGetDevice(&value));
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active), active);
    SHOW(cuCtxGetCurrent(&seen), seen != nullptr);
    SHOW(cudaSetDevice(0));
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active), flags, active);
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    SHOW(cuCtxGetCurrent(&seen), seen == context);
    OK(cudaMalloc(&p, 4));
    CUfunction function;
    CUstream stream;
    void *args[] = {&p, &(value = 4)};
    OK(cudaGetFuncBySymbol(&function, (void *)store));
    OK(cudaStreamCreate(&stream));
    SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, args, nullptr), word_at((CUdeviceptr)p));
    OK(cudaMemcpyToSymbol(number, &value, 4));
    SHOW(cuMemFree((CUdeviceptr)p));
    SHOW(cuMemFree((CUdeviceptr)p));
    SHOW(cudaGetLastError());
    OK(cuCtxCreate(&own, nullptr, 0, 0));
    SHOW(cudaMemcpyFromSymbol(&value, number, 4), value);
    SHOW(cuCtxGetCurrent(&seen), seen == own);
    SHOW(cudaSetDevice(0));
    SHOW(cuCtxGetCurrent(&seen), seen == context);
    SHOW(cudaDeviceReset());
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active), active);
    SHOW(cuCtxGetCurrent(&seen), seen == context);
}

static void libraries() {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    cudaFuncAttributes attributes;
    void *counter;
    size_t bytes;
    unsigned digit = 1, count;
    void *args[] = {&counter, &digit};
    SHOW(cudaLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
    SHOW(cudaLibraryGetKernelCount(&count, library), count);
    SHOW(cudaLibraryGetKernel(&kernel, library, "absent"));
    SHOW(cudaLibraryGetKernel(&kernel, library, "append"));
    SHOW(cudaLibraryGetManaged(&counter, &bytes, library, "both"), bytes);
    SHOW(cudaLibraryGetGlobal(&counter, &bytes, library, "counter"), bytes);
    SHOW(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000, 0));
    SHOW(cudaFuncGetAttributes(&attributes, (void *)kernel), attributes.maxDynamicSharedSizeBytes);
    SHOW(cudaLaunchKernel((void *)kernel, 1, 1, args, 60000, 0), word_at((CUdeviceptr)counter));
    SHOW(cudaLibraryUnload(library));
}

static void entry_points() {
    void *f;
    int count;
    cudaDriverEntryPointQueryResult found;
    SHOW(cudaGetDriverEntryPointByVersion("cuNothing", &f, 12000, cudaEnableDefault, &found), f != nullptr, found);
    SHOW(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &f, 12000, cudaEnableDefault, &found), f != nullptr, found);
    SHOW(((CUresult(*)(int *))f)(&count), count);
}

int main() {
    SECTION(contexts());
    SECTION(libraries());
    SECTION(entry_points());
}
