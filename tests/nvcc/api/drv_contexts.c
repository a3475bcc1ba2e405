// The driver's devices, contexts, streams and entry points.
#include <cuda.h>
#include "show.h"

static void before_a_context(void) {
    int n, minor;
    CUcontext context;
    CUstream stream;
    CUevent event;
    CUuuid uuid;
    size_t bytes;
    char name[4];
    SHOW(cuDriverGetVersion(&n), n / 1000);
    SHOW(cuDeviceGetCount(&n));
    SHOW(cuCtxGetCurrent(&context));
    SHOW(cuInit(1));
    SHOW(cuInit(0));
    SHOW(cuDeviceGet(&n, 1));
    SHOW(cuDeviceGetCount(NULL));
    SHOW(cuDeviceGetName(name, 4, 0), strnlen(name, 4));
    SHOW(cuDeviceGetName(name, 4, 1));
    SHOW(cuDeviceGetUuid(&uuid, 0));
    SHOW(cuDeviceTotalMem(&bytes, 0), bytes > 0);
    SHOW(cuDeviceComputeCapability(&n, &minor, 0), n, minor);
    SHOW(cuDeviceGetAttribute(&n, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 1));
    SHOW(cuDeviceGetAttribute(&n, 9999, 0));
    SHOW(cuCtxGetCurrent(&context), context == NULL);
    SHOW(cuCtxGetDevice(&n));
    SHOW(cuCtxSynchronize());
    SHOW(cuCtxPopCurrent(&context));
    SHOW(cuCtxPushCurrent(NULL));
    SHOW(cuCtxSetCurrent(NULL));
    SHOW(cuCtxDestroy(NULL));
    SHOW(cuStreamCreate(&stream, 0));
    SHOW(cuStreamSynchronize(NULL));
    SHOW(cuEventCreate(&event, 0));
    SHOW(cuMemGetInfo(&bytes, &bytes));
}

static void primary(void) {
    CUcontext context, again;
    CUdeviceptr p;
    unsigned flags;
    int active;
    OK(cuInit(0));
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active), flags, active);
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxSetFlags(0, CU_CTX_SCHED_YIELD));
    SHOW(cuDevicePrimaryCtxRetain(&context, 1));
    SHOW(cuDevicePrimaryCtxRetain(&context, 0));
    SHOW(cuDevicePrimaryCtxRetain(&again, 0), again == context);
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active), flags, active);
    SHOW(cuCtxGetCurrent(&again), again == NULL);
    OK(cuCtxSetCurrent(context));
    SHOW(cuCtxGetFlags(&flags), flags);
    SHOW(cuCtxDestroy(context));
    OK(cuMemAlloc(&p, 4));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuMemsetD8(p, 0, 4));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active), flags, active);
    SHOW(cuMemAlloc(&p, 4));
    SHOW(cuDevicePrimaryCtxRetain(&again, 0), again == context);
    SHOW(cuMemAlloc(&p, 4));
    SHOW(cuDevicePrimaryCtxReset(0));
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active), flags, active);
    SHOW(cuMemAlloc(&p, 4));
    SHOW(cuDevicePrimaryCtxRelease(0));
}

static void stack(void) {
    CUcontext first, second, seen;
    CUstream stream;
    CUevent event;
    CUdeviceptr p;
    unsigned n;
    unsigned long long id, other_id;
    size_t size;
    OK(cuInit(0));
    SHOW(cuCtxCreate(&first, NULL, 0, 1));
    SHOW(cuCtxCreate(&first, NULL, 0xffff, 0));
    SHOW(cuCtxCreate(&first, NULL, CU_CTX_SCHED_BLOCKING_SYNC, 0));
    SHOW(cuCtxGetFlags(&n), n);
    SHOW(cuCtxGetApiVersion(first, &n), n);
    SHOW(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048));
    OK(cuStreamCreate(&stream, 0));
    OK(cuMemAlloc(&p, 4));
    OK(cuCtxCreate(&second, NULL, 0, 0));
    SHOW(cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE), size);
    OK(cuCtxGetId(first, &id));
    SHOW(cuCtxGetId(NULL, &other_id), id != other_id);
    SHOW(cuStreamGetCtx(stream, &seen), seen == first);
    SHOW(cuStreamGetCtx(NULL, &seen), seen == second);
    OK(cuEventCreate(&event, 0));
    SHOW(cuEventRecord(event, stream));
    SHOW(cuEventRecord(event, NULL));
    SHOW(cuStreamWaitEvent(stream, event, 0));
    SHOW(cuMemsetD32(p, 7, 1));
    SHOW(cuMemcpyDtoH(&n, p, 4), n);
    SHOW(cuStreamDestroy(NULL));
    SHOW(cuEventDestroy(NULL));
    SHOW(cuCtxPushCurrent(first));
    SHOW(cuCtxPopCurrent(&seen), seen == first);
    SHOW(cuCtxDestroy(second));
    SHOW(cuCtxGetCurrent(&seen), seen == first);
    SHOW(cuCtxPopCurrent(NULL));
    SHOW(cuStreamSynchronize(stream));
    SHOW(cuMemFree(p));
    SHOW(cuCtxDestroy(first));
}

static void entry_points(void) {
    void *f;
    CUdriverProcAddressQueryResult found;
    SHOW(cuGetProcAddress("cuMemAlloc", &f, 12000, 0, &found), f != NULL, found);
    SHOW(cuGetProcAddress("cuMemAlloc_v2", &f, 12000, 0, &found), f != NULL, found);
    SHOW(cuGetProcAddress("cuNothing", &f, 12000, 0, &found), f != NULL, found);
    SHOW(cuGetProcAddress("cuMemAlloc", &f, 13010, 0, &found), f != NULL, found);
    SHOW(cuGetProcAddress("cuLaunchKernel", &f, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL), f != NULL);
}

static void error_texts(void) {
    static const int codes[] = {0, 1, 2, 3, 4, 100, 101, 200, 201, 209, 215, 217, 218, 222, 300, 301, 400, 401, 500, 600, 700,
        701, 702, 704, 705, 708, 709, 710, 712, 713, 714, 715, 716, 717, 718, 719, 720, 800, 801, 900, 901, 902, 903, 904, 905,
        906, 907, 908, 910, 912, 999};
    const char *name, *text;
    for (int i = 0; i < COUNT(codes); i++) {
        OK(cuGetErrorName(codes[i], &name));
        OK(cuGetErrorString(codes[i], &text));
        printf("%d %s: %s\n", codes[i], name, text);
    }
    SHOW(cuGetErrorName(12345, &name));
    SHOW(cuGetErrorString(12345, &text));
    VALUES(name == NULL, text == NULL);
}

int main(void) {
    SECTION(before_a_context());
    SECTION(primary());
    SECTION(stack());
    SECTION(entry_points());
    SECTION(error_texts());
}
