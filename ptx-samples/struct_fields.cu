// An array of structures: one field of 32 particles is spread over 512 bytes, so a load touches four
// times the sectors that it needs. An array for each field would not.
struct Particle {
    float x, y, z, mass;
};

extern "C" __global__ void struct_fields(const Particle* particles, float* weights) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    weights[i] = 9.75f * particles[i].mass;
}
