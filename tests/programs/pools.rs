//! Pools: those of memory that the host can reach, and their limits.

use crate::Project;

const PROGRAM: &str = r#"
int cuMemGetDefaultMemPool(void **pool, int *location, int type);
int cuDeviceSetMemPool(int device, void *pool);
int cuMemAllocFromPoolAsync(int **address, size_t size, void *pool, void *stream);
int cuMemFreeAsync(int *address, void *stream);
int cuMemPoolGetAttribute(void *pool, int which, uint64_t *value);
int cuPointerGetAttribute(int *value, int which, int *address);

void try(int location, int type) {
    void *pool, *module = start("double.ptx");
    int *number, memory_type, is_managed;
    uint64_t during, after;
    CHECK(cuMemGetDefaultMemPool(&pool, (int[]){location, 0}, type));
    CHECK(cuMemAllocFromPoolAsync(&number, 4, pool, NULL));
    CHECK(cuCtxSynchronize());
    *number = 21;
    CHECK(launch(module, "k", 1, 1, (void *[]){&number}));
    CHECK(cuPointerGetAttribute(&memory_type, 2, number));
    CHECK(cuPointerGetAttribute(&is_managed, 8, number));
    printf("%d %d %d ", *number, memory_type, is_managed);
    CHECK(cuMemPoolGetAttribute(pool, 7, &during));
    CHECK(cuMemFreeAsync(number, NULL));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemPoolGetAttribute(pool, 7, &after));
    printf("%d %d %d\n", (int)during, (int)after, cuDeviceSetMemPool(0, pool));
}

int main() { try(2, 1), try(0, 2); }"#;

const DOUBLE: &str = ".version 8.0 .target sm_90 .address_size 64 .visible .entry k(.param .u64 p) {
    .reg .b64 a; .reg .b32 v; ld.param.u64 a, [p]; ld.u32 v, [a]; add.u32 v, v, v; st.u32 [a], v; }";

#[test]
fn host_and_managed_pools_give_memory_that_both_sides_use() {
    let project = Project::with_program(PROGRAM);
    project.write("double.ptx", DOUBLE);
    assert_eq!(project.run("exec --check all ./main", 0).stdout, "42 1 0 4 0 1\n42 2 1 4 0 1\n");
}

#[test]
fn a_pools_limit_counts_in_whole_chunks_however_large_it_is() {
    let project = Project::with_kernels(
        r#"int cuMemPoolCreate(void **pool, void *properties), cuMemAllocFromPoolAsync(void **, size_t, void *, void *);
        void try(size_t most, size_t size) {
            struct { int type, handles, location[2]; size_t security, most, rest[7]; } properties
                = {1, 0, {1, 0}, 0, most};
            void *pool, *memory;
            CHECK(cuMemPoolCreate(&pool, &properties));
            printf("%d ", cuMemAllocFromPoolAsync(&memory, size, pool, NULL));
        }
        int main() { start("kernels.ptx"), try(1, 32 << 20), try(1, (32 << 20) + 1), try(SIZE_MAX, 4); }"#,
    );
    assert_eq!(project.run("exec ./main", 0).stdout, "0 2 0 ");
}
