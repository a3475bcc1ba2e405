//! PTX text to a typed IR, and back.
//!
//! ```
//! let module = ptxemu_parser::parse(
//!     ".version 8.0 .target sm_90 .entry k() { .reg .b32 %r<2>; add.u32 %r0, %r1, 6 * 7; }",
//! )?;
//! let body = module.functions[0].body.as_ref().unwrap();
//! let text = module.display_instruction(body, &body.instructions[0]).to_string();
//! assert_eq!(text, "add.u32 %r0, %r1, 42");
//! assert_eq!(ptxemu_parser::parse(&module.to_string())?, module);
//! # Ok::<(), ptxemu_parser::ParseError>(())
//! ```
//!
//! Items that these pages leave out serve the other crates of ptxemu, and may change in any release.

pub mod cfg;
mod error;
pub mod image;
pub mod ir;
pub mod limits;
pub mod link;
mod parse;
mod print;

pub use error::ParseError;
pub use parse::parse;
