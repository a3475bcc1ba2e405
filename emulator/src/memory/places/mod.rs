//! Where on the host a gang's access lands, once that has been checked.

mod load;
mod store;
mod update;
mod whole;

use ptxemu_trace::Space;

use super::Rows;
use super::survey::Survey;
use crate::lanes::{GANG_WARPS, Mask, Row, WARP, Warp};

/// Room for the places of one access.
#[repr(align(64))]
pub(crate) struct Scratch {
    pub(super) offsets: [Row<u32>; GANG_WARPS],
    pub(super) pointers: [Row<*mut u8>; GANG_WARPS],
    pub(super) in_global: Mask,
    /// What the last scattered access found out about its indices, if the offsets are still as it left them.
    pub(super) survey: Option<Survey>,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let pointers = [[std::ptr::null_mut(); WARP]; GANG_WARPS];
        Self { offsets: [[0; WARP]; GANG_WARPS], pointers, in_global: Mask::NONE, survey: None }
    }
}

/// Where each lane's bytes are on the host. All but `Pointers` have a place for the idle lanes of active warps.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// All in one place.
    One(*mut u8),
    /// Side by side in each warp.
    Rows(Rows),
    /// In runs of eight lanes, side by side or all the `same`. The first row of offsets says where each starts.
    /// If it `repeats`, every warp has the same runs.
    Eighths { host: *mut u8, same: bool, repeats: bool },
    /// At the scratch's offsets from here.
    Offsets(*mut u8),
    /// At the scratch's pointers.
    Pointers,
}

/// The checked places of one access by the active lanes.
pub(crate) struct Places<'a> {
    layout: Layout,
    scratch: &'a Scratch,
    size: usize,
    /// `Generic` if the scratch tells, lane by lane.
    space: Space,
    alone: bool,
}

impl<'a> Places<'a> {
    /// # Safety
    /// Each place in the layout has `size` bytes of guest memory for as long as the result lives, and the
    /// result is used with the active lanes that it was made for.
    #[inline(always)]
    pub(super) unsafe fn new(
        layout: Layout,
        scratch: &'a Scratch,
        size: u32,
        space: Space,
        alone: bool,
    ) -> Self {
        Self { layout, scratch, size: size as usize, space, alone }
    }

    #[inline(always)]
    fn of_lane(&self, warp: Warp, lane: usize) -> *mut u8 {
        let (row, warp, offsets) = (warp, warp.index(), &self.scratch.offsets);
        match self.layout {
            Layout::One(host) => host,
            Layout::Rows(rows) => rows.start(row).wrapping_add(lane * self.size),
            Layout::Eighths { host, same, .. } => {
                let within = if same { 0 } else { lane % 8 * self.size };
                at(host, offsets[0][4 * warp + lane % WARP / 8]).wrapping_add(within)
            }
            Layout::Offsets(host) => at(host, offsets[warp][lane % WARP]),
            Layout::Pointers => self.scratch.pointers[warp][lane % WARP],
        }
    }
}

/// Offsets have signs.
#[inline(always)]
fn at(host: *mut u8, offset: u32) -> *mut u8 {
    host.wrapping_offset(offset as i32 as isize)
}
