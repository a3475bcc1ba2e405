//! The `ptxemu` command: arguments in, text and an exit status out. The library does the work.

fn main() -> std::process::ExitCode {
    ptxemu::cli::main(std::env::args_os(), ptxemu_embed::core_library!()).into()
}
