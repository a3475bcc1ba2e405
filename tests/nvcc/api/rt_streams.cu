// Streams, events and callbacks, and the order that they impose.
#include <pthread.h>
#include "show.h"

__global__ void await(volatile int *flag) { while (!*flag) {} }
__global__ void append(int *log, int digit) { *log = *log * 10 + digit; }
static void await_on_host(void *flag) { while (!*(volatile int *)flag) usleep(100); }

static int *flag, *digits;
static cudaStream_t blocking, other, independent;

static void set_up() {
    OK(cudaMallocHost(&flag, 8));
    digits = flag + 1;
    OK(cudaStreamCreate(&blocking));
    OK(cudaStreamCreate(&other));
    OK(cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
    // Loading a kernel waits for the device, so both are loaded before one spins.
    *flag = 1, *digits = 0;
    await<<<1, 1>>>(flag);
    append<<<1, 1>>>(digits, 0);
    OK(cudaDeviceSynchronize());
    *flag = 0;
}

static void attributes() {
    cudaStream_t s, t;
    unsigned flags;
    int n;
    unsigned long long id, second_id;
    SHOW(cudaStreamCreateWithFlags(&s, 2));
    SHOW(cudaStreamCreate(nullptr));
    for (int priority : {1, -2, -99}) {
        OK(cudaStreamCreateWithPriority(&s, cudaStreamNonBlocking, priority));
        SHOW(cudaStreamGetPriority(s, &n), priority, n);
    }
    OK(cudaStreamCreate(&t));
    for (cudaStream_t each : {s, t, (cudaStream_t)0, cudaStreamLegacy, cudaStreamPerThread}) SHOW(cudaStreamGetFlags(each, &flags), flags);
    SHOW(cudaStreamGetDevice(s, &n), n);
    OK(cudaStreamGetId(s, &id));
    SHOW(cudaStreamGetId(t, &second_id), id != second_id);
    cudaStreamAttrValue value = {};
    SHOW(cudaStreamGetAttribute(s, cudaStreamAttributePriority, &value), value.priority);
    SHOW(cudaStreamGetAttribute(s, cudaStreamAttributeSynchronizationPolicy, &value), value.syncPolicy);
    SHOW(cudaStreamGetAttribute(s, cudaLaunchAttributeCooperative, &value));
    void *p;
    OK(cudaMalloc(&p, 4096));
    value.accessPolicyWindow = {p, 4096, 0.5f, cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    SHOW(cudaStreamSetAttribute(s, cudaStreamAttributeAccessPolicyWindow, &value));
    SHOW(cudaStreamCopyAttributes(t, s));
    value = {};
    SHOW(cudaStreamGetAttribute(t, cudaStreamAttributeAccessPolicyWindow, &value), value.accessPolicyWindow.num_bytes, value.accessPolicyWindow.hitProp);
    SHOW(cudaStreamGetPriority(t, &n), n);
    SHOW(cudaStreamDestroy(s));
    SHOW(cudaStreamDestroy(0));
    SHOW(cudaStreamDestroy(cudaStreamPerThread));
}

static void events() {
    cudaEvent_t start, stop;
    float ms;
    set_up();
    SHOW(cudaEventCreateWithFlags(&start, 8));
    SHOW(cudaEventCreateWithFlags(&start, cudaEventInterprocess));
    SHOW(cudaEventCreateWithFlags(&start, cudaEventBlockingSync));
    OK(cudaEventCreate(&stop));
    SHOW(cudaEventSynchronize(stop));
    SHOW(cudaStreamWaitEvent(blocking, stop));
    SHOW(cudaStreamWaitEvent(blocking, stop, 8));
    SHOW(cudaStreamWaitEvent(blocking, stop, cudaEventWaitExternal));
    SHOW(cudaStreamWaitEvent(blocking, nullptr));
    SHOW(cudaEventRecord(nullptr));
    SHOW(cudaEventDestroy(nullptr));
    SHOW(cudaEventRecordWithFlags(start, blocking, cudaEventRecordExternal));
    SHOW(cudaEventRecordWithFlags(start, blocking, 8));
    OK(cudaEventRecord(start, blocking));
    await<<<1, 1, 0, blocking>>>(flag);
    append<<<1, 1, 0, blocking>>>(digits, 1);
    OK(cudaEventRecord(stop, blocking));
    OK(cudaStreamWaitEvent(independent, stop));
    append<<<1, 1, 0, independent>>>(digits, 2);
    cudaGetLastError();
    SHOW(cudaEventSynchronize(start));
    SHOW(cudaEventQuery(stop));
    SHOW(cudaStreamQuery(independent));
    SHOW(cudaGetLastError());
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    SHOW(cudaGetLastError());
    SHOW(cudaStreamDestroy(blocking));
    *flag = 1;
    SHOW(cudaStreamSynchronize(independent), *digits);
    SHOW(cudaEventElapsedTime(&ms, start, stop), ms > 0);
    SHOW(cudaEventElapsedTime(&ms, stop, start), ms < 0);
    SHOW(cudaEventElapsedTime(nullptr, start, stop));
}

static void legacy_order() {
    set_up();
    OK(cudaLaunchHostFunc(blocking, await_on_host, flag));
    append<<<1, 1, 0, blocking>>>(digits, 2);
    SHOW(cudaStreamQuery(0));
    SHOW(cudaStreamQuery(other));
    append<<<1, 1, 0, independent>>>(digits, 1);
    SHOW(cudaStreamSynchronize(independent), *digits);
    append<<<1, 1>>>(digits, 3);
    SHOW(cudaStreamQuery(other));
    append<<<1, 1, 0, other>>>(digits, 4);
    SHOW(cudaStreamQuery(other));
    SHOW(cudaStreamQuery(independent));
    *flag = 1;
    SHOW(cudaStreamSynchronize(other), *digits);
    *flag = 0;
    await<<<1, 1>>>(flag);
    append<<<1, 1, 0, cudaStreamPerThread>>>(digits, 5);
    SHOW(cudaStreamQuery(cudaStreamPerThread));
    *flag = 1;
    SHOW(cudaStreamSynchronize(cudaStreamPerThread), *digits);
}

static int in_callback;

static void callbacks() {
    int *device, pageable = 7;
    set_up();
    OK(cudaMalloc(&device, 4));
    OK(cudaLaunchHostFunc(blocking, await_on_host, flag));
    OK(cudaMemcpyAsync(device, &pageable, 4, cudaMemcpyHostToDevice, blocking));
    pageable = 8;
    OK(cudaMemcpyAsync(digits, device, 4, cudaMemcpyDeviceToHost, blocking));
    SHOW(cudaStreamQuery(blocking));
    VALUES(*digits);
    *flag = 1;
    SHOW(cudaStreamSynchronize(blocking), *digits);
    SHOW(cudaLaunchHostFunc(blocking, nullptr, nullptr));
    auto callback = [](cudaStream_t stream, cudaError_t code, void *) { in_callback = 10 * (stream == blocking) + code; };
    SHOW(cudaStreamAddCallback(blocking, callback, nullptr, 1));
    SHOW(cudaStreamAddCallback(blocking, callback, nullptr, 0));
    SHOW(cudaDeviceSynchronize(), in_callback);
    OK(cudaLaunchHostFunc(blocking, [](void *) { void *p; in_callback = cudaMalloc(&p, 4); }, nullptr));
    SHOW(cudaDeviceSynchronize(), in_callback);
}

static void threads() {
    set_up();
    OK(cudaLaunchHostFunc(cudaStreamPerThread, await_on_host, flag));
    SHOW(cudaSetDevice(9));
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void *) -> void * {
        SHOW(cudaGetLastError());
        append<<<1, 1, 0, cudaStreamPerThread>>>(digits, 1);
        SHOW(cudaStreamSynchronize(cudaStreamPerThread), *digits);
        *flag = 1;
        return nullptr;
    }, nullptr);
    OK(cudaStreamSynchronize(cudaStreamPerThread));
    pthread_join(thread, nullptr);
    SHOW(cudaGetLastError());
}

int main() {
    SECTION(attributes());
    SECTION(events());
    SECTION(legacy_order());
    SECTION(callbacks());
    SECTION(threads());
}
