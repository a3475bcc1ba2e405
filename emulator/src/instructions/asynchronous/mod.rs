//! Copies that run beside the threads, and the mbarriers that tell when they are over.
//!
//! Each copy is done as it is issued, which is one of the orders that the GPU allows. So a group has nothing to
//! wait for, and an mbarrier has its bytes at once.

mod bulk;
mod copy;
mod crowds;
mod delivery;
mod maps;
mod mbarrier;
mod state;
mod stores;
mod tensor;

pub(super) use maps::tensormap;
pub(super) use mbarrier::mbarrier;
use ptxemu_parser::ir::Flag;
pub(super) use stores::{clear, send};

use super::basic::immediate;
use crate::lower::{Decoded, Decoder, refuse};

pub(super) fn cp(d: &mut Decoder<'_, '_>) -> Decoded {
    use Flag::*;
    refuse_blackwell(d)?;
    let (_, bulk) = (d.require(&[Async])?, d.flag(Bulk));
    match d.one_of(&[CommitGroup, WaitAll, WaitGroup, Mbarrier, Prefetch]) {
        Some(Mbarrier) => mbarrier::arrive_after_copies(d),
        Some(WaitGroup) => {
            d.ignore(&[Read]);
            immediate(d).map(drop)
        }
        Some(Prefetch) if d.flag(Tensor) => tensor::prefetch(d),
        Some(Prefetch) => bulk::prefetch(d),
        Some(_) => Ok(()),
        None if bulk && d.flag(Tensor) => tensor::copy(d),
        None if bulk => bulk::copy(d),
        None if d.has(Reduce) => refuse("only a bulk copy can reduce"),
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
