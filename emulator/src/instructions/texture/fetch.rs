//! `tex` and `tld4`.

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::Role;

use super::{Target, Vector, axes, place, texture};
use crate::FaultKind;
use crate::execute::Stop;
use crate::instructions::agent::{Agent, Input, Inputs};
use crate::instructions::basic::require_nth;
use crate::lower::{Decoded, Decoder, Width, refuse};
use crate::numeric::Format;
use crate::texture::{Detail, Image, Layout, Lookup, Texel, Texture};

/// The low bits of an offset that count.
const TEX_OFFSET_BITS: u32 = 4;
const TLD4_OFFSET_BITS: u32 = 6;

pub(in crate::instructions) fn tex(d: &mut Decoder<'_, '_>) -> Decoded {
    let (mode, mut inputs) = (d.one_of(&[Flag::Base, Flag::Level, Flag::Grad]), Inputs::default());
    let results = Results::take(d, &[Type::U32, Type::S32, Type::F32, Type::F16, Type::F16x2])?;
    let ty = d.type_in(&[Type::S32, Type::F32])?;
    let target = Target::take(d, &mut inputs, ty)?;
    let level = (mode == Some(Flag::Level)).then(|| inputs.number(d, ty)).transpose()?;
    let mut gradient = || {
        let operand = d.operand()?;
        Vector::read(d, &mut inputs, operand, Type::F32, axes(target.geometry))
    };
    let gradients = if mode == Some(Flag::Grad) { Some([gradient()?, gradient()?]) } else { None };
    let source = Source::take(d, &mut inputs, target, TEX_OFFSET_BITS)?;
    if ty == Type::F32 {
        return results.emit(d, inputs, move |agent| source.sample(agent, level, gradients.as_ref()));
    } else if gradients.is_some() || source.target.geometry.is_cube() {
        return refuse("this form needs `.f32` coordinates");
    }
    results.emit(d, inputs, move |agent| {
        let Some(texture) = source.open(agent)? else { return Ok([0; 4]) };
        let lookup = source.lookup(agent, source.target.coordinates.integers(agent));
        let level = level.map(|level| agent.get(level) as u32);
        texture.fetch(&lookup, level, |address| read(agent, &texture.image, address))
    })
}

pub(in crate::instructions) fn tld4(d: &mut Decoder<'_, '_>) -> Decoded {
    let (component, mut inputs) = (require_nth(d, &[Flag::R, Flag::G, Flag::B, Flag::A])?, Inputs::default());
    let (results, ty) = (Results::take(d, &[Type::U32, Type::S32, Type::F32])?, d.type_in(&[Type::F32])?);
    let target = Target::take(d, &mut inputs, ty)?;
    if target.geometry.rank() != 2 {
        return refuse("it gathers only from planes and cubes");
    }
    let source = Source::take(d, &mut inputs, target, TLD4_OFFSET_BITS)?;
    results.emit(d, inputs, move |agent| {
        let Some(texture) = source.open(agent)? else { return Ok([0; 4]) };
        let lookup = source.lookup(agent, source.target.coordinates.floats(agent));
        texture.gather(&lookup, component, |address| read(agent, &texture.image, address))
    })
}

/// A target, with the offsets that may end the instruction.
struct Source {
    target: Target,
    offsets: Vector,
    offset_bits: u32,
}

impl Source {
    fn take(d: &mut Decoder<'_, '_>, inputs: &mut Inputs, target: Target, offset_bits: u32) -> Decoded<Self> {
        let is_vector =
            |d: &Decoder<'_, '_>, it| matches!(it, &Operand::Vector(_)) || d.element_count(it) > 1;
        let offsets = match (d.optional_operand(), d.optional_operand()) {
            (None, _) => Vector::default(),
            (Some(offsets), None) if is_vector(d, offsets) => {
                if target.geometry.is_cube() {
                    return refuse("a cube has no offsets");
                }
                Vector::read(d, inputs, offsets, Type::S32, target.geometry.rank())?
            }
            _ => return refuse("depth comparison isn't supported"),
        };
        Ok(Self { target, offsets, offset_bits })
    }

    /// `None` if the instruction's geometry doesn't suit the texture: the GPU then gives zeros.
    fn open<'a>(&self, agent: &Agent<'a, '_>) -> Result<Option<&'a Texture>, Stop> {
        use Layout::*;
        let texture = texture(agent, self.target.handle)?;
        let suits = match (self.target.geometry, texture.image.layout) {
            (OneD | LayeredOneD, layout) if self.target.by_index => matches!(layout, Buffer | LayeredOneD),
            (OneD | TwoD | LayeredTwoD, layout) => matches!(layout, OneD | TwoD | LayeredTwoD),
            (geometry, layout) => geometry == layout || geometry.is_cube() && layout.is_cube(),
        };
        Ok(suits.then_some(texture))
    }

    fn lookup<T>(&self, agent: &Agent<'_, '_>, at: [T; 3]) -> Lookup<T> {
        let (mut offsets, spare) = (self.offsets.integers(agent), 32 - self.offset_bits);
        if self.target.geometry == Layout::OneD {
            // The GPU reads a row as a plane, and takes the offset's next bits for y.
            offsets[1] = offsets[0] >> self.offset_bits;
        }
        let offsets = offsets.map(|offset| offset << spare >> spare);
        Lookup { at, layer: self.target.layer(agent), offsets }
    }

    fn sample(
        &self,
        agent: &Agent<'_, '_>,
        level: Option<Input>,
        gradients: Option<&[Vector; 2]>,
    ) -> Result<Texel, Stop> {
        let Some(texture) = self.open(agent)? else { return Ok([0; 4]) };
        let lookup = self.lookup(agent, self.target.coordinates.floats(agent));
        let detail = match (level, gradients) {
            (Some(level), _) => Detail::Level(f32::from_bits(agent.get(level) as u32)),
            (_, Some(gradients)) => Detail::Gradients(gradients.each_ref().map(|it| it.floats(agent))),
            _ => Detail::Base,
        };
        let levels =
            texture.levels(lookup.at, detail).map_err(|why| agent.fault(FaultKind::Unsupported, why))?;
        texture.sample(&lookup, levels, |address| read(agent, &texture.image, address))
    }
}

fn read(agent: &Agent<'_, '_>, image: &Image, address: u64) -> Result<Texel, Stop> {
    let bytes = agent.read(place(address), image.texel_bytes(), Role::Data)?;
    Ok(std::array::from_fn(|nth| match image.channel.bytes() {
        _ if nth >= image.channels => 0,
        1 => bytes.read::<u8>(nth).into(),
        2 => bytes.read::<u16>(2 * nth).into(),
        _ => bytes.read(4 * nth),
    }))
}

/// `{r, g, b, a}|resident`
struct Results<'s> {
    ty: Type,
    count: usize,
    values: &'s Operand,
    resident: &'s Operand,
}

impl<'s> Results<'s> {
    fn take(d: &mut Decoder<'s, '_>, types: &[Type]) -> Decoded<Self> {
        let (count, ty, (values, resident)) = (d.vector(), d.type_in(types)?, d.operand_pair()?);
        if count != if ty == Type::F16x2 { 2 } else { 4 } {
            return refuse("it must give four components");
        }
        Ok(Self { ty, count, values, resident })
    }

    /// The type says only whether to round to halves, and then even an integer's bits are taken for a float's.
    fn emit(
        self,
        d: &mut Decoder<'_, '_>,
        inputs: Inputs,
        fetch: impl Fn(&Agent<'_, '_>) -> Result<Texel, Stop> + Send + Sync + 'static,
    ) -> Decoded {
        let (ty, half) = (self.ty, |bits| Format::F16.nearest(f32::from_bits(bits)));
        let values = inputs.load(d, ty, self.count, move |agent| {
            let texel @ [r, g, b, a] = fetch(agent)?;
            let words = match ty {
                Type::F16 => texel.map(half),
                Type::F16x2 => [half(r) | half(g) << 16, half(b) | half(a) << 16, 0, 0],
                _ => texel,
            };
            Ok(words.map(u64::from))
        });
        d.write_vector(self.values, ty, &values, Width::Exact)?;
        // No texture is sparse.
        let resident = d.constant(true);
        d.write(self.resident, Type::Pred, resident)
    }
}
