//! Tensor maps: how the host makes one, how it lies in its 128 bytes, and which bytes a copy through it moves.

mod builder;
mod element;
mod encoding;
mod rows;
mod tensor;

pub use builder::TensorMapBuilder;
pub(crate) use element::Element;
pub(crate) use encoding::Field;
use ptxemu_parser::ir::Type;
pub(crate) use rows::{Corner, Rows};
pub(crate) use tensor::{MOST_RANK, Tensor};

use crate::Error;

/// A description of a tensor in global memory, for the bulk tensor copies: CUDA's `CUtensorMap`.
///
/// Every list of sizes starts with the innermost dimension.
///
/// ```
/// use ptxemu_emulator::TensorMap;
/// use ptxemu_parser::ir::Type;
///
/// // Every other row of a 100 x 64 matrix of halves, 8 rows at a time.
/// let matrix = TensorMap::builder(Type::F16, 0x1000, &[64, 100], &[128]);
/// let map = matrix.element_strides(&[1, 2]).swizzle(128).tiled(&[64, 16])?;
/// let argument: [u8; 128] = map.to_bytes();
/// # Ok::<(), ptxemu_emulator::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorMap([u8; Self::BYTES]);

/// Returns an [`Error::Invalid`] unless the condition holds.
macro_rules! demand {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(Error::Invalid(format!("in a tensor map, {}", format_args!($($message)*))));
        }
    };
}

use demand;

impl TensorMap {
    /// The size of a map.
    pub const BYTES: usize = 128;

    /// Starts a map of the tensor at `address`, with `strides` in bytes from its second dimension on.
    ///
    /// The elements are integers of 8 to 64 bits, `f16`, `bf16`, `tf32`, `f32` or `f64`.
    pub fn builder(element: Type, address: u64, dims: &[u64], strides: &[u64]) -> TensorMapBuilder {
        TensorMapBuilder::new(element, address, dims, strides)
    }

    /// The bytes that a kernel is given. They aren't the driver's, and mean something only to this version of
    /// the emulator.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        self.0
    }

    /// The map that has these bytes.
    ///
    /// # Errors
    /// If no map has them.
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Result<Self, Error> {
        let map = Self(bytes);
        Tensor::of(&map).map_err(|why| Error::Invalid(format!("the tensor map {why}")))?;
        Ok(map)
    }

    /// The same map, of a tensor somewhere else, as from `cuTensorMapReplaceAddress`.
    ///
    /// # Errors
    /// If the address isn't aligned as the map needs.
    pub fn with_address(mut self, address: u64) -> Result<Self, Error> {
        let align = 16 * self.get(Field::INTERLEAVE).max(1);
        demand!(address.is_multiple_of(align), "the address must be a multiple of {align}, not {address:#x}");
        self.set(Field::ADDRESS, address);
        Ok(self)
    }
}
