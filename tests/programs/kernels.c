/* What kernels.ptx does, for findings to quote. */
void fill(int *out, int value) { out[tid] = value; }
void copy(int *to, const int *from) { to[tid] = from[tid]; }
void race(int *out) {
    last = tid;
    barrier(), *out = last;
}
void greet(void) { printf("device\n"); }
struct view { int weight; float *data; long spare; };
void scale(struct view view, float factor) { view.data[tid] *= factor, atomic_add(&total, view.weight * step); }
void spin(void) { for (;;) total++; }
