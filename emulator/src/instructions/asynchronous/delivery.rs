//! Where a copy into shared memory lands, and the mbarriers that hear of it.

use ptxemu_parser::ir::{Flag, Type};
use ptxemu_trace::{Access, Role};

use super::state::{Mbarrier, Reach, Signal};
use crate::execute::Stop;
use crate::instructions::agent::{Agent, Input, Inputs, Place, Pointer};
use crate::lanes::Bits;
use crate::lower::{Decoded, Decoder};
use crate::memory::Aperture;

#[derive(Clone, Copy)]
pub(super) struct Delivery {
    target: Pointer,
    barrier: Pointer,
    /// A bit for each block that gets the copy, if it goes to several.
    blocks: Option<Input>,
}

impl Delivery {
    /// Takes the way of completion, and the mbarrier that is the next operand.
    pub(super) fn take(
        d: &mut Decoder<'_, '_>,
        inputs: &mut Inputs,
        target: Pointer,
        aperture: Aperture,
    ) -> Decoded<Self> {
        d.require(&[Flag::MbarrierCompleteTxBytes])?;
        Ok(Self { target, barrier: inputs.pointer(d, aperture, Mbarrier::BYTES)?, blocks: None })
    }

    /// Takes the mask that is the next operand, if the instruction multicasts.
    pub(super) fn or_multicast(self, d: &mut Decoder<'_, '_>, inputs: &mut Inputs) -> Decoded<Self> {
        let blocks = d.flag(Flag::MulticastCluster).then(|| inputs.number(d, Type::B16)).transpose()?;
        Ok(Self { blocks, ..self })
    }

    /// Has `write` put that many bytes into each block that gets them.
    pub(super) fn deliver(
        self,
        agent: &Agent<'_, '_>,
        bytes: u32,
        mut write: impl FnMut(Place) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (target, barrier) = (self.target(agent), agent.place(self.barrier));
        let mut deliver = |target| write(target).and_then(|()| complete(agent, barrier, target, bytes));
        let Some(blocks) = self.blocks else { return deliver(target) };
        let (mask, size) = (u32::from(agent.get(blocks) as u16), agent.cx.memory.shared.blocks());
        if mask >> size != 0 {
            return Err(agent
                .illegal(format!("the mask {mask:#x} names a block outside the cluster, which has {size}")));
        }
        Bits(mask).try_for_each(|rank| deliver(target.in_block(rank as u32)))
    }

    pub(super) fn target(self, agent: &Agent<'_, '_>) -> Place {
        agent.place(self.target)
    }
}

/// Tells an mbarrier that bytes have come. It is the one at that offset in the block that got them, whichever block
/// its address names.
fn complete(agent: &Agent<'_, '_>, barrier: Place, target: Place, bytes: u32) -> Result<(), Stop> {
    let barrier = barrier.in_block(target.rank());
    agent.list(barrier, Mbarrier::BYTES, Access::Atomic, Role::Mbarrier { bytes });
    if !agent.only_lists() {
        let request = Mbarrier::request(barrier.aperture, Access::Atomic);
        let barrier = Mbarrier::at(&agent.cx.memory, request, Reach::Cluster, barrier.address, agent.lane)?;
        barrier.signal(Signal { transactions: -i64::from(bytes), ..Signal::default() })?;
    }
    Ok(())
}

/// What goes from one block's shared memory to another's faults outside a cluster, even if the blocks are the same.
pub(super) fn need_cluster(agent: &Agent<'_, '_>) -> Result<(), Stop> {
    match agent.cx.grid.shape.explicit_cluster {
        true => Ok(()),
        false => Err(agent.illegal("this instruction needs a launch with clusters")),
    }
}
