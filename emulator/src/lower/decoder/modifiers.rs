//! Takes an instruction's modifiers. Each call takes the first one of its sort that is left.

use ptxemu_parser::ir::{Comparison, Flag, MemoryOrder, Modifier, Rounding, Scope, Shape, StateSpace, Type};

use super::{Decoded, Decoder, refuse};

/// Defines a method that takes the first modifier of one sort.
macro_rules! takers {
    ($($method:ident: $variant:ident -> $sort:ty),*) => {$(
        pub(crate) fn $method(&mut self) -> Option<$sort> {
            self.take(|modifier| if let Modifier::$variant(it) = modifier { Some(*it) } else { None })
        }
    )*};
}

impl Decoder<'_, '_> {
    fn take<T>(&mut self, pick: impl Fn(&Modifier) -> Option<T>) -> Option<T> {
        let (at, picked) =
            self.modifiers.iter().enumerate().find_map(|(at, modifier)| Some((at, pick(modifier)?)))?;
        self.modifiers.remove(at);
        Some(picked)
    }

    takers!(
        optional_type: Type -> Type,
        space: Space -> StateSpace,
        rounding: Rounding -> Rounding,
        comparison: Comparison -> Comparison,
        order: Order -> MemoryOrder,
        scope: Scope -> Scope,
        bank: Bank -> u8,
        shape: Shape -> Shape
    );

    pub(crate) fn ty(&mut self) -> Decoded<Type> {
        self.optional_type().map_or_else(|| refuse("it lacks a type"), Ok)
    }

    /// Takes a type, which must be one of these.
    pub(crate) fn type_in(&mut self, allowed: &[Type]) -> Decoded<Type> {
        let ty = self.ty()?;
        if allowed.contains(&ty) { Ok(ty) } else { self.refuse_type(ty) }
    }

    pub(crate) fn refuse_type<T>(&self, ty: Type) -> Decoded<T> {
        refuse(format!("`.{ty}` isn't supported in this instruction"))
    }

    /// The next type, left in place.
    pub(crate) fn peek_type(&self) -> Option<Type> {
        self.modifiers
            .iter()
            .find_map(|modifier| if let Modifier::Type(ty) = modifier { Some(*ty) } else { None })
    }

    /// The 4 of `.v4`, or 1.
    pub(crate) fn vector(&mut self) -> usize {
        self.take(
            |modifier| if let Modifier::Vector(width) = modifier { Some(usize::from(*width)) } else { None },
        )
        .unwrap_or(1)
    }

    /// Whether a flag is still there. It is left in place.
    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.modifiers.contains(&&Modifier::Flag(flag))
    }

    pub(crate) fn flag(&mut self, flag: Flag) -> bool {
        self.one_of(&[flag]).is_some()
    }

    pub(crate) fn one_of(&mut self, flags: &[Flag]) -> Option<Flag> {
        self.take(|modifier| flags.iter().copied().find(|&flag| *modifier == Modifier::Flag(flag)))
    }

    /// Takes one of these flags, which the instruction can't do without.
    pub(crate) fn require(&mut self, flags: &[Flag]) -> Decoded<Flag> {
        if let Some(flag) = self.one_of(flags) {
            return Ok(flag);
        }
        let names: Vec<_> = flags.iter().map(|flag| format!("`.{flag}`")).collect();
        refuse(format!("it needs {}", names.join(" or ")))
    }

    /// Takes any of these flags: they can't change a result here.
    pub(crate) fn ignore(&mut self, flags: &[Flag]) {
        while self.one_of(flags).is_some() {}
    }
}
