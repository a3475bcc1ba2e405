//! The typed form of a PTX module. Every name in it is resolved.

mod function;
mod instruction;
mod keyword;
mod modifier;
mod module;
mod opcode;
mod operand;
mod special;
mod types;
mod variable;

pub use function::*;
pub use instruction::*;
pub use modifier::*;
pub use module::*;
pub use opcode::*;
pub use operand::*;
pub use special::*;
pub use types::*;
pub use variable::*;
