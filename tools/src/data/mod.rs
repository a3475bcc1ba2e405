//! Typed numbers, and arrays of them: making, reading, saving and showing them.

mod array;
mod contents;
mod element;
mod npy;
mod number;

pub use array::Array;
pub(crate) use contents::{Contents, MAX_MEMORY_BYTES};
pub use element::{Element, ElementType};
pub(crate) use number::Number;
