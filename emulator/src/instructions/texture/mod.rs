//! Instructions that reach an image through a handle. Each thread's access is done on its own.

mod fetch;
mod query;
mod surface;

use std::array::from_fn;

pub(super) use fetch::{tex, tld4};
use ptxemu_parser::ir::{Flag, Operand, Type};
pub(super) use query::query;
pub(super) use surface::{suld, sured, sust};

use super::agent::{Agent, Input, Inputs, Place};
use crate::execute::Stop;
use crate::lower::{Decoded, Decoder, Width, refuse};
use crate::memory::Aperture;
use crate::texture::{Image, Layout, Texture};

/// `[handle, {layer, x, y}]`, with the instruction's geometry.
struct Target {
    geometry: Layout,
    handle: Input,
    layer: Option<Input>,
    coordinates: Vector,
    /// Whether the coordinates are integers.
    by_index: bool,
}

impl Target {
    fn take(d: &mut Decoder<'_, '_>, inputs: &mut Inputs, ty: Type) -> Decoded<Self> {
        use Flag::{A1d, A2d, A2dms, Acube, Cube, Dim1, Dim2, Dim2Ms, Dim3};
        if d.one_of(&[Dim2Ms, A2dms]).is_some() {
            return refuse("multi-sample textures aren't supported");
        }
        let geometry = match d.require(&[Dim1, Dim2, Dim3, A1d, A2d, Cube, Acube])? {
            Dim1 => Layout::OneD,
            Dim2 => Layout::TwoD,
            Dim3 => Layout::ThreeD,
            A1d => Layout::LayeredOneD,
            A2d => Layout::LayeredTwoD,
            Cube => Layout::Cube,
            _ => Layout::LayeredCube,
        };
        let (handle, coordinates) = match d.operand()? {
            Operand::Indexed(parts) if parts.len() == 2 => (&parts[0], &parts[1]),
            Operand::Indexed(_) => return refuse("separate samplers aren't supported"),
            _ => return refuse("it lacks a handle with coordinates"),
        };
        let handle = read_handle(d, inputs, handle)?;
        let mut parts = d.elements(coordinates, d.element_count(coordinates))?;
        let layer = match geometry.is_layered() && !parts.is_empty() {
            true => Some(inputs.add(d.read(&parts.remove(0), Type::U32)?)),
            false => None,
        };
        let coordinates = Vector::read(d, inputs, &Operand::Vector(parts), ty, axes(geometry))?;
        Ok(Self { geometry, handle, layer, coordinates, by_index: ty == Type::S32 })
    }

    fn layer(&self, agent: &Agent<'_, '_>) -> u32 {
        self.layer.map_or(0, |layer| agent.get(layer) as u32)
    }
}

/// The coordinates that follow the layer.
fn axes(geometry: Layout) -> usize {
    if geometry.is_cube() { 3 } else { geometry.rank() }
}

fn read_handle(d: &mut Decoder<'_, '_>, inputs: &mut Inputs, operand: &Operand) -> Decoded<Input> {
    match operand {
        Operand::Symbol(..) => refuse("texture and surface references aren't supported: use an object"),
        _ => Ok(inputs.add(d.read(operand, Type::U64)?)),
    }
}

/// Up to three components of an operand, which may have more that mean nothing.
#[derive(Default)]
struct Vector([Option<Input>; 3]);

impl Vector {
    fn read(
        d: &mut Decoder<'_, '_>,
        inputs: &mut Inputs,
        from: &Operand,
        ty: Type,
        count: usize,
    ) -> Decoded<Self> {
        let values = d.read_vector(from, ty, d.element_count(from).max(count), Width::Exact)?;
        Ok(Self(from_fn(|nth| (nth < count).then(|| inputs.add(values[nth])))))
    }

    fn integers(&self, agent: &Agent<'_, '_>) -> [i32; 3] {
        self.0.map(|input| input.map_or(0, |input| agent.get(input) as i32))
    }

    fn floats(&self, agent: &Agent<'_, '_>) -> [f32; 3] {
        self.integers(agent).map(|bits| f32::from_bits(bits as u32))
    }
}

fn texture<'a>(agent: &Agent<'a, '_>, handle: Input) -> Result<&'a Texture, Stop> {
    agent.cx.grid.textures.texture(agent.get(handle)).map_err(|(kind, why)| agent.fault(kind, why))
}

fn surface<'a>(agent: &Agent<'a, '_>, handle: Input) -> Result<&'a Image, Stop> {
    agent.cx.grid.textures.surface(agent.get(handle)).map_err(|(kind, why)| agent.fault(kind, why))
}

fn place(address: u64) -> Place {
    Place { aperture: Aperture::Global, address, align: 1 }
}
