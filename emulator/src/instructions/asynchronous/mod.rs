//! Copies that run beside the threads, and the mbarriers that tell when they are over.
//!
//! Each copy is done as it is issued, which is one of the orders that the GPU allows. So a group has nothing to
//! wait for, and an mbarrier has its bytes at once.

mod copy;
mod mbarrier;
mod state;

pub(super) use mbarrier::mbarrier;
use ptxemu_parser::ir::{Flag, Operand, Type};

use crate::lower::{Decoded, Decoder, refuse};

pub(super) fn cp(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    d.require(&[Async])?;
    match d.one_of(&[CommitGroup, WaitAll, WaitGroup, Mbarrier]) {
        Some(Mbarrier) => mbarrier::arrive_after_copies(d),
        Some(WaitGroup) => immediate(d).map(drop),
        Some(_) => Ok(()),
        None => copy::copy(d),
    }
}

/// Takes the next operand, which must be a constant.
pub(super) fn immediate(d: &mut Decoder<'_, '_>) -> Decoded<u32> {
    let operand @ Operand::Constant(_) = d.operand()? else { return refuse("an operand isn't a constant") };
    let value = d.read(operand, Type::U32)?;
    Ok(d.constant_bits(value).unwrap_or_default() as u32)
}
