//! Reads through copies, folds address arithmetic into the access, and drops the steps that this leaves unused.

use std::mem::take;

use super::draft::{Algebra, Draft, DraftBlock, Effect, Step, Value};
use crate::lanes::Class;
use crate::memory::Addressing;

pub(super) fn simplify(draft: &mut Draft) {
    let (wide_zero, narrow_zero) = (draft.constant(Class::Wide, 0), draft.constant(Class::Narrow, 0));
    let (definitions, mut blocks) = (draft.definitions(), take(&mut draft.blocks));
    let history = vec![Written::default(); draft.value_count()];
    let mut facts = Facts { draft, definitions, history, now: 0, block_start: 0, wide_zero, narrow_zero };
    for block in &mut blocks {
        facts.block_start = facts.now + 1;
        for step in &mut block.steps {
            facts.rewrite(&mut step.inputs, step.addressing.as_mut());
            if let Algebra::Mask { bits } = step.algebra
                && matches!(facts.formula(step.inputs[0]), Some((Algebra::Load { bits: loaded }, ..)) if loaded <= bits)
            {
                step.algebra = Algebra::Copy;
            }
            facts.record(&step.outputs, step.algebra, &step.inputs);
        }
        facts.rewrite(&mut block.ending.inputs, block.ending.addressing.as_mut());
        facts.record(&block.ending.outputs, Algebra::Opaque, &[]);
    }
    draft.blocks = blocks;
    drop_unused(draft);
}

/// The latest write of a value, in the order of the blocks.
#[derive(Clone, Copy, Default)]
struct Written {
    time: usize,
    formula: Option<(Algebra, Value, Value)>,
}

struct Facts<'a> {
    draft: &'a Draft,
    definitions: Vec<u32>,
    history: Vec<Written>,
    now: usize,
    block_start: usize,
    wide_zero: Value,
    narrow_zero: Value,
}

impl Facts<'_> {
    fn record(&mut self, outputs: &[Value], algebra: Algebra, inputs: &[Value]) {
        self.now += 1;
        let formula = inputs.first().zip(inputs.last()).map(|(&first, &last)| (algebra, first, last));
        outputs.iter().for_each(|value| self.history[value.index()] = Written { time: self.now, formula });
    }

    /// How a value was made, if making it again here would give the same.
    fn formula(&self, value: Value) -> Option<(Algebra, Value, Value)> {
        let Written { time, formula } = self.history[value.index()];
        let written_once = |value: Value| self.definitions[value.index()] == 1;
        let unchanged = |input: Value| match time >= self.block_start {
            true => self.history[input.index()].time < time,
            false => written_once(value) && written_once(input),
        };
        formula.filter(|&(_, first, last)| unchanged(first) && unchanged(last))
    }

    fn rewrite(&self, inputs: &mut [Value], addressing: Option<&mut Addressing>) {
        for input in inputs.iter_mut() {
            if let Some((Algebra::Copy, original, _)) = self.formula(*input) {
                *input = original;
            }
        }
        match (addressing, inputs) {
            (Some(form), [_, index, ..]) if form.short => self.fold_short(index, form),
            (Some(form), [base, index, ..]) => self.fold_long(base, index, form),
            _ => {}
        }
    }

    /// `value` as another plus a constant.
    fn plus_constant(&self, value: Value) -> Option<(Value, i64)> {
        let (Algebra::Sum, first, last) = self.formula(value)? else { return None };
        let constant = |value| self.draft.constant_bits(value).map(|bits| bits as i64);
        constant(last).map(|bits| (first, bits)).or_else(|| Some((last, constant(first)?)))
    }

    /// `value` as another shifted left by a constant.
    fn shifted(&self, value: Value) -> Option<(Value, u32)> {
        let (algebra, first, last) = self.formula(value)?;
        let bits = self.draft.constant_bits(last)?;
        let shift = match algebra {
            Algebra::ShiftLeft => bits,
            Algebra::Product | Algebra::WideProduct { .. } if bits.is_power_of_two() => bits.ilog2().into(),
            _ => return None,
        };
        (shift <= Addressing::MAX_SHIFT.into()).then_some((first, shift as u32))
    }

    /// A 64-bit value as a 32-bit index, extended with or without its sign, and shifted.
    fn scaled_index(&self, value: Value) -> Option<(Value, bool, u32)> {
        let (value, outer) =
            self.shifted(value).filter(|(inner, _)| inner.class() == Class::Wide).unwrap_or((value, 0));
        let (index, signed, inner) = match self.formula(value)? {
            (Algebra::Extend { signed }, index, _) => (index, signed, 0),
            (Algebra::WideProduct { signed }, index, _) => (index, signed, self.shifted(value)?.1),
            _ => return None,
        };
        (inner + outer <= Addressing::MAX_SHIFT).then_some((index, signed, inner + outer))
    }

    /// Long chains of sums are rare, and following each to its start would take quadratic time.
    const DEEPEST_FOLD: usize = 4;

    fn fold_short(&self, index: &mut Value, form: &mut Addressing) {
        for _ in 0..Self::DEEPEST_FOLD {
            if let Some((rest, constant)) = self.plus_constant(*index) {
                (*index, form.offset) = (rest, form.offset.wrapping_add(constant << form.shift));
            } else if let Some((rest, shift)) = self.shifted(*index)
                && form.shift + shift <= Addressing::MAX_SHIFT
            {
                (*index, form.shift) = (rest, form.shift + shift);
            }
        }
    }

    fn fold_long(&self, base: &mut Value, index: &mut Value, form: &mut Addressing) {
        for _ in 0..Self::DEEPEST_FOLD {
            let terms = match self.formula(*base) {
                Some((Algebra::Sum, first, last)) => [(first, last), (last, first)],
                _ => [(self.wide_zero, *base); 2],
            };
            if *index == self.narrow_zero
                && let Some((rest, scaled)) =
                    terms.iter().find_map(|&(rest, term)| Some((rest, self.scaled_index(term)?)))
            {
                (*base, (*index, form.signed, form.shift)) = (rest, scaled);
            } else if let Some((rest, constant)) = self.plus_constant(*base) {
                (*base, form.offset) = (rest, form.offset.wrapping_add(constant));
            }
        }
    }
}

fn drop_unused(draft: &mut Draft) {
    let mut uses = vec![0u32; draft.value_count()];
    let inputs = draft.blocks.iter().flat_map(DraftBlock::operands).flat_map(|(inputs, _)| inputs);
    inputs.for_each(|value| uses[value.index()] += 1);
    let mut needed = |step: &Step| {
        let needed = matches!(step.effect, Effect::Reads | Effect::Writes)
            || step.outputs.iter().any(|value| uses[value.index()] != 0);
        if !needed {
            step.inputs.iter().for_each(|value| uses[value.index()] -= 1);
        }
        needed
    };
    for steps in draft.blocks.iter_mut().rev().map(|block| &mut block.steps).chain([&mut draft.prologue]) {
        steps.reverse();
        steps.retain(&mut needed);
        steps.reverse();
    }
}
