//! Generators that write down what they see.

mod text;
mod warp_paths;

pub use text::TextTrace;
pub use warp_paths::WarpPaths;
