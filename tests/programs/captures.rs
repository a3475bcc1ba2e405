//! `--capture`, and the replay of what it saves.

use ptxemu::Array;

use crate::Project;

const SCALING: &str = r#"
    struct view { int weight; uint64_t data; long spare; };
    int main(void) {
        void *module = start("kernels.ptx");
        uint64_t data = allocate(32), step;
        CHECK(cuMemcpyHtoD_v2(data, (float[]){1, 2, 3, 4, 5, 6, 7, 8}, 32));
        CHECK(cuModuleGetGlobal_v2(&step, NULL, module, "step"));
        CHECK(cuMemcpyHtoD_v2(step, &(int){10}, 4));
        struct view view = {3, data + 8, -1};
        for (int turn = 0; turn < 2; turn++) CHECK(launch(module, "scale", 1, 4, (void *[]){&view, &(float){0.5}}));
        CHECK(launch(module, "copy", 1, 2, (void *[]){&data, &(uint64_t){data + 24}}));
        CHECK(launch(module, "greet", 1, 1, NULL));
    }"#;

fn words(project: &Project, name: &str) -> Vec<u32> {
    Array::load(project.path(name)).unwrap().to_vec().unwrap()
}

#[test]
fn each_launch_replays_from_the_memory_that_it_met() {
    let project = Project::with_kernels(SCALING);
    assert_eq!(project.run("exec --capture c ./main", 0).stderr, "launches captured in c: 4\n");
    for (capture, expectations) in [("0001-scale", 2), ("0002-scale", 2), ("0003-copy", 1), ("0004-greet", 1)]
    {
        let stdout = project.run(&format!("run c/{capture}/launch.toml"), 0).stdout;
        assert!(stdout.ends_with(&format!("met: {expectations} of {expectations}\n")), "{stdout}");
    }
    let scaled = [1.0, 2.0, 0.75, 1.0, 1.25, 1.5, 7.0, 8.0].map(f32::to_bits);
    assert_eq!(words(&project, "c/0002-scale/arg0_8.after.npy"), scaled);
    assert_eq!(
        [words(&project, "c/0002-scale/total.npy"), words(&project, "c/0002-scale/total.after.npy")],
        [[120], [240]]
    );
    assert!(project.read("c/0003-copy/launch.toml").contains(r#"args = ["arg0", "arg0+24"]"#));

    project.write("c/0001-scale/module.ptx", project.read("kernels.ptx").replace("mul.f32", "add.f32"));
    project.run("run c/0001-scale/launch.toml", 1);
}

#[test]
fn captures_are_chosen_limited_and_never_mixed() {
    let project = Project::with_kernels(SCALING);
    project.run("exec --capture c --kernel copy --kernel greet --capture-limit 1 ./main", 0);
    let folders: Vec<_> =
        project.path("c").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(folders, ["0001-copy"]);
    project.run("exec --capture c ./main", 2).says("holds captures already");
}

#[test]
fn a_launch_that_faults_faults_again() {
    let project = Project::with_kernels(
        r#"int main(void) { void *module = start("kernels.ptx"); launch(module, "fill", 1, 2, (void *[]){&(uint64_t){allocate(4)}, &(int){-1}}); }"#,
    );
    project.run("exec --capture c ./main", 0);
    project.run("run c/0001-fill/launch.toml", 1).says("out-of-bounds").says("`arg0`");
}

#[test]
fn a_pointer_inside_a_buffer_is_said_to_spoil_the_replay() {
    let project = Project::with_kernels(
        r#"int main(void) {
            void *module = start("kernels.ptx");
            uint64_t to = allocate(16), from = allocate(16);
            CHECK(cuMemcpyHtoD_v2(from, (uint64_t[]){5, to + 4}, 16));
            return launch(module, "copy", 1, 4, (void *[]){&to, &from});
        }"#,
    );
    project
        .run("exec --capture c ./main", 0)
        .says("1 capture of copy may be impossible to replay")
        .says("`arg1` holds a pointer at byte 8");
    assert!(project.read("c/0001-copy/launch.toml").starts_with("# This may not replay"));
}
