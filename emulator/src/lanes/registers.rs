//! The register file, and the accessors through which operations read and write it.
//!
//! # Why the `unsafe` here is sound
//!
//! - Slots come from the allocator of the function whose [`RegisterFile`] is current, so each lies inside it,
//!   and two slots are the same or apart. Rows are touched only after a check of the slot's class.
//! - Rows pass by value and no reference into the file is handed out, so a destination may also be a source.
//! - A header's `rows` is null, points into its own slot, or was lent by [`Lanes::borrow`]. Rows are read only
//!   for a [`Warp`], and lent rows cover all of those.
//! - A `Lanes` is used by one thread, and its file's storage doesn't move or go while the gang runs.

use std::cell::Cell;
use std::marker::PhantomData;

use super::{
    Affine, Bits, Class, Extent, GANG_WARPS, Geometry, Lane, LiveSet, Mask, Portable, Row, Simd, Slot,
};
use super::{Dest, Source, WARP, Word};

/// How much is known of a slot without looking at its lanes. The `|` of shapes is the shape of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape(u64);

impl Shape {
    pub(crate) const UNIFORM: Self = Self(0);
    pub(crate) const AFFINE: Self = Self(1);
    pub(crate) const VARYING: Self = Self(3);
}

impl std::ops::BitOr for Shape {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// All zeros is a uniform zero.
#[repr(C)]
struct Header {
    /// The value, unless it is varying.
    affine: Affine,
    shape: Shape,
    /// Warp 0's row, or null until someone asks for the lanes of a uniform or affine value.
    rows: *const u8,
    /// Bytes from one warp's row to the next.
    pitch: isize,
}

#[derive(Clone)]
#[repr(C, align(64))]
struct Line(Cell<[u64; Slot::HEADER_BYTES / 8]>);

/// The registers of one call of one function, for a gang.
pub(crate) struct RegisterFile(Box<[Line]>);

impl RegisterFile {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(vec![Line(Cell::default()); bytes.div_ceil(size_of::<Line>())].into())
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    /// Everything in the file, in no useful form but to tell whether it has changed.
    pub(crate) fn words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|line| line.0.get())
    }
}

/// A warp of the gang from the first active one to the last.
#[derive(Clone, Copy)]
pub(crate) struct Warp(pub(super) usize);

impl Warp {
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 % GANG_WARPS
    }
}

/// The lanes that are running, and their registers.
#[derive(Clone)]
pub(crate) struct Lanes<'a> {
    active: Mask,
    warps: u32,
    extent: Extent,
    file: *mut u8,
    /// The slots that waiting paths need.
    pub protected: LiveSet,
    pub geometry: &'a Geometry,
}

/// Which lanes are running, and what they must keep: all of [`Lanes`] that a branch changes.
pub(crate) struct Activation {
    active: Mask,
    warps: u32,
    extent: Extent,
    protected: LiveSet,
}

impl Activation {
    #[inline(always)]
    pub(crate) fn lanes(&self) -> Mask {
        self.active
    }
}

impl<'a> Lanes<'a> {
    #[inline(always)]
    pub(crate) fn new(geometry: &'a Geometry, file: &RegisterFile, active: Mask) -> Self {
        let file = file.0.as_ptr().cast_mut().cast();
        let warps = active.warps();
        Self { active, warps, extent: geometry.extent(warps), file, protected: LiveSet::LEAST, geometry }
    }

    /// Changes to another call's registers.
    #[inline(always)]
    pub(crate) fn enter(&mut self, file: &RegisterFile) {
        self.file = file.0.as_ptr().cast_mut().cast();
    }

    #[inline(always)]
    pub(crate) fn activate(&mut self, simd: impl Simd, active: Mask) {
        (self.active, self.warps) = (active, simd.warps(active));
        self.extent = self.geometry.extent(self.warps);
    }

    #[inline(always)]
    pub(crate) fn activation(&self) -> Activation {
        Activation { active: self.active, warps: self.warps, extent: self.extent, protected: self.protected }
    }

    #[inline(always)]
    pub(crate) fn restore(&mut self, saved: &Activation) {
        (self.active, self.warps, self.extent, self.protected) =
            (saved.active, saved.warps, saved.extent, saved.protected);
    }

    /// The same registers, with only those of the active lanes that are in `mask`.
    #[inline(always)]
    pub(crate) fn narrowed_to(&self, simd: impl Simd, mask: Mask) -> Self {
        let mut narrowed = self.clone();
        narrowed.activate(simd, self.active & mask);
        narrowed
    }

    #[inline(always)]
    pub(crate) fn active(&self) -> Mask {
        self.active
    }

    /// The active lanes of one warp.
    #[inline(always)]
    pub(crate) fn active_in(&self, warp: Warp) -> u32 {
        self.active.0[warp.index()]
    }

    /// A bit for each active warp.
    #[inline(always)]
    pub(crate) fn warp_bits(&self) -> u32 {
        self.warps
    }

    #[inline(always)]
    pub(crate) fn warps(&self) -> impl Iterator<Item = Warp> + use<> {
        Bits(self.warps).map(Warp)
    }

    /// The active warps and any idle ones between them, for work that is cheaper to do than to skip.
    #[inline(always)]
    pub(crate) fn span(&self) -> impl Iterator<Item = Warp> + use<> {
        let end = u8::BITS - (self.warps as u8).leading_zeros();
        (self.warps.trailing_zeros() as usize..end as usize).map(Warp)
    }

    /// A box round the active warps' lanes, active or not.
    #[inline(always)]
    pub(crate) fn extent(&self) -> Extent {
        self.extent
    }

    #[inline(always)]
    fn header(&self, slot: Slot) -> *mut Header {
        self.file.wrapping_add(slot.offset()).cast()
    }

    #[inline(always)]
    fn own_rows(&self, slot: Slot) -> *mut u8 {
        self.file.wrapping_add(slot.offset() + Slot::HEADER_BYTES)
    }

    #[inline(always)]
    pub(crate) fn shape(&self, slot: Slot) -> Shape {
        // SAFETY: see the top of the file.
        unsafe { (*self.header(slot)).shape }
    }

    /// The slot's value. It means nothing if the slot is varying.
    #[inline(always)]
    pub(crate) fn affine(&self, slot: Slot) -> Affine {
        // SAFETY: see the top of the file.
        unsafe { (*self.header(slot)).affine }
    }

    /// The slot's bits, if it is known to have the same ones in every lane.
    #[inline(always)]
    pub(crate) fn uniform(&self, slot: Slot) -> Option<u64> {
        (self.shape(slot) == Shape::UNIFORM).then(|| self.affine(slot).base)
    }

    /// One lane's bits, from a slot of any class. A true predicate is 32 ones.
    ///
    /// # Panics
    /// If the lane's warp isn't active.
    pub(crate) fn get(&self, slot: Slot, lane: usize) -> u64 {
        let (warp, lane) = (lane / WARP, lane % WARP);
        assert!(self.warps >> warp & 1 != 0, "a lane of an idle warp was read");
        match slot.class() {
            Class::Narrow => self.source::<u32>(Portable, slot).get(Warp(warp), lane).into(),
            Class::Wide => self.source::<u64>(Portable, slot).get(Warp(warp), lane),
            Class::Predicate => (self.predicate(slot).0[warp] >> lane & 1).wrapping_neg().into(),
        }
    }

    /// One warp's bits, from a slot of any class.
    pub(crate) fn bits_row(&self, slot: Slot, warp: Warp) -> Row<u64> {
        match slot.class() {
            Class::Narrow => self.source::<u32>(Portable, slot).row(Portable, warp).map(u64::from),
            Class::Wide => self.source::<u64>(Portable, slot).row(Portable, warp),
            Class::Predicate => self.source::<bool>(Portable, slot).row(Portable, warp).map(u64::from),
        }
    }

    /// As [`write`](Self::write), to a slot of any class. A true predicate is 32 ones.
    pub(crate) fn write_bits(&self, slot: Slot, mut row: impl FnMut(Warp) -> Row<u64>) {
        match slot.class() {
            Class::Narrow => self.write::<u32>(Portable, slot, |warp| row(warp).map(u32::from_low_bits)),
            Class::Wide => self.write::<u64>(Portable, slot, row),
            Class::Predicate => self.write::<bool>(Portable, slot, |warp| row(warp).map(u32::from_low_bits)),
        }
    }

    /// The lanes where a predicate holds. Those that aren't active mean nothing.
    #[inline(always)]
    pub(crate) fn predicate(&self, slot: Slot) -> Mask {
        match self.uniform(slot) {
            Some(bits) => Mask([bits as u32; GANG_WARPS]),
            // SAFETY: see the top of the file. Every class has room for a mask, and predicates are never lent.
            None => unsafe { self.own_rows(slot).cast::<Mask>().read() },
        }
    }

    /// Opens a slot for reading. Open every source before any destination.
    #[inline(always)]
    pub(crate) fn source<T: Lane>(&self, simd: impl Simd, slot: Slot) -> Source<'_, T> {
        assert!(slot.class() == T::CLASS);
        let header = self.header(slot);
        // SAFETY: see the top of the file.
        unsafe {
            if (*header).rows.is_null() {
                if self.shape(slot) == Shape::UNIFORM {
                    let spare = self.own_rows(slot).add(GANG_WARPS * T::CLASS.row_bytes());
                    write_uniform_row(spare, T::CLASS, self.affine(slot).base);
                    ((*header).rows, (*header).pitch) = (spare, 0);
                } else {
                    self.fill(simd, slot);
                }
            }
            Source { rows: (*header).rows, pitch: (*header).pitch, lanes: PhantomData }
        }
    }

    /// Writes a uniform or affine value out into every one of the slot's own rows.
    #[inline(always)]
    fn fill(&self, simd: impl Simd, slot: Slot) {
        simd.outlined(
            #[inline(always)]
            move || {
                let (rows, class, value) = (self.own_rows(slot), slot.class(), self.affine(slot));
                // SAFETY: see the top of the file.
                unsafe {
                    for warp in 0..GANG_WARPS {
                        let row = rows.add(warp * class.row_bytes());
                        match class {
                            _ if value.is_uniform() => write_uniform_row(row, class, value.base),
                            Class::Wide => row.cast::<Row<u64>>().write(self.affine_row(value, warp)),
                            _ => row.cast::<Row<u32>>().write(self.affine_row(value, warp)),
                        }
                    }
                    ((*self.header(slot)).rows, (*self.header(slot)).pitch) =
                        (rows, class.row_bytes() as isize);
                }
            },
        );
    }

    #[inline(always)]
    pub(crate) fn affine_row<W: Word>(&self, value: Affine, warp: usize) -> Row<W> {
        let (x, y) = (&self.geometry.x[warp], &self.geometry.y[warp]);
        let mut row = [W::default(); WARP];
        for lane in 0..WARP {
            // Said this way, the compiler sees that 32-bit products will do.
            row[lane] = W::from_low_bits(match size_of::<W>() {
                4 => (value.base as u32)
                    .wrapping_add((value.x as u32).wrapping_mul(x[lane]))
                    .wrapping_add((value.y as u32).wrapping_mul(y[lane]))
                    .into(),
                _ => value.at(x[lane], y[lane]),
            });
        }
        row
    }

    /// Opens a slot for writing.
    #[inline(always)]
    pub(crate) fn dest<T: Lane>(&self, simd: impl Simd, slot: Slot) -> Dest<'_, T> {
        assert!(slot.class() == T::CLASS);
        let (header, rows, blend) = (self.header(slot), self.own_rows(slot), self.protected.contains(slot));
        // SAFETY: see the top of the file.
        unsafe {
            if blend && self.shape(slot) != Shape::VARYING && (*header).rows != rows {
                self.fill(simd, slot);
            }
            ((*header).shape, (*header).rows, (*header).pitch) =
                (Shape::VARYING, rows, T::CLASS.row_bytes() as isize);
        }
        Dest { rows, only: blend.then_some(&self.active), lanes: PhantomData }
    }

    /// Gives every active lane the same bits, which must fit the slot's class as [`Lane::into_raw`] makes them.
    #[inline(always)]
    pub(crate) fn set_uniform(&self, simd: impl Simd, slot: Slot, bits: u64) {
        self.set_known(simd, slot, Shape::UNIFORM, Affine::uniform(bits));
    }

    /// Gives the active lanes of a `T` slot an affine value. A predicate's must be uniform.
    #[inline(always)]
    pub(crate) fn set_affine<T: Lane>(&self, simd: impl Simd, slot: Slot, value: Affine) {
        let value = if T::CLASS == Class::Wide { value } else { value.narrowed() };
        self.set_known(simd, slot, if value.is_uniform() { Shape::UNIFORM } else { Shape::AFFINE }, value);
    }

    /// Whether a write must keep the slot's idle lanes, and so can't leave it uniform or affine.
    #[inline(always)]
    pub(crate) fn blends(&self, slot: Slot) -> bool {
        self.protected.contains(slot)
    }

    #[inline(always)]
    fn set_known(&self, simd: impl Simd, slot: Slot, shape: Shape, affine: Affine) {
        if self.protected.contains(slot) {
            let Affine { base, x, y } = affine;
            return simd.outlined(
                #[inline(always)]
                move || self.blend_known(simd, slot, Affine { base, x, y }),
            );
        }
        let header = self.header(slot);
        // SAFETY: see the top of the file.
        unsafe { ((*header).affine, (*header).shape, (*header).rows) = (affine, shape, std::ptr::null()) };
    }

    #[inline(always)]
    fn blend_known(&self, simd: impl Simd, slot: Slot, value: Affine) {
        match slot.class() {
            Class::Narrow => self.write::<u32>(
                simd,
                slot,
                #[inline(always)]
                |warp| self.affine_row(value, warp.index()),
            ),
            Class::Wide => self.write::<u64>(
                simd,
                slot,
                #[inline(always)]
                |warp| self.affine_row(value, warp.index()),
            ),
            Class::Predicate => self.set_predicate(slot, Mask([value.base as u32; GANG_WARPS])),
        }
    }

    /// Makes a predicate hold in those of the active lanes that are in `mask`.
    #[inline(always)]
    pub(crate) fn set_predicate(&self, slot: Slot, mut mask: Mask) {
        if self.protected.contains(slot) {
            mask = mask & self.active | self.predicate(slot).without(self.active);
        }
        let (header, rows) = (self.header(slot), self.own_rows(slot));
        // SAFETY: see the top of the file. Every class has room for a mask.
        unsafe {
            rows.cast::<Mask>().write(mask);
            ((*header).shape, (*header).rows, (*header).pitch) =
                (Shape::VARYING, rows, size_of::<u32>() as isize);
        }
    }

    /// Writes `row(warp)` for each active warp. `row` may use only sources that are already open.
    #[inline(always)]
    pub(crate) fn write<T: Lane>(
        &self,
        simd: impl Simd,
        slot: Slot,
        mut row: impl FnMut(Warp) -> Row<T::Word>,
    ) {
        let dest = self.dest::<T>(simd, slot);
        for warp in self.warps() {
            dest.put(simd, warp, row(warp));
        }
    }

    /// Gives a slot the value of one of the same class in `from`, which has these lanes or more.
    #[inline(always)]
    pub(crate) fn copy(&self, simd: impl Simd, slot: Slot, from: &Lanes<'_>, source: Slot) {
        assert!(slot.class() == source.class() && self.warps & !from.warps == 0);
        match slot.class() {
            _ if from.shape(source) != Shape::VARYING => {
                self.set_known(simd, slot, from.shape(source), from.affine(source));
            }
            Class::Narrow => {
                let source = from.source::<u32>(simd, source);
                self.write::<u32>(
                    simd,
                    slot,
                    #[inline(always)]
                    |warp| source.row(simd, warp),
                );
            }
            Class::Wide => {
                let source = from.source::<u64>(simd, source);
                self.write::<u64>(
                    simd,
                    slot,
                    #[inline(always)]
                    |warp| source.row(simd, warp),
                );
            }
            Class::Predicate => self.set_predicate(slot, from.predicate(source)),
        }
    }

    /// Gives every warp of a transient slot the same row.
    #[inline(always)]
    pub(crate) fn set_repeating<T: Lane>(&self, slot: Slot, row: Row<T::Word>) {
        assert!(slot.class() == T::CLASS && T::CLASS != Class::Predicate);
        let (header, rows) =
            (self.header(slot), self.own_rows(slot).wrapping_add(GANG_WARPS * T::CLASS.row_bytes()));
        // SAFETY: see the top of the file.
        unsafe {
            rows.cast::<Row<T::Word>>().write(row);
            ((*header).shape, (*header).rows, (*header).pitch) = (Shape::VARYING, rows, 0);
        }
    }

    /// Makes rows in guest memory the value of a transient slot, with no copy.
    ///
    /// # Safety
    /// The slot isn't a predicate. For each [`Warp`], a whole row of its class at `rows + warp * pitch` stays
    /// readable until the slot's last use, and the active warps don't change before that.
    #[inline(always)]
    pub(crate) unsafe fn borrow(&self, slot: Slot, rows: *const u8, pitch: isize) {
        let header = self.header(slot);
        // SAFETY: see the top of the file.
        unsafe { ((*header).shape, (*header).rows, (*header).pitch) = (Shape::VARYING, rows, pitch) };
    }
}

/// # Safety
/// `row` is a row of a slot of that class.
#[inline(always)]
unsafe fn write_uniform_row(row: *mut u8, class: Class, bits: u64) {
    // SAFETY: each arm writes one row of its class.
    unsafe {
        match class {
            Class::Narrow => row.cast::<Row<u32>>().write([bits as u32; WARP]),
            Class::Wide => row.cast::<Row<u64>>().write([bits; WARP]),
            Class::Predicate => row.cast::<u32>().write(bits as u32),
        }
    }
}
