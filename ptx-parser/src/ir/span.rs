//! Places in the text.

/// A stretch of the module's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Span {
    /// The offset of the first byte.
    pub start: u32,
    /// The offset after the last byte.
    pub end: u32,
    /// The line of the first byte, counting from 1.
    pub line: u32,
}

impl Span {
    /// The empty one at the start of the text.
    pub(crate) const START: Self = Self { start: 0, end: 0, line: 1 };
}

/// Compares all of a struct's fields but its `span`, so that a module that is printed and parsed again equals the
/// first. A field that is left out of the list doesn't compile.
macro_rules! equal_but_for_span {
    ($name:ident { $($field:ident),* }) => {
        /// The span isn't compared.
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                let Self { $($field,)* span: _ } = self;
                $(*$field == other.$field)&&*
            }
        }
    };
}

pub(super) use equal_but_for_span;
