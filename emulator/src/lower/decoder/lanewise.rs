//! Maps a pure function of one lane over the gang. That is all that most instructions are.

use std::marker::PhantomData;

use ptxemu_parser::ir::Type;

use super::{Decoded, Decoder, Item};
use crate::execute::{Context, Operands, Operation, Stop, scalar};
use crate::lanes::{Affine, Bits, Class, Lane, Lanes, Mask, Portable, Row, Shape, Simd, Slot, WARP};
use crate::lower::draft::Nans;
use crate::lower::{Effect, Value};

/// A function from `N` lane values to one. It is also given the garbage in idle lanes, so it must never panic.
/// To be vectorized it must be inlined, and be free of loops and of branches that can't become selects.
pub(crate) trait LaneFn<Arguments, const N: usize>: Send + Sync + 'static {
    type Output: Lane;
    const TYPES: [Type; N];

    fn on_bits(&self, bits: [u64; N]) -> u64;
    fn on_lanes(&self, simd: impl Simd, lanes: &Lanes<'_>, output: Slot, inputs: [Slot; N]);
}

macro_rules! lane_fn {
    ($count:literal: $($name:ident $Argument:ident),*) => {
        impl<F, R: Lane, $($Argument: Lane),*> LaneFn<fn($($Argument),*) -> R, $count> for F
        where
            F: Fn($($Argument),*) -> R + Copy + Send + Sync + 'static,
        {
            type Output = R;
            const TYPES: [Type; $count] = [$($Argument::TYPE),*];

            #[inline(always)]
            fn on_bits(&self, [$($name),*]: [u64; $count]) -> u64 {
                self($($Argument::from_raw($name)),*).into_raw()
            }

            #[inline(always)]
            fn on_lanes(&self, simd: impl Simd, lanes: &Lanes<'_>, output: Slot, [$($name),*]: [Slot; $count]) {
                // A copy, so that the compiler needn't read what it captures again after each store.
                let function = *self;
                $(let $name = lanes.source::<$Argument>(simd, $name);)*
                let dest = lanes.dest::<R>(simd, output);
                for warp in lanes.span() {
                    $(let $name = $name.row(simd, warp);)*
                    let mut row = Row::default();
                    for lane in 0..WARP {
                        row[lane] = function($($Argument::from_word($name[lane])),*).into_word();
                    }
                    dest.put(simd, warp, row);
                }
            }
        }
    };
}

lane_fn!(1: a A);
lane_fn!(2: a A, b B);
lane_fn!(3: a A, b B, c C);
lane_fn!(4: a A, b B, c C, d D);

/// A result that a rule worked out from affine inputs, without looking at lanes.
pub(crate) enum Known {
    Affine(Affine),
    Predicate(Mask),
}

impl Known {
    /// A predicate that is the same in every lane.
    #[inline(always)]
    pub(crate) fn truth(holds: bool) -> Self {
        Self::Affine(Affine::uniform(holds.into_raw()))
    }
}

impl From<Affine> for Known {
    #[inline(always)]
    fn from(affine: Affine) -> Self {
        Self::Affine(affine)
    }
}

struct Lanewise<F, Rule, Arguments, const N: usize> {
    function: F,
    rule: Rule,
    arguments: PhantomData<Arguments>,
}

impl<F, Rule, Arguments, const N: usize> Operation for Lanewise<F, Rule, Arguments, N>
where
    F: LaneFn<Arguments, N>,
    Rule: Fn(&Lanes<'_>, [Affine; N]) -> Option<Known> + Send + Sync + 'static,
    Arguments: Send + Sync + 'static,
{
    #[inline(always)]
    fn shortcut(&self, simd: impl Simd, cx: &Context<'_>, operands: &Operands) -> bool {
        let (lanes, inputs, output) = (&cx.lanes, operands.first::<N>(), operands.output());
        let uniform = shape_of(lanes, inputs) == Shape::UNIFORM && !lanes.blends(output);
        if uniform {
            lanes.set_uniform(
                simd,
                output,
                self.function.on_bits(std::array::from_fn(|nth| lanes.affine(inputs[nth]).base)),
            );
        }
        uniform
    }

    #[inline(always)]
    fn run(&self, simd: impl Simd, cx: &mut Context<'_>, operands: &Operands) -> Result<(), Stop> {
        let (lanes, inputs, output) = (&cx.lanes, operands.first::<N>(), operands.output());
        let by_rule = shape_of(lanes, inputs) != Shape::VARYING
            && (F::Output::CLASS == Class::Predicate || !lanes.blends(output));
        let known = if by_rule {
            (self.rule)(lanes, std::array::from_fn(|nth| lanes.affine(inputs[nth])))
        } else {
            None
        };
        match known {
            Some(Known::Affine(value)) if !lanes.blends(output) => {
                lanes.set_affine::<F::Output>(simd, output, value)
            }
            Some(Known::Affine(truth)) => {
                lanes.set_predicate(output, Mask::from_words(|_| truth.base as u32))
            }
            Some(Known::Predicate(mask)) => lanes.set_predicate(output, mask),
            None => self.function.on_lanes(simd, lanes, output, inputs),
        }
        Ok(())
    }
}

#[inline(always)]
fn shape_of<const N: usize>(lanes: &Lanes<'_>, slots: [Slot; N]) -> Shape {
    slots.iter().fold(Shape::UNIFORM, |shape, &slot| shape | lanes.shape(slot))
}

impl Decoder<'_, '_> {
    /// The whole instruction is `function`: its first operand gets the result for the others.
    pub(crate) fn map<A: Send + Sync + 'static, const N: usize, F: LaneFn<A, N>>(
        &mut self,
        function: F,
    ) -> Decoded {
        self.map_with_rule(function, |_, _| None)
    }

    /// As [`map`](Self::map), with a rule for affine inputs: see [`apply_with_rule`](Self::apply_with_rule).
    pub(crate) fn map_with_rule<A: Send + Sync + 'static, const N: usize, F: LaneFn<A, N>>(
        &mut self,
        function: F,
        rule: impl Fn(&Lanes<'_>, [Affine; N]) -> Option<Known> + Send + Sync + 'static,
    ) -> Decoded {
        self.result::<F::Output>(|d| {
            d.sources(F::TYPES).map(|inputs| d.apply_with_rule(function, rule, inputs))
        })
    }

    /// As [`map`](Self::map), one active lane at a time: see [`apply_scalar`](Self::apply_scalar).
    pub(crate) fn map_scalar<A, const N: usize, F: LaneFn<A, N>>(&mut self, function: F) -> Decoded {
        self.result::<F::Output>(|d| d.sources(F::TYPES).map(|inputs| d.apply_scalar(function, inputs)))
    }

    /// Takes the next operands, and reads them.
    pub(crate) fn sources<const N: usize>(&mut self, types: [Type; N]) -> Decoded<[Value; N]> {
        // Any value will do to fill the array with.
        let mut values = [self.stack_top(); N];
        for (value, ty) in values.iter_mut().zip(types) {
            *value = self.source(ty)?;
        }
        Ok(values)
    }

    /// The value that `function` makes from others, vectorized.
    pub(crate) fn apply<A: Send + Sync + 'static, const N: usize>(
        &mut self,
        function: impl LaneFn<A, N>,
        inputs: [Value; N],
    ) -> Value {
        self.apply_with_rule(function, |_, _| None, inputs)
    }

    /// As [`apply`](Self::apply). If every input is affine, `rule` may give the result; it must agree with `function`
    /// in every active lane.
    pub(crate) fn apply_with_rule<A: Send + Sync + 'static, const N: usize, F: LaneFn<A, N>>(
        &mut self,
        function: F,
        rule: impl Fn(&Lanes<'_>, [Affine; N]) -> Option<Known> + Send + Sync + 'static,
        inputs: [Value; N],
    ) -> Value {
        check_classes(&F::TYPES, &inputs);
        let operation = Lanewise { function, rule, arguments: PhantomData };
        self.emit(operation.vectorized(), Effect::Pure, &[F::Output::CLASS], &inputs)[0]
    }

    /// As [`apply`](Self::apply), for a function of floats that gives the same for every NaN. `careless` is the same
    /// but for the bits of the NaNs that it gives, and is used where nothing looks at those.
    pub(crate) fn apply_to_numbers<A: Send + Sync + 'static, const N: usize, F: LaneFn<A, N>>(
        &mut self,
        function: F,
        careless: impl LaneFn<A, N, Output = F::Output>,
        inputs: [Value; N],
    ) -> Value {
        let value = self.apply(function, inputs);
        let careless = Lanewise { function: careless, rule: |_: &Lanes<'_>, _| None, arguments: PhantomData };
        self.set_nans(Nans::Unseen { careless: Some(careless.vectorized()) });
        value
    }

    /// Says that the last step gives the same for every NaN.
    pub(crate) fn treats_nans_alike(&mut self) {
        self.set_nans(Nans::Unseen { careless: None });
    }

    fn set_nans(&mut self, nans: Nans) {
        if let Some(Item::Step(step)) = self.lowered.body.last_mut() {
            step.nans = nans;
        }
    }

    /// The value that `function` makes from others, one active lane at a time. It is for rare instructions, and
    /// for functions that can't be vectorized: it costs far less to compile.
    pub(crate) fn apply_scalar<A, const N: usize, F: LaneFn<A, N>>(
        &mut self,
        function: F,
        inputs: [Value; N],
    ) -> Value {
        check_classes(&F::TYPES, &inputs);
        self.apply_to_bits(
            F::Output::CLASS,
            &inputs,
            Box::new(move |bits| function.on_bits(std::array::from_fn(|nth| bits[nth]))),
        )
    }

    fn apply_to_bits(
        &mut self,
        class: Class,
        inputs: &[Value],
        function: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync>,
    ) -> Value {
        let handler = scalar(move |cx, operands| {
            each_lane(&cx.lanes, operands, &function);
            Ok(())
        });
        self.emit(handler, Effect::Pure, &[class], inputs)[0]
    }
}

fn check_classes(types: &[Type], inputs: &[Value]) {
    assert!(types.iter().zip(inputs).all(|(ty, value)| Class::of_bits(ty.bits()) == value.class()));
}

fn each_lane(lanes: &Lanes<'_>, operands: &Operands, function: &dyn Fn([u64; 4]) -> u64) {
    let inputs = operands.inputs();
    if inputs.iter().all(|&slot| lanes.shape(slot) == Shape::UNIFORM) {
        let bits = std::array::from_fn(|nth| inputs.get(nth).map_or(0, |&slot| lanes.affine(slot).base));
        return lanes.set_uniform(Portable, operands.output(), function(bits));
    }
    let mut results = [Row::default(); crate::lanes::GANG_WARPS];
    for warp in lanes.warps() {
        let rows: [Row<u64>; 4] =
            std::array::from_fn(|nth| inputs.get(nth).map_or([0; WARP], |&slot| lanes.bits_row(slot, warp)));
        for lane in Bits(lanes.active_in(warp)) {
            results[warp.index()][lane] = function(std::array::from_fn(|nth| rows[nth][lane]));
        }
    }
    lanes.write_bits(operands.output(), |warp| results[warp.index()]);
}
