//! The `memory`, `init` and `nan` checkers, and the options that bring bugs out.

mod device;
mod options;
mod planted;

use std::sync::Arc;

use ptxemu::emulator::{Device, Kernel};
use ptxemu::trace::checkers::{Checker, Finding};
use ptxemu::{LaunchFile, Options, Ptx, Run};

/// A module with a kernel `k` that has this body. `%out` is its argument, and `%t` the thread's index.
fn module(body: &str) -> Ptx {
    let text = format!(
        ".version 8.0\n.target sm_90\n.address_size 64
        .extern .func (.param .b64 block) malloc(.param .b64 size);
        .entry k(.param .u64 out) {{ .reg .b64 %out, %rd<4>; .reg .b32 %t, %r<4>; .reg .pred %p; .reg .f32 %f<4>;
        ld.param.u64 %out, [out]; mov.u32 %t, %tid.x;\n{body} }}"
    );
    Ptx::parse("k.ptx", &text).unwrap()
}

fn load(device: &mut Device, body: &str) -> Kernel {
    device.load(Arc::clone(module(body).module())).unwrap().kernel("k").unwrap()
}

/// Runs `k` on a buffer `out` of 64 words.
fn run(body: &str, [grid, block]: [u32; 2], options: Options, checker: Option<&mut dyn Checker>) -> Run {
    let file = format!(
        r#"buffers.out = {{ type = "u32", len = 64 }}
        launch = [{{ grid = [{grid}], block = [{block}], args = ["out"] }}]"#
    );
    let mut generators: Vec<_> = checker.into_iter().map(|checker| checker as _).collect();
    LaunchFile::with_module(module(body), &file).unwrap().run(options, &mut generators).unwrap()
}

/// Each finding's count and message.
fn told(checker: &dyn Checker) -> Vec<String> {
    checker.findings().iter().map(|Finding { count, message, .. }| format!("{count}: {message}")).collect()
}
