//! Files as people's editors, shells and libraries save them.

use std::fs;

use crate::{Finished, Folder};

type Save = fn(&str) -> Vec<u8>;

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

const WAYS: [(&str, Save); 13] = [
    ("UTF-8", |text| text.into()),
    ("CRLF", |text| crlf(text).into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("PowerShell", |text| utf16(&format!("\u{feff}{}", crlf(text)), u16::to_le_bytes)),
    ("UTF-16BE", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("cmd /u", |text| utf16(&crlf(text), u16::to_le_bytes)),
    ("unmarked UTF-16BE", |text| utf16(text, u16::to_be_bytes)),
    ("Latin-1", |text| text.chars().map(|each| u8::try_from(each).unwrap()).collect()),
    ("C string", |text| format!("{text}\0").into()),
    ("printed C string", |text| format!("{text}\0\n").into()),
    ("mixed line ends", |text| text.replacen('\n', "\r\n", 3).into()),
    ("no last line end", |text| text.trim_end().into()),
];

fn saved(way: &str, text: &str) -> Vec<u8> {
    WAYS.iter().find(|(name, _)| *name == way).unwrap().1(text)
}

#[test]
fn ptx_and_launch_files_give_the_same_results() {
    for sample in ["saxpy", "constant_filter", "child_launch"] {
        let [ptx, toml] = ["ptx", "toml"].map(|extension| format!("{sample}.{extension}"));
        let folder = Folder::with(&[&ptx, &toml]);
        let clean = folder.run(&ptx, 0).timeless();
        assert!(clean.ends_with("expectations met: 1 of 1\n"), "{clean}");
        let files = [(&ptx, "// café\n"), (&toml, "# café\n")]
            .map(|(name, comment)| (name, folder.read(name) + comment));
        for (way, save) in WAYS {
            files.iter().for_each(|(name, text)| folder.write(name, save(text)));
            assert_eq!(folder.run(&ptx, 0).timeless(), clean, "{sample}, {way}");
        }
    }
}

#[test]
fn errors_quote_the_same_lines_of_ptx_and_source() {
    let kernel = ".file 1 \"k.cu\"\n.entry k() {\n.shared .u32 s;\n.reg .u32 t;\nmov.u32 t, %tid.x;\n\
                  .loc 1 2 0\nst.shared.u32 [s], t; // café\n}\n";
    let (folder, source) = (Folder::with_kernel(kernel), "// naïve\ns = threadIdx.x; // déjà vu\n");
    let (ptx, command) = (folder.read("k.ptx"), "k.ptx --grid 1 --block 64 --check race");
    folder.write("k.cu", source);
    let clean = folder.run(command, 1);
    clean.complains("2 | s = threadIdx.x; // déjà vu");
    for (way, save) in WAYS {
        folder.write("k.ptx", save(&ptx));
        folder.write("k.cu", save(source));
        assert_eq!(folder.run(command, 1).stderr, clean.stderr, "{way}");
    }
}

#[test]
fn reports_compare_equal() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    folder.run("saxpy.ptx --report a.json", 0);
    for (way, save) in WAYS {
        folder.write("b.json", save(&folder.read("a.json")));
        assert_eq!(folder.run("diff a.json b.json", 0).stdout, "no differences\n", "{way}");
    }
}

#[test]
fn an_update_keeps_the_text_crlf_and_latin_1() {
    let folder = Folder::with(&[]);
    let launch = "# café\nbuffers.a = { type = 'u8', len = 1 }\nlaunch = []\n";
    let updated = format!("{launch}\n[expect.a]\nvalues = [0]\n");
    for (way, kept) in [
        ("CRLF", "CRLF"),
        ("PowerShell", "CRLF"),
        ("cmd /u", "CRLF"),
        ("byte-order mark", "UTF-8"),
        ("Latin-1", "Latin-1"),
    ] {
        folder.write("a.toml", saved(way, launch));
        folder.run("a.toml --update-expect", 0);
        assert_eq!(fs::read(folder.path("a.toml")).unwrap(), saved(kept, &updated), "{way}");
    }
}

#[test]
fn expected_text_may_be_saved_in_any_way_but_every_line_and_space_counts() {
    let folder = Folder::with(&["hello.ptx", "hello.toml", "hello.txt"]);
    let text = folder.read("hello.txt");
    for way in
        ["CRLF", "byte-order mark", "PowerShell", "cmd /u", "UTF-16BE", "mixed line ends", "no last line end"]
    {
        folder.write("hello.txt", saved(way, &text));
        assert!(folder.run("hello.toml", 0).stdout.ends_with("expectations met: 1 of 1\n"), "{way}");
    }
    for (wrong, words) in [
        (
            text.replacen('\n', " \n", 1),
            r#"of block 0"; 1 line missing, as "Hello from thread 0 of block 0 ""#,
        ),
        (text.replacen('\n', "\t\n", 1), r#"1 line missing, as "Hello from thread 0 of block 0\t""#),
        (format!("{text}\n\n"), r#"2 lines missing, as "" (a blank line)"#),
    ] {
        folder.write("hello.txt", wrong);
        folder.run("hello.toml", 1).complains(words);
    }
}

/// Version 1 of the format, with a 2 x 3 array.
fn npy(descr: &str, fortran_order: &str, data: Vec<u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': (2, 3), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &data].concat()
}

#[test]
fn arrays_in_any_order_give_the_same_results() {
    let folder = Folder::with(&["saxpy.ptx"]);
    let (rows, columns) = ([1f32, 2., 3., 4., 5., 6.], [1f32, 4., 2., 5., 3., 6.]);
    for array in [
        npy(">f4", "False", rows.map(f32::to_be_bytes).concat()),
        npy("<f4", "True", columns.map(f32::to_le_bytes).concat()),
        npy(">f4", "True", columns.map(f32::to_be_bytes).concat()),
    ] {
        folder.write("X.NPY", array);
        folder.run("saxpy.ptx --arg 6 --arg 2 --arg X.NPY --arg f32[6] --out out", 0);
        assert_eq!(folder.array::<f32>("out/arg3.npy"), [2., 4., 6., 8., 10., 12.]);
    }
    for (bytes, words) in [
        (b"PK\x03\x04\x14\0\0\0".to_vec(), "it is a zip archive, such as .npz"),
        (npy("<f4", "False", vec![0; 23]), "can't read x.npy: the file is cut short"),
        (npy("<c8", "False", vec![0; 48]), "its elements are `<c8`, not integers or real floats"),
    ] {
        folder.write("x.npy", bytes);
        folder.run("saxpy.ptx --arg 6 --arg 2 --arg x.npy --arg 0", 2).complains(words);
    }
}

#[test]
fn paths_may_have_spaces_accents_and_capitals() {
    let folder = Folder::with(&["saxpy.ptx", "saxpy.toml"]);
    fs::create_dir(folder.path("my kernels")).unwrap();
    folder.write("my kernels/écrit (1).PTX", folder.read("saxpy.ptx"));
    folder.write("my kernels/a run.TOML", folder.read("saxpy.toml").replace("saxpy.ptx", "écrit (1).PTX"));
    let output = folder.command("").args(["my kernels/a run.TOML", "--out", "my results"]).output().unwrap();
    assert!(Finished::new(output, 0).stdout.ends_with("expectations met: 1 of 1\n"));
    assert_eq!(folder.array::<f32>("my results/y.npy")[..2], [0.5, 2.5]);
}

#[test]
fn ptx_comes_on_standard_input() {
    let folder = Folder::with(&["saxpy.ptx"]);
    let piped = |arguments, status| {
        let input = fs::File::open(folder.path("input")).unwrap();
        Finished::new(folder.command(arguments).stdin(input).output().unwrap(), status)
    };
    folder.write("input", saved("PowerShell", &folder.read("saxpy.ptx")));
    assert_eq!(piped("-", 0).timeless(), folder.run("saxpy.ptx", 0).timeless());
    assert_eq!(
        piped("inspect -", 0).stdout,
        folder.run("inspect saxpy.ptx", 0).stdout.replace("saxpy.ptx", "<stdin>")
    );
    folder.write("input", "");
    piped("-", 2).complains("<stdin> is empty");
}

#[test]
fn what_cannot_be_seen_is_named() {
    let folder = Folder::with_kernel(".entry k() {\n\u{1b}[1mret\u{1b}[0m;\n}");
    folder.run("k.ptx", 2).complains("this line holds a terminal's colour codes");
    folder.write("k.toml", "module\u{a0}= 'k.ptx'\n");
    folder.run("k.toml", 2).complains("this line holds the invisible character U+00A0");
}
