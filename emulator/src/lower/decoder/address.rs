//! Addresses, as operands and as values.

use ptxemu_parser::ir::{AddressBase, Operand, Selector, StateSpace, Symbol, Type};
use ptxemu_trace::address::{LOCAL, SHARED};

use super::{Decoded, Decoder, Item, Width, refuse};
use crate::instructions::{self, add_constant, resize};
use crate::lanes::Class;
use crate::lower::{Home, Value};
use crate::memory::{Addressing, Aperture, Request};

/// An address operand, ready to be the first three inputs of an access.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(in crate::lower) base: Value,
    pub(in crate::lower) index: Value,
    stack_top: Value,
    pub(in crate::lower) form: Addressing,
}

impl Address {
    /// Whether it has 32 bits.
    pub(crate) fn is_short(&self) -> bool {
        self.form.short
    }

    /// The inputs of an access with this address and that data.
    pub(crate) fn with(&self, data: &[Value]) -> Vec<Value> {
        [&[self.base, self.index, self.stack_top], data].concat()
    }

    /// For an operation with a second address, which it keeps itself.
    pub(crate) fn form(&self) -> Addressing {
        self.form
    }
}

impl Decoder<'_, '_> {
    /// Takes the instruction's next state space.
    pub(crate) fn aperture(&mut self) -> Decoded<Aperture> {
        Ok(match self.space() {
            None => Aperture::Generic,
            Some(StateSpace::Global) => Aperture::Global,
            Some(StateSpace::Const) => Aperture::Const,
            Some(StateSpace::Local) => Aperture::Local,
            Some(StateSpace::Param | StateSpace::ParamEntry | StateSpace::ParamFunc) => Aperture::Param,
            Some(StateSpace::Shared | StateSpace::SharedCta) => Aperture::Shared,
            Some(StateSpace::SharedCluster) => Aperture::Cluster,
            Some(space) => return refuse(format!("`.{space}` can't be addressed")),
        })
    }

    pub(crate) fn home(&mut self, symbol: Symbol) -> Decoded<Home> {
        self.scope.home(symbol)
    }

    /// An operand in brackets, for an operation that uses [`Operands::address`](crate::execute::Operands::address).
    /// After emitting that operation, call [`accesses`](Self::accesses).
    pub(crate) fn address(&mut self, operand: &Operand, aperture: Aperture) -> Decoded<Address> {
        let (value, offset) = self.address_terms(operand, aperture == Aperture::Generic)?;
        let (short, zero) = (value.class() == Class::Narrow, self.constant(0u32));
        if short
            && matches!(aperture, Aperture::Global | Aperture::Generic)
            && self.module().address_size.is_none()
        {
            return refuse("32-bit pointers aren't supported: compile for 64 bits");
        }
        let (base, index) = if short { (self.constant(0u64), value) } else { (value, zero) };
        let is_fixed = !short && self.constant_bits(value).is_some() && aperture == Aperture::Param;
        let stack_top = if aperture.reaches_stack() && !is_fixed { self.scope.stack_top } else { zero };
        Ok(Address {
            base,
            index,
            stack_top,
            form: Addressing { offset, short, signed: short, ..Addressing::default() },
        })
    }

    /// Says that the operation just emitted has this address as its first inputs.
    pub(crate) fn accesses(&mut self, address: &Address) {
        match self.lowered.body.last_mut() {
            Some(Item::Step(step)) => step.addressing = Some(address.form),
            Some(Item::Ending(ending)) => ending.addressing = Some(address.form),
            None => {}
        }
    }

    /// Says what events tell of the instruction: an access by each of a warp's lanes that is in `lanes`. Call it
    /// before any step that has an effect.
    pub(crate) fn trace_access(&mut self, address: &Address, request: Request, lanes: u32) {
        self.end_preparation();
        self.lowered.access = Some((*address, request, lanes));
    }

    /// An operand in brackets as a 64-bit value, for operations that check their accesses one by one.
    pub(crate) fn pointer(&mut self, operand: &Operand, aperture: Aperture) -> Decoded<Value> {
        let (value, offset) = self.address_terms(operand, aperture == Aperture::Generic)?;
        let sum = add_constant(self, value, offset);
        Ok(resize(self, sum, (if sum.class() == Class::Wide { 64 } else { 32 }, false), 64))
    }

    /// A symbol or an array's element as a value of that class: its address in its own space.
    pub(super) fn address_value(&mut self, operand: &Operand, class: Class) -> Decoded<Value> {
        if class == Class::Predicate {
            return refuse("an address can't be a single bit");
        }
        let (value, offset) = self.address_terms(operand, false)?;
        let sum = add_constant(self, value, offset);
        let bits = |class| if class == Class::Wide { 64 } else { 32 };
        Ok(resize(self, sum, (bits(sum.class()), false), bits(class)))
    }

    /// An address as a value, which is narrow if the address has 32 bits, plus a constant.
    fn address_terms(&mut self, operand: &Operand, generic: bool) -> Decoded<(Value, i64)> {
        match *operand {
            Operand::Address(AddressBase::Absolute, offset) => Ok((self.constant(0u64), offset)),
            Operand::Address(AddressBase::Register(register, component), offset) => Ok((
                self.address_register(&Operand::Register(register, component.map(Selector::Component)))?,
                offset,
            )),
            Operand::Register(..) => Ok((self.address_register(operand)?, 0)),
            Operand::Address(AddressBase::Variable(id), offset) => {
                Ok((self.symbol(Symbol::Variable(id), generic)?, offset))
            }
            Operand::Symbol(symbol, offset) => Ok((self.symbol(symbol, generic)?, offset)),
            Operand::Element(id, index, offset) => {
                let (mut start, size) =
                    (self.symbol(Symbol::Variable(id), generic)?, self.module()[id].element_size());
                if let Some(index) = index {
                    let index = self.read_as(&Operand::Register(index, None), Type::S32, Width::AtLeast)?;
                    start = match start.class() {
                        Class::Wide => self.apply(
                            move |start: u64, index: i32| {
                                start.wrapping_add((index as u64).wrapping_mul(size))
                            },
                            [start, index],
                        ),
                        _ => self.apply(
                            move |start: u32, index: u32| start.wrapping_add(index.wrapping_mul(size as u32)),
                            [start, index],
                        ),
                    };
                }
                Ok((start, offset.wrapping_mul(size as i64)))
            }
            _ => refuse("an operand isn't an address"),
        }
    }

    fn address_register(&mut self, operand: &Operand) -> Decoded<Value> {
        let Operand::Register(register, selector) = *operand else {
            return refuse("an operand isn't a register");
        };
        match self.register(register, selector)? {
            (parts, bits @ 8..=64) => Ok(resize(self, parts[0], (bits, false), bits.max(32))),
            _ => refuse(format!("`{}` can't hold an address", self.module().register_name(register))),
        }
    }

    fn symbol(&mut self, symbol: Symbol, generic: bool) -> Decoded<Value> {
        let (within, window) = match self.scope.home(symbol)? {
            Home::Fixed(address) => return Ok(self.constant(address)),
            Home::Shared(offset) if self.scope.link.variant.clustered => {
                let start = instructions::own_shared_start(self);
                (add_constant(self, start, offset.into()), SHARED.start)
            }
            Home::Shared(offset) => (self.constant(offset), SHARED.start),
            Home::Local(offset) => (add_constant(self, self.scope.frame_base, offset.into()), LOCAL.start),
            Home::Cells(_) => {
                return refuse("a call's parameter can be reached only by `ld.param` and `st.param`");
            }
        };
        if !generic {
            return Ok(within);
        }
        let wide = resize(self, within, (32, false), 64);
        Ok(add_constant(self, wide, window as i64))
    }
}
