/* The benchmark kernels as plain single-threaded C. Sizes, seeds and repeat counts
 * mirror the launch files: change both together. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Keeps a kernel opaque to its caller, so that sizes stay run-time values, as they are
 * in the PTX, and repeats are not merged or dropped. */
#define KERNEL static __attribute__((noipa)) void

static uint64_t mix(uint64_t z)
{
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9u;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBu;
    return z ^ (z >> 31);
}
#define GOLDEN 0x9E3779B97F4A7C15u

/* ---- Kernels ---- */

KERNEL saxpy(const float *x, float *y, float a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] = fmaf(a, x[i], y[i]);
}

enum { TILE = 16 };

KERNEL sgemm(const float *a, const float *b, float *c, size_t n)
{
    for (size_t row = 0; row < n; row += TILE)
        for (size_t col = 0; col < n; col += TILE) {
            float ta[TILE][TILE], tb[TILE][TILE], acc[TILE][TILE] = {{0}};
            for (size_t k0 = 0; k0 < n; k0 += TILE) {
                for (int y = 0; y < TILE; y++)
                    for (int x = 0; x < TILE; x++) {
                        ta[y][x] = a[(row + y) * n + k0 + x];
                        tb[y][x] = b[(k0 + y) * n + col + x];
                    }
                for (int y = 0; y < TILE; y++)
                    for (int x = 0; x < TILE; x++)
                        for (int k = 0; k < TILE; k++)
                            acc[y][x] = fmaf(ta[y][k], tb[k][x], acc[y][x]);
            }
            for (int y = 0; y < TILE; y++)
                for (int x = 0; x < TILE; x++)
                    c[(row + y) * n + col + x] = acc[y][x];
        }
}

enum { BLOCK = 256 };

KERNEL reduce(const float *x, float *sums, size_t blocks)
{
    for (size_t b = 0; b < blocks; b++) {
        float part[BLOCK];
        for (int t = 0; t < BLOCK; t++)
            part[t] = x[b * BLOCK + t];
        for (int half = BLOCK / 2; half > 0; half /= 2)
            for (int t = 0; t < half; t++)
                part[t] += part[t + half];
        sums[b] = part[0];
    }
}

KERNEL stencil(const float *src, float *dst, size_t w, size_t h)
{
    for (size_t y = 1; y < h - 1; y++)
        for (size_t x = 1; x < w - 1; x++) {
            size_t i = y * w + x;
            float around = (src[i - 1] + src[i + 1]) + (src[i - w] + src[i + w]);
            dst[i] = fmaf(0.125f, around, 0.5f * src[i]);
        }
}

KERNEL mandelbrot(uint32_t *counts, int n, float step, uint32_t limit)
{
    for (int py = 0; py < n; py++)
        for (int px = 0; px < n; px++) {
            float cr = fmaf(px, step, -2.0f), ci = fmaf(py, step, -1.25f);
            float x = 0.0f, y = 0.0f;
            uint32_t count = 0;
            while (count < limit && fmaf(x, x, y * y) <= 4.0f) {
                float next = fmaf(x, x, fmaf(-y, y, cr));
                y = fmaf(x + x, y, ci);
                x = next;
                count++;
            }
            counts[py * n + px] = count;
        }
}

enum { BINS = 256 };

KERNEL histogram(const uint8_t *data, uint32_t *bins, size_t chunk, size_t blocks)
{
    for (size_t b = 0; b < blocks; b++) {
        uint32_t mine[BINS] = {0};
        for (size_t i = 0; i < chunk; i++)
            mine[data[b * chunk + i]]++;
        for (int t = 0; t < BINS; t++)
            bins[t] += mine[t];
    }
}

enum { PITCH = 16 };

KERNEL spmv(const uint32_t *shift, const uint32_t *col, const float *val, const float *x,
            float *y, size_t rows)
{
    for (size_t r = 0; r < rows; r++) {
        size_t end = PITCH * (r + 1) + shift[r + 1];
        float sum = 0.0f;
        for (size_t j = PITCH * r + shift[r]; j < end; j++)
            sum = fmaf(val[j], x[col[j]], sum);
        y[r] = sum;
    }
}

typedef struct { float x, y, z, w; } float4;

KERNEL nbody(const float4 *body, float4 *accel, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        float4 me = body[i];
        float ax = 0.0f, ay = 0.0f, az = 0.0f;
        for (size_t j = 0; j < n; j++) {
            float dx = body[j].x - me.x, dy = body[j].y - me.y, dz = body[j].z - me.z;
            float inv = 1.0f / sqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, 0.01f))));
            float pull = (body[j].w * inv) * (inv * inv);
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        accel[i] = (float4){ax, ay, az, 0.0f};
    }
}

KERNEL hash(const uint64_t *seed, uint64_t *digest, uint32_t rounds, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        uint64_t state = seed[i], acc = 0;
        for (uint32_t r = 0; r < rounds; r++) {
            state += GOLDEN;
            acc ^= mix(state);
        }
        digest[i] = acc;
    }
}

enum { KEYS = 512 };

KERNEL bitonic(const uint32_t *keys, uint32_t *sorted, size_t blocks)
{
    for (size_t block = 0; block < blocks; block++) {
        uint32_t s[KEYS];
        memcpy(s, keys + block * KEYS, sizeof s);
        for (int run = 2; run <= KEYS; run *= 2)
            for (int gap = run / 2; gap > 0; gap /= 2)
                for (int first = 0; first < KEYS; first += 2 * gap) {
                    int up = (first & run) == 0;
                    for (int i = first; i < first + gap; i++) {
                        uint32_t a = s[i], b = s[i + gap];
                        uint32_t lo = a < b ? a : b, hi = a < b ? b : a;
                        s[i] = up ? lo : hi;
                        s[i + gap] = up ? hi : lo;
                    }
                }
        memcpy(sorted + block * KEYS, s, sizeof s);
    }
}

/* ---- Inputs, as the launch files' generators define them ---- */

static uint64_t draw(uint64_t seed, size_t i) { return mix(seed + (i + 1) * GOLDEN); }

/* Written to here, so that page faults fall outside the timed part. */
static __attribute__((noipa)) void *zeros(size_t bytes)
{
    void *p = aligned_alloc(256, (bytes + 255) / 256 * 256);
    if (!p) {
        perror("native");
        exit(1);
    }
    return memset(p, 0, bytes);
}

/* The ranges in use are powers of two wide, so fusing cannot change the result. */
static float *random_f32(size_t n, uint64_t seed, double min, double max)
{
    float *p = zeros(n * sizeof *p);
    for (size_t i = 0; i < n; i++)
        p[i] = min + (draw(seed, i) >> 11) * 0x1p-53 * (max - min);
    return p;
}

static uint32_t *random_u32(size_t n, uint64_t seed, uint32_t max)
{
    uint32_t *p = zeros(n * sizeof *p);
    for (size_t i = 0; i < n; i++)
        p[i] = draw(seed, i) % (max + UINT64_C(1));
    return p;
}

/* ---- Driver ---- */

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

#define TIME(repeat, call)                    \
    do {                                      \
        double start = cpu_seconds();         \
        for (int r = 0; r < (repeat); r++)    \
            call;                             \
        seconds = cpu_seconds() - start;      \
    } while (0)

int main(int argc, char **argv)
{
    enum { K = 1 << 10, M = 1 << 20 };
    const char *name = argc > 1 ? argv[1] : "";
    double seconds;
    size_t bytes;
    void *out;

    if (!strcmp(name, "saxpy")) {
        float *x = random_f32(M, 1, -1, 1);
        out = random_f32(M, 2, -1, 1);
        bytes = 4 * M;
        TIME(128, saxpy(x, out, 0.75f, M));
    } else if (!strcmp(name, "sgemm")) {
        float *a = random_f32(512 * 512, 1, -1, 1), *b = random_f32(512 * 512, 2, -1, 1);
        out = zeros(bytes = 4 * 512 * 512);
        TIME(1, sgemm(a, b, out, 512));
    } else if (!strcmp(name, "reduce")) {
        float *x = random_f32(M, 1, -1, 1);
        out = zeros(bytes = 4 * 4096);
        TIME(128, reduce(x, out, 4096));
    } else if (!strcmp(name, "stencil")) {
        float *src = random_f32(M, 1, -1, 1);
        out = zeros(bytes = 4 * M);
        TIME(64, stencil(src, out, K, K));
    } else if (!strcmp(name, "mandelbrot")) {
        out = zeros(bytes = 4 * 512 * 512);
        TIME(1, mandelbrot(out, 512, 2.5f / 512, 384));
    } else if (!strcmp(name, "histogram")) {
        uint8_t *data = zeros(4 * M);
        for (size_t i = 0; i < 4 * M; i++)
            data[i] = draw(1, i);
        out = zeros(bytes = 4 * BINS);
        TIME(32, histogram(data, out, 8192, 512));
    } else if (!strcmp(name, "spmv")) {
        uint32_t *shift = random_u32(64 * K + 1, 1, PITCH - 1);
        uint32_t *col = random_u32(M + PITCH, 2, 64 * K - 1);
        float *val = random_f32(M + PITCH, 3, -1, 1), *x = random_f32(64 * K, 4, -1, 1);
        out = zeros(bytes = 4 * 64 * K);
        TIME(48, spmv(shift, col, val, x, out, 64 * K));
    } else if (!strcmp(name, "nbody")) {
        float4 *body = (float4 *)random_f32(4 * 4096, 1, 0, 1);
        out = zeros(bytes = 16 * 4096);
        TIME(1, nbody(body, out, 4096));
    } else if (!strcmp(name, "hash")) {
        uint64_t *seed = zeros(8 * 64 * K);
        for (size_t i = 0; i < 64 * K; i++)
            seed[i] = draw(1, i);
        out = zeros(bytes = 8 * 64 * K);
        TIME(1, hash(seed, out, 1024, 64 * K));
    } else if (!strcmp(name, "bitonic")) {
        uint32_t *keys = random_u32(2 * M, 1, UINT32_MAX);
        out = zeros(bytes = 4 * 2 * M);
        TIME(1, bitonic(keys, out, 4096));
    } else {
        fputs("usage: native NAME [OUTPUT-FILE]\n"
              "NAME: saxpy sgemm reduce stencil mandelbrot histogram spmv nbody hash bitonic\n",
              stderr);
        return 2;
    }

    uint64_t checksum = 0xCBF29CE484222325u; /* FNV-1a */
    for (size_t i = 0; i < bytes; i++)
        checksum = (checksum ^ ((uint8_t *)out)[i]) * 0x100000001B3u;
    printf("%.6f %016llx\n", seconds, (unsigned long long)checksum);

    if (argc > 2) {
        FILE *file = fopen(argv[2], "wb");
        if (!file || fwrite(out, 1, bytes, file) != bytes || fclose(file)) {
            perror(argv[2]);
            return 1;
        }
    }
    return 0;
}
