//! The registers and memory of a stopped launch.

use ptxemu_parser::ir::{Register, SpecialRegister, StateSpace, VariableId};
use ptxemu_trace::address::{self, CLUSTER_RANK_SHIFT};
use ptxemu_trace::{Access, Space};

use super::stopped::Seat;
use super::{Doing, Stopped, Thread};
use crate::execute::Context;
use crate::execute::frames::{FrameId, Frames};
use crate::lanes::{Class, Lanes, Portable, RegisterFile, Slot, WARP};
use crate::lower::{frame_variables, lower_special_register};
use crate::memory::{self, Aperture, Checked, Memory, Request};
use crate::program::Function;

/// Why something of a thread's can't be read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreachable {
    /// The thread's block hasn't begun, or has ended.
    #[error("the thread's block isn't running")]
    Block,
    /// The thread has exited.
    #[error("the thread has exited")]
    Exited,
    /// The thread is yet to enter the function.
    #[error("the thread hasn't started its function yet")]
    Starting,
    /// The function has no such register or variable.
    #[error("the function never uses it")]
    Unused,
    /// No memory is at this generic address.
    #[error("there is no memory at {0:#x}")]
    Memory(u64),
}

type Reached<T> = Result<T, Unreachable>;

/// A `frame` counts the calls back from a thread's innermost, and an `address` is generic.
impl Stopped<'_> {
    /// The bytes of a register, or with index 0 of a call's parameter that has no [address](Self::address_of).
    ///
    /// # Errors
    /// If the thread has none such.
    pub fn register(&self, thread: Thread, frame: usize, register: Register) -> Reached<Vec<u8>> {
        let (lanes, function, lane) = self.frame(thread, frame)?;
        let parts = function.registers.get(&register).ok_or(Unreachable::Unused)?;
        let bytes = |&slot: &Slot| {
            let bits = lanes.get(slot, lane) & if slot.class() == Class::Predicate { 1 } else { u64::MAX };
            bits.to_le_bytes().into_iter().take(self.part_bytes(register, slot))
        };
        Ok(parts.iter().flat_map(bytes).collect())
    }

    /// Those that a frame's function has, in the order of their declarations.
    ///
    /// # Errors
    /// If the thread has no such frame.
    pub fn registers(&self, thread: Thread, frame: usize) -> Reached<Vec<Register>> {
        let mut registers: Vec<_> = self.frame(thread, frame)?.1.registers.keys().copied().collect();
        registers.sort_unstable();
        Ok(registers)
    }

    /// Gives a [`register`](Self::register) new bytes, as far as there are some.
    ///
    /// # Errors
    /// If the thread has none such.
    pub fn set_register(
        &mut self,
        thread: Thread,
        frame: usize,
        register: Register,
        bytes: &[u8],
    ) -> Reached<()> {
        let (lanes, function, _) = self.frame(thread, frame)?;
        let mut rest = bytes;
        for &slot in function.registers.get(&register).ok_or(Unreachable::Unused)? {
            let Some(part) = rest.split_off(..self.part_bytes(register, slot)) else { break };
            let bits = part.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let bits =
                if slot.class() == Class::Predicate { u64::from(bits != 0).wrapping_neg() } else { bits };
            lanes.write_bits(slot, |_| [bits; WARP]);
        }
        Ok(())
    }

    /// What a thread would read from a special register, with its component or number.
    ///
    /// # Errors
    /// If the block isn't running, or ptxemu lacks the register.
    pub fn special(&mut self, thread: Thread, register: SpecialRegister, part: Option<u8>) -> Reached<u64> {
        let seat = self.seat(thread).ok_or(Unreachable::Block)?;
        let (function, slot) =
            lower_special_register(self.grid.link, register, part).ok_or(Unreachable::Unused)?;
        let (file, geometry) = (RegisterFile::new(function.register_bytes), &self.grid.geometries[seat.gang]);
        let cluster = &mut *self.clusters[seat.cluster];
        let block = &mut cluster.blocks[seat.rank];
        let gang = &mut block.gangs[seat.gang];
        let shared = (&cluster.shared, seat.rank as u32, geometry);
        let mut cx = Context {
            lanes: Lanes::new(geometry, &file, geometry.threads),
            memory: Memory::new(&self.grid.memory, self.cache, shared, &mut gang.local, true),
            scratch: self.scratch,
            grid: self.grid,
            block_id: block.id,
            alive: gang.alive,
            warp_instructions: gang.warp_instructions,
            slept: gang.slept,
            printed: &mut cluster.printed,
            polled: 0,
            function: &function,
            depth: 1,
            generators: None,
            groups: &mut gang.groups,
        };
        let ran = function.prologue.iter().try_for_each(|op| op.handler.run(Portable, &mut cx, &op.operands));
        ran.map(|()| cx.lanes.get(slot, seat.lane)).map_err(|_| Unreachable::Unused)
    }

    /// Where a variable or a parameter is for a thread.
    ///
    /// # Errors
    /// If it has no address there.
    pub fn address_of(&self, thread: Thread, frame: usize, variable: VariableId) -> Reached<u64> {
        let link = self.grid.link;
        if let Some(address) = link.symbols.address(variable).or(link.layout.parameter_address(variable)) {
            return Ok(address);
        } else if let Some(offset) = link.layout.shared_offset(variable) {
            let rank = self.seat(thread).ok_or(Unreachable::Block)?.rank as u64;
            return Ok(address::SHARED.start + (rank << CLUSTER_RANK_SHIFT) + u64::from(offset));
        }
        let (_, place) = frame_variables(link.code)
            .into_iter()
            .find(|(id, _)| *id == variable)
            .ok_or(Unreachable::Unused)?;
        let (lanes, function, lane) = self.frame(thread, frame)?;
        Ok(address::LOCAL.start + lanes.get(function.stack[0], lane) + place.address)
    }

    /// Reads memory as a thread sees it.
    ///
    /// # Errors
    /// At the first byte that isn't there.
    pub fn read(&mut self, thread: Thread, address: u64, bytes: &mut [u8]) -> Reached<()> {
        self.each_byte(thread, (address, bytes.len()), Access::Load, |nth, place| bytes[nth] = place.read(0))
    }

    /// Writes memory as a thread sees it, constants and parameters too.
    ///
    /// # Errors
    /// If a byte isn't there. Then none is written.
    pub fn write(&mut self, thread: Thread, address: u64, bytes: &[u8]) -> Reached<()> {
        let is_fixed = matches!(address::resolve(address).0, Space::Const | Space::Param);
        let (range, access) = ((address, bytes.len()), if is_fixed { Access::Load } else { Access::Store });
        self.each_byte(thread, range, access, |_, _| {})?;
        *self.progressed = true;
        self.each_byte(thread, range, access, |nth, place| place.write(0, bytes[nth]))
    }

    fn each_byte(
        &mut self,
        thread: Thread,
        (start, count): (u64, usize),
        access: Access,
        mut visit: impl FnMut(usize, Checked<'_>),
    ) -> Reached<()> {
        let seat = self.seat(thread).ok_or(Unreachable::Block)?;
        let stack_top = match address::resolve(start).0 {
            Space::Local => {
                let (lanes, function, lane) =
                    self.frame(thread, 0).or_else(|why| self.frame(thread, 1).or(Err(why)))?;
                lanes.get(function.stack[1], lane) as u32
            }
            _ => 0,
        };
        let cluster = &mut *self.clusters[seat.cluster];
        let shared = (&cluster.shared, seat.rank as u32, &self.grid.geometries[seat.gang]);
        let local = &mut cluster.blocks[seat.rank].gangs[seat.gang].local;
        let memory = Memory::new(&self.grid.memory, self.cache, shared, local, true);
        let (request, thread) =
            (Request::natural(Aperture::Generic, access, 1), memory::Thread { lane: seat.lane, stack_top });
        (0..count).try_for_each(|nth| {
            let address = start.wrapping_add(nth as u64);
            let place = memory.check(request, address, thread).map_err(|_| Unreachable::Memory(address))?;
            visit(nth, place);
            Ok(())
        })
    }

    /// A frame's registers with only the thread active, its function, and the thread's lane.
    fn frame(&self, thread: Thread, frame: usize) -> Reached<(Lanes<'_>, &Function, usize)> {
        let seat @ Seat { lane, .. } = self.seat(thread).ok_or(Unreachable::Block)?;
        let standing = self.standing(seat, seat.mask()).ok_or(Unreachable::Exited)?;
        if frame == 0 && standing.doing == Doing::Starting {
            return Err(Unreachable::Starting);
        }
        let frames: &Frames = &self.gang(seat).1.flow.frames;
        let mut ids = [standing.frame].into_iter().chain(frames.callers(standing.frame).map(|(id, _)| id));
        let id: FrameId = ids.nth(frame).ok_or(Unreachable::Unused)?;
        let lanes = Lanes::new(&self.grid.geometries[seat.gang], &frames[id].registers, seat.mask());
        Ok((lanes, &self.grid.program.functions[frames[id].function as usize], lane))
    }

    fn part_bytes(&self, register: Register, slot: Slot) -> usize {
        let variable = &self.grid.code.module()[register.variable];
        match (variable.space, slot.class()) {
            (StateSpace::Reg, _) => variable.ty.bytes().min(8) as usize,
            (_, Class::Wide) => 8,
            _ => 4,
        }
    }
}
