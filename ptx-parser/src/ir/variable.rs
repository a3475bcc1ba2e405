//! Declared names, and their initialisers.

use smallvec::SmallVec;

use super::span::equal_but_for_span;
use super::{Constant, FunctionId, Span, StateSpace, Symbol, Type};

/// An index into [`Module::variables`](super::Module::variables).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub u32);

/// How other modules see a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// No linking directive.
    #[default]
    Internal,
    /// `.extern`
    Extern,
    /// `.visible`
    Visible,
    /// `.weak`
    Weak,
    /// `.common`
    Common,
}

/// One declared name: a register, a run of registers, a parameter or a piece of memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Variable {
    /// The name; for `%r<8>` it is `%r`.
    pub name: String,
    /// Always a plain space: `Shared` and never `SharedCta`.
    pub space: StateSpace,
    /// The type of one scalar.
    pub ty: Type,
    /// 1, or the width from `.v2` or `.v4`.
    pub vector: u8,
    /// Array sizes, outermost first. `[]` is 0, unless an initialiser gives its length.
    pub dimensions: SmallVec<[u64; 1]>,
    /// The 8 of `%r<8>`. Only registers have it: in other spaces, each name of a run is a variable.
    pub count: Option<u32>,
    /// `.align`
    pub align: Option<u32>,
    /// Its linking directive.
    pub linkage: Linkage,
    /// A kernel parameter's `.ptr` attribute.
    pub pointer: Option<PointerAttribute>,
    /// The scalars of the initialiser, packed from the start as `ptxas` packs them. The rest are zero.
    pub initialiser: Option<Vec<Initialiser>>,
    /// The members that a texture's, sampler's or surface's initialiser sets.
    pub members: Vec<Member>,
    /// Its `.attribute` list.
    pub attributes: Vec<Attribute>,
    /// The 2 of `.const[2]`, before PTX 2.2.
    pub bank: Option<u8>,
    /// The function that declares it; `None` at module scope.
    pub owner: Option<FunctionId>,
    /// Where its name stands.
    pub span: Span,
}

equal_but_for_span!(Variable {
    name,
    space,
    ty,
    vector,
    dimensions,
    count,
    align,
    linkage,
    pointer,
    initialiser,
    members,
    attributes,
    bank,
    owner
});

/// What `.ptr` says of the memory that a parameter points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerAttribute {
    /// `None` for a generic pointer.
    pub space: Option<StateSpace>,
    /// The type of the texture, sampler or surface that it is a handle to, if it is one.
    pub opaque: Option<Type>,
    /// `.align`
    pub align: Option<u32>,
}

/// An entry of `.attribute(...)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attribute {
    /// `.managed`
    Managed,
    /// `.unified`, with the upper and lower halves of its identifier.
    Unified(u64, u64),
}

/// `filter_mode = nearest`, in the initialiser of a texture, sampler or surface.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// What is set.
    pub name: String,
    /// What it is set to.
    pub value: MemberValue,
}

/// The value of a [`Member`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemberValue {
    /// `1`
    Number(u64),
    /// `nearest`
    Word(String),
}

/// One scalar of an initialiser.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Initialiser {
    /// A number.
    Constant(Constant),
    /// `name + 4`, `generic(name) + 4`, or one byte of either, as `0xff00(name)`.
    #[non_exhaustive]
    Address {
        /// Whose address.
        symbol: Symbol,
        /// Bytes added to it.
        offset: i64,
        /// Whether it is a generic address and not one in the symbol's own space.
        generic: bool,
        /// The byte that a mask picks, counting from the lowest.
        byte: Option<u8>,
    },
}

impl Variable {
    /// The bytes of one array element, which may be a vector.
    pub fn element_size(&self) -> u64 {
        u64::from(self.ty.bytes()) * u64::from(self.vector)
    }

    /// The size in bytes, or `u64::MAX` if it is greater.
    pub fn size(&self) -> u64 {
        self.dimensions.iter().fold(self.element_size(), |size, &length| size.saturating_mul(length))
    }

    /// The stated alignment, or else the natural one.
    pub fn alignment(&self) -> u64 {
        self.align.map_or(self.element_size(), u64::from)
    }
}
