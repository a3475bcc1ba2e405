// Graphs through the driver's own structures.
#include "driver.h"

static CUstream stream;
static CUdeviceptr digits;

static int replay(CUgraphExec exec) {
    OK(cuGraphLaunch(exec, stream));
    return word_at(digits);
}

static void append_on_host(void *digit) { *(int *)digits = *(int *)digits * 10 + (intptr_t)digit; }

static void graphs(void) {
    CUmodule module;
    CUlibrary library;
    CUgraph graph, captured;
    CUgraphExec exec;
    CUgraphNode fill, copy, kernel, host, batch, nodes[4];
    CUdeviceptr device;
    CUgraphNodeType type;
    size_t count = 4;
    unsigned digit = 2;
    void *args[] = {&digits, &digit};
    SHOW(cuGraphCreate(&graph, 0));
    OK(cuInit(0));
    SHOW(cuGraphCreate(&graph, 0));
    start();
    OK(cuModuleLoadData(&module, ptx));
    OK(cuStreamCreate(&stream, 0));
    OK(cuMemAllocHost((void **)&digits, 8));
    OK(cuMemAlloc(&device, 8));
    OK(cuGraphCreate(&graph, 0));

    CUDA_MEMSET_NODE_PARAMS set = {device, 0, 1, 4, 1, 1};
    SHOW(cuGraphAddMemsetNode(&fill, graph, NULL, 0, &set, context));
    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = device, .dstMemoryType = CU_MEMORYTYPE_HOST,
        .dstHost = (void *)digits, .WidthInBytes = 4, .Height = 1, .Depth = 1}, seen_box;
    SHOW(cuGraphAddMemcpyNode(&copy, graph, &fill, 1, &box, context));
    SHOW(cuGraphMemcpyNodeGetParams(copy, &seen_box), seen_box.srcMemoryType, seen_box.dstMemoryType, seen_box.srcDevice == device, seen_box.srcPitch, seen_box.srcHeight);
    CUDA_KERNEL_NODE_PARAMS k = {NULL, 1, 1, 1, 1, 1, 1, 0, args}, seen;
    SHOW(cuGraphAddKernelNode(&kernel, graph, &copy, 1, &k));
    OK(cuModuleGetFunction(&k.func, module, "append"));
    CUfunction append = k.func;
    SHOW(cuGraphAddKernelNode(&kernel, graph, &copy, 1, &k));
    SHOW(cuGraphKernelNodeGetParams(kernel, &seen), seen.func == append, seen.kern == NULL, seen.ctx == context, *(int *)seen.kernelParams[1]);
    CUgraphNodeParams any = {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {append_on_host, (void *)3}};
    SHOW(cuGraphAddNode(&host, graph, &kernel, NULL, 1, &any));
    CUstreamBatchMemOpParams write = {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, device + 4, {9}}};
    CUDA_BATCH_MEM_OP_NODE_PARAMS operations = {context, 1, &write}, seen_operations;
    SHOW(cuGraphAddBatchMemOpNode(&batch, graph, &host, 1, &operations));
    SHOW(cuGraphBatchMemOpNodeGetParams(batch, &seen_operations), seen_operations.count, seen_operations.paramArray->writeValue.value);
    SHOW(cuGraphInstantiate(&exec, graph, 0), replay(exec), word_at(device + 4));
    write.writeValue.value = 10;
    SHOW(cuGraphExecBatchMemOpNodeSetParams(exec, batch, &operations), replay(exec), word_at(device + 4));
    set.value = 4;
    SHOW(cuGraphExecMemsetNodeSetParams(exec, fill, &set, context), replay(exec));
    box.srcXInBytes = 4, box.srcPitch = 8;
    SHOW(cuGraphExecMemcpyNodeSetParams(exec, copy, &box, context), replay(exec));
    OK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&k.kern, library, "append"));
    k.func = NULL, digit = 5;
    SHOW(cuGraphExecKernelNodeSetParams(exec, kernel, &k), replay(exec));
    struct { CUdeviceptr log; unsigned digit; } packed = {digits, 6};
    size_t size = 12;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    k.kernelParams = NULL, k.extra = extra;
    SHOW(cuGraphKernelNodeSetParams(kernel, &k));
    SHOW(cuGraphKernelNodeGetParams(kernel, &seen), seen.func != NULL, seen.kern == k.kern, seen.kernelParams != NULL, seen.extra != NULL);
    CUgraphExecUpdateResultInfo info;
    SHOW(cuGraphExecUpdate(exec, graph, &info), info.result, replay(exec));

    SHOW(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    OK(cuMemsetD16Async(device, 7, 2, stream));
    OK(cuMemcpyDtoHAsync((void *)digits, device, 4, stream));
    OK(cuLaunchKernel(append, 1, 1, 1, 1, 1, 1, 0, stream, args, NULL));
    OK(cuStreamWriteValue32(stream, device + 4, 11, 0));
    SHOW(cuStreamEndCapture(stream, &captured));
    OK(cuGraphGetNodes(captured, nodes, &count));
    for (size_t i = 0; i < count; i++) SHOW(cuGraphNodeGetType(nodes[i], &type), type);
    SHOW(cuGraphMemsetNodeGetParams(nodes[0], &set), set.dst == device, set.pitch, set.value, set.elementSize, set.width, set.height);
    SHOW(cuGraphMemcpyNodeGetParams(nodes[1], &box), box.srcMemoryType, box.dstMemoryType, box.WidthInBytes, box.Height, box.Depth, box.srcPitch, box.srcHeight);
    SHOW(cuGraphExecDestroy(exec));
    CUDA_GRAPH_INSTANTIATE_PARAMS how = {0};
    SHOW(cuGraphInstantiateWithParams(&exec, captured, &how), how.result_out);
    SHOW(cuGraphDestroy(captured), replay(exec), word_at(device + 4));
    SHOW(cuGraphLaunch(NULL, stream));
    SHOW(cuGraphDestroy(NULL));
}

int main(void) { SECTION(graphs()); }
