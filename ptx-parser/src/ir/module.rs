//! A module, and the source files that it names.

use std::ops::Index;

use super::{Function, FunctionId, Item, StateSpace, Symbol, Variable, VariableId};

/// One PTX file. Two are equal if they say the same, wherever in their texts they say it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Module {
    /// `.version`: major and minor.
    pub version: (u32, u32),
    /// The words of `.target`, as `sm_90a` and `debug`.
    pub target: Vec<String>,
    /// `.address_size`, if the module states it.
    pub address_size: Option<u32>,
    /// Every declaration in any scope: registers, parameters and memory alike.
    pub variables: Vec<Variable>,
    /// Kernels and device functions, once each however often they are declared.
    pub functions: Vec<Function>,
    /// The `.file` directives.
    pub files: Vec<SourceFile>,
    /// Everything after the header, in the order of the text.
    pub items: Vec<Item>,
}

/// A `.file` directive.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// The number by which `.loc` refers to it.
    pub index: u32,
    /// The path, as the compiler wrote it.
    pub path: String,
    /// When the file last changed, in seconds since 1970; 0 if not stated.
    pub timestamp: u64,
    /// Its size in bytes; 0 if not stated.
    pub size: u64,
}

/// A place in the source that the PTX was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourcePosition {
    /// A [`SourceFile::index`].
    pub file: u32,
    /// Counts from 1; 0 marks code that belongs to no line.
    pub line: u32,
    /// Counts from 1; 0 if unknown.
    pub column: u32,
}

impl Module {
    /// A header, and nothing after it.
    pub(crate) fn empty(version: (u32, u32), target: Vec<String>, address_size: Option<u32>) -> Self {
        let (variables, functions, files, items) = Default::default();
        Self { version, target, address_size, variables, functions, files, items }
    }

    /// The kernels that have a body, in the order of the text.
    pub fn kernels(&self) -> impl Iterator<Item = (FunctionId, &Function)> {
        let functions = (0..).map(FunctionId).zip(&self.functions);
        functions.filter(|(_, function)| function.is_kernel && function.body.is_some())
    }

    /// The function that a name stands for, through any number of `.alias` directives.
    pub fn resolve_alias(&self, id: FunctionId) -> FunctionId {
        std::iter::successors(Some(id), |&id| self[id].alias_of).last().unwrap_or(id)
    }

    /// The path of the `.file` with that index.
    pub fn file_path(&self, index: u32) -> Option<&str> {
        self.files.iter().find(|file| file.index == index).map(|file| file.path.as_str())
    }

    /// Before PTX 3.1, a global variable's name in an initialiser meant its generic address.
    pub(crate) fn is_implicitly_generic(&self, symbol: Symbol) -> bool {
        self.version < (3, 1)
            && matches!(symbol, Symbol::Variable(id) if self[id].space == StateSpace::Global)
    }
}

impl Index<VariableId> for Module {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0 as usize]
    }
}

impl Index<FunctionId> for Module {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }
}
