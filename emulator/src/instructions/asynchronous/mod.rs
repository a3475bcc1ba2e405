//! Copies that run beside the threads, and the mbarriers that tell when they are over.
//!
//! Each copy is done as it is issued, which is one of the orders that the GPU allows. So a group has nothing to
//! wait for, and an mbarrier has its bytes at once.

mod agent;
mod bulk;
mod copy;
mod crowds;
mod delivery;
mod maps;
mod mbarrier;
mod reduction;
mod state;
mod stores;
mod tensor;

pub(super) use agent::{Agent, Input, Inputs, Place};
pub(super) use maps::tensormap;
pub(super) use mbarrier::mbarrier;
use ptxemu_parser::ir::{Flag, Operand, Type};
pub(super) use reduction::Reduction;
pub(super) use stores::{clear, send};

use crate::lower::{Decoded, Decoder, refuse};

pub(super) fn cp(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    refuse_blackwell(d)?;
    let (_, bulk, reduces) = (d.require(&[Async])?, d.flag(Bulk), d.flag(Reduce));
    match d.one_of(&[CommitGroup, WaitAll, WaitGroup, Mbarrier, Prefetch]) {
        Some(Mbarrier) => mbarrier::arrive_after_copies(d),
        Some(WaitGroup) => {
            d.ignore(&[Read]);
            immediate(d).map(drop)
        }
        Some(Prefetch) if d.flag(Tensor) => tensor::prefetch(d),
        Some(Prefetch) => bulk::prefetch(d),
        Some(_) => Ok(()),
        None if bulk && d.flag(Tensor) => tensor::copy(d, reduces),
        None if bulk => bulk::copy(d, reduces),
        None if reduces => refuse("only a bulk copy can reduce"),
        None => copy::copy(d),
    }
}

fn refuse_blackwell(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    match d.one_of(&[
        TileGather4,
        TileScatter4,
        Im2colW,
        Im2colW128,
        CtaGroup1,
        CtaGroup2,
        CpMask,
        SwizzleAtomicity,
    ]) {
        Some(flag) => refuse(format!("`.{flag}` needs a Blackwell GPU, and ptxemu is a Hopper")),
        None => Ok(()),
    }
}

/// Takes the next operand, which must be a constant.
pub(super) fn immediate(d: &mut Decoder<'_, '_>) -> Decoded<u32> {
    let operand @ Operand::Constant(_) = d.operand()? else { return refuse("an operand isn't a constant") };
    let value = d.read(operand, Type::U32)?;
    Ok(d.constant_bits(value).unwrap_or_default() as u32)
}
