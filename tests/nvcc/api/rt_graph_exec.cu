// Executable graphs: instantiation, updates, and the memory that graphs own.
#include "graphs.h"

__global__ void subtract(int *log, int digit) { *log -= digit; }
__global__ void move(int *to, const int *from) { *to = *from; }
__device__ int symbol[2] = {11, 12};

static void append_on_host(void *digit) { *digits = *digits * 10 + (intptr_t)digit; }

static void instantiation() {
    start();
    add_append(graph, 1);
    unsigned long long flags;
    for (int wanted : {0, 1, 2, 8, 64}) {
        SHOW(cudaGraphInstantiateWithFlags(&exec, graph, wanted), wanted);
        SHOW(cudaGraphExecGetFlags(exec, &flags), flags);
    }
    cudaGraphInstantiateParams how = {cudaGraphInstantiateFlagUpload, stream};
    SHOW(cudaGraphInstantiateWithParams(&exec, graph, &how), how.result_out, how.errNode_out == nullptr);
    SHOW(cudaGraphExecGetFlags(exec, &flags), flags);
    SHOW(cudaGraphInstantiate(nullptr, graph));
    SHOW(cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    SHOW(cudaGraphUpload(exec, stream), *digits);
    cudaGraphNode_t gate;
    cudaHostNodeParams wait = {[](void *) { while (!((volatile int *)digits)[1]) usleep(100); }};
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddHostNode(&gate, graph, nullptr, 0, &wait));
    cudaGraphNode_t node = add_append(graph, 1, gate);
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaGraphLaunch(exec, stream));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, node, appending(2)));
    OK(cudaGraphLaunch(exec, cudaStreamPerThread));
    digits[1] = 1;
    SHOW(cudaStreamSynchronize(cudaStreamPerThread), *digits);
}

static void setters() {
    start();
    int *device;
    cudaGraph_t inner;
    cudaEvent_t event;
    cudaGraphNode_t fill, copy, host, child, record, wait, flat;
    OK(cudaMalloc(&device, 64));
    OK(cudaEventCreate(&event));
    OK(cudaGraphCreate(&inner, 0));
    cudaGraphNode_t inside = add_append(inner, 4);
    cudaMemsetParams set = {device, 0, 1, 4, 2, 1}, rows = {device + 8, 8, 1, 4, 1, 2};
    cudaHostNodeParams call = {append_on_host, (void *)3};
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &fill, 1, digits, device, 4, cudaMemcpyDeviceToHost));
    cudaGraphNode_t kernel = add_append(graph, 2, copy);
    OK(cudaGraphAddHostNode(&host, graph, &kernel, 1, &call));
    OK(cudaGraphAddChildGraphNode(&child, graph, &host, 1, inner));
    OK(cudaGraphAddEventRecordNode(&record, graph, &child, 1, event));
    OK(cudaGraphAddEventWaitNode(&wait, graph, &record, 1, event));
    OK(cudaGraphAddMemsetNode(&flat, graph, &wait, 1, &rows));
    SHOW(cudaGraphInstantiate(&exec, graph), replay(exec));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, kernel, appending(7)), replay(exec), run(graph));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, host, appending(7)));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, inside, appending(7)));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, add_append(graph, 1), appending(7)));
    cudaKernelNodeParams k = *appending(1);
    k.func = (void *)subtract;
    SHOW(cudaGraphExecKernelNodeSetParams(exec, kernel, &k), replay(exec));
    set.value = 5, set.width = 3;
    SHOW(cudaGraphExecMemsetNodeSetParams(exec, fill, &set), replay(exec));
    SHOW(cudaGraphExecMemsetNodeSetParams(exec, fill, &rows));
    rows.value = 2;
    SHOW(cudaGraphExecMemsetNodeSetParams(exec, flat, &rows));
    rows.height = 3;
    SHOW(cudaGraphExecMemsetNodeSetParams(exec, flat, &rows));
    SHOW(cudaGraphExecMemcpyNodeSetParamsFromSymbol(exec, copy, digits, symbol, 4, 4, cudaMemcpyDeviceToHost), replay(exec));
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, digits, device, 8, cudaMemcpyDeviceToHost), replay(exec));
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, digits, device, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, device + 4, device, 4, cudaMemcpyDeviceToDevice));
    cudaMemcpy3DParms box = {};
    box.srcPtr = {device, 8, 8, 2}, box.dstPtr = {digits, 8, 8, 2}, box.extent = {4, 2, 1}, box.kind = cudaMemcpyDeviceToHost;
    SHOW(cudaGraphExecMemcpyNodeSetParams(exec, copy, &box));
    box.extent.height = 1;
    SHOW(cudaGraphExecMemcpyNodeSetParams(exec, copy, &box));
    call.userData = (void *)8;
    SHOW(cudaGraphExecHostNodeSetParams(exec, host, &call), replay(exec));
    OK(cudaGraphKernelNodeSetParams(inside, appending(9)));
    SHOW(cudaGraphExecChildGraphNodeSetParams(exec, child, inner), replay(exec));
    add_append(inner, 1);
    SHOW(cudaGraphExecChildGraphNodeSetParams(exec, child, inner));
    cudaGraph_t embedded;
    size_t one = 1;
    OK(cudaGraphChildGraphNodeGetGraph(child, &embedded));
    OK(cudaGraphGetNodes(embedded, &inside, &one));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, inside, appending(6)), replay(exec));
    OK(cudaEventCreate(&event));
    SHOW(cudaGraphExecEventRecordNodeSetEvent(exec, record, event));
    SHOW(cudaGraphExecEventWaitNodeSetEvent(exec, wait, event));
    SHOW(cudaGraphExecEventWaitNodeSetEvent(exec, record, event));
    cudaGraphNodeParams any = {cudaGraphNodeTypeHost};
    any.host = {append_on_host, (void *)1};
    SHOW(cudaGraphExecNodeSetParams(exec, host, &any), replay(exec));
    unsigned enabled;
    SHOW(cudaGraphNodeSetEnabled(exec, kernel, 0), replay(exec));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, kernel, appending(3)), replay(exec));
    SHOW(cudaGraphNodeGetEnabled(exec, kernel, &enabled), enabled);
    SHOW(cudaGraphNodeSetEnabled(exec, copy, 0), replay(exec));
    SHOW(cudaGraphNodeSetEnabled(exec, kernel, 1), replay(exec));
    SHOW(cudaGraphNodeSetEnabled(exec, host, 0));
    SHOW(cudaGraphNodeGetEnabled(exec, host, &enabled), enabled);
}

// Updates `exec` from a clone of `graph` that the statement has changed; `n` holds the clone's nodes.
#define UPDATE(...) do { cudaGraph_t clone; cudaGraphNode_t n[8]; size_t count = 8; cudaGraphExecUpdateResultInfo info; \
    OK(cudaGraphInstantiate(&exec, graph)); OK(cudaGraphClone(&clone, graph)); OK(cudaGraphGetNodes(clone, n, &count)); __VA_ARGS__; \
    int code = cudaGraphExecUpdate(exec, clone, &info), at = -1, from = -1; OK(cudaGraphGetNodes(clone, n, &(count = 8))); \
    for (int i = 0; i < count; i++) { if (n[i] == info.errorNode) at = i; if (n[i] == info.errorFromNode) from = i; } \
    printf("%s: %d, result %d at %d from %d, replay %d\n", #__VA_ARGS__, code, info.result, at, from, replay(exec)); } while (0)

static void updates() {
    start();
    int *device;
    cudaGraphNode_t copy, fill;
    OK(cudaMalloc(&device, 64));
    cudaGraphNode_t first = add_append(graph, 1), second = add_append(graph, 2, first);
    cudaMemsetParams rows = {device, 8, 1, 4, 1, 2};
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &second, 1, digits + 1, device, 4, cudaMemcpyDeviceToHost));
    OK(cudaGraphAddMemsetNode(&fill, graph, &copy, 1, &rows));
    cudaKernelNodeParams k = *appending(1);
    k.func = (void *)subtract;
    cudaKernelNodeAttrValue one = {};
    one.cooperative = 1;
    UPDATE(cudaGraphKernelNodeSetParams(n[1], &k));
    UPDATE(cudaGraphKernelNodeSetParams(n[1], appending(5)));
    UPDATE(cudaGraphNodeSetEnabled(exec, first, 0));
    UPDATE(add_append(clone, 3, n[3]));
    UPDATE(cudaGraphDestroyNode(n[3]));
    UPDATE(cudaGraphAddDependencies(clone, n, n + 2, nullptr, 1));
    UPDATE(cudaGraphRemoveDependencies(clone, n + 2, n + 3, nullptr, 1), cudaGraphAddDependencies(clone, n, n + 3, nullptr, 1));
    UPDATE(cudaGraphKernelNodeSetParams(n[1], appending(5)), cudaGraphDestroyNode(n[3]), add_append(clone, 3, n[2]));
    UPDATE(cudaGraphDestroyNode(n[0]), n[0] = add_append(clone, 7), cudaGraphAddDependencies(clone, n, n + 1, nullptr, 1));
    UPDATE(cudaGraphMemcpyNodeSetParams1D(n[2], digits + 2, device + 1, 8, cudaMemcpyDeviceToHost));
    UPDATE(cudaGraphMemcpyNodeSetParams1D(n[2], device + 4, device, 4, cudaMemcpyDeviceToDevice));
    UPDATE(rows.value = 9, cudaGraphMemsetNodeSetParams(n[3], &rows));
    UPDATE(rows.height = 3, cudaGraphMemsetNodeSetParams(n[3], &rows));
    UPDATE(cudaGraphKernelNodeSetAttribute(n[0], cudaLaunchAttributeCooperative, &one));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, first, appending(8)), replay(exec));
    SHOW(cudaGraphExecUpdate(exec, graph, nullptr));
}

static void show_graph_memory() {
    uint64_t used, used_high, reserved;
    OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
    OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &used_high));
    OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &reserved));
    VALUES(used, used_high, reserved);
}

static void captured_memory() {
    start();
    int *p, *outside;
    cudaGraph_t clone;
    cudaGraphExec_t again;
    cudaGraphNode_t node;
    size_t one = 1;
    OK(cudaMallocAsync(&outside, 4, stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaMallocAsync(&p, 1000, stream));
    OK(cudaMemsetAsync(p, 1, 1000, stream));
    move<<<1, 1, 0, stream>>>(digits, p);
    SHOW(cudaFreeAsync(outside, stream));
    SHOW(cudaFreeAsync(p, stream));
    SHOW(cudaFreeAsync(p, stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
    show_shape(graph);
    show_graph_memory();
    SHOW(cudaGraphInstantiate(&exec, graph), replay(exec), replay(exec));
    show_graph_memory();
    SHOW(cudaGraphInstantiate(&again, graph));
    SHOW(cudaGraphClone(&clone, graph));
    OK(cudaGraphGetNodes(graph, &node, &one));
    SHOW(cudaGraphDestroyNode(node));
    SHOW(cudaFree(p));
    SHOW(cudaGraphExecDestroy(exec));
    SHOW(cudaGraphInstantiate(&exec, graph));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&p, 1000, stream));
    OK(cudaMemsetAsync(p, 2, 1000, stream));
    move<<<1, 1, 0, stream>>>(digits, p);
    OK(cudaFreeAsync(p, stream));
    OK(cudaStreamEndCapture(stream, &clone));
    cudaGraphExecUpdateResultInfo info;
    SHOW(cudaGraphExecUpdate(exec, clone, &info), replay(exec));
    VALUES(info.result);
    SHOW(cudaDeviceGraphMemTrim(0));
    show_graph_memory();
    uint64_t value = 0;
    SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemHigh, &value));
    SHOW(cudaDeviceSetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &value));
    SHOW(cudaDeviceGraphMemTrim(1));
    show_graph_memory();
}

static void lasting_memory() {
    start();
    cudaGraph_t freeing, parent;
    cudaGraphNode_t allocation, fill, node;
    cudaMemAllocNodeParams wanted = {{cudaMemAllocationTypePinned}}, got;
    wanted.poolProps.location = {cudaMemLocationTypeDevice, 0};
    SHOW(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &wanted));
    wanted.bytesize = 64;
    OK(cudaGraphCreate(&graph, 0));
    SHOW(cudaGraphAddMemAllocNode(&allocation, graph, nullptr, 0, &wanted));
    SHOW(cudaGraphMemAllocNodeGetParams(allocation, &got), got.dptr == wanted.dptr, got.bytesize, got.poolProps.location.type);
    void *p = wanted.dptr, *seen;
    cudaMemsetParams set = {p, 0, 42, 4, 16, 1};
    OK(cudaGraphAddMemsetNode(&fill, graph, &allocation, 1, &set));
    SHOW(cudaGraphRemoveDependencies(graph, &allocation, &fill, nullptr, 1));
    SHOW(cudaGraphInstantiate(&exec, graph), replay(exec));
    SHOW(cudaMemcpy(digits, p, 4, cudaMemcpyDeviceToHost), *digits);
    SHOW(cudaGraphLaunch(exec, stream));
    SHOW(cudaFreeAsync(p, stream), replay(exec));
    SHOW(cudaFree(p), replay(exec));
    OK(cudaGraphCreate(&freeing, 0));
    SHOW(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, digits));
    SHOW(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, p), run(freeing));
    VALUES(run(freeing));
    SHOW(cudaGraphMemFreeNodeGetParams(node, &seen), seen == p);
    SHOW(cudaGraphAddMemFreeNode(&node, freeing, nullptr, 0, p));
    SHOW(cudaGraphAddMemFreeNode(&node, graph, &fill, 1, p));
    OK(cudaGraphCreate(&parent, 0));
    SHOW(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, graph));
    OK(cudaGraphExecDestroy(exec));
    SHOW(cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch), replay(exec), replay(exec));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
    SHOW(cudaMemcpy(digits, p, 4, cudaMemcpyDeviceToHost), *digits);
    SHOW(cudaFree(p));
}

int main() {
    SECTION(instantiation());
    SECTION(setters());
    SECTION(updates());
    SECTION(captured_memory());
    SECTION(lasting_memory());
}
