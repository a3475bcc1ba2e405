//! Moves each lane's vector in one step, as a GPU does with up to 16 bytes. Blocks rely on that when they publish a value
//! together with its flag, as CUB's scans do; element by element, another worker could see half of it.

use portable_atomic::{AtomicU16, AtomicU32, AtomicU64, AtomicU128, Ordering::Relaxed};
use ptxemu_trace::Space;

use super::store::in_order_of_stores;
use super::{Layout, Places};
use crate::lanes::{Bits, GANG_LANES, Lane, Lanes, Portable, Slot, WARP};
use crate::memory::{Plain, Rows};

/// Room for every lane's vector.
#[repr(align(16))]
struct Stage([u8; GANG_LANES * Stage::WIDEST]);

impl Stage {
    const WIDEST: usize = 32;
}

impl Places<'_> {
    /// Whether another worker, or the host, may use the places at the same time.
    #[inline(always)]
    pub(crate) fn are_contended(&self) -> bool {
        !self.alone && matches!(self.space, Space::Global | Space::Generic)
    }

    /// Loads the elements of each place into these slots.
    #[inline(never)]
    pub(crate) fn load_whole<T: Lane + Plain>(&self, lanes: &Lanes<'_>, slots: &[Slot]) {
        self.staged(|staged| {
            for warp in lanes.warps() {
                for lane in Bits(lanes.active_in(warp)) {
                    // SAFETY: see `Places::new`, for both.
                    unsafe { copy_whole(self.of_lane(warp, lane), staged.of_lane(warp, lane), self.size) };
                }
            }
            for (element, &slot) in slots.iter().enumerate() {
                staged.load::<T>(Portable, lanes, slot, element, false);
            }
        });
    }

    /// Stores these slots as the elements of each place.
    #[inline(never)]
    pub(crate) fn store_whole<T: Lane + Plain>(&self, lanes: &Lanes<'_>, slots: &[Slot]) {
        self.staged(|staged| {
            for (element, &slot) in slots.iter().enumerate() {
                staged.store::<T>(Portable, lanes, slot, element);
            }
            for warp in lanes.warps() {
                in_order_of_stores(lanes.active_in(warp), self.size, |lane| {
                    // SAFETY: see `Places::new`, for both.
                    unsafe { copy_whole(staged.of_lane(warp, lane), self.of_lane(warp, lane), self.size) };
                });
            }
        });
    }

    /// Lends places of the same size that nobody else can reach.
    fn staged(&self, work: impl FnOnce(&Places<'_>)) {
        assert!(self.size <= Stage::WIDEST);
        let mut stage = Stage([0; GANG_LANES * Stage::WIDEST]);
        // SAFETY: the stage has `size` bytes for every lane, and outlives the work.
        let rows = unsafe { Rows::new(stage.0.as_mut_ptr(), (WARP * self.size) as isize, self.size, true) };
        work(&Places { layout: Layout::Rows(rows), ..*self });
    }
}

/// Reads and writes up to 16 bytes at a time.
///
/// # Safety
/// Both have `size` bytes, a power of two from 2 to 32, that can be read and written.
unsafe fn copy_whole(from: *mut u8, to: *mut u8, size: usize) {
    let step = size.min(16);
    assert!((from.addr() | to.addr()).is_multiple_of(step));
    for offset in (0..size).step_by(step) {
        let (from, to) = (from.wrapping_add(offset), to.wrapping_add(offset));
        macro_rules! copy {
            ($atomic:ty) => {
                // SAFETY: the caller vouches for the bytes, and their alignment was just checked.
                unsafe {
                    <$atomic>::from_ptr(to.cast())
                        .store(<$atomic>::from_ptr(from.cast()).load(Relaxed), Relaxed)
                }
            };
        }
        match step {
            2 => copy!(AtomicU16),
            4 => copy!(AtomicU32),
            8 => copy!(AtomicU64),
            _ => copy!(AtomicU128),
        }
    }
}
