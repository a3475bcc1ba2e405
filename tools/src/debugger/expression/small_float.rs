//! The floats of 8 bits or fewer, such as `e4m3`.

use crate::parser::ir::Type;

#[derive(Clone, Copy)]
pub(super) struct SmallFloat {
    ty: Type,
    is_signed: bool,
    exponent_bits: u32,
    mantissa_bits: u32,
}

impl SmallFloat {
    /// The type's name gives its layout.
    pub(super) fn of(ty: Type) -> Option<Self> {
        let (exponent, mantissa) = ty.name().trim_start_matches('u').strip_prefix('e')?.split_once('m')?;
        Some(Self {
            ty,
            is_signed: !ty.name().starts_with('u'),
            exponent_bits: exponent.parse().ok()?,
            mantissa_bits: mantissa.parse().ok()?,
        })
    }

    pub(super) fn decode(self, bits: u32) -> f64 {
        let (top, full) = ((1 << self.exponent_bits) - 1, (1 << self.mantissa_bits) - 1);
        let (exponent, mantissa) = (bits >> self.mantissa_bits & top, bits & full);
        let scale = |exponent: u32| 2f64.powi(exponent as i32 - top as i32 / 2);
        let fraction = f64::from(mantissa) / f64::from(full + 1);
        let magnitude = match (self.ty, exponent == top) {
            (Type::E5m2, true) if mantissa == 0 => f64::INFINITY,
            (Type::E5m2 | Type::Ue8m0, true) => f64::NAN,
            (Type::E4m3 | Type::Ue4m3, true) if mantissa == full => f64::NAN,
            _ if exponent == 0 && self.ty != Type::Ue8m0 => fraction * scale(1),
            _ => (1.0 + fraction) * scale(exponent),
        };
        let is_negative = self.is_signed && bits >> (self.exponent_bits + self.mantissa_bits) & 1 != 0;
        if is_negative { -magnitude } else { magnitude }
    }

    /// The nearest value, or of two the even one. `None` if the number lies outside the type's range.
    pub(super) fn encode(self, number: f64) -> Option<u32> {
        let width = u32::from(self.is_signed) + self.exponent_bits + self.mantissa_bits;
        let all = || (0..1 << width).map(|bits| (bits, self.decode(bits)));
        let is_same = |value: f64| value.to_bits() == number.to_bits() || value.is_nan() && number.is_nan();
        if let Some((bits, _)) = all().find(|&(_, value)| is_same(value)) {
            return Some(bits);
        }
        let finite = || all().filter(|(_, value)| value.is_finite());
        let below = finite().filter(|&(_, value)| value <= number).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let above = finite().filter(|&(_, value)| value >= number).min_by(|a, b| a.1.total_cmp(&b.1))?;
        let (down, up) = (number - below.1, above.1 - number);
        Some(if down < up || down == up && below.0 % 2 == 0 { below.0 } else { above.0 })
    }
}
