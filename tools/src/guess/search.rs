//! The order in which guesses are tried.

use super::arguments::{Lengths, Scale, arguments};
use super::roles::Parameter;
use super::trial::try_out;
use super::{Choice, Guesser, USUAL_SHARED_BYTES};
use crate::emulator::{FaultKind, Options};
use crate::trace::Dim3;
use crate::{Error, Flags, LaunchFile, Result, demangle};

const SMALLEST: Scale = Scale { count: 8, side: 8, zeros: false };
const SCALES: [Scale; 4] = [
    Scale { count: 1024, side: 64, zeros: false },
    Scale { count: 64, side: 64, zeros: false },
    SMALLEST,
    Scale { count: 1024, side: 64, zeros: true },
];
const CUBE_SIDE: u64 = 16;
const MAX_BLOCKS_AN_AXIS: u64 = 8;

/// The memory that a trial has.
#[derive(Clone, Copy)]
struct Room {
    elements: u64,
    shared_bytes: u32,
}

const USUAL_ROOM: Room = Room { elements: 1 << 16, shared_bytes: USUAL_SHARED_BYTES };
const MOST_ROOM: Room = Room { elements: 1 << 21, shared_bytes: 227 << 10 };

impl Guesser<'_> {
    /// The first candidate that runs, or else the likeliest.
    pub(super) fn search(&self, options: &Options) -> Result<Choice> {
        self.refuse_tensor_maps()?;
        let blocks = self.blocks();
        let (mut tried, mut rejected, mut was_slow) = (Vec::new(), Vec::new(), false);
        for scale in SCALES {
            for (index, &block) in blocks.iter().enumerate() {
                // Slow trials are what makes a person wait, so only the smallest launch may follow one.
                let smallest = scale == SMALLEST && index + 1 == blocks.len();
                let flags = self.candidate(scale, block, USUAL_ROOM);
                if (was_slow && !smallest) || tried.contains(&flags) {
                    continue;
                }
                let mut outcome = self.fitted(scale, block, USUAL_ROOM, options);
                if outcome.as_ref().is_err_and(|error| fault_kind(error) == Some(FaultKind::OutOfBounds)) {
                    outcome = self.fitted(scale, block, MOST_ROOM, options);
                }
                let error = match outcome {
                    Ok(fitted) => return Ok(Choice { flags: fitted, rejected, failed: false }),
                    Err(error) => error,
                };
                match fault_kind(&error) {
                    // That is not the guess's fault, and no other would do better.
                    Some(FaultKind::Unsupported) => return Ok(Choice { flags, rejected, failed: false }),
                    Some(FaultKind::Timeout | FaultKind::Interrupted) => was_slow = true,
                    _ => {}
                }
                rejected.push(error);
                tried.push(flags);
            }
        }
        Ok(Choice { flags: tried.swap_remove(0), rejected, failed: true })
    }

    /// The candidate with its buffers cut to what it reaches, if it runs.
    fn fitted(&self, scale: Scale, block: Dim3, room: Room, options: &Options) -> Result<Flags> {
        let flags = self.candidate(scale, block, room);
        let reached = try_out(&LaunchFile::from_flags(self.ptx, self.kernel, &flags)?, options)?;
        Ok(Flags {
            args: arguments(&self.parameters, self.for_rank(scale), Lengths::Reached(&reached)),
            ..flags
        })
    }

    fn candidate(&self, scale: Scale, block: Dim3, room: Room) -> Flags {
        let scale = self.for_rank(scale);
        let shape = self.shaped(block, scale.count, MAX_BLOCKS_AN_AXIS, room.shared_bytes);
        Flags { args: arguments(&self.parameters, scale, Lengths::All(room.elements)), ..shape }
    }

    /// On a square or a cube, every size is a side.
    fn for_rank(&self, scale: Scale) -> Scale {
        let side = match self.shapes.rank() {
            1 => return scale,
            2 => scale.side,
            _ => scale.side.min(CUBE_SIDE),
        };
        Scale { count: side, side, ..scale }
    }

    fn refuse_tensor_maps(&self) -> Result<()> {
        let (module, is_map) = (self.ptx.module(), |each: &Parameter| matches!(each, Parameter::TensorMap));
        let Some(position) = self.parameters.iter().position(is_map) else { return Ok(()) };
        let kernel = &module[self.kernel];
        let error =
            Error::new(format!("`{}` takes a tensor map, which can't be guessed", demangle(&kernel.name)));
        let place = self.ptx.place(module[kernel.parameters[position]].span);
        Err(error.at(&place).help("write a launch file, or give every argument with --arg"))
    }
}

fn fault_kind(error: &Error) -> Option<FaultKind> {
    error.fault().map(|fault| fault.kind)
}
