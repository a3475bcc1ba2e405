//! The coordinates of a gang's lanes.

use ptxemu_trace::Dim3;

use super::{GANG_LANES, GANG_WARPS, Mask, Row, WARP};

/// A box of coordinates, both ends included.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    pub x: [u16; 2],
    pub y: [u16; 2],
}

/// Where a gang's lanes lie in their block.
///
/// Thread `t` has the coordinates `(t % width, t / width)`. In a block of several dimensions the width is the
/// block's, so `x` is `%tid.x`. In a block of one it is a warp's, so that lane and warp numbers are affine too.
/// In a pack of small blocks each block is a row, so that `%ctaid.x` is affine.
#[derive(Debug)]
pub(crate) struct Geometry {
    /// The lanes that are threads. The last warp's other lanes have coordinates all the same.
    pub threads: Mask,
    /// Lane 0's number in the block.
    pub first_thread: u32,
    pub width: u32,
    /// Whether the gang is a pack of blocks.
    pub is_pack: bool,
    pub x: [Row<u32>; GANG_WARPS],
    pub y: [Row<u32>; GANG_WARPS],
    /// The coordinates of every eighth lane.
    pub eighths: (Row<u32>, Row<u32>),
    /// By first and last warp.
    extents: [[Extent; GANG_WARPS]; GANG_WARPS],
}

impl Geometry {
    /// Cuts a block into gangs of up to `warps` warps.
    pub(crate) fn of_block(block: Dim3, warps: usize) -> Vec<Self> {
        let (threads, step) = (block.volume() as u32, warps * WARP);
        let width = if threads == block.x { WARP as u32 } else { block.x };
        (0..threads)
            .step_by(step)
            .map(|first| Self::new(first, step.min((threads - first) as usize), width))
            .collect()
    }

    /// A gang of as many one-dimensional blocks as fit, each in whole warps.
    pub(crate) fn of_pack(block_threads: u32) -> Self {
        let width = block_threads.next_multiple_of(WARP as u32);
        let mut threads = Mask::NONE;
        (0..GANG_LANES)
            .filter(|&lane| lane as u32 % width < block_threads)
            .for_each(|lane| threads.insert(lane));
        Self { threads, is_pack: true, ..Self::new(0, GANG_LANES, width) }
    }

    fn new(first_thread: u32, threads: usize, width: u32) -> Self {
        let (mut x, mut y) = ([[0; WARP]; GANG_WARPS], [[0; WARP]; GANG_WARPS]);
        let mut next = (first_thread % width, first_thread / width);
        for (x, y) in x.as_flattened_mut().iter_mut().zip(y.as_flattened_mut()) {
            (*x, *y) = next;
            next = if *x + 1 == width { (0, *y + 1) } else { (*x + 1, *y) };
        }
        let extent = |first: usize, last: usize| {
            let ends = |rows: &[Row<u32>; GANG_WARPS]| [rows[first][0] as u16, rows[last][WARP - 1] as u16];
            let [top, bottom] = ends(&y);
            Extent { x: if top == bottom { ends(&x) } else { [0, width as u16 - 1] }, y: [top, bottom] }
        };
        let extents = std::array::from_fn(|first| std::array::from_fn(|last| extent(first, last)));
        let eighths = |rows: &[Row<u32>; GANG_WARPS]| std::array::from_fn(|nth| rows.as_flattened()[8 * nth]);
        let eighths = (eighths(&x), eighths(&y));
        Self { threads: Mask::below(threads), first_thread, width, is_pack: false, x, y, eighths, extents }
    }

    /// A box round every lane of the warps whose bits are set.
    #[inline(always)]
    pub(crate) fn extent(&self, warps: u32) -> Extent {
        let (first, last) = (warps.trailing_zeros() as usize, 31 ^ warps.leading_zeros() as usize);
        self.extents[first % GANG_WARPS][last % GANG_WARPS]
    }

    /// Which block of the pack a lane is in, and its number in that block.
    #[inline(always)]
    pub(crate) fn thread(&self, lane: usize) -> (u32, u32) {
        let (warp, within) = (lane / WARP % GANG_WARPS, lane % WARP);
        if self.is_pack {
            (self.y[warp][0], self.x[warp][within])
        } else {
            (0, self.first_thread + lane as u32)
        }
    }

    /// A bit for each warp of the `nth` block of a pack; outside a pack, every bit.
    pub(crate) fn warps_of_block(&self, nth: u32) -> u32 {
        let warps = self.width / WARP as u32;
        if self.is_pack { ((1 << warps) - 1) << (nth * warps) } else { u32::MAX }
    }

    /// The number in the block of the gang's first warp.
    pub(crate) fn first_warp(&self) -> u32 {
        self.first_thread / WARP as u32
    }
}
