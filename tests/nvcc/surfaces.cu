// Threads swap texels through a surface, and a texture then filters them. With an argument, the barrier is left out.
#include <cstdio>

__global__ void mirror(cudaSurfaceObject_t surface, bool waits) {
    surf2Dwrite((float)threadIdx.x, surface, 4 * threadIdx.x, 0);
    if (waits) __syncthreads();
    surf2Dwrite(surf2Dread<float>(surface, 4 * (63 - threadIdx.x), 0), surface, 4 * threadIdx.x, 1);
}

__global__ void blend(cudaTextureObject_t texture, float *to) { to[threadIdx.x] = tex2D<float>(texture, threadIdx.x, 1); }

int main(int count, char **) {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {};
    cudaTextureDesc how = {{}, cudaFilterModeLinear};
    cudaSurfaceObject_t surface;
    cudaTextureObject_t texture;
    float *blended, last = 0;
    cudaMalloc(&blended, 64 * sizeof(float));
    cudaMallocArray(&resource.res.array.array, &format, 64, 2, cudaArraySurfaceLoadStore);
    cudaCreateSurfaceObject(&surface, &resource);
    cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    mirror<<<1, 64>>>(surface, count == 1);
    blend<<<1, 64>>>(texture, blended);
    cudaMemcpy(&last, blended + 63, sizeof last, cudaMemcpyDeviceToHost);
    printf("%g\n", last);
}
