//! Types and state spaces.

use super::keyword::keywords;

keywords! {
    /// The type of a variable, or one that an instruction names.
    #[non_exhaustive]
    Type {
        Pred = "pred", B1 = "b1", B8 = "b8", B16 = "b16", B32 = "b32", B64 = "b64", B128 = "b128",
        B1024 = "b1024",
        U2 = "u2", U4 = "u4", U8 = "u8", U16 = "u16", U32 = "u32", U64 = "u64", U16x2 = "u16x2",
        S2 = "s2", S4 = "s4", S8 = "s8", S16 = "s16", S32 = "s32", S64 = "s64", S16x2 = "s16x2",
        F16 = "f16", F16x2 = "f16x2", Bf16 = "bf16", Bf16x2 = "bf16x2", Tf32 = "tf32", F32 = "f32",
        F32x2 = "f32x2", F64 = "f64",
        E4m3 = "e4m3", E4m3x2 = "e4m3x2", E4m3x4 = "e4m3x4", E5m2 = "e5m2", E5m2x2 = "e5m2x2",
        E5m2x4 = "e5m2x4", E2m3 = "e2m3", E2m3x2 = "e2m3x2", E2m3x4 = "e2m3x4", E3m2 = "e3m2",
        E3m2x2 = "e3m2x2", E3m2x4 = "e3m2x4", E2m1 = "e2m1", E2m1x2 = "e2m1x2", E2m1x4 = "e2m1x4",
        Ue8m0 = "ue8m0", Ue8m0x2 = "ue8m0x2", Ue4m3 = "ue4m3", U8x4 = "u8x4", S8x4 = "s8x4", S2f6x2 = "s2f6x2",
        Texref = "texref", Samplerref = "samplerref", Surfref = "surfref",
    }
}

impl Type {
    /// The width of a value, all of its packed parts together. The six-bit floats are padded to eight.
    pub fn bits(self) -> u32 {
        use Type::*;
        match self {
            Pred | B1 => 1,
            U2 | S2 => 2,
            U4 | S4 | E2m1 => 4,
            B8 | U8 | S8 | E4m3 | E5m2 | E2m3 | E3m2 | E2m1x2 | Ue8m0 | Ue4m3 => 8,
            B16 | U16 | S16 | F16 | Bf16 | E4m3x2 | E5m2x2 | E2m3x2 | E3m2x2 | E2m1x4 | Ue8m0x2 => 16,
            S2f6x2 => 16,
            B32 | U32 | S32 | U16x2 | S16x2 | F16x2 | Bf16x2 | Tf32 | F32 => 32,
            U8x4 | S8x4 | E4m3x4 | E5m2x4 | E2m3x4 | E3m2x4 => 32,
            B64 | U64 | S64 | F32x2 | F64 | Texref | Samplerref | Surfref => 64,
            B128 => 128,
            B1024 => 1024,
        }
    }

    /// The width in whole bytes.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether it is one of the `.bN` types.
    pub fn is_untyped(self) -> bool {
        use Type::*;
        matches!(self, B1 | B8 | B16 | B32 | B64 | B128 | B1024)
    }

    /// Whether it is a signed integer, or several packed together.
    pub fn is_signed(self) -> bool {
        use Type::*;
        matches!(self, S2 | S4 | S8 | S16 | S32 | S64 | S16x2 | S8x4)
    }

    /// Whether it is an unsigned integer, or several packed together.
    pub fn is_unsigned(self) -> bool {
        use Type::*;
        matches!(self, U2 | U4 | U8 | U16 | U32 | U64 | U16x2 | U8x4)
    }

    /// Whether it is a floating-point type, packed or not.
    pub fn is_float(self) -> bool {
        let other = matches!(self, Type::Pred | Type::S2f6x2) || self.is_opaque();
        !(other || self.is_untyped() || self.is_signed() || self.is_unsigned())
    }

    /// Whether it is the type of a texture, a sampler or a surface.
    pub fn is_opaque(self) -> bool {
        matches!(self, Type::Texref | Type::Samplerref | Type::Surfref)
    }
}

keywords! {
    /// Where a variable lives, or where an instruction looks.
    #[non_exhaustive]
    StateSpace {
        Reg = "reg", Sreg = "sreg", Const = "const", Global = "global", Local = "local", Tex = "tex",
        Param = "param", ParamEntry = "param::entry", ParamFunc = "param::func",
        Shared = "shared", SharedCta = "shared::cta", SharedCluster = "shared::cluster",
    }
}
