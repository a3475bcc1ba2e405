//! Calls and returns.

use super::Stop;
use super::descent::{Need, Refusal};
use super::frames::FrameId;
use super::paths::Path;
use super::policy::Fork;
use super::runner::{Halt, Ran, Runner};
use crate::lanes::{Simd, Slot};
use crate::program::{Block, Function};
use crate::{FaultKind, limits};

impl<S: Simd> Runner<'_, S> {
    #[inline(always)]
    pub(super) fn call(&mut self, path: &Path, block: &Block, function: u32) -> Ran {
        let halt = |stop| Halt { stop, frame: path.frame, pc: block.exit_pc };
        let entered =
            self.flow.frames.enter(self.cx.grid.program, (path.frame, path.block), function, path.mask);
        let (frame, is_new) = entered.ok_or_else(|| halt(too_deep(path)))?;
        let caller = self.cx.lanes.clone();
        if is_new {
            self.find_room(path, frame).map_err(halt)?;
            self.prologue(frame)?;
        }
        self.switch_to(frame, path.mask);
        for (&parameter, &argument) in self.cx.function.parameters.iter().zip(block.exit_operands.inputs()) {
            self.cx.lanes.copy(self.simd, parameter, &caller, argument);
        }
        self.send(Path { frame, depth: path.depth + 1, ..*path }, 0);
        // Recursion can take for ever without going round a loop.
        if self.turn_is_over() {
            self.flow.paths.hold(path.mask.warps());
        }
        Ok(())
    }

    /// Sees whether the gang may have the frame that it has just been given, and waits if others should go first.
    #[cold]
    fn find_room(&mut self, path: &Path, frame: FrameId) -> Result<(), Stop> {
        let (grid, frames) = (self.cx.grid, &mut self.flow.frames);
        // Only a recursion can make stacks grow for ever, so other calls may have all that a GPU gives them.
        let recursive = frames.is_recursive(frame);
        let stacks = if recursive { self.cx.memory.local.bytes().len() } else { 0 };
        let bytes = frames.register_bytes - frames[frame].registers.bytes() + stacks;
        if bytes > limits::CALL_BYTES / grid.gangs_in_cluster() {
            return Err(too_deep(path));
        } else if !recursive {
            return Ok(());
        }
        let need = Need { bytes, new: bytes.saturating_sub(frames.bytes_asked_for) };
        frames.bytes_asked_for += need.new;
        grid.descent.wait_for_turn(grid.shape.unit_of(self.cx.block_id), need).map_err(|why| match why {
            Refusal::Unwanted => {
                Stop::new(FaultKind::Interrupted, path.mask.first(), "an earlier block has faulted")
            }
            Refusal::NoRoom => too_deep(path),
        })
    }

    pub(super) fn call_pointers(&mut self, path: &Path, block: &Block) -> Ran {
        let (program, operands) = (self.cx.grid.program, &block.exit_operands);
        let Some((&pointer, arguments)) = operands.inputs().split_last() else { return Ok(()) };
        let class = |slot: &Slot| slot.class();
        let fits = |function: &Function| {
            function.parameters.iter().map(class).eq(arguments.iter().map(class))
                && function.results.iter().copied().eq(operands.outputs().iter().map(class))
        };
        let sides = self.sides_by(pointer, |lane, address| {
            let known = program.addresses.binary_search_by_key(&address, |&(address, _)| address);
            let why = match known.map(|at| program.addresses[at].1) {
                Ok(index) if fits(&program.functions[index as usize]) => return Ok(index),
                Ok(_) => "is a function whose parameters differ from the call's",
                Err(_) => "isn't a function of this module",
            };
            Err(Stop::new(
                FaultKind::IllegalInstruction,
                lane,
                format!("the call's target {address:#x} {why}"),
            ))
        });
        let sides = sides.map_err(|stop| Halt { stop, frame: path.frame, pc: block.exit_pc })?;
        let caller = self.cx.lanes.clone();
        for &(function, mask) in &sides {
            if let (Some(keys), 2..) = (&mut self.flow.paths.keys, sides.len()) {
                keys.split(mask, Fork { side: function, frame: path.frame, join: Some(block.next) });
            }
            self.cx.lanes = caller.clone();
            self.call(&Path { mask, ..*path }, block, function)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn return_from(&mut self, path: &Path, block: &Block) {
        if let Some(keys) = &mut self.flow.paths.keys {
            keys.leave_frame(path);
        }
        let (callee, (_, call)) = (self.cx.lanes.clone(), self.flow.frames[path.frame].caller);
        let frame = self.flow.frames.leave(path.frame, path.mask);
        self.switch_to(frame, path.mask);
        let call = &self.cx.function.blocks[call as usize];
        for (&output, &result) in call.exit_operands.outputs().iter().zip(block.exit_operands.inputs()) {
            self.cx.lanes.copy(self.simd, output, &callee, result);
        }
        self.send(Path { frame, depth: path.depth - 1, ..*path }, call.next);
    }
}

#[cold]
fn too_deep(path: &Path) -> Stop {
    let (depth, most, memory) = (path.depth, limits::CALL_DEPTH, limits::CALL_BYTES >> 20);
    let limits =
        format!("{most} calls and {memory} MiB of registers and stacks for blocks that run together");
    Stop::new(
        FaultKind::StackOverflow,
        path.mask.first(),
        format!("calls are {depth} deep; the limits are {limits}"),
    )
}
