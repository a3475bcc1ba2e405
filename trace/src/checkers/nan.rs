//! Where NaNs and infinities begin.

use std::any::Any;

use ptxemu_parser::ir::{Instruction, Opcode, Type};

use super::flow::ones;
use super::{CallStacks, Checker, Finding, Findings};
use crate::lanes::each_lane;
use crate::{Dim3, LaunchInfo, Site, Subscription, TraceEvent, TraceGenerator, WantedOperands, forked};

/// Finds the instructions that turn finite operands into a NaN or an infinity. Those that only pass one on are left
/// out. Correct code makes infinities too.
#[derive(Default)]
pub struct Nan {
    stacks: Option<CallStacks>,
    findings: Findings,
}

/// How a register holds floats.
#[derive(Clone, Copy)]
struct Format {
    count: u32,
    bits: u32,
    /// The least magnitude that isn't finite.
    limit: u64,
    has_infinity: bool,
}

impl Format {
    /// `None` for a type whose values are all finite. A matrix's fragments are `packed` into whole registers.
    fn of(ty: Type, packed: bool) -> Option<Self> {
        use Type::*;
        let (bits, limit) = match ty {
            F64 => (64, 0x7ff << 52),
            F32 | F32x2 | Tf32 => (32, 0xff << 23),
            F16 | F16x2 => (16, 0x1f << 10),
            Bf16 | Bf16x2 => (16, 0xff << 7),
            E5m2 | E5m2x2 => (8, 0x1f << 2),
            E4m3 | E4m3x2 => (8, 0x7f),
            _ => return None,
        };
        let width = if packed { ty.bits().max(32) } else { ty.bits() };
        Some(Self { count: width / bits, bits, limit, has_infinity: !matches!(ty, E4m3 | E4m3x2) })
    }

    fn magnitude(self, value: u64, element: u32) -> u64 {
        value >> (element * self.bits) & ones(self.bits - 1)
    }

    /// A bit for each element that isn't finite.
    fn specials(self, value: u64) -> u32 {
        (0..self.count).fold(0, |all, nth| all | u32::from(self.magnitude(value, nth) >= self.limit) << nth)
    }
}

/// The format of an operand, if the instruction is one that can overflow or be invalid.
fn format(instruction: &Instruction, operand: usize) -> Option<Format> {
    use Opcode::*;
    match instruction.opcode()? {
        Add | Sub | Mul | Mad | Fma | Div | Rcp | Sqrt | Rsqrt | Lg2 | Ex2 => {
            Format::of(instruction.types().next()?, false)
        }
        Cvt => Format::of(instruction.types().nth(operand.min(1))?, false),
        Mma => Format::of(instruction.types().nth(operand)?, true),
        _ => None,
    }
}

/// For each lane, the elements of the result that a source which isn't finite accounts for.
fn excuses(event: &TraceEvent<'_>, result: Format) -> [u32; 32] {
    let (instruction, mut excuses) = (event.instruction, [0; 32]);
    for (operand, format) in
        (1..instruction.operands.len()).filter_map(|nth| Some((nth, format(instruction, nth)?)))
    {
        for values in (0..).map_while(|part| event.source(operand, part)) {
            for (lane, specials) in
                each_lane(event.active.data).map(|lane| (lane, format.specials(values[lane])))
            {
                match instruction.opcode() {
                    _ if specials == 0 => {}
                    Some(Opcode::Mma) => return [u32::MAX; 32],
                    _ if format.count == result.count => excuses[lane] |= specials,
                    // Two sources are packed, the first of them highest.
                    _ => excuses[lane] |= 4 >> operand,
                }
            }
        }
    }
    excuses
}

impl TraceGenerator for Nan {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        self.stacks = Some(CallStacks::new(launch));
        self.findings.begin_launch();
    }

    fn subscribe(&self, site: &Site<'_>) -> Subscription {
        Subscription { before: CallStacks::wants(site), after: format(site.instruction, 0).is_some() }
    }

    fn operands(&self, site: &Site<'_>) -> WantedOperands {
        match format(site.instruction, 0) {
            Some(_) => WantedOperands::sources(1..site.instruction.operands.len()).with_results([0]),
            None => WantedOperands::NONE,
        }
    }

    fn event(&mut self, event: &TraceEvent<'_>) {
        self.stacks.iter_mut().for_each(|stacks| stacks.event(event));
    }

    fn post_event(&mut self, event: &TraceEvent<'_>) {
        let (Some(stacks), Some(format)) = (&self.stacks, format(event.instruction, 0)) else { return };
        let mut excused = None;
        for values in (0..).map_while(|part| event.result(0, part)) {
            for lane in each_lane(event.active.data).filter(|&lane| format.specials(values[lane]) != 0) {
                let new = format.specials(values[lane])
                    & !excused.get_or_insert_with(|| excuses(event, format))[lane];
                if new == 0 {
                    continue;
                }
                self.findings.add("nan", [event.pc; 2], 1, || {
                    let is_infinite = format.has_infinity
                        && format.magnitude(values[lane], new.trailing_zeros()) == format.limit;
                    let (name, what) =
                        (event.instruction.name(), if is_infinite { "an infinity" } else { "a NaN" });
                    let involved = stacks.involved("origin", stacks.spot(event, lane));
                    Finding::new("nan", format!("`{name}` makes {what} from finite operands"), [involved])
                });
            }
        }
    }

    fn end_block(&mut self, block_id: Dim3) {
        self.stacks.iter_mut().for_each(|stacks| stacks.end_block(block_id));
    }

    fn found(&self) -> &[Finding] {
        self.findings.in_order()
    }

    fn fork(&self) -> Option<Box<dyn TraceGenerator>> {
        Some(Box::new(Self { stacks: self.stacks.clone(), findings: Findings::default() }))
    }

    fn merge(&mut self, fork: Box<dyn Any>) {
        self.findings.merge(forked::<Self>(fork).findings);
    }
}

impl Checker for Nan {
    fn findings(&self) -> Vec<Finding> {
        self.findings.to_vec()
    }
}
