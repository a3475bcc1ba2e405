// Calls that aren't inlined, two deep and under a divergent branch: a random walk.
static __device__ __noinline__ unsigned next(unsigned state)
{
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ state << 5;
}

static __device__ __noinline__ float stride(unsigned state, float position)
{
    return fmaf((float)(next(state + 1) >> 8), 0x1p-24f, position * 0.5f);
}

extern "C" __global__ void calls(const unsigned *seed, float *end, unsigned steps)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, state = seed[i];
    float position = 0.0f;
    for (unsigned step = 0; step < steps; step++) {
        state = next(state);
        if (state & 7)
            position = stride(state, position);
    }
    end[i] = position;
}
