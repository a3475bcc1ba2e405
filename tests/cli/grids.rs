//! Child launches, and launch files that link.

use crate::{Folder, HEADER};

#[test]
fn each_child_is_a_launch_of_its_own() {
    let folder = Folder::with(&["child_launch.ptx", "child_launch.toml"]);
    folder.write("twice.toml", folder.read("child_launch.toml").replace("args =", "repeat = 2\nargs ="));
    let checked = folder.run("run child_launch.toml --check all --report report.json", 0);
    insta::assert_snapshot!(checked.timeless() + &folder.run("run twice.toml", 1).timeless());
    let report = folder.json("report.json");
    let kernels = report["launches"].as_array().unwrap().iter().map(|launch| &launch["kernel"]);
    assert!(kernels.eq(["child_launch", "fill", "fill", "add_up"].iter()));
}

#[test]
fn only_the_first_children_are_listed() {
    let folder = Folder::with(&["child_launch.ptx"]);
    let buffers = "[buffers]\na = { type = \"i32\", len = 2048 }";
    let launch = "[[launch]]\nkernel = \"child_launch\"\ngrid = [15]\nblock = [2]\nargs = [\"a\", \"a\"]";
    folder.write("many.toml", format!("module = \"child_launch.ptx\"\n{buffers}\n{launch}"));
    let stdout = folder.run("run many.toml", 0).stdout;
    assert_eq!((stdout.matches("child of 1:").count(), stdout.matches("more children").count()), (20, 1));
}

#[test]
fn a_list_of_modules_is_linked() {
    let folder = Folder::with_kernel(".extern .func set();\n.visible .entry k() { call set; }");
    let library = ".visible .global .u32 answer;\n.visible .func set() { st.global.u32 [answer], 42; }";
    folder.write("set.ptx", format!("{HEADER}{library}"));
    let rest = "[[launch]]\nkernel = \"k\"\ngrid = [1]\nblock = [1]\n[expect.answer]\nvalues = [42]";
    let run = |modules: &str, status| {
        folder.write("k.toml", format!("module = {modules}\n{rest}"));
        folder.run("run k.toml", status)
    };
    assert!(run(r#"["k.ptx", "set.ptx"]"#, 0).stdout.contains("expectations met: 1 of 1"));
    let twice = run(r#"["k.ptx", "set.ptx", "set.ptx"]"#, 2);
    twice.complains("`answer` is already defined in set.ptx, on line 4");
    twice.complains("set.ptx:4:");
    run("[]", 2).complains("there is nothing to link");
}

#[test]
fn a_child_can_be_traced_by_warp_and_a_filter_that_chose_nothing_is_noted() {
    let folder = Folder::with(&["child_launch.ptx", "child_launch.toml"]);
    let command = "child_launch.toml --quiet --trace - --trace-kernel fill --trace-warps";
    let finished = folder.run(&format!("{command} 0"), 0);
    assert!(finished.stdout.contains(" warp=0 pc=0 ") && finished.stderr.is_empty(), "{}", finished.stderr);
    folder.run(&format!("{command} 9"), 0).complains("note: there is no warp 9 to trace");
}
