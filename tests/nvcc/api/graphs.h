// What the programs about graphs share.
#include "show.h"

__global__ void append(int *log, int digit) { *log = *log * 10 + digit; }

static int *digits;
static cudaStream_t stream;
static cudaGraph_t graph;
static cudaGraphExec_t exec;

static void start() {
    OK(cudaMallocHost(&digits, 64));
    memset(digits, 0, 64);
    OK(cudaStreamCreate(&stream));
    OK(cudaGraphCreate(&graph, 0));
}

// The parameters of append(digits, digit). They last until the next call.
static cudaKernelNodeParams *appending(int digit) {
    static int argument;
    static void *args[] = {&digits, &argument};
    static cudaKernelNodeParams params;
    argument = digit;
    params = {(void *)append, 1, 1, 0, args};
    return &params;
}

static cudaGraphNode_t add_append(cudaGraph_t to, int digit, cudaGraphNode_t after = nullptr) {
    cudaGraphNode_t node;
    OK(cudaGraphAddKernelNode(&node, to, &after, after != nullptr, appending(digit)));
    return node;
}

// The digits that one launch appends, or minus its error code.
static int replay(cudaGraphExec_t launched) {
    *digits = 0;
    int code = cudaGraphLaunch(launched, stream);
    if (!code) code = cudaStreamSynchronize(stream);
    return code ? -code : *digits;
}

static int run(cudaGraph_t launched) {
    cudaGraphExec_t once;
    if (int code = cudaGraphInstantiate(&once, launched)) return -code;
    int result = replay(once);
    OK(cudaGraphExecDestroy(once));
    return result;
}

// Prints the nodes' types, then the edges by the nodes' positions.
static void show_shape(cudaGraph_t shown) {
    cudaGraphNode_t nodes[16], from[16], to[16];
    cudaGraphEdgeData data[16];
    size_t count = 16, edges = 16;
    OK(cudaGraphGetNodes(shown, nodes, &count));
    OK(cudaGraphGetEdges(shown, from, to, data, &edges));
    auto position = [&](cudaGraphNode_t node) { int i = 0; while (nodes[i] != node) i++; return i; };
    printf("types");
    for (size_t i = 0; i < count; i++) {
        cudaGraphNodeType type;
        OK(cudaGraphNodeGetType(nodes[i], &type));
        printf(" %d", type);
    }
    printf(", edges");
    for (size_t i = 0; i < edges; i++) {
        printf(" %d>%d", position(from[i]), position(to[i]));
        if (data[i].type || data[i].from_port) printf("(type %d, port %d)", data[i].type, data[i].from_port);
    }
    puts("");
}
