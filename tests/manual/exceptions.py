"""The examples that can't run just as they are written. A key is a command, or the first line of a block."""

# Too slow, or in need of the network: the file that runs each, and words with which it does.
ELSEWHERE = {
    "cargo test": (".ci/run", "\ncargo test\n"),
    "cargo bench": (".ci/run", "cargo test --quiet --bench '*'"),
    "cargo build --release": (".ci/run", "\ncargo build --release\n"),
    "cargo install --locked --path .": (".ci/install", "cargo install --locked --path ."),
    "maturin build --release": (".ci/install", "maturin build"),
    "pip install .": (".ci/install", "pip install . "),
    "cargo +nightly fuzz run TARGET -- -max_total_time=900 -timeout=20": (".ci/run", "cargo fuzz run"),
    "[package]": ("tests/cli/plugins/mod.rs", 'example("plugins.md", "toml")'),
    "use ptxemu_trace::plugin::Plugin;": ("tests/cli/plugins/mod.rs", 'example("plugins.md", "rust")'),
    "ptxemu ../ptxemu/ptx-samples/saxpy.ptx --plugin target/release/libsplits.so": (
        "tests/cli/plugins/mod.rs",
        "fn the_manuals_rust_plugin_runs",
    ),
}

# The pages whose SQL is run, all of it, with its results checked.
QUERIES = {"docs/traces.md": "tests/outputs/test_traces.py", "docs/nvtx.md": "tests/outputs/test_timeline.py"}

# What runs in a command's place: a small form of a benchmark, or a build that finds what is built already.
STAND_INS = {
    "cargo run --release -- ptx-samples/transpose.ptx": "ptxemu ptx-samples/transpose.ptx",
    "benches/scale.py target/release/ptxemu": "benches/scale.py target/release/ptxemu --shrink 50",
    "python3 benches/table.py benches/standard --pocl": "python3 benches/table.py benches/standard nbody --runs 1",
    "python3 benches/table.py benches/extra": "python3 benches/table.py benches/extra orbit --runs 1",
    "hyperfine -N 'ptxemu ptx-samples/saxpy.ptx'": "ptxemu ptx-samples/saxpy.ptx",
    "ptxemu exec -- sh -c 'cc -O2 benches/launches.c -lcuda && ./a.out'": (
        "ptxemu exec -- sh -c 'cc -O2 -DLAUNCHES=100 benches/launches.c -lcuda && ./a.out'"
    ),
    "cargo run --example opcode_counts": 'cd "$REPOSITORY" && cargo run --example opcode_counts',
}

# What a fragment leaves out, to go before it.
PREAMBLES = {
    'module = ["kernels.ptx", "library.ptx"]': "launch = [{ grid = [1], block = [1] }]",
    "[[launch]]": """
        module = "saxpy.ptx"
        buffers = { x = { type = "f32", len = 1000 }, y = { type = "f32", len = 1000 } }""",
    "let mut tree = device.grids().queue(kernel, launch);": """
        let mut device = ptxemu::emulator::Device::default();
        let module = device.load(ptxemu::Ptx::load("ptx-samples/hello.ptx")?.module().clone())?;
        let (kernel, launch) = (module.kernel("hello").unwrap(), ptxemu::emulator::Launch::new(1, 1));
        fn choose<K, L>(_: K, _: L) -> Vec<&'static mut dyn ptxemu::trace::TraceGenerator> { Vec::new() }""",
}
