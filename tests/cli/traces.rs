//! `--trace` in each format, its filters and values, and `--blocks`. DuckDB reads the files in `tests/outputs`.

use serde_json::{Value, json};

use crate::Folder;

fn saxpy() -> Folder {
    Folder::with(&["saxpy.ptx", "saxpy.toml"])
}

fn events(folder: &Folder, arguments: &str, status: i32) -> Vec<Value> {
    folder.run(&format!("{arguments} --trace t.jsonl"), status);
    let text = folder.read("t.jsonl");
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["type"] == "event").collect()
}

#[test]
fn every_format_is_the_same_on_one_thread_and_two() {
    let folder = Folder::with(&["transpose.ptx", "transpose.toml"]);
    for format in ["txt", "jsonl", "parquet"] {
        let [one, two] = [1, 2].map(|threads| {
            folder.run(&format!("transpose.toml --threads {threads} --trace {threads}.{format}"), 0);
            std::fs::read(folder.path(format!("{threads}.{format}"))).unwrap()
        });
        assert!(one.len() > 1000 && one == two, "{format}");
    }
}

#[test]
fn an_event_must_pass_every_filter() {
    let filters = "--trace-kernel saxpy --trace-blocks 0,2-3 --trace-warps 7 --trace-class float,control";
    let found = events(&saxpy(), &format!("saxpy.toml {filters}"), 0);
    let found: Vec<_> = found.iter().map(|it| json!([it["block"], it["warp"], it["opcode"]])).collect();
    let of_block = |block| ["bra", "fma.rn.f32", "ret"].map(|opcode| json!([block, 7, opcode]));
    assert_eq!(found, [0, 2, 3].map(of_block).concat());
}

#[test]
fn a_kernel_that_is_left_out_still_counts_as_a_launch() {
    let folder = Folder::with_kernel(".entry a() { ret; }\n.entry b() { exit; }");
    let launch = |kernel| format!("{{ kernel = '{kernel}', grid = [1], block = [1], args = [] }}");
    folder.write("k.toml", format!("module = 'k.ptx'\nlaunch = [{}, {}]", launch("a"), launch("b")));
    let found = events(&folder, "k.toml --trace-kernel b", 0);
    assert_eq!(
        found.iter().map(|it| json!([it["launch"], it["opcode"]])).collect::<Vec<_>>(),
        [json!([1, "exit"])]
    );
    folder
        .run("k.ptx --kernel a --trace - --trace-kernel b", 2)
        .complains("there is no launch of `b` to trace");
}

#[test]
fn values_are_those_before_and_after_the_instruction() {
    let folder = Folder::with_kernel(
        ".entry k() { .reg .b32 r; .reg .b64 a; .reg .b128 q; .reg .pred p;
         mov.u32 r, %tid.x; setp.ne.u32 p, r, 1; @p add.u32 r, r, 16; shfl.sync.idx.b32 r, r, 2, 31, 7;
         mov.u64 a, 8; mov.b128 q, {a, 9}; ld.global.u32 r, [a]; }",
    );
    let trace = folder.run("k.ptx --grid 1 --block 3 -q --trace - --trace-values", 1).stdout;
    let values = |line: &str| {
        let fields = line.split(' ').filter(|field| field.starts_with("in:") || field.starts_with("out:"));
        fields.collect::<Vec<_>>().join(" ")
    };
    let expected = [
        "out:r=0x0,0x1,0x2",
        "in:r=0x0,0x1,0x2 out:p=0x1,0x0,0x1",
        "in:r=0x0,0x2 out:r=0x10,0x12",
        "in:r=0x10,0x1,0x12 out:r=0x12",
        "out:a=0x8",
        "in:a=0x8 out:q.lo=0x8 out:q.hi=0x9",
        "in:a=0x8",
    ];
    assert_eq!(trace.lines().filter(|line| line.contains(" pc=")).map(values).collect::<Vec<_>>(), expected);
}

#[test]
fn values_change_no_event() {
    for sample in ["reduction", "divergent_branch", "warp_shuffle"] {
        let folder = Folder::with(&[&format!("{sample}.ptx"), &format!("{sample}.toml")]);
        let mut with = events(&folder, &format!("{sample}.toml --blocks 0 --trace-values"), 0);
        with.iter_mut().for_each(|event| _ = event.as_object_mut().unwrap().remove("registers"));
        assert!(with == events(&folder, &format!("{sample}.toml --blocks 0"), 0), "{sample}");
    }
}

#[test]
fn blocks_runs_a_part_of_the_grid_and_says_so() {
    let folder = saxpy();
    let said = folder.run("saxpy.toml --blocks 1-2 --out out --report r.json --threads 2", 0).stdout;
    assert!(said.contains("ran only blocks 1-2 of the grid's 4") && said.contains("not checked"), "{said}");
    let expected = (0..1000).map(|i| if (256..768).contains(&i) { 2.0 * i as f32 + 0.5 } else { 0.5 });
    assert_eq!(folder.array::<f32>("out/y.npy"), expected.collect::<Vec<_>>());
    let launch = &folder.json("r.json")["launches"][0];
    assert_eq!(json!([launch["first_block"], launch["blocks_run"]]), json!([1, 2]));
    folder.run("saxpy.toml --blocks 3-99 --quiet", 0).complains("ran only block 3 of the grid's 4");
    assert!(folder.run("saxpy.toml --blocks 0-3", 0).stdout.ends_with("expectations met: 1 of 1\n"));
}

#[test]
fn blocks_reaches_the_end_of_a_huge_grid() {
    let folder = Folder::with_kernel(".entry k() { ret; }");
    let found = events(&folder, "k.ptx --grid 2000000000,60000 --block 1 --blocks 119999999999999", 0);
    let places: Vec<_> = found.iter().map(|it| json!([it["block_x"], it["block_y"]])).collect();
    assert_eq!(places, [json!([1_999_999_999, 59_999])]);
    let found = events(&folder, "k.ptx --grid 8 --block 1 --cluster 2 --blocks 2-5", 0);
    assert_eq!(found.iter().map(|it| it["block"].as_u64().unwrap()).collect::<Vec<_>>(), [2, 3, 4, 5]);
}

#[test]
fn misuse_is_refused() {
    let folder = Folder::with_kernel(".entry k() { ret; }");
    for (arguments, reason) in [
        ("--blocks 4", "there is no block 4"),
        ("--blocks 3-1", "the last number is below the first"),
        ("--blocks 1-2 --cluster 2", "whole clusters of 2"),
        ("--blocks 1 --cooperative", "a cooperative launch can't run only some"),
        ("--blocks 1 --schedule 5", "a shuffled schedule can't run only some"),
        ("--trace-values", "--trace <FILE>"),
        ("--trace t.txt --trace-kernel other", "unknown kernel `other`"),
        ("--trace t.txt --trace-warps 0,8-9", "there is no warp 8 to trace"),
        ("--trace t.txt --trace-blocks 4", "the largest grid has 4"),
        ("--trace t.txt --trace-warps 1..2", "a range such as 4-11"),
        ("--trace - --trace-format parquet", "can't share standard output"),
        #[cfg(target_os = "linux")]
        ("--trace /dev/full --trace-format parquet", "No space left on device"),
    ] {
        folder.run(&format!("k.ptx --grid 4 --block 1 {arguments}"), 2).complains(reason);
    }
}
