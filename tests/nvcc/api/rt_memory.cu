// Device, pinned, registered and managed memory; copies, fills and symbols.
#include "show.h"

__device__ int numbers[4] = {1, 2, 3, 4};
__managed__ int shared_number = 6;
static int not_a_symbol;

#define DESCRIBE(p) do { cudaPointerAttributes a; printf("%s: ", #p); \
    SHOW(cudaPointerGetAttributes(&a, p), a.type, a.device, a.devicePointer == (p), a.hostPointer == (p)); } while (0)

static void allocation() {
    char *p = (char *)1, *pinned, local;
    size_t pitch, available, total;
    SHOW(cudaMalloc(&p, 0), p == nullptr);
    SHOW(cudaMalloc((void **)nullptr, 4));
    SHOW(cudaMalloc(&p, -1));
    SHOW(cudaMalloc(&p, 100), (size_t)p % 256);
    DESCRIBE(p + 99);
    DESCRIBE(&local);
    DESCRIBE((void *)nullptr);
    SHOW(cudaFreeHost(p));
    SHOW(cudaFree(p));
    SHOW(cudaFree(p));
    SHOW(cudaFree(&local));
    for (int width : {0, 1, 512, 513, 5000}) SHOW(cudaMallocPitch(&p, &pitch, width, 3), width, pitch, p != nullptr);
    cudaPitchedPtr box;
    SHOW(cudaMalloc3D(&box, {100, 3, 2}), box.pitch, box.xsize, box.ysize);
    SHOW(cudaMemGetInfo(&available, &total), available < total);
    unsigned flags;
    for (int wanted : {0, 1, 2, 4, 7, 8}) {
        SHOW(cudaHostAlloc(&pinned, 64, wanted), wanted);
        if (wanted < 8) SHOW(cudaHostGetFlags(&flags, pinned), flags);
    }
    SHOW(cudaMallocHost(&pinned, 0), pinned == nullptr);
    OK(cudaMallocHost(&pinned, 64));
    DESCRIBE(pinned + 1);
    SHOW(cudaHostGetDevicePointer(&p, pinned + 8, 0), p - pinned);
    SHOW(cudaHostGetDevicePointer(&p, pinned, 1));
    SHOW(cudaHostGetDevicePointer(&p, &local, 0));
    SHOW(cudaHostGetFlags(&flags, &local));
    SHOW(cudaHostRegister(pinned, 64, 0));
    SHOW(cudaHostUnregister(pinned));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(pinned + 1));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaFreeHost(nullptr));
    SHOW(cudaFreeHost(&local));
    char *mine = (char *)aligned_alloc(4096, 16384);
    SHOW(cudaHostRegister(mine, 0, 0));
    SHOW(cudaHostRegister(nullptr, 64, 0));
    SHOW(cudaHostRegister(mine, 8192, 0x100));
    SHOW(cudaHostRegister(mine, 8192, cudaHostRegisterMapped));
    SHOW(cudaHostRegister(mine + 4096, 8192, 0));
    DESCRIBE(mine + 5);
    SHOW(cudaHostGetFlags(&flags, mine), flags);
    SHOW(cudaFreeHost(mine));
    SHOW(cudaHostUnregister(mine + 4096));
    SHOW(cudaHostUnregister(mine));
    SHOW(cudaHostUnregister(mine));
}

static void managed() {
    char *p, *device;
    int n;
    const cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0}, cpu = {cudaMemLocationTypeHost, 0}, absent = {cudaMemLocationTypeDevice, 5};
    OK(cudaMalloc(&device, 64));
    SHOW(cudaMallocManaged(&p, 0), p == nullptr);
    SHOW(cudaMallocManaged(&p, 64, 0));
    SHOW(cudaMallocManaged(&p, 64, cudaMemAttachHost));
    SHOW(cudaMallocManaged(&p, 8192), p[0]);
    DESCRIBE(p + 1);
    DESCRIBE(&shared_number);
    for (int round = 0; round < 2; round++) {
        SHOW(cudaMemRangeGetAttribute(&n, 4, cudaMemRangeAttributeReadMostly, p, 8192), n);
        SHOW(cudaMemRangeGetAttribute(&n, 4, cudaMemRangeAttributePreferredLocation, p, 8192), n);
        SHOW(cudaMemRangeGetAttribute(&n, 4, cudaMemRangeAttributeAccessedBy, p, 8192), n);
        SHOW(cudaMemRangeGetAttribute(&n, 4, cudaMemRangeAttributeLastPrefetchLocation, p, 8192), n);
        OK(cudaMemAdvise(p, 8192, cudaMemAdviseSetReadMostly, gpu));
        OK(cudaMemAdvise(p, 8192, cudaMemAdviseSetPreferredLocation, cpu));
        OK(cudaMemAdvise(p, 8192, cudaMemAdviseSetAccessedBy, gpu));
        OK(cudaMemPrefetchAsync(p, 8192, gpu, 0));
        OK(cudaDeviceSynchronize());
    }
    SHOW(cudaMemPrefetchAsync(p, 8192, absent, 0));
    SHOW(cudaMemPrefetchAsync(device, 64, gpu, 0));
    SHOW(cudaMemAdvise(device, 64, cudaMemAdviseSetReadMostly, gpu));
    SHOW(cudaMemAdvise(p, 64, (cudaMemoryAdvise)99, gpu));
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    SHOW(cudaStreamAttachMemAsync(stream, p));
    SHOW(cudaStreamAttachMemAsync(0, p));
    SHOW(cudaStreamAttachMemAsync(stream, device));
    SHOW(cudaFreeHost(p));
    SHOW(cudaFree(p));
}

static void copies() {
    char *d, *e, h[64] = "abcdefghijklmnopqrstuvwxyz", back[64] = {};
    OK(cudaMalloc(&d, 64));
    OK(cudaMalloc(&e, 64));
    SHOW(cudaMemcpy(d, h, 64, cudaMemcpyDefault));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, h, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, nullptr, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(back, h, 4, cudaMemcpyHostToHost), back[3]);
    SHOW(cudaMemcpy(back, h, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(back, h, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(back, d, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(d, h, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, h, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(back, d, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(e, d, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(e, d, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(d, h, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(d + 1, h, 64, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyPeer(e, 0, d, 0, 64));
    SHOW(cudaMemcpyPeer(e, 1, d, 0, 64));
    SHOW(cudaMemcpyPeerAsync(e, 0, d, 0, 64));
    SHOW(cudaMemcpyAsync(back, e, 64, cudaMemcpyDeviceToHost), back[25]);
    SHOW(cudaMemset(d, 0x141, 3));
    SHOW(cudaMemset(d, 0, 65));
    SHOW(cudaMemset(h, 0, 4));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemset2D(d + 4, 4, '-', 2, 3));
    SHOW(cudaMemset2D(d, 4, 0, 5, 2));
    SHOW(cudaMemset2D(d, 32, 0, 4, 3));
    SHOW(cudaMemcpy2D(back, 3, d, 4, 3, 5, cudaMemcpyDeviceToHost));
    puts(back);
    SHOW(cudaMemcpy2D(back, 2, d, 4, 3, 5, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy2D(back, 4, d, 32, 4, 3, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy2D(back, 0, d, 0, 0, 3, cudaMemcpyDeviceToHost));
    cudaMemcpy3DParms box = {};
    SHOW(cudaMemcpy3D(&box));
    box.srcPtr = {e, 4, 4, 3}, box.srcPos = {1, 1, 0}, box.dstPtr = {back, 2, 2, 2}, box.extent = {2, 2, 2}, box.kind = cudaMemcpyDefault;
    SHOW(cudaMemcpy3D(&box));
    puts(back);
    box.extent.width = 3;
    SHOW(cudaMemcpy3D(&box));
    box.extent = {2, 3, 2};
    SHOW(cudaMemcpy3D(&box));
    SHOW(cudaMemset3D({e, 4, 4, 3}, '+', {1, 2, 2}));
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    void *targets[] = {e + 1, e + 5};
    const void *sources[] = {"12", "345"};
    size_t sizes[] = {2, 3}, first = 0;
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};
    SHOW(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &order, &first, 1, stream));
    OK(cudaMemcpy(back, e, 64, cudaMemcpyDeviceToHost));
    puts(back);
}

static void symbols() {
    int h[4] = {}, *p;
    size_t size;
    SHOW(cudaGetSymbolSize(&size, numbers), size);
    SHOW(cudaGetSymbolSize(&size, not_a_symbol), size);
    SHOW(cudaGetSymbolAddress((void **)&p, "numbers"));
    SHOW(cudaGetSymbolAddress((void **)&p, numbers));
    DESCRIBE(p);
    SHOW(cudaFree(p));
    SHOW(cudaMemcpyFromSymbol(h, numbers, 8, 8), h[0], h[1]);
    SHOW(cudaMemcpyFromSymbol(h, numbers, 8, 12));
    SHOW(cudaMemcpyFromSymbol(h, numbers, 8, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyToSymbol(numbers, h, 8, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyToSymbol(not_a_symbol, h, 4));
    SHOW(cudaMemcpyToSymbolAsync(numbers, p + 3, 4, 0, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpyFromSymbolAsync(h, numbers, 16, 0, cudaMemcpyDefault), h[0], h[1]);
    SHOW(cudaMemcpyFromSymbol(h, shared_number, 4), h[0]);
}

int main() {
    SECTION(allocation());
    SECTION(managed());
    SECTION(copies());
    SECTION(symbols());
}
