//! Generators that write down what they see.

mod class;
mod recorder;
mod registers;
mod selection;
mod text;
mod values;
mod warp_paths;

pub use class::Class;
pub use recorder::{Format, Recorder};
pub(crate) use registers::for_each_register;
pub use registers::{RegisterUse, register_uses};
pub use selection::{Numbers, Selection};
pub use text::{Text, TextTrace};
pub use values::Values;
pub use warp_paths::WarpPaths;
