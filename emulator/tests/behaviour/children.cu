// nvcc -ptx -rdc=true -arch=sm_90 children.cu
#include <cstdlib>
#define KERNEL extern "C" __global__ void

// data[0] counts the entries, which follow it.
KERNEL note(int* data, int value) { data[++data[0]] = value; }

KERNEL middle(int* data, int value) {
    note<<<1, 1, 0, cudaStreamTailLaunch>>>(data, value + 2);
    note<<<1, 1>>>(data, value + 1);
}

KERNEL order(int* data) {
    __shared__ cudaStream_t stream;
    cudaEvent_t event;
    middle<<<1, 1, 0, cudaStreamTailLaunch>>>(data, 30);
    note<<<1, 1, 0, cudaStreamTailLaunch>>>(data, 40);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    middle<<<1, 1, 0, stream>>>(data, 10);
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(0, event, 0);
    note<<<1, 1>>>(data, 20);
}

KERNEL wide(int* data) {
    for (volatile int delay = blockIdx.x % 3 * 2000; delay > 0; delay = delay - 1) {}
    note<<<1, 1, 0, cudaStreamFireAndForget>>>(data, 2 * blockIdx.x + threadIdx.x);
}

KERNEL errors(int* data) {
    note<<<1, threadIdx.x % 2 * 2000 + 1>>>(data + 8, 0);
    data[threadIdx.x] = cudaGetLastError();
}

KERNEL gather(int* data, int* heap) {
    for (int i = 0; i < 4; i++) data[i] = heap[i];
    cudaFree(heap);
}

KERNEL copies(int* data) {
    int* heap;
    cudaMalloc(&heap, 16);
    cudaDeviceGetAttribute(data + 8, cudaDevAttrMultiProcessorCount, 0);
    cudaMemset2DAsync(heap, 8, 1, 4, 2);
    cudaMemcpyAsync(heap + 1, data + 8, 4, cudaMemcpyDeviceToDevice);
    cudaMemcpyAsync(heap + 3, heap + 1, 4, cudaMemcpyDeviceToDevice);
    gather<<<1, 1>>>(data, heap);
}

KERNEL unwritten(int* data) { gather<<<1, 1>>>(data, (int*)malloc(16)); }

KERNEL hasty_free(int*) {
    void* heap = malloc(16);
    cudaMemsetAsync(heap, 0, 16);
    free(heap);
}

KERNEL long_memset(int* data) { cudaMemsetAsync(data, 0, 1025); }

KERNEL bad_child(int* data) {
    note<<<1, 1>>>(nullptr, 1);
    note<<<1, 1>>>(data, 2);
}

KERNEL endless(int* data) {
    data[0]++;
    endless<<<1, 1, 0, cudaStreamTailLaunch>>>(data);
}

KERNEL roomy(int* data) {
    note<<<1, 1, 60000>>>(data + 1, 7);
    data[0] = cudaGetLastError();
}

KERNEL unsupported(int* data) {
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(data, (void*)note, 32, 0);
}
