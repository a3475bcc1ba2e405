//! Runs a program one thread at a time, with nothing in common with the emulator.

use crate::program::*;

enum Stop {
    Exit,
    OutOfBounds,
}

#[derive(Default)]
struct Registers {
    words: [u32; WORDS],
    wides: [u64; WIDES],
    predicates: [bool; PREDICATES],
}

struct Thread<'a> {
    program: &'a Program,
    input: &'a [u32],
    block: u32,
    thread: u32,
    /// Local, then shared.
    cells: [[u32; CELLS as usize]; 2],
}

/// The output buffer, or `None` if some thread loads out of bounds.
pub(crate) fn run(program: &Program, input: &[u32]) -> Option<Vec<u32>> {
    let threads = program.threads() * program.grid.iter().product::<u32>();
    let mut output = vec![0; RESULTS * threads as usize];
    for nth in 0..threads {
        let (block, thread) = (nth / program.threads(), nth % program.threads());
        match (Thread { program, input, block, thread, cells: Default::default() })
            .function(&program.kernel, 0)
        {
            Ok(Registers { words, wides, predicates }) => {
                let halves = wides.into_iter().flat_map(|wide| [wide as u32, (wide >> 32) as u32]);
                let results = words.into_iter().chain(halves).chain(predicates.map(u32::from));
                results
                    .enumerate()
                    .for_each(|(row, result)| output[row * threads as usize + nth as usize] = result);
            }
            Err(Stop::Exit) => {}
            Err(Stop::OutOfBounds) => return None,
        }
    }
    Some(output)
}

impl Thread<'_> {
    fn function(&mut self, blocks: &[Block], argument: u32) -> Result<Registers, Stop> {
        let (mut registers, mut fuel, mut at) = (Registers::default(), self.program.fuel, 0);
        registers.words[0] = argument;
        let holds = |registers: &Registers, guard: Guard| {
            guard.is_none_or(|(nth, negated)| registers.predicates[nth] != negated)
        };
        while let Some(block) = blocks.get(at) {
            for &(guard, instruction) in &block.instructions {
                if holds(&registers, guard) {
                    self.execute(&mut registers, instruction)?;
                }
            }
            at = match block.end {
                End::Jump(guard, to) if to <= at => {
                    let has_fuel = fuel != 0;
                    fuel = fuel.saturating_sub(1);
                    if has_fuel && holds(&registers, guard) { to } else { at + 1 }
                }
                End::Jump(guard, to) if holds(&registers, guard) => to,
                End::Switch(by, targets) => targets[registers.words[by] as usize % 4],
                End::Leave(guard) if holds(&registers, guard) => blocks.len(),
                End::Exit(guard) if holds(&registers, guard) => return Err(Stop::Exit),
                _ => at + 1,
            };
        }
        Ok(registers)
    }

    fn special(&self, name: &str) -> u32 {
        let ([x, y, _], thread) = (self.program.block, self.thread);
        match name {
            "tid.x" => thread % x,
            "tid.y" => thread / x % y,
            "tid.z" => thread / x / y,
            "ctaid.x" => self.block % self.program.grid[0],
            "ctaid.y" => self.block / self.program.grid[0],
            "ntid.x" => x,
            "laneid" => thread % 32,
            "warpid" => thread / 32,
            _ => unreachable!("{name}"),
        }
    }

    fn execute(&mut self, registers: &mut Registers, instruction: Instruction) -> Result<(), Stop> {
        use Instruction::*;
        let (before, Registers { words, wides, predicates }) = (registers.words, registers);
        let read = |source| match source {
            Source::Register(nth) => before[nth],
            Source::Constant(bits) => bits,
            Source::Special(name) => self.special(name),
        };
        match instruction {
            Word(name, to, a, b) => words[to] = arithmetic(name, read(a).into(), read(b).into()) as u32,
            Mad(to, [a, b, c]) => words[to] = read(a).wrapping_mul(read(b)).wrapping_add(read(c)),
            Select(to, a, b, by) => words[to] = read(if predicates[by] { a } else { b }),
            Compare(name, to, a, b) => predicates[to] = arithmetic(name, read(a).into(), read(b).into()) != 0,
            CompareWide(name, to, a, b) => predicates[to] = arithmetic(name, wides[a], wides[b]) != 0,
            Logic(name, to, a, b) => {
                predicates[to] = arithmetic(name, predicates[a].into(), (!predicates[b]).into()) != 0
            }
            Widen(signed, to, a, b) => {
                wides[to] =
                    arithmetic(if signed { "mul.s32" } else { "mul.u32" }, read(a).into(), read(b).into())
            }
            Wide(name, to, a, b) => {
                wides[to] = arithmetic(name, wides[a], b.map_or_else(|bits| bits, |nth| wides[nth]))
            }
            Narrow(to, from) => words[to] = wides[from] as u32,
            Load { to, index, mask, before, .. } => {
                let nth = (words[index] & mask).wrapping_add(REACH) as usize;
                nth.checked_sub(before.unwrap_or(0) as usize).ok_or(Stop::OutOfBounds)?;
                words[to] = *self.input.get(nth).ok_or(Stop::OutOfBounds)?;
            }
            Cell { store, shared, value, pick, .. } => {
                let nth = (read(pick) % CELLS) as usize;
                let cell = &mut self.cells[usize::from(shared)][nth];
                if store { *cell = words[value] } else { words[value] = *cell }
            }
            Call(to, argument) => words[to] = self.function(&self.program.function, read(argument))?.words[0],
            Wait => {}
        }
        Ok(())
    }
}

/// An operation on the numbers that the bits stand for, cut to 64 bits.
fn arithmetic(name: &str, a: u64, b: u64) -> u64 {
    let number = |bits: u64| match name.rsplit('.').next() {
        Some("s32") => i128::from(bits as i32),
        Some("s64") => i128::from(bits as i64),
        _ => i128::from(bits),
    };
    let (a, b) = (number(a), number(b));
    (match name.split('.').next().unwrap() {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a.wrapping_mul(b),
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "min" => a.min(b),
        "max" => a.max(b),
        "shl" => a << b,
        "shr" => a >> b,
        "eq" => (a == b).into(),
        "ne" => (a != b).into(),
        "lt" => (a < b).into(),
        "le" => (a <= b).into(),
        "gt" => (a > b).into(),
        "ge" => (a >= b).into(),
        other => unreachable!("{other}"),
    }) as u64
}
