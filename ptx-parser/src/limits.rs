//! The most that [`parse`](crate::parse) takes. Past a limit it stops with an error that names it.

/// Bytes of text in a module.
pub const MODULE_BYTES: usize = u32::MAX as usize;

/// Scopes in braces, one inside another, in a function's body.
pub const SCOPE_DEPTH: usize = 2048;

/// Parentheses and operators, one inside another, in a constant expression.
pub const EXPRESSION_DEPTH: usize = 256;

/// Dimensions of an array.
pub const DIMENSIONS: usize = 64;

/// Aliases in a chain, each naming the next.
pub const ALIAS_CHAIN: usize = 64;

/// Names that a module spells as `name<count>`, apart from registers, which cost nothing. A long name counts
/// once for every 64 letters.
pub const EXPANDED_NAMES: usize = 500_000;

/// Targets of a module's `brx.idx` instructions, all together. A list counts once for each instruction that uses it.
pub const BRANCH_TARGETS: usize = 1 << 22;
