//! What an instruction's implementation is, and what it is given.

use super::{Context, Stop};
#[cfg(target_arch = "x86_64")]
use crate::lanes::Avx2;
use crate::lanes::{Portable, Simd, Slot};
use crate::memory::{AddressSlots, Addressing};

/// The slots of one operation.
///
/// An output may be the slot of an input, so an operation opens its sources first, and reads a warp's inputs before
/// it writes that warp's outputs. It writes every output in every active lane.
#[derive(Clone, Debug)]
pub(crate) struct Operands {
    /// Copies of the first few, to be had without a bounds check.
    first_inputs: [Slot; 4],
    first_output: Slot,
    output_count: u32,
    /// For an access, whose first three inputs are the base, the index and the top of the stack.
    pub addressing: Addressing,
    /// Whether a load may leave its output pointing at guest memory.
    pub lends: bool,
    slots: Box<[Slot]>,
}

impl Operands {
    pub(crate) fn new(outputs: &[Slot], inputs: &[Slot], addressing: Addressing) -> Self {
        Self {
            first_inputs: std::array::from_fn(|nth| inputs.get(nth).copied().unwrap_or_default()),
            first_output: outputs.first().copied().unwrap_or_default(),
            output_count: outputs.len() as u32,
            addressing,
            lends: false,
            slots: [outputs, inputs].concat().into(),
        }
    }

    /// The first `N` inputs, up to four.
    #[inline(always)]
    pub(crate) fn first<const N: usize>(&self) -> [Slot; N] {
        std::array::from_fn(|nth| self.first_inputs[nth])
    }

    /// The first output.
    #[inline(always)]
    pub(crate) fn output(&self) -> Slot {
        self.first_output
    }

    /// The input after the address, of an access that has one.
    #[inline(always)]
    pub(crate) fn first_datum(&self) -> Slot {
        self.first_inputs[3]
    }

    #[inline(always)]
    pub(crate) fn inputs(&self) -> &[Slot] {
        &self.slots[self.output_count as usize..]
    }

    #[inline(always)]
    pub(crate) fn outputs(&self) -> &[Slot] {
        &self.slots[..self.output_count as usize]
    }

    /// The address of an access.
    #[inline(always)]
    pub(crate) fn address(&self) -> AddressSlots<'_> {
        let [base, index, stack_top] = self.first();
        AddressSlots { base, index, stack_top, form: &self.addressing }
    }

    /// The inputs of an access that follow its address.
    #[inline(always)]
    pub(crate) fn data(&self) -> &[Slot] {
        &self.inputs()[3..]
    }
}

/// An implementation that is compiled for each set of vector instructions. Its methods must be `#[inline(always)]`.
pub(crate) trait Operation: Send + Sync + Sized + 'static {
    /// Does the work if it is next to none, and says whether it did. This is compiled apart from [`run`](Self::run),
    /// so that it doesn't pay for that one's stack frame; it should call nothing.
    #[inline(always)]
    fn shortcut(&self, _: impl Simd, _: &Context<'_>, _: &Operands) -> bool {
        false
    }

    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop>;

    fn vectorized(self) -> Box<dyn Handler> {
        Box::new(Vectorized(self))
    }
}

/// An implementation that is compiled once, for work that vector instructions wouldn't help.
pub(crate) fn scalar(
    run: impl Fn(&mut Context<'_>, &Operands) -> Result<(), Stop> + Send + Sync + 'static,
) -> Box<dyn Handler> {
    Box::new(Scalar(run))
}

/// An operation with its type erased: an entry point for each set of vector instructions.
pub(crate) trait Handler: Send + Sync {
    fn portable(&self, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop>;

    /// # Safety
    /// The host has the features that [`Simd::AVX2`] names.
    unsafe fn avx2(&self, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        self.portable(cx, operands)
    }
}

impl dyn Handler {
    #[inline(always)]
    pub(crate) fn run<S: Simd>(&self, _: S, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        // SAFETY: a value of `S` proves the features.
        if S::AVX2 { unsafe { self.avx2(cx, operands) } } else { self.portable(cx, operands) }
    }
}

struct Vectorized<O>(O);

impl<O: Operation> Handler for Vectorized<O> {
    fn portable(&self, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        if self.0.shortcut(Portable, cx, operands) { Ok(()) } else { self.0.run(Portable, cx, operands) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
    unsafe fn avx2(&self, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        #[inline(never)]
        fn run<O: Operation>(operation: &O, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
            operation.run(Avx2::enabled(), cx, operands)
        }
        if self.0.shortcut(Avx2::enabled(), cx, operands) { Ok(()) } else { run(&self.0, cx, operands) }
    }
}

struct Scalar<F>(F);

impl<F: Fn(&mut Context<'_>, &Operands) -> Result<(), Stop> + Send + Sync> Handler for Scalar<F> {
    fn portable(&self, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        self.0(cx, operands)
    }
}
