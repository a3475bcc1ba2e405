//! The typed form of a PTX module. Every name in it is resolved.

mod debug;
mod function;
mod instruction;
mod keyword;
mod modifier;
mod module;
mod opcode;
mod operand;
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
pub use special::*;
pub use statement::*;
pub use types::*;
pub use variable::*;
