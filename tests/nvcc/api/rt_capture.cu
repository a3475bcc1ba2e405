// Stream capture: what it records, what it forbids, and how it ends.
#include <pthread.h>
#include "graphs.h"

static cudaStream_t branch;
static cudaEvent_t event, second_event;
static cudaStreamCaptureStatus status;
static int *device;

static void set_up() {
    start();
    OK(cudaStreamCreate(&branch));
    OK(cudaEventCreate(&event));
    OK(cudaEventCreate(&second_event));
    OK(cudaMalloc(&device, 64));
}

static void begin(cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) { OK(cudaStreamBeginCapture(stream, mode)); }
static int enqueue(cudaStream_t on, int digit = 1) { return cudaLaunchKernel(append, 1, 1, appending(digit)->kernelParams, 0, on); }
static int follow(cudaStream_t later, cudaStream_t earlier) {
    int code = cudaEventRecord(event, earlier);
    return code ? code : cudaStreamWaitEvent(later, event);
}

static void recording() {
    set_up();
    unsigned long long id, branch_id;
    const cudaGraphNode_t *last;
    size_t count;
    cudaGraph_t growing;
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamBeginCapture(stream, (cudaStreamCaptureMode)7));
    SHOW(cudaStreamGetCaptureInfo(stream, &status, &id), status);
    SHOW(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0, cudaStreamSetCaptureDependencies));
    begin();
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamGetCaptureInfo(stream, &status, &id, &growing, &last, nullptr, &count), status, count);
    OK(enqueue(stream, 1));
    OK(follow(branch, stream));
    OK(cudaMemsetAsync(device, 1, 64, branch));
    OK(cudaMemcpyAsync(digits + 1, device, 4, cudaMemcpyDeviceToHost, branch));
    OK(cudaMemcpyAsync(digits + 1, device, 0, cudaMemcpyDeviceToHost, branch));
    OK(cudaMemsetAsync(device, 1, 0, branch));
    OK(cudaLaunchHostFunc(stream, [](void *) { *digits = *digits * 10 + 2; }, nullptr));
    OK(follow(stream, branch));
    OK(follow(stream, branch));
    SHOW(cudaStreamGetCaptureInfo(branch, &status, &branch_id), status, id == branch_id);
    SHOW(cudaStreamGetCaptureInfo(stream, &status, &id, &growing, &last, nullptr, &count), count);
    cudaGraphNode_t by_hand;
    OK(cudaGraphAddKernelNode(&by_hand, growing, last, count, appending(3)));
    SHOW(cudaStreamUpdateCaptureDependencies(stream, &by_hand, nullptr, 1, cudaStreamSetCaptureDependencies));
    SHOW(cudaStreamUpdateCaptureDependencies(stream, &by_hand, nullptr, 1, 9));
    OK(cudaEventRecordWithFlags(second_event, stream, cudaEventRecordExternal));
    OK(cudaStreamWaitEvent(stream, second_event, cudaEventWaitExternal));
    OK(enqueue(stream, 4));
    SHOW(cudaStreamEndCapture(stream, &graph), graph == growing, *digits);
    SHOW(cudaStreamIsCapturing(branch, &status), status);
    show_shape(graph);
    cudaGraphNode_t first;
    cudaKernelNodeParams captured;
    OK(cudaGraphGetNodes(graph, &first, &(count = 1)));
    SHOW(cudaGraphKernelNodeGetParams(first, &captured), captured.func == append, *(int *)captured.kernelParams[1]);
    VALUES(run(graph));
    VALUES(digits[1]);
    float ms;
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaEventElapsedTime(&ms, event, second_event));
    SHOW(cudaStreamWaitEvent(branch, event));
    SHOW(cudaEventRecord(event, stream));
    SHOW(cudaEventSynchronize(event));

    OK(cudaGraphCreate(&graph, 0));
    by_hand = add_append(graph, 5);
    SHOW(cudaStreamBeginCaptureToGraph(stream, graph, &by_hand, nullptr, 1, cudaStreamCaptureModeRelaxed));
    SHOW(cudaStreamBeginCaptureToGraph(branch, graph, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
    if (cudaStreamIsCapturing(branch, &status), status) cudaStreamEndCapture(branch, &growing);
    OK(enqueue(stream, 6));
    SHOW(cudaStreamEndCapture(stream, &growing), growing == graph, run(graph));
    SHOW(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeRelaxed));
    SHOW(cudaStreamEndCapture(stream, nullptr));
    SHOW(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    OK(enqueue(cudaStreamPerThread, 7));
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {1, 1, 0, cudaStreamPerThread, &early, 1};
    OK(cudaLaunchKernelEx(&config, append, digits + 2, 8));
    SHOW(cudaStreamEndCapture(cudaStreamPerThread, &graph), run(graph));
    show_shape(graph);
}

// A call made during a capture: its code, the capture's status after it, and the code of the capture's end.
#define DURING(mode, ...) do { begin(cudaStreamCaptureMode##mode); OK(enqueue(stream)); int code = (__VA_ARGS__); \
    OK(cudaStreamIsCapturing(stream, &status)); \
    printf("%s, %s: %d, status %d, end %d\n", #mode, #__VA_ARGS__, code, status, cudaStreamEndCapture(stream, &graph)); } while (0)

static cudaGraph_t growing() {
    cudaGraph_t found;
    OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &found));
    return found;
}

static void forbidden() {
    set_up();
    int *p, *managed, pageable = 0;
    size_t size;
    float ms;
    cudaStream_t made, independent;
    cudaGraph_t other;
    cudaGraphExec_t another;
    OK(cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
    OK(cudaMallocManaged(&managed, 4));
    add_append(graph, 1);
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaEventRecord(second_event, branch));
    DURING(Relaxed, cudaStreamSynchronize(stream));
    DURING(Relaxed, cudaStreamQuery(stream));
    DURING(Relaxed, cudaDeviceSynchronize());
    DURING(Relaxed, cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0));
    DURING(Relaxed, enqueue(0));
    DURING(Relaxed, cudaMemcpy(&pageable, device, 4, cudaMemcpyDeviceToHost));
    DURING(Relaxed, cudaMemset(device, 0, 4));
    DURING(Relaxed, cudaStreamSynchronize(0));
    DURING(Relaxed, cudaStreamQuery(0));
    DURING(Relaxed, cudaEventRecord(event, 0));
    DURING(Relaxed, cudaStreamIsCapturing(0, &status));
    DURING(Relaxed, cudaStreamGetCaptureInfo(0, &status));
    DURING(Relaxed, cudaMemcpyAsync(&pageable, device, 4, cudaMemcpyDeviceToHost, stream));
    DURING(Relaxed, cudaMemcpyAsync(device, &pageable, 4, cudaMemcpyHostToDevice, stream));
    DURING(Relaxed, cudaMemcpyAsync(device, digits, 400, cudaMemcpyHostToDevice, stream));
    DURING(Relaxed, cudaLaunchKernel(append, 1, 2000, appending(1)->kernelParams, 0, stream));
    DURING(Relaxed, cudaEventRecord(event, stream), cudaEventQuery(event));
    DURING(Relaxed, cudaEventRecord(event, stream), cudaEventSynchronize(event));
    DURING(Relaxed, cudaEventRecord(event, stream), cudaEventElapsedTime(&ms, event, event));
    DURING(Relaxed, cudaStreamWaitEvent(stream, event));
    DURING(Relaxed, cudaStreamWaitEvent(stream, second_event));
    DURING(Relaxed, cudaEventCreate(&event), cudaStreamWaitEvent(stream, event));
    DURING(Relaxed, follow(0, stream));
    DURING(Relaxed, follow(branch, stream));
    DURING(Relaxed, follow(branch, stream), enqueue(branch));
    DURING(Relaxed, follow(branch, stream), cudaStreamEndCapture(branch, &other));
    DURING(Relaxed, cudaStreamBeginCapture(branch, cudaStreamCaptureModeRelaxed), follow(branch, stream));
    SHOW(cudaStreamEndCapture(branch, &other));
    DURING(Relaxed, cudaGraphLaunch(exec, stream));
    DURING(Relaxed, cudaGraphUpload(exec, stream));
    DURING(Relaxed, cudaGraphLaunch(exec, branch));
    DURING(Relaxed, cudaGraphInstantiate(&another, growing()));
    DURING(Relaxed, cudaGraphClone(&other, growing()));
    DURING(Relaxed, cudaGraphDestroy(growing()));
    DURING(Relaxed, cudaStreamSynchronize(stream), enqueue(stream));
    DURING(Relaxed, cudaStreamSynchronize(stream), cudaStreamSynchronize(stream));
    DURING(Relaxed, cudaStreamSynchronize(stream), cudaEventRecord(event, stream));
    DURING(Relaxed, cudaStreamSynchronize(stream), cudaStreamGetCaptureInfo(stream, &status));
    DURING(Relaxed, cudaMalloc(&p, 4));
    DURING(Relaxed, cudaFree(p));
    DURING(Relaxed, cudaStreamSynchronize(branch));
    DURING(ThreadLocal, cudaMalloc(&p, 4));
    DURING(Global, cudaMalloc(&p, 4));
    DURING(Global, cudaMallocHost(&p, 4));
    DURING(Global, cudaMallocManaged(&p, 4));
    DURING(Global, cudaMallocAsync(&p, 4, branch));
    DURING(Global, cudaHostRegister(&pageable, 4, 0));
    DURING(Global, cudaFree(nullptr));
    DURING(Global, cudaFree(device));
    DURING(Global, cudaFreeHost(digits));
    DURING(Global, cudaStreamSynchronize(branch));
    DURING(Global, cudaStreamQuery(independent));
    DURING(Global, cudaEventQuery(second_event));
    DURING(Global, cudaEventSynchronize(second_event));
    DURING(Global, enqueue(branch));
    DURING(Global, cudaFuncSetAttribute(append, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
    DURING(Global, cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    DURING(Global, cudaGraphInstantiate(&another, growing()));
    DURING(Global, cudaGraphExecDestroy(another));
    DURING(Global, cudaMemPrefetchAsync(managed, 4, {cudaMemLocationTypeDevice}, 0, stream));
    DURING(Global, cudaStreamAttachMemAsync(stream, managed));
    DURING(Global, cudaMemcpy2DAsync(digits, 8, device, 8, 4, 2, cudaMemcpyDeviceToHost, stream));
    DURING(Global, cudaMemset3DAsync({device, 4, 4, 3}, 0, {1, 2, 2}, stream));
    show_shape(graph);
    DURING(Global, cudaMemset3DAsync({device, 4, 4, 2}, 0, {1, 2, 2}, stream));
    show_shape(graph);
    DURING(Global, cudaEventCreate(&event), cudaEventQuery(event));
    DURING(Global, cudaStreamCreate(&made));
    DURING(Global, cudaStreamDestroy(made));
    DURING(Global, cudaMemGetInfo(&size, &size));
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    DURING(Global, enqueue(0));
    DURING(Global, cudaMemcpy(&pageable, device, 4, cudaMemcpyDeviceToHost));
    DURING(Global, cudaStreamIsCapturing(0, &status));
    DURING(Relaxed, cudaDeviceSynchronize());
    DURING(Relaxed, follow(0, stream));
    begin();
    cudaStreamQuery(stream);
    SHOW(cudaStreamEndCapture(stream, &graph));
    VALUES(graph == nullptr);
    begin();
    SHOW(cudaStreamDestroy(stream));
    SHOW(cudaMalloc(&p, 4));
}

static int on_a_thread(int (*call)()) {
    pthread_t thread;
    void *code;
    pthread_create(&thread, nullptr, [](void *call) { return (void *)(intptr_t)((int (*)())call)(); }, (void *)call);
    pthread_join(thread, &code);
    return (intptr_t)code;
}

static int allocate() { return cudaMalloc(&device, 4); }
static int end() { return cudaStreamEndCapture(stream, &graph); }
template <cudaStreamCaptureMode wanted> static int allocate_in() {
    cudaStreamCaptureMode mode = wanted;
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    int code = allocate();
    OK(cudaThreadExchangeStreamCaptureMode(&mode));
    return mode == wanted ? code : -1;
}

static void threads() {
    set_up();
    DURING(Global, on_a_thread(allocate));
    DURING(ThreadLocal, on_a_thread(allocate));
    DURING(Global, on_a_thread(allocate_in<cudaStreamCaptureModeThreadLocal>));
    DURING(Global, allocate_in<cudaStreamCaptureModeThreadLocal>());
    DURING(Global, allocate_in<cudaStreamCaptureModeRelaxed>());
    DURING(Global, on_a_thread([] { return enqueue(stream); }));
    DURING(Relaxed, on_a_thread(end));
    DURING(Global, on_a_thread(end));
}

int main() {
    SECTION(recording());
    SECTION(forbidden());
    SECTION(threads());
}
