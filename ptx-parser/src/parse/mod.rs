//! Text to IR in one pass: nom cuts the text into tokens, and a descent over them resolves names as it goes.

mod arity;
mod body;
mod constant;
mod debug;
mod declaration;
mod function;
mod initialiser;
mod instruction;
mod labels;
mod lexer;
mod literal;
mod modifier;
mod module;
mod names;
mod operand;
mod tokens;
mod tuning;
mod variable;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{ParseError, Result};
use crate::ir::{Instruction, Modifier, Module, Span};
use crate::limits;
use lexer::Token;
use names::Names;
use tokens::Tokens;

/// Parses one PTX file, of any version from 1.4 on.
///
/// An opcode or modifier that PTX doesn't define is no error: it is kept, as
/// [`Mnemonic::Unknown`](crate::ir::Mnemonic::Unknown) or [`Modifier::Unknown`].
///
/// # Errors
///
/// The first fault of syntax, of naming or of a declaration, a wrong number of operands, or a module past
/// one of the [`limits`].
pub fn parse(text: &str) -> std::result::Result<Module, ParseError> {
    if text.len() > limits::MODULE_BYTES {
        return Err(ParseError::new(Span::START, "the module is larger than the limit of 4 GiB"));
    }
    let mut tokens = Tokens::new(text);
    let module = module::header(&mut tokens)?;
    let mut parser = Parser {
        tokens,
        module,
        names: Names::new(),
        modifiers: FxHashMap::default(),
        file_indices: FxHashSet::default(),
        expanded_names: 0,
        branch_targets: 0,
        room: Vec::new(),
    };
    parser.items()?;
    parser.check_alias_chains()?;
    Ok(parser.module)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    module: Module,
    names: Names,
    /// The modifiers met so far: one look-up here is quicker than trying each kind of keyword.
    modifiers: FxHashMap<&'a str, Modifier>,
    file_indices: FxHashSet<u32>,
    /// How much of [`limits::EXPANDED_NAMES`] and of [`limits::BRANCH_TARGETS`] has been used.
    expanded_names: usize,
    branch_targets: usize,
    /// An empty list in which body after body gathers its instructions.
    room: Vec<Instruction>,
}

impl<'a> Parser<'a> {
    /// The names that `prefix<count>` stands for.
    fn expand(&mut self, prefix: Token<'a>, count: u32) -> Result<impl Iterator<Item = String> + use<'a>> {
        let cost = prefix.text.len().div_ceil(64).saturating_mul(count as usize);
        self.expanded_names = self.expanded_names.saturating_add(cost);
        if self.expanded_names > limits::EXPANDED_NAMES {
            let limit = limits::EXPANDED_NAMES;
            return prefix.fail(format!("`name<count>` makes more than the limit of {limit} names"));
        }
        Ok((0..count).map(move |index| format!("{}{index}", prefix.text)))
    }
}
