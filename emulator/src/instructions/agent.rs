//! For instructions that are done a thread at a time: copies, textures and the like.
//!
//! An [`Agent`] does one thread's accesses, or lists them. Both run the same code, so events can't stray from the truth.

use std::array::from_fn;
use std::cell::RefCell;
use std::sync::Arc;

use ptxemu_parser::ir::{Operand, Type};
use ptxemu_trace::address::CLUSTER_RANK_SHIFT;
use ptxemu_trace::{Access, Role, Space, Transfer};

use super::atomic::Reduction;
use crate::execute::{Context, Handler, Stop, scalar};
use crate::lanes::{Class, GANG_LANES, Slot, WARP};
use crate::lower::{Decoded, Decoder, Effect, Value, Values};
use crate::memory::{Aperture, Checked, Request, Thread};
use crate::{FaultKind, limits};

/// An address, and the alignment that the instruction demands of it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub aperture: Aperture,
    pub address: u64,
    pub align: u32,
}

impl Place {
    pub(super) fn resolve(self) -> (Space, u64) {
        self.aperture.resolve(self.address)
    }

    /// The block whose shared memory it is in.
    pub(super) fn rank(self) -> u32 {
        self.address as u32 >> CLUSTER_RANK_SHIFT
    }

    /// The same shared address in another block.
    pub(super) fn in_block(self, rank: u32) -> Self {
        Self { address: self.address ^ u64::from(self.rank() ^ rank) << CLUSTER_RANK_SHIFT, ..self }
    }
}

/// Gathers an instruction's operands as it is decoded.
#[derive(Default)]
pub(super) struct Inputs(Vec<Value>);

/// Stands for an operand, which an [`Agent`] can read.
#[derive(Clone, Copy)]
pub(super) struct Input(usize);

/// Stands for an operand in brackets.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    address: Input,
    aperture: Aperture,
    align: u32,
}

impl Inputs {
    pub(super) fn add(&mut self, value: Value) -> Input {
        self.0.push(value);
        Input(self.0.len() - 1)
    }

    /// Takes the next operand.
    pub(super) fn number(&mut self, d: &mut Decoder<'_, '_>, ty: Type) -> Decoded<Input> {
        d.source(ty).map(|value| self.add(value))
    }

    /// Takes the next operand as an address with that alignment.
    pub(super) fn pointer(
        &mut self,
        d: &mut Decoder<'_, '_>,
        aperture: Aperture,
        align: u32,
    ) -> Decoded<Pointer> {
        let operand = d.operand()?;
        self.pointer_from(d, operand, aperture, align)
    }

    pub(super) fn pointer_from(
        &mut self,
        d: &mut Decoder<'_, '_>,
        operand: &Operand,
        aperture: Aperture,
        align: u32,
    ) -> Decoded<Pointer> {
        d.pointer(operand, aperture).map(|value| Pointer { address: self.add(value), aperture, align })
    }

    /// Ends the decoding: each thread does `work` in turn.
    pub(super) fn emit(self, d: &mut Decoder<'_, '_>, work: impl Work) -> Decoded {
        let handler = self.handler(d, Arc::new(work));
        d.emit(handler, Effect::Writes, &[], &self.0);
        Ok(())
    }

    /// As [`emit`](Self::emit), once the warp's lanes have met.
    pub(super) fn emit_for_warp(self, d: &mut Decoder<'_, '_>, work: impl Work) -> Decoded {
        let handler = self.handler(d, Arc::new(work));
        d.whole_warp(handler, &[], &self.0);
        Ok(())
    }

    /// Ends the decoding of an instruction that writes no memory, and gives up to four results of one type.
    pub(super) fn load(
        self,
        d: &mut Decoder<'_, '_>,
        ty: Type,
        count: usize,
        work: impl Fn(&Agent<'_, '_>) -> Result<[u64; 4], Stop> + Send + Sync + 'static,
    ) -> Values {
        let work = Arc::new(work);
        let listed = work.clone();
        self.trace(d, Arc::new(move |agent: &Agent<'_, '_>| listed(agent).map(drop)));
        let handler = scalar(move |cx, operands| {
            let (inputs, mut results) = (operands.inputs(), [[0; 4]; GANG_LANES]);
            for lane in cx.lanes.active().lanes() {
                results[lane] = work(&Agent { cx, inputs, lane, list: None })?;
            }
            for (nth, &output) in operands.outputs().iter().enumerate() {
                cx.lanes.write_bits(output, |warp| from_fn(|lane| results[warp.index() * WARP + lane][nth]));
            }
            Ok(())
        });
        d.emit(handler, Effect::Reads, &[Class::of_bits(ty.bits()); 4][..count], &self.0)
    }

    fn trace(&self, d: &mut Decoder<'_, '_>, listed: Arc<dyn Work>) {
        let describe = move |cx: &Context<'_>, inputs: &[Slot], lane: usize, list: &mut Vec<Transfer>| {
            // The list ends at the access that is about to fault.
            _ = listed(&Agent { cx, inputs, lane, list: Some(RefCell::new(list)) });
        };
        d.trace_transfers(Arc::new(describe), &self.0);
    }

    fn handler(&self, d: &mut Decoder<'_, '_>, work: Arc<dyn Work>) -> Box<dyn Handler> {
        self.trace(d, work.clone());
        scalar(move |cx, operands| {
            let inputs = operands.inputs();
            cx.lanes.active().lanes().try_for_each(|lane| work(&Agent { cx, inputs, lane, list: None }))
        })
    }
}

/// What an instruction does for one thread.
pub(super) trait Work: Fn(&Agent<'_, '_>) -> Result<(), Stop> + Send + Sync + 'static {}

impl<F: Fn(&Agent<'_, '_>) -> Result<(), Stop> + Send + Sync + 'static> Work for F {}

/// Acts for one thread.
pub(super) struct Agent<'a, 'cx> {
    pub(super) cx: &'a Context<'cx>,
    inputs: &'a [Slot],
    pub(super) lane: usize,
    /// If this is there, accesses are listed, and nothing is written.
    list: Option<RefCell<&'a mut Vec<Transfer>>>,
}

impl Agent<'_, '_> {
    pub(super) fn get(&self, input: Input) -> u64 {
        self.cx.lanes.get(self.inputs[input.0], self.lane)
    }

    pub(super) fn place(&self, Pointer { address, aperture, align }: Pointer) -> Place {
        Place { aperture, address: self.get(address), align }
    }

    pub(super) fn fault(&self, kind: FaultKind, message: impl Into<String>) -> Stop {
        Stop::new(kind, self.lane, message)
    }

    /// Whether nothing may be written.
    pub(super) fn only_lists(&self) -> bool {
        self.list.is_some()
    }

    /// A fault for what the hardware rejects.
    pub(super) fn illegal(&self, message: impl Into<String>) -> Stop {
        self.fault(FaultKind::IllegalInstruction, message)
    }

    /// Checks an access that events needn't tell of.
    pub(super) fn check(&self, place: Place, size: u32, access: Access) -> Result<Checked<'_>, Stop> {
        let request = Request { aperture: place.aperture, access, size, align: place.align };
        self.cx.memory.check(request, place.address, Thread::without_stack(self.lane))
    }

    /// The place that many bytes after an aligned one.
    pub(super) fn within(&self, start: Place, offset: usize, access: Access) -> Result<Place, Stop> {
        if !start.address.is_multiple_of(start.align.into()) {
            self.check(start, start.align, access)?;
        }
        Ok(Place { address: start.address.wrapping_add(offset as u64), align: 1, ..start })
    }

    pub(super) fn list(&self, place: Place, size: u32, access: Access, role: Role) {
        // A longer run is about to fault, since one end of a copy is in shared memory. Generators keep state for each
        // byte, so a negative size would cost them gigabytes first.
        if let Some(list) = self.list.as_ref().filter(|_| u64::from(size) <= limits::SHARED_BYTES) {
            let (space, address) = place.resolve();
            let mut transfer = Transfer::new((self.lane % WARP) as u32, space, access, address, size);
            transfer.role = role;
            list.borrow_mut().push(transfer);
        }
    }

    pub(super) fn read(&self, place: Place, size: u32, role: Role) -> Result<Checked<'_>, Stop> {
        self.list(place, size, Access::Load, role);
        self.check(place, size, Access::Load)
    }

    /// Lets `change` write the bytes, unless they are only being listed.
    pub(super) fn change(
        &self,
        place: Place,
        size: u32,
        access: Access,
        change: impl FnOnce(Checked<'_>),
    ) -> Result<(), Stop> {
        self.list(place, size, access, Role::Data);
        let bytes = self.check(place, size, access)?;
        if !self.only_lists() {
            change(bytes);
        }
        Ok(())
    }

    /// Stores bytes, or combines them with those that are there.
    pub(super) fn write(&self, place: Place, bytes: &[u8], reduction: Option<Reduction>) -> Result<(), Stop> {
        let access = if reduction.is_some() { Access::Atomic } else { Access::Store };
        self.change(place, bytes.len() as u32, access, |target| match reduction {
            None => target.write_bytes(0, bytes),
            Some(reduction) => {
                let changed = reduction.apply(&target, bytes) && target.space() == Space::Global;
                self.cx.memory.progressed.update(|progressed| progressed | changed);
            }
        })
    }
}
