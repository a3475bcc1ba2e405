// f64: each thread follows one body round a star, by leapfrog steps.
extern "C" __global__ void orbit(const double *start, double *end, double dt, unsigned steps)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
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
