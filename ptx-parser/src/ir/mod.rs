//! The typed form of a PTX module. Every name in it is resolved.
//!
//! An id is an index into one of the lists of its [`Module`] or [`Body`]. A module may be changed in place, but code
//! that meets an id which is out of range panics. Lists that are nearly always short are [`smallvec::SmallVec`]s.
//!
//! The IR grows with PTX. A word that is [unknown](Modifier::Unknown) in one release may have a variant of its own in
//! the next, and the order of an enum's variants may change: to store a word, store its name.

mod debug;
mod function;
mod instruction;
mod keyword;
mod modifier;
mod module;
mod opcode;
mod operand;
mod span;
mod special;
mod statement;
mod types;
mod variable;

pub use debug::*;
pub use function::*;
pub use instruction::*;
pub use modifier::*;
pub use module::*;
pub use opcode::*;
pub use operand::*;
pub use span::Span;
pub use special::*;
pub use statement::*;
pub use types::*;
pub use variable::*;
