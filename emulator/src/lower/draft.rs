//! A function between decoding and slots: blocks of steps over any number of values.

use ptxemu_parser::ir::Register;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::execute::{Context, Handler, Operands, Operation, Stop};
use crate::lanes::{Class, Shape, Simd};
use crate::memory::Addressing;
use crate::program::{BlockId, Exit};

/// A virtual register: a part of one of the PTX's, a temporary, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value {
    index: u32,
    class: Class,
}

pub(crate) type Values = SmallVec<[Value; 4]>;

impl Value {
    pub(super) fn index(self) -> usize {
        self.index as usize
    }

    pub(crate) fn class(self) -> Class {
        self.class
    }
}

/// What a step depends on and does, besides turning its inputs into its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Nothing but the launch and the thread's place in its block. It can't fault.
    Pure,
    /// It depends on the block, the active lanes or the time, but may be dropped if its outputs are unused.
    Varying,
    /// It must run, but writes no guest memory.
    Reads,
    /// Anything else.
    Writes,
}

/// What the simplifier may know about a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Algebra {
    Opaque,
    Copy,
    /// A wrapping sum of 32 or 64 bits.
    Sum,
    /// A wrapping product of 32 or 64 bits.
    Product,
    /// A shift of 32 or 64 bits.
    ShiftLeft,
    /// From 32 bits to 64.
    Extend {
        signed: bool,
    },
    /// The 64-bit product of two 32-bit values.
    WideProduct {
        signed: bool,
    },
    /// It clears all but that many low bits.
    Mask {
        bits: u32,
    },
    /// A plain load, which honours [`Operands::lends`]. Its values have zeros above that many bits.
    Load {
        bits: u32,
    },
    /// A plain store.
    Store,
}

/// Whether a step's results depend on which NaN an input is.
pub(super) enum Nans {
    Seen,
    /// They don't. `careless` is a quicker handler whose NaNs may have any bits.
    Unseen {
        careless: Option<Box<dyn Handler>>,
    },
}

pub(super) struct Step {
    pub handler: Box<dyn Handler>,
    pub outputs: Values,
    pub inputs: Values,
    /// Present if the first two inputs are the base and index of an address.
    pub addressing: Option<Addressing>,
    pub effect: Effect,
    pub algebra: Algebra,
    pub nans: Nans,
    pub pc: u32,
}

impl Step {
    pub(super) fn new(
        handler: Box<dyn Handler>,
        effect: Effect,
        outputs: Values,
        inputs: Values,
        pc: u32,
    ) -> Self {
        Self {
            handler,
            outputs,
            inputs,
            addressing: None,
            effect,
            algebra: Algebra::Opaque,
            nans: Nans::Seen,
            pc,
        }
    }

    pub(super) fn copy(to: Value, from: Value, pc: u32) -> Self {
        assert_eq!(to.class, from.class);
        Self {
            algebra: Algebra::Copy,
            ..Self::new(Move.vectorized(), Effect::Pure, smallvec![to], smallvec![from], pc)
        }
    }
}

/// A block's exit with its operands.
pub(super) struct Ending {
    pub exit: Exit,
    pub outputs: Values,
    pub inputs: Values,
    pub addressing: Option<Addressing>,
    pub pc: u32,
}

impl Ending {
    pub(super) fn new(exit: Exit, inputs: Values, pc: u32) -> Self {
        Self { exit, outputs: Values::new(), inputs, addressing: None, pc }
    }
}

pub(super) struct DraftBlock {
    pub steps: Vec<Step>,
    pub ending: Ending,
    pub next: BlockId,
    pub instructions: u32,
    pub first_pc: u32,
}

impl DraftBlock {
    pub(super) fn successors(&self) -> impl Iterator<Item = usize> {
        let next = self.ending.exit.goes_on().then_some(self.next);
        next.into_iter().chain(self.ending.exit.targets().iter().copied()).map(|block| block as usize)
    }

    /// The inputs and outputs of each step, and last of the ending.
    pub(super) fn operands(&self) -> impl Iterator<Item = (&Values, &Values)> {
        let ending = (&self.ending.inputs, &self.ending.outputs);
        self.steps.iter().map(|step| (&step.inputs, &step.outputs)).chain([ending])
    }
}

#[derive(Default)]
pub(super) struct Draft {
    /// Constants, and whatever is hoisted beside them.
    pub prologue: Vec<Step>,
    /// Nothing jumps to the first.
    pub blocks: Vec<DraftBlock>,
    pub parameters: Values,
    pub results: Vec<Class>,
    /// The parts of each register that the code mentions, lowest first.
    pub registers: FxHashMap<Register, Values>,
    /// The frame's base and the stack's top, for a debugger.
    pub stack: Option<[Value; 2]>,
    pub polls: bool,
    pub forbids_packs: bool,
    pub uses_device_runtime: bool,
    /// How much of the limit on large parameters this function and those drafted before it have asked for.
    pub passed_bytes: u64,
    /// For each value, its bits if it is a constant.
    values: Vec<(Class, Option<u64>)>,
    constants: FxHashMap<(Class, u64), Value>,
}

impl Draft {
    pub(super) fn value_count(&self) -> usize {
        self.values.len()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = Value> {
        (0..).zip(&self.values).map(|(index, &(class, _))| Value { index, class })
    }

    pub(super) fn fresh(&mut self, class: Class) -> Value {
        self.values.push((class, None));
        Value { index: self.values.len() as u32 - 1, class }
    }

    pub(super) fn constant(&mut self, class: Class, bits: u64) -> Value {
        let bits = match class {
            Class::Wide => bits,
            Class::Narrow => u64::from(bits as u32),
            Class::Predicate => u32::from(bits != 0).wrapping_neg().into(),
        };
        *self.constants.entry((class, bits)).or_insert_with(|| {
            let value = Value { index: self.values.len() as u32, class };
            self.values.push((class, Some(bits)));
            self.prologue.push(Step::new(
                Constant(bits).vectorized(),
                Effect::Pure,
                smallvec![value],
                Values::new(),
                0,
            ));
            value
        })
    }

    pub(super) fn constant_bits(&self, value: Value) -> Option<u64> {
        self.values[value.index()].1
    }

    /// How many places write each value.
    pub(super) fn definitions(&self) -> Vec<u32> {
        let mut counts = vec![0; self.value_count()];
        let in_blocks = self.blocks.iter().flat_map(DraftBlock::operands).flat_map(|(_, outputs)| outputs);
        let in_prologue = self.prologue.iter().flat_map(|step| &step.outputs);
        in_blocks.chain(in_prologue).chain(&self.parameters).for_each(|value| counts[value.index()] += 1);
        counts
    }
}

struct Constant(u64);

impl Operation for Constant {
    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        cx.lanes.set_uniform(simd, operands.output(), self.0);
        Ok(())
    }
}

struct Move;

impl Operation for Move {
    #[inline(always)]
    fn shortcut(&self, simd: impl Simd, cx: &Context<'_>, operands: &Operands) -> bool {
        let (lanes, [source], output) = (&cx.lanes, operands.first(), operands.output());
        let known = lanes.shape(source) != Shape::VARYING && !lanes.blends(output);
        if known {
            lanes.set_affine::<u64>(simd, output, lanes.affine(source));
        }
        known
    }

    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let [source] = operands.first();
        cx.lanes.copy(simd, operands.output(), &cx.lanes, source);
        Ok(())
    }
}
