use ptxemu_parser::ir::Type;

use crate::Error;

/// A description of a tensor in global memory, for the bulk tensor copies.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TensorMap {}

impl TensorMap {
    /// A tiled map.
    ///
    /// # Errors
    /// Always: tensor copies aren't supported.
    pub fn tiled(_: Type, _: u64, _: &[u64], _: &[u64], _: &[u32], _: u32) -> Result<Self, Error> {
        Err(Error::Invalid("tensor maps aren't supported".into()))
    }

    /// The bytes that a kernel is given.
    pub fn to_bytes(&self) -> [u8; 128] {
        [0; 128]
    }
}
