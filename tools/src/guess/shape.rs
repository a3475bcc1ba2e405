//! The launch shapes that suit a kernel, from its directives and the coordinates that it reads.

use super::flow::{Flow, Link, Node};
use crate::parser::ir::{SpecialRegister, Tuning};
use crate::trace::{Dim3, WARP_SIZE};

const AXES: [u8; 3] = [0, 1, 2];

pub(super) struct Shapes<'a> {
    pub(super) flow: &'a Flow,
    pub(super) tuning: &'a Tuning,
}

impl Shapes<'_> {
    /// Whether the threads cover a line, a square or a cube: 1, 2 or 3.
    pub(super) fn rank(&self) -> u8 {
        self.last_axis(SpecialRegister::Ctaid).unwrap_or(0) + 1
    }

    /// The blocks to try, the likeliest first. Never empty.
    pub(super) fn blocks(&self) -> Vec<Dim3> {
        if let Some(required) = self.tuning.required_threads {
            return vec![required.into()];
        }
        // A kernel that is written for one size multiplies the block's index by that constant.
        let tile = self.tile(0).unwrap_or(0) as u32;
        let lines = |first| [first, 256, 128, 64, 32].map(Dim3::from).to_vec();
        let squares = |first| [[first, first], [16, 16], [32, 8], [8, 8], [32, 1]].map(Dim3::from).to_vec();
        let usual = match self.last_axis(SpecialRegister::Tid) {
            None if self.flow.synchronises || self.flow.reads(SpecialRegister::Laneid, 0) => {
                vec![(WARP_SIZE as u32).into()]
            }
            None => vec![Dim3::ONE],
            Some(1) if tile == 32 => [[32, 32], [32, 8], [16, 16], [8, 8]].map(Dim3::from).to_vec(),
            Some(1) => squares(if (8..32).contains(&tile) { tile } else { 16 }),
            Some(2) if self.rank() > 1 => vec![[8, 8, 4].into(), [4, 4, 4].into()],
            // Three coordinates on a line of blocks are read only to be flattened.
            Some(_) => lines(if (32..=512).contains(&tile) { tile } else { 256 }),
        };
        let most = self.tuning.max_threads.map(Dim3::from);
        let flat = usual[0].y == 1;
        let stated = most.filter(|most| most.volume() <= 1024 && (flat || most.y > 1));
        let allowed = |block: &Dim3| most.is_none_or(|most| block.volume() <= most.volume());
        let mut blocks = Vec::new();
        for block in stated.into_iter().chain(usual.into_iter().filter(allowed)).chain(most) {
            if !blocks.contains(&block) {
                blocks.push(block);
            }
        }
        blocks
    }

    /// A grid of such blocks that covers `extent` elements along each axis that the kernel looks at.
    pub(super) fn grid(&self, block: Dim3, cluster: Option<Dim3>, extent: u64, most_blocks: u64) -> Dim3 {
        let (threads, cluster) = (<[u32; 3]>::from(block), <[u32; 3]>::from(cluster.unwrap_or(Dim3::ONE)));
        let blocks = |axis: u8| {
            let span = self.tile(axis).unwrap_or(0).max(threads[usize::from(axis)].max(1).into());
            let wanted =
                if self.flow.reads(SpecialRegister::Ctaid, axis) { extent.div_ceil(span) } else { 1 };
            let whole_clusters =
                wanted.clamp(1, most_blocks).next_multiple_of(cluster[usize::from(axis)].max(1).into());
            u32::try_from(whole_clusters).unwrap_or(u32::MAX)
        };
        AXES.map(blocks).into()
    }

    /// The cluster that the launch must state, if it must.
    pub(super) fn explicit_cluster(&self) -> Option<Dim3> {
        let open = self.tuning.explicit_cluster && self.tuning.required_cluster.is_none();
        open.then(|| self.tuning.max_cluster_rank.unwrap_or(2).min(2).into())
    }

    /// A grid-wide barrier finds its workspace through these registers.
    pub(super) fn is_cooperative(&self) -> bool {
        [1, 2].iter().all(|&number| self.flow.reads(SpecialRegister::Envreg, number))
    }

    /// The elements that a block covers along an axis, if that is a constant and not the block's own size.
    fn tile(&self, axis: u8) -> Option<u64> {
        let copies = self.flow.after(&[Node::Special(SpecialRegister::Ctaid, axis)], &[Link::Copy]);
        let factor =
            copies.iter().map(|(_, uses)| uses.factor).max().filter(|factor| (2..1 << 20).contains(factor));
        factor.filter(|_| !self.flow.reads(SpecialRegister::Ntid, axis))
    }

    fn last_axis(&self, register: SpecialRegister) -> Option<u8> {
        AXES.into_iter().rfind(|&axis| self.flow.reads(register, axis))
    }
}
