//! The descriptors by which `wgmma` finds a matrix in shared memory.

use ptxemu_trace::Access;
use ptxemu_trace::address::CLUSTER_RANK_SHIFT;

use super::tiles::transpose;
use super::{ROW_BYTES, ROW_WORDS, SIDE};
use crate::execute::Stop;
use crate::lanes::{Row, Simd};
use crate::memory::{Aperture, Memory, Request, Thread};

/// Addresses and offsets count rows of tiles, as the descriptor's fields do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Descriptor {
    start: u32,
    leading: u32,
    stride: u32,
    /// Which line of 128 bytes the swizzle's pattern begins at.
    base: u32,
    /// The tiles that lie side by side, their rows shuffled among them: 1 if there is no swizzle.
    width: u32,
    /// Whether the rows of its tiles run along *m* or *n*, rather than *k*.
    transposed: bool,
}

impl Descriptor {
    #[inline(always)]
    pub(super) fn new(bits: u64, transposed: bool) -> Self {
        let [start, leading, stride] = [0, 16, 32].map(|at| (bits >> at) as u32 & 0x3fff);
        let width = [1, 8, 4, 2][(bits >> 62) as usize];
        Self { start, leading, stride, base: (bits >> 49) as u32 & 7, width, transposed }
    }

    /// The shared address of a row in the tile that is `outer` along *m* or *n*, and `deep` along *k*.
    #[inline(always)]
    pub(super) fn address(&self, memory: &Memory<'_>, (outer, deep): (usize, usize), row: usize) -> u64 {
        let (along, across) = if self.transposed && self.width > 1 { (outer, deep) } else { (deep, outer) };
        let (along, across, row) = (along as u32, across as u32, row as u32);
        let (run, within) = (along >> self.width.ilog2(), along & (self.width - 1));
        let plain = self.start + run * self.leading + across * self.stride + row * self.width + within;
        let shuffled = plain ^ (plain / 8).wrapping_sub(self.base) & (self.width - 1);
        u64::from((memory.rank << CLUSTER_RANK_SHIFT) | (shuffled * ROW_BYTES))
    }

    /// Reads a tile on behalf of a lane of the gang, and turns it so that its rows run along *k*.
    #[inline(always)]
    pub(super) fn tile(
        &self,
        simd: impl Simd,
        memory: &Memory<'_>,
        at: (usize, usize),
        lane: usize,
    ) -> Result<Row<u32>, Stop> {
        let (request, mut tile) =
            (Request::natural(Aperture::Shared, Access::Load, ROW_BYTES), Row::default());
        for row in 0..SIDE {
            let place = memory.check(request, self.address(memory, at, row), Thread::without_stack(lane))?;
            tile.as_chunks_mut::<ROW_WORDS>().0[row] = place.read(0);
        }
        Ok(if self.transposed { transpose(simd, &tile) } else { tile })
    }
}
