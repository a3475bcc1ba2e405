//! Declarations and initialisers.

use std::fmt::{self, Display, Formatter};

use super::{commas, lazy, plus};
use crate::ir::{Attribute, Initialiser, Linkage, Member, MemberValue, Module, Variable, VariableId};

impl Module {
    /// With its linkage and its initialiser, and without the semicolon.
    pub(super) fn variable_definition(&self, variable: &Variable) -> impl Display {
        lazy(|f| {
            f.write_str(linkage(variable.linkage))?;
            write_declaration(f, variable)?;
            if !variable.members.is_empty() {
                write!(f, " = {{{}}}", commas(variable.members.iter().map(member)))?;
            }
            if let Some(scalars) = &variable.initialiser {
                f.write_str(" = ")?;
                self.write_nested(f, variable, 0, scalars)?;
            }
            Ok(())
        })
    }

    pub(super) fn variable_declaration(&self, id: VariableId) -> impl Display {
        lazy(move |f| write_declaration(f, &self[id]))
    }

    pub(super) fn parameters(&self, parameters: &[VariableId]) -> impl Display {
        commas(parameters.iter().map(|&id| self.variable_declaration(id)))
    }

    /// Writes packed scalars as a value that is `level` braces deep, filling each row before the next.
    fn write_nested(
        &self,
        f: &mut Formatter<'_>,
        variable: &Variable,
        level: usize,
        scalars: &[Initialiser],
    ) -> fmt::Result {
        let Some(inner) = variable.dimensions.get(level + 1..) else {
            let scalars = commas(scalars.iter().map(|scalar| lazy(|f| self.write_scalar(f, scalar))));
            return if variable.vector > 1 { write!(f, "{{{scalars}}}") } else { write!(f, "{scalars}") };
        };
        let row = inner.iter().fold(u64::from(variable.vector), |size, &length| size.saturating_mul(length));
        let rows = scalars.chunks(usize::try_from(row.max(1)).unwrap_or(usize::MAX));
        write!(
            f,
            "{{{}}}",
            commas(rows.map(|row| lazy(move |f| self.write_nested(f, variable, level + 1, row))))
        )
    }

    fn write_scalar(&self, f: &mut Formatter<'_>, scalar: &Initialiser) -> fmt::Result {
        match *scalar {
            Initialiser::Constant(constant) => constant.fmt(f),
            Initialiser::Address { symbol, offset, generic, byte } => {
                let (name, offset) = (self.symbol_name(symbol), plus(offset));
                let explicit = generic && !self.is_implicitly_generic(symbol);
                let (open, close) = if explicit { ("generic(", ")") } else { ("", "") };
                match byte {
                    Some(byte) => write!(f, "{:#x}({open}{name}{close}{offset})", 0xff_u64 << (8 * byte)),
                    None => write!(f, "{open}{name}{close}{offset}"),
                }
            }
        }
    }
}

fn write_declaration(f: &mut Formatter<'_>, variable: &Variable) -> fmt::Result {
    write!(f, ".{}", variable.space)?;
    variable.bank.iter().try_for_each(|bank| write!(f, "[{bank}]"))?;
    write!(f, "{}{}", attributes(&variable.attributes), alignment(variable.align))?;
    if variable.vector > 1 {
        write!(f, " .v{}", variable.vector)?;
    }
    write!(f, " .{}", variable.ty)?;
    if let Some(pointer) = variable.pointer {
        f.write_str(" .ptr")?;
        pointer.space.iter().try_for_each(|space| write!(f, " .{space}"))?;
        pointer.opaque.iter().try_for_each(|ty| write!(f, " .{ty}"))?;
        alignment(pointer.align).fmt(f)?;
    }
    write!(f, " {}", variable.name)?;
    variable.count.iter().try_for_each(|count| write!(f, "<{count}>"))?;
    variable.dimensions.iter().try_for_each(|length| match length {
        0 => f.write_str("[]"),
        _ => write!(f, "[{length}]"),
    })
}

fn alignment(align: Option<u32>) -> impl Display {
    lazy(move |f| align.iter().try_for_each(|bytes| write!(f, " .align {bytes}")))
}

fn member(member: &Member) -> impl Display {
    lazy(|f| match &member.value {
        MemberValue::Number(number) => write!(f, "{} = {number}", member.name),
        MemberValue::Word(word) => write!(f, "{} = {word}", member.name),
    })
}

/// With a space after it, unless it is empty.
pub(super) fn linkage(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Internal => "",
        Linkage::Extern => ".extern ",
        Linkage::Visible => ".visible ",
        Linkage::Weak => ".weak ",
        Linkage::Common => ".common ",
    }
}

/// With a space before it, unless it is empty.
pub(super) fn attributes(attributes: &[Attribute]) -> impl Display {
    let attribute = |&attribute| {
        lazy(move |f| match attribute {
            Attribute::Managed => f.write_str(".managed"),
            Attribute::Unified(upper, lower) => write!(f, ".unified({upper:#x}, {lower:#x})"),
        })
    };
    lazy(move |f| match attributes {
        [] => Ok(()),
        _ => write!(f, " .attribute({})", commas(attributes.iter().map(attribute))),
    })
}
