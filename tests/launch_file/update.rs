//! Rewriting expectations.

use std::fs;
use std::path::Path;

use ptxemu::{Array, LaunchFile, Options};

use crate::folder;

/// Updates a launch file with this text, checks that it then passes and is settled, and gives its new text.
fn updated(folder: &Path, text: &str) -> String {
    let path = folder.join("case.toml");
    fs::write(&path, text).unwrap();
    let run = || LaunchFile::load(&path).unwrap().run(Options::default(), &mut []).unwrap();
    assert!(!run().update_expectations().unwrap().is_empty());
    assert!(run().mismatches().unwrap().is_empty());
    assert!(run().update_expectations().unwrap().is_empty());
    fs::read_to_string(path).unwrap()
}

#[test]
fn comments_layout_and_tolerances_stay() {
    let text = r#"# Counts threads.
module   = "bump.ptx"   # aligned

[buffers]
counted = { type = "u32", len = 2 }
close   = { type = "f32", values = [1.001] }
far     = { type = "f16", len = 10, init = 0.1 }
hashed  = { type = "u8", values = [97, 98, 99] }
filed   = { type = "i64", len = 3, init = "iota" }
payload = { type = "f32", values = [-nan] }
"new one" = { type = "f32", values = [0.1, inf] }
large   = { type = "u8", len = 17 }

[expect]
counted = { values = [] }  # was empty
close = { values = [1], rtol = 0.01 }
hashed.sha256 = ''
filed.file = "filed.npy"
payload.values = [0]

[expect.far]
atol = 1e-3 # loose
values = [
    0,
]

[[launch]]
grid = [2]
block = [3]
args = ["counted"]"#;
    let folder = folder();
    insta::assert_snapshot!(updated(folder.path(), text));
    assert_eq!(Array::load(folder.path().join("filed.npy")).unwrap().to_vec::<i64>().unwrap(), [0, 1, 2]);
}

#[test]
fn an_inline_table_grows_inside_its_braces() {
    let start = "launch = []\r\nbuffers = { a = { type = 'u8', len = 1 }, b = { type = 'u8', len = 1 } }\r\n";
    let text = updated(folder().path(), &format!("{start}expect = {{}}\r\n"));
    assert_eq!(text, format!("{start}expect = {{ a = {{ values = [0] }}, b = {{ values = [0] }} }}\r\n"));
    let text = updated(folder().path(), &format!("{start}expect = {{ b.values = [1] }}"));
    assert_eq!(text, format!("{start}expect = {{ a = {{ values = [0] }}, b.values = [0] }}"));
}

#[test]
fn an_input_file_is_never_overwritten() {
    let folder = folder();
    let inputs = crate::run("", "launch = []\nbuffers.'case.x' = { type = 'u32', len = 20 }");
    inputs.save_outputs(folder.path()).unwrap();
    let text = "module = 'bump.ptx'\nbuffers.x.file = 'case.x.npy'\nexpect.x.file = './case.x.npy'\n\
                launch = [{ grid = [1], block = [1], args = ['x'] }]\n";
    assert!(updated(folder.path(), text).contains("expect.x.file = \"case.x.2.npy\"\n"));
    assert_eq!(Array::load(folder.path().join("case.x.npy")).unwrap().bytes(), [0; 80]);
}

#[test]
fn printed_text_becomes_an_expectation() {
    let folder = folder();
    fs::copy("ptx-samples/hello.ptx", folder.path().join("hello.ptx")).unwrap();
    let launch = "[[launch]]\nmodule = 'hello.ptx'\ngrid = [1]\nblock = [1]\n";
    let text = updated(folder.path(), &format!("# Greets.\n{launch}"));
    assert_eq!(text, format!("# Greets.\nexpect_stdout = \"case.stdout.txt\"\n{launch}"));
    let printed = fs::read_to_string(folder.path().join("case.stdout.txt")).unwrap();
    assert_eq!(printed, "Hello from thread 0 of block 0\n");
}

#[test]
fn a_file_that_was_edited_meanwhile_is_left_alone() {
    let folder = folder();
    let path = folder.path().join("case.toml");
    fs::write(&path, "launch = []\nbuffers.x = { type = 'u8', len = 1 }").unwrap();
    let run = LaunchFile::load(&path).unwrap().run(Options::default(), &mut []).unwrap();
    fs::write(&path, "# An hour's work.").unwrap();
    assert!(run.update_expectations().unwrap_err().message().ends_with("it isn't the text that was run"));
    assert_eq!(fs::read_to_string(path).unwrap(), "# An hour's work.");
}
