//! Which lane a shuffle reads.

use ptxemu_parser::ir::{Flag, Instruction};

/// The operands that choose it: `b`, an offset or a lane, and `c`, a clamp below a mask of the segment's bits.
pub(super) const OPERANDS: [usize; 2] = [2, 3];

pub(super) fn mode(shuffle: &Instruction) -> Flag {
    [Flag::Up, Flag::Down, Flag::Bfly].into_iter().find(|&mode| shuffle.has(mode)).unwrap_or(Flag::Idx)
}

/// The lane that `lane` reads, given its values of [`OPERANDS`].
pub(super) fn source(mode: Flag, lane: usize, [b, c]: [u64; 2]) -> usize {
    let [offset, clamp, segment] = [b, c, c >> 8].map(|it| it as usize & 31);
    let limit = lane & segment | clamp & !segment;
    let source = match mode {
        Flag::Up => lane.checked_sub(offset).filter(|&source| source >= limit),
        Flag::Down => Some(lane + offset).filter(|&source| source <= limit),
        Flag::Bfly => Some(lane ^ offset).filter(|&source| source <= limit),
        _ => Some(lane & segment | offset & !segment).filter(|&source| source <= limit),
    };
    source.unwrap_or(lane)
}
