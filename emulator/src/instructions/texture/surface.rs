//! `suld`, `sust` and `sured`.

use ptxemu_parser::ir::{Flag, Type};
use ptxemu_trace::Role;

use super::{Target, place, surface};
use crate::FaultKind;
use crate::execute::Stop;
use crate::instructions::agent::{Agent, Input, Inputs, Place};
use crate::instructions::atomic::Reduction;
use crate::lower::{Decoded, Decoder, Width, refuse};
use crate::texture::Image;

const BITS: [Type; 4] = [Type::B8, Type::B16, Type::B32, Type::B64];
const MOST_BYTES: usize = 16;

pub(in crate::instructions) fn suld(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Ca, Flag::Cg, Flag::Cs, Flag::Cv]);
    let ((ty, count), destination, mut inputs) = (take_vector(d, &BITS)?, d.operand()?, Inputs::default());
    let (spot, each) = (Spot::take(d, &mut inputs, &[Flag::B])?, ty.bytes() as usize);
    let values = inputs.load(d, ty, count, move |agent| {
        let (size, mut values) = ((each * count) as u32, [[0; 8]; 4]);
        if let Some(place) = spot.find(agent, surface(agent, spot.target.handle)?, size)? {
            let bytes = agent.read(place, size, Role::Data)?;
            (0..count).for_each(|nth| bytes.read_bytes(nth * each, &mut values[nth][..each]));
        }
        Ok(values.map(u64::from_le_bytes))
    });
    d.write_vector(destination, ty, &values, Width::AtLeast)
}

pub(in crate::instructions) fn sust(d: &mut Decoder<'_, '_>) -> Decoded {
    d.ignore(&[Flag::Wb, Flag::Cg, Flag::Cs, Flag::Wt]);
    let mut inputs = Inputs::default();
    let spot = Spot::take(d, &mut inputs, &[Flag::B, Flag::P])?;
    let ((ty, count), source) =
        (take_vector(d, if spot.is_scaled { &[Type::B32] } else { &BITS })?, d.operand()?);
    let values = d.read_vector(source, ty, count, Width::AtLeast)?;
    let values: Vec<Input> = values.into_iter().map(|value| inputs.add(value)).collect();
    inputs.emit(d, move |agent| {
        let (image, mut bytes) = (surface(agent, spot.target.handle)?, [0; MOST_BYTES]);
        let (each, count) =
            if spot.is_scaled { (image.channel.bytes(), image.channels) } else { (ty.bytes(), count) };
        let bytes = &mut bytes[..each as usize * count];
        for (part, &value) in bytes.chunks_mut(each as usize).zip(&values) {
            let bits = agent.get(value);
            let bits = if spot.is_scaled { image.channel.write(bits as u32).into() } else { bits };
            part.copy_from_slice(&bits.to_le_bytes()[..part.len()]);
        }
        spot.write(agent, image, bytes, None)
    })
}

pub(in crate::instructions) fn sured(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::{Add, And, Max, Min, Or};
    use Type::{B32, B64, S32, S64, U32, U64};
    let (operation, mut inputs) = (d.require(&[Add, Min, Max, And, Or])?, Inputs::default());
    let spot = Spot::take(d, &mut inputs, &[Flag::B, Flag::P])?;
    let ty = d.type_in(&[U32, S32, B32, U64, S64, B64])?;
    // Bits have the sign of the surface's format.
    let types = match ty {
        B32 if spot.is_scaled => [U32, S32],
        B64 if spot.is_scaled => [U64, if operation == Add { U64 } else { S64 }],
        _ => [ty; 2],
    };
    let [Some(unsigned), Some(signed)] = types.map(|ty| Reduction::new(operation, ty)) else {
        return refuse(format!("`.{ty}` has no `.{operation}` here"));
    };
    let value = inputs.number(d, ty)?;
    inputs.emit(d, move |agent| {
        let image = surface(agent, spot.target.handle)?;
        let reduction = if image.channel.is_signed() { signed } else { unsigned };
        spot.write(agent, image, &agent.get(value).to_le_bytes()[..ty.bytes() as usize], Some(reduction))
    })
}

fn take_vector(d: &mut Decoder<'_, '_>, types: &[Type]) -> Decoded<(Type, usize)> {
    match (d.type_in(types)?, d.vector()) {
        (ty, count @ ..=4) if ty.bytes() as usize * count <= MOST_BYTES => Ok((ty, count)),
        _ => refuse("a surface access has at most 4 elements and 16 bytes"),
    }
}

/// A target, with what happens outside the surface.
struct Spot {
    target: Target,
    /// Whether x counts whole accesses, rather than bytes.
    is_scaled: bool,
    outside: Flag,
}

impl Spot {
    fn take(d: &mut Decoder<'_, '_>, inputs: &mut Inputs, forms: &[Flag]) -> Decoded<Self> {
        let (is_scaled, target) = (d.require(forms)? == Flag::P, Target::take(d, inputs, Type::S32)?);
        if target.geometry.is_cube() {
            return refuse("a surface reaches a cube's faces as layers");
        }
        let outside = d.one_of(&[Flag::Trap, Flag::Clamp, Flag::Zero]).unwrap_or(Flag::Trap);
        Ok(Self { target, is_scaled, outside })
    }

    /// `None` if the access comes to nothing, as it also does when its geometry doesn't suit the surface.
    fn find(&self, agent: &Agent<'_, '_>, image: &Image, size: u32) -> Result<Option<Place>, Stop> {
        let ([x, y, z], step) = (self.target.coordinates.integers(agent).map(i64::from), i64::from(size));
        let z = match (self.target.geometry.rank(), image.layout.rank()) {
            (1, 1) | (2, 2) => (self.target.layer(agent) as u16).into(),
            (2, 3) if self.target.geometry.is_layered() => {
                return Err(
                    agent.fault(FaultKind::Unsupported, "a layered access to a volume isn't supported")
                );
            }
            (2 | 3, 3) => z,
            _ => return Ok(None),
        };
        let (x, [width, height, depth]) = (if self.is_scaled { x * step } else { x }, image.size(0));
        let row_bytes = width * image.texel_bytes();
        let fault = |kind, why: String| {
            Err(agent
                .fault(kind, format!("a {size}-byte surface access at byte {x}, row {y}, slice {z} {why}")))
        };
        if x % step != 0 {
            return fault(FaultKind::Misaligned, format!("isn't aligned to {size} bytes"));
        }
        let (at, ends) = ([x / step, y, z], [row_bytes / size, height, depth].map(i64::from));
        let nearest = [0, 1, 2].map(|axis| at[axis].min(ends[axis] - 1).max(0));
        let is_inside = nearest == at && ends[0] > 0;
        if !is_inside && self.outside == Flag::Trap {
            let why = format!("is outside the surface, which is {row_bytes} bytes by {height} by {depth}");
            return fault(FaultKind::OutOfBounds, why);
        }
        let [x, y, z] = nearest.map(|it| it as u32);
        let address = image.row(0, y, z).wrapping_add(u64::from(x * size));
        Ok((is_inside || self.outside == Flag::Clamp && ends[0] > 0).then(|| place(address)))
    }

    fn write(
        &self,
        agent: &Agent<'_, '_>,
        image: &Image,
        bytes: &[u8],
        how: Option<Reduction>,
    ) -> Result<(), Stop> {
        let (size, align) = (bytes.len() as u32, how.map_or(1, |_| bytes.len() as u32));
        self.find(agent, image, size)?
            .map_or(Ok(()), |place| agent.write(Place { align, ..place }, bytes, how))
    }
}
