//! What buffers and symbols hold, before and after launches.

use ptxemu::{Array, ElementType, LaunchFile, Options};

use crate::{BUMP, folder, hex, module, run, words};

/// The bytes were worked out with NumPy.
#[test]
fn contents_have_the_specified_bits() {
    let cases = [
        ("u64", r#"init = "random""#, "afcd1d7b39a820e2f465b9a16a9e786e4f450980185dc406"),
        ("u8", r#"init = "random", seed = 7"#, "d71c02"),
        ("i32", r#"init = "random", seed = 1, min = -5, max = 5"#, "0400000003000000fbffffff"),
        ("i16", r#"init = "random", seed = 2, max = 15"#, "0e0002000f00"),
        ("f32", r#"init = "random", seed = 1, min = -1.0, max = 1.0"#, "6f51083e37aefb3e4627713f"),
        ("f64", r#"init = "random", seed = 3"#, "8801dbe4140bbd3f35704ff1cd68e63f1b0ada147d9de33f"),
        ("f16", r#"init = "random", seed = 4, min = -2, max = 2"#, "63b4473ebf3d"),
        ("bf16", r#"init = "random", seed = 5"#, "c63e413f6e3e"),
        ("bf16", r#"init = "iota""#, "0000803f0040"),
        ("i16", r#"init = "iota""#, "000001000200"),
        ("f16", "init = 0.1", "662e662e662e"),
        ("u32", "init = -1", "ffffffffffffffffffffffff"),
        ("f32", "values = [-0.0, inf, nan]", "000000800000807f0000c07f"),
        ("u64", "values = [0xffff_ffff_ffff_fffe, 0, 1]", "feffffffffffffff00000000000000000100000000000000"),
    ];
    for (ty, keys, bytes) in cases {
        let run = run("", &format!("launch = []\nbuffers.x = {{ type = \"{ty}\", len = 3, {keys} }}"));
        assert_eq!(hex(run.buffer("x").unwrap().bytes()), bytes, "{ty} {keys}");
    }
}

#[test]
fn the_whole_range_of_a_type_gives_the_generator_s_own_bits() {
    let buffers = r#"launch = []
        buffers.free = { type = "u64", len = 9, init = "random" }
        buffers.bounded = { type = "u64", len = 9, init = "random", min = 0, max = 18446744073709551615 }"#;
    let run = run("", buffers);
    assert_eq!(run.buffer("free").unwrap(), run.buffer("bounded").unwrap());
}

#[test]
fn launches_repeat_in_order_over_the_same_memory() {
    let run = run(
        BUMP,
        r#"outputs = ["x", "calls"]
        buffers.x = { type = "u32", len = 2000, init = "iota" }
        launch = [
            { grid = [2], block = [3], args = ["x+7996"], repeat = 4 },
            { grid = 1, block = 1, args = ["x"], repeat = 0 },
            { grid = [1, 2], block = [1, 1, 5], args = ["x+7992"] },
        ]"#,
    );
    assert_eq!(words(&run, "x")[1997..], [1997, 1998 + 10, 1999 + 24]);
    assert_eq!(words(&run, "calls"), [134]);
    assert_eq!(run.outputs().map(|(name, _)| name).collect::<Vec<_>>(), ["x", "calls"]);
}

#[test]
fn symbols_are_filled_even_with_zeros() {
    let run = run(
        BUMP,
        r#"symbols.calls = { type = "u32", len = 1 }
        symbols.table = { type = "u32", values = [5, 6] }
        launch = [{ grid = [1], block = [2], args = ["calls"] }]"#,
    );
    assert_eq!((words(&run, "calls"), words(&run, "table")), (vec![4], vec![5, 6]));
    assert_eq!(run.outputs().len(), 0);
}

#[test]
fn each_module_file_has_one_set_of_variables() {
    let folder = folder();
    std::fs::copy(folder.path().join("bump.ptx"), folder.path().join("other.ptx")).unwrap();
    let text = r#"module = "bump.ptx"
        outputs = ["calls"]
        buffers.x = { type = "u32", len = 1 }
        launch = [
            { grid = [1], block = [1], args = ["x"] },
            { grid = [1], block = [2], args = ["x"], module = "other.ptx" },
            { grid = [1], block = [4], args = ["x"], module = "./bump.ptx" },
        ]"#;
    let file = LaunchFile::parse(folder.path().join("two.toml"), text).unwrap();
    let run = file.run(Options::default(), &mut []).unwrap();
    assert_eq!((words(&run, "x"), words(&run, "calls")), (vec![7], vec![105]));
}

#[test]
fn saved_outputs_load_as_inputs() {
    let folder = folder();
    let first = run("", "launch = []\nbuffers.h = { type = \"bf16\", values = [1.5, -2] }");
    first.save_outputs(folder.path().join("new/folder")).unwrap();
    let saved = Array::load(folder.path().join("new/folder/h.npy")).unwrap();
    assert_eq!((saved.element_type(), hex(saved.bytes())), (ElementType::U16, "c03f00c0".to_owned()));

    let text = "launch = []\nbuffers.h = { type = \"bf16\", file = \"new/folder/h.npy\" }";
    let file = LaunchFile::parse(folder.path().join("again.toml"), text).unwrap();
    let second = file.run(Options::default(), &mut []).unwrap();
    assert_eq!(second.buffer("h").unwrap().to_string(), "bf16[2] = [1.5, -2.0]");
}

#[test]
fn every_run_starts_from_fresh_memory() {
    let text = "buffers.x = { type = 'u32', len = 1 }\nlaunch = [{ grid = [1], block = [5], args = ['x'] }]";
    let file = LaunchFile::with_module(module(BUMP), text).unwrap();
    for _ in 0..2 {
        assert_eq!(words(&file.run(Options::default(), &mut []).unwrap(), "x"), [5]);
    }
}
