//! Functions, with their bodies, labels and source locations.

use super::span::equal_but_for_span;
use super::{Attribute, DebugSymbol, Instruction, Linkage, SourcePosition, Span, Statement, VariableId};

/// An index into [`Module::functions`](super::Module::functions).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(pub u32);

/// An index into [`Body::labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelId(pub u32);

/// An index into [`Body::locations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocationId(pub u32);

/// A kernel or a device function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// The name, mangled as in the text.
    pub name: String,
    /// `.entry` and not `.func`.
    pub is_kernel: bool,
    /// Its linking directive.
    pub linkage: Linkage,
    /// The return parameters.
    pub results: Vec<VariableId>,
    /// The input parameters.
    pub parameters: Vec<VariableId>,
    /// Whether the parameters are declared in the body, as a kernel's were before PTX 1.4.
    pub parameters_in_body: bool,
    /// Its `.attribute` list.
    pub attributes: Vec<Attribute>,
    /// The directives between its parameters and its body.
    pub tuning: Tuning,
    /// The function that `.alias` makes it another name for.
    pub alias_of: Option<FunctionId>,
    /// `None` if it is only declared.
    pub body: Option<Body>,
    /// Where its name stands.
    pub span: Span,
}

equal_but_for_span!(Function {
    name,
    is_kernel,
    linkage,
    results,
    parameters,
    parameters_in_body,
    attributes,
    tuning,
    alias_of,
    body
});

/// The directives that constrain how a function is launched or compiled. Sizes left out are 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// `.maxntid`
    pub max_threads: Option<[u32; 3]>,
    /// `.reqntid`
    pub required_threads: Option<[u32; 3]>,
    /// `.reqnctapercluster`
    pub required_cluster: Option<[u32; 3]>,
    /// `.explicitcluster`
    pub explicit_cluster: bool,
    /// `.maxclusterrank`
    pub max_cluster_rank: Option<u32>,
    /// `.blocksareclusters`
    pub blocks_are_clusters: bool,
    /// `.maxnreg`
    pub max_registers: Option<u32>,
    /// `.minnctapersm`
    pub min_blocks_per_sm: Option<u32>,
    /// `.maxnctapersm`
    pub max_blocks_per_sm: Option<u32>,
    /// `.noreturn`
    pub no_return: bool,
    /// `.abi_preserve`
    pub abi_preserve: Option<u32>,
    /// `.abi_preserve_control`
    pub abi_preserve_control: Option<u32>,
    /// The strings of a kernel's `.pragma`.
    pub pragmas: Vec<String>,
}

/// The inside of a function.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Body {
    /// Its instructions alone, in the order of the text.
    pub instructions: Vec<Instruction>,
    /// Its labels, from all of its scopes.
    pub labels: Vec<Label>,
    /// Its `.loc` directives.
    pub locations: Vec<Location>,
    /// Everything between its braces, in the order of the text.
    pub statements: Vec<Statement>,
}

/// A name that ends in a colon.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Label {
    /// The name, which an inner scope may use again.
    pub name: String,
    /// What it names.
    pub target: LabelTarget,
    /// The directives that follow a `.callprototype`, as `.noreturn`, if it has any.
    pub tuning: Option<Box<Tuning>>,
}

/// What a label names.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum LabelTarget {
    /// An index into [`Body::instructions`]; their count for a label at the very end.
    Instruction(usize),
    /// `.branchtargets`
    BranchTargets(Vec<LabelId>),
    /// `.calltargets`
    CallTargets(Vec<FunctionId>),
    /// `.callprototype`
    #[non_exhaustive]
    CallPrototype {
        /// The return parameters.
        results: Vec<VariableId>,
        /// The input parameters.
        parameters: Vec<VariableId>,
    },
}

/// A `.loc` directive.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The place itself.
    pub position: SourcePosition,
    /// For inlined code, the place of the call. It comes earlier in [`Body::locations`].
    pub inlined_at: Option<LocationId>,
    /// For inlined code, where the debug sections hold the name of its function.
    pub function_name: Option<Box<DebugSymbol>>,
}

impl Function {
    /// The parameters that stand in parentheses after its name.
    pub(crate) fn listed_parameters(&self) -> &[VariableId] {
        if self.parameters_in_body { &[] } else { &self.parameters }
    }
}

impl Body {
    /// Where an instruction came from, then the calls that it was inlined through, innermost first.
    pub fn source_positions(&self, instruction: &Instruction) -> impl Iterator<Item = SourcePosition> {
        let location = |id: LocationId| &self.locations[id.0 as usize];
        std::iter::successors(instruction.location.map(location), move |inner| inner.inlined_at.map(location))
            .map(|location| location.position)
    }
}
