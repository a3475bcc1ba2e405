/* The kernels of this folder as plain C, with the sizes and inputs of their launch files.
 * `native NAME [FILE]` prints the seconds spent in the kernel, and writes its output to FILE. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The compiler may not specialise these for their callers, as nvcc couldn't the kernels. */
#define OPAQUE static __attribute__((noipa))

OPAQUE void blur(const float *in, float *out, size_t n)
{
    for (size_t first = 0; first < n; first += 32) {
        float tile[36];
        memcpy(tile, in + first, sizeof tile);
        for (int t = 0; t < 32; t++) {
            float near = tile[t + 1] + tile[t + 3], far = tile[t] + tile[t + 4];
            out[first + t] = fmaf(0.375f, tile[t + 2], fmaf(0.25f, near, 0.0625f * far));
        }
    }
}

OPAQUE void transpose(const float *in, float *out, size_t n)
{
    for (size_t top = 0; top < n; top += 32)
        for (size_t left = 0; left < n; left += 32) {
            float tile[32][33];
            for (int y = 0; y < 32; y++)
                for (int x = 0; x < 32; x++)
                    tile[y][x] = in[(top + y) * n + left + x];
            for (int y = 0; y < 32; y++)
                for (int x = 0; x < 32; x++)
                    out[(left + y) * n + top + x] = tile[x][y];
        }
}

/* The kernel's own five steps for each 32 elements, and not the one addition an element that a CPU needs. */
OPAQUE void scan(const uint32_t *in, uint32_t *out, size_t length, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        uint32_t carry = 0, sum[32];
        for (size_t first = row * length; first < (row + 1) * length; first += 32) {
            memcpy(sum, in + first, sizeof sum);
            for (int gap = 1; gap < 32; gap *= 2)
                for (int lane = 31; lane >= gap; lane--)
                    sum[lane] += sum[lane - gap];
            for (int lane = 0; lane < 32; lane++)
                out[first + lane] = sum[lane] + carry;
            carry = out[first + 31];
        }
    }
}

OPAQUE void orbit(const double *start, double *end, double dt, unsigned steps, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        double x = start[i], y = 0.0, vx = 0.0, vy = 1.0;
        for (unsigned step = 0; step < steps; step++) {
            double square = fma(x, x, y * y), pull = -dt / (square * sqrt(square));
            vx = fma(pull, x, vx);
            vy = fma(pull, y, vy);
            x = fma(dt, vx, x);
            y = fma(dt, vy, y);
        }
        end[i] = x;
    }
}

OPAQUE uint32_t next(uint32_t state)
{
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ state << 5;
}

OPAQUE float stride(uint32_t state, float position)
{
    return fmaf((float)(next(state + 1) >> 8), 0x1p-24f, position * 0.5f);
}

OPAQUE void calls(const uint32_t *seed, float *end, unsigned steps, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        uint32_t state = seed[i];
        float position = 0.0f;
        for (unsigned step = 0; step < steps; step++) {
            state = next(state);
            if (state & 7)
                position = stride(state, position);
        }
        end[i] = position;
    }
}

enum { ELEMENTS = 1 << 20, ROOM = ELEMENTS + 32 };

static union {
    uint32_t words[ROOM];
    float singles[ROOM];
    double doubles[ROOM];
} in, out;

/* A launch file's `init = "random"` with seed 1. */
static uint64_t random_bits(size_t i)
{
    uint64_t z = 1 + (i + 1) * 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return z ^ z >> 31;
}

static double random_fraction(size_t i) { return (random_bits(i) >> 11) * 0x1p-53; }

int main(int argc, char **argv)
{
    const char *names[] = {"blur", "transpose", "scan", "orbit", "calls"};
    const int repeats[] = {64, 64, 24, 1, 1};
    const size_t output_bytes[] = {4 * ELEMENTS, 4 * ELEMENTS, 4 * ELEMENTS, 8 * 16384, 4 * 65536};
    int kernel = 0;
    while (kernel < 5 && (argc < 2 || strcmp(argv[1], names[kernel])))
        kernel++;
    if (kernel == 5) {
        fputs("usage: native blur|transpose|scan|orbit|calls [FILE]\n", stderr);
        return 2;
    }
    for (size_t i = 0; i < ROOM; i++) {
        if (kernel < 2)
            in.singles[i] = random_fraction(i);
        else if (kernel == 3)
            in.doubles[i] = 1.0 + random_fraction(i);
        else
            in.words[i] = random_bits(i);
    }
    memset(&out, 0, sizeof out);

    clock_t start = clock();
    for (int repeat = 0; repeat < repeats[kernel]; repeat++) {
        switch (kernel) {
        case 0: blur(in.singles, out.singles, ELEMENTS); break;
        case 1: transpose(in.singles, out.singles, 1024); break;
        case 2: scan(in.words, out.words, 1024, 1024); break;
        case 3: orbit(in.doubles, out.doubles, 0.01, 256, 16384); break;
        default: calls(in.words, out.singles, 256, 65536);
        }
    }
    printf("%.6f\n", (double)(clock() - start) / CLOCKS_PER_SEC);

    FILE *file = argc > 2 ? fopen(argv[2], "wb") : NULL;
    if (argc > 2 && (!file || fwrite(&out, output_bytes[kernel], 1, file) != 1 || fclose(file))) {
        perror(argv[2]);
        return 1;
    }
    return 0;
}
