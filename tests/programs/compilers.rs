//! The options that NVRTC and nvJitLink get, here from stand-ins that print them.

use crate::Project;

const STAND_IN: &str = r#"
int FUNCTION(void *handle, int count, const char **options) {
    while (count--) printf("%s ", *options++);
    return 7;
}"#;

const CALLS: &str = r#"
    printf("%d\n", function(NULL, 2, (const char *[]){"-arch=sm_90", "-lto"}));
    printf("%d\n", function(NULL, 1, (const char *[]){"-arch=compute_90"}));
    printf("%d\n", function(NULL, 2, (const char *[]){"-arch=sm_90", "-G"}));
    printf("%d\n", function(NULL, 0, NULL));"#;

const PRINTED: &str = "-arch=sm_90 -lto -lineinfo 7\n-arch=compute_90 7\n-arch=sm_90 -G 7\n7\n";

#[test]
fn a_linked_compiler_keeps_the_ptx_in_its_cubins() {
    let project = Project::new();
    project.build("libnvrtc.so.13", STAND_IN, "-shared -fPIC -DFUNCTION=nvrtcCompileProgram");
    let main = format!("int function(void *, int, const char **); int main() {{ {CALLS} }}");
    project.build("main", &main, "-Dfunction=nvrtcCompileProgram ./libnvrtc.so.13");
    assert_eq!(project.run("exec ./main", 0).stdout, PRINTED);
    assert_eq!(project.run("exec --no-lineinfo ./main", 0).stdout, PRINTED.replace("-lineinfo ", ""));
}

#[test]
fn so_does_one_that_is_opened_privately_as_python_does() {
    let project = Project::new();
    project.build("libnvJitLink.so.13", STAND_IN, "-shared -fPIC -DFUNCTION=nvJitLinkCreate");
    let main = format!(
        r#"#include <dlfcn.h>
        int main() {{
            int (*function)(void *, int, const char **) = dlsym(RTLD_DEFAULT, "nvJitLinkCreate");
            CHECK(function(NULL, 0, NULL) != 6 || !dlopen("./libnvJitLink.so.13", RTLD_NOW));
            {CALLS}
        }}"#
    );
    project.build("main", &main, "-D_GNU_SOURCE -ldl");
    assert_eq!(project.run("exec ./main", 0).says("libnvJitLink isn't loaded").stdout, PRINTED);
}
