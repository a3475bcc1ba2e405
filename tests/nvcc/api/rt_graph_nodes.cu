// Graphs built node by node: edges, every kind of node, clones and user objects.
#include "graphs.h"

__device__ int symbol[2];

static void edges() {
    start();
    cudaGraph_t other, clone;
    cudaGraphNode_t node, found[4], ends[4];
    size_t n = 4;
    SHOW(cudaGraphCreate(&other, 1));
    OK(cudaGraphCreate(&other, 0));
    VALUES(run(other));
    cudaGraphNode_t a = add_append(graph, 1), b = add_append(graph, 2), c = add_append(graph, 3), foreign = add_append(other, 9);
    cudaGraphNode_t twice[] = {a, a};
    SHOW(cudaGraphAddEmptyNode(&node, graph, &foreign, 1));
    SHOW(cudaGraphAddEmptyNode(&node, graph, twice, 2));
    SHOW(cudaGraphAddEmptyNode(&node, graph, nullptr, 1));
    SHOW(cudaGraphAddEmptyNode(&node, nullptr, nullptr, 0));
    SHOW(cudaGraphAddEmptyNode(nullptr, graph, nullptr, 0));
    SHOW(cudaGraphAddDependencies(graph, &c, &a, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &b, &a, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &c, &b, nullptr, 1), run(graph));
    SHOW(cudaGraphAddDependencies(graph, &c, &a, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &a, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &foreign, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, nullptr, nullptr, nullptr, 0));
    show_shape(graph);
    SHOW(cudaGraphGetRootNodes(graph, found, &n), n, found[0] == c, found[1] == nullptr);
    SHOW(cudaGraphGetNodes(graph, found, &(n = 2)), n, found[1] == b);
    SHOW(cudaGraphGetNodes(graph, found, &(n = 0)), n);
    SHOW(cudaGraphGetNodes(graph, found, nullptr));
    SHOW(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &n), n);
    SHOW(cudaGraphGetEdges(graph, found, nullptr, nullptr, &n), n);
    SHOW(cudaGraphNodeGetDependencies(a, found, nullptr, &(n = 4)), n, found[0] == c);
    SHOW(cudaGraphNodeGetDependentNodes(c, found, nullptr, &(n = 4)), n, found[0] == a);
    SHOW(cudaGraphAddDependencies(graph, &a, &c, nullptr, 1), run(graph));
    cudaGraphInstantiateParams how = {};
    SHOW(cudaGraphInstantiateWithParams(&exec, graph, &how));
    VALUES(how.result_out, how.errNode_out != nullptr);
    SHOW(cudaGraphRemoveDependencies(graph, &a, &c, nullptr, 1));
    SHOW(cudaGraphRemoveDependencies(graph, &a, &c, nullptr, 1));
    SHOW(cudaGraphClone(&clone, graph));
    SHOW(cudaGraphNodeFindInClone(&node, foreign, clone));
    SHOW(cudaGraphNodeFindInClone(&node, b, graph));
    SHOW(cudaGraphNodeFindInClone(&node, b, clone), node != b);
    SHOW(cudaGraphDestroyNode(node), run(clone), run(graph));
    SHOW(cudaGraphNodeFindInClone(&node, b, clone));
    show_shape(clone);
    cudaGraphEdgeData early = {cudaGraphKernelNodePortProgrammatic, 0, cudaGraphDependencyTypeProgrammatic};
    node = add_append(other, 8);
    SHOW(cudaGraphAddDependencies(other, &foreign, &node, &early, 1));
    SHOW(cudaGraphGetEdges(other, found, ends, nullptr, &(n = 4)));
    SHOW(cudaGraphNodeGetDependencies(node, nullptr, nullptr, &n), n);
    SHOW(cudaGraphRemoveDependencies(other, &foreign, &node, nullptr, 1));
    OK(cudaGraphAddEmptyNode(&node, other, nullptr, 0));
    SHOW(cudaGraphAddDependencies(other, &foreign, &node, &early, 1));
    show_shape(other);
    SHOW(cudaGraphDebugDotPrint(graph, "/dev/null", cudaGraphDebugDotFlagsVerbose));
    SHOW(cudaGraphDebugDotPrint(graph, "absent/graph.dot", 0));
    SHOW(cudaGraphDestroy(nullptr));
    SHOW(cudaGraphDestroyNode(nullptr));
    SHOW(cudaGraphLaunch(nullptr, stream));
    SHOW(cudaGraphExecDestroy(nullptr));
}

static void kernels() {
    start();
    cudaGraphNode_t node = add_append(graph, 4), second;
    cudaKernelNodeParams k;
    cudaMemsetParams fill;
    SHOW(cudaGraphKernelNodeGetParams(node, &k), k.func == append, k.gridDim.x, k.blockDim.z, *(int *)k.kernelParams[1], k.extra == nullptr);
    SHOW(cudaGraphKernelNodeSetParams(node, &k), run(graph));
    SHOW(cudaGraphKernelNodeSetParams(node, appending(5)), run(graph));
    SHOW(cudaGraphMemsetNodeGetParams(node, &fill));
    k = *appending(1), k.blockDim = 2000;
    SHOW(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &k));
    k = *appending(1), k.func = (void *)start;
    SHOW(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &k));
    k = *appending(1), k.kernelParams = nullptr;
    SHOW(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &k));
    SHOW(cudaGraphAddKernelNode(&second, graph, nullptr, 0, nullptr));
    cudaKernelNodeAttrValue value = {};
    for (int id : {1, 2, 3, 4, 5, 6, 8, 9, 10, 99}) SHOW(cudaGraphKernelNodeGetAttribute(node, (cudaLaunchAttributeID)id, &(value = {})), id, value.priority);
    value = {}, value.priority = -2;
    SHOW(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributePriority, &value));
    value.cooperative = 1;
    SHOW(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeCooperative, &value));
    value.clusterDim = {2, 1, 1};
    SHOW(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &value));
    second = add_append(graph, 6, node);
    SHOW(cudaGraphKernelNodeCopyAttributes(node, second));
    for (auto each : {node, second}) SHOW(cudaGraphKernelNodeGetAttribute(each, cudaLaunchAttributePriority, &value), value.priority);
    for (auto each : {node, second}) SHOW(cudaGraphKernelNodeGetAttribute(each, cudaLaunchAttributeCooperative, &value), value.cooperative);
    cudaGraphNodeParams any = {cudaGraphNodeTypeKernel};
    any.kernel.func = (void *)append, any.kernel.gridDim = any.kernel.blockDim = dim3(1), any.kernel.kernelParams = appending(7)->kernelParams;
    SHOW(cudaGraphAddNode(&node, graph, &second, nullptr, 1, &any), run(graph));
    SHOW(cudaGraphNodeSetParams(second, &any), run(graph));
    any.reserved2 = 1;
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &any));
    cudaGraphNodeParams empty = {cudaGraphNodeTypeEmpty}, unknown = {(cudaGraphNodeType)99};
    SHOW(cudaGraphNodeSetParams(second, &empty));
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &empty));
    SHOW(cudaGraphNodeSetParams(node, &empty));
    SHOW(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &unknown));
}

static void transfers() {
    start();
    int *device, pageable = 3;
    cudaGraphNode_t fill, in, out, node;
    OK(cudaMalloc(&device, 64));
    cudaMemsetParams set = {device, 8, 0x10203, 2, 2, 3}, got;
    SHOW(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &set));
    SHOW(cudaGraphMemsetNodeGetParams(fill, &got), got.dst == device, got.pitch, got.value, got.elementSize, got.width, got.height);
    SHOW(cudaGraphAddMemcpyNode1D(&out, graph, &fill, 1, digits, device + 2, 4, cudaMemcpyDeviceToHost), run(graph));
    set.value = 0x203;
    SHOW(cudaGraphMemsetNodeSetParams(fill, &set), run(graph));
    for (cudaMemsetParams bad : {cudaMemsetParams{device, 0, 1, 3, 2, 1}, {device, 0, 1, 4, 17, 1}, {device, 0, 1, 4, 0, 1}, {device, 0, 1, 4, 1, 0},
                                 {device, 4, 1, 4, 2, 2}, {nullptr, 0, 1, 4, 1, 1}, {&pageable, 0, 1, 4, 1, 1}})
        SHOW(cudaGraphAddMemsetNode(&node, graph, nullptr, 0, &bad));
    cudaMemcpy3DParms copy;
    SHOW(cudaGraphMemcpyNodeGetParams(out, &copy), copy.kind, copy.srcPtr.ptr == device + 2, copy.dstPtr.ptr == digits, copy.extent.width, copy.extent.height, copy.extent.depth);
    VALUES(copy.srcPtr.pitch, copy.srcPtr.xsize, copy.srcPtr.ysize);
    copy = {}, copy.srcPtr = {device, 8, 8, 3}, copy.srcPos = {1, 1, 0}, copy.dstPtr = {digits, 1, 1, 2}, copy.extent = {1, 2, 1}, copy.kind = cudaMemcpyDefault;
    SHOW(cudaGraphMemcpyNodeSetParams(out, &copy), run(graph));
    SHOW(cudaGraphMemcpyNodeGetParams(out, &copy), copy.kind, copy.srcPtr.ptr == device, copy.srcPos.x, copy.srcPos.y, copy.srcPtr.pitch, copy.srcPtr.xsize, copy.srcPtr.ysize);
    SHOW(cudaGraphAddMemcpyNode(&node, graph, &out, 1, &copy));
    OK(cudaGraphDestroyNode(node));
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, digits, device, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, digits, device + 1, 64, cudaMemcpyDeviceToHost));
    SHOW(cudaGraphAddMemcpyNodeToSymbol(&in, graph, &fill, 1, symbol, &pageable, 4, 8, cudaMemcpyHostToDevice));
    SHOW(cudaGraphAddMemcpyNodeToSymbol(&in, graph, &fill, 1, symbol, &pageable, 4, 4, cudaMemcpyHostToDevice));
    OK(cudaGraphAddDependencies(graph, &in, &out, nullptr, 1));
    SHOW(cudaGraphMemcpyNodeSetParamsFromSymbol(out, digits, symbol, 4, 4, cudaMemcpyDeviceToHost), run(graph));
    OK(cudaGraphInstantiate(&exec, graph));
    pageable = 4;
    VALUES(replay(exec));
    SHOW(cudaGraphMemcpyNodeSetParamsToSymbol(in, symbol, device, 4, 4, cudaMemcpyDeviceToDevice), run(graph));
    SHOW(cudaGraphMemcpyNodeSetParams1D(out, digits, &pageable, 4, cudaMemcpyHostToHost), run(graph));
    SHOW(cudaGraphMemcpyNodeSetParams1D(fill, digits, device, 4, cudaMemcpyDeviceToHost));
}

static void append_on_host(void *digit) { *digits = *digits * 10 + (intptr_t)digit; }

static void hosts_children_and_events() {
    start();
    cudaGraph_t inner, embedded;
    cudaGraphNode_t host, child, record, wait, node;
    cudaEvent_t event, other, seen;
    cudaHostNodeParams call = {append_on_host, (void *)1};
    SHOW(cudaGraphAddHostNode(&host, graph, nullptr, 0, &call), run(graph));
    call.userData = (void *)2;
    SHOW(cudaGraphHostNodeSetParams(host, &call), run(graph));
    SHOW(cudaGraphHostNodeGetParams(host, &(call = {})), call.fn == append_on_host, call.userData);
    OK(cudaGraphCreate(&inner, 0));
    node = add_append(inner, 3);
    SHOW(cudaGraphAddChildGraphNode(&child, graph, &host, 1, inner));
    add_append(inner, 9, node);
    SHOW(cudaGraphChildGraphNodeGetGraph(child, &embedded), embedded != inner, run(graph));
    SHOW(cudaGraphNodeFindInClone(&node, node, embedded));
    size_t one = 1;
    OK(cudaGraphGetNodes(embedded, &node, &one));
    add_append(embedded, 4, node);
    VALUES(run(graph), run(embedded));
    SHOW(cudaGraphChildGraphNodeGetGraph(host, &embedded));
    OK(cudaEventCreate(&event));
    OK(cudaEventCreate(&other));
    SHOW(cudaGraphAddEventRecordNode(&record, graph, &child, 1, other));
    SHOW(cudaGraphAddEventWaitNode(&wait, graph, &record, 1, event));
    SHOW(cudaGraphEventRecordNodeSetEvent(record, event));
    SHOW(cudaGraphEventWaitNodeSetEvent(wait, other));
    SHOW(cudaGraphEventRecordNodeGetEvent(record, &seen), seen == event);
    SHOW(cudaGraphEventWaitNodeGetEvent(wait, &seen), seen == other);
    SHOW(cudaGraphEventWaitNodeGetEvent(record, &seen));
    show_shape(graph);
    call.fn = [](void *) { while (!((volatile int *)digits)[1]) usleep(100); };
    OK(cudaGraphHostNodeSetParams(host, &call));
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaEventRecord(other, stream));
    *digits = 0;
    OK(cudaGraphLaunch(exec, stream));
    SHOW(cudaEventQuery(event));
    SHOW(cudaGraphExecDestroy(exec));
    digits[1] = 1;
    SHOW(cudaEventSynchronize(event), *digits);
    float ms;
    SHOW(cudaEventElapsedTime(&ms, other, event), ms > 0);
    OK(cudaGraphChildGraphNodeGetGraph(child, &embedded));
    SHOW(cudaGraphDestroy(embedded));
}

static volatile int destroyed;

// A destructor may run later, on another thread.
static int destroyed_within(int milliseconds) {
    while (milliseconds-- && !destroyed) usleep(1000);
    return destroyed;
}

static void user_objects() {
    start();
    cudaUserObject_t object;
    cudaGraph_t clone;
    cudaHostFn_t destroy = [](void *) { destroyed = 1; };
    SHOW(cudaUserObjectCreate(&object, nullptr, destroy, 1, 0));
    SHOW(cudaUserObjectCreate(&object, nullptr, destroy, 0, cudaUserObjectNoDestructorSync));
    SHOW(cudaUserObjectCreate(&object, nullptr, nullptr, 1, cudaUserObjectNoDestructorSync));
    SHOW(cudaUserObjectCreate(&object, nullptr, destroy, 1, cudaUserObjectNoDestructorSync));
    SHOW(cudaUserObjectRetain(object, 0));
    SHOW(cudaUserObjectRetain(object, 2));
    SHOW(cudaGraphRetainUserObject(graph, object, 1, 2));
    SHOW(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    SHOW(cudaGraphRetainUserObject(graph, object, 1, 0));
    SHOW(cudaGraphReleaseUserObject(graph, object, 1));
    SHOW(cudaUserObjectRelease(object, 2));
    OK(cudaGraphClone(&clone, graph));
    OK(cudaGraphInstantiate(&exec, clone));
    OK(cudaGraphDestroy(graph));
    SHOW(cudaGraphDestroy(clone), destroyed_within(100));
    SHOW(cudaGraphExecDestroy(exec), destroyed_within(60000));
}

int main() {
    SECTION(edges());
    SECTION(kernels());
    SECTION(transfers());
    SECTION(hosts_children_and_events());
    SECTION(user_objects());
}
