//! A special register on its own, so that a debugger reads what an instruction would.

use ptxemu_parser::ir::{Body, SpecialRegister};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::decoder::{Decoder, Item, Reads};
use super::scope::Scope;
use super::{Link, slots};
use crate::instructions::special_register;
use crate::lanes::Slot;
use crate::program::Function;

/// A function whose prologue leaves the register's value in the slot.
pub(crate) fn lower_special_register(
    link: Link<'_>,
    register: SpecialRegister,
    part: Option<u8>,
) -> Option<(Function, Slot)> {
    let (indices, body, mut value) = (FxHashMap::default(), Body::default(), None);
    let mut scope = Scope::new(link, &indices, link.code.functions().first()?.0, &body);
    let lowered = Decoder::new(&mut scope, &Reads::default(), None, 0).lower(|d| {
        value = Some(special_register(d, register, part)?);
        Ok(())
    });
    let steps = lowered
        .body
        .into_iter()
        .filter_map(|item| if let Item::Step(step) = item { Some(step) } else { None });
    scope.draft.prologue.extend(lowered.preparation.into_iter().chain(steps));
    scope.draft.parameters = smallvec![value?];
    let function = slots::assign(scope.draft, link.variant)?;
    let slot = function.parameters[0];
    Some((function, slot))
}
