//! The messages for bad launch files.

use ptxemu::{Error, ErrorKind, LaunchFile, Options, Run};

use crate::{BUMP, module};

fn error(text: &str) -> Error {
    let file = LaunchFile::with_module(module(BUMP), text);
    let error = file.and_then(|file| file.run(Options::default(), &mut [])).expect_err(text);
    assert_eq!(error.kind(), ErrorKind::Input, "{error}");
    error
}

fn messages(cases: &[&str], file: impl Fn(&str) -> String) -> String {
    cases.iter().map(|case| format!("{}\n\n", error(&file(case)))).collect()
}

#[test]
fn bad_top_levels() {
    let cases = [
        "format = 2\nnovelty = 1",
        "ouputs = []",
        "outputs = ['y']",
        "buffers = {",
        "[buffers]\n[buffers]",
        "",
        "[launch]\ngrid = [1]",
        "symbols.tabel = { type = 'u32', len = 1 }",
        "symbols.table = { type = 'u32', len = 5 }",
        "buffers.table = { type = 'u8', len = 1 }\nsymbols.table = { type = 'u32', len = 1 }",
        "buffers.'../x' = { type = 'u8', len = 1 }",
        "buffers.a = { type = 'u8', len = 40_000_000_000 }\nbuffers.b = { type = 'u8', len = 40_000_000_000 }",
    ];
    insta::assert_snapshot!(messages(&cases, str::to_owned));
}

#[test]
fn bad_buffers() {
    let cases = [
        "type = 'f32', length = 4",
        "type = 'float', len = 4",
        "len = 4",
        "type = 'f32', len = -1",
        "type = 'f32', len = 4.0",
        "type = 'f64', len = 0x4000_0000_0000_0000",
        "type = 'u8', values = [1, 256]",
        "type = 'i32', len = 4, init = 2.5",
        "type = 'f16', len = 4, init = 1e5",
        "type = 'f32', len = 4, init = 'rand'",
        "type = 'f32', len = 4, seed = 1",
        "type = 'i8', len = 4, init = 'random', max = 1000",
        "type = 'i8', len = 4, init = 'random', min = 1",
        "type = 'f32', len = 4, init = 'random', min = 2",
        "type = 'f32', len = 4, init = 'random', max = inf",
        "type = 'u8', len = 3, values = [1]",
        "file = 'x.npy', init = 1",
        "file = 'missing.npy'",
    ];
    insta::assert_snapshot!(messages(&cases, |keys| format!("[buffers]\nx = {{ {keys} }}")));
}

#[test]
fn bad_launches() {
    let cases = [
        "grid = [1]\nargs = ['x']",
        "grid = [1]\nblock = [1, 1, 1, 1]",
        "grid = [0]\nblock = [1]",
        "grid = [1]\nblock = [2048]\nargs = ['x']",
        "kernel = 'bmup'",
        "module = 'missing.ptx'",
        "grid = [1]\nblock = [1]\nargs = ['x', 1]",
        "grid = [1]\nblock = [1]\nargs = ['z']",
        "grid = [1]\nblock = [1]\nargs = ['x+half']",
        "grid = [1]\nblock = [1]\nargs = [0x1_0000_0000_0000_0000]",
        "grid = [1]\nblock = [1]\nargs = ['u8:256']",
        "grid = [1]\nblock = [1]\nargs = [['u8:1', 'x']]",
        "grid = [1]\nblock = [1]\nargs = [[1]]",
        "grid = [1]\nblock = [1]\nargs = [true]",
        "grid = [1]\nblock = [1]\nargs = [{ tensor_map = 'x', dims = [4], box = [4] }]",
    ];
    let file = |keys: &str| format!("buffers.x = {{ type = 'u32', len = 4 }}\n[[launch]]\n{keys}");
    insta::assert_snapshot!(messages(&cases, file));
}

#[test]
fn bad_expectations() {
    let cases =
        ["rtol = 0.1", "values = [1]\nsha256 = ''", "sha256 = ''\natol = 1", "values = [1]\natol = -1"];
    let file =
        |keys: &str| format!("launch = []\nbuffers.x = {{ type = 'u32', len = 4 }}\n[expect.x]\n{keys}");
    insta::assert_snapshot!(messages(&cases, file));
}

#[test]
fn deep_nesting_is_refused() {
    let text = format!("outputs = {}", "[".repeat(200_000));
    assert!(error(&text).to_string().len() < 2000);
}

#[test]
fn a_damaged_file_is_read_or_refused_without_a_panic() {
    let good = "outputs = ['x'] # é\nbuffers.x = { type = 'i32', len = 4, init = 'random', min = -1, max = 9 }\n\
                [[launch]]\ngrid = [1, 2]\nblock = [3]\nargs = [['x+4']]\n[expect.x]\nvalues = [1, 2]\natol = 1e-3\n";
    let (ptx, mut refused) = (module(BUMP), 0);
    for (at, original) in good.char_indices() {
        for damage in ["", "0", "-", "'", "é", "\n", "]", "99999999999999999999"] {
            let text = [&good[..at], damage, &good[at + original.len_utf8()..]].concat();
            if let Err(error) = LaunchFile::with_module(ptx.clone(), &text) {
                assert!(error.to_string().contains("test.toml"), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}

#[test]
fn an_empty_range_of_blocks_is_refused() {
    let text = "launch = [{ grid = 4, block = 1, args = [0] }]";
    let mut run =
        Run::new(&LaunchFile::with_module(module(BUMP), text).unwrap(), Options::default()).unwrap();
    assert_eq!(run.only_blocks(2..2).unwrap_err().message(), "the range 2..2 holds no block");
}
