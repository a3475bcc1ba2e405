//! Sorts the dotted words after an opcode into their kinds.

use nom::Parser;
use nom::character::complete::{char, u16};
use nom::combinator::{all_consuming, opt, verify};
use nom::sequence::preceded;

use crate::ir::{Comparison, Flag, MemoryOrder, Modifier, Opcode, Rounding, Scope, Shape, StateSpace, Type};

/// What a word, without its dot, means in most instructions.
pub(super) fn classify(word: &str) -> Modifier {
    (Type::from_name(word).map(Modifier::Type))
        .or_else(|| StateSpace::from_name(word).map(Modifier::Space))
        .or_else(|| Flag::from_name(word).map(Modifier::Flag))
        .or_else(|| Rounding::from_name(word).map(Modifier::Rounding))
        .or_else(|| Comparison::from_name(word).map(Modifier::Comparison))
        .or_else(|| MemoryOrder::from_name(word).map(Modifier::Order))
        .or_else(|| Scope::from_name(word).map(Modifier::Scope))
        .or_else(|| vector(word).map(Modifier::Vector))
        .or_else(|| shape(word).map(Modifier::Shape))
        .unwrap_or_else(|| Modifier::Unknown(word.into()))
}

/// Mends the two words whose meaning depends on the instruction.
pub(super) fn for_opcode(modifier: Modifier, opcode: Option<Opcode>) -> Modifier {
    let compares = matches!(opcode, Some(Opcode::Set | Opcode::Setp));
    match modifier {
        Modifier::Flag(Flag::Lo) if compares => Modifier::Comparison(Comparison::Lo),
        Modifier::Flag(Flag::Hi) if compares => Modifier::Comparison(Comparison::Hi),
        other => other,
    }
}

fn vector(word: &str) -> Option<u8> {
    match word {
        "v2" => Some(2),
        "v4" => Some(4),
        "v8" => Some(8),
        _ => None,
    }
}

fn shape(word: &str) -> Option<Shape> {
    let size = |letter| preceded(char::<_, ()>(letter), verify(u16, |&size| size > 0));
    let (_, (m, n, k)) = all_consuming((size('m'), size('n'), opt(size('k')))).parse(word).ok()?;
    Some(Shape { m, n, k: k.unwrap_or(0) })
}
