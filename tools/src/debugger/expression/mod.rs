//! Expressions: C's operators over a thread's registers, coordinates and memory.

mod evaluate;
mod format;
mod names;
mod operators;
mod parse;
mod predefined;
mod small_float;
mod value;

pub(super) use evaluate::{Home, Place, Viewpoint};
pub(super) use format::Format;
pub(super) use names::Names;
pub(super) use parse::Expression;
pub(super) use value::Value;
