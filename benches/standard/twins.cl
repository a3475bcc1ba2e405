// The kernels of this folder in OpenCL C, with the same parameters, work-groups and arithmetic.
#pragma OPENCL FP_CONTRACT OFF
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

kernel void saxpy(global const float *x, global float *y, float a, uint n)
{
    uint i = get_global_id(0);
    if (i < n)
        y[i] = fma(a, x[i], y[i]);
}

kernel void sgemm(global const float *a, global const float *b, global float *c, uint n)
{
    local float left[16][16], right[16][16];
    uint x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint first = 0; first < n; first += 16) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];
        SYNC;
        for (uint k = 0; k < 16; k++)
            sum = fma(left[y][k], right[k][x], sum);
        SYNC;
    }
    c[row * n + column] = sum;
}

kernel void reduce(global const float *x, global float *sums)
{
    local float part[256];
    uint t = get_local_id(0);
    part[t] = x[get_global_id(0)];
    SYNC;
    for (uint gap = get_local_size(0) / 2; gap > 0; gap /= 2) {
        if (t < gap)
            part[t] += part[t + gap];
        SYNC;
    }
    if (t == 0)
        sums[get_group_id(0)] = part[0];
}

kernel void stencil(global const float *from, global float *to, uint width, uint height)
{
    uint x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        to[i] = fma(0.125f, (from[i - 1] + from[i + 1]) + (from[i - width] + from[i + width]), 0.5f * from[i]);
}

kernel void mandelbrot(global uint *counts, uint n, float pitch, uint limit)
{
    uint column = get_global_id(0), row = get_global_id(1), count = 0;
    float real = fma((float)column, pitch, -2.0f), imaginary = fma((float)row, pitch, -1.25f), x = 0, y = 0;
    for (; count < limit && fma(x, x, y * y) <= 4.0f; count++) {
        float next = fma(x, x, fma(-y, y, real));
        y = fma(x + x, y, imaginary);
        x = next;
    }
    counts[row * n + column] = count;
}

kernel void histogram(global const uchar *data, global uint *bins, uint chunk)
{
    local uint own[256];
    uint t = get_local_id(0), first = get_group_id(0) * chunk;
    own[t] = 0;
    SYNC;
    for (uint i = t; i < chunk; i += 256)
        atomic_add(&own[data[first + i]], 1);
    SYNC;
    atomic_add(&bins[t], own[t]);
}

kernel void spmv(global const uint *shift, global const uint *columns, global const float *values,
                 global const float *x, global float *y, uint rows)
{
    uint row = get_global_id(0);
    if (row < rows) {
        float sum = 0;
        for (uint i = 16 * row + shift[row], end = 16 * (row + 1) + shift[row + 1]; i < end; i++)
            sum = fma(values[i], x[columns[i]], sum);
        y[row] = sum;
    }
}

kernel void nbody(global const float4 *bodies, global float4 *accelerations, uint n)
{
    float4 own = bodies[get_global_id(0)];
    float x = 0, y = 0, z = 0;
    for (uint i = 0; i < n; i++) {
        float dx = bodies[i].x - own.x, dy = bodies[i].y - own.y, dz = bodies[i].z - own.z;
        float nearness = rsqrt(fma(dx, dx, fma(dy, dy, fma(dz, dz, 0.01f))));
        float pull = (bodies[i].w * nearness) * (nearness * nearness);
        x = fma(dx, pull, x);
        y = fma(dy, pull, y);
        z = fma(dz, pull, z);
    }
    accelerations[get_global_id(0)] = (float4)(x, y, z, 0);
}

kernel void hash(global const ulong *seeds, global ulong *digests, uint rounds)
{
    ulong state = seeds[get_global_id(0)], digest = 0;
    for (uint i = 0; i < rounds; i++) {
        ulong z = state += 0x9E3779B97F4A7C15ul;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ul;
        z = (z ^ z >> 27) * 0x94D049BB133111EBul;
        digest ^= z ^ z >> 31;
    }
    digests[get_global_id(0)] = digest;
}

kernel void bitonic(global const uint *keys, global uint *sorted)
{
    local uint own[512];
    uint t = get_local_id(0), first = get_group_id(0) * 512;
    own[t] = keys[first + t];
    own[t + 256] = keys[first + t + 256];
    SYNC;
    for (uint run = 2; run <= 512; run *= 2)
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            uint i = 2 * t - (t & (gap - 1)), low = min(own[i], own[i + gap]), high = max(own[i], own[i + gap]);
            own[i] = i & run ? high : low;
            own[i + gap] = i & run ? low : high;
            SYNC;
        }
    sorted[first + t] = own[t];
    sorted[first + t + 256] = own[t + 256];
}
