//! Which results meet an expectation.

use ptxemu::{ErrorKind, LaunchFile, Options};

use crate::{folder, run};

/// Why a buffer of `got` fails the expectation, if it does.
fn verdict(ty: &str, got: &str, expectation: &str) -> Option<String> {
    let text = format!(
        "launch = []\nbuffers.x = {{ type = '{ty}', values = {got} }}\nexpect.x = {{ {expectation} }}"
    );
    let mismatch = run("", &text).mismatches().unwrap().pop()?;
    assert_eq!(mismatch.kind(), ErrorKind::Expectation);
    Some(mismatch.message().strip_prefix("`x` is not as expected: ").unwrap().to_owned())
}

#[test]
fn without_a_tolerance_every_bit_counts() {
    assert_eq!(verdict("f32", "[0.1, nan]", "values = [0.1, nan]"), None);
    let why = |ty, got, want| verdict(ty, got, want).unwrap();
    assert_eq!(
        why("f32", "[1, 0.0, 3]", "values = [1, -0.0, 4]"),
        "[1] is 0.0, expected -0.0 (2 of 3 wrong)"
    );
    assert_eq!(
        why("f32", "[-nan]", "values = [nan]"),
        "[0] is nan (0xffc00000), expected nan (0x7fc00000) (1 of 1 wrong)"
    );
    assert_eq!(why("i8", "[1, 2]", "values = [1]"), "it is i8[2], expected i8[1]");
}

#[test]
fn a_tolerance_scales_with_the_wanted_value() {
    let met = |got, expectation| verdict("f64", got, expectation).is_none();
    assert!(met("[6.5]", "values = [4], rtol = 0.5, atol = 0.5"));
    assert!(!met("[6.75]", "values = [4], rtol = 0.5, atol = 0.5"));
    assert!(!met("[8]", "values = [4], rtol = 0.5"));
    assert!(met("[-nan, inf, 0.0]", "values = [nan, inf, -0.0], atol = 0"));
    assert!(!met("[1e300]", "values = [inf], rtol = 1"));
    assert!(!met("[nan]", "values = [1], atol = inf"));
    assert_eq!(verdict("bf16", "[1.0078125]", "values = [1], atol = 0.01"), None);
}

#[test]
fn a_tolerance_tells_large_integers_apart() {
    let why = verdict("i64", "[0x1000_0000_0000_0002]", "values = [0x1000_0000_0000_0000], atol = 1");
    assert_eq!(why.unwrap(), "[0] is 1152921504606846978, expected 1152921504606846976 (1 of 1 wrong)");
    assert_eq!(verdict("i64", "[0x1000_0000_0000_0001]", "values = [0x1000_0000_0000_0000], atol = 1"), None);
}

#[test]
fn printed_bytes_that_are_not_utf8_are_told_apart() {
    let folder = folder();
    let printer = ".extern .func (.param .b32 n) vprintf(.param .b64 a, .param .b64 b);
        .global .b8 text[3] = {0xe9, 10, 0};
        .entry k() { .reg .b32 n; .reg .b64 at; cvta.global.u64 at, text; call (n), vprintf, (at, 0); }";
    let path = folder.path().join("want.txt");
    let run = run(printer, &format!("expect_stdout = {path:?}\nlaunch = [{{ grid = 1, block = 1 }}]"));
    std::fs::write(&path, b"\xe9\n").unwrap();
    assert!(run.mismatches().unwrap().is_empty());
    std::fs::write(&path, b"\xe8\n").unwrap();
    assert!(run.mismatches().unwrap()[0].message().ends_with(r#"as "\xe9"; 1 line missing, as "\xe8""#));
}

#[test]
fn a_nul_ends_the_expected_text_unless_the_kernel_prints_one() {
    let folder = folder();
    let path = folder.path().join("want.txt");
    let is_met = |letter: u8, wanted: &[u8]| {
        let printer = format!(
            ".extern .func (.param .b32 n) vprintf(.param .b64 a, .param .b64 b);
            .global .b8 text[5] = {{97, 37, 99, 10, 0}}; // a%c
            .global .b32 letter = {letter};
            .entry k() {{ .reg .b32 n; .reg .b64 at, list; cvta.global.u64 at, text;
                cvta.global.u64 list, letter; call (n), vprintf, (at, list); }}"
        );
        std::fs::write(&path, wanted).unwrap();
        let file = format!("expect_stdout = {path:?}\nlaunch = [{{ grid = 1, block = 1 }}]");
        run(&printer, &file).mismatches().unwrap().is_empty()
    };
    for wanted in [&b"ab\n\0"[..], b"ab\0\r\n", b"\xff\xfea\0b\0\n\0\0\0"] {
        assert!(is_met(b'b', wanted), "{wanted:?}");
    }
    assert!(!is_met(b'b', b"ab\n\n\0"));
    assert_eq!([is_met(0, b"a\0\n"), is_met(0, b"a\n")], [true, false]);
}

#[test]
fn a_digest_covers_the_bytes() {
    let of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(verdict("u8", "[97, 98, 99]", &format!("sha256 = '{}'", of_abc.to_uppercase())), None);
    assert_eq!(verdict("u8", "[97, 98, 99]", "sha256 = ''"), Some(format!("its SHA-256 is {of_abc}")));
}

#[test]
fn printed_lines_may_come_in_any_order_but_each_must_come() {
    let folder = folder();
    std::fs::copy("ptx-samples/hello.ptx", folder.path().join("hello.ptx")).unwrap();
    let text = "module = 'hello.ptx'\nexpect_stdout = 'want.txt'\nlaunch = [{ grid = [1], block = [2] }]";
    let file = LaunchFile::parse(folder.path().join("hello.toml"), text).unwrap();
    assert!(file.check_expected_files().unwrap_err().message().contains("want.txt"));

    let run = file.run(Options::default(), &mut []).unwrap();
    let verdict = |threads: &[u32]| {
        let lines = threads.iter().map(|thread| format!("Hello from thread {thread} of block 0\r\n"));
        std::fs::write(folder.path().join("want.txt"), lines.collect::<String>()).unwrap();
        run.mismatches().unwrap().pop().map(|mismatch| mismatch.message().to_owned())
    };
    assert_eq!(verdict(&[1, 0]), None);
    assert_eq!(
        verdict(&[0, 0]).unwrap(),
        "the printed text is not as expected: 1 line unexpected, as \"Hello from thread 1 of block 0\"; \
         1 line missing, as \"Hello from thread 0 of block 0\""
    );
}
