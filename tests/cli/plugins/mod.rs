//! Plugins in C and Rust, built as their authors would build them.
#![cfg(unix)]

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::mem::{offset_of, size_of};
use std::path::Path;
use std::process::Command;

use ptxemu::trace::plugin::abi;

use crate::{Finished, Folder};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Shared by the Rust plugins, so that their dependencies are built once.
const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/plugins");

/// The first block in that language on a page of the manual.
fn example(page: &str, language: &str) -> String {
    let text = fs::read_to_string(format!("docs/{page}")).unwrap();
    text.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0.to_owned()
}

fn saxpy() -> Folder {
    Folder::with(&["saxpy.ptx", "saxpy.toml"])
}

impl Folder {
    /// Builds `plugin.so`.
    pub(crate) fn compile(&self, source: &str) {
        self.write("plugin.c", source);
        let mut cc = Command::new("cc");
        cc.args(["-std=c11", "-Wall", "-Werror", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so", "-I"]);
        Finished::new(
            cc.arg(Path::new(ROOT).join("trace/include")).current_dir(self.path("")).output().unwrap(),
            0,
        );
    }

    /// Builds `plugin.so` from the crate in `folder`.
    fn cargo_build(&self, folder: &Path, library: &str) {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--offline", "--target-dir", TARGET]).env("CARGO_PROFILE_DEV_DEBUG", "0");
        cargo.args(["--config", "profile.dev.package.'*'.debug=0"]);
        Finished::new(cargo.current_dir(folder).output().unwrap(), 0);
        fs::copy(format!("{TARGET}/debug/{DLL_PREFIX}{library}{DLL_SUFFIX}"), self.path("plugin.so"))
            .unwrap();
    }

    /// The same for a new crate here, outside the workspace, which has the manual's manifest.
    fn new_crate(&self, name: &str, source: &str) {
        self.write(
            "Cargo.toml",
            example("plugins.md", "toml").replace("../ptxemu", ROOT).replace("splits", name),
        );
        // These versions have been downloaded already.
        fs::copy("Cargo.lock", self.path("Cargo.lock")).unwrap();
        fs::create_dir(self.path("src")).unwrap();
        self.write("src/lib.rs", source);
        self.cargo_build(&self.path(""), name);
    }
}

#[test]
fn the_manuals_c_plugin_runs() {
    let folder = saxpy();
    folder.compile(&example("plugins.md", "c"));
    // 32 warps run 20 instructions each.
    assert_eq!(
        folder.run("saxpy.toml -q --plugin plugin.so --plugin ./plugin.so", 0).stderr,
        "1280 events\n".repeat(2)
    );
}

#[test]
fn the_manuals_rust_plugin_runs_from_outside_the_workspace() {
    let folder = saxpy();
    folder.new_crate("splits", &example("plugins.md", "rust"));
    assert_eq!(folder.run("saxpy.toml -q --plugin plugin.so", 0).stderr, "warps split at PTX lines [40]\n");
}

#[test]
fn the_c_example_counts_bytes_on_any_number_of_threads() {
    let folder = saxpy();
    folder.compile(include_str!("../../../plugins/c/traffic.c"));
    let launch =
        "saxpy.ptx --grid 800 --block 256 --arg 200000 --arg 2.0 --arg f32[200000] --arg f32[200000]";
    for threads in [1, 2] {
        assert_eq!(
            folder.run(&format!("{launch} -q --threads {threads} --plugin plugin.so"), 0).stderr,
            "saxpy: arg2: 800000 bytes read, 0 written\nsaxpy: arg3: 800000 bytes read, 800000 written\n"
        );
    }
    folder
        .run("saxpy.toml --plugin plugin.so=a=b", 2)
        .complains("plugin.so failed in `create`: this plugin takes no");
}

#[test]
fn the_rust_example_finds_nans_on_any_number_of_threads() {
    let folder = saxpy();
    folder.cargo_build(&Path::new(ROOT).join("plugins/rust"), "ptxemu_first_nan");
    // Infinity times 0 is a NaN, and times any other element it is infinite.
    let launch =
        "saxpy.ptx --grid 200 --block 256 --arg 50000 --arg inf --arg f32[50000]=iota --arg f32[50000] -q";
    for (options, count) in
        [("plugin.so", 1), ("plugin.so=inf --threads 1", 50000), ("plugin.so=inf --threads 2", 50000)]
    {
        assert_eq!(
            folder.run(&format!("{launch} --plugin {options}"), 0).stderr,
            format!("saxpy.cu:5: fma.rn.f32 went wrong {count} times, first in block 0, thread 0\n")
        );
    }
}

#[test]
fn a_rust_plugin_sees_what_a_built_in_generator_sees_and_its_panics_are_errors() {
    let folder = Folder::with(&["reduction.ptx", "reduction.toml", "hello.ptx", "hello.toml", "hello.txt"]);
    folder.new_crate("echo", include_str!("echo.rs"));
    fs::copy("tests/divergence/calls.ptx", folder.path("calls.ptx")).unwrap();
    fs::copy("tests/outputs/copy.ptx", folder.path("copy.ptx")).unwrap();
    for launch in [
        "reduction.toml --blocks 1",
        "hello.toml",
        "calls.ptx --grid 2 --block 8",
        "copy.ptx --grid 1 --block 2",
    ] {
        let echoed =
            folder.run(&format!("{launch} -q --plugin plugin.so --trace t.txt --trace-values"), 0).stderr;
        assert!(echoed.contains(&folder.read("t.txt")), "{launch}");
    }
    for method in
        ["create", "begin_launch", "begin_block", "event", "post_event", "end_block", "end_launch", "finish"]
    {
        let output = folder
            .command(&format!("hello.toml --plugin plugin.so={method}"))
            .env("RUST_BACKTRACE", "0")
            .output();
        assert_eq!(
            Finished::new(output.unwrap(), 2).stderr,
            format!("error: plugin plugin.so failed in `{method}`: panicked at src/lib.rs:14:9: as asked\n")
        );
    }
    folder
        .run("hello.toml --plugin plugin.so=operands", 2)
        .complains("plugin.so failed in `begin_launch`: a plugin can't ask for `operands`");
}

#[test]
fn a_failure_stops_an_endless_launch() {
    let folder = Folder::with_kernel(".entry k() { AGAIN: bra AGAIN; }");
    folder
        .compile(&example("plugins.md", "c").replace("events++;", r#"if (++events == 9) return "enough";"#));
    folder
        .run("k.ptx --grid 1 --block 1 --plugin plugin.so", 2)
        .complains("plugin.so failed in `event`: enough");
}

#[test]
fn what_is_no_plugin_of_this_version_is_refused() {
    let folder = saxpy();
    for (source, reason) in [
        ("int other;", "plugin.so is not a ptxemu plugin: `ptxemu_plugin_entry` is missing"),
        ("void *ptxemu_plugin_entry(void) { return 0; }", "returned NULL"),
        (
            "int v = 7; void *ptxemu_plugin_entry(void) { return &v; }",
            "has version 7 of the interface, and this ptxemu needs version 2",
        ),
    ] {
        folder.compile(source);
        folder.run("saxpy.toml --plugin plugin.so", 2).complains(reason);
    }
    folder.run("saxpy.toml --plugin saxpy.ptx", 2).complains("can't load the plugin saxpy.ptx");
    folder.run("saxpy.toml --plugin none.so=1", 2).complains("can't read none.so: No such file");
}

#[test]
fn the_header_agrees_with_the_rust_types() {
    let mut facts = vec![("PTXEMU_ABI".to_owned(), abi::VERSION as usize)];
    macro_rules! layout {
        ($c:literal, $rust:ty: $($field:ident)*) => {
            facts.push((format!("sizeof(ptxemu_{})", $c), size_of::<$rust>()));
            $(facts.push((format!("offsetof(ptxemu_{}, {})", $c, stringify!($field)), offset_of!($rust, $field)));)*
        };
    }
    layout!("register", abi::Register: name id bits written);
    layout!("site", abi::Site: text opcode kind function source_file registers register_count pc ptx_line source_line);
    layout!("allocation", abi::Allocation: name address size space);
    layout!("launch", abi::Launch: kernel ptx sites allocations code_id first_block blocks_run site_count
        allocation_count grid block cluster shared_bytes grid_id parent_grid_id caller);
    layout!("annotation", abi::Annotation: message domain category_name id payload payload_type style category
        has_color color);
    layout!("caller", abi::Caller: ranges time range_count process thread context stream blocking);
    layout!("record", abi::Record: kind object_kind object_id process start end caller annotation name domain id
        parent_grid_id warp_instructions thread_instructions bytes value grid block subkind identifier_type);
    layout!("transfer", abi::Transfer: address size lane space access role completes);
    layout!("event", abi::Event: addresses transfers read_register host block warp pc present active taken
        fallthrough address_count transfer_count size space access depth paths split merged);
    layout!("plugin", abi::Table: abi create begin_launch subscribe begin_block event post_event end_block
        end_launch fork merge finish destroy record);
    macro_rules! constants {
        ($($name:ident)*) => { [$((format!("PTXEMU_{}", stringify!($name)), abi::$name as usize)),*] };
    }
    facts.extend(
        constants!(LAUNCH COPY MEMSET MARKER NAME NAMED_OBJECT NAMED_EVENT NAMED_CATEGORY NAMED_RESOURCE
        NAMED_DESTROYED_RESOURCE),
    );
    let directions = (1..).zip(abi::DIRECTIONS.map(|direction| direction.to_string().replace(' ', "_")));
    let styles = (1..).zip(abi::STYLES.map(|style| format!("style_{style:?}")));
    facts.extend(
        directions.chain(styles).map(|(code, name)| (format!("PTXEMU_{}", name.to_uppercase()), code)),
    );
    let spaces = (1..).zip(abi::SPACES.map(|space| space.name()));
    let codes = spaces.chain((1..).zip(abi::ACCESSES.map(|access| access.name())));
    facts.extend(codes.map(|(code, name)| (format!("PTXEMU_{}", name.to_uppercase()), code)));
    let assertions =
        facts.iter().map(|(what, value)| format!("_Static_assert({what} == {value}, \"{what}\");\n"));
    saxpy().compile(&format!("#include \"ptxemu_plugin.h\"\n{}", assertions.collect::<String>()));
}

/// Plugins that were built for version 2 step through arrays of these, or find fields behind them.
#[test]
#[cfg(target_pointer_width = "64")]
fn the_types_that_cant_grow_keep_their_sizes() {
    assert_eq!(
        [size_of::<abi::Register>(), size_of::<abi::Site>(), size_of::<abi::Allocation>()],
        [24, 64, 32]
    );
    assert_eq!(
        [size_of::<abi::Transfer>(), size_of::<abi::Annotation>(), size_of::<abi::Caller>()],
        [32, 64, 40]
    );
}
