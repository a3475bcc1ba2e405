//! Debug information: `.loc` and `.section`.

use super::lexer::Kind;
use super::tokens::Tokens;
use crate::error::Result;
use crate::ir::{DebugSymbol, Section, SectionEntry, SourcePosition, Type};

/// What a `.loc` adds for inlined code.
pub(super) struct Inlining {
    pub(super) function_name: DebugSymbol,
    pub(super) call: SourcePosition,
}

impl Tokens<'_> {
    /// A `.loc`.
    pub(super) fn source_location(&mut self) -> Result<(SourcePosition, Option<Inlining>)> {
        self.advance();
        let position = self.source_position()?;
        if !self.eat(",") {
            return Ok((position, None));
        }
        self.expect("function_name")?;
        let function_name = self.debug_symbol()?;
        self.expect(",")?;
        self.expect("inlined_at")?;
        Ok((position, Some(Inlining { function_name, call: self.source_position()? })))
    }

    fn source_position(&mut self) -> Result<SourcePosition> {
        Ok(SourcePosition {
            file: self.integer("a file number")?,
            line: self.integer("a line number")?,
            column: self.integer("a column number")?,
        })
    }

    fn debug_symbol(&mut self) -> Result<DebugSymbol> {
        let name = self.debug_name()?;
        let offset = if self.eat("+") { self.integer_constant()? } else { 0 };
        Ok(DebugSymbol { name, offset })
    }

    fn debug_name(&mut self) -> Result<String> {
        // With an offset after it, `.1e` would be a number.
        let is_section = matches!(self.current.text.as_bytes(), [b'.', first, ..] if !first.is_ascii_digit());
        let name = if is_section { self.advance() } else { self.identifier("a label or a section")? };
        Ok(name.text.to_owned())
    }

    /// What follows `.section`.
    pub(super) fn section(&mut self) -> Result<Section> {
        let name = self.expect_kind(Kind::Dotted, "a section's name, such as `.debug_info`")?.text.to_owned();
        self.expect("{")?;
        let mut entries = Vec::new();
        while !self.eat("}") {
            if let Some(ty) = self.eat_keyword(data_type) {
                self.section_data(ty, &mut entries)?;
            } else {
                let label = self.identifier("`.b8`, `.b16`, `.b32`, `.b64`, a label or `}`")?;
                self.expect(":")?;
                entries.push(SectionEntry::Label(label.text.to_owned()));
            }
        }
        Ok(Section { name, entries })
    }

    fn section_data(&mut self, ty: Type, entries: &mut Vec<SectionEntry>) -> Result<()> {
        if matches!(self.current.kind, Kind::Name | Kind::Dotted) {
            entries.push(if self.peek().text == "-" {
                let end = self.debug_name()?;
                self.advance();
                SectionEntry::Difference(ty, Box::new([end, self.debug_name()?]))
            } else {
                SectionEntry::Address(ty, self.debug_symbol()?)
            });
            return Ok(());
        }
        loop {
            match (ty, self.section_number(ty)?, entries.last_mut()) {
                (Type::B8, byte, Some(SectionEntry::Bytes(bytes))) => bytes.push(byte as u8),
                (Type::B8, byte, _) => entries.push(SectionEntry::Bytes(vec![byte as u8])),
                (_, number, _) => entries.push(SectionEntry::Number(ty, number)),
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    fn section_number(&mut self, ty: Type) -> Result<u64> {
        let start = self.current.span;
        let negative = self.eat("-");
        let magnitude: u64 = self.integer("a number or a name")?;
        let greatest = u64::MAX >> (64 - ty.bits());
        if magnitude > greatest {
            return self.fail_from(start, format!("this number doesn't fit in a `.{ty}`"));
        }
        Ok(if negative { magnitude.wrapping_neg() & greatest } else { magnitude })
    }
}

fn data_type(word: &str) -> Option<Type> {
    Type::from_name(word).filter(|ty| matches!(ty, Type::B8 | Type::B16 | Type::B32 | Type::B64))
}
