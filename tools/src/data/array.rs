//! The contents of a buffer.

use std::borrow::Cow;
use std::fmt;

use super::{Element, ElementType, Number};
use crate::{Error, Result};

/// Elements of one type, as little-endian bytes. It displays as a one-line preview.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array<'a> {
    pub(crate) ty: ElementType,
    pub(crate) bytes: Cow<'a, [u8]>,
}

impl<'a> Array<'a> {
    pub(crate) fn new(ty: ElementType, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { ty, bytes: bytes.into() }
    }

    /// The type of its elements.
    pub fn element_type(&self) -> ElementType {
        self.ty
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Its elements.
    ///
    /// # Errors
    /// If they aren't of type `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::TYPE != self.ty {
            return Err(Error::new(format!("the elements are {}, not {}", self.ty, T::TYPE)));
        }
        Ok(self.bits().map(T::from_low_bits).collect())
    }

    /// The bits of each element.
    pub(crate) fn bits(&self) -> impl ExactSizeIterator<Item = u64> {
        let join = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        self.bytes.chunks_exact(self.ty.size()).map(join)
    }

    /// Each element, with no more digits than it needs.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = Number> {
        self.bits().map(|bits| self.ty.shortest(bits))
    }

    fn part(&self, elements: std::ops::Range<usize>) -> Array<'_> {
        Array::new(self.ty, &self.bytes[elements.start * self.ty.size()..elements.end * self.ty.size()])
    }
}

impl fmt::Display for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const HEAD: usize = 6;
        const TAIL: usize = 2;
        let list = |part: Array<'_>| part.numbers().map(brief).collect::<Vec<_>>().join(", ");
        let (len, size) = (self.len(), self.ty.size());
        write!(f, "{}[{len}] = ", self.ty)?;
        if len <= HEAD + TAIL {
            write!(f, "[{}]", list(self.part(0..len)))
        } else if self.bytes[size..] == self.bytes[..self.bytes.len() - size] {
            write!(f, "all {}", list(self.part(0..1)))
        } else {
            write!(f, "[{}, ..., {}]", list(self.part(0..HEAD)), list(self.part(len - TAIL..len)))
        }
    }
}

/// To five significant digits.
fn brief(number: Number) -> String {
    match number {
        Number::Float(value) => Number::Float(format!("{value:.4e}").parse().unwrap_or(value)).to_string(),
        integer => integer.to_string(),
    }
}
