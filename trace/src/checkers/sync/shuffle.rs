//! Which lanes a shuffle reads.

use ptxemu_parser::ir::Flag;

use crate::TraceEvent;
use crate::checkers::meetings::each_lane;

/// The operands that choose the lanes.
pub(super) const OPERANDS: [usize; 2] = [2, 3];

/// Each of these lanes, with the one that it reads.
pub(super) fn sources(
    event: &TraceEvent<'_>,
    mode: Flag,
    lanes: u32,
) -> impl Iterator<Item = (usize, usize)> {
    let [offsets, controls] = OPERANDS.map(|operand| event.source(operand, 0).unwrap_or_default());
    each_lane(lanes).map(move |lane| {
        let [offset, clamp, segment] =
            [offsets[lane], controls[lane], controls[lane] >> 8].map(|it| it as usize & 31);
        let limit = lane & segment | clamp & !segment;
        let source = match mode {
            Flag::Up => lane.checked_sub(offset).filter(|&source| source >= limit),
            Flag::Down => Some(lane + offset).filter(|&source| source <= limit),
            Flag::Bfly => Some(lane ^ offset).filter(|&source| source <= limit),
            _ => Some(lane & segment | offset & !segment).filter(|&source| source <= limit),
        };
        (lane, source.unwrap_or(lane))
    })
}
