//! Launch files, through the library.

mod arguments;
mod bounds;
mod buffers;
mod errors;
mod expectations;
mod update;

use ptxemu::{LaunchFile, Options, Ptx, Run};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// `bump` adds 1 to a word and to the variable `calls`.
const BUMP: &str = "
    .global .u32 calls = 100;
    .const .u32 table[4] = {9, 9, 9, 9};
    .entry bump(.param .u64 word) {
        .reg .u64 address;
        ld.param.u64 address, [word];
        red.global.add.u32 [address], 1;
        red.global.add.u32 [calls], 1;
    }";

fn module(declarations: &str) -> Ptx {
    Ptx::parse("test.ptx", &format!("{HEADER}{declarations}")).unwrap()
}

fn run(declarations: &str, launch_file: &str) -> Run {
    let file = LaunchFile::with_module(module(declarations), launch_file).unwrap();
    file.run(Options::default(), &mut []).unwrap()
}

/// A folder that holds `bump.ptx`.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bump.ptx"), format!("{HEADER}{BUMP}")).unwrap();
    folder
}

fn words(run: &Run, name: &str) -> Vec<u32> {
    run.buffer(name).unwrap().to_vec().unwrap()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
