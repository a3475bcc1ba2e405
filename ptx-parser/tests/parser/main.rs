//! The parser, the printer and the control-flow graph, through the public interface.

mod cfg;
mod constants;
mod errors;
mod generator;
mod image;
mod limits;
mod link;
mod names;
mod printing;
mod properties;

use ptxemu_parser::ir::{Body, Module};
use ptxemu_parser::parse;

const MODERN: &str = include_str!("modules/modern.ptx");
const LEGACY: &str = include_str!("modules/legacy.ptx");

/// A module of these items, which start on line 2.
fn with_header(items: &str) -> String {
    format!(".version 8.0 .target sm_90\n{items}")
}

/// A module whose one kernel has a few registers and these statements, which start on line 3.
fn in_kernel(statements: &str) -> String {
    with_header(&format!(".entry k() {{ .reg .b32 %r<4>; .reg .b64 at; .reg .pred p;\n{statements}\n}}"))
}

/// Parses a valid module, and checks that its printed form parses to an equal one.
#[track_caller]
fn parsed(text: &str) -> Module {
    let module = parse(text).unwrap_or_else(|error| panic!("{error}, in:\n{text}"));
    let printed = module.to_string();
    let again = parse(&printed).unwrap_or_else(|error| panic!("{error}, in:\n{printed}"));
    assert!(again == module, "this:\n{text}\nchanged when printed as:\n{printed}");
    module
}

fn last_body(module: &Module) -> &Body {
    module.functions.iter().rev().find_map(|function| function.body.as_ref()).unwrap()
}
