//! `cp.async.bulk` and `cp.reduce.async.bulk`: a run of bytes from one place to another.

use ptxemu_parser::ir::{Flag, Type};
use ptxemu_trace::{Access, Role};

use super::delivery::{Delivery, need_cluster};
use crate::FaultKind;
use crate::execute::Stop;
use crate::instructions::agent::{Agent, Input, Inputs, Place};
use crate::instructions::atomic::Reduction;
use crate::instructions::hints::ignore_cache_hints;
use crate::lower::{Decoded, Decoder, refuse};
use crate::memory::Aperture::{Cluster, Global, Shared};

/// Sizes and addresses are multiples of this.
const CHUNK: u32 = 16;

pub(super) fn copy(d: &mut Decoder<'_, '_>) -> Decoded {
    let reduces = d.flag(Flag::Reduce);
    let (to_space, from_space, mut inputs) = (d.aperture()?, d.aperture()?, Inputs::default());
    let reduction = reduces.then(|| Reduction::take(d)).transpose()?;
    // The engine goes by the rank in the address, even if it is said to be `.shared::cta`.
    let to = inputs.pointer(d, if to_space == Shared { Cluster } else { to_space }, CHUNK)?;
    let (from, size) = (inputs.pointer(d, from_space, CHUNK)?, inputs.number(d, Type::U32)?);
    let margins = match d.flag(Flag::IgnoreOob) {
        true => Some([inputs.number(d, Type::U32)?, inputs.number(d, Type::U32)?]),
        false => None,
    };
    let delivery = match (to_space, from_space) {
        (Global, Shared) => d.require(&[Flag::BulkGroup]).map(|_| None)?,
        (Cluster, Shared) => Some(Delivery::take(d, &mut inputs, to, Cluster)?),
        (Cluster | Shared, Global) if !reduces => {
            Some(Delivery::take(d, &mut inputs, to, Cluster)?.or_multicast(d, &mut inputs)?)
        }
        _ => return refuse("it doesn't go between these state spaces"),
    };
    ignore_cache_hints(d)?;
    inputs.emit(d, move |agent| {
        if (to_space, from_space) == (Cluster, Shared) {
            need_cluster(agent)?;
        }
        let bytes = read(agent, agent.place(from), chunks(agent, size)?, margins)?;
        let write = |place| if bytes.is_empty() { Ok(()) } else { agent.write(place, &bytes, reduction) };
        match delivery {
            Some(delivery) => delivery.deliver(agent, bytes.len() as u32, write),
            None => write(agent.place(to)),
        }
    })
}

/// `cp.async.bulk.prefetch`, which may point anywhere as long as it is aligned.
pub(super) fn prefetch(d: &mut Decoder<'_, '_>) -> Decoded {
    let (_, aperture, mut inputs) = (d.require(&[Flag::L2])?, d.aperture()?, Inputs::default());
    let (from, size) = (inputs.pointer(d, aperture, CHUNK)?, inputs.number(d, Type::U32)?);
    ignore_cache_hints(d)?;
    inputs.emit(d, move |agent| match agent.place(from).address {
        address if address.is_multiple_of(CHUNK.into()) => chunks(agent, size).map(drop),
        address => {
            let message = format!("bulk prefetch at {address:#x} isn't aligned to {CHUNK} bytes");
            Err(Stop::new(FaultKind::Misaligned, agent.lane, message))
        }
    })
}

fn chunks(agent: &Agent<'_, '_>, size: Input) -> Result<u32, Stop> {
    match agent.get(size) as u32 {
        size if size.is_multiple_of(CHUNK) => Ok(size),
        size => Err(agent.illegal(format!("a bulk size of {size} bytes isn't a multiple of {CHUNK}"))),
    }
}

/// Zeros stand for the bytes in the margins at each end, which may be out of bounds.
fn read(agent: &Agent<'_, '_>, from: Place, size: u32, margins: Option<[Input; 2]>) -> Result<Vec<u8>, Stop> {
    let [left, right] = margins.map_or([0; 2], |margins| margins.map(|margin| agent.get(margin) as u32));
    if left.max(right) >= CHUNK {
        return Err(agent.illegal(format!("a copy can't ignore {} bytes at one end", left.max(right))));
    }
    let len = size.saturating_sub(left + right);
    if len == 0 {
        return Ok(vec![0; size as usize]);
    }
    let source = agent.read(agent.within(from, left as usize, Access::Load)?, len, Role::Data)?;
    let mut bytes = vec![0; size as usize];
    source.read_bytes(0, &mut bytes[left as usize..][..len as usize]);
    Ok(bytes)
}
