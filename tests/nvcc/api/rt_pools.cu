// Stream-ordered allocation and memory pools.
#include "show.h"

__global__ void store(int *p, int value) { *p = value; }

static void show_use(cudaMemPool_t pool) {
    uint64_t used, used_high, reserved;
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &used_high));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    VALUES(used, used_high, reserved);
}

static void default_pool() {
    cudaMemPool_t pool, current;
    cudaPointerAttributes a;
    int *p, *q, n;
    uint64_t wide = 0;
    SHOW(cudaDeviceGetDefaultMemPool(&pool, 1));
    SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
    SHOW(cudaDeviceGetMemPool(&current, 0), current == pool);
    for (int i = 1; i < 4; i++) SHOW(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)i, &n), i, n);
    SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &wide), wide);
    SHOW(cudaMemPoolGetAttribute(pool, (cudaMemPoolAttr)99, &wide));
    show_use(pool);
    SHOW(cudaMallocAsync(&p, 0, 0), p == nullptr);
    SHOW(cudaMallocAsync(&p, 1ull << 50, 0));
    SHOW(cudaMallocAsync(&p, 1000, 0), (size_t)p % 256);
    SHOW(cudaMallocAsync(&q, 40 << 20, 0));
    SHOW(cudaPointerGetAttributes(&a, p), a.type);
    show_use(pool);
    store<<<1, 1>>>(p, 8);
    SHOW(cudaMemcpy(&n, p, 4, cudaMemcpyDeviceToHost), n);
    SHOW(cudaFreeAsync(p + 1, 0));
    SHOW(cudaFreeAsync(p, 0));
    SHOW(cudaFreeAsync(q, 0));
    SHOW(cudaFreeAsync(nullptr, 0));
    OK(cudaDeviceSynchronize());
    show_use(pool);
    SHOW(cudaFreeAsync(p, 0));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &wide));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &wide));
    wide = UINT64_MAX;
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &wide));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &wide));
    OK(cudaMallocAsync(&p, 4, 0));
    OK(cudaFreeAsync(p, 0));
    OK(cudaDeviceSynchronize());
    show_use(pool);
    SHOW(cudaMemPoolTrimTo(pool, 0));
    show_use(pool);
    OK(cudaMalloc(&p, 4));
    SHOW(cudaFreeAsync(p, 0));
    OK(cudaMallocAsync(&p, 4, 0));
    SHOW(cudaFree(p));
    SHOW(cudaMemPoolDestroy(pool));
}

static void own_pool() {
    cudaMemPool_t pool, current;
    cudaMemPoolProps properties = {};
    cudaMemAccessFlags access;
    int *p, *q, n;
    SHOW(cudaMemPoolCreate(&pool, &properties));
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 3};
    SHOW(cudaMemPoolCreate(&pool, &properties));
    properties.location.id = 0;
    properties.maxSize = 64 << 20;
    SHOW(cudaMemPoolCreate(&pool, &properties));
    SHOW(cudaMemPoolGetAccess(&access, pool, &properties.location), access);
    cudaMemAccessDesc grant = {properties.location, cudaMemAccessFlagsProtReadWrite};
    SHOW(cudaMemPoolSetAccess(pool, &grant, 1));
    grant.flags = cudaMemAccessFlagsProtNone;
    SHOW(cudaMemPoolSetAccess(pool, &grant, 1));
    SHOW(cudaMallocFromPoolAsync(&p, 4096, pool, 0));
    SHOW(cudaMallocFromPoolAsync(&q, 128 << 20, pool, 0));
    SHOW(cudaDeviceSetMemPool(0, pool));
    SHOW(cudaMallocAsync(&q, 512, 0));
    show_use(pool);
    SHOW(cudaMemPoolDestroy(pool));
    SHOW(cudaDeviceGetMemPool(&current, 0), current == pool);
    store<<<1, 1>>>(p, 9);
    SHOW(cudaMemcpy(&n, p, 4, cudaMemcpyDeviceToHost), n);
    SHOW(cudaFreeAsync(p, 0));
}

int main() {
    SECTION(default_pool());
    SECTION(own_pool());
}
