//! The manual's examples.

use crate::Folder;

pub(crate) fn example(page: &str, language: &str) -> String {
    let text = std::fs::read_to_string(format!("docs/{page}")).unwrap();
    text.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0.to_owned()
}

#[test]
fn the_launch_file_meets_its_expectation() {
    let folder = Folder::with(&["saxpy.ptx"]);
    folder.write("example.toml", example("launch-files.md", "toml"));
    assert!(folder.run("run example.toml", 0).stdout.ends_with("expectations met: 1 of 1\n"));
}

#[test]
fn the_bounds_hold() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    let page = std::fs::read_to_string("docs/launch-files.md").unwrap();
    let bounds = page[page.find("[launch.bounds]\n").unwrap()..].split_once("```").unwrap().0;
    folder
        .write("saxpy.toml", folder.read("saxpy.toml").replace("[expect.y]", &format!("{bounds}[expect.y]")));
    assert!(folder.run("run saxpy.toml", 0).stdout.ends_with("expectations met: 4 of 4\n"));
}

#[test]
fn the_command_runs() {
    let arguments = example("command-line.md", "sh").replace("ptxemu ptx-samples/", "").replace('\'', "");
    let stdout = Folder::with(&["saxpy.ptx"]).run(&arguments, 0).stdout;
    assert!(stdout.contains("arg3  f32[1000] = [0.5, 2.5, 4.5,"), "{stdout}");
}
