// Arrays, and texture and surface objects, in the runtime and the driver.
#include "driver.h"

typedef cudaChannelFormatDesc Format;
static const auto Signed = cudaChannelFormatKindSigned, Unsigned = cudaChannelFormatKindUnsigned, Float = cudaChannelFormatKindFloat;
static const auto ToDevice = cudaMemcpyHostToDevice, ToHost = cudaMemcpyDeviceToHost, Within = cudaMemcpyDeviceToDevice;
static const Format f32 = {32, 0, 0, 0, Float}, u8x4 = {8, 8, 8, 8, Unsigned}, s32 = {32, 0, 0, 0, Signed};
enum { Layered = 1, Surface = 2, Cube = 4, Gather = 8 };

static cudaArray_t array;
static cudaMipmappedArray_t mipmap;
static cudaTextureObject_t texture;
static cudaSurfaceObject_t surface;
static Format format;
static cudaExtent extent;
static unsigned flags;

static cudaError_t make(Format of, size_t width, size_t height, size_t depth, unsigned with = 0) {
    return cudaMalloc3DArray(&array, &of, {width, height, depth}, with);
}

static cudaError_t make_levels(unsigned levels, size_t width, size_t height, size_t depth, unsigned with = 0) {
    return cudaMallocMipmappedArray(&mipmap, &f32, {width, height, depth}, levels, with);
}

static cudaError_t info() { return cudaArrayGetInfo(&format, &extent, &flags, array); }
#define FORMAT format.x, format.y, format.z, format.w, format.f
#define INFO FORMAT, extent.width, extent.height, extent.depth, flags

static void formats() {
    const Format all[] = {{8, 0, 0, 0, Signed}, {16, 16, 0, 0, Float}, {32, 32, 32, 32, Unsigned}, {8, 8, 8, 0, Unsigned},
        {8, 16, 0, 0, Unsigned}, {8, 0, 8, 0, Signed}, {8, 0, 0, 0, Float}, {64, 0, 0, 0, Float}, {0, 0, 0, 0, Signed},
        {32, 0, 0, 0, cudaChannelFormatKindNone}, {8, 8, 0, 0, cudaChannelFormatKindUnsignedNormalized8X2},
        {16, 16, 16, 16, cudaChannelFormatKindSignedNormalized16X4}, {8, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X2},
        {16, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X1}, {8, 0, 0, 0, (cudaChannelFormatKind)99}};
    for (Format each : all) {
        format = cudaCreateChannelDesc(each.x, each.y, each.z, each.w, each.f);
        VALUES(FORMAT);
        SHOW(make(each, 4, 4, 0) ?: cudaGetChannelDesc(&format, array), FORMAT);
    }
    SHOW(cudaMallocArray(&array, nullptr, 4, 4));
    SHOW(cudaMallocArray(nullptr, &f32, 4, 4));
    OK(make(f32, 4, 4, 0));
    SHOW(cudaGetChannelDesc(&format, nullptr));
    SHOW(cudaGetChannelDesc(nullptr, array));
    SHOW(cudaArrayGetInfo(&format, &extent, &flags, nullptr));
    SHOW(cudaArrayGetInfo(nullptr, nullptr, nullptr, array));
    SHOW(cudaFreeArray(array));
    SHOW(cudaFreeArray(nullptr));
}

static const unsigned shapes[][4] = {{0, 0, 0, 0}, {0, 4, 0, 0}, {5, 0, 0, 0}, {5, 1, 1, 0}, {5, 0, 3, 0}, {5, 0, 3, Layered},
    {5, 4, 0, Layered}, {4, 4, 6, Cube}, {4, 5, 6, Cube}, {4, 4, 12, Cube}, {4, 4, 12, Cube | Layered}, {4, 4, 7, Cube | Layered},
    {4, 4, 0, Gather}, {4, 0, 0, Gather}, {4, 4, 4, Gather}, {4, 4, 4, Gather | Layered}, {4, 4, 0, Gather | Surface}, {4, 4, 0, 0x20},
    {4, 4, 0, 0x1000}, {131072, 0, 0, 0}, {131073, 0, 0, 0}, {32769, 0, 0, Surface}, {131072, 2, 0, Surface}, {2, 65536, 0, 0}, {2, 65537, 0, 0},
    {32769, 2, 0, Gather}, {16384, 2, 2, 0}, {16385, 2, 2, 0}, {2, 2, 32768, 0}, {2, 2, 32769, 0}, {8193, 2, 16385, 0}, {2, 2, 16385, Surface},
    {32769, 0, 2, Layered}, {2, 32769, 2, Layered}, {2, 2, 2048, Layered}, {2, 2, 2049, Layered}, {2, 2, 2046, Cube | Layered},
    {2, 2, 2052, Cube | Layered}, {2, 2, 12282, Cube | Layered}};

static void sizes() {
    for (auto [width, height, depth, with] : shapes) {
        VALUES(width, height, depth, with);
        CUDA_ARRAY3D_DESCRIPTOR wanted = {width, height, depth, CU_AD_FORMAT_FLOAT, 1, with};
        CUarray made;
        array = nullptr;
        int runtime = make(f32, width, height, depth, with), levels = make_levels(2, width, height, depth, with);
        VALUES(runtime, array != nullptr, levels, cuArray3DCreate(&made, &wanted));
    }
    SHOW(cudaMallocArray(&array, &f32, 5) ?: info(), INFO);
    SHOW(cudaMallocArray(&array, &f32, 0, 0), array != nullptr);
    SHOW(cudaMallocArray(&array, &f32, 5, 4, Layered));
    SHOW(make(u8x4, 5, 0, 3, Layered | Surface) ?: info(), INFO);
}

static void levels() {
    cudaArray_t again;
    SHOW(make_levels(9, 13, 6, 0, Surface));
    for (int level = 0; level < 5; level++) SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, level) ?: info(), INFO);
    SHOW(cudaGetMipmappedArrayLevel(&again, mipmap, 3), again == array);
    SHOW(cudaGetMipmappedArrayLevel(&again, nullptr, 0));
    SHOW(cudaGetMipmappedArrayLevel(nullptr, mipmap, 0));
    SHOW(make_levels(0, 8, 8, 0) ?: cudaGetMipmappedArrayLevel(&array, mipmap, 0));
    SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 1));
    SHOW(make_levels(9, 2, 0, 16, Layered) ?: cudaGetMipmappedArrayLevel(&array, mipmap, 1) ?: info(), INFO);
    SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 2) ?: info(), INFO);
    SHOW(make_levels(9, 2, 2, 16) ?: cudaGetMipmappedArrayLevel(&array, mipmap, 4) ?: info(), INFO);
    SHOW(cudaFreeMipmappedArray(mipmap));
    SHOW(cudaFreeMipmappedArray(nullptr));
    SHOW(make_levels(2, 8, 8, 0) ?: cudaGetMipmappedArrayLevel(&array, mipmap, 1) ?: cudaFreeArray(array));
}

static int numbers[64], got[64], *device;
static void fill() {
    for (int i = 0; i < 64; i++) numbers[i] = i;
    OK(cudaMalloc(&device, 1 << 20));
    OK(cudaMemcpy(device, numbers, sizeof numbers, ToDevice));
}

// Prints an array of 4 by 3 integers, if the copy into it worked.
static int whole() { return cudaDeviceSynchronize() ?: cudaMemcpy2DFromArray(got, 16, array, 0, 0, 16, 3, ToHost); }
#define GOT got[0], got[1], got[2], got[3], got[4], got[5], got[6], got[7], got[8], got[9], got[10], got[11]
#define COPY(call) SHOW((int)(call) ?: whole(), GOT)

static void copies() {
    fill();
    cudaArray_t other, bytes;
    Format u8 = {8, 0, 0, 0, Unsigned};
    OK(cudaMallocArray(&bytes, &u8, 16, 3));
    OK(cudaMallocArray(&other, &s32, 5, 4));
    OK(cudaMemcpy2DToArray(other, 0, 0, numbers + 40, 20, 20, 4, ToDevice));
    OK(cudaMemcpy2DToArray(bytes, 0, 0, numbers + 50, 16, 16, 3, ToDevice));
    OK(cudaMallocArray(&array, &s32, 4, 3));
    COPY(cudaMemcpy2DToArray(array, 0, 0, numbers, 20, 16, 3, ToDevice));
    COPY(cudaMemcpy2DToArrayAsync(array, 4, 1, device + 20, 32, 8, 2, cudaMemcpyDefault, 0));
    COPY(cudaMemcpy2DArrayToArray(array, 8, 0, other, 4, 2, 8, 2));
    COPY(cudaMemcpy2DArrayToArray(array, 0, 0, bytes, 4, 0, 4, 2));
    SHOW(cudaMemcpy2DFromArrayAsync(got, 12, array, 4, 1, 12, 2, ToHost, 0) ?: cudaDeviceSynchronize(), GOT);
    COPY(cudaMemcpyToArray(array, 0, 0, numbers, 48, ToDevice));
    COPY(cudaMemcpyToArrayAsync(array, 12, 0, device + 30, 28, Within, 0));
    COPY(cudaMemcpyArrayToArray(array, 4, 0, other, 12, 0, 40));
    SHOW(cudaMemcpyFromArray(got, other, 8, 1, 36, ToHost), GOT);
    SHOW(cudaMemcpy2DToArray(array, 4, 0, numbers, 16, 16, 3, ToDevice));
    SHOW(cudaMemcpy2DToArray(array, 0, 1, numbers, 16, 16, 3, ToDevice));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, numbers, 8, 16, 3, ToDevice));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, numbers, 0, 16, 1, ToDevice));
    SHOW(cudaMemcpy2DToArray(array, 2, 0, numbers, 16, 8, 3, ToDevice));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, numbers, 16, 6, 3, ToDevice));
    SHOW(cudaMemcpy2DToArray(array, 64, 9, numbers, 16, 0, 0, ToDevice));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, numbers, 16, 16, 3, ToHost));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, numbers, 16, 16, 3, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, numbers, 16, 16, 3, Within));
    SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, numbers, 16, 16, 3, ToDevice));
    SHOW(cudaMemcpy2DFromArray(got, 16, array, 0, 0, 16, 3, ToDevice));
    SHOW(cudaMemcpy2DArrayToArray(array, 0, 0, other, 0, 0, 8, 2, ToDevice));
    SHOW(cudaMemcpyToArray(array, 0, 0, numbers, 52, ToDevice));
    SHOW(cudaMemcpyToArray(array, 16, 0, numbers, 4, ToDevice));
    SHOW(cudaMemcpyToArray(array, 0, 0, numbers, 6, ToDevice));
    SHOW(cudaMemcpyToArray(array, 0, 0, numbers, 0, ToDevice));

    CUarray handle = (CUarray)array;
    OK(cudaMemcpyToArray(array, 0, 0, numbers, 48, ToDevice));
    COPY(cuMemcpyHtoA(handle, 4, numbers + 20, 8));
    COPY(cuMemcpyHtoAAsync(handle, 0, numbers + 30, 4, 0));
    COPY(cuMemcpyDtoA(handle, 12, (CUdeviceptr)(device + 9), 4));
    COPY(cuMemcpyAtoA(handle, 4, (CUarray)other, 8, 8));
    SHOW(cuMemcpyAtoD((CUdeviceptr)device, handle, 4, 8) ?: cuMemcpyDtoH(got, (CUdeviceptr)device, 48), GOT);
    SHOW(cuMemcpyAtoH(got, (CUarray)other, 4, 16), GOT);
    COPY(cuMemcpyHtoA(handle, 8, numbers + 20, 16));
    COPY(cuMemcpyHtoA(handle, 20, numbers + 20, 4));
    SHOW(cuMemcpyHtoA(handle, 0, numbers, 52));
    SHOW(cuMemcpyHtoA(handle, 2, numbers, 4));
    SHOW(cuMemcpyHtoA(nullptr, 0, numbers, 4));

    cudaMemcpy3DParms volume = {};
    OK(make(s32, 3, 2, 4));
    volume.srcPtr = {numbers, 16, 3, 3}, volume.dstArray = array, volume.extent = {3, 2, 4}, volume.kind = ToDevice;
    SHOW(cudaMemcpy3D(&volume));
    volume = {array, {1, 0, 1}, {}, nullptr, {}, {got, 8, 2, 2}, {2, 2, 3}, ToHost};
    SHOW(cudaMemcpy3D(&volume), GOT);
    volume.extent.depth = 4;
    SHOW(cudaMemcpy3D(&volume));
    volume = {array, {}, {}, bytes, {}, {}, {2, 2, 1}, Within};
    SHOW(cudaMemcpy3D(&volume));
    SHOW(cudaMemcpy2DFromArray(got, 12, array, 0, 0, 12, 2, ToHost), GOT);
}

static cudaResourceDesc resource;
static cudaTextureDesc how;
static cudaError_t create(const cudaResourceViewDesc *view = nullptr) { return cudaCreateTextureObject(&texture, &resource, &how, view); }

static cudaError_t over(Format of, unsigned with = 0) {
    OK(make(of, 4, 4, with & Cube ? 6 : 0, with));
    resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    return create();
}

static cudaError_t linear(void *start, Format of, size_t bytes) {
    resource = {cudaResourceTypeLinear};
    resource.res.linear = {start, of, bytes};
    return create();
}

static cudaError_t pitched(void *start, size_t width, size_t height, size_t pitch) {
    resource = {cudaResourceTypePitch2D};
    resource.res.pitch2D = {start, f32, width, height, pitch};
    return create();
}

__global__ void sample(cudaTextureObject_t from, int *to) {
    float4 texel = tex2DLayeredLod<float4>(from, 0.3f, 0.6f, 1, 0.25f);
    memcpy(to, &texel, 16);
}

static cudaError_t sampled() {
    sample<<<1, 1>>>(texture, device + 64);
    return cudaMemcpy(got, device + 64, 16, ToHost);
}
#define TEXEL got[0], got[1], got[2], got[3]
#define HOW how.addressMode[0], how.addressMode[1], how.addressMode[2], how.filterMode, how.readMode, how.sRGB, how.borderColor[1], \
    how.normalizedCoords, how.maxAnisotropy, how.mipmapFilterMode, how.mipmapLevelBias, how.minMipmapLevelClamp, \
    how.maxMipmapLevelClamp, how.disableTrilinearOptimization, how.seamlessCubemap

static void objects() {
    fill();
    const Format all[] = {f32, u8x4, s32, {16, 0, 0, 0, Float}, {16, 0, 0, 0, Signed}, {8, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X1}};
    for (Format each : all)
        for (int mode = 0; mode < 2; mode++) {
            int codes[4];
            for (int i = 0; i < 4; i++) {
                how = {};
                how.readMode = (cudaTextureReadMode)mode, how.sRGB = i == 3;
                how.filterMode = (cudaTextureFilterMode)(i == 1), how.mipmapFilterMode = (cudaTextureFilterMode)(i == 2);
                codes[i] = over(each);
            }
            cudaTextureDesc back = {};
            how.sRGB = 0;
            if (!create()) OK(cudaGetTextureObjectTextureDesc(&back, texture));
            VALUES(each.x, each.f, mode, codes[0], codes[1], codes[2], codes[3], back.readMode);
        }
    how = {};
    SHOW(linear(device, f32, 64) ?: cudaGetTextureObjectResourceDesc(&resource, texture), resource.resType,
         resource.res.linear.devPtr == device, resource.res.linear.desc.f, resource.res.linear.sizeInBytes);
    for (int offset : {1, 4, 8, 64, 128}) VALUES(offset, linear(device + offset, f32, 64), pitched(device + offset, 4, 4, 32));
    SHOW(linear(device, f32, 0));
    SHOW(linear(device, f32, 6));
    SHOW(linear(device, f32, 2));
    SHOW(linear(device, f32, 1 << 21));
    SHOW(linear(device, f32, (1ul << 30) + 4));
    SHOW(linear(nullptr, f32, 64));
    SHOW(linear(aligned_alloc(512, 512), f32, 64));
    SHOW(linear(device, {32, 32, 32, 0, Float}, 48));
    SHOW(pitched(device, 4, 4, 16));
    SHOW(pitched(device, 9, 4, 32));
    SHOW(pitched(device, 4, 4000, 512));
    SHOW(pitched(device, 4, 3, 64) ?: cudaGetTextureObjectResourceDesc(&resource, texture), resource.resType,
         resource.res.pitch2D.width, resource.res.pitch2D.height, resource.res.pitch2D.pitchInBytes);
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    how.filterMode = cudaFilterModeLinear;
    SHOW(linear(device, s32, 64));
    SHOW(linear(device, f32, 64));
    how = {};
    SHOW((resource = {cudaResourceTypeArray}, create()));
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    SHOW((resource = {cudaResourceTypeMipmappedArray}, create()));
    SHOW((resource = {(cudaResourceType)7}, create()));
    SHOW((over(f32), resource.flags = 1, create()));
    SHOW((how.addressMode[0] = (cudaTextureAddressMode)7, over(f32)));
    SHOW((how = {}, how.filterMode = (cudaTextureFilterMode)7, over(f32)));
    SHOW((how = {}, how.seamlessCubemap = 1, over(f32)));
    how = {{cudaAddressModeWrap, cudaAddressModeBorder, cudaAddressModeMirror}, cudaFilterModeLinear, cudaReadModeNormalizedFloat,
           1, {1, 2, 3, 4}, 0, 40, cudaFilterModeLinear, 20, 2, 30, 1, 1};
    SHOW(over(u8x4, Cube) ?: cudaGetTextureObjectTextureDesc(&how, texture), HOW);
    how = {};
    SHOW(over(f32) ?: cudaGetTextureObjectTextureDesc(&how, texture), HOW);
    SHOW(cudaCreateTextureObject(nullptr, &resource, &how, nullptr));
    SHOW(cudaCreateTextureObject(&texture, nullptr, &how, nullptr));
    SHOW(cudaCreateTextureObject(&texture, &resource, nullptr, nullptr));
    cudaResourceViewDesc view;
    SHOW(create() ?: cudaGetTextureObjectResourceViewDesc(&view, texture), view.format, view.width);
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    SHOW(cudaGetSurfaceObjectResourceDesc(&resource, surface), resource.resType, resource.res.array.array == array);
    SHOW(cudaDestroySurfaceObject(surface));
    SHOW(cudaDestroyTextureObject(texture));
    SHOW(cudaDestroyTextureObject(0));
    SHOW(cudaDestroySurfaceObject(0));
    SHOW(cudaGetTextureObjectResourceDesc(&resource, 0));
    SHOW(cudaGetSurfaceObjectResourceDesc(&resource, 0));
    SHOW(cudaGetTextureObjectTextureDesc(&how, texture));
    SHOW(cudaDestroyTextureObject(texture));
    SHOW(cudaDestroySurfaceObject(surface));
    size_t most;
    SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&most, &u8x4, 0), most);
    SHOW(cuDeviceGetTexture1DLinearMaxWidth(&most, CU_AD_FORMAT_FLOAT, 4, 0), most);
}

static void views() {
    fill();
    OK(cudaMallocMipmappedArray(&mipmap, &u8x4, {4, 4, 3}, 3, Layered));
    for (int i = 0; i < 64; i++) numbers[i] = (i + 1) * 0x01234567u;
    for (size_t level = 0, side = 4; level < 3; level++, side /= 2) {
        OK(cudaGetMipmappedArrayLevel(&array, mipmap, level));
        cudaMemcpy3DParms volume = {nullptr, {}, {numbers + level, 16, 4, 4}, array, {}, {}, {side, side, 3}, ToDevice};
        OK(cudaMemcpy3D(&volume));
    }
    resource = {cudaResourceTypeMipmappedArray};
    resource.res.mipmap.mipmap = mipmap;
    how.maxMipmapLevelClamp = 9;
    SHOW(create() ?: sampled(), TEXEL);
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    SHOW((how.mipmapFilterMode = cudaFilterModeLinear, create()));
    SHOW((how.readMode = cudaReadModeNormalizedFloat, how.filterMode = cudaFilterModeLinear, create()) ?: sampled(), TEXEL);
    SHOW((how.sRGB = 1, create()) ?: sampled(), TEXEL);
    how.sRGB = 0, how.filterMode = how.mipmapFilterMode = cudaFilterModePoint;
    const unsigned all[][8] = {{0, 4, 4, 3, 0, 2, 0, 2}, {3, 4, 4, 3, 0, 2, 0, 2}, {3, 4, 4, 3, 0, 0, 0, 0}, {3, 4, 4, 3, 1, 2, 1, 2},
        {6, 4, 4, 3, 0, 2, 0, 2}, {8, 4, 4, 3, 0, 2, 0, 2}, {0x14, 4, 4, 3, 0, 2, 0, 2}, {0xd, 4, 4, 3, 0, 2, 0, 2}, {1, 4, 4, 3, 0, 2, 0, 2},
        {0x40, 4, 4, 3, 0, 2, 0, 2}, {3, 2, 4, 3, 0, 2, 0, 2}, {3, 4, 4, 0, 0, 2, 0, 2}, {3, 4, 4, 3, 0, 3, 0, 2}, {3, 4, 4, 3, 2, 1, 0, 2},
        {3, 4, 4, 3, 0, 2, 0, 3}, {3, 4, 4, 3, 0, 2, 2, 1}, {3, 4, 4, 3, 1, 1, 0, 2}};
    cudaResourceViewDesc view;
    for (auto [kind, width, height, depth, first, last, first_layer, last_layer] : all) {
        VALUES(kind, width, height, depth, first, last, first_layer, last_layer);
        view = {(cudaResourceViewFormat)kind, width, height, depth, first, last, first_layer, last_layer};
        SHOW(create(&view) ?: sampled(), TEXEL);
    }
    SHOW(cudaGetTextureObjectResourceViewDesc(&view, texture), view.format, view.width, view.lastMipmapLevel, view.lastLayer);
    view = {cudaResViewFormatFloat1, 16};
    how = {};
    SHOW((linear(device, f32, 64), create(&view)));
}

static void driver() {
    CUarray made;
    CUDA_ARRAY_DESCRIPTOR plane = {5, 4, CU_AD_FORMAT_HALF, 2};
    CUDA_ARRAY3D_DESCRIPTOR volume = {5, 4, 3, CU_AD_FORMAT_SIGNED_INT16, 4, CUDA_ARRAY3D_SURFACE_LDST};
    OK(cuInit(0));
    SHOW(cuArrayCreate(&made, &plane));
    start();
    SHOW(cuArray3DCreate(&made, &volume) ?: cuArrayGetDescriptor(&plane, made), plane.Width, plane.Height, plane.Format, plane.NumChannels);
    const unsigned all[][2] = {{0x10, 3}, {0x10, 0}, {4, 1}, {0xc1, 1}, {0xc1, 2}, {0x10, 2}};
    for (auto [code, channels] : all) {
        plane = {5, 0, (CUarray_format)code, channels};
        SHOW(cuArrayCreate(&made, &plane) ?: cuArray3DGetDescriptor(&volume, made), volume.Width, volume.Height, volume.Depth, volume.Format, volume.NumChannels, volume.Flags);
    }
    SHOW(cuArrayGetDescriptor(&plane, nullptr));
    SHOW(cuArrayDestroy(nullptr));
    SHOW(cuMipmappedArrayDestroy(nullptr));
    CUmipmappedArray levels;
    SHOW(cuMipmappedArrayCreate(&levels, &volume, 0));
    SHOW(cuMipmappedArrayCreate(&levels, &volume, 9) ?: cuMipmappedArrayGetLevel(&made, levels, 2));
    SHOW(cuMipmappedArrayGetLevel(&made, levels, 3));
    CUDA_RESOURCE_DESC source = {CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC sampling = {{CU_TR_ADDRESS_MODE_MIRROR}, CU_TR_FILTER_MODE_LINEAR, 0x33, 3};
    CUtexObject object;
    SHOW(cuTexObjectCreate(&object, &source, &sampling, nullptr));
    OK(cuMipmappedArrayGetLevel(&source.res.array.hArray, levels, 1));
    SHOW(cuTexObjectCreate(&object, &source, &sampling, nullptr) ?: cuTexObjectGetTextureDesc(&sampling, object), sampling.addressMode[0], sampling.filterMode, sampling.flags, sampling.maxAnisotropy);
    SHOW(cuTexObjectGetResourceDesc(&source, object), source.resType);
    SHOW(cuTexObjectDestroy(object));
    SHOW(cuTexObjectDestroy(0));
    SHOW(cuSurfObjectDestroy(0));
    SHOW(cuSurfObjectCreate(&object, &source) ?: cuSurfObjectGetResourceDesc(&source, object) ?: cuSurfObjectDestroy(object));
    SHOW((sampling.flags = 0x100, cuTexObjectCreate(&object, &source, &sampling, nullptr)));
    SHOW((sampling.flags = 0, source.flags = 1, cuTexObjectCreate(&object, &source, &sampling, nullptr)));
    source = {CU_RESOURCE_TYPE_LINEAR};
    source.res.linear = {0, CU_AD_FORMAT_FLOAT, 3, 48};
    OK(cuMemAlloc(&source.res.linear.devPtr, 64));
    SHOW(cuTexObjectCreate(&object, &source, &sampling, nullptr));
    source.res.linear.numChannels = 2;
    SHOW(cuTexObjectCreate(&object, &source, &sampling, nullptr) ?: cuTexObjectGetResourceDesc(&source, object), source.res.linear.format, source.res.linear.numChannels, source.res.linear.sizeInBytes);
    SHOW(cuMipmappedArrayDestroy(levels));
}

// A launch that is still queued keeps what it reads, however soon the program lets go of that.
static void lifetimes() {
    fill();
    OK(make(s32, 4, 3, 0));
    OK(cudaMemcpy2DToArray(array, 0, 0, numbers + 7, 16, 16, 3, ToDevice));
    resource.res.array.array = array;
    OK(create());
    sample<<<1, 1>>>(texture, device);
    OK(cudaFreeArray(array));
    OK(cudaDestroyTextureObject(texture));
    SHOW(cudaMemcpy(got, device, 16, ToHost), TEXEL);
}

__global__ void paint(cudaSurfaceObject_t volume, cudaSurfaceObject_t cube) {
    int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    surf3Dwrite(make_uchar4(40 * x, 50 * y, 60 * z, x * y * z), volume, 4 * x, y, z, cudaBoundaryModeZero);
    surfCubemapwrite(x + 10.0f * y + 100.0f * z, cube, 4 * x, y, z);
}

__global__ void look(cudaSurfaceObject_t painted, cudaTextureObject_t volume, cudaTextureObject_t cube,
                     cudaTextureObject_t plane, cudaTextureObject_t line, float *to) {
    bool resident;
    float4 four = tex2Dgather<float4>(plane, 1.7f, 1.2f);
    float all[] = {(float)surf3Dread<uchar4>(painted, 400, 1, 2, cudaBoundaryModeClamp).x, tex3D<float4>(volume, 1.3f, 2.1f, 0.9f).y,
        texCubemap<float>(cube, 0.3f, -1, 0.6f), four.x, four.y, four.z, four.w, tex2D<float>(plane, 2.3f, 0.8f, &resident),
        (float)resident, (float)tex1Dfetch<int>(line, 5), (float)tex1Dfetch<int>(line, 16), tex1D<float>(plane, 1.25f)};
    memcpy(to, all, sizeof all);
}

static void kernels() {
    fill();
    cudaSurfaceObject_t surfaces[2];
    cudaTextureObject_t textures[2];
    OK(linear(device, s32, 64));
    cudaTextureObject_t line = texture;
    how.filterMode = cudaFilterModeLinear;
    for (int i = 0; i < 2; i++) {
        OK(i ? make(f32, 4, 4, 6, Cube | Surface) : make(u8x4, 4, 4, 4, Surface));
        resource = {cudaResourceTypeArray};
        resource.res.array.array = array;
        how.readMode = i ? cudaReadModeElementType : cudaReadModeNormalizedFloat;
        OK(cudaCreateSurfaceObject(&surfaces[i], &resource) ?: cudaCreateTextureObject(&textures[i], &resource, &how, nullptr));
    }
    float floats[16];
    for (int i = 0; i < 16; i++) floats[i] = i * i / 7.0f;
    OK(over(f32, Gather) ?: cudaMemcpy2DToArray(array, 0, 0, floats, 16, 16, 4, ToDevice));
    paint<<<1, dim3(4, 4, 6)>>>(surfaces[0], surfaces[1]);
    look<<<1, 1>>>(surfaces[0], textures[0], textures[1], texture, line, (float *)device + 64);
    SHOW(cudaMemcpy(got, device + 64, 48, ToHost), GOT);
}

int main() {
    SECTION(formats());
    SECTION(sizes());
    SECTION(levels());
    SECTION(copies());
    SECTION(objects());
    SECTION(views());
    SECTION(driver());
    SECTION(lifetimes());
    SECTION(kernels());
}
