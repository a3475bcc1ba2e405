//! Makes programs that lean on the fast paths' edges: values that are nearly affine, and sums that nearly wrap.

use fastrand::Rng;

use crate::program::*;

const SPECIALS: &[&str] =
    &["tid.x", "tid.x", "tid.y", "tid.z", "ctaid.x", "ctaid.y", "ntid.x", "laneid", "warpid"];
const ARITHMETIC: &[&str] =
    &["add.u32", "add.u32", "sub.u32", "mul.lo.u32", "and.b32", "or.b32", "xor.b32", "min.s32", "max.u32"];
const SHIFTS: &[&str] = &["shl.b32", "shr.u32", "shr.s32"];
const BLOCKS: &[[u32; 3]] = &[
    [1, 1, 1],
    [7, 1, 1],
    [32, 1, 1],
    [33, 1, 1],
    [64, 1, 1],
    [100, 1, 1],
    [256, 1, 1],
    [300, 1, 1],
    [16, 16, 1],
    [32, 9, 1],
    [8, 5, 1],
    [5, 7, 3],
    [64, 5, 1],
    [1, 40, 1],
    [24, 1, 3],
    [40, 8, 1],
];

struct Maker {
    rng: Rng,
    /// Whether loads may be out of bounds.
    reckless: bool,
}

pub(crate) fn program(seed: u64) -> Program {
    let mut maker = Maker { rng: Rng::with_seed(seed), reckless: seed.is_multiple_of(4) };
    Program {
        kernel: maker.blocks(10, true),
        function: maker.blocks(4, false),
        fuel: maker.pick(&[2, 5, 40]),
        wait: maker.pick(&["barrier.sync 0", "bar.warp.sync -1"]),
        grid: maker.pick(&[[1, 1, 1], [2, 1, 1], [2, 2, 1], [5, 1, 1]]),
        block: maker.pick(BLOCKS),
    }
}

impl Maker {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn constant(&mut self) -> u32 {
        let near = self.pick(&[0u32, 0, 0, 32, 64, 256, 1 << 16, 1 << 31]);
        match self.rng.u32(..4) {
            0 => near.wrapping_sub(self.rng.u32(..3)),
            1 => near.wrapping_sub(self.rng.u32(..100)),
            2 => near + self.rng.u32(..40),
            _ => ((1 << self.rng.u32(..9)) - self.rng.u32(..2)) << self.rng.u32(..6),
        }
    }

    fn source(&mut self) -> Source {
        match self.rng.u32(..5) {
            0 => Source::Special(self.pick(SPECIALS)),
            1 => Source::Constant(self.constant()),
            _ => Source::Register(self.rng.usize(..WORDS)),
        }
    }

    /// More often a constant, so that results stay affine.
    fn second(&mut self) -> Source {
        if self.rng.bool() { Source::Constant(self.constant()) } else { self.source() }
    }

    fn guard(&mut self, percent: u32) -> Guard {
        (self.rng.u32(..100) < percent).then(|| (self.rng.usize(..PREDICATES), self.rng.bool()))
    }

    fn comparison(&mut self) -> Instruction {
        let name = self.pick(&["eq.u32", "ne.u32", "lt.u32", "ge.u32", "le.s32", "gt.s32", "lt.s32"]);
        Instruction::Compare(name, self.rng.usize(..PREDICATES), self.source(), self.second())
    }

    fn instruction(&mut self, in_kernel: bool) -> Instruction {
        use Instruction::*;
        let ([word, other], [wide, wide_a, wide_b]) =
            ([(); 2].map(|()| self.rng.usize(..WORDS)), [(); 3].map(|()| self.rng.usize(..WIDES)));
        let [truth, truth_a, truth_b] = [(); 3].map(|()| self.rng.usize(..PREDICATES));
        match self.rng.u32(..if in_kernel { 25 } else { 21 }) {
            0..=4 => Word(self.pick(ARITHMETIC), word, self.source(), self.second()),
            5 | 6 => Word(
                self.pick(SHIFTS),
                word,
                self.source(),
                Source::Constant(self.pick(&[1, 2, 3, 5, 5, 8, 31, 32])),
            ),
            7 => Mad(word, [self.source(), self.second(), self.source()]),
            8 => Select(word, self.source(), self.second(), truth),
            9 | 10 => self.comparison(),
            11 => CompareWide(self.pick(&["lt.u64", "lt.s64", "ne.u64"]), truth, wide_a, wide_b),
            12 => Logic(self.pick(&["and", "or", "xor"]), truth, truth_a, truth_b),
            13 | 14 => Widen(self.rng.bool(), wide, self.source(), self.second()),
            15 => {
                let constant = self.constant() as i32 as u64;
                let last = if self.rng.bool() {
                    Ok(wide_b)
                } else {
                    Err(constant.rotate_left(self.pick(&[0, 0, 32])))
                };
                Wide(
                    self.pick(&["add.u64", "sub.u64", "mul.lo.u64", "and.b64", "or.b64"]),
                    wide,
                    wide_a,
                    last,
                )
            }
            16 => Wide(
                self.pick(&["shl.b64", "shr.u64", "shr.s64"]),
                wide,
                wide_a,
                Err(self.pick(&[2, 5, 31, 33, 62])),
            ),
            17 => Narrow(word, wide),
            18 | 19 => {
                let mask = if self.reckless { u32::MAX } else { self.pick(&[REACH - 1, REACH - 1, 31]) };
                Load {
                    to: word,
                    index: other,
                    mask,
                    volatile: self.rng.u32(..4) == 0,
                    before: self.rng.bool().then(|| self.rng.u32(..9)),
                }
            }
            20 => Wait,
            21 => Call(word, self.source()),
            _ => Cell {
                store: self.rng.bool(),
                shared: self.rng.bool(),
                generic: self.rng.bool(),
                value: word,
                pick: self.second(),
            },
        }
    }

    fn blocks(&mut self, most: usize, in_kernel: bool) -> Vec<Block> {
        let count = self.rng.usize(1..=most);
        let mut blocks: Vec<_> = (0..count).map(|at| self.block(at, count, in_kernel)).collect();
        // Most registers start as thread numbers; the rest are read before they are written.
        for nth in 1..WORDS - 1 {
            let start = Instruction::Word(
                "add.u32",
                nth,
                Source::Special(self.pick(SPECIALS)),
                Source::Constant(self.rng.u32(..3)),
            );
            blocks[0].instructions.insert(0, (None, start));
        }
        blocks
    }

    fn block(&mut self, at: usize, count: usize, in_kernel: bool) -> Block {
        let mut instructions: Vec<_> =
            (0..self.rng.usize(..7)).map(|_| (self.guard(15), self.instruction(in_kernel))).collect();
        instructions.push((None, self.comparison()));
        let end = match self.rng.u32(..20) {
            0 => End::Exit(self.guard(100)),
            1 => End::Leave(self.guard(100)),
            2 | 3 => End::Switch(self.rng.usize(..WORDS), [(); 4].map(|()| self.rng.usize(at + 1..=count))),
            4..=9 => End::Jump(self.guard(80), self.rng.usize(..=at)),
            _ => End::Jump(self.guard(85), self.rng.usize(at + 1..=count)),
        };
        Block { instructions, end }
    }
}
