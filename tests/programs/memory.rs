//! Addresses that are neither a buffer's nor the program's own, and words that streams wait for.

use crate::Project;

const STRAY: &str = r#"
    #include <sys/mman.h>
    int cuMemcpy(uint64_t to, uint64_t from, size_t size), cuModuleUnload(void *module);
    int cuMemHostRegister_v2(void *start, size_t size, unsigned flags);

    int main(void) {
        void *module = start("heap.ptx");
        char *page = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uint64_t variable, heap, freed = allocate(4), own = (uint64_t)page;
        CHECK(launch(module, "grab", 1, 1, NULL));
        CHECK(cuModuleGetGlobal_v2(&variable, NULL, module, "grabbed"));
        CHECK(cuMemcpy(own, variable, 8));
        memcpy(&heap, page, 8);
        CHECK(cuMemFree_v2(freed) || cuModuleUnload(module) || !heap);
        printf("%d %d %d ", cuMemcpy(own, heap, 4), cuMemcpy(heap, own, 4), cuMemcpy(own, variable, 4));

        CHECK(munmap(page + (1 << 16), 1 << 16));
        printf("%d ", cuMemHostRegister_v2((void *)freed, 4, 0));
        printf("%d ", cuMemHostRegister_v2(page + 1, 1 << 16, 0));
        printf("%d", cuMemHostRegister_v2(page + 1, (1 << 16) - 1, 0));
    }"#;

const HEAP: &str = ".version 8.0 .target sm_90 .address_size 64
    .extern .func (.param .b64 start) malloc(.param .b64 size);
    .global .u64 grabbed;
    .entry grab() {
        .reg .b64 r; .param .b64 size, start;
        st.param.b64 [size], 16; call (start), malloc, (size); ld.param.b64 r, [start]; st.u64 [grabbed], r;
    }";

#[test]
fn what_the_host_does_not_have_is_neither_copied_nor_registered() {
    let project = Project::with_program(STRAY);
    project.write("heap.ptx", HEAP);
    // An unlimited stack moves the program's own pages down among the device's addresses.
    for script in ["./main", "ulimit -s unlimited; ./main"] {
        assert_eq!(project.shell("", script, 0).stdout, "1 1 1 1 1 0", "{script}");
    }
}

#[test]
fn a_wait_for_a_word_does_not_count_as_writing_it() {
    let project = Project::with_kernels(
        r#"int cuStreamWaitValue32_v2(void *stream, uint64_t address, unsigned value, unsigned flags);
        int main(void) {
            void *module = start("kernels.ptx");
            uint64_t from = allocate(4), to = allocate(4);
            CHECK(cuStreamWaitValue32_v2(NULL, from, 0, 0));
            printf("%d", cuStreamWaitValue32_v2(NULL, from, 0, 1 << 30));
            return launch(module, "copy", 1, 1, (void *[]){&to, &from});
        }"#,
    );
    assert_eq!(project.run("exec --check init ./main", 1).says("uninitialized").stdout, "801");
}
