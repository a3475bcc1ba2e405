//! Builds the small libraries that have NVIDIA's names, from `tools/shim`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each shared library's name, its list of symbols, and its number for `ptxemu_function`.
const SHARED: [(&str, &str, u32); 3] = [
    ("libcuda.so.1", "driver", 0),
    ("libcudart.so.12", "runtime-12", 12),
    ("libcudart.so.13", "runtime-13", 13),
];

const SOURCES: [&str; 2] = ["tools/shim/bind.c", "tools/shim/trampolines.S"];

/// The output's path comes next.
const SHARED_FLAGS: [&str; 4] = ["-shared", "-s", "-ldl", "-o"];

fn main() {
    println!("cargo::rerun-if-changed=tools/shim");
    println!("cargo::rustc-check-cfg=cfg(has_exec)");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") != "linux" || target("ENV") != "gnu" || !matches!(&*target("ARCH"), "x86_64" | "aarch64")
    {
        return;
    }
    println!("cargo::rustc-cfg=has_exec");
    // It tells one build's libraries from another's.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id");
    // Cargo passes this on to the shared libraries of crates that depend on ours, which must be spared.
    if option_env!("CARGO_PRIMARY_PACKAGE").is_some() {
        println!("cargo::rustc-cdylib-link-arg=-Wl,--strip-debug");
    }

    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (name, symbols, number) in SHARED {
        shared_library(&out, name, compiler(&out, symbols, number));
    }
    let mut lineinfo = plain_compiler().get_compiler().to_command();
    run(lineinfo.arg("tools/shim/lineinfo.c").args(SHARED_FLAGS).arg(out.join("liblineinfo.so")));
    for version in [12, 13] {
        let mut archive = compiler(&out, &format!("runtime-{version}"), version);
        archive.define("STATIC", None).files(SOURCES).compile("cudart_static");
    }
}

fn plain_compiler() -> cc::Build {
    let mut build = cc::Build::new();
    build.pic(true).opt_level(1).debug(false).cargo_metadata(false);
    build
}

/// A compiler for which `symbols.inc` holds that list.
fn compiler(out: &Path, symbols: &str, number: u32) -> cc::Build {
    let (folder, list) = (out.join(symbols), format!("tools/shim/symbols/{symbols}.txt"));
    let names = fs::read_to_string(&list).unwrap_or_else(|error| panic!("can't read {list}: {error}"));
    let lines: String = names.lines().map(|name| format!("function {name}\n")).collect();
    fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join("symbols.inc"), lines)).unwrap();
    let mut build = plain_compiler();
    build.include(&folder).out_dir(folder).define("LIBRARY", &*number.to_string());
    build
}

fn shared_library(out: &Path, name: &str, build: cc::Build) {
    let mut command = build.get_compiler().to_command();
    command.args(SOURCES).args(SHARED_FLAGS).arg(out.join(name));
    command.arg(format!("-Wl,-z,nodelete,-soname,{name}"));
    // What imports from the runtime asks for a version with the library's own name. The driver has none.
    if name.starts_with("libcudart") {
        let script = out.join(format!("{name}.map"));
        fs::write(&script, format!("{name} {{ global: *; }};\n")).unwrap();
        command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(script);
    }
    run(&mut command);
}

fn run(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed");
}
