//! The `ptxemu` command: arguments in, text and an exit status out. The library does the work.

mod cli;

fn main() -> std::process::ExitCode {
    cli::main()
}
