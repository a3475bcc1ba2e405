//! `cuLink*`, and child launches in a program.

use crate::Project;

const PRELUDE: &str = r#"
int cuLinkCreate_v2(unsigned count, int *options, void **values, void **linker);
int cuLinkAddData_v2(void *, int kind, void *data, size_t size, const char *name, unsigned, int *, void **);
int cuLinkAddFile_v2(void *, int kind, const char *path, unsigned, int *, void **);
int cuLinkComplete(void *linker, void **image, size_t *size);
int cuLinkDestroy(void *linker);
int cuCtxSetLimit(int limit, size_t value);
#define HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"
char caller[] = HEADER ".extern .func set();\n.visible .entry k() { call set; }";
char callee[] = HEADER ".visible .global .u32 v;\n.visible .func set() { st.u32 [v], 42; }";
"#;

fn project(main: &str) -> Project {
    let project = Project::with_program(&format!("{PRELUDE} int main() {{ {main} }}"));
    project.write("child_launch.ptx", include_str!("../../ptx-samples/child_launch.ptx"));
    project
}

#[test]
fn linked_units_load_and_run() {
    let project = project(
        r#"void *linker, *image, *module; size_t size; uint64_t address; int value;
        start("child_launch.ptx");
        CHECK(cuLinkCreate_v2(0, NULL, NULL, &linker));
        CHECK(cuLinkAddData_v2(linker, 1, caller, sizeof caller, "caller", 0, NULL, NULL));
        CHECK(cuLinkAddData_v2(linker, 1, callee, sizeof callee, NULL, 0, NULL, NULL));
        CHECK(cuLinkAddFile_v2(linker, 4, "separate.a", 0, NULL, NULL));
        CHECK(cuLinkComplete(linker, &image, &size));
        CHECK(cuModuleLoadData(&module, image));
        CHECK(cuLinkDestroy(linker));
        CHECK(cuModuleGetGlobal_v2(&address, NULL, module, "v"));
        CHECK(launch(module, "k", 1, 1, NULL));
        CHECK(cuMemcpyDtoH_v2(&value, address, 4));
        printf("%d %d", value, launch(module, "answer", 1, 1, (void *[]){&address}));"#,
    );
    project.write("separate.a", std::fs::read("ptx-parser/tests/parser/images/separate.a").unwrap());
    assert_eq!(project.run("exec ./main", 0).stdout, "42 0");
}

#[test]
fn what_is_never_defined_is_named() {
    let project = project(
        r#"void *linker, *image, *module; char log[200];
        void *values[] = {log, (void *)sizeof log};
        start("child_launch.ptx");
        CHECK(cuLinkCreate_v2(2, (int[]){5, 6}, values, &linker));
        CHECK(cuLinkAddData_v2(linker, 1, caller, sizeof caller, "caller", 0, NULL, NULL));
        int linked = cuLinkComplete(linker, &image, NULL);
        printf("%d %d %s", linked, cuModuleLoadData(&module, caller), log);"#,
    );
    let stdout = project.run("exec ./main", 0).stdout;
    assert_eq!(stdout, "300 218 caller, line 4: none of the linked PTX defines `set`");
}

/// `tests/nvcc/api/drv_linker.out` has a GPU's answers to these and more.
#[test]
fn an_input_is_checked_as_it_is_added_and_ends_at_its_nul() {
    let project = project(
        r#"void *linker, *image; char log[200];
        void *values[] = {log, (void *)sizeof log};
        char *inputs[] = {HEADER ".entry k(", ".version 8.0 .target sm", HEADER ".entry k() { frob; }",
                          ".version 8.7\n.target sm_120", ".version 10.0 .target sm_90"};
        start("child_launch.ptx");
        CHECK(cuLinkCreate_v2(2, (int[]){5, 6}, values, &linker));
        CHECK(cuLinkAddData_v2(linker, 1, callee, 1, "callee", 0, NULL, NULL));
        CHECK(cuLinkComplete(linker, &image, NULL));
        printf("%d %d\n", strstr(image, "42") != NULL, cuLinkAddData_v2(linker, 1, caller, 0, NULL, 0, NULL, NULL));
        for (int nth = 0; nth < 5; nth++) {
            int code = cuLinkAddData_v2(linker, 1, inputs[nth], strlen(inputs[nth]) + 1, "in", 0, NULL, NULL);
            printf("%d %s\n", code, log);
        }"#,
    );
    let stdout = project.run("exec ./main", 0).stdout;
    let lines: Vec<_> = stdout.lines().collect();
    assert_eq!(lines[0], "1 1");
    assert!(lines[1].starts_with("218 in: line 4"), "{stdout}");
    let others = [
        "218 in: its `.target` names no architecture",
        "218 in: line 4 has no instruction of PTX",
        "218 in: it is for sm_120, and the device is an sm_90",
        "222 in: there is no PTX 10.0 yet",
    ];
    assert_eq!(lines[2..], others);
}

#[test]
fn children_run_as_far_as_the_limit_lets_them() {
    let project = project(
        r#"void *module = start("child_launch.ptx");
        for (int depth = 1; depth >= 0; depth--) {
            int sums[64] = {0};
            uint64_t table = allocate(sizeof sums), out = allocate(sizeof sums);
            CHECK(cuMemcpyHtoD_v2(table, sums, sizeof sums));
            CHECK(cuMemcpyHtoD_v2(out, sums, sizeof sums));
            CHECK(cuCtxSetLimit(4, depth));
            CHECK(launch(module, "child_launch", 1, 2, (void *[]){&table, &out}));
            CHECK(cuMemcpyDtoH_v2(sums, out, sizeof sums));
            printf("%d %d;", sums[0], sums[1]);
        }"#,
    );
    assert_eq!(project.run("exec --check all ./main", 0).stdout, "28 120;0 0;");
}

/// As Numba compiles it. Each thread stores its number, and then gets the last one's.
const GRID_SYNC: &str = "
.version 8.0
.target sm_90
.address_size 64
.extern .func (.param .b64 r) cudaCGGetIntrinsicHandle(.param .b32 scope);
.extern .func (.param .b32 r) cudaCGSynchronize(.param .b64 handle, .param .b32 flags);
.visible .entry k(.param .u64 p) {
    .reg .b32 %r<4>;
    .reg .b64 %rd<3>;
    .param .b64 handle;
    .param .b32 word, status;
    ld.param.u64 %rd0, [p];
    mov.u32 %r0, %ctaid.x;
    mov.u32 %r1, %tid.x;
    mad.lo.u32 %r2, %r0, 40, %r1;
    mad.wide.u32 %rd1, %r2, 4, %rd0;
    st.u32 [%rd1], %r2;
    st.param.b32 [word], 1;
    call (handle), cudaCGGetIntrinsicHandle, (word);
    st.param.b32 [word], 0;
    call (status), cudaCGSynchronize, (handle, word);
    ld.u32 %r3, [%rd0 + 476];
    call (status), cudaCGSynchronize, (handle, word);
    add.u32 %r3, %r3, %r2;
    st.u32 [%rd1], %r3;
}";

#[test]
fn the_device_runtime_has_a_grids_barrier() {
    let project = project(
        r#"int cuLaunchCooperativeKernel(void *, int, int, int, int, int, int, int, void *, void **);
        void *kernel, *module = start("sync.ptx");
        int values[120];
        uint64_t out = allocate(sizeof values);
        CHECK(cuModuleGetFunction(&kernel, module, "k"));
        CHECK(cuLaunchCooperativeKernel(kernel, 3, 1, 1, 40, 1, 1, 0, NULL, (void *[]){&out}));
        CHECK(cuMemcpyDtoH_v2(values, out, sizeof values));
        printf("%d %d %d", values[0], values[50], values[119]);"#,
    );
    project.write("sync.ptx", GRID_SYNC);
    assert_eq!(project.run("exec --check all ./main", 0).stdout, "119 169 238");
}
