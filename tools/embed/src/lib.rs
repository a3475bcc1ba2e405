//! Puts ptxemu's shared library into its executable, since `cargo install` copies nothing else.
//!
//! **This crate is a part of the `ptxemu` command, and has no API.** Whatever it exports may change in any release.
//!
//! Stable Cargo can't tell a crate where another's shared library is. But the compiler is told where the `rlib` is,
//! and the two are built together, side by side.

use std::path::PathBuf;
use std::{env, fs};

use proc_macro::TokenStream;

/// The bytes of `libptxemu.so` as a `&'static [u8]`, in a crate that depends on `ptxemu`. They are empty if it wasn't
/// built, as under `cargo check`.
#[doc(hidden)]
#[proc_macro]
pub fn core_library(_: TokenStream) -> TokenStream {
    let expression = library().map_or("&[]".to_owned(), |path| format!("::core::include_bytes!({path:?})"));
    expression.parse().expect("a quoted string is a Rust literal")
}

fn library() -> Option<String> {
    let mut arguments = env::args_os().filter_map(|argument| argument.into_string().ok()).flat_map(expand);
    let rlib = arguments.find_map(|argument| {
        let path = argument.trim_start_matches("--extern=").strip_prefix("ptxemu=")?;
        path.ends_with(".rlib").then(|| PathBuf::from(path))
    })?;
    rlib.with_extension("so").canonicalize().ok()?.into_os_string().into_string().ok()
}

/// A long command line comes in a file, with an argument on each line.
fn expand(argument: String) -> Vec<String> {
    match argument.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
        Some(text) => text.lines().map(str::to_owned).collect(),
        None => vec![argument],
    }
}
