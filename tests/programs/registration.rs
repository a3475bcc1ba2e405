//! What nvcc's generated code registers with the runtime, here with PTX in the place of each fatbin.

use crate::{Finished, Project};

const PRELUDE: &str = r#"
    typedef struct { unsigned x, y, z; } dim3;
    void *__cudaRegisterFatBinary(const void *fatbin), __cudaUnregisterFatBinary(void *file);
    void __cudaRegisterFunction(void *file, void *stub, const char *, const char *name);
    void __cudaRegisterVar(void *file, void *shadow, const char *, const char *name);
    int cudaLaunchKernel(void *stub, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream);
    int cudaMemcpyFromSymbol(void *to, void *symbol, size_t size, size_t offset, int direction);

    #define STORING(number) ".version 8.0 .target sm_90 .address_size 64 " \
        ".global .u32 v; .entry k() { st.u32 [v], " #number "; }"
    int stub, shadow;

    void *add_file(const char *ptx, const char *kernel) {
        void *file = __cudaRegisterFatBinary(ptx);
        __cudaRegisterFunction(file, &stub, kernel, kernel), __cudaRegisterVar(file, &shadow, "v", "v");
        return file;
    }
    void show(void) {
        int value, error = cudaLaunchKernel(&stub, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL);
        if (!error) CHECK(cudaMemcpyFromSymbol(&value, &shadow, 4, 0, 2));
        printf("%d ", error ? -error : value);
    }
"#;

fn run(body: &str) -> Finished {
    let project = Project::new();
    project.build("main", &format!("{PRELUDE} int main(void) {{ {body} }}"), "-lcudart");
    project.run("exec ./main", 0)
}

#[test]
fn of_the_files_that_have_one_template_the_first_that_is_still_there_counts() {
    let body = r#"
        void *first = add_file(STORING(1), "k"), *second = add_file(STORING(2), "k");
        void *third = add_file(STORING(3), "k");
        show();
        __cudaUnregisterFatBinary(third), show();
        __cudaUnregisterFatBinary(first), show();
        __cudaUnregisterFatBinary(second), show();"#;
    assert_eq!(run(body).stdout, "1 1 2 -400 ");
}

#[test]
fn a_kernel_whose_ptx_is_missing_is_named() {
    assert_eq!(
        run(r#"add_file(STORING(1), "absent"), show();"#).says("no PTX for \"absent\"").stdout,
        "-98 "
    );
}
