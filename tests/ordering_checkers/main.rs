//! The `race` and `sync` checkers.

mod barriers;
mod luck;
mod races;
mod removal;

use ptxemu::trace::checkers::{Barriers, Checker, Finding, Races};
use ptxemu::{LaunchFile, Options, Ptx};

const ONE_WARP: &str = "grid = [1], block = [32]";
const TWO_WARPS: &str = "grid = [1], block = [64]";
const WARPGROUP: &str = "grid = [1], block = [128]";
const TWO_BLOCKS: &str = "grid = [2], block = [32]";
const CLUSTER: &str = "grid = [2], block = [32], cluster = [2]";

/// What both checkers find in a kernel with this body.
///
/// `t` is the thread's index and `b` the block's. `own` points at word `t` of `tile`, and `mirror` at word `63 - t`;
/// `mine` at word `t` of the buffer `data`. `first` holds in thread 0, `low` in warp 0, and `leader` in block 0.
/// Whatever precedes a `$$` goes before the kernel.
fn findings(shape: &str, body: &str) -> Vec<Finding> {
    let (functions, body) = body.split_once("$$").unwrap_or(("", body));
    let text = format!(
        ".version 8.0\n.target sm_90a\n.address_size 64 {functions}
        .entry k(.param .u64 at) {{
        .shared .align 1024 .b8 tile[4096]; .shared .b64 full; .shared .b32 flag;
        .reg .b64 data, mine, wide; .reg .b32 t, b, own, mirror, v, w; .reg .pred first, low, leader, p; .reg .f32 f<4>;
        ld.param.u64 data, [at]; mov.u32 t, %tid.x; mov.u32 b, %ctaid.x; mad.wide.u32 mine, t, 4, data;
        mov.u32 v, tile; mad.lo.u32 own, t, 4, v; mad.lo.s32 mirror, t, -4, v; add.u32 mirror, mirror, 252;
        setp.eq.u32 first, t, 0; setp.lt.u32 low, t, 32; setp.eq.u32 leader, b, 0;\n{body}\nret; }}"
    );
    let file = format!(
        r#"buffers.data = {{ type = "u32", len = 1024 }}
        launch = [{{ {shape}, args = ["data"] }}]"#
    );
    let file = LaunchFile::with_module(Ptx::parse("k.ptx", &text).unwrap(), &file).unwrap();
    let (mut races, mut barriers) = (Races::default(), Barriers::default());
    file.run(Options::default(), &mut [&mut races, &mut barriers]).unwrap();
    [races.findings(), barriers.findings()].concat()
}

/// The body is correct with `right` in place of each `?`. With `wrong`, all that is found has these words in its
/// message or its advice.
#[track_caller]
fn pair(shape: &str, body: &str, [right, wrong]: [&str; 2], words: &str) {
    let told = |filling| -> Vec<_> {
        let found = findings(shape, &body.replace('?', filling)).into_iter();
        found.map(|it| format!("{}: {}", it.message, it.advice.unwrap_or_default())).collect()
    };
    assert_eq!(told(right), [""; 0]);
    let told = told(wrong);
    assert!(!told.is_empty() && told.iter().all(|it| it.contains(words)), "{told:#?}");
}
