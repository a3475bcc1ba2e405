//! Finds where on the host a gang's access lands, in three tiers: one check for addresses that are affine, a
//! vector check for addresses inside one region, and lane by lane. Only the last reports faults; the others
//! leave to it whatever they can't prove.

use ptxemu_trace::{Access, Space};

use super::places::{Layout, Places};
use super::{Aperture, LocalMemory, Memory, Region, Scratch, Thread};
use crate::execute::Stop;
use crate::lanes::{Affine, Bits, Lanes, Mask, Row, Shape, Simd, Slot, WARP, Warp};

/// What an access asks of memory in each lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub aperture: Aperture,
    pub access: Access,
    pub size: u32,
    /// A power of two.
    pub align: u32,
}

impl Request {
    /// An access that is aligned to its size, a power of two.
    pub(crate) fn natural(aperture: Aperture, access: Access, size: u32) -> Self {
        Self { aperture, access, size, align: size }
    }
}

/// An address is `base + (index << shift) + offset`, with a 64-bit base and a 32-bit index.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Addressing {
    pub offset: i64,
    /// At most [`MAX_SHIFT`](Self::MAX_SHIFT).
    pub shift: u32,
    /// Whether the index is extended with its sign.
    pub signed: bool,
    /// Whether the sum is cut to 32 bits. The faster tiers needn't cut it: a sum that is in bounds is short already.
    pub short: bool,
    /// Whether to go lane by lane at once.
    pub lane_by_lane: bool,
}

impl Addressing {
    pub(crate) const MAX_SHIFT: u32 = 24;

    #[inline(always)]
    fn address(&self, base: u64, index: u32) -> u64 {
        let index = if self.signed { index as i32 as u64 } else { index.into() };
        let sum = base.wrapping_add(index << self.shift).wrapping_add(self.offset as u64);
        if self.short { u64::from(sum as u32) } else { sum }
    }
}

/// The registers that an address is made from.
#[derive(Clone, Copy)]
pub(crate) struct AddressSlots<'a> {
    pub base: Slot,
    pub index: Slot,
    pub stack_top: Slot,
    pub form: &'a Addressing,
}

impl<'a> AddressSlots<'a> {
    /// The address whose registers are the first three of these.
    #[inline(always)]
    pub(crate) fn new(slots: &[Slot], form: &'a Addressing) -> Self {
        Self { base: slots[0], index: slots[1], stack_top: slots[2], form }
    }

    /// The address of one of the gang's active lanes.
    pub(crate) fn of_lane(&self, lanes: &Lanes<'_>, lane: usize) -> u64 {
        self.form.address(lanes.get(self.base, lane), lanes.get(self.index, lane) as u32)
    }

    /// The addresses of the active warps, if they are affine.
    #[inline(always)]
    pub(crate) fn affine(&self, lanes: &Lanes<'_>) -> Option<Affine> {
        if lanes.shape(self.base) | lanes.shape(self.index) == Shape::VARYING {
            return None;
        }
        let (index, offset) = (lanes.affine(self.index), Affine::uniform(self.form.offset as u64));
        let scale = 1 << self.form.shift;
        if self.form.short {
            return Some(index.scaled(scale).plus(offset).narrowed());
        }
        let (index, _) = index.exact::<32>(self.form.signed, lanes.extent())?;
        Some(lanes.affine(self.base).plus(index.scaled(scale)).plus(offset))
    }

    /// One warp's addresses.
    #[inline(always)]
    pub(crate) fn row(&self, simd: impl Simd, lanes: &Lanes<'_>, warp: Warp) -> Row<u64> {
        let (base, index) = (lanes.source::<u64>(simd, self.base), lanes.source::<u32>(simd, self.index));
        let (mut row, index, form) = (base.row(simd, warp), index.row(simd, warp), *self.form);
        for lane in 0..WARP {
            row[lane] = form.address(row[lane], index[lane]);
        }
        row
    }
}

/// The region that a gang's first address points into, in the instruction's own addresses.
struct Target {
    region: Region,
    space: Space,
}

impl Memory<'_> {
    /// Checks the access of every active lane.
    #[inline(always)]
    pub(crate) fn locate<'s>(
        &'s self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        (address, request): (AddressSlots<'_>, &Request),
        scratch: &'s mut Scratch,
    ) -> Result<Places<'s>, Stop> {
        let found = match address.affine(lanes) {
            Some(affine) if !address.form.lane_by_lane => {
                self.locate_affine(lanes, (affine, address.stack_top), request, scratch)
            }
            _ => None,
        };
        let (layout, space) = match found {
            Some(found) => found,
            None => simd.outlined(
                #[inline(always)]
                || match self.locate_in_region(simd, lanes, address, request, scratch) {
                    Some(found) => Ok(found),
                    None => self.locate_lanes(simd, lanes, address, request, scratch),
                },
            )?,
        };
        if request.access == Access::Store && space == Space::Global {
            self.progressed.set(true);
        }
        // SAFETY: each tier checked every place in the layout for `request.size` bytes.
        Ok(unsafe { Places::new(layout, scratch, request.size, space, self.alone) })
    }

    #[inline(always)]
    fn target(&self, lanes: &Lanes<'_>, request: &Request, address: u64, stack_top: Slot) -> Option<Target> {
        let (space, within) = request.aperture.resolve(address);
        let region = match space {
            Space::Shared => self.shared_region(request.aperture, within),
            Space::Local if request.access == Access::Atomic || request.size > LocalMemory::CELL => {
                return None;
            }
            Space::Local => {
                let top = (lanes.uniform(stack_top)? as u32).min(self.local.depth());
                let len = top.saturating_sub(LocalMemory::FLOOR).into();
                Region { start: LocalMemory::FLOOR.into(), len, host: self.local.start(), writable: true }
            }
            _ => self.device_region(within),
        };
        let window = if request.aperture == Aperture::Generic { address - within } else { 0 };
        let region = region.through(window);
        let allowed = region.writable || request.access == Access::Load;
        (allowed && region.holds(address, request.size.into())).then_some(Target { region, space })
    }

    /// The first tier. It checks the idle lanes of active warps too, so that whole rows can be read.
    #[inline(always)]
    fn locate_affine(
        &self,
        lanes: &Lanes<'_>,
        (address, stack_top): (Affine, Slot),
        request: &Request,
        scratch: &mut Scratch,
    ) -> Option<(Layout, Space)> {
        let (least, greatest) = address.range(lanes.extent())?;
        let (least, greatest, size) = (least as u64, greatest as u64, u64::from(request.size));
        let Target { region, space } = self.target(lanes, request, least, stack_top)?;
        let aligned = (address.base | address.x | address.y) & u64::from(request.align - 1) == 0;
        if !aligned || !region.holds(greatest, size) {
            return None;
        }
        let geometry = lanes.geometry;
        if space != Space::Local {
            if address.is_uniform() {
                return Some((Layout::One(region.host_of(least)), space));
            }
            if address.x == size && (geometry.width == WARP as u32 || address.linear(geometry).is_some()) {
                let first = region.host_of(address.at(geometry.x[0][0], geometry.y[0][0]));
                let pitch = if geometry.width == WARP as u32 { address.y } else { size * WARP as u64 };
                return Some((Layout::Rows { first, pitch: pitch as isize }, space));
            }
        }
        if greatest - least > u64::from(u32::MAX) {
            return None;
        }
        let from = if space == Space::Local { region.start } else { least };
        let (offsets, host) = (address.minus(Affine::uniform(from)), region.host_of(from));
        if space != Space::Local && geometry.width.is_multiple_of(8) && (address.x == size || address.x == 0)
        {
            let (x, y) = &geometry.eighths;
            for nth in 0..WARP {
                scratch.offsets[0][nth] = offsets.at(x[nth], y[nth]) as u32;
            }
            return Some((Layout::Eighths { host, same: address.x == 0 }, space));
        }
        for warp in lanes.warps() {
            scratch.offsets[warp.index()] = lanes.affine_row(offsets, warp.index());
        }
        Some(scattered(lanes, host, space, scratch))
    }

    /// The second tier. Idle lanes of active warps get the offset 0.
    #[inline(always)]
    fn locate_in_region(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        address: AddressSlots<'_>,
        request: &Request,
        scratch: &mut Scratch,
    ) -> Option<(Layout, Space)> {
        let form = *address.form;
        if form.lane_by_lane {
            return None;
        }
        let (bases, indices) =
            (lanes.source::<u64>(simd, address.base), lanes.source::<u32>(simd, address.index));
        let warp = lanes.warps().next()?;
        let lane = lanes.active_in(warp).trailing_zeros() as usize;
        let first = form.address(bases.get(warp, lane), indices.get(warp, lane));
        let Target { region, space } = self.target(lanes, request, first, address.stack_top)?;
        let region = region.near(first);
        let last_offset = (region.len - u64::from(request.size)) as u32;
        let (mut greatest, mut low_bits) = ([0u32; 8], [0u32; 8]);
        let mut keep = |warp: Warp, mut offsets: Row<u32>| {
            if lanes.active_in(warp) != !0 {
                let active = simd.expand(lanes.active_in(warp));
                (0..WARP).for_each(|lane| offsets[lane] &= active[lane]);
            }
            for lane in 0..WARP {
                greatest[lane % 8] = greatest[lane % 8].max(offsets[lane]);
                low_bits[lane % 8] |= offsets[lane];
            }
            scratch.offsets[warp.index()] = offsets;
        };
        if lanes.shape(address.base) == Shape::UNIFORM {
            // Indices are measured from the least that is in bounds, so that 32 bits can hold all that matters.
            let (index, offset) = (indices.get(warp, lane), (first - region.start) as u32);
            let (below, above) = (offset >> form.shift, (last_offset - offset) >> form.shift);
            // Indices that wrap are far apart, unless the address wraps with them.
            let rank = if form.signed { index ^ 1 << 31 } else { index };
            let below = if form.short { below } else { below.min(rank) };
            if !form.short && above > !rank {
                return None;
            }
            let (least, least_offset) = (index.wrapping_sub(below), offset - (below << form.shift));
            for warp in lanes.warps() {
                let mut row = indices.row(simd, warp);
                for each in &mut row {
                    *each = (each.wrapping_sub(least).min(below + above + 1) << form.shift) + least_offset;
                }
                keep(warp, row);
            }
        } else {
            for warp in lanes.warps() {
                let (addresses, mut row) = (address.row(simd, lanes, warp), [0; WARP]);
                for lane in 0..WARP {
                    let offset = addresses[lane].wrapping_sub(region.start);
                    row[lane] = offset as u32 | u32::from((offset >> 32) as u32 != 0).wrapping_neg();
                }
                keep(warp, row);
            }
        }
        let low_bits = low_bits.iter().fold(region.start as u32, |all, bits| all | bits);
        let sound =
            greatest.iter().all(|&offset| offset <= last_offset) && low_bits & (request.align - 1) == 0;
        sound.then(|| scattered(lanes, region.host, space, scratch))
    }

    /// The third tier.
    #[inline(always)]
    fn locate_lanes(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        address: AddressSlots<'_>,
        request: &Request,
        scratch: &mut Scratch,
    ) -> Result<(Layout, Space), Stop> {
        let tops = lanes.source::<u32>(simd, address.stack_top);
        scratch.in_global = Mask::NONE;
        for warp in lanes.warps() {
            let addresses = address.row(simd, lanes, warp);
            for lane in Bits(lanes.active_in(warp)) {
                let thread = Thread { lane: warp.index() * WARP + lane, stack_top: tops.get(warp, lane) };
                let place = self.check(*request, addresses[lane], thread)?;
                scratch.pointers[warp.index()][lane] = place.host();
                if place.space() == Space::Global {
                    scratch.in_global.insert(thread.lane);
                }
            }
        }
        Ok((Layout::Pointers, Space::Generic))
    }
}

/// The layout for offsets into a region. Those into a stack are moved to each lane's own cells.
#[inline(always)]
fn scattered(lanes: &Lanes<'_>, host: *mut u8, space: Space, scratch: &mut Scratch) -> (Layout, Space) {
    if space == Space::Local {
        for warp in lanes.warps() {
            for (lane, offset) in
                (warp.index() as u32 * WARP as u32..).zip(&mut scratch.offsets[warp.index()])
            {
                *offset = LocalMemory::offset(lane, *offset + LocalMemory::FLOOR);
            }
        }
    }
    (Layout::Offsets(host), space)
}
