//! Finds the values of the operands that generators want.

use ptxemu_parser::ir::{Operand, Type};
use ptxemu_trace::{OperandPart, WantedOperands};

use super::Decoder;
use crate::lanes::Bits;
use crate::lower::Home;
use crate::lower::draft::{Step, Value};

/// The parts of the wanted operands, and the steps that work out those that aren't plain registers.
#[derive(Default)]
pub(in crate::lower) struct Watched {
    pub steps: Vec<Step>,
    pub parts: Vec<(OperandPart, Value)>,
}

impl Decoder<'_, '_> {
    pub(in crate::lower) fn watch(mut self, wanted: WantedOperands) -> Watched {
        let mut parts = Vec::new();
        if wanted.stack {
            parts.extend([
                (OperandPart::FRAME_BASE, self.scope.frame_base),
                (OperandPart::STACK_TOP, self.scope.stack_top),
            ]);
        }
        for (result, operands) in [(false, wanted.sources), (true, wanted.results)] {
            for operand in Bits(operands) {
                let mut values = Vec::new();
                self.all_operands().get(operand).into_iter().for_each(|it| self.flatten(it, &mut values));
                let named = |(part, value)| Some((OperandPart { operand, part, result }, value?));
                parts.extend(values.into_iter().enumerate().filter_map(named));
            }
        }
        self.end_preparation();
        Watched { steps: self.lowered.preparation, parts }
    }

    fn flatten(&mut self, operand: &Operand, values: &mut Vec<Option<Value>>) {
        if let Operand::Symbol(symbol, 0) = operand
            && let Ok(Home::Cells(cells)) = self.home(*symbol)
        {
            return values.extend(cells.into_iter().map(Some));
        }
        let ty = match operand {
            Operand::Vector(items) | Operand::List(items) | Operand::Indexed(items) => {
                return items.iter().for_each(|item| self.flatten(item, values));
            }
            Operand::Pair(items) => return items.iter().for_each(|item| self.flatten(item, values)),
            Operand::Register(register, selector) | Operand::Minus(register, selector) => {
                let parts = self.register(*register, *selector).map(|(parts, _)| parts);
                let parts = parts.unwrap_or_else(|_| self.scope.parts(*register));
                return values.extend(parts.into_iter().map(Some));
            }
            Operand::Not(_) => Type::Pred,
            Operand::Sum(register, ..) => self.module()[register.variable].ty,
            Operand::Constant(_) => self
                .instruction
                .and_then(|it| it.types().last())
                .filter(|ty| ty.is_float())
                .unwrap_or(Type::B64),
            Operand::Special(..) | Operand::Symbol(..) => Type::B64,
            _ => return values.push(None),
        };
        values.push(self.read(operand, ty).ok());
    }
}
