//! Programs that are small enough to model, and their PTX.

use std::fmt::{self, Display, Formatter};

pub(crate) const WORDS: usize = 6;
pub(crate) const WIDES: usize = 3;
pub(crate) const PREDICATES: usize = 3;
/// Words of the input buffer on each side of where its pointer points.
pub(crate) const REACH: u32 = 4096;
/// Words of shared memory for each thread, and of local memory.
pub(crate) const CELLS: u32 = 4;
/// Words that each thread leaves in the output buffer: its registers.
pub(crate) const RESULTS: usize = WORDS + 2 * WIDES + PREDICATES;

/// A 32-bit source.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Register(usize),
    Constant(u32),
    Special(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Instruction {
    /// A name such as `add.u32`, a destination, and two sources.
    Word(&'static str, usize, Source, Source),
    Mad(usize, [Source; 3]),
    Select(usize, Source, Source, usize),
    Compare(&'static str, usize, Source, Source),
    CompareWide(&'static str, usize, usize, usize),
    Logic(&'static str, usize, usize, usize),
    /// `mul.wide`, signed or not.
    Widen(bool, usize, Source, Source),
    /// A 64-bit operation; the last operand is a register, or else that constant.
    Wide(&'static str, usize, usize, Result<usize, u64>),
    Narrow(usize, usize),
    /// A word of the input, at a signed index that is first masked.
    Load {
        to: usize,
        index: usize,
        mask: u32,
        volatile: bool,
        /// How many words before it a first load reads, whose value is overwritten.
        before: Option<u32>,
    },
    /// One of the thread's own cells, which the low bits of a register pick.
    Cell {
        store: bool,
        shared: bool,
        generic: bool,
        value: usize,
        pick: Source,
    },
    Call(usize, Source),
    /// A barrier, which orders nothing that the program depends on.
    Wait,
}

/// A predicate, and whether it is negated.
pub(crate) type Guard = Option<(usize, bool)>;

#[derive(Clone, Debug)]
pub(crate) enum End {
    /// Falls through where the guard fails. A jump backwards costs fuel, and isn't taken without.
    Jump(Guard, usize),
    /// Forwards, by the low bits of a register.
    Switch(usize, [usize; 4]),
    /// Leaves the function, with its results in the case of the kernel.
    Leave(Guard),
    Exit(Guard),
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub instructions: Vec<(Guard, Instruction)>,
    pub end: End,
}

#[derive(Debug)]
pub(crate) struct Program {
    pub kernel: Vec<Block>,
    /// It gets a word in `r0` and gives one back there. It makes no calls, and has no cells.
    pub function: Vec<Block>,
    pub fuel: u32,
    pub wait: &'static str,
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

impl Display for Source {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(nth) => write!(f, "r{nth}"),
            Self::Constant(bits) => write!(f, "{bits}"),
            Self::Special(name) => write!(f, "%{name}"),
        }
    }
}

fn guard(guard: Guard) -> String {
    guard.map_or(String::new(), |(nth, negated)| format!("@{}p{nth} ", if negated { "!" } else { "" }))
}

impl Program {
    pub(crate) fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    /// Each use of a temporary gets new ones, as in a compiler's output, so that the simplifier has work to do.
    fn instruction(&self, f: &mut Formatter<'_>, on: &str, instruction: Instruction) -> fmt::Result {
        use Instruction::*;
        write!(f, "{{ .reg .b32 t<2>; .reg .b64 a<2>; ")?;
        match instruction {
            Word(name, to, a, b) => write!(f, "{on}{name} r{to}, {a}, {b};"),
            Mad(to, [a, b, c]) => write!(f, "{on}mad.lo.u32 r{to}, {a}, {b}, {c};"),
            Select(to, a, b, by) => write!(f, "mov.b32 t0, {a}; {on}selp.b32 r{to}, t0, {b}, p{by};"),
            Compare(name, to, a, b) => write!(f, "{on}setp.{name} p{to}, {a}, {b};"),
            CompareWide(name, to, a, b) => write!(f, "{on}setp.{name} p{to}, w{a}, w{b};"),
            Logic(name, to, a, b) => write!(f, "{on}{name}.pred p{to}, p{a}, !p{b};"),
            Widen(signed, to, a, b) => {
                write!(f, "{on}mul.wide.{}32 w{to}, {a}, {b};", if signed { 's' } else { 'u' })
            }
            Wide(name, to, a, Ok(b)) => write!(f, "{on}{name} w{to}, w{a}, w{b};"),
            Wide(name, to, a, Err(bits)) => write!(f, "{on}{name} w{to}, w{a}, {bits};"),
            Narrow(to, from) => write!(f, "{on}cvt.u32.u64 r{to}, w{from};"),
            Load { to, index, mask, volatile, before } => {
                match mask {
                    u32::MAX => write!(f, "mul.wide.s32 a0, r{index}, 4; ")?,
                    _ => write!(f, "and.b32 t0, r{index}, {mask}; mul.wide.u32 a0, t0, 4; ")?,
                }
                write!(f, "add.s64 a1, input, a0; ")?;
                if let Some(words) = before {
                    write!(f, "{on}ld.global.u32 r{to}, [a1+-{}]; ", 4 * words)?;
                }
                write!(f, "{on}ld{}.global.u32 r{to}, [a1];", if volatile { ".volatile" } else { "" })
            }
            Cell { store, shared, generic, value, pick } => {
                let (space, start, step) =
                    if shared { ("shared", "cells", 4 * self.threads()) } else { ("local", "frame", 4) };
                write!(f, "and.b32 t0, {pick}, {}; mad.lo.u32 t1, t0, {step}, {start}; ", CELLS - 1)?;
                write!(f, "cvt.u64.u32 a0, t1; cvta.{space}.u64 a1, a0; ")?;
                let (space, place) =
                    if generic { (String::new(), "a1") } else { (format!(".{space}"), "t1") };
                match store {
                    true => write!(f, "{on}st{space}.u32 [{place}], r{value};"),
                    false => write!(f, "{on}ld{space}.u32 r{value}, [{place}];"),
                }
            }
            Call(to, argument) => {
                write!(f, "mov.b32 t0, {argument}; {on}call (r{to}), function, (t0, input);")
            }
            Wait => write!(f, "{on}{};", self.wait),
        }?;
        writeln!(f, " }}")
    }

    fn body(&self, f: &mut Formatter<'_>, blocks: &[Block], start: &str) -> fmt::Result {
        writeln!(
            f,
            ".reg .b32 r<{WORDS}>, fuel, pick; .reg .b64 w<{WIDES}>; .reg .pred p<{PREDICATES}>, go;"
        )?;
        writeln!(f, "{start} mov.u32 fuel, {};", self.fuel)?;
        for (at, block) in blocks.iter().enumerate() {
            writeln!(f, "L{at}:")?;
            block
                .instructions
                .iter()
                .try_for_each(|&(on, instruction)| self.instruction(f, &guard(on), instruction))?;
            match block.end {
                End::Jump(on, to) if to <= at => {
                    writeln!(f, "setp.ne.u32 go, fuel, 0; @go sub.u32 fuel, fuel, 1;")?;
                    if on.is_some() {
                        writeln!(f, "and.pred go, go, {};", guard(on).trim_start_matches('@'))?;
                    }
                    writeln!(f, "@go bra L{to};")
                }
                End::Jump(on, to) => writeln!(f, "{}bra L{to};", guard(on)),
                End::Switch(by, [a, b, c, d]) => {
                    writeln!(
                        f,
                        "T{at}: .branchtargets L{a}, L{b}, L{c}, L{d}; and.b32 pick, r{by}, 3; brx.idx pick, T{at};"
                    )
                }
                End::Leave(on) => writeln!(f, "{}bra L{};", guard(on), blocks.len()),
                End::Exit(on) => writeln!(f, "{}exit;", guard(on)),
            }?;
        }
        writeln!(f, "L{}:", blocks.len())
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, ".version 8.0 .target sm_90 .address_size 64")?;
        writeln!(f, ".func (.reg .b32 result) function(.reg .b32 argument, .reg .b64 input) {{")?;
        self.body(f, &self.function, "mov.b32 r0, argument;")?;
        writeln!(f, "mov.b32 result, r0; ret; }}")?;

        writeln!(f, ".entry kernel(.param .u64 inputs, .param .u64 outputs) {{")?;
        writeln!(f, ".shared .u32 tile[{}]; .local .u32 stack[{CELLS}];", CELLS * self.threads())?;
        writeln!(f, ".reg .b64 input, output; .reg .b32 thread, block, cells, frame, truth;")?;
        writeln!(f, "ld.param.u64 input, [inputs]; ld.param.u64 output, [outputs];")?;
        writeln!(
            f,
            "mad.lo.u32 thread, %tid.z, %ntid.y, %tid.y; mad.lo.u32 thread, thread, %ntid.x, %tid.x;"
        )?;
        writeln!(f, "mov.u32 cells, tile; mad.lo.u32 cells, thread, 4, cells; mov.u32 frame, stack;")?;
        self.body(f, &self.kernel, "")?;
        writeln!(
            f,
            "mad.lo.u32 block, %ctaid.y, %nctaid.x, %ctaid.x; mad.lo.u32 block, block, {}, thread;",
            self.threads()
        )?;
        writeln!(f, "mad.wide.u32 output, block, 4, output;")?;
        let row = 4 * self.threads() * self.grid.iter().product::<u32>();
        let words = (0..WORDS).map(|nth| format!("mov.b32 truth, r{nth};"));
        let halves = (0..WIDES)
            .flat_map(|nth| ["{truth, _}", "{_, truth}"].map(|half| format!("mov.b64 {half}, w{nth};")));
        let truths = (0..PREDICATES).map(|nth| format!("selp.b32 truth, 1, 0, p{nth};"));
        for (nth, result) in (0..).zip(words.chain(halves).chain(truths)) {
            writeln!(f, "{result} st.global.u32 [output+{}], truth;", nth * row)?;
        }
        writeln!(f, "}}")
    }
}
