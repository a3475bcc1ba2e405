// The driver's allocations, pointer attributes, virtual memory, stream memory operations and tensor maps.
#include "driver.h"

// Prints each attribute as an error code after `!`, an offset from `base` after `+`, or a number.
static void describe(const char *what, CUdeviceptr base) {
    static const int attributes[] = {1, 2, 3, 4, 6, 8, 9, 11, 12, 13, 16, 17};
    printf("%s:", what);
    for (int i = 0; i < COUNT(attributes); i++) {
        uint64_t value = 0;
        int id = attributes[i], code = cuPointerGetAttribute(&value, id, base + 8);
        if (code) printf(" %d=!%d", id, code);
        else if (id == 1 || id == 17) printf(" %d=%d", id, value != 0);
        else if (id == 3 || id == 4 || id == 11) printf(" %d=+%d", id, (int)(value - base));
        else printf(" %d=%d", id, (int)value);
    }
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_HOST_POINTER};
    int type = 9, managed = 9, ordinal = 9;
    void *host = &type, *answers[] = {&type, &managed, &ordinal, &host};
    printf("\n");
    SHOW(cuPointerGetAttributes(4, wanted, answers, base), type, managed, ordinal, host != NULL);
}

static void pointers(void) {
    CUdeviceptr device, managed, pooled, base;
    void *pinned;
    size_t size;
    int one = 1;
    start();
    SHOW(cuMemAlloc(&device, 0));
    SHOW(cuMemAllocHost(&pinned, 0));
    SHOW(cuMemAllocManaged(&managed, 0, CU_MEM_ATTACH_GLOBAL));
    SHOW(cuMemAllocAsync(&pooled, 0, NULL), pooled);
    SHOW(cuMemAllocPitch(&device, &size, 100, 2, 3));
    SHOW(cuMemAllocPitch(&device, &size, 100, 2, 4), size);
    SHOW(cuMemFree(0));
    OK(cuMemAlloc(&device, 100));
    OK(cuMemAllocHost(&pinned, 100));
    OK(cuMemAllocManaged(&managed, 100, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemAllocAsync(&pooled, 100, NULL));
    SHOW(cuPointerSetAttribute(&one, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device));
    describe("device", device);
    describe("pinned", (CUdeviceptr)pinned);
    describe("managed", managed);
    describe("pooled", pooled);
    describe("pageable", (CUdeviceptr)&size);
    SHOW(cuMemGetAddressRange(&base, &size, device + 50), base == device, size);
    SHOW(cuMemGetAddressRange(&base, &size, (CUdeviceptr)pinned), size);
    SHOW(cuMemGetAddressRange(&base, &size, (CUdeviceptr)&size));
    SHOW(cuMemsetD16(device, 0x0102, 50), word_at(device));
    SHOW(cuMemsetD16(device + 1, 0, 1));
    SHOW(cuMemsetD32(device, 0, 26));
    SHOW(cuMemsetD2D32(device, 8, 7, 1, 3), word_at(device + 12), word_at(device + 16));
    SHOW(cuMemsetD2D32(device, 6, 7, 1, 3));
    SHOW(cuMemsetD8((CUdeviceptr)pinned, 1, 100));
    SHOW(cuMemcpy(managed, (CUdeviceptr)pinned, 4), word_at(managed));
    SHOW(cuMemcpy(device, (CUdeviceptr)&one, 4), word_at(device));
    SHOW(cuMemcpyDtoD(device, (CUdeviceptr)&one, 4));
    SHOW(cuMemcpyHtoD(device, NULL, 0));
    int rows[4] = {0};
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = device, .srcPitch = 8, .srcY = 1,
        .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = rows, .dstPitch = 8, .dstXInBytes = 4, .WidthInBytes = 4, .Height = 2};
    SHOW(cuMemcpy2D(&copy), rows[0], rows[1], rows[3]);
    copy.dstPitch = 4;
    SHOW(cuMemcpy2D(&copy));
    copy.dstPitch = 8, copy.srcMemoryType = 0;
    SHOW(cuMemcpy2D(&copy));
}

static void virtual_memory(void) {
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}}, seen;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle first, second, retained;
    CUdeviceptr range;
    size_t page;
    unsigned long long flags;
    start();
    SHOW(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED), page);
    SHOW(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM), page);
    SHOW(cuMemAddressReserve(&range, 100, 0, 0, 0));
    SHOW(cuMemAddressReserve(&range, 4 * page, 0, 0, 0), range % page);
    SHOW(cuMemCreate(&first, 100, &properties, 0));
    SHOW(cuMemCreate(&first, page, &properties, 0));
    OK(cuMemCreate(&second, page, &properties, 0));
    SHOW(cuMemGetAllocationPropertiesFromHandle(&seen, first), seen.type, seen.location.type);
    SHOW(cuMemsetD8(range, 0, 4));
    SHOW(cuMemSetAccess(range, page, &access, 1));
    SHOW(cuMemMap(range + 4096, page, 0, first, 0));
    SHOW(cuMemMap(range, 2 * page, 0, first, 0));
    SHOW(cuMemMap(range, page, 0, first, 0));
    SHOW(cuMemMap(range, page, 0, second, 0));
    SHOW(cuMemMap(range + page, page, 0, second, 0));
    SHOW(cuMemMap(range + 2 * page, page, 0, first, 0));
    SHOW(cuMemGetAccess(&flags, &access.location, range), flags);
    SHOW(cuMemSetAccess(range, 3 * page, &access, 1));
    SHOW(cuMemGetAccess(&flags, &access.location, range), flags);
    describe("mapped", range);
    SHOW(cuMemRetainAllocationHandle(&retained, (void *)(range + page)), retained == second);
    OK(cuMemRelease(retained));
    SHOW(cuMemRelease(second));
    SHOW(cuMemsetD32(range + page - 4, 77, 2), word_at(range + page), word_at(range + 3 * page - 4));
    SHOW(cuMemFree(range));
    SHOW(cuMemAddressFree(range, 4 * page));
    SHOW(cuMemUnmap(range, 3 * page));
    OK(cuMemMap(range + 3 * page, page, 0, first, 0));
    SHOW(cuMemSetAccess(range + 3 * page, page, &access, 1), word_at(range + 4 * page - 4));
    OK(cuMemUnmap(range + 3 * page, page));
    SHOW(cuMemRelease(first));
    SHOW(cuMemAddressFree(range, page));
    SHOW(cuMemAddressFree(range, 4 * page));
}

static void stream_operations(void) {
    CUstream waiter, writer;
    volatile uint32_t *words;
    start();
    OK(cuStreamCreate(&waiter, CU_STREAM_NON_BLOCKING));
    OK(cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING));
    OK(cuMemHostAlloc((void **)&words, 32, CU_MEMHOSTALLOC_DEVICEMAP));
    CUdeviceptr p = (CUdeviceptr)words;
    memset((void *)words, 0, 32);
    SHOW(cuStreamWaitValue32(waiter, p, 5, CU_STREAM_WAIT_VALUE_GEQ));
    SHOW(cuStreamWriteValue64(waiter, p + 8, 3ull << 32, 0));
    SHOW(cuStreamQuery(waiter));
    SHOW(cuStreamWriteValue32(writer, p, 6, 0));
    SHOW(cuStreamSynchronize(waiter), words[0], words[3]);
    CUstreamBatchMemOpParams batch[2] = {
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, p, {1}, CU_STREAM_WAIT_VALUE_AND}},
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, p + 4, {9}}}};
    SHOW(cuStreamBatchMemOp(waiter, 2, batch, 0));
    SHOW(cuStreamQuery(waiter));
    words[0] = 7;
    SHOW(cuStreamSynchronize(waiter), words[1]);
    SHOW(cuStreamWriteValue32(writer, p + 1, 0, 0));
    SHOW(cuStreamWriteValue32(writer, 0, 0, 0));
    SHOW(cuStreamWriteValue32(writer, p, 0, CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER));
    SHOW(cuStreamWriteValue32(writer, p, 0, 2));
    SHOW(cuStreamWaitValue32(writer, p, 0, 99));
}

static CUdeviceptr tensor;

static int encode(int rank, int offset, cuuint64_t stride, cuuint32_t box_width, cuuint32_t step, CUtensorMapSwizzle swizzle) {
    _Alignas(128) CUtensorMap map;
    cuuint64_t sizes[6] = {64, 64, 1, 1, 1, 1}, strides[5] = {stride, 1 << 20, 1 << 20, 1 << 20, 1 << 20};
    cuuint32_t box[6] = {box_width, 8, 1, 1, 1, 1}, steps[6] = {1, step, 1, 1, 1, 1};
    return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, rank, (char *)tensor + offset, sizes, strides, box, steps, 0, swizzle, 0, 0);
}

static void tensor_maps(void) {
    start();
    OK(cuMemAlloc(&tensor, 1 << 16));
    SHOW(encode(2, 0, 256, 32, 1, CU_TENSOR_MAP_SWIZZLE_128B));
    SHOW(encode(2, 0, 256, 32, 1, CU_TENSOR_MAP_SWIZZLE_64B));
    SHOW(encode(0, 0, 256, 32, 1, 0));
    SHOW(encode(5, 0, 256, 32, 1, 0));
    SHOW(encode(6, 0, 256, 32, 1, 0));
    SHOW(encode(2, 8, 256, 32, 1, 0));
    SHOW(encode(2, 0, 264, 32, 1, 0));
    SHOW(encode(2, 0, 128, 32, 1, 0));
    SHOW(encode(2, 0, 256, 3, 1, 0));
    SHOW(encode(2, 0, 256, 256, 1, 0));
    SHOW(encode(2, 0, 256, 260, 1, 0));
    SHOW(encode(2, 0, 256, 32, 0, 0));
    SHOW(encode(2, 0, 256, 32, 9, 0));
}

int main(void) {
    SECTION(pointers());
    SECTION(virtual_memory());
    SECTION(stream_operations());
    SECTION(tensor_maps());
}
