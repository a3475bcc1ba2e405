//! `wmma.load` and `wmma.store`. In memory a matrix is *lines*, its rows or its columns, a stride apart.

use std::sync::Arc;

use ptxemu_parser::ir::{Flag, Operand, Type};
use ptxemu_trace::{Access, Space, Transfer};

use super::fragment::{Fragment, Matrix};
use super::mma::take_fragment;
use super::{ROW_BYTES, aligned, register_type, take_row_major, take_shape};
use crate::FaultKind;
use crate::execute::{Context, Operands, Operation, Stop};
use crate::lanes::{Class, Lane, Row, Simd, Slot, WARP, Warp, Word};
use crate::lower::{Decoded, Decoder, Value, Values, Width, refuse};
use crate::memory::{Aperture, Checked, Memory, Request, Thread};

/// The bytes of the largest matrix.
const MOST_BYTES: usize = 1024;

pub(super) fn load(d: &mut Decoder<'_, '_>) -> Decoded {
    let matrix = match d.require(&[Flag::A, Flag::B, Flag::C])? {
        Flag::A => Matrix::A,
        Flag::B => Matrix::B,
        _ => Matrix::Accumulator,
    };
    let ((fragment, lines), destination, place) =
        (Lines::take(d, matrix, Access::Load)?, d.operand()?, d.operand()?);
    let (inputs, ty) = (lines.take_place(d, place)?, register_type(fragment.ty));
    let classes = vec![Class::of_bits(ty.bits()); fragment.registers()];
    let loaded = aligned::emit(d, Move::new(fragment, lines), &classes, &inputs);
    let named: Values = loaded.iter().copied().cycle().take(fragment.named_registers()).collect();
    d.write_vector(destination, ty, &named, Width::Exact)
}

pub(super) fn store(d: &mut Decoder<'_, '_>) -> Decoded {
    d.require(&[Flag::D])?;
    let ((fragment, lines), place) = (Lines::take(d, Matrix::Accumulator, Access::Store)?, d.operand()?);
    let data = take_fragment(d, fragment.ty, fragment.registers())?;
    let inputs = [&lines.take_place(d, place)?[..], &data].concat();
    aligned::emit(d, Move::new(fragment, lines), &[], &inputs);
    Ok(())
}

#[derive(Clone, Copy)]
struct Lines {
    are_rows: bool,
    count: usize,
    /// Elements in each.
    length: usize,
    element_bits: u32,
    /// The access to each.
    request: Request,
}

impl Lines {
    fn take(d: &mut Decoder<'_, '_>, matrix: Matrix, access: Access) -> Decoded<(Fragment, Self)> {
        let (are_rows, shape, ty) = (take_row_major(d)?, take_shape(d)?, d.ty()?);
        let fragment = Fragment::new(matrix, ty, shape)?;
        let aperture @ (Aperture::Global | Aperture::Shared | Aperture::Generic) = d.aperture()? else {
            return refuse("it reaches only global memory and the block's shared memory");
        };
        let [rows, columns] = fragment.sides();
        let (count, length) = if are_rows { (rows, columns) } else { (columns, rows) };
        // Whether the lines run the way that a lane's neighbouring elements do.
        let with_grain = match matrix {
            Matrix::Accumulator => are_rows != fragment.is_swapped(),
            _ => are_rows == (matrix == Matrix::A),
        };
        // PTX asks for more. These are the sizes of the hardware's own accesses, and real code relies on them.
        let align = match (ty.bits(), matrix) {
            (..8, _) if !with_grain => return refuse("elements of less than a byte must lie along k"),
            (8, _) if !with_grain => 1,
            (..=16, Matrix::A | Matrix::B) if aperture == Aperture::Shared => ROW_BYTES,
            (32.., Matrix::Accumulator) if with_grain => 2 * ty.bytes(),
            _ => ty.bytes().max(4),
        };
        let request = Request { aperture, access, size: length as u32 * ty.bits() / 8, align };
        Ok((fragment, Self { are_rows, count, length, element_bits: ty.bits(), request }))
    }

    /// Takes the stride, if there is one, and gives it with the address.
    fn take_place(self, d: &mut Decoder<'_, '_>, place: &Operand) -> Decoded<[Value; 2]> {
        let start = d.pointer(place, self.request.aperture)?;
        let stride = match d.optional_operand() {
            Some(stride) => d.read(stride, Type::U32)?,
            None => d.constant(self.length as u32),
        };
        let describe =
            move |cx: &Context<'_>, inputs: &[Slot], lane: usize, transfers: &mut Vec<Transfer>| {
                let line = lane % WARP;
                if line < self.count {
                    let address =
                        self.address(cx.lanes.get(inputs[0], lane), cx.lanes.get(inputs[1], lane), line);
                    let (space, address) = self.request.aperture.resolve(address);
                    transfers.push(Transfer::new(
                        line as u32,
                        space,
                        self.request.access,
                        address,
                        self.request.size,
                    ));
                }
            };
        d.trace_transfers(Arc::new(describe), &[start, stride]);
        Ok([start, stride])
    }

    #[inline(always)]
    fn address(&self, start: u64, stride: u64, line: usize) -> u64 {
        start.wrapping_add(stride * u64::from(self.element_bits) / 8 * line as u64)
    }

    /// Checks a warp's lines, and visits each with the offset that it would have if they were side by side.
    #[inline(always)]
    fn visit(
        &self,
        memory: &Memory<'_>,
        warp: Warp,
        [start, stride]: [u64; 2],
        mut visit: impl FnMut(usize, Checked<'_>),
    ) -> Result<(), Stop> {
        let first_lane = warp.index() * WARP;
        if !matches!(self.request.aperture.resolve(start).0, Space::Global | Space::Shared) {
            let message = format!("the matrix at {start:#x} is in neither global nor shared memory");
            return Err(Stop::new(FaultKind::OutOfBounds, first_lane, message));
        } else if !(stride * u64::from(self.element_bits)).is_multiple_of(8) {
            let message = format!("a stride of {stride} elements isn't a whole number of bytes");
            return Err(Stop::new(FaultKind::Misaligned, first_lane, message));
        }
        for line in 0..self.count {
            let (address, thread) =
                (self.address(start, stride, line), Thread::without_stack(first_lane + line));
            visit(line * self.request.size as usize, memory.check(self.request, address, thread)?);
        }
        Ok(())
    }
}

/// Its inputs are the address, the stride and, for a store, the fragment.
struct Move {
    lines: Lines,
    /// The pieces that a lane's register is made of: one, unless its elements are in different lines.
    pieces: usize,
    /// For each piece of each register, each lane's place among all the pieces of the lines.
    places: Box<[Row<u16>]>,
}

impl Move {
    fn new(fragment: Fragment, lines: Lines) -> Self {
        let element = |register, lane, nth| {
            let [row, column] = fragment.position(register, lane, nth);
            if lines.are_rows { row * lines.length + column } else { column * lines.length + row }
        };
        let pieces = if element(0, 0, 1) == 1 { 1 } else { fragment.per_register() };
        let place = |nth, lane| element(nth / pieces, lane, nth % pieces) * pieces / fragment.per_register();
        let places =
            (0..fragment.registers() * pieces).map(|nth| std::array::from_fn(|lane| place(nth, lane) as u16));
        Self { lines, pieces, places: places.collect() }
    }

    /// For registers of `T`, and pieces of `N` bytes.
    #[inline(always)]
    fn transfer<T: Lane, const N: usize>(
        &self,
        simd: impl Simd,
        cx: &Context<'_>,
        operands: &Operands,
    ) -> Result<(), Stop> {
        let [start, stride] = operands.first();
        let starts = aligned::agreed(&cx.lanes, start, "the address")?;
        let strides = aligned::agreed(&cx.lanes, stride, "the stride")?;
        let (size, mut bytes) = (self.lines.request.size as usize, [0; MOST_BYTES]);
        aligned::by_warp::<T>(
            simd,
            &cx.lanes,
            (&aligned::inputs(operands)[2..], operands.outputs()),
            #[inline(always)]
            |warp, rows| {
                let (lines, place) = (&self.lines, [starts[warp.index()], strides[warp.index()]]);
                if lines.request.access == Access::Store {
                    self.scatter::<_, N>(rows, &mut bytes);
                    lines
                        .visit(&cx.memory, warp, place, |at, line| line.write_bytes(0, &bytes[at..at + size]))
                } else {
                    lines.visit(&cx.memory, warp, place, |at, line| {
                        line.read_bytes(0, &mut bytes[at..at + size])
                    })?;
                    self.gather::<_, N>(&bytes, rows);
                    Ok(())
                }
            },
        )
    }

    #[inline(always)]
    fn gather<W: Word, const N: usize>(&self, bytes: &[u8; MOST_BYTES], rows: &mut [Row<W>]) {
        for (row, places) in rows.iter_mut().zip(self.places.chunks_exact(size_of::<W>() / N)) {
            for (lane, word) in row.iter_mut().enumerate() {
                let mut whole = [0; 8];
                for (piece, places) in whole.as_chunks_mut::<N>().0.iter_mut().zip(places) {
                    *piece = bytes.as_chunks().0[usize::from(places[lane]) % (MOST_BYTES / N)];
                }
                *word = W::from_low_bits(u64::from_le_bytes(whole));
            }
        }
    }

    #[inline(always)]
    fn scatter<W: Word, const N: usize>(&self, rows: &[Row<W>], bytes: &mut [u8; MOST_BYTES]) {
        for (row, places) in rows.iter().zip(self.places.chunks_exact(size_of::<W>() / N)) {
            for (lane, word) in row.iter().enumerate() {
                for (piece, places) in word.widen().to_le_bytes().as_chunks::<N>().0.iter().zip(places) {
                    bytes.as_chunks_mut().0[usize::from(places[lane]) % (MOST_BYTES / N)] = *piece;
                }
            }
        }
    }
}

impl Operation for Move {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        match (self.lines.element_bits, self.pieces) {
            (64, _) => self.transfer::<u64, 8>(simd, cx, operands),
            (_, 1) => self.transfer::<u32, 4>(simd, cx, operands),
            (_, 2) => self.transfer::<u32, 2>(simd, cx, operands),
            _ => self.transfer::<u32, 1>(simd, cx, operands),
        }
    }
}
