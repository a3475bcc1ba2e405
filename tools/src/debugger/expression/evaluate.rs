//! Works expressions out for one thread, and assigns to them.

use super::format::{braced, is_address};
use super::{Expression, Format, Value};
use crate::debugger::Target;
use crate::debugger::engine::Edit;
use crate::debugger::program::Position;
use crate::emulator::debug::{Thread, Unreachable};
use crate::parser::ir::{Register, Type};
use crate::{Error, Result};

/// How much of an array is shown.
const MOST_ELEMENTS: u64 = 16;
/// No array is this long, and the offset of a later element could wrap round to an earlier one.
const INDEX_LIMIT: u128 = 1 << 56;

/// Whose registers an expression sees.
#[derive(Clone, Copy, Debug)]
pub(in crate::debugger) struct Viewpoint {
    pub(in crate::debugger) thread: Thread,
    /// The frame, by how many calls lie inside it, and the instruction whose scope holds the names. A thread that has
    /// exited has none.
    pub(in crate::debugger) frame: Option<(usize, Position)>,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::debugger) enum Home {
    /// At a generic address.
    Memory(u64),
    /// Some bytes into a register, in a frame.
    Register { register: Register, frame: usize, offset: u64 },
}

/// Something that can be assigned to.
#[derive(Clone, Copy, Debug)]
pub(in crate::debugger) struct Place {
    pub(in crate::debugger) home: Home,
    pub(in crate::debugger) ty: Type,
    /// How many elements it has, if it is an array or a vector.
    pub(in crate::debugger) count: Option<u64>,
}

pub(super) enum Item {
    Value(Value),
    /// A special register with its components.
    Vector(Vec<Value>),
    Place(Place),
}

impl Place {
    pub(in crate::debugger) fn element(self, index: i128) -> Self {
        let distance = (index as u64).wrapping_mul(self.ty.bytes().into());
        let home = match self.home {
            Home::Memory(address) => Home::Memory(address.wrapping_add(distance)),
            Home::Register { register, frame, offset } => {
                Home::Register { register, frame, offset: offset.wrapping_add(distance) }
            }
        };
        Self { home, count: None, ..self }
    }

    fn address(self) -> Result<u64> {
        if let Home::Memory(address) = self.home {
            Ok(address)
        } else {
            Err(Error::new("a register has no address"))
        }
    }

    fn bytes_in(self, register: &mut [u8], offset: u64) -> Result<&mut [u8]> {
        let (bits, size) = (8 * register.len(), self.ty.bytes() as usize);
        let bytes = register.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size));
        bytes.ok_or_else(|| Error::new(format!("that lies outside the register's {bits} bits")))
    }
}

impl Target<'_> {
    /// That of the frame in focus.
    pub(in crate::debugger) fn viewpoint(&self) -> Result<Viewpoint> {
        self.stopped()?;
        let frame = self.frame().ok().map(|frame| (frame.calls_inside, frame.position));
        Ok(Viewpoint { thread: self.state.focus.thread, frame })
    }

    /// For each thread of a viewpoint's warp, its viewpoint in the same call, if it is in that.
    pub(in crate::debugger) fn across_warp(&self, own: Viewpoint) -> Result<Vec<Option<Viewpoint>>> {
        let (stopped, Some((inside, position))) = (self.stopped()?, own.frame) else {
            return Err(Unreachable::Exited.into());
        };
        let depth = self.path_of(own.thread)?.stack.len() - inside;
        let viewpoint = |thread| {
            let stack = stopped.path_of(thread)?.stack;
            let inside = stack.len().checked_sub(depth)?;
            let is_there = Position::of(stopped.code(), stack[inside])?.function == position.function;
            is_there.then_some(Viewpoint { thread, frame: Some((inside, position)) })
        };
        Ok(self.warp_of(own.thread)?.map(viewpoint).collect())
    }

    pub(in crate::debugger) fn evaluate(
        &mut self,
        expression: &Expression,
        from: Viewpoint,
    ) -> Result<Value> {
        match self.item(expression, from)? {
            Item::Value(value) => Ok(value),
            Item::Place(place @ Place { count: None, .. }) => self.load(place, from.thread),
            Item::Place(Place { home: Home::Memory(address), .. }) => {
                Ok(Value::new(Type::U64, address.into()))
            }
            _ => Err(Error::new("a vector has no single value").help("name a component, such as `.x`")),
        }
    }

    /// An expression's value as text, with the generic address that it holds or lies at, if any.
    pub(in crate::debugger) fn show(
        &mut self,
        expression: &Expression,
        from: Viewpoint,
        format: Format,
    ) -> Result<(String, Option<u64>)> {
        let item = self.item(expression, from)?;
        let item = if let Some(ty) = format.ty { retyped(item, ty) } else { item };
        let value = match item {
            Item::Value(value) => value,
            Item::Vector(parts) => {
                return Ok((braced(parts.into_iter().map(|part| format.show(part))), None));
            }
            Item::Place(place @ Place { count: None, .. }) => self.load(place, from.thread)?,
            Item::Place(array @ Place { count: Some(count), .. }) => {
                let element =
                    |nth: u64| self.load(array.element(nth.into()), from.thread).map(|it| format.show(it));
                let shown = (0..count.min(MOST_ELEMENTS)).map(element).collect::<Result<Vec<_>>>()?;
                let rest = (count > MOST_ELEMENTS).then(|| format!("... {count} in all"));
                return Ok((braced(shown.into_iter().chain(rest)), array.address().ok()));
            }
        };
        let address = is_address(value).then_some(value.bits as u64);
        Ok((format.show(value) + &address.map(|address| self.label(address)).unwrap_or_default(), address))
    }

    /// The memory that `x` or `watch` is given: an element, an array, a variable, or else what a value points to.
    pub(in crate::debugger) fn memory_at(
        &mut self,
        expression: &Expression,
        from: Viewpoint,
    ) -> Result<(u64, Place)> {
        let is_parameter = |address| {
            crate::trace::address::PARAM.contains(&address) && matches!(expression, Expression::Name(_))
        };
        match self.item(expression, from)? {
            Item::Place(place @ Place { home: Home::Memory(address), .. })
                if !is_parameter(address) || place.count.is_some() =>
            {
                Ok((address, place))
            }
            _ => {
                let address = self.evaluate(expression, from)?.address()?;
                Ok((address, self.untyped(address)))
            }
        }
    }

    /// Works out an assignment. It happens when the edit is applied.
    pub(in crate::debugger) fn assignment(
        &mut self,
        to: &Expression,
        value: &Expression,
        from: Viewpoint,
    ) -> Result<Edit> {
        let Item::Place(place @ Place { count: None, .. }) = self.item(to, from)? else {
            return Err(Error::new("only a register or one element of memory can be set"));
        };
        let (thread, new) = (from.thread, self.evaluate(value, from)?.converted(place.ty)?.bytes());
        self.load(place, thread)?;
        Ok(match place.home {
            Home::Memory(address) => Edit::Memory { thread, address, bytes: new },
            Home::Register { register, frame, offset } => {
                let mut bytes = self.stopped()?.register(thread, frame, register)?;
                place.bytes_in(&mut bytes, offset)?.copy_from_slice(&new);
                Edit::Register { thread, frame, register, bytes }
            }
        })
    }

    pub(in crate::debugger) fn load(&mut self, place: Place, thread: Thread) -> Result<Value> {
        let mut bytes = vec![0; place.ty.bytes() as usize];
        match place.home {
            Home::Memory(address) => self.stopped_mut()?.read(thread, address, &mut bytes)?,
            Home::Register { register, frame, offset } => {
                bytes =
                    place.bytes_in(&mut self.stopped()?.register(thread, frame, register)?, offset)?.to_vec();
            }
        }
        Ok(Value::from_bytes(place.ty, &bytes))
    }

    /// What is at an address has the type of its buffer, or else 32 bits.
    fn untyped(&self, address: u64) -> Place {
        let mut allocations = self.launch().into_iter().flat_map(|launch| &launch.allocations);
        let buffer = allocations.find(|it| address.wrapping_sub(it.address) < it.size);
        let ty = buffer.and_then(|buffer| self.state.buffer_types.get(&*buffer.name).copied());
        Place { home: Home::Memory(address), ty: ty.unwrap_or(Type::B32), count: None }
    }

    fn item(&mut self, expression: &Expression, from: Viewpoint) -> Result<Item> {
        Ok(match expression {
            Expression::Literal(value) => Item::Value(*value),
            Expression::Name(name) => self.look_up(name, from)?,
            Expression::Memory(window, address) => {
                let address = self.evaluate(address, from)?.address()?;
                // As in PTX, only the low half of an address in a window counts.
                Item::Place(self.untyped(window.map_or(address, |start| start + u64::from(address as u32))))
            }
            Expression::Index(both) => {
                let index = self.evaluate(&both[1], from)?.integer()?;
                self.element(&both[0], index, from)?
            }
            Expression::Component(vector, nth) => self.element(vector, (*nth).into(), from)?,
            Expression::As(inner, ty) => retyped(self.item(inner, from)?, *ty),
            Expression::Unary('&', inner) => match self.item(inner, from)? {
                Item::Place(place) => Item::Value(Value::new(Type::U64, place.address()?.into())),
                _ => return Err(Error::new("only what is in memory has an address")),
            },
            Expression::Unary(operator, inner) => Item::Value(self.evaluate(inner, from)?.unary(*operator)?),
            Expression::Binary("@", both) => {
                let count =
                    u64::try_from(self.evaluate(&both[1], from)?.integer()?).ok().filter(|&it| it > 0);
                match (self.item(&both[0], from)?, count) {
                    (Item::Place(first @ Place { home: Home::Memory(_), .. }), Some(_)) => {
                        Item::Place(Place { count, ..first })
                    }
                    _ => {
                        return Err(Error::new("`@` takes an element of memory and a count, as in `y[4]@8`"));
                    }
                }
            }
            Expression::Binary(operator, both) => {
                let left = self.evaluate(&both[0], from)?;
                Item::Value(match (*operator, left.holds()) {
                    ("&&", false) | ("||", true) => left.holds().into(),
                    ("&&" | "||", _) => self.evaluate(&both[1], from)?.holds().into(),
                    _ => left.binary(operator, self.evaluate(&both[1], from)?)?,
                })
            }
        })
    }

    fn element(&mut self, array: &Expression, index: i128, from: Viewpoint) -> Result<Item> {
        if index.unsigned_abs() >= INDEX_LIMIT {
            return Err(Error::new(format!("there is no element {index}")));
        }
        let missing = || Error::new(format!("there is no component {index}"));
        let pointer = match self.item(array, from)? {
            Item::Vector(parts) => {
                return usize::try_from(index)
                    .ok()
                    .and_then(|at| parts.get(at))
                    .map(|&it| Item::Value(it))
                    .ok_or_else(missing);
            }
            Item::Place(array @ Place { count: Some(_), .. }) => {
                return Ok(Item::Place(array.element(index)));
            }
            Item::Place(place) => self.load(place, from.thread)?,
            Item::Value(value) => value,
        };
        match is_address(pointer) {
            true => Ok(Item::Place(self.untyped(pointer.bits as u64).element(index))),
            false => Err(Error::new("only an array, a vector or an address has elements")),
        }
    }
}

/// The same bits in another type. An array keeps its size.
fn retyped(item: Item, ty: Type) -> Item {
    match item {
        Item::Value(value) => Item::Value(Value::new(ty, value.bits)),
        Item::Vector(parts) => {
            Item::Vector(parts.into_iter().map(|part| Value::new(ty, part.bits)).collect())
        }
        Item::Place(place) => {
            let count = place
                .count
                .map(|count| count.saturating_mul(place.ty.bytes().into()) / u64::from(ty.bytes()));
            Item::Place(Place { ty, count, ..place })
        }
    }
}
