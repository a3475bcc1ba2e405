//! The types that a tensor's elements can have.

use ptxemu_parser::ir::Type;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Element {
    pub ty: Type,
    /// Whether reductions take subnormals as zeros.
    pub flushes: bool,
}

/// Each type and whether it flushes, in the order of `tensormap.replace`'s numbers.
const ELEMENTS: [(Type, bool); 13] = {
    use Type::*;
    [
        (U8, false),
        (U16, false),
        (U32, false),
        (S32, false),
        (U64, false),
        (S64, false),
        (F16, false),
        (F32, false),
        (F32, true),
        (F64, false),
        (Bf16, false),
        (Tf32, false),
        (Tf32, true),
    ]
};

impl Element {
    /// Each two bytes of an element that is filled with a NaN, whatever its size.
    pub(crate) const NAN_FILL: [u8; 2] = 0x7ff7u16.to_le_bytes();

    pub(crate) fn from_code(code: u64) -> Option<Self> {
        ELEMENTS.get(code as usize).map(|&(ty, flushes)| Self { ty, flushes })
    }

    /// Narrow integers can only be copied, so their sign doesn't matter.
    pub(super) fn code(ty: Type, flushes: bool) -> Option<u64> {
        let ty = match ty {
            Type::S8 | Type::B8 => Type::U8,
            Type::S16 | Type::B16 => Type::U16,
            Type::B32 => Type::U32,
            Type::B64 => Type::U64,
            _ => ty,
        };
        ELEMENTS.iter().position(|&known| known == (ty, flushes)).map(|code| code as u64)
    }

    /// Changes elements as a load does: only `tf32`, which is rounded to nearest even.
    pub(crate) fn convert_loaded(self, bytes: &mut [u8]) {
        if self.ty == Type::Tf32 {
            for element in bytes.as_chunks_mut().0 {
                let bits = u32::from_le_bytes(*element);
                let rounded =
                    if f32::from_bits(bits).is_nan() { !0 >> 1 } else { bits + 0xfff + (bits >> 13 & 1) };
                *element = (rounded & !0x1fff).to_le_bytes();
            }
        }
    }
}
