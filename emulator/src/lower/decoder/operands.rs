//! Reads sources and writes destinations.

use ptxemu_parser::ir::{Constant, Operand, Register, Selector, Type};
use smallvec::smallvec;

use super::{Decoded, Decoder, refuse};
use crate::device::constant_bits;
use crate::instructions::{self, resize};
use crate::lanes::{Class, Lane};
use crate::lower::{Value, Values};

/// How a register's width may differ from that of the instruction's type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Exact,
    /// It may be wider, as in `ld`, `st` and `cvt`: a source is cut, and a result extended as its type says.
    AtLeast,
    /// As `AtLeast`, for a result that is already extended to 32 bits.
    Extended,
}

impl<'s> Decoder<'s, '_> {
    pub(crate) fn operand_count(&self) -> usize {
        self.all_operands().len()
    }

    /// Takes the next operand, if there is one.
    pub(crate) fn optional_operand(&mut self) -> Option<&'s Operand> {
        let operand = self.all_operands().get(self.operands_taken)?;
        self.operands_taken += 1;
        Some(operand)
    }

    /// Takes the next operand.
    pub(crate) fn operand(&mut self) -> Decoded<&'s Operand> {
        self.optional_operand().map_or_else(|| refuse("it has fewer operands than this form takes"), Ok)
    }

    /// Takes the next operand as a destination, with the one after its `|`, or else a sink.
    pub(crate) fn operand_pair(&mut self) -> Decoded<(&'s Operand, &'s Operand)> {
        Ok(match self.operand()? {
            Operand::Pair(pair) => (&pair[0], &pair[1]),
            single => (single, &Operand::Sink),
        })
    }

    /// Takes the next operand, and reads it.
    pub(crate) fn source(&mut self, ty: Type) -> Decoded<Value> {
        let operand = self.operand()?;
        self.read(operand, ty)
    }

    /// Whether anything in the function reads this destination.
    pub(crate) fn is_read(&self, destination: &Operand) -> bool {
        self.reads.is_read(destination)
    }

    /// Whether a generator may look at the instruction's results.
    pub(crate) fn reads_values(&self) -> bool {
        let variant = self.scope.link.variant;
        variant.register_values || variant.operands.get(self.pc as usize).is_some_and(|it| it.results != 0)
    }

    /// A scalar source of up to 64 bits.
    pub(crate) fn read(&mut self, operand: &Operand, ty: Type) -> Decoded<Value> {
        self.read_as(operand, ty, Width::Exact)
    }

    pub(crate) fn read_as(&mut self, operand: &Operand, ty: Type, width: Width) -> Decoded<Value> {
        let (value, bits) = match operand {
            _ if ty.bits() > 64 => return self.refuse_type(ty),
            Operand::Register(register, selector) => {
                let (parts, bits) = self.register(*register, *selector)?;
                self.check_width(*register, bits, ty, width)?;
                (parts[0], bits)
            }
            Operand::Sum(register, selector, addend) if ty != Type::Pred => {
                // ptxas adds to the bits, even of a float.
                let value = self.read_as(&Operand::Register(*register, *selector), ty, width)?;
                return Ok(instructions::add_constant(self, value, *addend));
            }
            Operand::Not(register) if ty == Type::Pred => {
                let predicate = self.read(&Operand::Register(*register, None), ty)?;
                return Ok(instructions::negate_predicate(self, predicate));
            }
            Operand::Constant(constant) => {
                let Some(bits) = constant_bits(*constant, ty) else {
                    return refuse(format!("this constant can't be a `.{ty}`"));
                };
                return Ok(self.scope.draft.constant(Class::of_bits(ty.bits()), bits));
            }
            Operand::Special(special, part) => {
                let value = instructions::special_register(self, *special, *part)?;
                (value, if value.class() == Class::Wide { 64 } else { 32 })
            }
            Operand::Symbol(..) | Operand::Element(..) => {
                (self.address_value(operand, Class::of_bits(ty.bits()))?, ty.bits())
            }
            _ => return refuse(format!("an operand isn't a register or constant of type `.{ty}`")),
        };
        if (value.class() == Class::Predicate) != (ty == Type::Pred) {
            return refuse("a predicate and a number are mixed up");
        }
        Ok(resize(self, value, (bits, false), ty.bits()))
    }

    /// `count` sources: a vector, or a plain operand if `count` is 1. One of 128 bits gives two values.
    pub(crate) fn read_vector(
        &mut self,
        operand: &Operand,
        ty: Type,
        count: usize,
        width: Width,
    ) -> Decoded<Values> {
        let mut values = Values::new();
        for element in self.elements(operand, count)? {
            match (&element, ty.bits()) {
                (Operand::Register(register, selector), 128) => {
                    values.extend(self.halves(*register, *selector)?)
                }
                (Operand::Constant(Constant::Integer(low)), 128) => {
                    values.extend([self.constant(*low), self.constant(0u64)])
                }
                _ => values.push(self.read_as(&element, ty, width)?),
            }
        }
        Ok(values)
    }

    /// The elements of a vector operand that should have `count` of them.
    pub(crate) fn elements(&self, operand: &Operand, count: usize) -> Decoded<Vec<Operand>> {
        let components = |make: &dyn Fn(u8) -> Operand| (0..count as u8).map(make).collect();
        match operand {
            Operand::Vector(elements) if elements.len() == count => Ok(elements.clone()),
            Operand::Sink => Ok(vec![Operand::Sink; count]),
            _ if count == 1 && !matches!(operand, Operand::Vector(_)) => Ok(vec![operand.clone()]),
            Operand::Register(register, None) if self.element_count(operand) == count => {
                Ok(components(&|nth| Operand::Register(*register, Some(Selector::Component(nth)))))
            }
            Operand::Special(special, None) if count == 4 => {
                Ok(components(&|nth| Operand::Special(*special, Some(nth))))
            }
            _ => refuse(format!("an operand isn't a vector of {count}")),
        }
    }

    /// 1 unless the operand is a vector.
    pub(crate) fn element_count(&self, operand: &Operand) -> usize {
        match operand {
            Operand::Vector(elements) => elements.len(),
            Operand::Register(register, None) => self.module()[register.variable].vector.into(),
            _ => 1,
        }
    }

    /// Gives a scalar destination of up to 64 bits a value.
    pub(crate) fn write(&mut self, operand: &Operand, ty: Type, value: Value) -> Decoded {
        self.write_as(operand, ty, value, Width::Exact)
    }

    pub(crate) fn write_as(&mut self, operand: &Operand, ty: Type, value: Value, width: Width) -> Decoded {
        assert_eq!(value.class(), Class::of_bits(ty.bits()));
        let (register, selector) = match operand {
            Operand::Register(register, selector) => (*register, *selector),
            Operand::Sink => return Ok(()),
            _ => return refuse("the destination isn't a register"),
        };
        let (parts, bits) = self.register(register, selector)?;
        self.check_width(register, bits, ty, width)?;
        let has = if width == Width::Extended { ty.bits().max(32) } else { ty.bits() };
        let value = resize(self, value, (has, ty.is_signed()), bits);
        self.writes.push((parts[0], value));
        Ok(())
    }

    /// The opposite of [`read_vector`](Self::read_vector).
    pub(crate) fn write_vector(
        &mut self,
        operand: &Operand,
        ty: Type,
        values: &[Value],
        width: Width,
    ) -> Decoded {
        let parts = ty.bits().div_ceil(64) as usize;
        for (element, values) in
            self.elements(operand, values.len() / parts)?.iter().zip(values.chunks(parts))
        {
            match (element, values) {
                (Operand::Register(register, selector), &[low, high]) => {
                    let halves = self.halves(*register, *selector)?;
                    self.writes.extend([(halves[0], low), (halves[1], high)]);
                }
                (_, &[value]) => self.write_as(element, ty, value, width)?,
                (Operand::Sink, _) => {}
                _ => return refuse("the destination isn't a register"),
            }
        }
        Ok(())
    }

    /// Takes the next operand as a destination, and gives it what `compute` makes from those after it.
    pub(crate) fn result<T: Lane>(&mut self, compute: impl FnOnce(&mut Self) -> Decoded<Value>) -> Decoded {
        let destination = self.operand()?;
        let value = compute(self)?;
        self.write(destination, T::TYPE, value)
    }

    /// The values of a scalar register or of one component, and its width.
    pub(super) fn register(
        &mut self,
        register: Register,
        selector: Option<Selector>,
    ) -> Decoded<(Values, u32)> {
        let (variable, parts) = (&self.module()[register.variable], self.scope.parts(register));
        let each = variable.ty.bits().div_ceil(64) as usize;
        match selector {
            None if variable.vector == 1 => Ok((parts, variable.ty.bits())),
            Some(Selector::Component(nth)) if nth < variable.vector => {
                Ok((parts[usize::from(nth) * each..][..each].into(), variable.ty.bits()))
            }
            _ => refuse(format!("`{}` isn't a scalar here", self.module().register_name(register))),
        }
    }

    fn halves(&mut self, register: Register, selector: Option<Selector>) -> Decoded<Values> {
        let (parts, bits) = self.register(register, selector)?;
        self.check_width(register, bits, Type::B128, Width::Exact)?;
        Ok(smallvec![parts[0], parts[1]])
    }

    fn check_width(&self, register: Register, bits: u32, ty: Type, width: Width) -> Decoded {
        if bits == ty.bits() || width != Width::Exact && ty != Type::Pred && (ty.bits()..=64).contains(&bits)
        {
            return Ok(());
        }
        let (name, declared) = (self.module().register_name(register), self.module()[register.variable].ty);
        refuse(format!(
            "`{name}` is `.{declared}`, where {} is needed",
            match ty {
                Type::Pred => "a predicate".to_owned(),
                _ => format!("a register of {} bits", ty.bits()),
            }
        ))
    }
}
