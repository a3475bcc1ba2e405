//! The data of `--html`. A browser draws the page in `tests/outputs`.

use serde_json::{Value, json};

use crate::Folder;

fn data(page: &str) -> Value {
    let start = page.split_once(r#"type="application/json">"#).unwrap().1;
    serde_json::from_str(start.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_page_is_the_same_on_one_thread_and_two() {
    let folder = Folder::with(&["saxpy.ptx"]);
    let arguments =
        "saxpy.ptx --grid 400 --block 256 --arg 102390 --arg 2.0 --arg f32[102390] --arg f32[102390]";
    let [one, two] = [1, 2].map(|threads| {
        folder.run(&format!("{arguments} --threads {threads} --html {threads}.html"), 0);
        folder.read(&format!("{threads}.html"))
    });
    assert!(one == two);
    // Only the grid's last warp parts: 10 of its lanes skip the 9 instructions of the body.
    let timeline = &data(&one)["drawings"][0]["timeline"];
    assert_eq!(json!([timeline["block"], timeline["warp"], timeline["idle"]]), json!([[399, 0, 0], 7, 90]));
}

#[test]
fn only_source_code_is_copied_into_the_page() {
    let folder = Folder::with_kernel(
        ".file 1 \"notes.txt\"\n.file 2 \"/elsewhere/k.cu\"\n.entry k() {\n.loc 1 1 1\nmembar.gl;\n.loc 2 1 1\nret; }",
    );
    folder.write("notes.txt", "private");
    folder.write("k.cu", "a </script> b");
    folder.run("k.ptx --grid 1 --block 1 --html k.html", 0);
    let expected = json!([
        { "path": "/elsewhere/k.cu", "found": true, "lines": [[1, "a </script> b"]] },
        { "path": "notes.txt", "found": false, "lines": [[1, ""]] },
    ]);
    assert_eq!(data(&folder.read("k.html"))["drawings"][0]["code"]["files"], expected);
}

#[test]
fn a_page_that_cant_be_written_is_refused_at_once() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    let finished = folder.run("saxpy.toml --html nowhere/r.html", 2);
    finished.complains("can't write nowhere/r.html");
    assert_eq!(finished.stdout, "");
    let finished = folder.run("saxpy.toml --html .", 2);
    finished.complains("can't write .");
    assert_eq!(finished.stdout, "");
}
