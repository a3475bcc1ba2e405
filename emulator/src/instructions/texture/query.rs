//! `txq` and `suq`.

use ptxemu_parser::ir::{AddressBase, Flag, Opcode, Operand, Selector, Symbol, Type};

use super::{read_handle, surface, texture};
use crate::instructions::agent::Inputs;
use crate::lower::{Decoded, Decoder, refuse};
use crate::texture::{Image, Layout};

pub(in crate::instructions) fn query(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let (is_surface, mut inputs) = (opcode == Opcode::Suq, Inputs::default());
    let Some(axis) = [Flag::Width, Flag::Height, Flag::Depth].into_iter().position(|it| d.flag(it)) else {
        return refuse("an object can be asked only for its width, height and depth, as on the GPU");
    };
    let (ty, destination) = (d.type_in(&[Type::B32])?, d.operand()?);
    let handle = match *d.operand()? {
        Operand::Address(AddressBase::Register(register, part), 0) => {
            Operand::Register(register, part.map(Selector::Component))
        }
        Operand::Address(AddressBase::Variable(variable), _) => {
            Operand::Symbol(Symbol::Variable(variable), 0)
        }
        _ => return refuse("it lacks a handle"),
    };
    let handle = read_handle(d, &mut inputs, &handle)?;
    let level = (!is_surface && d.flag(Flag::Level)).then(|| inputs.number(d, Type::S32)).transpose()?;
    let values = inputs.load(d, ty, 1, move |agent| {
        let size = match is_surface {
            true => surface_size(surface(agent, handle)?),
            false => {
                texture_size(&texture(agent, handle)?.image, level.map_or(0, |it| agent.get(it) as usize))
            }
        };
        Ok([size[axis].into(), 0, 0, 0])
    });
    d.write(destination, ty, values[0])
}

fn texture_size(image: &Image, level: usize) -> [u32; 3] {
    if level >= image.level_count() {
        return [0; 3];
    }
    let [width, height, depth] = image.size(level);
    match image.layout {
        Layout::Buffer => [width, 0, 0],
        Layout::OneD | Layout::TwoD | Layout::Cube => [width, height, 0],
        Layout::LayeredOneD => [width, depth, 0],
        Layout::LayeredCube => [width, height, depth / 6],
        Layout::ThreeD | Layout::LayeredTwoD => [width, height, depth],
    }
}

/// To a surface, a cube's faces are layers like any others.
fn surface_size(image: &Image) -> [u32; 3] {
    match image.layout {
        Layout::OneD => [image.size(0)[0], 0, 0],
        Layout::Cube | Layout::LayeredCube => image.size(0),
        _ => texture_size(image, 0),
    }
}
