//! Finds where on the host a gang's access lands, in three tiers: one check for addresses that are affine, a
//! vector check for addresses inside one region, and lane by lane. Only the last reports faults; the others
//! leave to it whatever they can't prove.

use ptxemu_trace::{Access, Space};

use super::places::{Layout, Places};
use super::survey::Survey;
use super::{AddressSlots, Aperture, LocalMemory, Memory, Region, Request, Rows, Scratch, Thread};
use crate::execute::Stop;
use crate::lanes::{Affine, Bits, Eight, Lanes, Mask, Row, Shape, Simd, Slot, WARP, Warp};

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
        let (layout, space) = match self.locate_affine(simd, lanes, address, request, scratch) {
            Some(found) => found,
            None => match self.locate_in_region(simd, lanes, address, request, scratch) {
                Some(found) => found,
                None => {
                    // A copy goes out of line, so that what is constant in the original stays so.
                    let (request, scratch) = (*request, &mut *scratch);
                    simd.outlined(
                        #[inline(always)]
                        move || self.locate_lanes(simd, lanes, address, &request, scratch),
                    )?
                }
            },
        };
        if request.access == Access::Store && space == Space::Global {
            self.progressed.set(true);
        }
        // SAFETY: each tier checked every place in the layout for `request.size` bytes.
        Ok(unsafe { Places::new(layout, scratch, request.size, space, self.alone) })
    }

    #[inline(always)]
    fn target(&self, lanes: &Lanes<'_>, request: &Request, address: u64, stack_top: Slot) -> Option<Target> {
        let target = match request.aperture {
            Aperture::Shared if self.own_shared.contains(address) => {
                Target { region: self.own_shared, space: Space::Shared }
            }
            Aperture::Global => Target { region: self.device_region(address), space: Space::Global },
            _ => self.any_target(lanes, *request, address, stack_top)?,
        };
        let allowed = target.region.writable || request.access == Access::Load;
        (allowed && target.region.holds(address, request.size.into())).then_some(target)
    }

    #[inline(never)]
    fn any_target(
        &self,
        lanes: &Lanes<'_>,
        request: Request,
        address: u64,
        stack_top: Slot,
    ) -> Option<Target> {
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
        Some(Target { region: region.through(window), space })
    }

    #[inline(always)]
    fn block_pitch(&self, space: Space) -> u32 {
        if space == Space::Shared { self.pack_pitch } else { 0 }
    }

    /// The first tier. It checks the idle lanes of active warps too, so that whole rows can be read.
    #[inline(always)]
    fn locate_affine(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        slots: AddressSlots<'_>,
        request: &Request,
        scratch: &mut Scratch,
    ) -> Option<(Layout, Space)> {
        let address = slots.affine(lanes)?;
        let (least, greatest) = address.range(lanes.extent())?;
        let (least, greatest, size) = (least as u64, greatest as u64, u64::from(request.size));
        let Target { region, space } = self.target(lanes, request, least, slots.stack_top)?;
        let aligned = (address.base | address.x | address.y) & u64::from(request.align - 1) == 0;
        if !aligned || !region.holds(greatest, size) {
            return None;
        }
        let (geometry, on_stack) = (lanes.geometry, space == Space::Local);
        // The blocks of a pack have the same shared addresses, and different memory.
        let by_block = Affine { base: 0, x: 0, y: self.block_pitch(space).into() };
        let in_one_place = !on_stack && by_block.y == 0;
        if address.x == size
            && in_one_place
            && (geometry.width == WARP as u32 || address.linear(geometry).is_some())
        {
            let first = region.host_of(address.at(geometry.x[0][0], geometry.y[0][0]));
            let pitch = if geometry.width == WARP as u32 { address.y } else { size * WARP as u64 };
            // SAFETY: the region holds the least and the greatest address of the active warps.
            let rows = unsafe {
                Rows::new(first, pitch as isize, size as usize, self.alone || space != Space::Global)
            };
            return Some((Layout::Rows(rows), space));
        } else if address.is_uniform() && in_one_place {
            return Some((Layout::One(region.host_of(least)), space));
        } else if greatest - least > 1 << 30 {
            return None;
        }
        let from = if on_stack { region.start } else { least };
        let (offsets, host) = (address.minus(Affine::uniform(from)).plus(by_block), region.host_of(from));
        if !on_stack && geometry.width.is_multiple_of(8) && (address.x == size || address.x == 0) {
            let (x, y) = &geometry.eighths;
            write_affine(simd, offsets, (x, y), &mut scratch.offsets[0]);
            let repeats = offsets.y == 0 && matches!(geometry.width, 8 | 16 | 32);
            return Some((Layout::Eighths { host, same: address.x == 0, repeats }, space));
        }
        for warp in lanes.warps().map(Warp::index) {
            write_affine(simd, offsets, (&geometry.x[warp], &geometry.y[warp]), &mut scratch.offsets[warp]);
        }
        if on_stack {
            spread_over_stacks(self.local, lanes, 0, scratch);
        }
        Some((Layout::Offsets(host), space))
    }

    /// The second tier. Idle lanes of active warps get the first active lane's place.
    #[inline(always)]
    fn locate_in_region(
        &self,
        simd: impl Simd,
        lanes: &Lanes<'_>,
        address: AddressSlots<'_>,
        request: &Request,
        scratch: &mut Scratch,
    ) -> Option<(Layout, Space)> {
        let (form, size, earlier) = (*address.form, request.size, scratch.survey.take());
        let warp = lanes.warps().next().filter(|_| !form.lane_by_lane)?;
        let (lane, one_base) = (lanes.active_in(warp).trailing_zeros() as usize, lanes.uniform(address.base));
        let index = lanes.source::<u32>(simd, address.index).get(warp, lane);
        let first = form
            .address(one_base.unwrap_or_else(|| lanes.get(address.base, warp.index() * WARP + lane)), index);
        let Target { region, space } = self.target(lanes, request, first, address.stack_top)?;
        let in_one_place = space != Space::Local && self.block_pitch(space) == 0;
        let may_reuse = one_base.is_some() && in_one_place && lanes.shape(address.index) == Shape::VARYING;
        let survey = match earlier {
            Some(survey) if may_reuse && form.same_index && survey.size == size => survey,
            _ => {
                let mut survey = match one_base {
                    Some(_) => Survey::of_indices(simd, lanes, address, (index, size), scratch)?,
                    None => simd.outlined(
                        #[inline(always)]
                        || Survey::of_addresses(simd, lanes, address, (first, size), scratch),
                    )?,
                };
                if self.block_pitch(space) != 0 {
                    for warp in lanes.warps() {
                        let block = self.pack_pitch * lanes.geometry.y[warp.index()][0];
                        scratch.offsets[warp.index()]
                            .iter_mut()
                            .for_each(|offset| *offset = offset.wrapping_add(block));
                    }
                }
                if space != Space::Local {
                    survey.find_runs(simd, lanes, scratch);
                }
                survey
            }
        };
        let inside = |distance: i64| region.holds(first.wrapping_add_signed(distance), size.into());
        if !inside(survey.reach.0)
            || !inside(survey.reach.1)
            || (first as u32 | survey.low_bits) & (request.align - 1) != 0
        {
            return None;
        } else if space == Space::Local {
            spread_over_stacks(self.local, lanes, (first - region.start) as u32, scratch);
            return Some((Layout::Offsets(region.host), space));
        }
        scratch.survey = may_reuse.then_some(survey);
        let host = region.host_of(first);
        Some((
            if survey.in_runs {
                Layout::Eighths { host, same: false, repeats: false }
            } else {
                Layout::Offsets(host)
            },
            space,
        ))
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

#[inline(always)]
fn write_affine(simd: impl Simd, value: Affine, (x, y): (&Row<u32>, &Row<u32>), row: &mut Row<u32>) {
    let (base, x_step, y_step) =
        (simd.splat(value.base as u32), simd.splat(value.x as u32), simd.splat(value.y as u32));
    let (x, y) = (simd.eighths(x), simd.eighths(y));
    for (nth, words) in row.as_chunks_mut().0.iter_mut().enumerate() {
        *words = base.plus(x[nth].times(x_step)).plus(y[nth].times(y_step)).words();
    }
}

/// Turns offsets from the place that lies `start` above the stack's floor into those of each lane's own cells.
#[inline(always)]
fn spread_over_stacks(local: &LocalMemory, lanes: &Lanes<'_>, start: u32, scratch: &mut Scratch) {
    for warp in lanes.warps() {
        for (lane, offset) in (warp.index() as u32 * WARP as u32..).zip(&mut scratch.offsets[warp.index()]) {
            *offset = local.offset(lane, offset.wrapping_add(start + LocalMemory::FLOOR));
        }
    }
}
