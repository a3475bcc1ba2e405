//! `st.async` and `red.async`, which send a register to another block, and `st.bulk`.

use ptxemu_parser::ir::{Flag, Opcode, Operand, Type};
use ptxemu_trace::{Access, Space};

use super::delivery::{Delivery, need_cluster};
use crate::execute::Stop;
use crate::instructions::agent::{Agent, Inputs, Place};
use crate::instructions::atomic::Reduction;
use crate::instructions::basic::immediate;
use crate::lower::{Decoded, Decoder, Width, refuse};
use crate::memory::Aperture;

pub(in crate::instructions) fn send(d: &mut Decoder<'_, '_>, opcode: Opcode) -> Decoded {
    let (_, _, _, aperture) = (d.require(&[Flag::Async])?, d.order(), d.scope(), d.aperture()?);
    if !matches!(aperture, Aperture::Generic | Aperture::Cluster) || d.operand_count() == 2 {
        return refuse("asynchronous stores to global memory need a Blackwell GPU");
    }
    let (count, mut inputs) = (d.vector(), Inputs::default());
    let (reduction, ty) = match (opcode, d.peek_type()) {
        (Opcode::Red, Some(ty)) => (Some(Reduction::take(d)?), ty),
        _ => (None, d.ty()?),
    };
    let (part, size) = (ty.bytes().min(8) as usize, ty.bytes() * count as u32);
    if ty.bits() < 32 || size > 16 || reduction.is_some_and(|it| it.bytes() != size) {
        return refuse("there is no access of this size");
    }
    let (to, source) = (inputs.pointer(d, aperture, size)?, d.operand()?);
    let values = d.read_vector(source, ty, count, Width::Exact)?;
    let values: Vec<_> = values.into_iter().map(|value| inputs.add(value)).collect();
    let delivery = Delivery::take(d, &mut inputs, to, aperture)?;
    inputs.emit(d, move |agent| {
        let mut bytes = [0; 16];
        for (bytes, &value) in bytes.chunks_mut(part).zip(&values) {
            bytes.copy_from_slice(&agent.get(value).to_le_bytes()[..part]);
        }
        need_cluster(agent).and_then(|()| need_shared(agent, agent.place(to)))?;
        delivery.deliver(agent, size, |place| agent.write(place, &bytes[..size as usize], reduction))
    })
}

/// `st.bulk`
pub(in crate::instructions) fn clear(d: &mut Decoder<'_, '_>) -> Decoded {
    let (_, _, aperture, mut inputs) =
        (d.require(&[Flag::Bulk])?, d.order(), d.aperture()?, Inputs::default());
    let to = inputs.pointer(d, aperture, 8)?;
    let size = match d.operand()? {
        size @ Operand::Register(register, _) => d.read(size, d.module()[register.variable].ty)?,
        size => d.read(size, Type::U64)?,
    };
    let size = inputs.add(size);
    if immediate(d)? != 0 {
        return refuse("it can only store zeros");
    }
    inputs.emit(d, move |agent| match agent.get(size) {
        0 => Ok(()),
        size if size % 8 != 0 || size > 1 << 24 => {
            Err(agent.illegal(format!("a size of {size} bytes isn't a multiple of 8 up to 2^24")))
        }
        size => {
            need_shared(agent, agent.place(to))?;
            agent.change(agent.place(to), size as u32, Access::Store, |to| {
                to.write_bytes(0, &vec![0; size as usize])
            })
        }
    })
}

fn need_shared(agent: &Agent<'_, '_>, place: Place) -> Result<(), Stop> {
    match place.resolve() {
        (Space::Shared, _) => Ok(()),
        (_, address) => Err(agent.illegal(format!("{address:#x} isn't in shared memory"))),
    }
}
