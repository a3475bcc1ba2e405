//! The order in which things stand in the text, which the printer follows.

use super::{FunctionId, LabelId, LocationId, Section, VariableId};

/// One thing at module scope.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Item {
    /// The definition of a variable.
    Variable(VariableId),
    /// An `.extern` declaration of a variable, which the module may also define.
    ExternVariable(VariableId),
    /// A function without its body.
    Declaration(FunctionId),
    /// A function with its body.
    Definition(FunctionId),
    /// The `.alias` that sets this function's [`alias_of`](super::Function::alias_of).
    Alias(FunctionId),
    /// An index into [`Module::files`](super::Module::files).
    File(usize),
    /// `.section`
    Section(Section),
    /// A directive that declares nothing.
    Directive(Directive),
}

/// One thing in a function's body. The list is flat: a nested scope is the stretch between two markers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statement {
    /// An index into [`Body::instructions`](super::Body::instructions).
    Instruction(usize),
    /// The definition of a label.
    Label(LabelId),
    /// The declaration of a variable.
    Variable(VariableId),
    /// The declaration of another function.
    Declaration(FunctionId),
    /// As [`Item::Alias`].
    Alias(FunctionId),
    /// `.loc`
    Location(LocationId),
    /// `{`
    OpenScope,
    /// `}`
    CloseScope,
    /// A directive that declares nothing.
    Directive(Box<Directive>),
}

/// A directive that may stand inside or outside a function, and that only advises the assembler.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Directive {
    /// The strings of `.pragma`.
    Pragma(Vec<String>),
    /// The words of a `.target` after the module's first.
    Target(Vec<String>),
    /// The rest of a line that starts with `@@DWARF`, in PTX 1.x.
    Dwarf(String),
}
