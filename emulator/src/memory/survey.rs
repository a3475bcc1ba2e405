//! Measures scattered addresses from the first active lane's, so that one comparison can then check them all.
//! It leaves each lane's distance in the scratch, and 0 for the idle lanes of active warps.

use super::{AddressSlots, Scratch};
use crate::lanes::{Eight, Lanes, Row, Simd, WARP, Warp};

/// How the addresses lie round the first one.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    /// The least and greatest distance in bytes. Both fit in 32 bits.
    pub reach: (i64, i64),
    /// The `or` of the distances, as far as an alignment can care.
    pub low_bits: u32,
    /// The bytes that each lane accesses.
    pub size: u32,
    /// Whether the lanes lie side by side in runs of eight. Then the scratch has only the runs' distances, in its
    /// first row.
    pub in_runs: bool,
}

struct Extremes<V> {
    least: V,
    greatest: V,
}

impl<V: Eight> Extremes<V> {
    /// Takes in a warp's numbers less `first`, and writes them out shifted.
    #[inline(always)]
    fn add(
        &mut self,
        simd: impl Simd<Eight = V>,
        (row, active): (&Row<u32>, u32),
        (first, shift): (u32, u32),
        out: &mut Row<u32>,
    ) {
        let mut numbers = simd.eighths(row);
        for numbers in &mut numbers {
            *numbers = numbers.minus(simd.splat(first));
        }
        if active != !0 {
            for (numbers, active) in numbers.iter_mut().zip(simd.eighths(&simd.expand(active))) {
                *numbers = numbers.and(active);
            }
        }
        for (numbers, out) in numbers.into_iter().zip(out.as_chunks_mut().0) {
            (self.least, self.greatest) = (self.least.least(numbers), self.greatest.greatest(numbers));
            *out = numbers.shifted_left(simd.splat(shift)).words();
        }
    }

    #[inline(always)]
    fn ends(&self) -> (i64, i64) {
        let least = self.least.words().into_iter().fold(0, |least, word| i32::min(least, word as i32));
        let greatest =
            self.greatest.words().into_iter().fold(0, |greatest, word| i32::max(greatest, word as i32));
        (least.into(), greatest.into())
    }
}

impl Survey {
    /// For addresses with one base. `first` is the first active lane's index.
    #[inline(always)]
    pub(super) fn of_indices(
        simd: impl Simd,
        lanes: &Lanes<'_>,
        address: AddressSlots<'_>,
        (first, size): (u32, u32),
        scratch: &mut Scratch,
    ) -> Option<Self> {
        let (form, indices) = (*address.form, lanes.source::<u32>(simd, address.index));
        let mut extremes = Extremes { least: simd.splat(0), greatest: simd.splat(0) };
        for warp in lanes.warps() {
            let row = (&indices.row(simd, warp), lanes.active_in(warp));
            extremes.add(simd, row, (first, form.shift), &mut scratch.offsets[warp.index()]);
        }
        // Indices that wrap are far apart, unless the address wraps with them.
        let (ends, rank) = (extremes.ends(), i64::from(if form.signed { first ^ 1 << 31 } else { first }));
        if !form.short && ((rank + ends.0) | (rank + ends.1)) >> 32 != 0 {
            return None;
        }
        Self::finish(simd, lanes, ends, (form.shift, size), scratch)
    }

    /// For any addresses. `first` is the first active lane's.
    #[inline(always)]
    pub(super) fn of_addresses(
        simd: impl Simd,
        lanes: &Lanes<'_>,
        address: AddressSlots<'_>,
        (first, size): (u64, u32),
        scratch: &mut Scratch,
    ) -> Option<Self> {
        let mut extremes = Extremes { least: simd.splat(0), greatest: simd.splat(0) };
        for warp in lanes.warps() {
            let (addresses, mut row) = (address.row(simd, lanes, warp), [0; WARP]);
            for lane in 0..WARP {
                let distance = addresses[lane].wrapping_sub(first);
                let is_near = (distance.wrapping_add(1 << 31) >> 32) as u32 == 0;
                row[lane] = if is_near { distance as u32 } else { i32::MIN as u32 };
            }
            extremes.add(simd, (&row, lanes.active_in(warp)), (0, 0), &mut scratch.offsets[warp.index()]);
        }
        Self::finish(simd, lanes, extremes.ends(), (0, size), scratch)
    }

    #[inline(always)]
    fn finish(
        simd: impl Simd,
        lanes: &Lanes<'_>,
        (least, greatest): (i64, i64),
        (shift, size): (u32, u32),
        scratch: &mut Scratch,
    ) -> Option<Self> {
        let (reach, mut bits) = ((least << shift, greatest << shift), simd.splat(0));
        if (-reach.0 | reach.1) >> 30 != 0 {
            return None;
        }
        if size >> shift > 1 {
            for warp in lanes.warps() {
                for distances in simd.eighths(&scratch.offsets[warp.index()]) {
                    bits = bits.or(distances);
                }
            }
        }
        let low_bits = if size >> shift > 1 { bits.union() } else { 1 << shift };
        Some(Self { reach, low_bits, size, in_runs: false })
    }

    /// Finds out whether the lanes lie side by side in runs of eight, as they often do after index arithmetic that
    /// isn't affine.
    #[inline(always)]
    pub(super) fn find_runs(&mut self, simd: impl Simd, lanes: &Lanes<'_>, scratch: &mut Scratch) {
        let (mut starts, mut astray, size) = ([0; WARP], simd.splat(0), self.size);
        for warp in lanes.warps().map(Warp::index) {
            if scratch.offsets[warp][7].wrapping_sub(scratch.offsets[warp][0]) != 7 * size {
                return;
            }
            let steps = simd.eight(&[0, 1, 2, 3, 4, 5, 6, 7]).times(simd.splat(size));
            for (nth, run) in scratch.offsets[warp].as_chunks().0.iter().enumerate() {
                starts[4 * warp + nth] = run[0];
                astray = astray.or(simd.splat(run[0]).plus(steps).minus(simd.eight(run)));
            }
        }
        if astray.union() == 0 {
            (scratch.offsets[0], self.in_runs) = (starts, true);
        }
    }
}
